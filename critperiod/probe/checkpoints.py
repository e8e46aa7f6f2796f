"""Loading checkpoints as models, and blending two models' weights."""

from collections.abc import Collection, Sequence

import numpy as np
import torch

from critperiod.analysis.curves import by_seed, select_rows
from critperiod.analysis.scores import mean_metrics
from critperiod.errors import CritperiodError
from critperiod.model.initial import initial_weights
from critperiod.model.model import Model
from critperiod.probe.scoring import score_sets
from critperiod.spec.model import ModelSpec, by_weight
from critperiod.store.records import RunId, checksum
from critperiod.store.study import Checkpoint, Study
from critperiod.world.groups import evaluation_groups


def load_model(study: Study, checkpoint: Checkpoint, device: str = "cpu") -> Model:
    return load_stack(study, [checkpoint], device)


def load_stack(study: Study, checkpoints: Sequence[Checkpoint], device: str = "cpu") -> Model:
    """Loads checkpoints of one architecture as the runs of one model."""
    spec = study.spec.model_of(checkpoints[0].arm)
    return as_model(spec, np.stack([weights_at(study, each) for each in checkpoints]), device)


def as_model(spec: ModelSpec, weights: np.ndarray, device: str = "cpu") -> Model:
    """Makes a model from one run's flat weights, or from a row of them for each run."""
    return Model(spec, torch.tensor(np.atleast_2d(weights), device=device))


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
    sets = spec.evaluation.sets
    groups = [evaluation_groups(spec.world, *each, spec.evaluation.curve_groups) for each in sets]
    margins = [mean_metrics(s)["margin"] for s in score_sets(as_model(model, weights), groups)[0]]
    recorded = [
        by_seed(select_rows(study.metrics, "margin", *each), run.arm, 0).get(run.seed, np.nan)
        for each in sets
    ]
    return np.allclose(margins, recorded, rtol=1e-2, atol=1e-6)


def blend(
    recipient: Model, other: Model, taken: Collection[str] = (), shares: Sequence[float] = (0,)
) -> Model:
    """Returns a model with a run for each share of the way from `recipient` to `other`.

    The parts named in `taken` are wholly those of `other`.
    """
    if _shapes(recipient) != _shapes(other):
        raise CritperiodError("these two models differ in shape, so their weights cannot be mixed")
    whole = recipient.weights.new_tensor(by_weight(recipient.spec, dict.fromkeys(taken, 1), 0))
    share_by_weight = recipient.weights.new_tensor(shares)[:, None].maximum(whole)
    return Model(recipient.spec, recipient.weights.lerp(other.weights, share_by_weight))


def _shapes(model: Model) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in model.named.items()}
