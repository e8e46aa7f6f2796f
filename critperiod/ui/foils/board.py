"""Compose's live controls: a board with objects to drag, and sliders that ablate layers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import streamlit as st

from critperiod.charts.scenes import OUTLINES, PAINTS
from critperiod.errors import CritperiodError
from critperiod.foils.families.composing import CELLS, novelties
from critperiod.spec.base import Spec
from critperiod.spec.edit import Edit
from critperiod.spec.vocabulary import COLORS, CONJUNCTIONS, GRID, SHAPES
from critperiod.ui.live.edits import NOTCHES
from critperiod.ui.live.parts import Live
from critperiod.ui.live.sliders import show_model
from critperiod.ui.shared import url
from critperiod.widgets import BOARD_CSS, BOARD_JS, ELEMENTS_JS, read_joined
from critperiod.world.scenes import Scene, Thing

_JS = read_joined(ELEMENTS_JS, BOARD_JS, Path(__file__).with_suffix(".js"))
_CELL_NUMBERS = range(len(CELLS))
_PERCENTAGES = range(0, 101, 100 // NOTCHES)  # at which a slider can stand
# The color, shape and cell with which each object starts: the corners of a rectangle, as trained.
_STARTS = (
    ("red", "circle", 4),
    ("blue", "square", 6),
    ("green", "triangle", 12),
    ("yellow", "cross", 14),
)


class BoardState(NamedTuple):
    """The composed scene, and how strongly each layer's view of it is ablated, from 0 to 1."""

    scene: Scene
    ablated: tuple[float, ...]


class BoardPosition(Spec):
    """The board and its sliders as the browser reports them."""

    board: tuple[int, ...]  # the objects' cells
    sliders: tuple[Edit, ...] = ()


def show_board(count: int, layers: int = 0) -> Live[BoardState]:
    """Shows a board of `count` objects, their looks, and a slider for each of `layers`."""
    starts = dict(enumerate(_STARTS[:count], 1))
    cells: list[int] = []
    for number, (_, _, start) in starts.items():
        free_cells = [cell for cell in _CELL_NUMBERS if cell not in cells]
        cells.append(url.chosen(f"cell{number}", free_cells, start))
    percentages = [url.chosen(f"blind{layer}", _PERCENTAGES) for layer in range(layers)]
    row = st.container(horizontal=True, wrap=False, vertical_alignment="center")
    board = row.container(width=140)
    has_room = count == 2  # for the lists' labels, beside the board
    with row.container(gap="small" if has_room else "xxsmall"):
        objects = [
            _pick_object(number, color, shape, has_room)
            for number, (color, shape, _) in starts.items()
        ]

    def state_of(cells: Sequence[int], percentages: Sequence[int]) -> BoardState:
        scene = tuple(
            Thing(color, shape, *CELLS[cell])
            for (color, shape), cell in zip(objects, cells, strict=True)
        )
        return BoardState(scene, tuple(percentage / 100 for percentage in percentages))

    def read(position: Mapping[str, Any]) -> tuple[BoardState, dict[str, object]]:
        cells, percentages = _parse_position(position, count, layers)
        values: dict[str, object] = {
            f"blind{layer}": percentage or None for layer, percentage in enumerate(percentages)
        }
        values |= {f"cell{number}": cell for number, cell in enumerate(cells, 1)}
        return state_of(cells, percentages), values

    live = Live(state_of(cells, percentages), read, reruns=True)
    things = [
        {"name": thing.name, "outline": OUTLINES[thing.shape], "paint": PAINTS[thing.color]}
        for thing in live.state.scene
    ]
    with board:
        data = {"side": GRID, "things": things, "position": cells}
        live.show_control("board", data, js=_JS, css=read_joined(BOARD_CSS))
    if layers:
        show_model(live, _ablations(percentages))
    return live


def novelty_note(scene: Scene) -> str:
    """Returns a sentence on what the scene has that no training example had, if anything."""
    found = novelties(scene)
    return f"No model was trained on {', or '.join(found)}." if found else ""


def _parse_position(
    position: Mapping[str, Any], count: int, layers: int
) -> tuple[tuple[int, ...], list[int]]:
    """Returns the objects' cells and the sliders' percentages, if the controls can stand there."""
    parsed = BoardPosition.parse(position)
    percentages = [round(100 * slider.strength) for slider in parsed.sliders]
    on_board = len(parsed.board) == len(set(parsed.board).intersection(_CELL_NUMBERS)) == count
    on_notches = len(percentages) == layers and set(percentages) <= set(_PERCENTAGES)
    if not (on_board and on_notches and parsed.sliders == _ablations(percentages)):
        raise CritperiodError("The board and its sliders have no such position.")
    return parsed.board, percentages


def _ablations(percentages: Sequence[int]) -> tuple[Edit, ...]:
    """Returns the edits that ablate each layer by its percentage."""
    return tuple(
        Edit(layer=layer, strength=percentage / 100) for layer, percentage in enumerate(percentages)
    )


def _pick_object(number: int, color: str, shape: str, is_labeled: bool) -> tuple[str, str]:
    """Shows the list for one object, and returns its chosen color and shape."""
    keys = f"color{number}", f"shape{number}"
    color, shape = url.chosen(keys[0], COLORS, color), url.chosen(keys[1], SHAPES, shape)
    binding = url.bound(f"object{number}", f"{color} {shape}")

    def write() -> None:
        url.write(**dict(zip(keys, st.session_state[binding["key"]].split(), strict=True)))

    st.selectbox(
        f"Object {number}",
        CONJUNCTIONS,
        key=binding["key"],
        on_change=write,
        label_visibility="visible" if is_labeled else "collapsed",
    )
    return color, shape
