"""Scoring groups with a model."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from critperiod.model.inputs import for_each_run, group_inputs
from critperiod.model.model import Model
from critperiod.model.sites import Trace
from critperiod.model.transformer import Inputs
from critperiod.spec.model import Site, activation_bytes
from critperiod.world.groups import Groups

# The size of one pass, over all runs. On a CPU, more would fall out of the cache and run slower.
_CPU_IMAGES, _CPU_BYTES, _GPU_BYTES = 256, 2**27, 2**31


def pass_size(model: Model) -> int:
    """Returns how many images one forward pass should take."""
    size = activation_bytes(model.spec)
    images = min(_CPU_IMAGES, _CPU_BYTES // size) if model.weights.is_cpu else _GPU_BYTES // size
    return max(2, images // len(model.weights) // model.spec.task.prompts)


def in_passes(model: Model, inputs: Inputs) -> Iterator[Inputs]:
    """Splits `inputs` into as many images at a time as one forward pass takes."""
    parts = (tensor.split(pass_size(model), 1) for tensor in inputs)
    return (Inputs(*part) for part in zip(*parts, strict=True))


@torch.inference_mode()
def score_inputs(model: Model, inputs: Inputs) -> torch.Tensor:
    """Scores one run's inputs with every run, as (runs, images, captions), in bounded passes."""
    passes, runs = in_passes(model, inputs), len(model.weights)
    return torch.cat([model.scores(for_each_run(part, runs)) for part in passes], 1)


def score_sets(
    model: Model,
    sets: Sequence[Groups],
    score: Callable[[Model, Inputs], torch.Tensor] = score_inputs,
) -> np.ndarray:
    """Scores equally large sets, as (runs, sets, groups, image, caption)."""
    parts = zip(*(group_inputs(groups, model.weights.device) for groups in sets), strict=True)
    scores = score(model, Inputs(*(torch.cat(part, 1) for part in parts)))
    return scores.reshape(len(scores), len(sets), -1, 2, 2).cpu().numpy()


class Frames(NamedTuple):
    """One group's scores and attention at each of a run's checkpoints."""

    scores: np.ndarray  # (checkpoint, image, caption)
    attention: np.ndarray  # (checkpoint, image, caption, word, layer, cell), the mean of the heads


@torch.inference_mode()
def run_frames(stack: Model, group: Groups) -> Frames:
    """Runs one group through many checkpoints of a run, in a single pass."""
    trace, inputs = Trace(), group_inputs(group, stack.weights.device)
    scores = stack.scores(for_each_run(inputs, len(stack.weights)), trace=trace)
    attention = torch.stack([trace.attention[Site(layer)].mean(1) for layer in stack.layers], 1)
    attention = stack.by_word(attention)
    return Frames(scores.cpu().numpy(), attention.permute(0, 5, 4, 3, 1, 2).cpu().numpy())
