"""The intervention lab: switch off and patch what a real model reads from a picture."""

from critperiod.ui.lab.model_choice import pick_architecture
from critperiod.ui.lab.picture_experiment import show_picture_experiment
from critperiod.ui.lab.study_experiment import show_study_experiment
from critperiod.ui.shared.page import heading

architecture = pick_architecture()
heading(
    "Interventions",
    "See what a model relies on: drag a slider to switch off (ablate) a layer, or to patch it.",
)
if architecture:
    show_picture_experiment(architecture)
else:
    show_study_experiment()
