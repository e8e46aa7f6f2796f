"""Sheets of someone's own pairs, a card for each."""

from collections.abc import Iterator, Sequence
from html import escape

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.foils.images import JoinedImages
from critperiod.foils.pair_files import Pair
from critperiod.foils.words import WRITTEN_WORD, marked
from critperiod.ui.page import as_is

SHEET = 9
_COLUMNS, _THUMBNAIL = 3, 160


def cards(indices: Sequence[int]) -> Iterator[int]:
    """What is drawn for each index goes into a card of its own."""
    for first in range(0, len(indices), _COLUMNS):
        for column, index in zip(st.columns(_COLUMNS), indices[first:], strict=False):
            with column.container(border=True, height="stretch", gap="xsmall"):
                yield index


def show_pair(pair: Pair, images: JoinedImages | None) -> None:
    names = {"image": pair.image, "foil's image": pair.foil_image}
    names = {what: name for what, name in names.items() if name and images}
    if images and names:
        with st.container(horizontal=True, gap="xsmall"):
            for what, name in names.items():
                try:
                    picture = images.thumbnail(name, _THUMBNAIL if len(names) == 1 else 120)
                    st.image(picture, output_format="PNG", alt=f"The {what} of pair {pair.id}")
                except CritperiodError as error:
                    st.caption(as_is(error))
    st.html(_line("Caption", pair.caption, pair.foil) + _line("Foil", pair.foil, pair.caption))


def _line(label: str, text: str, other: str) -> str:
    words = (
        f"<u><b>{escape(word)}</b></u>" if differs else escape(word)
        for word, differs in marked(text, other)
    )
    gaps = WRITTEN_WORD.split(text)  # one before each word, and one after the last
    usual = ["", *[" "] * (len(gaps) - 2), ""]
    shown = (
        gap if gap in (tidy, "") else " <b>␣</b> " for gap, tidy in zip(gaps, usual, strict=True)
    )
    line = "".join(gap + word for gap, word in zip(shown, [*words, ""], strict=True))
    tag = f'<small style="opacity:.7">{label}</small>'
    return f'<div style="overflow-wrap:anywhere">{tag} {line}</div>'
