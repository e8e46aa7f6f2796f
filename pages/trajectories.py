"""Scores along training, a timeline of one group, and the paired gap between two arms."""

import streamlit as st

from critperiod.analysis.contrasts import gaps, select
from critperiod.analysis.paired import estimate
from critperiod.charts.style import METRIC_TITLES, minus
from critperiod.report.figures import gap_figure, trajectory_figure
from critperiod.report.paper import PUBLISHED_NOTE, is_papers_design
from critperiod.store.catalog import study_folders
from critperiod.ui import url
from critperiod.ui.figures import offer_files, show_drawing, show_figure
from critperiod.ui.lab.timeline import frame_steps, marked_chart, show_timeline
from critperiod.ui.loading import cached
from critperiod.ui.page import heading, link
from critperiod.ui.pickers import (
    MANY_STEPS,
    pick_contrast,
    pick_metric,
    pick_set,
    pick_study,
    shared_moments,
)
from critperiod.ui.proof import show_proof

heading(
    "Trajectories",
    "Drag the slider or press Play: a gap opens between the arms. Does it close again?",
)
study = pick_study()
spec = study.spec
with st.sidebar:
    metric = pick_metric(spec)
    split, foil = pick_set(spec)
    arms = pick_contrast(spec)
    singly = url.toggle("Show single seeds", "singly")
    filmed, seed = arms or tuple(spec.arms)[:2], 0
    if moments := shared_moments(study, filmed):
        seeds = sorted({moment.seed for moment in moments})
        seed = url.select("Seed of the timeline", "seed", seeds, help=study.how_to_get_weights())
    steps = frame_steps(moments, seed) if moments else ()
    if len(steps) <= MANY_STEPS and f"{study.name}-film" in study_folders():
        link("trajectories", "The same with many frames", study=f"{study.name}-film")

values = select(study, metric, split, foil)
figure = cached(trajectory_figure, study, metric, split, foil, singly)
if len(steps) > 1:
    with st.container(key="over_a_slider"):
        show_drawing(
            cached(marked_chart, study, metric, split, foil, singly, steps), "", figure.caption
        )
    show_timeline(study, filmed, seed, steps, split, foil)
    offer_files(*figure)
else:
    show_figure(*figure)
    st.caption(f"A timeline needs weights. {study.how_to_get_weights()}")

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
