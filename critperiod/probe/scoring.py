"""Scoring groups with a model."""

from collections.abc import Sequence

import numpy as np
import torch

from critperiod.model.inputs import group_inputs
from critperiod.model.model import Model
from critperiod.model.transformer import Inputs
from critperiod.store.study import Checkpoint, Study
from critperiod.world.groups import Groups

# Images × runs in one pass. On a CPU, more would fall out of the cache and run slower.
_CPU_PASS, _GPU_PASS = 256, 8192


def load_model(study: Study, checkpoint: Checkpoint, device: str = "cpu") -> Model:
    weights = torch.from_numpy(study.weights(*checkpoint))[None].to(device)
    return Model(study.spec.model_of(checkpoint.arm), weights)


def pass_size(model: Model) -> int:
    """Images in one forward pass."""
    return max(2, (_CPU_PASS if model.weights.is_cpu else _GPU_PASS) // len(model.weights))


@torch.inference_mode()
def score_inputs(model: Model, inputs: Inputs) -> torch.Tensor:
    """Scores as (runs, images, captions), in passes of bounded size."""
    passes = zip(*(tensor.split(pass_size(model), 1) for tensor in inputs), strict=True)
    return torch.cat([model.scores(Inputs(*tensors)) for tensors in passes], 1)


def score_sets(model: Model, sets: Sequence[Groups]) -> np.ndarray:
    """Scores of equally large sets, as (runs, sets, groups, image, caption)."""
    parts = zip(*(group_inputs(groups, model.weights.device) for groups in sets), strict=True)
    scores = score_inputs(model, Inputs(*(torch.cat(part, 1) for part in parts)))
    return scores.reshape(len(scores), len(sets), -1, 2, 2).cpu().numpy()
