"""The lesson in the app. The page brings one slide, and the deck fetches the rest from a route."""

from pathlib import Path
from secrets import token_hex

import streamlit as st
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from critperiod.lesson import deck
from critperiod.ui.live.route import served_at
from critperiod.ui.server.warm_up import await_warm_up
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import memoized
from critperiod.ui.shared.turns import model_turn
from critperiod.widgets import read_joined

_JS = read_joined(Path(__file__).with_suffix(".js"))
_CSS = read_joined(Path(__file__).with_suffix(".css"))


def show_lesson() -> None:
    """Shows the deck, with the slide that the address names if that is quick to make."""
    address = url.current_address()
    part = url.read("part", deck.FIRST_PART)
    # The deck moves on without telling the server, whose copy of the address would go stale.
    address.change(dict.fromkeys(address.values.keys() - url.CARRIED_KEYS))
    is_quick = part in deck.PARTS and part not in deck.WITH_MODELS
    initial = deck.initial_data(part) if is_quick else deck.initial_data()
    component = st.components.v2.component(
        "critperiod_deck", js=deck.script() + _JS, css=deck.style() + _CSS, isolate_styles=False
    )
    # The data differ at each run, so that the browser opens the deck again and reads the address.
    component(key="deck", data={"initial": initial, "run": token_hex(4)})


@memoized(size=3)  # so a class that arrives at once waits for one copy
def _content(name: str) -> bytes:
    """Returns a bundle, or for "file" the whole lesson."""
    with model_turn():
        return (deck.one_file() if name == "file" else deck.bundle(name)).encode()


def deck_route() -> Route:
    """Returns the route that serves the lesson's bundles and its single file."""
    return Route(served_at("deck/{name}"), _answer)


def _answer(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in (*deck.BUNDLES, "file"):
        return Response(status_code=404)
    await_warm_up()
    return Response(
        _content(name), media_type="text/html" if name == "file" else "application/json"
    )
