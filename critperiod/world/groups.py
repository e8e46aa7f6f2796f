"""Reciprocal 2 × 2 groups: images A and B, and captions a and b, each true of one image only.

A foil is made by changing the scene and describing the result, so every foil has a partner image
of which it is true. A training batch is a set of groups whose B images go unused.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from critperiod.errors import CritperiodError
from critperiod.spec.study import StudySpec
from critperiod.spec.view import CLEAR, View
from critperiod.spec.vocabulary import (
    COLORS,
    GRID,
    SHAPES,
    Family,
    Foil,
    Split,
    foil_of,
)
from critperiod.spec.world import World
from critperiod.world.bias import chances, usual_arrangements
from critperiod.world.bystanders import numbers_needed, with_bystanders
from critperiod.world.language import Caption
from critperiod.world.randomness import generator
from critperiod.world.render import GRAINS, Tiles, render_tiles
from critperiod.world.scenes import POSES, Ints, Scenes

# "test" is what metrics and pages show; the rest keep choices and fits away from it.
Purpose = Literal["test", "reference", "discovery", "confirmation", "fit"]

MAX_SHOWN = 256

_PAIR_NUMBERS = 9  # the random numbers that a group takes without its bystanders
_FLIPPED = [3, 4, 2, 0, 1]  # word order when the noun phrases change places


@dataclass(frozen=True)
class Groups:
    """Many groups: the scenes of their images A and B, and their captions as tokens."""

    a: Scenes
    b: Scenes
    words: Ints  # (groups, captions a and b, 5)
    valid_by: Literal["binding", "spatial"] = "spatial"
    view: View = CLEAR

    def __len__(self) -> int:
        return len(self.words)

    def captions(self, index: int) -> tuple[Caption, Caption]:
        """Returns one group's captions a and b."""
        a, b = self.words[index]
        return Caption.from_tokens(a), Caption.from_tokens(b)

    @property
    def descriptions(self) -> Ints:
        """The spatially true caption of each A image, whatever the order of caption a."""
        return _describe(self.a, self.words[:, 0, 2] - len(COLORS) - len(SHAPES))

    def take(self, indices: Sequence[int] | slice) -> "Groups":
        """Returns the groups at these places."""
        rows = indices if isinstance(indices, slice) else list(indices)
        return Groups(
            self.a.take(rows), self.b.take(rows), self.words[rows], self.valid_by, self.view
        )

    def tiles(self) -> Tiles:
        """Renders both images of each group, as (groups, images A and B, ...)."""
        a, b = (render_tiles(scenes, self.view) for scenes in (self.a, self.b))
        return Tiles(np.stack([a.pixels, b.pixels], 1), np.stack([a.cells, b.cells], 1))


@lru_cache(maxsize=128)
def _content_table(
    world: World, foil: Foil, split: Split, bias: float
) -> tuple[Ints, NDArray[np.float64]]:
    """Returns all cases as (case, image, object, color and shape), and their cumulative chances."""
    table = np.array(world.cases(foil, split), np.int64)
    if not len(table):
        raise CritperiodError(f"this world has no {split} groups with {foil} foils")
    cumulative = chances(world, bias, table[:, 0, :, 0], table[:, 0, :, 1]).cumsum()
    return table, cumulative / cumulative[-1]


def _place(in_column: Ints, line: Ints, along: Ints) -> Ints:
    """Returns the cells of two objects that stand `along` a row or column, the `line`."""
    return np.where(in_column[:, None], along * GRID + line[:, None], line[:, None] * GRID + along)


def _describe(scenes: Scenes, relation: Ints) -> Ints:
    """Returns the tokens of each scene's spatially true caption."""
    color1, color2 = scenes.color.T[:2]
    shape1, shape2 = scenes.shape.T[:2] + len(COLORS)
    return np.stack([color1, shape1, relation + len(COLORS) + len(SHAPES), color2, shape2], 1)


def draw_groups(
    random: np.random.Generator | Sequence[np.random.Generator],
    count: int,
    world: World,
    foils: Sequence[Foil],
    split: Split,
    *,
    random_order: bool = False,
    bias: float = 0.0,
    relation_bias: float = 0.0,
    view: View = CLEAR,
) -> Groups:
    """Draws `count` groups, each with one of `foils`, from the conjunctions of `split`.

    Several generators each give an equal share of the groups. With `random_order`, half of the
    groups' captions name their objects the wrong way round.
    """
    # One row of numbers a group, so asking for more groups leaves the first ones as they were.
    generators = random if isinstance(random, Sequence) else [random]
    size = count // len(generators), _PAIR_NUMBERS + numbers_needed(world)
    numbers = np.concatenate([each.random(size) for each in generators])
    choices = [len(foils), 2, GRID, GRID // 2, GRID // 2, len(POSES), len(POSES), 2]
    picks = (numbers[:, 1:_PAIR_NUMBERS] * choices).astype(np.int64)
    foil_index, relation, line = picks[:, :3].T
    flip = picks[:, 7] == 1
    along = picks[:, 3:5] + np.array([0, GRID // 2])  # one object in each half of the line
    pose = picks[:, 5:7]
    grain = (numbers[:, 6:8] * 2**48).astype(np.int64) % GRAINS  # bits too low to sway a pose

    contents = np.empty((count, 2, 2, 2), np.int64)
    for index, foil in enumerate(foils):
        table, cumulative = _content_table(world, foil, split, bias)
        rows = foil_index == index
        contents[rows] = table[cumulative.searchsorted(numbers[rows, 0], side="right")]

    turned = np.array(foils)[foil_index] == "relation"  # image B has the other relation
    if world.arrangements:
        # What is left of the relation's number once it has chosen is a fresh one.
        forced = (numbers[:, 2] * 2 % 1 < relation_bias) | (split in ("common", "rare"))
        usual_b = split == "rare"
        usual, backward = usual_arrangements(world, contents[:, int(usual_b), :, 1])
        contents[forced & backward] = contents[forced & backward, :, ::-1]
        relation = np.where(forced, usual ^ (turned & usual_b), relation)

    relations = relation, relation ^ turned
    a, b = (
        Scenes(content[..., 0], content[..., 1], _place(its_relation, line, along), pose, grain)
        for content, its_relation in zip(contents.swapaxes(0, 1), relations, strict=True)
    )
    if world.objects > 2:
        a, b = with_bystanders(a, b, numbers[:, _PAIR_NUMBERS:], world, split, bias)
    words = np.stack([_describe(a, relations[0]), _describe(b, relations[1])], 1)
    if random_order:
        words[flip] = words[flip][..., _FLIPPED]
    return Groups(a, b, words, "binding" if random_order else "spatial", view)


@lru_cache(maxsize=64)
def evaluation_groups(
    world: World, split: Split, family: Family, count: int = 256, purpose: Purpose = "test"
) -> Groups:
    """Returns a fixed set: the same for every seed, from a generator that training never uses."""
    random = generator("groups", purpose, split, family)
    foils = [foil_of(family)]
    return draw_groups(random, count, world, foils, split, random_order=family == "order-free")


def probed_split(world: World, split: Split, family: Family) -> Split:
    """Returns the split that probes read: `split`, or all groups if it has none of this family.

    That happens where a bias is in relations alone, so that no color swap is rare.
    """
    return split if world.cases(foil_of(family), split) else "all"


def shown_groups(spec: StudySpec, split: Split, foil: Family, purpose: Purpose = "test") -> Groups:
    """Returns the set that labs, probes and pages work on."""
    count = min(spec.evaluation.groups, MAX_SHOWN)
    return evaluation_groups(spec.world, split, foil, count, purpose)
