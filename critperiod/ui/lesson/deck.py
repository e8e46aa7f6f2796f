"""The lesson in the app. The page brings one slide, and the deck fetches the rest from a route."""

from pathlib import Path
from secrets import token_hex

import streamlit as st
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from critperiod.lesson import assets, ready_made
from critperiod.ui.live.route import served_at
from critperiod.ui.server.warm_up import warm_up_wanted
from critperiod.ui.shared import url
from critperiod.widgets import read_joined

_JS = read_joined(Path(__file__).with_suffix(".js"))
_CSS = read_joined(Path(__file__).with_suffix(".css"))


def show_lesson() -> None:
    """Shows the deck, with the slide that the address names."""
    address = url.current_address()
    opening = ready_made.opening(url.read("part"))
    # The deck moves on without telling the server, whose copy of the address would go stale.
    address.change(dict.fromkeys(address.values.keys() - url.CARRIED_KEYS))
    component = st.components.v2.component(
        "critperiod_deck", js=assets.script() + _JS, css=assets.style() + _CSS, isolate_styles=False
    )
    # The data differ at each run, so that the browser opens the deck again and reads the address.
    component(key="deck", data={"opening": opening, "run": token_hex(4)})


def deck_route() -> Route:
    """Returns the route that serves the lesson's bundles and its file, and hears who leaves it."""
    return Route(served_at("deck/{name}"), _answer)


def _answer(request: Request) -> Response:
    name = request.path_params["name"]
    if name == "leaving":
        warm_up_wanted.set()
        return Response(status_code=204)
    if name == "file":
        return Response(ready_made.html(), media_type="text/html")
    if name not in ready_made.bundles():
        return Response(status_code=404)
    return Response(ready_made.bundles()[name], media_type="application/json")
