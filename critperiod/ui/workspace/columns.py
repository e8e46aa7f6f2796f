"""Saying how a table was read, and asking where that is unclear."""

from collections.abc import Callable, Iterator, Mapping
from itertools import count, islice
from typing import Any, NamedTuple, TypeVar

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.choices import OFF, ColumnReport, TableChoices, describe_columns
from critperiod.tables.delimited import DELIMITERS
from critperiod.tables.grids import HEADER_WITHIN
from critperiod.tables.reading import PACKED, read_table
from critperiod.tables.table import Layout, OpenFile, Table, label
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached_for_workspace
from critperiod.ui.shared.page import as_is
from critperiod.ui.workspace.opening import open_upload, within_memory
from critperiod.ui.workspace.storage import Upload, current_workspace

Content = TypeVar("Content")
Chosen = TypeVar("Chosen", bound=TableChoices)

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
_OF_THE_FILE = {"sheet", "header", "header_row", "encoding", "delimiter"}  # can rename all columns
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 3, 30


class Picker(NamedTuple):
    """For one of a table's choices."""

    title: str
    taken_as: tuple[str, ...] = ()  # the roles that the reader may report it under, beside its own
    options: tuple[object, ...] = ()  # in place of columns; then it shows only where it matters
    offer: Callable[[Table], list[str]] | None = None  # in place of all columns; none hides it
    hint: str = ""  # makes it a field to type in


def choices_for(file: Upload, kind: type[Chosen]) -> Chosen:
    return kind.from_mapping(current_workspace().choices.get(file.digest, {}))


def read_and_ask(
    file: Upload,
    layout: Layout,
    choices: Chosen,
    pickers: Mapping[str, Picker],
    interpret: Callable[[Table, Chosen], tuple[Content, ColumnReport]],
    open_source: Callable[[], OpenFile] | None = None,
) -> Content:
    """Shows the columns that were taken, with pickers to change them. A problem ends the page.

    `open_source` takes the place of opening the `file`, which may then stand for several.
    """
    slot, source, table, found, asked = interpret.__name__, None, None, None, tuple[str, ...]()

    def open_file() -> OpenFile:
        whole = open_source() if open_source else open_upload(file, layout, choices)
        return within_memory(slot, whole, layout)

    key = file.digest, repr(choices.model_dump(include=_OF_THE_FILE))
    try:
        with st.spinner("Reading…"):
            source = opened = cached_for_workspace(f"file for {slot}", key, open_file)
            table = read = cached_for_workspace(
                f"table for {slot}",
                (key, choices.totals),
                lambda: read_table(opened, layout, choices),
            )
            found = cached_for_workspace(slot, (key, choices), lambda: interpret(read, choices))
    except AmbiguousInput as question:
        asked = question.options
        st.warning(as_is(f"{file.name}: {question} Choose below."), icon=":material/help:")
    except CritperiodError as error:
        st.error(as_is(f"{file.name}: {error}"), icon=":material/error:")
    said, form = st.empty(), _Form(file, choices, asked)
    with st.expander("Choose columns and rows", not found or choices != type(choices)()):
        form.ask_of_the_file(source, table)
        if table:
            names, rows = table.columns[:_PREVIEW_COLUMNS], slice(_PREVIEW_ROWS)
            first = {name: [text[:200] for text in table.labels(name, rows)] for name in names}
            st.dataframe(pd.DataFrame(first), hide_index=True, alt="The first rows of the file")
            form.ask_for_columns(table, pickers, found[1].taken if found else {})
    if found is None:
        st.stop()
    said.caption(as_is(f"{file.name}. {' '.join(describe_columns(found[1].summary()))}"))
    return found[0]


class _Form(NamedTuple):
    """Each widget is tied to one of the choices, and shows the automatic one while it is empty."""

    file: Upload
    choices: TableChoices
    asked: tuple[str, ...]  # the choices that would answer the reader's question

    def ask_for_columns(
        self, table: Table, pickers: Mapping[str, Picker], taken: dict[str, list[str]]
    ) -> None:
        places, columns = _in_threes(), table.columns
        offered = list(dict.fromkeys([*columns, OFF]))
        for name, (title, taken_as, options, offer, hint) in pickers.items():
            chosen, is_asked = getattr(self.choices, name), name in self.asked
            usual = ", ".join(next(filter(None, map(taken.get, (*taken_as, name))), []))
            automatic = "" if is_asked else usual or (OFF if taken else "Automatic")
            if hint:
                look = self._tied(name, "" if is_asked else "Automatic")
                next(places).text_input(title, None, help=hint, **look)
            elif offer:
                if names := list(dict.fromkeys(filter(None, [*offer(table), chosen]))):
                    next(places).selectbox(title, names, None, **self._tied(name, automatic))
            elif isinstance(chosen, tuple):
                next(places).multiselect(
                    title, offered, select_all=False, **self._tied(name, automatic)
                )
            elif not options:
                next(places).selectbox(title, offered, None, **self._tied(name, automatic))
            elif usual or is_asked or chosen is not None:
                look = self._tied(name, "" if is_asked else "As the file shows")
                next(places).selectbox(title, options, None, **look)
        hint = "One comparison: a column, one of = != < <= > >=, and a value, as in votes>=2."
        next(places).text_input("Keep rows where", help=hint, **self._tied("where", "All rows"))
        if self.choices.breaks_down:
            next(places).selectbox("Break down by", columns, None, **self._tied("by", OFF))

    def ask_of_the_file(self, source: OpenFile | None, table: Table | None) -> None:
        places, is_zip = _in_threes(), self.file.name.lower().endswith(".zip")
        is_text = is_zip or not self.file.data.startswith(PACKED)

        def pick(title: str, name: str, options: Mapping[Any, str], automatic: str) -> None:
            look = self._tied(name, automatic)
            next(places).selectbox(title, list(options), None, options.__getitem__, **look)

        sheets = {name: s for name, s in ((source and source.sheets) or {}).items() if s.rows}
        read = table.sheets if table else []
        if len(sheets) > 1:
            next(places).multiselect("Sheets", [*sheets], **self._tied("sheet", ", ".join(read)))
        headers = {0: "None: the first row is data"}
        for sheet in [sheets[n] for n in read or self.choices.sheet or sheets if n in sheets][:1]:
            for key, row in islice(sheet.rows.items(), HEADER_WITHIN):
                if isinstance(row, list) and isinstance(key, int):
                    headers[key] = f"{sheet.place(key).capitalize()}: {label(row)[:60]}"
        if chosen := self.choices.header_row:
            headers.setdefault(chosen, f"Line {chosen}")
        if len(headers) > 1 and "sheet" not in self.asked:
            pick("Header", "header_row", headers, "As found" if table else "")
        if is_text:
            names = {code: f"{name} ({code})" for code, name in _ENCODINGS.items()}
            found = source.encoding.removesuffix("_sig") if source else ""
            pick("Encoding", "encoding", names, _ENCODINGS.get(found, ""))
        if source.delimiter if source else is_text:
            used = (
                name for name, each in DELIMITERS.items() if source and each == source.delimiter
            )
            pick("Delimiter", "delimiter", {n: n for n in DELIMITERS}, next(used, "Automatic"))
        if table or "totals" in self.asked:
            pick("Totals and means", "totals", _TOTALS, _TOTALS[True] if table else "")

    def _tied(self, name: str, automatic: str) -> dict[str, Any]:
        digest, state = self.file.digest, st.session_state
        key = f"choice_{digest}_{name}"

        def change() -> None:
            chosen, value = current_workspace().choices.get(digest, {}), state[key]
            if name in _OF_THE_FILE:
                chosen = {each: its for each, its in chosen.items() if each in _OF_THE_FILE}
            if name == "header_row":  # the picker's 0 stands for no header
                chosen, value = chosen | {"header": False if value == 0 else None}, value or None
            current_workspace().choices[digest] = chosen | {name: value}
            url.write(sheet=None, place=None)

        shown = self.choices.model_dump(mode="json")[name]
        if name == "header_row" and self.choices.header is False:
            shown = 0
        elif name != "where" and shown == "":
            shown = None
        url.show_value(key, shown)
        return {"key": key, "on_change": change, "placeholder": automatic or "Choose"}


def _in_threes() -> Iterator[DeltaGenerator]:
    return (column for _ in count() for column in st.columns(3))
