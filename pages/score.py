"""Score any model on our puzzles, and see where it goes wrong."""

import streamlit as st

from critperiod.foils.families.shipped import SCORERS
from critperiod.ui.foils.exported_view import show_exported
from critperiod.ui.foils.shipped_view import show_shipped
from critperiod.ui.shared import url
from critperiod.ui.shared.page import heading, link
from critperiod.ui.workspace.saving import open_workspace

VIEWS = {"groups": "Test your model", "siglip": f"Compare {', '.join(SCORERS)} and ours"}

heading("Your model")
open_workspace()
with st.container(horizontal=True, vertical_alignment="center"):
    view = url.view(VIEWS, resets=["place"])
    link("foils", "Score your own pictures")
if view == "groups":
    show_exported()
else:
    show_shipped()
