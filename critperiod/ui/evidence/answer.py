"""How the views of Evidence lay out a finding: its picture comes before its notes."""

from collections.abc import Sequence

import streamlit as st

from critperiod.findings.finding import Figure, bullets
from critperiod.ui.shared.figures import show_figure
from critperiod.ui.shared.page import as_is, say, unlinked
from critperiod.ui.shared.terms import new_definitions


def introduce(title: str, description: str) -> None:
    """Says in small type what the finding below is about. Both are plain text."""
    words = f"**{as_is(title)}**" + (f" · {as_is(description)}" if description else "")
    st.caption(words, help=new_definitions(description))


def show_figures_and_notes(figures: Sequence[Figure], notes: Sequence[str]) -> None:
    """Shows the first figure, then the notes, and then the other figures."""
    for figure in figures[:1]:
        show_figure(*figure)
    show_notes(notes)
    for figure in figures[1:]:
        show_figure(*figure)


def show_notes(notes: Sequence[str]) -> None:
    """Shows a finding's notes as a list."""
    if notes:
        say(unlinked(bullets(notes)))
