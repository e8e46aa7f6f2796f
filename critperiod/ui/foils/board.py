"""Compose's live controls: a board with two objects to drag, and sliders that ablate layers."""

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


class BoardState(NamedTuple):
    """The composed scene, and how strongly each layer's view of it is ablated, from 0 to 1."""

    scene: Scene
    ablated: tuple[float, ...]


class BoardPosition(Spec):
    """The board and its sliders as the browser reports them."""

    board: tuple[int, int]  # the objects' cells
    sliders: tuple[Edit, ...] = ()


def show_board(layers: int = 0) -> Live[BoardState]:
    """Shows the board, its objects' colors and shapes, and a slider for each of `layers`."""
    first_cell = url.chosen("cell1", _CELL_NUMBERS, 4)
    free_cells = [cell for cell in _CELL_NUMBERS if cell != first_cell]
    cells = first_cell, url.chosen("cell2", free_cells, 6)
    percentages = [url.chosen(f"blind{layer}", _PERCENTAGES) for layer in range(layers)]
    row = st.container(horizontal=True, wrap=False, vertical_alignment="center")
    board = row.container(width=140)
    with row.container():
        objects = _pick_object(1, "red", "circle"), _pick_object(2, "blue", "square")

    def state_of(cells: Sequence[int], percentages: Sequence[int]) -> BoardState:
        scene = tuple(
            Thing(color, shape, *CELLS[cell])
            for (color, shape), cell in zip(objects, cells, strict=True)
        )
        return BoardState(scene, tuple(percentage / 100 for percentage in percentages))

    def read(position: Mapping[str, Any]) -> tuple[BoardState, dict[str, object]]:
        cells, percentages = _parse_position(position, layers)
        values: dict[str, object] = {
            f"blind{layer}": percentage or None for layer, percentage in enumerate(percentages)
        }
        values["cell1"], values["cell2"] = cells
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


def _parse_position(position: Mapping[str, Any], layers: int) -> tuple[tuple[int, int], list[int]]:
    """Returns the objects' cells and the sliders' percentages, if the controls can stand there."""
    parsed = BoardPosition.parse(position)
    first, second = parsed.board
    percentages = [round(100 * slider.strength) for slider in parsed.sliders]
    on_board = first != second and first in _CELL_NUMBERS and second in _CELL_NUMBERS
    on_notches = len(percentages) == layers and set(percentages) <= set(_PERCENTAGES)
    if not (on_board and on_notches and parsed.sliders == _ablations(percentages)):
        raise CritperiodError("The board and its sliders have no such position.")
    return parsed.board, percentages


def _ablations(percentages: Sequence[int]) -> tuple[Edit, ...]:
    """Returns the edits that ablate each layer by its percentage."""
    return tuple(
        Edit(layer=layer, strength=percentage / 100) for layer, percentage in enumerate(percentages)
    )


def _pick_object(number: int, color: str, shape: str) -> tuple[str, str]:
    """Shows the list for one object, and returns its chosen color and shape."""
    keys = f"color{number}", f"shape{number}"
    color, shape = url.chosen(keys[0], COLORS, color), url.chosen(keys[1], SHAPES, shape)
    binding = url.bound(f"object{number}", f"{color} {shape}")

    def write() -> None:
        url.write(**dict(zip(keys, st.session_state[binding["key"]].split(), strict=True)))

    st.selectbox(f"Object {number}", CONJUNCTIONS, key=binding["key"], on_change=write)
    return color, shape
