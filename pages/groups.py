"""One 2 × 2 group, scored by two arms side by side."""

import numpy as np
import pandas as pd
import streamlit as st

from critperiod.analysis.scores import group_metrics, score_table
from critperiod.charts.arms import margin_strips
from critperiod.charts.groups import group_picture
from critperiod.charts.picture import arrange, titled
from critperiod.charts.style import METRIC_TITLES, arm_label, arm_styles
from critperiod.errors import CritperiodError
from critperiod.report.captions import provenance
from critperiod.store.study import Checkpoint
from critperiod.ui import url
from critperiod.ui.figures import show_figure
from critperiod.ui.loading import load_lab
from critperiod.ui.pickers import pick_contrast, pick_moment, pick_set, pick_study
from critperiod.ui.words import METRIC_HELP, heading, link

heading(
    "Groups",
    "Each caption is true of one image and a foil for the other. A model that sees the difference "
    "gives its highest scores to the two true cells.",
)
study = pick_study(needs_weights=True)
spec, have = study.spec, set(study.checkpoints)
with st.sidebar:
    arms = pick_contrast(spec) or tuple(spec.arms)[:2]
    shared = [c for c in have if all(c._replace(arm=arm) in have for arm in arms)]
    if not shared:
        raise CritperiodError(f"These arms have no weights in common. {study.how_to_get_weights()}")
    seed, step = pick_moment(study, shared)
    split, foil = pick_set(spec)

labs = {arm: load_lab(study, Checkpoint(arm, seed, step), split, foil) for arm in arms}
groups = labs[arms[0]].groups
scores = {arm: lab.scores() for arm, lab in labs.items()}
metrics = {arm: group_metrics(table) for arm, table in scores.items()}

orders = {"set": np.arange(len(groups))}
orders |= {f"worst-{arm}": metrics[arm]["margin"].argsort() for arm in arms}
names = {"set": "As generated"} | {f"worst-{arm}": f"Worst for {arm_label(arm)}" for arm in arms}
with st.container(horizontal=True, vertical_alignment="bottom"):
    order = url.segments("Order", "order", list(orders), show=names.__getitem__)
    place = url.number(f"Place, of {len(groups)}", "place", range(1, len(groups) + 1), width=150)
    anywhere = int(np.random.default_rng().integers(len(groups))) + 1
    st.button("Shuffle", icon=":material/shuffle:", on_click=url.write, kwargs={"place": anywhere})
    group = int(orders[order][place - 1])
    moment = {"study": study.name, "seed": seed, "step": step, "split": split, "foil": foil}
    link("interventions", "Intervene on this group", arm=arms[-1], group=group, **moment)

styles = arm_styles(spec.arms)
numbers = pd.concat(score_table(scores[arm]).assign(arm=arm) for arm in arms)
source = provenance(study, [seed], step, split=split, foil=foil)
example, spread = st.columns([2.5, 1], gap="medium")
with example:
    panels = [
        titled(arm_label(arm), group_picture(groups, group, scores[arm][group]), styles[arm].color)
        for arm in arms
    ]
    own = numbers[numbers["number"] == group]
    show_figure(arrange(panels, 2, gap=28), own, "group", f"Group {group}. {source}")
with spread:
    show_figure(
        margin_strips(spec, numbers, group), numbers, "margins", f"Ringed: this group. {source}"
    )

st.subheader(f"All {len(groups)} groups", anchor=False)
means = {
    arm_label(arm): {
        METRIC_TITLES[name]: format(values.mean(), "z.2f" if name == "margin" else ".0%")
        for name, values in metrics[arm].items()
    }
    for arm in arms
}
st.table(pd.DataFrame(means).T)
st.caption(
    f"{METRIC_HELP} Random scores pass 25% on text, 25% on image and 17% on group; "
    "a model that ignores the image passes none."
)
