"""The fields with which a visitor says how her table is read, and the questions about it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.choices import OFF, TableChoices
from critperiod.tables.delimited import DELIMITERS
from critperiod.tables.grids import HEADER_WITHIN
from critperiod.tables.reading import PACKED, read_table
from critperiod.tables.selection import ColumnReport, describe_columns
from critperiod.tables.table import Layout, OpenFile, Sheet, Table, label
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached_for_workspace
from critperiod.ui.shared.page import as_is
from critperiod.ui.workspace.opening import open_upload, within_memory
from critperiod.ui.workspace.storage import Upload, current_workspace

Parsed = TypeVar("Parsed")
Choices = TypeVar("Choices", bound=TableChoices)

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
# Any of these can rename all columns, so a change of one forgets the columns that were chosen.
_FILE_CHOICES = {"sheet", "header", "header_row", "encoding", "delimiter"}
_NO_HEADER = 0  # in the picker of the header's row
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 3, 30


class Picker(NamedTuple):
    """Describes the field for one of a table's choices. By default it offers all columns."""

    title: str
    taken_as: tuple[str, ...] = ()  # other roles under which the reader may report its column
    options: tuple[object, ...] = ()  # in place of columns; then it shows only where it matters
    offer: Callable[[Table], list[str]] | None = None  # gives the names; with none, it is hidden
    hint: str = ""  # makes it a field to type in, with this help


def choices_for(file: Upload, kind: type[Choices]) -> Choices:
    """Returns the choices that the visitor has made for this file."""
    return kind.from_mapping(current_workspace().choices.get(file.digest, {}))


def read_and_ask(
    file: Upload,
    layout: Layout,
    choices: Choices,
    pickers: Mapping[str, Picker],
    interpret: Callable[[Table, Choices], tuple[Parsed, ColumnReport]],
    open_source: Callable[[], OpenFile] | None = None,
) -> Parsed:
    """Reads a table with `interpret`, says how, and shows the fields that change it.

    A question or an error ends the page. `open_source` takes the place of opening the `file`, which
    may then stand for several.
    """
    slot = interpret.__name__
    source = table = found = None
    asked: tuple[str, ...] = ()
    message = st.empty()

    def open_file() -> OpenFile:
        whole = open_source() if open_source else open_upload(file, layout, choices)
        return within_memory(slot, whole, layout)

    key = file.digest, repr(choices.model_dump(include=_FILE_CHOICES))
    try:
        with message, st.spinner("Reading…"):
            source = opened = cached_for_workspace(f"file for {slot}", key, open_file)
            table = read = cached_for_workspace(
                f"table for {slot}",
                (key, choices.totals),
                lambda: read_table(opened, layout, choices),
            )
            found = cached_for_workspace(slot, (key, choices), lambda: interpret(read, choices))
    except AmbiguousInput as question:
        asked = question.options
        message.warning(as_is(f"{file.name}: {question} Choose below."), icon=":material/help:")
    except CritperiodError as error:
        message.error(as_is(f"{file.name}: {error}"), icon=":material/error:")
    form = _Form(file, choices, asked, st.container())
    with st.expander("Choose columns and rows", expanded=not (found or asked)):
        form.show_file_fields(source, table)
        if table:
            _show_first_rows(table)
            form.show_column_fields(table, pickers, found[1].taken if found else {})
    if found is None:
        st.stop()
    parsed, report = found
    message.caption(as_is(f"{file.name}. {' '.join(describe_columns(report.summary()))}"))
    return parsed


def _show_first_rows(table: Table) -> None:
    names, rows = table.columns[:_PREVIEW_COLUMNS], slice(_PREVIEW_ROWS)
    texts = {name: [text[:200] for text in table.labels(name, rows)] for name in names}
    st.dataframe(pd.DataFrame(texts), hide_index=True, alt="The first rows of the file")


class _Form:
    """A field for each choice, which shows the automatic choice while it is empty.

    The fields that answer a question stand directly under it, and stay there once they are filled
    in. All others stand where they are drawn, in the folded panel.
    """

    def __init__(
        self, file: Upload, choices: TableChoices, asked: tuple[str, ...], top: DeltaGenerator
    ) -> None:
        """`asked` names the choices that would answer the question, whose fields go in `top`."""
        self._file, self._choices, self._asked = file, choices, asked
        ever_asked = st.session_state.setdefault(f"asked_{file.digest}", set())
        ever_asked.update(asked)
        answered = {name for name in ever_asked if self._value(name) not in (None, "", [])}
        self._on_top = {*asked, *answered}
        self._top_cells = _grid_cells(top.columns)
        self._panel_cells = _grid_cells(st.columns)

    def show_file_fields(self, source: OpenFile | None, table: Table | None) -> None:
        """Shows the fields for the sheets, the header, the encoding, the delimiter and totals."""
        all_sheets = source.sheets if source and source.sheets else {}
        sheets = {name: sheet for name, sheet in all_sheets.items() if sheet.rows}
        sheets_read = table.sheets if table else []
        if len(sheets) > 1:
            binding = self._binding("sheet", ", ".join(sheets_read))
            self._cell("sheet").multiselect("Sheets", list(sheets), **binding)
        in_use = [sheets[n] for n in sheets_read or self._choices.sheet or sheets if n in sheets]
        headers = self._header_options(in_use[0] if in_use else None)
        if len(headers) > 1 and "sheet" not in self._asked:
            self._select("Header", "header_row", headers, "As found" if table else "")

        is_zip = self._file.name.lower().endswith(".zip")
        is_text = is_zip or not self._file.data.startswith(PACKED)
        if is_text:
            encodings = {code: f"{name} ({code})" for code, name in _ENCODINGS.items()}
            encoding = source.encoding.removesuffix("_sig") if source else ""
            self._select("Encoding", "encoding", encodings, _ENCODINGS.get(encoding, ""))
        delimiter = source.delimiter if source else ""
        if delimiter or (is_text and not source):
            used = next((n for n, mark in DELIMITERS.items() if mark == delimiter), "Automatic")
            self._select("Delimiter", "delimiter", {name: name for name in DELIMITERS}, used)
        if table or "totals" in self._asked:
            self._select("Totals and means", "totals", _TOTALS, _TOTALS[True] if table else "")

    def show_column_fields(
        self, table: Table, pickers: Mapping[str, Picker], taken: dict[str, list[str]]
    ) -> None:
        """Shows the `pickers` and the rows' fields. `taken` has the columns in use, by role."""
        self._panel_cells = _grid_cells(st.columns)  # a new row, below the first rows of the file
        for name, picker in pickers.items():
            self._show_picker(name, picker, table, taken)
        hint = "One comparison: a column, one of = != < <= > >=, and a value, as in votes>=2."
        binding = self._binding("where", "All rows")
        self._cell("where").text_input("Keep rows where", help=hint, **binding)
        if self._choices.breaks_down:
            binding = self._binding("by", OFF)
            self._cell("by").selectbox("Break down by", table.columns, None, **binding)

    def _show_picker(
        self, name: str, picker: Picker, table: Table, taken: dict[str, list[str]]
    ) -> None:
        chosen = getattr(self._choices, name)
        roles = (*picker.taken_as, name)
        in_use = ", ".join(next((taken[role] for role in roles if taken.get(role)), []))
        automatic = in_use or (OFF if taken else "Automatic")
        options: Sequence[object] = list(dict.fromkeys([*table.columns, OFF]))
        if picker.hint:
            automatic = "Automatic"
        elif picker.offer:
            options = list(dict.fromkeys(filter(None, [*picker.offer(table), chosen])))
        elif picker.options:
            matters = in_use or name in self._asked or chosen is not None
            options = picker.options if matters else ()
            automatic = "As the file shows"
        if not options:
            return
        cell = self._cell(name)
        binding = self._binding(name, "" if name in self._asked else automatic)
        if picker.hint:
            cell.text_input(picker.title, None, help=picker.hint, **binding)
        elif isinstance(chosen, tuple):
            cell.multiselect(picker.title, options, select_all=False, **binding)
        else:
            cell.selectbox(picker.title, options, None, **binding)

    def _header_options(self, sheet: Sheet | None) -> dict[int, str]:
        """Returns the rows that could be the header, by their numbers."""
        headers = {_NO_HEADER: "None: the first row is data"}
        if sheet:
            for key, row in islice(sheet.rows.items(), HEADER_WITHIN):
                if isinstance(row, list) and isinstance(key, int):
                    headers[key] = f"{sheet.place(key).capitalize()}: {label(row)[:60]}"
        if chosen := self._choices.header_row:
            headers.setdefault(chosen, f"Line {chosen}")
        return headers

    def _select(self, title: str, name: str, options: Mapping[Any, str], automatic: str) -> None:
        binding = self._binding(name, automatic)
        self._cell(name).selectbox(title, list(options), None, options.__getitem__, **binding)

    def _cell(self, name: str) -> DeltaGenerator:
        """Returns the place for a choice's field."""
        return next(self._top_cells if name in self._on_top else self._panel_cells)

    def _value(self, name: str) -> Any:
        """Returns a choice as its field displays it."""
        if name == "header_row" and self._choices.header is False:
            return _NO_HEADER
        value = self._choices.model_dump(mode="json").get(name)
        return None if value == "" and name != "where" else value

    def _binding(self, name: str, automatic: str) -> dict[str, Any]:
        """Returns the keywords that make a widget display a choice, and store any change."""
        digest = self._file.digest
        key = f"choice_{digest}_{name}"

        def store() -> None:
            stored, value = current_workspace().choices.get(digest, {}), st.session_state[key]
            if name in _FILE_CHOICES:
                stored = {each: stored[each] for each in stored if each in _FILE_CHOICES}
            if name == "header_row":
                stored = stored | {"header": False if value == _NO_HEADER else None}
                value = value or None
            current_workspace().choices[digest] = stored | {name: value}
            url.write(place=None)

        url.show_value(key, self._value(name))
        return {"key": key, "on_change": store, "placeholder": automatic or "Choose"}


def _grid_cells(
    make_columns: Callable[[int], Sequence[DeltaGenerator]],
) -> Iterator[DeltaGenerator]:
    """Yields places for fields, three in a row. A row is made only when it is needed."""
    while True:
        yield from make_columns(3)
