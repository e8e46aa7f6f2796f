"""The causal test: choose a layer on some seeds and groups, then test it on others."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from critperiod.analysis.scores import mean_metrics
from critperiod.model.device import one_thread
from critperiod.probe.checkpoints import blend, load_model
from critperiod.probe.lab import Lab
from critperiod.probe.scoring import score_sets
from critperiod.spec.edit import Donor, Edit, EditSource
from critperiod.spec.model import EVERY_PART, Site, sections
from critperiod.spec.study import CausalTest
from critperiod.store.records import CausalResult, Measurement, Mechanism, Transplants
from critperiod.store.study import Checkpoint, Study
from critperiod.world.groups import Groups, Purpose, shown_groups

MIN_SEEDS = 3  # one to choose the layer and two to test it


def testable_seeds(study: Study) -> list[int]:
    """Returns the seeds with a finished run in every tested arm, or none if they are too few."""
    arms = {arm for test in study.spec.causal_tests for arm in (test.donor, test.recipient)}
    seeds = [seed for seed in study.seeds if all((arm, seed) in study.runs for arm in arms)]
    return seeds if arms and len(seeds) >= MIN_SEEDS else []


@one_thread()
def run_causal_tests(study: Study, device: str = "cpu") -> Mechanism:
    """Runs the spec's causal tests, choosing on the first third of the seeds."""
    seeds = testable_seeds(study)
    first_third, rest = seeds[: len(seeds) // 3], seeds[len(seeds) // 3 :]
    results = []
    for test in study.spec.causal_tests:
        discovery = discover(study, test, first_third, device)
        layer = choose_layer(discovery)
        result = CausalResult(
            test=test,
            layer=layer,
            discovery=discovery,
            confirmation=confirm(study, test, layer, rest, device),
            transplants=transplant_parts(study, test, first_third, rest, device),
        )
        results.append(result)
    return Mechanism(seeds=seeds, results=results)


def discover(
    study: Study, test: CausalTest, seeds: Sequence[int], device: str
) -> list[Measurement]:
    """Measures both arms intact, and with each layer ablated, on the discovery groups."""
    step = study.spec.readings[test.reading]
    rows = []
    for seed in seeds:
        for arm in (test.donor, test.recipient):
            lab = Lab(study, arm, seed, step, groups=_groups(study, "discovery"), device=device)
            rows.append(_measurement(lab, "intact", None, lab.scores()))
            rows += [_measure_edit(lab, "zero", layer) for layer in lab.model.layers]
    return rows


def choose_layer(discovery: Sequence[Measurement]) -> int:
    """Returns the layer whose ablation leaves the least margin, summed over both arms."""
    left: dict[int, float] = {}
    for row in discovery:
        if row.layer is not None and np.isfinite(row.margin):
            left[row.layer] = left.get(row.layer, 0) + row.margin
    return min(left, key=left.__getitem__, default=0)


def confirm(
    study: Study, test: CausalTest, layer: int, seeds: Sequence[int], device: str
) -> list[Measurement]:
    """Measures the patches of the chosen layer, and their controls, on the confirmation groups."""
    step = study.spec.readings[test.reading]
    rows = []

    def lab_for(arm: str, seed: int, donor: Donor) -> Lab:
        groups = _groups(study, "confirmation")
        return Lab(study, arm, seed, step, donor=donor, groups=groups, device=device)

    for seed, next_seed in _with_next(seeds):
        donor = lab_for(test.donor, seed, Donor())
        recipient = lab_for(test.recipient, seed, Donor(arm=test.donor))
        for lab in (donor, recipient):
            rows += [
                _measurement(lab, "intact", None, lab.scores()),
                _measure_edit(lab, "zero", layer),
            ]
        rows += [
            _measure_edit(recipient, "donor", each) for each in (*recipient.model.layers, None)
        ]
        rows += [_measure_edit(recipient, "aligned", each) for each in (layer, None)]
        rows += [
            _measure_edit(recipient, control, layer) for control in ("self", "shuffled", "noise")
        ]
        other_seed = lab_for(test.recipient, seed, Donor(arm=test.recipient, seed=next_seed))
        rows.append(_measure_edit(other_seed, "donor", layer, "other-seed"))
        hybrid = blend(recipient.model, donor.model, [f"layer{layer}.cross"])
        rows.append(
            _measurement(recipient, "transplant", layer, score_sets(hybrid, [recipient.groups]))
        )
    return rows


def transplant_parts(
    study: Study, test: CausalTest, choosing: Sequence[int], testing: Sequence[int], device: str
) -> Transplants:
    """Chooses the one or two parts that bring the recipient nearest to the donor; tests them."""
    step = study.spec.readings[test.reading]
    names = list(sections(study.spec.model_of(test.recipient)))
    candidates = [parts for count in (1, 2) for parts in combinations(names, count)]

    def measure(
        seed: int, donor_seed: int, purpose: Purpose, tried: Mapping[str, Sequence[str]]
    ) -> list[Measurement]:
        lab = Lab(study, test.recipient, seed, step, groups=_groups(study, purpose), device=device)
        donor = load_model(study, Checkpoint(test.donor, donor_seed, step), device)
        hybrids = {name: blend(lab.model, donor, parts) for name, parts in tried.items()}
        return [
            _measurement(lab, name, None, score_sets(m, [lab.groups]))
            for name, m in hybrids.items()
        ]

    baselines: dict[str, Sequence[str]] = {"intact": [], EVERY_PART: [EVERY_PART]}
    tried = baselines | {"+".join(parts): parts for parts in candidates}
    discovery = [row for seed in choosing for row in measure(seed, seed, "discovery", tried)]
    parts = choose_parts(discovery)
    tried = baselines | {part: [part] for part in parts} | {"+".join(parts): parts}
    confirmation = []
    for seed, next_seed in _with_next(testing):
        confirmation += measure(seed, seed, "confirmation", tried)
        confirmation += measure(seed, next_seed, "confirmation", {"other-seed": parts})
    return Transplants(parts=parts, discovery=discovery, confirmation=confirmation)


def choose_parts(discovery: Sequence[Measurement]) -> list[str]:
    """Returns the parts that leave the text score nearest to the donor's; of equals, the first."""
    donor = {row.seed: row.text for row in discovery if row.condition == EVERY_PART}
    left: dict[str, float] = {}
    for row in discovery:
        if row.condition not in ("intact", EVERY_PART):
            distance = float(np.nan_to_num(abs(row.text - donor[row.seed])))
            left[row.condition] = left.get(row.condition, 0) + distance
    return min(left, key=left.__getitem__).split("+")


def _groups(study: Study, purpose: Purpose) -> Groups:
    return shown_groups(study.spec, study.spec.primary.split, study.spec.primary.foil, purpose)


def _with_next(seeds: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Pairs each seed with the next, and the last with the first."""
    return zip(seeds, [*seeds[1:], seeds[0]], strict=True)


def _measure_edit(lab: Lab, source: EditSource, layer: int | None, name: str = "") -> Measurement:
    """Measures an edit of one layer, or of all if `layer` is None."""
    layers = lab.model.layers if layer is None else [layer]
    scores = lab.scores([Edit(layer=each, source=source) for each in layers])
    row = _measurement(lab, name or source, layer, scores)
    if source == "aligned":
        row.r2 = float(np.mean([lab.alignment_r2()[Site(each)] for each in layers]))
    return row


def _measurement(lab: Lab, condition: str, layer: int | None, scores: np.ndarray) -> Measurement:
    arm, seed, _ = lab.checkpoint
    means = mean_metrics(scores)
    margin, text = means["margin"], means["text"]
    return Measurement(
        seed=seed, arm=arm, condition=condition, layer=layer, margin=margin, text=text
    )
