"""Scores along training, a timeline of one group, and the paired gap between two arms."""

import streamlit as st

from critperiod.findings.comparison import Comparison
from critperiod.findings.curves import LeaderOverTime
from critperiod.ui.lab.timeline import frame_steps, offer_longer_films, page_chart, show_timeline
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import (
    cached_parts,
    lead_with,
    offer_files,
    show_details,
    show_drawing,
    show_proof,
)
from critperiod.ui.shared.page import heading, say
from critperiod.ui.shared.pickers import (
    MANY_STEPS,
    more_settings,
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
    arms = pick_contrast(spec)
    timeline_arms = arms or tuple(spec.arms)[:2]
    metric = pick_metric(spec, study.outcomes, spec.plotted_metric)
    with more_settings():
        split, foil = pick_set(spec)
        each_seed = url.toggle("Show single seeds", "singly")
        seed = 0
        if moments := shared_moments(study, timeline_arms):
            seeds = sorted({moment.seed for moment in moments})
            hint = weights_help(study, "seed")
            seed = url.select("Seed of the puzzle below the chart", "seed", seeds, help=hint)
    steps = frame_steps(moments, seed) if moments else ()
    if len(steps) <= MANY_STEPS:
        offer_longer_films(study)

has_timeline = len(steps) > 1
next_move = " Press Play, and below the chart they try one puzzle." if has_timeline else ""
# The folded settings are out of sight, so the page says when they are not the usual ones.
is_usual = (split, foil) == (spec.primary.split, spec.primary.foil)
tested_on = "" if is_usual else f", tested on **{split} puzzles with {foil} foils**"
say(f"How each twin (arm) does as it trains{tested_on}.{next_move}")
first = next(iter(spec.arms))  # a study without a contrast compares this arm with itself
finding = cached(
    LeaderOverTime,
    Comparison(study, arms or (first, first), metric, split, foil, spec.steps),
    each_seed,
)
lead_with(finding.sentence, *finding.notes)
(figure,) = cached_parts(finding.figures)
with st.container(key="with_step_markers" if has_timeline else None):
    chart = cached(page_chart, study, metric, split, foil, each_seed, steps)
    show_drawing(chart, "", figure.caption)
if has_timeline:
    show_timeline(study, timeline_arms, seed, steps, split, foil)
offer_files(*figure)
if not has_timeline:
    st.caption(f"To watch one puzzle, this page needs weights. {study.how_to_get_weights()}")

show_details(finding)
show_proof(study)
