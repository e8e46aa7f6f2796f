"""Scenes: a few colored shapes on a 4 × 4 grid, singly or as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from critperiod.spec.vocabulary import COLORS, GRID, SHAPES

Ints = NDArray[np.int64]

# (size, shift right, shift down) as shares of a cell. A finite list lets each be rendered once.
_SHIFTS = (-0.05, -0.025, 0.0, 0.025, 0.05)
POSES = tuple(product((percent / 100 for percent in range(72, 89, 2)), _SHIFTS, _SHIFTS))
CENTERED = POSES.index((0.8, 0.0, 0.0))


class Thing(NamedTuple):
    """One object of a scene. `pose` is an index into `POSES`."""

    color: str
    shape: str
    row: int
    column: int
    pose: int = CENTERED

    @property
    def name(self) -> str:
        return f"{self.color} {self.shape}"


Scene = tuple[Thing, ...]


@dataclass(frozen=True)
class Scenes:
    """Many scenes. Each array is (scenes, objects); cells count along rows.

    The first two objects are the pair that captions name.
    """

    color: Ints
    shape: Ints
    cell: Ints
    pose: Ints
    grain: Ints | None = None  # chooses the pixel noise on each object, in a view that has any

    @classmethod
    def of(cls, scenes: Sequence[Scene]) -> Self:
        """Packs single scenes into arrays."""

        def numbers(thing: Thing) -> tuple[int, ...]:
            cell = thing.row * GRID + thing.column
            return COLORS.index(thing.color), SHAPES.index(thing.shape), cell, thing.pose

        table = np.array([[numbers(thing) for thing in scene] for scene in scenes], np.int64)
        return cls(*np.moveaxis(table, -1, 0))

    def __len__(self) -> int:
        return len(self.color)

    def __getitem__(self, index: int) -> Scene:
        columns = (self.color, self.shape, self.cell, self.pose)
        return tuple(
            Thing(COLORS[color], SHAPES[shape], cell // GRID, cell % GRID, pose)
            for color, shape, cell, pose in zip(*(c[index].tolist() for c in columns), strict=True)
        )

    def take(self, rows: list[int] | slice) -> "Scenes":
        """Returns the scenes at these places."""
        grain = None if self.grain is None else self.grain[rows]
        return Scenes(self.color[rows], self.shape[rows], self.cell[rows], self.pose[rows], grain)
