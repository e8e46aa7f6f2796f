"""One 2 × 2 group, scored by two arms side by side."""

import numpy as np
import pandas as pd
import streamlit as st

from critperiod.analysis.notation import decimal, percent
from critperiod.analysis.scores import group_metrics, score_table
from critperiod.charts.arms import margin_strips
from critperiod.charts.groups import group_picture
from critperiod.charts.names import METRIC_TITLES, arm_label
from critperiod.charts.picture import Panels, titled
from critperiod.charts.style import arm_styles
from critperiod.findings.provenance import provenance, sourced
from critperiod.store.study import Checkpoint
from critperiod.ui.shared import url
from critperiod.ui.shared.figures import show_figure
from critperiod.ui.shared.loading import load_lab
from critperiod.ui.shared.page import as_is, heading, link
from critperiod.ui.shared.pickers import (
    contrast_with_weights,
    pick_pair,
    pick_place,
    pick_set,
    pick_shared_moment,
    pick_study,
)
from critperiod.ui.shared.study_menu import WEIGHTS
from critperiod.ui.shared.terms import METRIC_HELP

heading(
    "Groups",
    "In a group, each caption is true of one image and a foil for the other. In each row, the "
    "true one should score higher.",
)
study = pick_study(needs=WEIGHTS)
spec = study.spec
with st.sidebar:
    arms = pick_pair(spec, contrast_with_weights(study))
    seed, step = pick_shared_moment(study, arms)
    split, foil = pick_set(spec)

labs = {arm: load_lab(study, Checkpoint(arm, seed, step), split, foil) for arm in arms}
groups = labs[arms[0]].groups
scores = {arm: lab.scores() for arm, lab in labs.items()}
metrics = {arm: group_metrics(table) for arm, table in scores.items()}

orders = {"set": np.arange(len(groups))}
order_labels = {"set": "As generated"}
for arm in arms:
    orders[f"worst-{arm}"] = metrics[arm]["margin"].argsort()
    order_labels[f"worst-{arm}"] = f"Worst for {arm_label(arm)}"
with st.container(horizontal=True, vertical_alignment="bottom"):
    order, place = pick_place("Order", order_labels, len(groups))
    random_place = int(np.random.default_rng().integers(len(groups))) + 1
    shuffled = {"order": None, "place": random_place}
    st.button("Shuffle", icon=":material/shuffle:", on_click=url.write, kwargs=shuffled)
    group = int(orders[order][place])
    moment = {"study": study.name, "seed": seed, "step": step, "split": split, "foil": foil}
    for arm in arms:
        link(
            "interventions", f"Intervene on {as_is(arm_label(arm))}", arm=arm, group=group, **moment
        )

styles = arm_styles(spec.arms)
numbers = pd.concat(score_table(scores[arm]).assign(arm=arm) for arm in arms)
numbers = sourced(numbers, study, seed=seed, step=step, split=split, foil=foil)
source = provenance(study, [seed], step, split=split, foil=foil)
example, spread = st.columns([2.7, 1], gap="medium")
with example:
    panels = [
        titled(arm_label(arm), group_picture(groups, group, scores[arm][group]), styles[arm].color)
        for arm in arms
    ]
    group_rows = numbers[numbers["number"] == group]
    show_figure(Panels(panels, 2, gap=24), group_rows, "group", f"Group {group}. {source}")
with spread:
    show_figure(
        margin_strips(spec, numbers, group), numbers, "margins", f"Ringed: this group. {source}"
    )

st.subheader(f"All {len(groups)} groups", anchor=False)
means = {
    arm_label(arm): {
        METRIC_TITLES[name]: (decimal if name == "margin" else percent)(values.mean())
        for name, values in metrics[arm].items()
    }
    for arm in arms
}
st.table(pd.DataFrame(means), width="content")
st.caption("Ties fail, so a model that ignores the image passes no group.", help=METRIC_HELP)
