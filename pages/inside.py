"""Why a gap exists: probes of each layer, the likeness of twins, and transplants of weights."""

from functools import partial

import streamlit as st

from critperiod.ui import url
from critperiod.ui.lab.blending import show_blending
from critperiod.ui.lab.likeness import show_likeness
from critperiod.ui.lab.probes import show_probes
from critperiod.ui.page import heading
from critperiod.ui.pickers import pick_study

VIEWS = {
    "probes": ("What does it see, know and use?", show_probes),
    "likeness": ("How alike are the twins?", show_likeness),
    "weights": ("Where does the difference live?", show_blending),
}

heading("Inside", "A model that fails a test may lack the skill, or have it and not use it.")
questions = {name: question for name, (question, _) in VIEWS.items()}
pills = partial(st.pills, required=True, label_visibility="collapsed")  # they wrap on a phone
view = url.select("Question", "view", questions, widget=pills)
study = pick_study(needs_weights=view == "weights", default="paper-film")
VIEWS[view][1](study)
