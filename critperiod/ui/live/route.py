"""The route that redraws parts of a page for a control's new position, without a rerun.

A request names no study and no file. It brings the secret token of a page that one visitor has
open, so it reaches only what she sees anyway. A request for the owner's page also needs her key.
"""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol
from weakref import WeakValueDictionary

import streamlit as st
from pydantic import NonNegativeInt, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from critperiod.errors import CritperiodError
from critperiod.spec.base import Spec, explain
from critperiod.ui.server.hosting import is_owners_request, without_paths

MAX_BYTES = 32_000  # 24 sliders, each narrowed to 42 words, need 6,000


class Move(Spec):
    """Where a page's controls stand after a visitor has moved one."""

    number: NonNegativeInt  # counts a visitor's moves, which can arrive out of order
    position: dict[str, Any]  # by the name of each control


class RedrawRequest(Move):
    """A move, with the token of its page and the names of the parts to draw for it."""

    token: str
    parts: list[str]
    background: bool = False  # the parts are background tasks, and the position is their question


class LivePage(Protocol):
    """What the route needs of a page; see `Live`."""

    hosted: bool  # whether it is a hosted visitor's page, and not the owner's
    large: bool  # whether it runs a large model

    def redraw(self, move: Move, parts: Sequence[str]) -> dict[str, str]: ...
    def run_tasks(self, move: Move, parts: Sequence[str]) -> dict[str, object]: ...


# The pages by their tokens. An entry lasts as long as its page is shown.
LIVE_PAGES = WeakValueDictionary[str, LivePage]()


class RedrawQueue:
    """Threads that redraw parts, and the tokens of the pages that are waiting for them.

    A page takes one place at most. For sliders, all places together are a second or two of work.
    """

    def __init__(self, workers: int, places: int) -> None:
        self.workers = ThreadPoolExecutor(workers)
        self.places = places
        self.tokens: set[str] = set()


SMALL_MODEL_QUEUE = RedrawQueue(workers=2, places=64)
LARGE_MODEL_QUEUE = RedrawQueue(workers=1, places=5)  # apart, so it holds up only its own visitors
# By whether the model is large. These are apart too, so that no slider waits for a map.
BACKGROUND_QUEUES = {
    False: RedrawQueue(workers=1, places=512),  # a class fits: waiting costs less than asking again
    True: RedrawQueue(workers=1, places=32),
}


def served_at(name: str) -> str:
    """Returns the path of a route, under the server's base path if it has one."""
    prefix = st.get_option("server.baseUrlPath").strip("/")
    return f"/{prefix}/{name}" if prefix else f"/{name}"


def live_route() -> Route:
    """Returns the route that answers a `RedrawRequest` with each part's HTML, or an error."""
    return Route(served_at("live"), _answer, methods=["POST"], max_body_size=MAX_BYTES)


async def _answer(request: Request) -> JSONResponse:
    if not is_from_our_page(request.headers):
        return refusal(403, "Only this app's pages may ask. A proxy must keep the Host header.")
    try:
        redraw = RedrawRequest.model_validate_json(await request.body())
    except ValidationError as error:
        return refusal(400, explain(error))
    page = LIVE_PAGES.get(redraw.token)
    if page is None or not (page.hosted or is_owners_request(request.headers.get("X-Owner-Key"))):
        return refusal(410, "The server no longer knows this page. If that lasts, reload it.")
    queue = LARGE_MODEL_QUEUE if page.large else SMALL_MODEL_QUEUE
    if redraw.background:
        queue = BACKGROUND_QUEUES[page.large]
    if redraw.token in queue.tokens or len(queue.tokens) >= queue.places:
        return refusal(503, "The server is busy. Trying again…", {"Retry-After": "1"})
    queue.tokens.add(redraw.token)
    try:
        answer = page.run_tasks if redraw.background else page.redraw
        work = queue.workers.submit(answer, redraw, redraw.parts)
        return JSONResponse(await asyncio.wrap_future(work))
    except CritperiodError as error:
        return refusal(422, without_paths(str(error)) if page.hosted else str(error))
    finally:
        queue.tokens.remove(redraw.token)


def is_from_our_page(headers: Mapping[str, str]) -> bool:
    """Returns False if another site's page sent the request.

    Over plain HTTP a browser sends no Sec-Fetch-Site, and a program sends no Origin either.
    """
    origin = headers.get("Origin")
    return (
        origin is None
        or headers.get("Sec-Fetch-Site") == "same-origin"
        or origin.partition("://")[2] == headers.get("Host")
        or origin in st.get_option("server.corsAllowedOrigins")
    )


def refusal(status: int, why: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    """Returns a reply whose `error` the browser shows."""
    return JSONResponse({"error": why}, status, headers)
