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
    """Seeds with a finished run in every tested arm; none if they are too few."""
    arms = {arm for test in study.spec.causal_tests for arm in (test.donor, test.recipient)}
    seeds = [seed for seed in study.seeds if all((arm, seed) in study.runs for arm in arms)]
    return seeds if arms and len(seeds) >= MIN_SEEDS else []


@one_thread()
def run_causal_tests(study: Study, device: str = "cpu") -> Mechanism:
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
    step, rows = study.spec.readings[test.reading], []
    for seed in seeds:
        for arm in (test.donor, test.recipient):
            lab = Lab(study, arm, seed, step, groups=_groups(study, "discovery"), device=device)
            rows.append(_row(lab, "intact", None, lab.scores()))
            rows += [_edited(lab, "zero", layer) for layer in lab.model.layers]
    return rows


def choose_layer(discovery: Sequence[Measurement]) -> int:
    """The layer whose ablation leaves the least margin, over both arms alike."""
    left: dict[int, float] = {}
    for row in discovery:
        if row.layer is not None and np.isfinite(row.margin):
            left[row.layer] = left.get(row.layer, 0) + row.margin
    return min(left, key=left.__getitem__, default=0)


def confirm(
    study: Study, test: CausalTest, layer: int, seeds: Sequence[int], device: str
) -> list[Measurement]:
    step, rows = study.spec.readings[test.reading], []

    def lab_for(arm: str, seed: int, donor: Donor) -> Lab:
        groups = _groups(study, "confirmation")
        return Lab(study, arm, seed, step, donor=donor, groups=groups, device=device)

    for seed, next_seed in _with_next(seeds):
        giver = lab_for(test.donor, seed, Donor())
        taker = lab_for(test.recipient, seed, Donor(arm=test.donor))
        for lab in (giver, taker):
            rows += [_row(lab, "intact", None, lab.scores()), _edited(lab, "zero", layer)]
        rows += [_edited(taker, "donor", each) for each in (*taker.model.layers, None)]
        rows += [_edited(taker, "aligned", each) for each in (layer, None)]
        rows += [_edited(taker, control, layer) for control in ("self", "shuffled", "noise")]
        stranger = lab_for(test.recipient, seed, Donor(arm=test.recipient, seed=next_seed))
        rows.append(_edited(stranger, "donor", layer, "other-seed"))
        hybrid = blend(taker.model, giver.model, [f"layer{layer}.cross"])
        rows.append(_row(taker, "transplant", layer, score_sets(hybrid, [taker.groups])))
    return rows


def transplant_parts(
    study: Study, test: CausalTest, choosing: Sequence[int], testing: Sequence[int], device: str
) -> Transplants:
    """Choose the one or two parts that bring the recipient nearest to the donor, and test them."""
    step = study.spec.readings[test.reading]
    names = list(sections(study.spec.model_of(test.recipient)))
    candidates = [parts for count in (1, 2) for parts in combinations(names, count)]

    def measure(
        seed: int, given: int, purpose: Purpose, tried: Mapping[str, Sequence[str]]
    ) -> list[Measurement]:
        lab = Lab(study, test.recipient, seed, step, groups=_groups(study, purpose), device=device)
        donor = load_model(study, Checkpoint(test.donor, given, step), device)
        hybrids = {name: blend(lab.model, donor, parts) for name, parts in tried.items()}
        return [_row(lab, name, None, score_sets(m, [lab.groups])) for name, m in hybrids.items()]

    ends: dict[str, Sequence[str]] = {"intact": [], EVERY_PART: [EVERY_PART]}
    tried = ends | {"+".join(parts): parts for parts in candidates}
    discovery = [row for seed in choosing for row in measure(seed, seed, "discovery", tried)]
    parts = choose_parts(discovery)
    tried = ends | {part: [part] for part in parts} | {"+".join(parts): parts}
    confirmation = []
    for seed, next_seed in _with_next(testing):
        confirmation += measure(seed, seed, "confirmation", tried)
        confirmation += measure(seed, next_seed, "confirmation", {"other-seed": parts})
    return Transplants(parts=parts, discovery=discovery, confirmation=confirmation)


def choose_parts(discovery: Sequence[Measurement]) -> list[str]:
    """Those that leave the text score nearest to the donor's. Of equals, the first tried."""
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
    return zip(seeds, [*seeds[1:], seeds[0]], strict=True)


def _edited(lab: Lab, source: EditSource, layer: int | None, name: str = "") -> Measurement:
    layers = lab.model.layers if layer is None else [layer]
    scores = lab.scores([Edit(layer=each, source=source) for each in layers])
    row = _row(lab, name or source, layer, scores)
    if source == "aligned":
        row.r2 = float(np.mean([lab.alignment_r2()[Site(each)] for each in layers]))
    return row


def _row(lab: Lab, condition: str, layer: int | None, scores: np.ndarray) -> Measurement:
    (arm, seed, _), means = lab.checkpoint, mean_metrics(scores)
    margin, text = means["margin"], means["text"]
    return Measurement(
        seed=seed, arm=arm, condition=condition, layer=layer, margin=margin, text=text
    )
