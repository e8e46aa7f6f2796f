"""The causal test: choose a layer on some seeds and groups, then test it on others."""

from collections.abc import Sequence

import numpy as np

from critperiod.analysis.scores import mean_metrics
from critperiod.model.model import Model
from critperiod.model.threads import one_thread
from critperiod.probe.lab import Lab
from critperiod.probe.scoring import score_sets
from critperiod.spec.edit import Donor, Edit, Source
from critperiod.spec.model import Site
from critperiod.spec.study import CausalTest
from critperiod.store.records import CausalResult, Measurement, Mechanism
from critperiod.store.study import Study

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
        confirmation = confirm(study, test, layer, rest, device)
        results.append(
            CausalResult(test=test, layer=layer, discovery=discovery, confirmation=confirmation)
        )
    return Mechanism(seeds=seeds, results=results)


def discover(
    study: Study, test: CausalTest, seeds: Sequence[int], device: str
) -> list[Measurement]:
    step, rows = study.spec.readings[test.reading], []
    for seed in seeds:
        for arm in (test.donor, test.recipient):
            lab = Lab(study, arm, seed, step, purpose="discovery", device=device)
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
        return Lab(study, arm, seed, step, donor=donor, purpose="confirmation", device=device)

    for seed, next_seed in zip(seeds, [*seeds[1:], seeds[0]], strict=True):
        giver = lab_for(test.donor, seed, Donor())
        taker = lab_for(test.recipient, seed, Donor(arm=test.donor))
        for lab in (giver, taker):
            rows += [_row(lab, "intact", None, lab.scores()), _edited(lab, "zero", layer)]
        rows += [_edited(taker, "donor", each) for each in (*taker.model.layers, None)]
        rows += [_edited(taker, "aligned", each) for each in (layer, None)]
        rows += [_edited(taker, control, layer) for control in ("self", "shuffled", "noise")]
        stranger = lab_for(test.recipient, seed, Donor(arm=test.recipient, seed=next_seed))
        rows.append(_edited(stranger, "donor", layer, "other-seed"))
        hybrid = transplant(taker.model, giver.model, layer)
        rows.append(_row(taker, "transplant", layer, score_sets(hybrid, [taker.groups])))
    return rows


def transplant(recipient: Model, donor: Model, layer: int) -> Model:
    """A copy of the recipient with the donor's cross-attention weights in one layer."""
    hybrid = Model(recipient.spec, recipient.weights.clone())
    for name, tensor in hybrid.named.items():
        if name.startswith(f"layer{layer}.cross."):
            tensor.copy_(donor.named[name])
    return hybrid


def _edited(lab: Lab, source: Source, layer: int | None, name: str = "") -> Measurement:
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
