"""Causal attention (CATT): its paper's claims, our results, and a look inside."""

import streamlit as st

from critperiod.charts.names import arm_label
from critperiod.errors import CritperiodError
from critperiod.spec.task import Task
from critperiod.store.study import Checkpoint
from critperiod.ui.catt.claims import show_claims
from critperiod.ui.catt.inside import (
    checkpoints_beside,
    show_dictionaries,
    show_misdescribed,
    show_mismatched,
)
from critperiod.ui.catt.results import CATT, catt_checkpoints, catt_studies, show_results
from critperiod.ui.live.lab_view import StudyLabView
from critperiod.ui.live.sliders import show_sliders
from critperiod.ui.shared import url
from critperiod.ui.shared.loading import load_lab
from critperiod.ui.shared.page import errors_shown, heading, say
from critperiod.ui.shared.pickers import pick_moment
from critperiod.ui.shared.study_menu import study_menu

VIEWS = {
    "claims": "Overview",
    "results": "Each study",
    "scene": "A misleading scene",
    "dictionaries": "Dictionaries",
    "streams": "Switch it off",
}

heading(
    "Causal attention",
    "If circles are nearly always red, a model learns to stop looking. Causal attention (CATT) "
    "also consults a summary of the training set, its dictionary. Does that keep it looking?",
)
view = url.view(VIEWS)
if view == "claims":
    show_claims()
    st.stop()

labels = {name: label for each in study_menu(CATT).values() for name, label in each.items()}
studies = catt_studies(labels)
linked = studies.get(url.read("catt_study"))
with st.sidebar:
    task = url.select(
        "Task",
        "task",
        {task: task.label for task in Task},
        linked.spec.task if linked else None,
        resets=[
            "catt_study",
            "catt_arm",
            "catt_seed",
            "catt_step",
            "group",
            "edits",
            "region",
            "speaker",
        ],
        widget=st.radio,
    )
names = {
    name: labels[name]
    for name, each in studies.items()
    if each.spec.task == task and (view == "results" or catt_checkpoints(each))
}
if not names:
    raise CritperiodError("No study of this task has what this view needs of a CATT model.")
with st.sidebar:
    resets = ["catt_arm", "catt_seed", "catt_step"]
    study = studies[url.select("Study", "catt_study", names, resets=resets)]

if view == "results":
    show_results(study)
    st.stop()

checkpoints = catt_checkpoints(study)
arms = list(dict.fromkeys(each.arm for each in checkpoints))
with st.sidebar:
    arm = url.select("Model (arm)", "catt_arm", arms, show=arm_label)
    stored = [each for each in checkpoints if each.arm == arm]
    # A model that talks is shown early in training, while the bias still misleads it.
    early = stored[0] if view == "scene" and study.spec.task.talks else None
    checkpoint = Checkpoint(arm, *pick_moment(study, stored, "catt_", early))
primary = study.spec.primary
lab = load_lab(study, checkpoint, primary.split, primary.foil)


@st.fragment
@errors_shown()
def show_branch_sliders(group: int) -> None:
    if lab.model.spec.image_layers:
        say("Each branch reads its own encoding of the picture. Drag a slider to switch one off.")
    else:
        say(
            "The in-sample branch reads the picture, and the cross-sample branch a dictionary. "
            "Drag a slider to switch one off."
        )
    show_sliders(StudyLabView(lab), group)


if view == "scene":
    peers = checkpoints_beside(study, checkpoint)
    plain = [each for each in peers if not study.spec.model_of(each.arm).catt]
    labs = [load_lab(study, plain[0], primary.split, primary.foil), lab] if plain else [lab]
    if study.spec.task.talks:
        show_misdescribed(labs[0], peers)
    else:
        show_mismatched(labs)
elif view == "dictionaries":
    show_dictionaries(lab)
else:
    with st.sidebar:
        group = url.number("Puzzle (group)", "group", lab.group_numbers)
    show_branch_sliders(group)
