"""Scores along training, a timeline of one group, and the paired gap between two arms."""

import streamlit as st

from critperiod.findings.comparison import Comparison
from critperiod.findings.curves import LeaderOverTime
from critperiod.ui.lab.timeline import frame_steps, marked_chart, offer_longer_films, show_timeline
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import (
    cached_parts,
    lead_with,
    offer_files,
    show_details,
    show_drawing,
    show_figure,
    show_proof,
)
from critperiod.ui.shared.page import heading
from critperiod.ui.shared.pickers import (
    MANY_STEPS,
    pick_contrast,
    pick_metric,
    pick_set,
    pick_study,
    shared_moments,
    weights_help,
)

heading("Trajectories")
study = pick_study()
spec = study.spec
with st.sidebar:
    metric = pick_metric(spec, study.outcomes)
    split, foil = pick_set(spec)
    arms = pick_contrast(spec)
    each_seed = url.toggle("Show single seeds", "singly")
    timeline_arms = arms or tuple(spec.arms)[:2]
    seed = 0
    if moments := shared_moments(study, timeline_arms):
        seeds = sorted({moment.seed for moment in moments})
        seed = url.select("Seed of the timeline", "seed", seeds, help=weights_help(study, "seed"))
    steps = frame_steps(moments, seed) if moments else ()
    if len(steps) <= MANY_STEPS:
        offer_longer_films(study)

first = next(iter(spec.arms))  # a study without a contrast compares this arm with itself
finding = cached(
    LeaderOverTime,
    Comparison(study, arms or (first, first), metric, split, foil, spec.steps),
    each_seed,
)
lead_with(finding.sentence, *finding.notes)
(figure,) = cached_parts(finding.figures)
if len(steps) > 1:
    with st.container(key="with_step_markers"):
        show_drawing(
            cached(marked_chart, study, metric, split, foil, each_seed, steps), "", figure.caption
        )
    show_timeline(study, timeline_arms, seed, steps, split, foil)
    offer_files(*figure)
else:
    show_figure(*figure)
    st.caption(f"A timeline needs weights. {study.how_to_get_weights()}")

show_details(finding)
show_proof(study)
