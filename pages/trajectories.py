"""Scores along training, and the paired gap between two arms."""

import streamlit as st

from critperiod.analysis.contrasts import gaps, select
from critperiod.analysis.paired import estimate
from critperiod.charts.style import METRIC_TITLES, minus
from critperiod.report.figures import gap_figure, trajectory_figure
from critperiod.report.paper import PUBLISHED_NOTE, is_papers_design
from critperiod.ui import url
from critperiod.ui.figures import show_figure
from critperiod.ui.loading import cached
from critperiod.ui.page import heading
from critperiod.ui.pickers import pick_contrast, pick_metric, pick_set, pick_study
from critperiod.ui.proof import show_proof

heading(
    "Trajectories",
    "Watch the gap between the arms open during the blocks, and see whether the tail closes it.",
)
study = pick_study()
spec = study.spec
with st.sidebar:
    metric = pick_metric(spec.primary.metric)
    split, foil = pick_set(spec)
    arms = pick_contrast(spec)
    singly = url.toggle("Show single seeds", "singly")

values = select(study, metric, split, foil)
show_figure(*cached(trajectory_figure, study, metric, split, foil, singly))

if arms:
    show_figure(*cached(gap_figure, study, metric, split, foil, arms, singly))

    st.subheader(f"{METRIC_TITLES[metric]}, {minus(arms)}", anchor=False)
    primary = spec.primary
    declared = (primary.metric, primary.split, primary.foil, spec.contrasts[0])
    readings = list(spec.readings.items())
    for start in range(0, len(readings), 3):
        for column, (reading, step) in zip(st.columns(3), readings[start:], strict=False):
            gap = estimate(gaps(values, arms, step))
            first = reading == primary.reading and (metric, split, foil, arms) == declared
            with column.container(border=True, height="stretch"):
                st.caption(
                    f"End of {reading}, step {step} · {'**primary**' if first else 'secondary'}"
                )
                st.markdown(f"#### {gap}")
                st.caption(gap.evidence)
    if is_papers_design(study):
        st.markdown(PUBLISHED_NOTE)

show_proof(study)
