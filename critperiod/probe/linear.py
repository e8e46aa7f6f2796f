"""What a model sees, knows and uses after each layer.

It *sees* what a linear probe can read from the residual: each named object's color and shape. It
*knows* what a probe on all five words can tell: true captions from foils. The same is fitted on
their mean alone, which is all that a matcher's read-out gets. It *uses* what its own read-out makes
of the same values. Every fit is on groups of its own, of seen conjunctions.
"""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from critperiod.analysis.inside import probe_accuracy, ridge
from critperiod.analysis.scores import group_metrics, mean_metrics
from critperiod.model.device import one_thread
from critperiod.model.inputs import group_inputs
from critperiod.model.model import Model
from critperiod.model.sites import Trace
from critperiod.probe.scoring import in_passes, score_sets
from critperiod.spec.model import Site
from critperiod.spec.study import StudySpec
from critperiod.spec.vocabulary import COLORS, Family, Split
from critperiod.spec.world import World
from critperiod.store.encoding import COLOR_COLUMNS, PROBE_COLUMNS
from critperiod.world.groups import Groups, evaluation_groups, probed_split, shown_groups
from critperiod.world.randomness import generator


class Residuals(NamedTuple):
    """A model's residual after each layer, for each pairing of an image and a caption.

    A group has four pairings, in the order Aa, Ab, Ba, Bb.
    """

    features: np.ndarray  # (layer, pairing, the values of all words and branches)
    pooled: np.ndarray  # (layer, pairing, width): the mean word, as a matcher's read-out gets it
    scores: np.ndarray  # (layer, group, image, caption), had the model ended with that layer


@torch.inference_mode()
def read_residuals(model: Model, groups: Groups) -> Residuals:
    """Records the residuals on the groups, and the scores that each layer would give."""
    inputs = group_inputs(groups, model.weights.device)
    features, pooled, scores = [], [], []
    for part in in_passes(model, inputs):
        trace = Trace(watch=["residual"])
        model.scores(part, trace=trace)
        residuals = trace.outputs["residual"]
        by_layer = [
            [model.by_word(residuals[Site(n, branch)][0]) for branch in model.branches]
            for n in model.layers
        ]
        joined = torch.stack([torch.cat(branches).flatten(0, 2) for branches in by_layer])
        features.append(joined.permute(0, 3, 2, 1).flatten(1, 2))
        states = [model.states_after(layer, residuals) for layer in model.layers]
        pooled.append(torch.cat(states).mean(2).permute(0, 3, 2, 1).flatten(1, 2))
        scores.append(torch.cat([model.scores_of(each, part) for each in states]))
    arrays = [torch.cat(parts, 1).cpu().numpy() for parts in (features, pooled, scores)]
    return Residuals(arrays[0], arrays[1], arrays[2].reshape(len(model.layers), -1, 2, 2))


FIT_GROUPS = 1024

_IS_TRUE = np.array([1.0, 0.0, 0.0, 1.0])  # of a group's four pairings


@one_thread()
def probe_layers(model: Model, spec: StudySpec, split: Split, foil: Family) -> pd.DataFrame:
    """Fits the probes, and returns a row for each layer. `_shuffled` ones had shuffled labels."""

    @cache
    def read(family: Family, split: Split) -> tuple[tuple[Groups, Groups], Residuals, Residuals]:
        fit = evaluation_groups(spec.world, "seen", family, FIT_GROUPS, "fit")
        test = shown_groups(spec, split, family)
        return (fit, test), read_residuals(model, fit), read_residuals(model, test)

    order = generator("shuffled labels").permutation(4 * FIT_GROUPS)
    rows = [{"layer": float(layer)} for layer in model.layers]
    # Each attribute is read where the two images swap it, so that a caption leaves two choices.
    attributes: tuple[Family, ...] = ("color", "shape")
    for attribute in attributes:
        sets, fit, test = read(attribute, probed_split(spec.world, split, attribute))
        labels, truth = (_attribute_by_pairing(groups, attribute) for groups in sets)
        names = [f"{attribute}_{n}{kind}" for kind in ("", "_shuffled") for n in (1, 2)]
        targets = np.hstack([labels, labels[order]])
        for row, fitted, tested in zip(rows, fit.features, test.features, strict=True):
            row |= zip(
                names, probe_accuracy(fitted, targets, tested, np.tile(truth, 2)), strict=True
            )

    _, fit, test = read(foil, split)
    is_true = np.tile(_IS_TRUE, FIT_GROUPS)
    targets = np.stack([is_true, is_true[order]], 1)
    for layer, row in enumerate(rows):
        real, shuffled = ridge(fit.features[layer], targets, test.features[layer]).T
        scores_by_probe = {"refit": real, "refit_shuffled": shuffled, "own": test.scores[layer]}
        if not spec.task.talks:  # a talker's read-out gives words, so there is no score to refit
            scores_by_probe["refit_readout"] = ridge(
                fit.pooled[layer], is_true[:, None], test.pooled[layer]
            )
        for name, scores in scores_by_probe.items():
            row[name] = mean_metrics(scores.reshape(-1, 2, 2))["text"]
    return pd.DataFrame(rows, columns=PROBE_COLUMNS).astype({"layer": "int64"})


def _attribute_by_pairing(groups: Groups, attribute: str) -> np.ndarray:
    """Returns the named pair's colors or shapes as (pairing, object), left or upper first."""
    by_image = np.stack([getattr(scenes, attribute) for scenes in (groups.a, groups.b)], 1)
    return by_image[..., :2].reshape(-1, 2).repeat(2, 0)


def color_pairs(model: Model, world: World) -> pd.DataFrame:
    """Returns the text score on color swaps of all conjunctions, for each pair of colors."""
    groups = evaluation_groups(world, "all", "color", FIT_GROUPS)
    passed = group_metrics(score_sets(model, [groups])[0, 0])["text"]
    swapped = np.sort(groups.a.color[:, :2], 1)
    rows = [
        (COLORS[first], COLORS[second], passed[(swapped == (first, second)).all(1)].mean())
        for first, second in combinations(range(len(COLORS)), 2)
    ]
    return pd.DataFrame(rows, columns=COLOR_COLUMNS)
