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
    address = url.current_address()
    asked = url.read("part", next(iter(deck.PARTS)))
    # The deck moves on without telling the server, whose copy of the address would go stale.
    address.change(dict.fromkeys(address.values.keys() - url.CARRIED_KEYS))
    opening = deck.opening(*{asked} & deck.PARTS.keys() - deck.WITH_MODELS)
    js, css = deck.script() + _JS, deck.style() + _CSS
    component = st.components.v2.component("critperiod_deck", js=js, css=css, isolate_styles=False)
    component(key="deck", data={"opening": opening, "run": token_hex(4)})


@memoized(size=3)  # so a class that arrives at once waits for one copy
def _made(name: str) -> bytes:
    with model_turn():
        return (deck.one_file() if name == "file" else deck.bundle(name)).encode()


def deck_route() -> Route:
    return Route(served_at("deck/{name}"), _answer)


def _answer(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in ("slides", deck.PLAYGROUND, "file"):
        return Response(status_code=404)
    await_warm_up()
    return Response(_made(name), media_type="text/html" if name == "file" else "application/json")
