"""What each study found, the numbers behind it, and how they stand beside the paper's."""

import streamlit as st

from critperiod.findings.finding import bullets
from critperiod.findings.paper import limits
from critperiod.ui.evidence import gallery, studies, sweeps, user_curves
from critperiod.ui.shared import url
from critperiod.ui.shared.page import heading

VIEWS = {
    "verdict": "One study",
    "all": "All findings",
    "map": "Sweep maps",
    "paper": "Beside the paper",
    "curves": "Your curves",
    "fisher": "Fisher trace",
}

heading("Evidence")
view = url.view(VIEWS)
study = None
if view == "verdict":
    study = studies.show_study()
elif view == "all":
    gallery.show_gallery()
elif view == "fisher":
    studies.show_fisher()
elif view == "paper":
    studies.show_beside_paper()
elif view == "curves":
    user_curves.show_user_curves()
    st.stop()  # the limits below are those of the studies
elif sweep := sweeps.pick_sweep():
    sweeps.show_sweep(sweep)
else:
    st.info("There are no sweeps yet. The Train page starts one.")

with st.expander("What this cannot claim", icon=":material/warning:"):
    st.markdown(bullets(limits(study)))
