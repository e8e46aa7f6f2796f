"""One group through many checkpoints of a run, in a single pass."""

from typing import NamedTuple

import numpy as np
import torch

from critperiod.model.inputs import for_each_run, group_inputs
from critperiod.model.model import Model
from critperiod.model.sites import Trace
from critperiod.spec.model import Site
from critperiod.world.groups import Groups


class Frames(NamedTuple):
    scores: np.ndarray  # (checkpoint, image, caption)
    attention: np.ndarray  # (checkpoint, image, caption, word, layer, cell), the mean of the heads


@torch.inference_mode()
def run_frames(stack: Model, group: Groups) -> Frames:
    trace, inputs = Trace(), group_inputs(group, stack.weights.device)
    scores = stack.scores(for_each_run(inputs, len(stack.weights)), trace=trace)
    attention = torch.stack([trace.attention[Site(layer)].mean(1) for layer in stack.layers], 1)
    attention = stack.by_word(attention)
    return Frames(scores.cpu().numpy(), attention.permute(0, 5, 4, 3, 1, 2).cpu().numpy())
