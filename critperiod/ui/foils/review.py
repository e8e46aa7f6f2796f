"""A contact sheet of someone's own pairs, with keep and reject marks."""

import re
from html import escape

import pandas as pd
import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.foils.images import ImageFiles
from critperiod.foils.pair_audit import PairAudit
from critperiod.foils.pair_files import Pair, pairs_json
from critperiod.foils.words import marked
from critperiod.report.spreadsheet import to_csv
from critperiod.ui.page import as_is
from critperiod.ui.pickers import pick_sheet

_COLUMNS, _SHEET, _THUMBNAIL = 3, 9, 160


def review(audit: PairAudit, pictures: ImageFiles | None, identity: str) -> None:
    """Marks belong to `identity`, a file's content, so they return if it is uploaded again."""
    rejected: set[int] = st.session_state.setdefault(f"rejected_{identity}", set())
    pairs, order = audit.pairs, audit.flagged_first
    faulty = audit.table.index[audit.table["fault"] != ""].tolist()

    def kept() -> list[Pair]:
        return [pair for index, pair in enumerate(pairs) if index not in rejected]

    def kept_csv() -> str:
        return to_csv(pd.DataFrame(kept(), columns=["id", "caption", "foil", "filename"]))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        shown = order[pick_sheet(len(order), _SHEET)]
        if faulty:
            st.button(f"Reject {len(faulty):,} faulty", on_click=rejected.update, args=[faulty])
        st.button("Keep all", on_click=rejected.clear, disabled=not rejected)
        st.space("stretch")
        for suffix, make in (("json", lambda: pairs_json(kept())), ("csv", kept_csv)):
            label = f"{len(pairs) - len(rejected):,} kept, {suffix.upper()}"
            icon = ":material/download:"
            st.download_button(label, make, f"kept.{suffix}", on_click="ignore", icon=icon)

    for first in range(0, len(shown), _COLUMNS):
        for column, index in zip(st.columns(_COLUMNS), shown[first:], strict=False):
            with column.container(border=True, height="stretch", gap="xsmall"):
                _card(audit, index, pictures)
                _mark(f"mark_{identity}_{index}", index, rejected)


def _card(audit: PairAudit, index: int, pictures: ImageFiles | None) -> None:
    pair, row = audit.pairs[index], audit.table.iloc[index]
    if pictures and pair.image:
        try:
            picture = pictures.thumbnail(pair.image, _THUMBNAIL)
            st.image(picture, output_format="PNG", alt=f"The image of pair {pair.id}")
        except CritperiodError as error:
            st.caption(as_is(error))
    st.html(_line("Caption", pair.caption, pair.foil) + _line("Foil", pair.foil, pair.caption))
    notes = [as_is(f"Id {pair.id}, words {row['change']}.")]
    if row["fault"]:
        notes.append(f":red[**⚑ {row['fault'].capitalize()}.**]")
    if rules := row["given_away_by"].split():
        notes.append(f"Given away by: {', '.join(rules).replace('_', ' ')}.")
    st.caption(" ".join(notes))


def _line(label: str, text: str, other: str) -> str:
    words = (
        f"<u><b>{escape(word)}</b></u>" if differs else escape(word)
        for word, differs in marked(text, other)
    )
    gaps = re.split(r"\S+", text)  # one before each word, and one after the last
    usual = ["", *[" "] * (len(gaps) - 2), ""]
    shown = (gap if gap == tidy else " <b>␣</b> " for gap, tidy in zip(gaps, usual, strict=True))
    line = "".join(gap + word for gap, word in zip(shown, [*words, ""], strict=True))
    tag = f'<small style="opacity:.7">{label}</small>'
    return f'<div style="overflow-wrap:anywhere">{tag} {line}</div>'


def _mark(key: str, index: int, rejected: set[int]) -> None:
    def change() -> None:
        (rejected.add if st.session_state[key] == "Reject" else rejected.discard)(index)

    st.session_state[key] = "Reject" if index in rejected else "Keep"
    marks = ["Keep", "Reject"]
    st.radio(
        "Mark", marks, key=key, on_change=change, horizontal=True, label_visibility="collapsed"
    )
