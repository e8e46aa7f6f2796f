"""The intervention lab: switch off and patch what a real model reads from a picture."""

from functools import partial

import streamlit as st

from critperiod.pretrained.architectures import ARCHITECTURES
from critperiod.ui.lab.picture_experiment import show_picture_experiment
from critperiod.ui.lab.study_experiment import show_study_experiment
from critperiod.ui.shared import url
from critperiod.ui.shared.page import heading

PRETRAINED = {each.address: each for each in ARCHITECTURES.values()}
MODELS = {"ours": "Ours"} | {address: each.label for address, each in PRETRAINED.items()}
MODEL_HELP = " ".join(f"{each.label} is {each.description}." for each in PRETRAINED.values())
# These keys of the address mean nothing to another model.
MODEL_KEYS = ("edits", "region", "view", "group", "cell", "word", "head", "map_source")

with st.sidebar:
    pills = partial(st.pills, required=True, wrap=True)
    model = url.select("Model", "model", MODELS, widget=pills, resets=MODEL_KEYS, help=MODEL_HELP)
heading(
    "Interventions",
    "See what a model relies on: drag a slider to switch off (ablate) a layer, or to patch it.",
)
if model in PRETRAINED:
    show_picture_experiment(PRETRAINED[model])
else:
    show_study_experiment()
