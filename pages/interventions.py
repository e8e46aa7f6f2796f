"""The intervention lab: ablate and patch cross-attention on a real model."""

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
MODEL_KEYS = ("edits", "view", "group", "cell", "word", "head", "map_source")

with st.sidebar:
    model = url.segments("Model", "model", MODELS, resets=MODEL_KEYS, help=MODEL_HELP)
# A pretrained model has no sliders until it is loaded.
how = "An intervention can" if model in PRETRAINED else "Drag a slider to"
heading(
    "Interventions",
    f"Cross-attention is the model's only view of the image. {how} ablate or patch it.",
)
if model in PRETRAINED:
    show_picture_experiment(PRETRAINED[model])
else:
    show_study_experiment()
