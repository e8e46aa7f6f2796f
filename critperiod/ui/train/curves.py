"""The curves of a study that may still be training."""

from copy import deepcopy
from typing import Any

import altair as alt
import pandas as pd
import streamlit as st

from critperiod.analysis.curves import BAND, bands, select_rows
from critperiod.charts.export import chart_spec
from critperiod.charts.names import METRIC_TITLES, arm_label
from critperiod.charts.style import SHARE
from critperiod.charts.trajectories import curves_chart, for_page, scored_phases
from critperiod.findings.provenance import BANDS, provenance, sourced
from critperiod.store.progress import Snapshot
from critperiod.store.study import Study
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import offer_files, show_figure


def show_curves(snapshot: Snapshot, metric: str, split: str, foil: str, live: bool) -> None:
    """Shows the curves so far. While they are `live`, only their numbers can be saved."""
    study = snapshot.study
    curves = bands(select_rows(snapshot.metrics, metric, split, foil), ["arm", "step"])
    numbers = sourced(curves, study, metric=metric, split=split, foil=foil)
    caption = provenance(study, snapshot.seeds, split=split, foil=foil)
    if len(snapshot.seeds) > 1:
        caption += f" {BANDS}"
        if snapshot.done < snapshot.total:
            caption += " Each point takes the seeds that have come that far."
    if not live:
        show_figure(_chart(study, metric, curves), numbers, "training", caption)
        return
    # Building a chart every second would take a fifth of a core from training. Swap its rows.
    vega_spec, dataset = deepcopy(cached(_empty_chart, study, metric))
    vega_spec["datasets"][dataset] = curves.assign(Arm=curves["arm"].map(arm_label))
    st.vega_lite_chart(spec=vega_spec, width="stretch", alt=caption)
    offer_files(None, numbers, "training", caption)


def _chart(study: Study, metric: str, curves: pd.DataFrame) -> alt.LayerChart:
    scale = None if metric == "margin" else SHARE
    phases = scored_phases(study.spec)
    return for_page(curves_chart(phases, curves, METRIC_TITLES[metric], scale=scale))


def _empty_chart(study: Study, metric: str) -> tuple[dict[str, Any], str]:
    """Returns the chart as Vega-Lite, and the name of the dataset that holds its curves."""
    starts = pd.DataFrame({"arm": list(study.spec.arms), "step": 0} | dict.fromkeys(BAND, 0.0))
    vega_spec: dict[str, Any] = chart_spec(_chart(study, metric, starts))
    datasets = vega_spec["datasets"]
    return vega_spec, next(name for name, rows in datasets.items() if rows and "mean" in rows[0])
