"""The effect maps and dose curves. A click on a cell applies its edit."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
import streamlit as st

from critperiod.charts.export import chart_spec
from critperiod.charts.heatmaps import PICK, dose_chart, effect_map
from critperiod.probe.effects import cell_edit, dose_curves, effect_cells
from critperiod.probe.lab import Lab
from critperiod.spec.edit import SOURCES, Edit
from critperiod.ui import url
from critperiod.ui.figures import offer_files, show_figure
from critperiod.ui.lab.edits import encode
from critperiod.ui.lab.origin import lab_key, lab_provenance, lab_table
from critperiod.ui.lab.sliders import refusal
from critperiod.ui.loading import PASS_LIMIT, kept_for_visitor

SAMPLE = 32


def show_effects(lab: Lab, edits: Sequence[Edit], group: int) -> None:
    sample = range(min(SAMPLE, len(lab.groups)))
    scopes = {"group": f"Group {group}", "sample": f"The first {len(sample)} groups"}
    branches = lab.model.branches
    with st.container(horizontal=True):
        picker = st.container(width=140)
        scope = url.segments("Measured on", "map_scope", scopes)
        branch = url.segments("Branch", "map_stream", branches) if branches[1:] else branches[0]
    usable = [s for s in SOURCES if not refusal(lab, Edit(layer=0, source=s, stream=branch))]
    with picker:
        source = url.select("Source", "map_source", usable, "partner")
    like = Edit(layer=0, source=source, stream=branch)
    groups = [group] if scope == "group" else sample
    origin = lab_provenance(lab, [like])
    caption = f"Source: {source}. {scopes[scope]}. {origin}"

    st.markdown(
        f"How the margin changes when one head or one word gets {SOURCES[source]}. "
        "**Click a cell** to put that edit on the sliders; it is then framed."
    )
    asked = lab_key(lab), like, *groups
    cells, doses = kept_for_visitor("effect maps", asked, lambda: _measure(lab, like, groups))
    about = {"metric": "margin", "source": source, "stream": branch, "measured_on": scopes[scope]}
    cells, doses = (
        lab_table(table, lab, [like]).drop(columns="edits").assign(**about)
        for table in (cells, doses)
    )
    limit = max(0.05, cells["change"].abs().max())
    for column, by in zip(st.columns(2, gap="large"), ("heads", "words"), strict=True):
        part = cells[cells["by"] == by]
        places = zip(part["layer"].tolist(), part["index"].tolist(), strict=True)
        chosen = [cell_edit(like, layer, by, index) in edits for layer, index in places]
        chart = effect_map(part.assign(chosen=chosen), limit, f"Change in margin, layers × {by}")
        # A chart reports only a change of its selection, so each click is given a fresh chart.
        key = f"effects_{by}_{st.session_state.get('effect_clicks', 0)}"
        with column, st.container(key=f"map_{by}"):
            apply = partial(_apply, like, by, key)
            st.vega_lite_chart(spec=chart_spec(chart), key=key, on_select=apply, width="stretch")
            offer_files(chart, part, f"effects-{by}", caption)
    show_figure(dose_chart(doses), doses, "doses", f"Dose curves. {caption}")


def _measure(lab: Lab, like: Edit, groups: Sequence[int]) -> tuple[pd.DataFrame, pd.DataFrame]:
    with PASS_LIMIT:
        return effect_cells(lab, like, groups), dose_curves(lab, like, groups)


def _apply(like: Edit, by: str, key: str) -> None:
    st.session_state["effect_clicks"] = st.session_state.get("effect_clicks", 0) + 1
    for cell in st.session_state[key]["selection"][PICK]:
        url.write(edits=encode([cell_edit(like, cell["layer"], by, cell["index"])]))
