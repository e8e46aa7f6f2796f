"""Causal attention (CATT): the idea, the results, and a look inside."""

import streamlit as st

from critperiod.charts.catt import front_door_diagram
from critperiod.charts.style import arm_label
from critperiod.errors import CritperiodError
from critperiod.store.study import Checkpoint
from critperiod.ui import url
from critperiod.ui.catt import show_dictionaries, show_results, show_same_scene
from critperiod.ui.figures import show_picture
from critperiod.ui.lab.sliders import show_sliders
from critperiod.ui.loading import load_lab, readable_studies
from critperiod.ui.page import errors_shown, heading
from critperiod.ui.pickers import pick_moment

VIEWS = {
    "results": "The idea and the results",
    "scene": "A misleading scene",
    "dictionaries": "The dictionaries",
    "streams": "Ablate each branch",
}

heading(
    "Causal attention",
    "If circles are nearly always red, a model learns to stop looking. See whether causal "
    "attention (CATT) keeps it looking.",
)
view = url.view(VIEWS)

if view == "results":
    diagram, idea = st.columns([2, 3], gap="large")
    with diagram:
        show_picture(front_door_diagram(), "A hidden bias reaches X and Y; X reaches Y through Z")
    idea.markdown(
        "A bias in the training set shapes both what is shown (X) and what scores well (Y), so a "
        "model can score through that **back door** without looking. The **front-door** adjustment "
        "needs no list of biases: it judges what was attended to (Z) against the whole training "
        "set, not only this example.\n\n"
        "CATT (Yang and others, 2021) approximates that with two branches. The **in-sample** "
        "branch is ordinary attention. The **cross-sample** branch asks the same questions of "
        "learned dictionaries that summarize the training set. The score reads both."
    )
    show_results()
    st.stop()

studies = {
    study.name: (study, found)
    for study in readable_studies()
    if (found := [c for c in study.checkpoints if study.spec.model_of(c.arm).catt])
}
if not studies:
    raise CritperiodError("No study has CATT weights. `critperiod run confounded` trains some.")
with st.sidebar:
    study, found = studies[url.select("Study", "catt_study", list(studies), "confounded")]
    arm = url.select("Arm", "catt_arm", list(dict.fromkeys(c.arm for c in found)), show=arm_label)
    own = Checkpoint(arm, *pick_moment(study, [c for c in found if c.arm == arm], "catt_"))
primary = study.spec.primary
lab = load_lab(study, own, primary.split, primary.foil)


@st.fragment
@errors_shown()
def branches() -> None:
    st.markdown(
        "Ablate the in-sample branch and the model goes blind. Ablate the cross-sample branch to "
        "see what the image dictionary adds."
    )
    show_sliders(lab, url.number("Group", "group", range(len(lab.groups)), width=150))


if view == "scene":
    twins = [
        c for c in study.checkpoints if c[1:] == own[1:] and not study.spec.model_of(c.arm).catt
    ]
    show_same_scene([*(load_lab(study, c, primary.split, primary.foil) for c in twins[:1]), lab])
elif view == "dictionaries":
    show_dictionaries(lab)
else:
    branches()
