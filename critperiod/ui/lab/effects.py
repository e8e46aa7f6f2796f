"""The effect maps and dose curves. A click on a cell applies its edit."""

from functools import partial

import streamlit as st

from critperiod.charts.export import chart_spec
from critperiod.charts.heatmaps import PICK, dose_chart, effect_map
from critperiod.probe.effects import cell_edit, dose_curves, effect_cells
from critperiod.probe.lab import Lab
from critperiod.spec.edit import SOURCES, Edit
from critperiod.ui import url
from critperiod.ui.figures import offer_files, show_figure
from critperiod.ui.lab.captions import lab_provenance
from critperiod.ui.lab.edits import encode
from critperiod.ui.loading import TURN

SAMPLE = 32


def show_effects(lab: Lab, group: int) -> None:
    sample = range(min(SAMPLE, len(lab.groups)))
    scopes = {"group": f"Group {group}", "sample": f"The first {len(sample)} groups"}
    streams = lab.model.spec.streams
    with st.container(horizontal=True):
        source = url.select("Source", "map_source", list(SOURCES), "partner", width=140)
        scope = url.segments("Measured on", "map_scope", list(scopes), show=scopes.__getitem__)
        stream = url.segments("Stream", "map_stream", streams) if len(streams) > 1 else streams[0]
    like = Edit(layer=0, source=source, stream=stream)
    groups = [group] if scope == "group" else sample
    origin = lab_provenance(lab, [like])
    caption = f"Source: {source}. {scopes[scope]}. {origin}"

    st.markdown(
        f"How the margin changes when one head or one word gets {SOURCES[source]}. "
        "**Click a cell** to put that edit on the sliders."
    )
    with TURN:
        cells, doses = effect_cells(lab, like, groups), dose_curves(lab, like, groups)
    limit = max(0.05, cells["change"].abs().max())
    for column, by in zip(st.columns(2, gap="large"), ("heads", "words"), strict=True):
        part = cells[cells["by"] == by]
        chart = effect_map(part, limit, f"Change in margin, layers × {by}")
        with column:
            apply = partial(_apply, like, by)
            st.vega_lite_chart(
                spec=chart_spec(chart), key=f"map_{by}", on_select=apply, width="stretch"
            )
            offer_files(chart, part, f"effects-{by}", caption)
    show_figure(dose_chart(doses), doses, "doses", f"Dose curves. {caption}")


def _apply(like: Edit, by: str) -> None:
    for cell in st.session_state[f"map_{by}"]["selection"][PICK]:
        url.write(edits=encode([cell_edit(like, cell["layer"], by, cell["index"])]))
