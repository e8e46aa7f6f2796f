"""What each study found, the numbers behind it, and how they stand beside the paper's."""

import streamlit as st

from critperiod.findings.paper import LIMITS
from critperiod.ui import evidence, url
from critperiod.ui.page import heading
from critperiod.ui.sweeps import pick_sweep, show_sweep

VIEWS = {
    "verdict": "Finding",
    "all": "All findings",
    "map": "Sweep maps",
    "fisher": "Fisher trace",
    "paper": "Beside the paper",
}

heading("Evidence")
if url.read("view") == "onsets":  # an old address: these curves are now their studies' finding
    url.redirect(view=None, study="deprivation-onset")
view = url.view(VIEWS)
if view == "verdict":
    evidence.show_finding()
elif view == "all":
    evidence.show_all()
elif view == "fisher":
    evidence.show_fisher()
elif view == "paper":
    evidence.show_beside_paper()
elif sweep := pick_sweep():
    show_sweep(sweep)
else:
    st.info("There are no sweeps yet. The Train page starts one.")

with st.expander("What this cannot claim", icon=":material/warning:"):
    st.markdown("\n".join(f"- {limit}" for limit in LIMITS))
