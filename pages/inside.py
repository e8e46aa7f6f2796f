"""Why a gap exists: probes of each layer, the likeness of twins, and transplants of weights."""

from critperiod.ui.lab.blending import show_blending
from critperiod.ui.lab.probes import PROBED, STORED_PROBES, TWINS, show_likeness, show_probes
from critperiod.ui.shared import url
from critperiod.ui.shared.page import heading
from critperiod.ui.shared.pickers import pick_study
from critperiod.ui.shared.study_menu import WEIGHTS, first_with

VIEWS = {
    "probes": ("What does it see, know and use?", PROBED, show_probes),
    "likeness": ("How alike are the twins?", TWINS, show_likeness),
    "weights": ("Where does the difference live?", WEIGHTS, show_blending),
}

heading("Inside")
questions = {name: question for name, (question, _, _) in VIEWS.items()}
_, need, show = VIEWS[url.view(questions)]
show(pick_study(needs=need, default=first_with(STORED_PROBES)))
