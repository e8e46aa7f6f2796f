"""Groups and batches as tensors on a device."""

from collections.abc import Sequence

import numpy as np
import torch

from critperiod.model.transformer import Inputs
from critperiod.world.groups import Groups
from critperiod.world.render import render_tiles


def example_arrays(examples: Groups) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What training reads of a batch: pixels and cells of the A images, and both captions."""
    return (*render_tiles(examples.a, examples.view), examples.words)


def stack_inputs(runs: Sequence[Sequence[np.ndarray]], device: torch.device | str) -> Inputs:
    """One (pixels, cells, words) per run, as the model's input."""
    stacked = (torch.from_numpy(np.stack(arrays)) for arrays in zip(*runs, strict=True))
    return Inputs(*(tensor.to(device) for tensor in stacked))


def for_each_run(inputs: Inputs, runs: int) -> Inputs:
    """One run's examples, for several. Copied: some MPS versions misread a stride of 0."""
    return Inputs(*(tensor.repeat_interleave(runs, 0) for tensor in inputs))


def sample_inputs(samples: Sequence[Groups], device: torch.device | str) -> Inputs:
    """Several batches joined into one, for one run."""
    joined = [np.concatenate(arrays) for arrays in zip(*map(example_arrays, samples), strict=True)]
    return stack_inputs([joined], device)


def group_inputs(groups: Groups, device: torch.device | str) -> Inputs:
    """Images in the order A, B, A, B, ..., each with both captions of its group."""
    pixels, cells = (array.reshape(-1, *array.shape[2:]) for array in groups.tiles())
    return stack_inputs([(pixels, cells, groups.words.repeat(2, 0))], device)
