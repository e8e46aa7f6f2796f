"""Moving through the lesson. The part, its reveal and the guesses are all in the address."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from critperiod.ui import url
from critperiod.ui.address import current_address
from critperiod.ui.lesson.slide import GUESS, Slide

_HERE = Path(__file__).parent
_JS = (_HERE / "deck.js").read_text("utf-8")


class Part(NamedTuple):
    title: str
    show: Callable[[Slide], None]
    wide: bool = False  # words above the picture, and not beside it


def show_deck(parts: Mapping[str, Part], merged: Mapping[str, str]) -> None:
    names = list(parts)
    asked = url.chosen("part", [*names, *merged])
    name, revealed = merged.get(asked, asked), bool(url.chosen("reveal", [0, 1]))
    index, part = names.index(name), parts[name]
    st.html(_HERE / "deck.css")
    guesses = _guesses(f"{name} {revealed}", at_start=index == 0)
    with st.container(key="deck"):
        # The buttons stay in one place above the picture, so that a teacher never scrolls to them.
        with st.container(horizontal=True, vertical_alignment="center"):
            st.title(part.title, anchor=False, width="content")
            _show_buttons("top", names, index, revealed, guesses)
        st.progress((index + 1) / len(names))
        part.show(Slide(name, revealed, guesses, part.wide))
        _show_buttons("bottom", names, index, revealed, guesses)


def _show_buttons(
    row: str, names: list[str], index: int, revealed: bool, guesses: Mapping[str, str]
) -> None:
    here = 2 * index + revealed  # each part has two stops: its question, and its answer
    stops = {"Back": here - 1, "Reveal": 2 * index + 1, "Next": 2 * index + 2}
    with st.container(
        horizontal=True, horizontal_alignment="right", vertical_alignment="center", key=row
    ):
        st.markdown(f"{index + 1} of {len(names)}", width="content")
        for label, to in stops.items():
            st.button(
                label,
                key=f"{row}_{label.lower()}",
                type="primary" if to == here + 1 else "secondary",
                disabled=to == here or to not in range(2 * len(names)),
                on_click=url.write,
                kwargs={"part": names[to // 2 % len(names)], "reveal": to % 2 or None, **guesses},
            )


def _guesses(stop: str, at_start: bool) -> dict[str, str]:
    """Those in the address, and those that this browser kept from before a link was followed."""
    state = st.session_state

    def restore() -> None:
        if isinstance(kept := state["deck_script"].get("kept"), dict):
            state["kept_guesses"] = kept

    given = _only_guesses(current_address().values)
    if afresh := at_start and not given:
        state.pop("kept_guesses", None)
    guesses = _only_guesses(state.get("kept_guesses", {})) | given
    st.components.v2.component("critperiod_deck", js=_JS)(
        key="deck_script",
        data={"stop": stop, "guesses": guesses, "afresh": afresh},
        on_kept_change=restore,
    )
    return guesses


def _only_guesses(values: Mapping[str, object]) -> dict[str, str]:
    return {key: str(value) for key, value in values.items() if key.startswith(GUESS)}
