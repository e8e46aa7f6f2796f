"""Solvers that each ignore part of a group. A family that one passes does not test that part."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from critperiod.analysis.scores import Floats, group_metrics
from critperiod.foils.accuracy import accuracy
from critperiod.foils.frequency import FrequencyGuesser
from critperiod.spec.vocabulary import COLORS, CONJUNCTIONS, GRID, RELATIONS, SHAPES, WORDS
from critperiod.world.groups import Groups
from critperiod.world.scenes import Ints

PASSES_FROM = 0.95  # of groups


class Attributes(NamedTuple):
    """Indices into COLORS and SHAPES, as (group, side, first and second object)."""

    color: Ints
    shape: Ints

    @property
    def conjunctions(self) -> Ints:
        """Indices into CONJUNCTIONS."""
        return self.color * len(SHAPES) + self.shape


def shown(groups: Groups) -> Attributes:
    a, b = groups.a, groups.b
    return Attributes(np.stack([a.color, b.color], 1), np.stack([a.shape, b.shape], 1))


def named(groups: Groups) -> Attributes:
    return Attributes(groups.words[..., [0, 3]], groups.words[..., [1, 4]] - len(COLORS))


def relations(groups: Groups) -> Ints:
    """Indices into RELATIONS, as (group, caption)."""
    return groups.words[..., 2] - WORDS.index(RELATIONS[0])


def _cells(groups: Groups) -> Ints:
    return np.stack([groups.a.cell, groups.b.cell], 1)


def holds(
    groups: Groups, *, color: bool = True, shape: bool = True, position: bool = True
) -> NDArray[np.bool_]:
    """Whether each caption fits each image in the chosen respects, as (group, image, caption)."""
    image, caption = shown(groups), named(groups)
    rows, columns = np.divmod(_cells(groups)[:, :, None], GRID)
    along = np.where(relations(groups)[:, None, :, None] == 0, columns, rows)
    found = np.zeros((len(groups), 2, 2), bool)
    for order in ([0, 1], [1, 0]):  # either object may be the one named first
        fits = along[..., order[0]] < along[..., order[1]] if position else np.ones_like(found)
        for counts, seen, said in zip((color, shape), image, caption, strict=True):
            if counts:
                fits &= (seen[:, :, None, order] == said[:, None]).all(-1)
        found |= fits
    return found


def _sees(groups: Groups, color: bool = True, shape: bool = True, position: bool = True) -> Floats:
    color = color and groups.view.shows_color
    return holds(groups, color=color, shape=shape, position=position).astype(np.float64)


def _bag_of_words(groups: Groups) -> Floats:
    """How many of the caption's words fit something in the image."""
    visible = (groups.view.shows_color, True)
    count = _sees(groups, color=False, shape=False)
    for counts, seen, said in zip(visible, shown(groups), named(groups), strict=True):
        count += counts * (said[:, None, :, :, None] == seen[:, :, None, None]).any(-1).sum(-1)
    return count


def _fitted(*kinds: Ints) -> Floats:
    """Scores of each group's two sides. Each kind is (group, side, features), numbered apart."""
    room = max(len(CONJUNCTIONS), GRID * GRID)
    features = np.concatenate([kind + room * number for number, kind in enumerate(kinds)], -1)
    count, sides, each = features.shape
    lead = FrequencyGuesser(features.swapaxes(0, 1).ravel(), np.full(count * sides, each)).lead
    return np.stack([lead, np.zeros(count)], 1)


def _text_only(groups: Groups) -> Floats:
    words = np.split(groups.words, groups.words.shape[-1], -1)
    return _fitted(named(groups).conjunctions, *words)[:, None, :].repeat(2, 1)


def _image_only(groups: Groups) -> Floats:
    parts = shown(groups)
    looks = [parts.conjunctions, *parts] if groups.view.shows_color else [parts.shape]
    return _fitted(*looks, _cells(groups))[:, :, None].repeat(2, 2)


class Solver(NamedTuple):
    name: str
    without: str  # completes "can be passed without ..."
    score: Callable[[Groups], Floats]  # (group, image, caption)


BLIND = (
    Solver("Text only", "seeing the image", _text_only),
    Solver("Image only", "reading the caption", _image_only),
)
SIGHTED = (
    Solver("Bag of words", "reading word order", _bag_of_words),
    Solver("Color and position only", "seeing shape", partial(_sees, shape=False)),
    Solver("Shape and position only", "seeing color", partial(_sees, color=False)),
    Solver("Conjunctions without position", "seeing position", partial(_sees, position=False)),
)


def solver_table(groups: Groups, one_sided: bool = False) -> pd.DataFrame:
    """A row a solver: how often it picks image A's caption, caption a's image, and all four.

    Training shows image A alone. With `one_sided`, picking its caption is enough to pass.
    """
    rows = []
    for solver in (*BLIND, *SIGHTED):
        scores = solver.score(groups)
        caption = accuracy(scores[:, 0, 0] - scores[:, 0, 1], fitted=solver in BLIND)
        image = accuracy(scores[:, 0, 0] - scores[:, 1, 0], fitted=solver in BLIND)
        metrics = group_metrics(scores)
        share = float(metrics["one_sided" if one_sided else "group"].mean())
        rows.append(
            {
                "solver": solver.name,
                "without": solver.without,
                "picks_caption": caption.value,
                "picks_image": image.value,
                "group": float(metrics["group"].mean()),
                "passes": share >= PASSES_FROM,
                "beats_chance": caption.flagged or (image.flagged and not one_sided),
            }
        )
    return pd.DataFrame(rows)


def shortcuts_passing(groups: Groups) -> list[Solver]:
    """For a few groups, where there is nothing to fit a blind solver to."""
    return [solver for solver in SIGHTED if group_metrics(solver.score(groups))["group"].all()]
