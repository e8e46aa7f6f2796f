"""Groups and batches as tensors on a device."""

from collections.abc import Sequence

import numpy as np
import torch

from critperiod.model.transformer import Inputs
from critperiod.world.groups import Groups
from critperiod.world.render import render_tiles


def example_arrays(examples: Groups) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns what training reads of a batch: the A images' pixels and cells, and both captions."""
    return (*render_tiles(examples.a, examples.view), examples.words)


def stack_inputs(runs: Sequence[Sequence[np.ndarray]], device: torch.device | str) -> Inputs:
    """Stacks each run's (pixels, cells, words) into the model's input."""
    stacked = (torch.from_numpy(np.stack(arrays)) for arrays in zip(*runs, strict=True))
    return Inputs(*(tensor.to(device) for tensor in stacked))


def for_each_run(inputs: Inputs, runs: int) -> Inputs:
    """Repeats one run's inputs for several, as copies: some MPS versions misread a stride of 0."""
    return Inputs(*(tensor.repeat_interleave(runs, 0) for tensor in inputs))


def sample_inputs(samples: Sequence[Groups], device: torch.device | str) -> Inputs:
    """Joins several batches into the input of one run."""
    joined = [np.concatenate(arrays) for arrays in zip(*map(example_arrays, samples), strict=True)]
    return stack_inputs([joined], device)


def group_inputs(groups: Groups, device: torch.device | str) -> Inputs:
    """Returns one run's input: images A, B, A, B, ..., each with both captions of its group."""
    pixels, cells = (array.reshape(-1, *array.shape[2:]) for array in groups.tiles())
    return stack_inputs([(pixels, cells, groups.words.repeat(2, 0))], device)
