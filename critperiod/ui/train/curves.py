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
from critperiod.spec.files import design_digest
from critperiod.spec.study import StudySpec
from critperiod.store.progress import Snapshot
from critperiod.ui.shared.cache import Cache
from critperiod.ui.shared.figures import offer_files, show_figure

_live_charts = Cache(size=8)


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
    if live:
        _show_live(study.spec, metric, curves, caption)
        offer_files(None, numbers, "training", caption)
    else:
        show_figure(_chart(study.spec, metric, curves), numbers, "training", caption)


def show_empty_curves(spec: StudySpec, metric: str) -> None:
    """Shows the chart in which the curves will grow, so that it is ready for their first points."""
    _show_live(spec, metric, _starts(spec).head(0), "The phases of training, with no scores yet.")


def _show_live(spec: StudySpec, metric: str, curves: pd.DataFrame, description: str) -> None:
    # Building a chart every second would take a fifth of a core from training. Swap its rows.
    kept = _live_charts.get((design_digest(spec), metric), lambda: _live_chart(spec, metric))
    vega_spec, dataset = deepcopy(kept)
    vega_spec["datasets"][dataset] = curves.assign(Arm=curves["arm"].map(arm_label))
    st.vega_lite_chart(spec=vega_spec, width="stretch", alt=description)


def _chart(spec: StudySpec, metric: str, curves: pd.DataFrame) -> alt.LayerChart:
    scale = None if metric == "margin" else SHARE
    return for_page(curves_chart(scored_phases(spec), curves, METRIC_TITLES[metric], scale=scale))


def _starts(spec: StudySpec) -> pd.DataFrame:
    """Returns curves of one point each, which stand in for those to come."""
    return pd.DataFrame({"arm": list(spec.arms), "step": 0} | dict.fromkeys(BAND, 0.0))


def _live_chart(spec: StudySpec, metric: str) -> tuple[dict[str, Any], str]:
    """Returns the chart as Vega-Lite, and the name of the dataset that holds its curves."""
    vega_spec: dict[str, Any] = chart_spec(_chart(spec, metric, _starts(spec)))
    datasets = vega_spec["datasets"]
    return vega_spec, next(name for name, rows in datasets.items() if rows and "mean" in rows[0])
