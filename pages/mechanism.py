"""The causal tests stored with a study."""

from critperiod.ui.lab.causal_tests import show_causal_tests
from critperiod.ui.shared.page import heading
from critperiod.ui.shared.pickers import pick_study
from critperiod.ui.shared.study_menu import CAUSAL_TEST

heading("Causal test", "Can one twin (arm), the donor, rescue the other by lending it a part?")
show_causal_tests(pick_study(needs=CAUSAL_TEST))
