"""Start with `streamlit run app.py`, or simply `critperiod`."""

from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

import critperiod
from critperiod.ui.lesson import deck_route
from critperiod.ui.middleware import limit_visitors_uploads, take_key_from_link
from critperiod.ui.route import live_route
from critperiod.ui.warm_up import warm_up_later
from critperiod.ui.welcome import welcome

warm_up_later()

# The router lives elsewhere: beside pages/, it would break the first deep link after a start.
router = Path(critperiod.__file__).resolve().parent / "ui" / "router.py"
app = st.App(
    router,
    routes=[live_route(), deck_route()],
    middleware=[Middleware(take_key_from_link), Middleware(limit_visitors_uploads)],
    lifespan=welcome,
)
