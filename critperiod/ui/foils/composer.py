"""The controls of Compose: a scene, its captions, and who scores them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

import streamlit as st

from critperiod.charts.names import arm_label
from critperiod.charts.scenes import OUTLINES, PAINTS
from critperiod.errors import CritperiodError
from critperiod.foils.families.composing import CELLS, VOCABULARY, novelties, read_caption
from critperiod.spec.base import Spec
from critperiod.spec.edit import Edit
from critperiod.spec.vocabulary import COLORS, GRID, RELATIONS, SHAPES, SLOTS, Foil
from critperiod.store.study import Checkpoint, Study
from critperiod.ui.live.edits import NOTCHES
from critperiod.ui.live.parts import Live
from critperiod.ui.live.sliders import show_rows
from critperiod.ui.shared import url
from critperiod.ui.shared.page import as_is
from critperiod.ui.shared.pickers import pick_moment
from critperiod.ui.shared.terms import FOIL_NAMES
from critperiod.widgets import BOARD_CSS, BOARD_JS, ELEMENTS_JS, read_joined
from critperiod.world.language import Caption, truth
from critperiod.world.scenes import Scene, Thing

FOILS: tuple[Foil, ...] = get_args(Foil)
MAX_TYPED = 120  # characters
MAX_MORE = 4  # checkpoints

_JS = read_joined(ELEMENTS_JS, BOARD_JS, Path(__file__).with_name("board.js"))


class Setting(NamedTuple):
    scene: Scene
    ablated: tuple[float, ...]  # the share of each layer's sight that is lost


class BoardPosition(Spec):
    board: tuple[int, int]  # the objects' cells
    sliders: tuple[Edit, ...] = ()


def show_board(layers: int = 0) -> Live[Setting]:
    """The scene to drag objects in, their colors and shapes, and a slider for each of `layers`."""
    every, shares = range(len(CELLS)), range(0, 101, 100 // NOTCHES)
    first = url.chosen("cell1", every, 4)
    cells = first, url.chosen("cell2", [cell for cell in every if cell != first], 6)
    blind = [url.chosen(f"blind{layer}", shares) for layer in range(layers)]
    row = st.container(horizontal=True, wrap=False, vertical_alignment="center")
    board = row.container(width=140)
    with row.container():
        looks = _pick_look(1, "red", "circle"), _pick_look(2, "blue", "square")

    def setting(cells: Sequence[int], blind: Sequence[int]) -> Setting:
        scene = tuple(Thing(*look, *CELLS[cell]) for look, cell in zip(looks, cells, strict=True))
        return Setting(scene, tuple(share / 100 for share in blind))

    def read(position: Mapping[str, Any]) -> tuple[Setting, dict[str, object]]:
        moved = BoardPosition.parse(position)
        blind = [round(100 * slider.strength) for slider in moved.sliders]
        on_board = len({*moved.board} & {*every}) == len(looks)
        on_notches = len(blind) == layers and {*blind} <= {*shares}
        if not (on_board and on_notches and moved.sliders == _sliders(blind)):
            raise CritperiodError("The board and its sliders have no such position.")
        values: dict[str, object] = {f"blind{n}": share or None for n, share in enumerate(blind)}
        values["cell1"], values["cell2"] = moved.board
        return setting(moved.board, blind), values

    live = Live(setting(cells, blind), read, reruns=True)
    things = [
        {"name": thing.name, "outline": OUTLINES[thing.shape], "paint": PAINTS[thing.color]}
        for thing in live.state.scene
    ]
    with board:
        data = {"side": GRID, "things": things, "position": cells}
        live.control("board", data, js=_JS, css=read_joined(BOARD_CSS))
    if layers:
        show_rows(live, _sliders(blind))
    return live


def _sliders(blind: Sequence[int]) -> tuple[Edit, ...]:
    """The ablation of each layer, from its percentage."""
    return tuple(Edit(layer=layer, strength=share / 100) for layer, share in enumerate(blind))


def _pick_look(number: int, color: str, shape: str) -> tuple[str, str]:
    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        return (
            url.select(f"Color {number}", f"color{number}", COLORS, color),
            url.select(f"Shape {number}", f"shape{number}", SHAPES, shape),
        )


def type_caption(
    label: str, key: str, default: Caption, scene: Scene, is_foil: bool = False
) -> Caption | None:
    """A caption to type or pick, under its truth. None if it cannot be read, with the reason."""
    typed = url.read(key)[:MAX_TYPED].strip() or str(default)
    row = st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall")
    try:
        caption = read_caption(typed)
        found = truth(caption, scene)
        label += ": **true** of the scene" if found.spatial else f": **false**, as {found.reason}"
    except CritperiodError as error:
        caption = None
        st.error(as_is(error))
    hint = f"Type freely. The words are {VOCABULARY}. Empty the field to let it follow the scene."
    row.text_input(label, max_chars=MAX_TYPED, help=hint, **url.bound(key, typed))
    with row.popover("Pick", key=f"pick_{key}"):
        _pick_words(key, caption or default)
    if is_foil:
        row.menu_button(
            "Make",
            FOILS,
            format_func=FOIL_NAMES.__getitem__,
            key="make",
            on_click=lambda: url.write(**{"foil": st.session_state["make"], key: None}),
        )
    return caption


def pick_checkpoints(study: Study) -> list[Checkpoint]:
    """Every arm at one seed and step, and a few more from anywhere in the study."""
    known = {f"{c.arm}.{c.seed}.{c.step}": c for c in study.checkpoints}
    if not known:
        return []
    moment = pick_moment(study, study.checkpoints)
    more = url.several("more", list(known), MAX_MORE)
    st.multiselect(
        "More checkpoints",
        list(known),
        format_func=lambda key: checkpoint_label(known[key]).replace("step ", ""),
        max_selections=MAX_MORE,
        **url.bound("more", more, ",".join),
    )
    arms = [c for c in known.values() if (c.seed, c.step) == moment]
    return list(dict.fromkeys([*arms, *(known[key] for key in more)]))


def checkpoint_label(checkpoint: Checkpoint) -> str:
    return str(checkpoint._replace(arm=arm_label(checkpoint.arm)))


def _pick_words(key: str, caption: Caption) -> None:
    names = [f"{key}_word{slot}" for slot in range(len(SLOTS))]

    def write() -> None:
        url.write(**{key: " ".join(st.session_state[name] for name in names)})

    choices = (COLORS, SHAPES, RELATIONS, COLORS, SHAPES)
    for slot, name, options, word in zip(SLOTS, names, choices, caption, strict=True):
        st.session_state[name] = word
        st.pills(slot.capitalize(), options, key=name, required=True, on_change=write)


def untrained(scene: Scene) -> str:
    return f"No model was trained on {', or '.join(new)}." if (new := novelties(scene)) else ""
