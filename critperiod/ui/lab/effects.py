"""The effect maps and dose curves of any lab. A click on a map's entry applies its edit."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from critperiod.charts.heatmaps import dose_chart, effect_map
from critperiod.charts.style import Chart
from critperiod.probe.effects import Axis, dose_curves, effect_entries, entry_edit
from critperiod.spec.edit import SOURCES, Edit
from critperiod.ui.live.edits import encode, encode_region
from critperiod.ui.live.lab_view import LabView
from critperiod.ui.live.maps import effect_map_of
from critperiod.ui.live.sliders import read_region
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached_for_tab
from critperiod.ui.shared.figures import offer_files, show_clickable, show_drawing, show_figure
from critperiod.ui.shared.pickers import distinct_labels
from critperiod.ui.shared.turns import model_turn

SAMPLE = 32  # groups
_AXES: tuple[Axis, ...] = ("heads", "words")


class MapChoice(NamedTuple):
    """What the visitor has chosen to map."""

    template: Edit  # each entry is this edit, narrowed to one head or word of one layer
    groups: tuple[int, ...]
    axes: tuple[Axis, ...]  # there is a map for each
    caption: str
    columns: dict[str, str]  # tell, in the downloaded numbers, what was measured


def show_effects(lab_view: LabView, edits: Sequence[Edit], group: int) -> None:
    """Shows what an edit does in each head and word, with the sliders' `edits` framed.

    A small model gets both maps and the dose curves at once. A large one gets a single map, which
    begins as an estimate.
    """
    choice = _pick_maps(lab_view, group)
    st.markdown(
        "How the margin changes when one head or one word gets "
        f"{lab_view.lab.adapter.sources[choice.template.source]}. "
        "**Click an entry** to put that edit on the sliders; it is then framed."
    )
    if lab_view.large:
        area = st.empty()
        entries = _refine_until_exact(lab_view, choice, edits, area)
        places, doses = [area.container()], None
    else:
        entries, doses = _measure_at_once(lab_view, choice)
        places = list(st.columns(len(choice.axes), gap="large"))
    for place, axis in zip(places, choice.axes, strict=True):
        chart = _chart(lab_view, choice, entries, axis, edits)
        numbers = _download_table(lab_view, choice, entries[entries["by"] == axis])
        with place:
            on_click = partial(_apply_entry, choice.template, axis)
            show_clickable(chart, f"map_{axis}", choice.caption, on_click)
            offer_files(chart, numbers, f"effects-{axis}", choice.caption)
    if doses is not None:
        doses = _download_table(lab_view, choice, doses)
        show_figure(dose_chart(doses), doses, "doses", f"Dose curves. {choice.caption}")


def _pick_maps(lab_view: LabView, group: int) -> MapChoice:
    """Shows the controls for which this lab has a choice."""
    lab = lab_view.lab
    sample = tuple(lab.group_numbers[:SAMPLE])
    scopes = {
        "group": f"Puzzle {group}" if len(sample) > 1 else "This puzzle",
        "sample": f"The first {len(sample)} puzzles",
    }
    scope = "group"
    branch = lab.branches[0]
    axes: tuple[Axis, ...] = _AXES
    with st.container(horizontal=True):
        source_place = st.container(width=140)  # it comes first, but depends on the branch
        if len(sample) > 1:
            scope = url.segments("Measured on", "map_scope", scopes)
        if len(lab.branches) > 1:
            branch = url.segments("Branch", "map_stream", lab.branches)
        if lab_view.large:
            axes = (url.segments("Layers by", "map_by", _AXES),)
    region = read_region(lab)
    if lab.refusal(Edit(layer=0, stream=branch, region=region or None)):
        region = ()  # this branch reads no places
    templates = {
        each: Edit(layer=0, source=each, stream=branch, region=region or None) for each in SOURCES
    }
    usable = [source for source, template in templates.items() if not lab.refusal(template)]
    with source_place:
        source = url.select("Source", "map_source", usable, "partner")

    template = templates[source]
    about = f"Source: {source}."
    columns = {"metric": "margin", "source": source}
    if region:
        about += f" Only the places {encode_region(region)}."
        columns["region"] = encode_region(region)
    if not lab_view.large:
        about += f" {scopes[scope]}."
        columns |= {"stream": branch, "measured_on": scopes[scope]}
    groups = (group,) if scope == "group" else sample
    return MapChoice(template, groups, axes, f"{about} {lab_view.credit([template])}", columns)


def _measure_at_once(lab_view: LabView, choice: MapChoice) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns the maps' entries and the dose curves."""
    lab, template, groups = lab_view.lab, choice.template, choice.groups

    def measure() -> tuple[pd.DataFrame, pd.DataFrame]:
        with model_turn():
            return effect_entries(lab, template, groups), dose_curves(lab, template, groups)

    return cached_for_tab("effect maps", (lab_view.key, template, groups), measure)


def _refine_until_exact(
    lab_view: LabView, choice: MapChoice, edits: Sequence[Edit], area: DeltaGenerator
) -> pd.DataFrame:
    """Returns one map's exact entries, and until then draws its estimates in `area`.

    The lab view keeps the map, so a click that interrupts the script loses none of it.
    """
    (axis,) = choice.axes
    effects = effect_map_of(lab_view, choice.template, choice.groups, axis)
    so_far = effects.refine()
    while not effects.is_done:
        exact = so_far["exact"]
        with area.container():
            counted = f"{exact.sum()} of {len(exact)} are exact. The rest are estimates, marked ≈."
            st.progress(exact.mean(), counted)
            show_drawing(
                _chart(lab_view, choice, so_far, axis, edits), "unfinished", choice.caption
            )
        so_far = effects.refine()
    return effects.table.drop(columns="exact")


def _chart(
    lab_view: LabView, choice: MapChoice, entries: pd.DataFrame, axis: str, edits: Sequence[Edit]
) -> Chart:
    """Draws the entries of one axis, on a color scale that fits those of both."""
    limit = max(0.05, entries["change"].abs().max())
    rows = entries[entries["by"] == axis]
    if lab_view.large and axis == "heads":  # there is room only for their numbers
        labels = rows["index"].astype(str)
    else:
        labels = rows.groupby("layer")["part"].transform(lambda names: distinct_labels(list(names)))
    framed = [
        entry_edit(choice.template, layer, axis, index) in edits
        for layer, index in rows[["layer", "index"]].to_numpy().tolist()
    ]
    title = f"Change in margin, layers × {axis}"
    return effect_map(rows.assign(chosen=framed, part=labels), lab_view.lab.layers, limit, title)


def _download_table(lab_view: LabView, choice: MapChoice, table: pd.DataFrame) -> pd.DataFrame:
    """Adds the columns that tell where the numbers come from."""
    return lab_view.sourced(table, [choice.template]).drop(columns="edits").assign(**choice.columns)


def _apply_entry(template: Edit, axis: str, entry: Mapping[str, int]) -> None:
    edit = entry_edit(template.changed(region=None), entry["layer"], axis, entry["index"])
    url.write(edits=encode([edit]), region=encode_region(template.region or ()))
