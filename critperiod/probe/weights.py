"""A checkpoint's weights as an array, stored or rebuilt. Only CATT's first weights need torch."""

import numpy as np

from critperiod.analysis.scores import mean_metrics
from critperiod.errors import CritperiodError
from critperiod.model.initial import initial_weights
from critperiod.store.records import RunId, checksum
from critperiod.store.study import Checkpoint, Study
from critperiod.world.groups import evaluation_groups


def weights_at(study: Study, checkpoint: Checkpoint) -> np.ndarray:
    """Returns a checkpoint's flat weights. Those of step 0 are rebuilt from the seed."""
    run = RunId(checkpoint.arm, checkpoint.seed)
    if checkpoint.step or run not in study.runs:
        return study.weights(*checkpoint)
    weights = initial_weights(study.spec, *run)
    same = checksum(weights.tobytes()) == study.runs[run].initial_hash
    if not (same or _differs_by_rounding(study, run, weights)):
        raise CritperiodError(
            f"{study.name} cannot open {checkpoint}: the weights rebuilt from the seed do not "
            "match the hash that training recorded"
        )
    return weights


def _differs_by_rounding(study: Study, run: RunId, weights: np.ndarray) -> bool:
    """Returns whether rebuilt CATT weights give the margins that were recorded at step 0.

    The last bit of its clustered dictionaries depends on the processor, so their hash can differ.
    """
    spec = study.spec
    model = spec.model_of(run.arm)
    if not (model.catt and model.catt.start == "kmeans"):
        return False
    from critperiod.analysis.curves import by_seed, select_rows  # pandas and torch load slowly
    from critperiod.probe.checkpoints import as_model
    from critperiod.probe.scoring import score_sets

    sets = spec.evaluation.sets
    groups = [evaluation_groups(spec.world, *each, spec.evaluation.curve_groups) for each in sets]
    margins = [mean_metrics(s)["margin"] for s in score_sets(as_model(model, weights), groups)[0]]
    recorded = [
        by_seed(select_rows(study.metrics, "margin", *each), run.arm, 0).get(run.seed, np.nan)
        for each in sets
    ]
    return np.allclose(margins, recorded, rtol=1e-2, atol=1e-6)
