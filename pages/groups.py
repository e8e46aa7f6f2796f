"""Puzzles: one 2 × 2 group, scored by two arms side by side."""

import numpy as np
import pandas as pd
import streamlit as st

from critperiod.analysis.notation import decimal, percent
from critperiod.analysis.scores import NEAR_TIE, group_metrics, score_table, typical_first
from critperiod.charts.arms import margin_strips
from critperiod.charts.groups import group_picture, score_labels
from critperiod.charts.names import METRIC_TITLES, arm_label
from critperiod.charts.picture import Panels, titled
from critperiod.charts.style import arm_styles
from critperiod.findings.finding import bullets, named
from critperiod.findings.provenance import provenance, sourced
from critperiod.findings.puzzles import describe_passes
from critperiod.store.study import Checkpoint
from critperiod.ui.shared import url
from critperiod.ui.shared.figures import lead_with, show_figure
from critperiod.ui.shared.loading import load_lab
from critperiod.ui.shared.page import as_is, heading, link, note, say
from critperiod.ui.shared.pickers import (
    contrast_with_weights,
    more_settings,
    pick_pair,
    pick_place,
    pick_set,
    pick_shared_moment,
    pick_study,
)
from critperiod.ui.shared.study_menu import WEIGHTS
from critperiod.ui.shared.terms import METRIC_HELP

heading(
    "Puzzles",
    "How a model is tested. It passes a puzzle (2×2 group) if, for both pictures, it gives the "
    "true caption a higher score than the false one, the foil.",
)
study = pick_study(needs=WEIGHTS)
spec = study.spec
with st.sidebar:
    arms = pick_pair(spec, contrast_with_weights(study))
    seed, step = pick_shared_moment(study, arms)
    with more_settings():
        split, foil = pick_set(spec)

labs = {arm: load_lab(study, Checkpoint(arm, seed, step), split, foil) for arm in arms}
groups = labs[arms[0]].groups
scores = {arm: lab.scores() for arm, lab in labs.items()}
metrics = {arm: group_metrics(table) for arm, table in scores.items()}
lead_with(
    describe_passes(spec, step, {arm: metrics[arm]["text"].mean() for arm in arms}),
    "In each row the higher score wins, whatever its sign.",
)

orders = {"set": np.arange(len(groups)), "typical": typical_first(scores.values())}
order_labels = {"set": "By number", "typical": "Typical"}
for arm in arms:
    orders[f"worst-{arm}"] = metrics[arm]["margin"].argsort()
    order_labels[f"worst-{arm}"] = f"Worst for {as_is(arm_label(arm))}"
# An address with a place and no order names a puzzle by its number.
if not (url.read("order") or url.read("place")):
    url.current_address().change({"order": "typical"})
with st.container(horizontal=True, vertical_alignment="bottom"):
    order, place = pick_place("Show first", order_labels, len(groups))
    random_place = int(np.random.default_rng().integers(len(groups))) + 1
    shuffled = {"order": None, "place": random_place}
    st.button("Any puzzle", icon=":material/shuffle:", on_click=url.write, kwargs=shuffled)
group = int(orders[order][place])

styles = arm_styles(spec.arms)
numbers = pd.concat(score_table(scores[arm]).assign(arm=arm) for arm in arms)
numbers = sourced(numbers, study, seed=seed, step=step, split=split, foil=foil)
source = provenance(study, [seed], step, split=split, foil=foil)
grids = {arm: group_picture(groups, group, scores[arm][group], with_metrics=False) for arm in arms}
panels = [titled(arm_label(arm), grid, styles[arm].color) for arm, grid in grids.items()]
caption = (
    f"Place {place + 1} in this order is Puzzle {group}. {source} Two scores less "
    f"than {NEAR_TIE} apart are a near tie."
)
show_figure(Panels(panels, 2, gap=48), numbers[numbers["number"] == group], "group", caption, 1.15)
moment = {"study": study.name, "seed": seed, "step": step, "split": split, "foil": foil}
with st.container(horizontal=True):
    for arm in arms:
        label = f"Switch off layers of {as_is(arm_label(arm))}"
        link("interventions", label, arm=arm, group=group, **moment)

labels = {arm: score_labels(scores[arm][group]) for arm in arms}
other_metrics = (
    f"{named(arm)}: {each['margin'] or each['outcome']}\u2002{each['passes']}"
    for arm, each in labels.items()
)
say(f"This puzzle, by the field's other metrics:\n\n{bullets(other_metrics)}")

st.subheader(f"All {len(groups)} puzzles", anchor=False)
totals, spread = st.columns(2, gap="large")
with totals:
    means = {
        as_is(arm_label(arm)): {
            METRIC_TITLES[name]: (decimal if name == "margin" else percent)(values.mean())
            for name, values in metrics[arm].items()
        }
        for arm in arms
    }
    st.table(pd.DataFrame(means), width="content")
    st.caption(
        "A near tie counts like any other pick. An exact tie fails, so a model that ignores the "
        "picture passes no puzzle.",
        help=METRIC_HELP,
    )
    note(
        "A typical puzzle is one that each model passes or fails as it does most puzzles, and by "
        "a middling amount."
    )
with spread:
    caption = f"Each dot is a puzzle, and the one above is ringed. {source}"
    show_figure(margin_strips(spec, numbers, group), numbers, "margins", caption)
