"""Saying how a table was read, and asking where that is unclear."""

from collections.abc import Callable, Iterator, Mapping
from itertools import count, islice
from typing import Any, TypeVar

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from critperiod.errors import CritperiodError, Question
from critperiod.foils.choices import OFF, Choices
from critperiod.tables.columns import Columns, columns_summary, describe_columns
from critperiod.tables.delimited import DELIMITERS
from critperiod.tables.grids import HEADER_WITHIN
from critperiod.tables.reading import PACKED, open_table, read_table
from critperiod.tables.table import Layout, Source, Table, label
from critperiod.ui import url
from critperiod.ui.foils.desk import Upload, current_desk
from critperiod.ui.loading import kept_for_visitor
from critperiod.ui.page import as_is

Content = TypeVar("Content")

PAIR_ROLES = {
    "caption": "Captions",
    "foil": "Foils",
    "answer": "Which caption is true",
    "image": "Image",
    "foil_image": "The foil's image",
    "box": "Box: x, y, width, height",
    "id": "Id",
}
SCORE_ROLES = {
    "caption": "Caption's score",
    "foil": "Foil's score",
    "id": "Id",
    "image": "Image",
    "caption_id": "Same for a caption's foils",
}
_ENCODINGS = {
    "utf_8": "UTF-8",
    "utf_16": "UTF-16",
    "cp1252": "Western",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "gb18030": "Simplified Chinese",
    "big5": "Traditional Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
    "mac_roman": "Western, from a Mac",
}
_TOTALS = {True: "Are left out", False: "Are data"}
_OF_THE_FILE = ("sheet", "header", "header_row", "encoding", "delimiter")  # can rename all columns
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 3, 30


def choices_for(file: Upload) -> Choices:
    return current_desk().choices.get(file.digest, Choices())


def read_and_ask(
    file: Upload,
    layout: Layout,
    roles: Mapping[str, str],
    interpret: Callable[[Table, Choices], tuple[Content, Columns]],
) -> Content:
    """Shows the columns that were taken, with pickers to change them. A problem ends the page."""
    choices, slot = choices_for(file), interpret.__name__
    header, source, table, found, asked = choices.its_header, None, None, None, tuple[str, ...]()
    try:
        with st.spinner("Reading…"):
            key = file.digest, repr(header), choices.encoding, choices.delimiter
            source = opened = kept_for_visitor(
                f"file for {slot}", key, lambda: open_table(file.data, layout, header, *key[2:])
            )
            table = read = kept_for_visitor(
                f"table for {slot}",
                (key, choices.sheet, choices.totals),
                lambda: read_table(opened, layout, header, choices.sheet, choices.totals),
            )
            found = kept_for_visitor(slot, (key, choices), lambda: interpret(read, choices))
    except Question as question:
        asked = question.options
        st.warning(as_is(f"{file.name}: {question} Choose below."), icon=":material/help:")
    except CritperiodError as error:
        st.error(as_is(f"{file.name}: {error}"), icon=":material/error:")
    said = st.empty()
    with st.expander("Choose columns and rows", found is None or choices != Choices()):
        _file_pickers(file, source, table, asked)
        if table:
            _show_first_rows(table)
            _column_pickers(file, table, roles, found[1].taken if found else {}, asked)
    if found is None:
        st.stop()
    said.caption(as_is(f"{file.name}. {' '.join(describe_columns(columns_summary(found[1])))}"))
    return found[0]


def _show_first_rows(table: Table) -> None:
    preview = {
        name: [cell[:200] for cell in table.labels(name, slice(_PREVIEW_ROWS))]
        for name in table.columns[:_PREVIEW_COLUMNS]
    }
    st.dataframe(pd.DataFrame(preview), hide_index=True, alt="The first rows of the file")


def _column_pickers(
    file: Upload,
    table: Table,
    roles: Mapping[str, str],
    taken: dict[str, list[str]],
    asked: tuple[str, ...],
) -> None:
    choices, columns = choices_for(file), table.columns
    cells = _in_threes()
    also = {"caption": taken.get("c0_i0") or taken.get("options"), "foil": taken.get("c1_i0")}
    for role, title in roles.items():
        usual = ", ".join(also.get(role) or taken.get(role, []))
        offered = columns if role == "caption" else list(dict.fromkeys([*columns, OFF]))
        look = _bound(file, role, usual or (OFF if taken else "" if role in asked else "Automatic"))
        if isinstance(getattr(choices, role), tuple):
            next(cells).multiselect(title, offered, select_all=False, **look)
        else:
            next(cells).selectbox(title, offered, None, **look)
    if "answer" in taken or "count_from" in asked or choices.count_from is not None:
        look = _bound(file, "count_from", "" if asked else "As the answers show")
        next(cells).selectbox("Answers count from", [0, 1], None, **look)
    hint = "One comparison: a column, one of = != < <= > >=, and a value, as in votes>=2."
    next(cells).text_input("Keep rows where", help=hint, **_bound(file, "where", "All rows"))
    next(cells).selectbox("Break down by", columns, None, **_bound(file, "by", OFF))


def _file_pickers(
    file: Upload, source: Source | None, table: Table | None, asked: tuple[str, ...]
) -> None:
    choices, cells = choices_for(file), _in_threes()
    sheets = {name: s for name, s in ((source and source.sheets) or {}).items() if s.rows}
    read = [*dict.fromkeys(origin.sheet for origin in table.origins)] if table else []
    if len(sheets) > 1:
        next(cells).multiselect("Sheets", [*sheets], **_bound(file, "sheet", ", ".join(read)))
    rows = {0: "None: the first row is data"}
    for sheet in [sheets[name] for name in read or choices.sheet or sheets if name in sheets][:1]:
        rows |= {
            int(key): f"{sheet.place(key).capitalize()}: {label(row)[:60]}"
            for key, row in islice(sheet.rows.items(), HEADER_WITHIN)
            if isinstance(row, list) and isinstance(key, int)
        }
    if choices.header_row:
        rows.setdefault(choices.header_row, f"Line {choices.header_row}")
    if len(rows) > 1 and "sheet" not in asked:
        look = _bound(file, "header_row", "As found" if table else "")
        next(cells).selectbox("Header", list(rows), None, rows.__getitem__, **look)
    is_text = not file.data.startswith(PACKED)
    if is_text:
        names = {code: f"{name} ({code})" for code, name in _ENCODINGS.items()}
        found = source.encoding.removesuffix("_sig") if source else ""
        look = _bound(file, "encoding", _ENCODINGS.get(found, ""))
        next(cells).selectbox("Encoding", list(names), None, names.__getitem__, **look)
    if source.delimiter if source else is_text:
        used = (name for name, each in DELIMITERS.items() if source and each == source.delimiter)
        look = _bound(file, "delimiter", next(used, "Automatic"))
        next(cells).selectbox("Delimiter", list(DELIMITERS), None, **look)
    if table or "totals" in asked:
        look = _bound(file, "totals", _TOTALS[True] if table else "")
        next(cells).selectbox("Totals and means", list(_TOTALS), None, _TOTALS.__getitem__, **look)


def _in_threes() -> Iterator[DeltaGenerator]:
    return (cell for _ in count() for cell in st.columns(3))


def _bound(file: Upload, field: str, automatic: str) -> dict[str, Any]:
    """Ties a widget to one of the file's choices. While it is empty it shows the automatic one."""
    key, state, choices = f"choice_{file.digest}_{field}", st.session_state, choices_for(file)
    unset = Choices._field_defaults[field]

    def change() -> None:
        value, before = state[key], choices_for(file)
        changes: dict[str, Any] = {field: value}
        if field == "header_row":  # the picker's 0 stands for no header
            changes = {"header": False if value == 0 else None, field: value or None}
        if field in _OF_THE_FILE:
            before = Choices(**{name: getattr(before, name) for name in _OF_THE_FILE})
        current_desk().choices[file.digest] = Choices.among(before._asdict() | changes)
        url.write(sheet=None, place=None)

    shown: Any = 0 if field == "header_row" and choices.header is False else getattr(choices, field)
    shown = list(shown) if unset == () else None if shown == "" and field != "where" else shown
    if key not in state or state[key] != shown:
        state[key] = shown
    return {"key": key, "on_change": change, "placeholder": automatic or "Choose"}
