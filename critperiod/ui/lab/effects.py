"""The effect maps and dose curves. A click on an entry applies its edit."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd
import streamlit as st

from critperiod.charts.heatmaps import dose_chart, effect_map
from critperiod.charts.style import Chart
from critperiod.probe.adapter import AnyLab
from critperiod.probe.effects import dose_curves, effect_entries, entry_edit
from critperiod.spec.edit import Edit
from critperiod.ui.live.edits import encode
from critperiod.ui.live.lab_view import LabView
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached_for_tab
from critperiod.ui.shared.figures import offer_files, show_clickable, show_drawing, show_figure
from critperiod.ui.shared.pickers import distinct_labels
from critperiod.ui.shared.turns import model_turn

SAMPLE = 32


def show_effects(lab_view: LabView, edits: Sequence[Edit], group: int) -> None:
    lab, sources = lab_view.lab, lab_view.lab.adapter.sources
    sample, branches = lab.group_numbers[:SAMPLE], lab.branches
    one = f"Group {group}" if sample[1:] else "This group"
    scopes = {"group": one, "sample": f"The first {len(sample)} groups"}
    with st.container(horizontal=True):
        picker = st.container(width=140)
        scope = url.segments("Measured on", "map_scope", scopes) if sample[1:] else "group"
        branch = url.segments("Branch", "map_stream", branches) if branches[1:] else branches[0]
    usable = [s for s in sources if not lab.refusal(Edit(layer=0, source=s, stream=branch))]
    with picker:
        source = url.select("Source", "map_source", usable, "partner")
    like = Edit(layer=0, source=source, stream=branch)
    groups = [group] if scope == "group" else sample
    caption = f"Source: {source}. {scopes[scope]}. {lab_view.credit([like])}"

    _invite(sources[source])
    asked = lab_view.key, like, *groups
    measured = cached_for_tab("effect maps", asked, lambda: _measure(lab, like, groups))
    about = {"metric": "margin", "source": source, "stream": branch, "measured_on": scopes[scope]}
    entries, doses = (
        lab_view.sourced(table, [like]).drop(columns="edits").assign(**about) for table in measured
    )
    for column, by in zip(st.columns(2, gap="large"), ("heads", "words"), strict=True):
        chart, part = _map(lab, entries, by, like, edits), entries[entries["by"] == by]
        with column:
            show_clickable(chart, f"map_{by}", caption, partial(_apply, like, by))
            offer_files(chart, part, f"effects-{by}", caption)
    show_figure(dose_chart(doses), doses, "doses", f"Dose curves. {caption}")


def show_large_map(lab_view: LabView, edits: Sequence[Edit]) -> None:
    """One map of one group, filled in a layer at a time. A click meanwhile loses none of them."""
    lab, sources = lab_view.lab, lab_view.lab.adapter.sources
    with st.container(horizontal=True):
        source = url.select("Source", "map_source", list(sources), "partner", width=140)
        by = url.segments("Layers by", "map_by", ["heads", "words"])
    _invite(sources[source])
    like, caption = Edit(layer=0, source=source), f"Source: {source}. {lab_view.credit()}"
    done = cached_for_tab(f"map of {by}", (lab_view.key, like), dict[int, pd.DataFrame])

    def drawn() -> Chart:
        entries = pd.concat(done.values(), ignore_index=True)
        named = entries.assign(part=entries["index"].astype(str)) if by == "heads" else entries
        return _map(lab, named, by, like, edits)

    place = st.empty()
    for layer in reversed(lab.layers):  # the last is the quickest
        if layer not in done:
            with model_turn(large=True):
                done[layer] = effect_entries(lab, like, [0], [layer], [by])
            with place.container():
                show_drawing(drawn(), "unfinished", caption)
                st.progress(len(done) / len(lab.layers))
    with place.container():
        show_clickable(chart := drawn(), f"map_{by}", caption, partial(_apply, like, by))
        entries = lab_view.sourced(pd.concat(done[layer] for layer in lab.layers), [like])
        numbers = entries.drop(columns="edits").assign(metric="margin", source=source)
        offer_files(chart, numbers, f"effects-{by}", caption)


def _invite(source: str) -> None:
    st.markdown(
        f"How the margin changes when one head or one word gets {source}. "
        "**Click an entry** to put that edit on the sliders; it is then framed."
    )


def _map(lab: AnyLab, entries: pd.DataFrame, by: str, like: Edit, edits: Sequence[Edit]) -> Chart:
    """Of those `by` heads or words, in colors that fit them all. The `edits` are framed."""
    limit, shown = max(0.05, entries["change"].abs().max()), entries[entries["by"] == by]
    places = shown[["layer", "by", "index"]].to_numpy().tolist()
    labels = shown.groupby("layer")["part"].transform(lambda names: distinct_labels(list(names)))
    shown = shown.assign(chosen=[entry_edit(like, *at) in edits for at in places], part=labels)
    return effect_map(shown, lab.layers, limit, f"Change in margin, layers × {by}")


@model_turn()
def _measure(lab: AnyLab, like: Edit, groups: Sequence[int]) -> tuple[pd.DataFrame, pd.DataFrame]:
    return effect_entries(lab, like, groups), dose_curves(lab, like, groups)


def _apply(like: Edit, by: str, entry: Mapping[str, int]) -> None:
    url.write(edits=encode([entry_edit(like, entry["layer"], by, entry["index"])]))
