"""Start with `streamlit run app.py`, or simply `critperiod`."""

from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

import critperiod
from critperiod.ui.foils.sheet_route import sheet_route
from critperiod.ui.lesson.deck import deck_route
from critperiod.ui.live.route import live_route
from critperiod.ui.server.middleware import limit_visitors_uploads, take_key_from_link
from critperiod.ui.server.warm_up import warm_up_later
from critperiod.ui.server.welcome import welcome

warm_up_later()

# The router lives elsewhere: beside pages/, it would break the first deep link after a start.
router = Path(critperiod.__file__).resolve().parent / "ui" / "router.py"
app = st.App(
    router,
    routes=[live_route(), deck_route(), sheet_route()],
    middleware=[Middleware(take_key_from_link), Middleware(limit_visitors_uploads)],
    lifespan=welcome,
)
