"""Scores along training, and the paired gap between two arms."""

import streamlit as st

from critperiod.analysis.contrasts import bands, gap_curves, gaps, select
from critperiod.analysis.paired import estimate
from critperiod.charts.style import METRIC_TITLES, arm_label
from critperiod.charts.trajectories import gap_chart
from critperiod.report.figures import trajectory_figure
from critperiod.report.paper import PUBLISHED_NOTE, is_papers_design
from critperiod.ui import url
from critperiod.ui.figures import show_figure
from critperiod.ui.loading import remembered
from critperiod.ui.pickers import pick_contrast, pick_metric, pick_set, pick_study
from critperiod.ui.proof import show_proof
from critperiod.ui.words import heading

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
figure = remembered(trajectory_figure, study, metric, split, foil, singly)
show_figure(*figure)

if arms:
    paired = gap_curves(values, arms)
    curve = bands(paired, ["step"])
    chart = gap_chart(spec, arms, curve, paired if singly else None)
    show_figure(chart, paired if singly else curve, "gap", f"Paired by seed. {figure.caption}")

    names = " − ".join(map(arm_label, arms))
    st.subheader(f"{METRIC_TITLES[metric]}, {names}", anchor=False)
    primary = spec.primary
    declared = (primary.metric, primary.split, primary.foil, spec.contrasts[0])
    with st.container(horizontal=True):
        for reading, step in spec.readings.items():
            gap = estimate(gaps(values, arms, step))
            first = reading == primary.reading and (metric, split, foil, arms) == declared
            with st.container(border=True):
                st.caption(
                    f"End of {reading}, step {step} · {'**primary**' if first else 'secondary'}"
                )
                st.markdown(f"#### {gap}")
                st.caption(gap.evidence)
    if is_papers_design(study):
        st.markdown(PUBLISHED_NOTE)

show_proof(study)
