"""Saying how a table was read, and asking where that is unclear."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from critperiod.errors import CritperiodError, about
from critperiod.tables.columns import columns_summary, describe_columns
from critperiod.tables.reading import read_table
from critperiod.tables.table import Choices, Columns, Layout, Table, UnclearColumns, label
from critperiod.ui import url
from critperiod.ui.foils.desk import Upload, current_desk
from critperiod.ui.loading import kept_for_visitor
from critperiod.ui.page import as_is

Content = TypeVar("Content")

PAIR_ROLES = {
    "caption": "Captions",
    "foil": "Foils",
    "image": "Image",
    "id": "Id",
    "foil_image": "The foil's image",
    "answer": "Which caption is true",
}
SCORE_ROLES = {"caption": "Caption's score", "foil": "Foil's score", "id": "Id"}
_FIRST_ROW = {True: "Names the columns", False: "Is data"}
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
    with st.spinner("Reading…"), about(file.name):
        table = kept_for_visitor(
            f"table for {slot}",
            (file.digest, choices.header),
            lambda: read_table(file.data, layout, Choices(header=choices.header)),
        )
        try:
            key = file.digest, choices
            found = kept_for_visitor(slot, key, lambda: interpret(table, choices))
        except CritperiodError as error:
            found, problem = None, error
    if found is None:
        if isinstance(problem, UnclearColumns):
            ask = f"{file.name}: it is not clear which columns to take."
            st.warning(as_is(f"{ask} Choose them below. {layout.advice}"), icon=":material/help:")
        else:
            st.error(as_is(f"{file.name}: {problem}"), icon=":material/error:")
    said = st.empty()
    with st.expander("Choose columns and rows", found is None or choices != Choices()):
        _pickers(file, table, roles, found[1].taken if found else {})
    if found is None:
        st.stop()
    said.caption(as_is(f"{file.name}. {' '.join(describe_columns(columns_summary(found[1])))}"))
    return found[0]


def _pickers(
    file: Upload, table: Table, roles: Mapping[str, str], taken: dict[str, list[str]]
) -> None:
    desk, choices, state = current_desk(), choices_for(file), st.session_state

    def bound(field: str, shown: object, convert: Callable[[Any], Any]) -> dict[str, Any]:
        key = f"choice_{file.digest}_{field}"

        def change() -> None:
            others = Choices() if field == "header" else choices_for(file)  # it renames them all
            desk.choices[file.digest] = others._replace(**{field: convert(state[key])})
            url.write(sheet=None, place=None)

        if key not in state or convert(state[key]) != convert(shown):
            state[key] = shown
        return {"key": key, "on_change": change}

    def text(value: str | None) -> str:
        return value or ""

    columns = table.columns
    first_rows = Table(table.records[:_PREVIEW_ROWS], [])
    preview = {
        name: [label(cell)[:200] for cell in first_rows.values(name)]
        for name in first_rows.columns[:_PREVIEW_COLUMNS]
    }
    st.dataframe(pd.DataFrame(preview), hide_index=True, alt="The first rows of the file")
    cells = (cell for _ in range(3) for cell in st.columns(3))
    for (role, title), cell in zip(roles.items(), cells, strict=False):
        value = getattr(choices, role)
        usual = ", ".join(taken.get(role) or taken.get("options", []) * (role == "caption"))
        look: dict[str, Any] = {"placeholder": usual or "None"}
        if isinstance(value, tuple):
            cell.multiselect(title, columns, **look, **bound(role, list(value), tuple))
        else:
            cell.selectbox(title, columns, None, **look, **bound(role, value or None, text))
    hint = "One comparison: a column, one of = != < <= > >=, and a value."
    next(cells).text_input(
        "Keep rows where", placeholder="votes>=2", help=hint, **bound("where", choices.where, text)
    )
    next(cells).selectbox(
        "Break down by", columns, None, placeholder="None", **bound("by", choices.by or None, text)
    )
    next(cells).selectbox(
        "The first row",
        list(_FIRST_ROW),
        None,
        _FIRST_ROW.__getitem__,
        placeholder="As it seems",
        **bound("header", choices.header, lambda value: value),
    )
