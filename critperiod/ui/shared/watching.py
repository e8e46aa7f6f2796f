"""Rerunning a page as soon as something happens, without redrawing it meanwhile."""

from collections.abc import Callable

import streamlit as st

from critperiod.ui.shared.page import errors_shown

SOON_SECONDS = 0.25  # for what is due in a moment; each look takes a little time from training


def rerun_when(has_happened: Callable[[], bool], every: float = SOON_SECONDS) -> None:
    """Asks `has_happened` at this interval in seconds, and reruns the page once it is true."""

    @st.fragment(run_every=every)
    @errors_shown()
    def look() -> None:
        if has_happened():
            st.rerun()

    look()
