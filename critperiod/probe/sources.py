"""The activations that an edit can put in place of a model's own.

Each is a tensor per site, shaped (groups, image, caption, position, head, width).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from critperiod.model.inputs import group_inputs
from critperiod.model.model import Model
from critperiod.model.sites import Trace
from critperiod.spec.model import Part, Site
from critperiod.world.groups import Groups
from critperiod.world.randomness import generator

Activations = dict[Site, Tensor]

RIDGE = 1e-3  # relative to the mean variance of the donor's features


class Alignment(NamedTuple):
    """A donor's activations in the recipient's directions, and how well they fit."""

    activations: Activations
    r2: dict[Site, float]  # on groups that the map was not fitted to


@torch.inference_mode()
def record(model: Model, groups: Groups, part: Part) -> Activations:
    """Returns a part's outputs in an unedited pass over the groups."""
    trace = Trace(watch=[part])
    model.scores(group_inputs(groups, model.weights.device), trace=trace)
    return {s: by_image(heads).unflatten(0, (-1, 2)) for s, heads in trace.outputs[part].items()}


def by_image(traced: Tensor) -> Tensor:
    """Reorders one run's trace to (image, caption, word, head, values).

    A trace is (1, head, values, word, caption, image).
    """
    return traced[0].permute(4, 3, 2, 0, 1)


def join(model: Model, passes: Sequence[Mapping[Site, Tensor]]) -> dict[Site, np.ndarray]:
    """Joins the traces of several passes into one array a site, with the groups first."""
    joined = {
        site: torch.cat([by_image(model.by_word(each[site])) for each in passes])
        for site in passes[0]
    }
    return {site: tensor.unflatten(0, (-1, 2)).cpu().numpy() for site, tensor in joined.items()}


def for_patching(activations: Tensor) -> Tensor:
    """Reorders activations as the model has them: (head, width, word, caption, group, image)."""
    return activations.permute(4, 5, 3, 2, 0, 1).contiguous()


def of_array(model: Model, values: np.ndarray) -> Tensor:
    """Makes a user's numbers, which have one position for each word, ready for patching."""
    return for_patching(model.weights.new_tensor(values[:, :, :, model.task.word_at]))


def mean(model: Model, reference: Groups, count: int, part: Part) -> Activations:
    """Returns each word slot's and head's mean over `reference`, repeated for `count` groups."""
    recorded = record(model, reference, part)
    return {
        site: heads.mean((0, 1, 2)).expand(count, *heads.shape[1:])
        for site, heads in recorded.items()
    }


def resampled(groups: Groups, reference: Groups) -> Groups:
    """Puts each caption on an unrelated image from `reference`; A and B get different ones."""
    count = len(reference)
    a = reference.a.take([number % count for number in range(len(groups))])
    b = reference.a.take([(number + 1) % count for number in range(len(groups))])
    return replace(groups, a=a, b=b)


def shuffle(activations: Activations) -> Activations:
    """Gives each image and caption the activations of another, drawn from all four pairings.

    Moving whole groups would hand true pairings to true ones, and with them the answer.
    """
    shuffled = {}
    for site, heads in activations.items():
        pairings = heads.flatten(0, 2)
        order = torch.from_numpy(generator("shuffle").permutation(len(pairings))).to(heads.device)
        shuffled[site] = pairings[order].view(heads.shape)
    return shuffled


def noise(like: Activations) -> Activations:
    """Returns noise for each site, as large as the activations there."""
    return {
        site: noise_like(heads, generator("noise", *site), np.float32)
        for site, heads in like.items()
    }


def noise_like(
    heads: Tensor, random: np.random.Generator, dtype: type[np.float32] | type[np.float64]
) -> Tensor:
    """Returns Gaussian noise whose sum over heads is, word by word, as long as that of `heads`.

    `heads` is (..., head, width). A generator draws other numbers for each `dtype`, so a model
    keeps to one, or its results would change.
    """
    drawn = heads.new_tensor(random.standard_normal(heads.shape, dtype=dtype))
    wanted_length = torch.linalg.vector_norm(heads.sum(-2), dim=-1)
    drawn_length = torch.linalg.vector_norm(drawn.sum(-2), dim=-1)
    return torch.as_tensor(drawn * (wanted_length / drawn_length)[..., None, None])


def align(model: Model, donor: Model, groups: Groups, reference: Groups, part: Part) -> Alignment:
    """Maps the donor's layer output to the model's heads by ridge regression on `reference`.

    Two runs need not use the same directions for the same things. The map is fitted to the
    model's activations alone and never sees a score, so it cannot learn the task.
    """
    targets = record(model, reference, part)
    features = record(donor, reference, part)
    original = record(model, groups, part)
    donated = record(donor, groups, part)
    result = Alignment({}, {})
    for site in targets.keys() & features.keys():
        x = features[site].sum(-2).flatten(0, -2).cpu().double()
        y = targets[site].flatten(0, -3).flatten(1).cpu().double()
        centered = x - x.mean(0)
        gram = centered.T @ centered
        gram.diagonal().add_(RIDGE * gram.diagonal().mean() + 1e-9)
        slope = torch.linalg.solve(gram, centered.T @ y)
        offset = y.mean(0) - x.mean(0) @ slope
        mapped = donated[site].sum(-2) @ slope.to(original[site]) + offset.to(original[site])
        result.activations[site] = mapped.reshape(original[site].shape)
        truth = original[site].sum(-2).flatten(0, -2)
        error = result.activations[site].sum(-2).flatten(0, -2) - truth
        result.r2[site] = 1 - float(error.square().sum() / (truth - truth.mean(0)).square().sum())
    return result
