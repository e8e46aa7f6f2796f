"""Why a gap exists: probes of each layer, the likeness of twins, and transplants of weights."""

from critperiod.ui.lab.blending import show_blending
from critperiod.ui.lab.likeness import TWINS, show_likeness
from critperiod.ui.lab.probes import PROBED, STORED_PROBES, show_probes
from critperiod.ui.shared import url
from critperiod.ui.shared.page import heading
from critperiod.ui.shared.pickers import pick_study
from critperiod.ui.shared.study_menu import WEIGHTS, first_with

VIEWS = {
    "probes": ("Hidden or missing?", PROBED, show_probes),
    "likeness": ("How alike?", TWINS, show_likeness),
    "weights": ("Mix their weights", WEIGHTS, show_blending),
}

heading("Inside", "Look into the layers of two twins (arms), to see why one does worse.")
questions = {name: question for name, (question, _, _) in VIEWS.items()}
_, requirement, show = VIEWS[url.view(questions)]
show(pick_study(needs=requirement, default=first_with(STORED_PROBES)))
