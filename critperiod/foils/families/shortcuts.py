"""Solvers that each ignore part of a group. A family that one passes does not test that part."""

from collections.abc import Callable
from functools import partial
from itertools import permutations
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

PASSES_FROM = 0.95  # the share of groups from which a solver passes a family


class Attributes(NamedTuple):
    """Indices into COLORS and SHAPES, as (group, side, object)."""

    color: Ints
    shape: Ints

    @property
    def conjunctions(self) -> Ints:
        """Indices into CONJUNCTIONS."""
        return self.color * len(SHAPES) + self.shape


def image_attributes(groups: Groups) -> Attributes:
    """Returns the colors and shapes that the images show."""
    a, b = groups.a, groups.b
    return Attributes(np.stack([a.color, b.color], 1), np.stack([a.shape, b.shape], 1))


def caption_attributes(groups: Groups) -> Attributes:
    """Returns the colors and shapes that the captions name."""
    return Attributes(groups.words[..., [0, 3]], groups.words[..., [1, 4]] - len(COLORS))


def relations(groups: Groups) -> Ints:
    """Returns each caption's index into RELATIONS, as (group, caption)."""
    return groups.words[..., 2] - WORDS.index(RELATIONS[0])


def _object_cells(groups: Groups) -> Ints:
    """Returns the cell of the scene in which each object lies, as (group, side, object)."""
    return np.stack([groups.a.cell, groups.b.cell], 1)


def holds(
    groups: Groups, *, color: bool = True, shape: bool = True, position: bool = True
) -> NDArray[np.bool_]:
    """Whether each caption fits each image in the chosen respects, as (group, image, caption)."""
    image, caption = image_attributes(groups), caption_attributes(groups)
    rows, columns = np.divmod(_object_cells(groups)[:, :, None], GRID)
    coordinate = np.where(relations(groups)[:, None, :, None] == 0, columns, rows)
    is_true = np.zeros((len(groups), 2, 2), bool)
    for order in permutations(range(image.color.shape[-1]), 2):  # it may name any two objects
        fits = (
            coordinate[..., order[0]] < coordinate[..., order[1]]
            if position
            else np.ones_like(is_true)
        )
        for matters, in_image, in_caption in zip((color, shape), image, caption, strict=True):
            if matters:
                fits &= (in_image[:, :, None, list(order)] == in_caption[:, None]).all(-1)
        is_true |= fits
    return is_true


def _partial_sight(
    groups: Groups, color: bool = True, shape: bool = True, position: bool = True
) -> Floats:
    """Scores 1 where a caption fits an image in the chosen respects, as far as the view shows."""
    color = color and groups.view.shows_color
    return holds(groups, color=color, shape=shape, position=position).astype(np.float64)


def _bag_of_words(groups: Groups) -> Floats:
    """Scores how many of the caption's words fit something in the image."""
    visible = (groups.view.shows_color, True)
    count = _partial_sight(groups, color=False, shape=False)
    attributes = zip(visible, image_attributes(groups), caption_attributes(groups), strict=True)
    for is_visible, in_image, in_caption in attributes:
        if is_visible:
            count += (in_caption[:, None, :, :, None] == in_image[:, :, None, None]).any(-1).sum(-1)
    return count


def _guess_sides(*kinds: Ints) -> Floats:
    """Returns a frequency guesser's scores of each group's two sides, as (group, side).

    Each kind of feature is (group, side, features), and gets a range of numbers of its own.
    """
    range_size = max(len(CONJUNCTIONS), GRID * GRID)
    features = np.concatenate([kind + range_size * number for number, kind in enumerate(kinds)], -1)
    count, sides, per_side = features.shape
    lead = FrequencyGuesser(features.swapaxes(0, 1).ravel(), np.full(count * sides, per_side)).lead
    return np.stack([lead, np.zeros(count)], 1)


def _text_only(groups: Groups) -> Floats:
    words = np.split(groups.words, groups.words.shape[-1], -1)
    return _guess_sides(caption_attributes(groups).conjunctions, *words)[:, None, :].repeat(2, 1)


def _image_only(groups: Groups) -> Floats:
    attributes = image_attributes(groups)
    kinds = (
        [attributes.conjunctions, *attributes] if groups.view.shows_color else [attributes.shape]
    )
    return _guess_sides(*kinds, _object_cells(groups))[:, :, None].repeat(2, 2)


class Solver(NamedTuple):
    """A shortcut: a way to score groups that ignores part of them."""

    name: str
    without: str  # completes "can be passed without ..."
    score: Callable[[Groups], Floats]  # (group, image, caption)


TEXT_ONLY = Solver("Text only", "seeing the picture", _text_only)
BAG_OF_WORDS = Solver("Bag of words", "reading word order", _bag_of_words)

# Blind solvers get the caption or the image, and learn what is usual. Sighted ones get both.
BLIND = (TEXT_ONLY, Solver("Image only", "reading the caption", _image_only))
SIGHTED = (
    BAG_OF_WORDS,
    Solver("Color and position only", "seeing shape", partial(_partial_sight, shape=False)),
    Solver("Shape and position only", "seeing color", partial(_partial_sight, color=False)),
    Solver(
        "Conjunctions without position", "seeing position", partial(_partial_sight, position=False)
    ),
)


def solver_table(groups: Groups, one_sided: bool = False) -> pd.DataFrame:
    """Returns how often each solver picks image A's caption, caption a's image, and all four.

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
                "passed": share,
                "passes": share >= PASSES_FROM,
                "beats_chance": caption.flagged or (image.flagged and not one_sided),
            }
        )
    return pd.DataFrame(rows)


def shortcuts_passing(groups: Groups) -> list[Solver]:
    """Returns the sighted solvers that pass all of these groups.

    This is for a few groups, where there is nothing to fit a blind solver to.
    """
    return [solver for solver in SIGHTED if group_metrics(solver.score(groups))["group"].all()]
