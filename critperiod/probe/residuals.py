"""The residual stream after each layer, as features for probes and comparisons."""

from typing import NamedTuple

import numpy as np
import torch

from critperiod.model.inputs import group_inputs
from critperiod.model.model import Model
from critperiod.model.sites import Trace
from critperiod.probe.scoring import in_passes
from critperiod.spec.model import Site
from critperiod.world.groups import Groups


class Residuals(NamedTuple):
    """A cell is one image with one caption: four for each group, in the order Aa, Ab, Ba, Bb."""

    features: np.ndarray  # (layer, cell, the values of all words and branches)
    pooled: np.ndarray  # (layer, cell, width): the mean word, as a matcher's read-out gets it
    scores: np.ndarray  # (layer, group, image, caption), had the model ended with that layer


@torch.inference_mode()
def read_residuals(model: Model, groups: Groups) -> Residuals:
    inputs = group_inputs(groups, model.weights.device)
    features, pooled, scores = [], [], []
    for part in in_passes(model, inputs):
        trace = Trace(watch=["residual"])
        model.scores(part, trace=trace)
        streams = trace.outputs["residual"]
        by_layer = [
            [model.by_word(streams[Site(n, branch)][0]) for branch in model.branches]
            for n in model.layers
        ]
        joined = torch.stack([torch.cat(branches).flatten(0, 2) for branches in by_layer])
        features.append(joined.permute(0, 3, 2, 1).flatten(1, 2))
        states = [model.states_after(layer, streams) for layer in model.layers]
        pooled.append(torch.cat(states).mean(2).permute(0, 3, 2, 1).flatten(1, 2))
        scores.append(torch.cat([model.scores_of(each, part) for each in states]))
    arrays = [torch.cat(parts, 1).cpu().numpy() for parts in (features, pooled, scores)]
    return Residuals(arrays[0], arrays[1], arrays[2].reshape(len(model.layers), -1, 2, 2))
