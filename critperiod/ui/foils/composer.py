"""Compose's fields for a caption and a foil, and its choice of the checkpoints that score them."""

from typing import get_args

import streamlit as st

from critperiod.charts.names import arm_label
from critperiod.errors import CritperiodError
from critperiod.foils.families.composing import VOCABULARY, read_caption
from critperiod.spec.vocabulary import COLORS, RELATIONS, SHAPES, SLOTS, Foil
from critperiod.store.study import Checkpoint, Study
from critperiod.ui.shared import url
from critperiod.ui.shared.page import as_is
from critperiod.ui.shared.pickers import more_settings, pick_moment
from critperiod.ui.shared.terms import FOIL_NAMES
from critperiod.world.language import Caption, truth
from critperiod.world.scenes import Scene

FOILS: tuple[Foil, ...] = get_args(Foil)
MAX_CHARACTERS = 120
MAX_MORE_CHECKPOINTS = 4


def caption_input(
    label: str, key: str, default: Caption, scene: Scene, is_foil: bool = False
) -> Caption | None:
    """Shows a field in which to type or pick a caption, labeled with whether it is true.

    Returns the caption. If the text is none, this shows why and returns None.
    """
    typed = url.read(key)[:MAX_CHARACTERS].strip() or str(default)
    row = st.container(
        horizontal=True, vertical_alignment="bottom", gap="xsmall", key=f"caption_row_{key}"
    )
    try:
        caption = read_caption(typed)
        found = truth(caption, scene)
        label += ": **true** of the scene" if found.spatial else f": **false**, as {found.reason}"
    except CritperiodError as error:
        caption = None
        st.error(as_is(error))
    hint = f"Type freely. The words are {VOCABULARY}. Empty the field to let it follow the scene."
    row.text_input(label, max_chars=MAX_CHARACTERS, help=hint, **url.bound(key, typed))
    with row.popover("Pick words", key=f"pick_{key}"):
        _pick_words(key, caption or default)
    if is_foil:
        row.menu_button(
            "Suggest",
            FOILS,
            format_func=FOIL_NAMES.__getitem__,
            key="make",
            on_click=lambda: url.write(**{"foil": st.session_state["make"], key: None}),
        )
    return caption


def pick_checkpoints(study: Study) -> list[Checkpoint]:
    """Shows pickers, and returns every arm at one seed and step, plus any added checkpoints."""
    known = {f"{each.arm}.{each.seed}.{each.step}": each for each in study.checkpoints}
    if not known:
        return []
    moment = pick_moment(study, study.checkpoints)
    more = url.several("more", list(known), MAX_MORE_CHECKPOINTS)
    more_settings().multiselect(
        "Other models to compare",
        list(known),
        format_func=lambda key: checkpoint_label(known[key]).replace("step ", ""),
        max_selections=MAX_MORE_CHECKPOINTS,
        **url.bound("more", more, ",".join),
    )
    arms = [each for each in known.values() if (each.seed, each.step) == moment]
    return list(dict.fromkeys([*arms, *(known[key] for key in more)]))


def checkpoint_label(checkpoint: Checkpoint) -> str:
    """Returns a checkpoint's name, with its arm as the pages call it."""
    return str(checkpoint._replace(arm=arm_label(checkpoint.arm)))


def _pick_words(key: str, caption: Caption) -> None:
    """Shows a row of words for each place of a caption. A click writes it to the address."""
    names = [f"{key}_word{slot}" for slot in range(len(SLOTS))]

    def write() -> None:
        url.write(**{key: " ".join(st.session_state[name] for name in names)})

    choices = (COLORS, SHAPES, RELATIONS, COLORS, SHAPES)
    for slot, name, options, word in zip(SLOTS, names, choices, caption, strict=True):
        st.session_state[name] = word
        st.pills(slot.capitalize(), options, key=name, required=True, on_change=write)
