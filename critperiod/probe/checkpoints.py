"""Loading checkpoints as models, and blending two models' weights."""

from collections.abc import Collection, Sequence

import numpy as np
import torch

from critperiod.errors import CritperiodError
from critperiod.model.model import Model
from critperiod.probe.weights import weights_at
from critperiod.spec.model import ModelSpec, by_weight
from critperiod.store.study import Checkpoint, Study


def load_model(study: Study, checkpoint: Checkpoint, device: str = "cpu") -> Model:
    return load_stack(study, [checkpoint], device)


def load_stack(study: Study, checkpoints: Sequence[Checkpoint], device: str = "cpu") -> Model:
    """Loads checkpoints of one architecture as the runs of one model."""
    spec = study.spec.model_of(checkpoints[0].arm)
    return as_model(spec, np.stack([weights_at(study, each) for each in checkpoints]), device)


def as_model(spec: ModelSpec, weights: np.ndarray, device: str = "cpu") -> Model:
    """Makes a model from one run's flat weights, or from a row of them for each run."""
    return Model(spec, torch.tensor(np.atleast_2d(weights), device=device))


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
