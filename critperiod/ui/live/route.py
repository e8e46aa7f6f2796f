"""The route that redraws parts of a page for a control's new position, without a rerun.

A request names no study and no file. It brings the secret token of what a page has offered to one
visitor, so it reaches only what that visitor sees anyway. The owner's also needs her key.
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
    number: NonNegativeInt  # counts a visitor's moves, which can arrive out of order
    position: dict[str, Any]  # of each control


class Redraw(Move):
    token: str
    parts: list[str]


class LivePage(Protocol):
    hosted: bool
    large: bool

    def redraw(self, move: Move, parts: Sequence[str]) -> dict[str, str]: ...


LIVE_PAGES = WeakValueDictionary[
    str, LivePage
]()  # by token; each lasts as long as its page is shown


class Queue:
    """Each visitor has one place at most, and the places are a second or two of work."""

    def __init__(self, workers: int, places: int) -> None:
        self.workers, self.places, self.tokens = ThreadPoolExecutor(workers), places, set[str]()


QUEUES = {False: Queue(2, 64), True: Queue(1, 5)}  # a large model holds up only its own visitors


def served_at(name: str) -> str:
    prefix = st.get_option("server.baseUrlPath").strip("/")
    return f"/{prefix}/{name}" if prefix else f"/{name}"


def live_route() -> Route:
    return Route(served_at("live"), _answer, methods=["POST"], max_body_size=MAX_BYTES)


async def _answer(request: Request) -> JSONResponse:
    if not _from_our_page(request.headers):
        return _refusal(403, "Only this app's pages may ask. A proxy must keep the Host header.")
    try:
        asked = Redraw.model_validate_json(await request.body())
    except ValidationError as error:
        return _refusal(400, explain(error))
    offer = LIVE_PAGES.get(asked.token)
    if offer is None or not (offer.hosted or is_owners_request(request.headers.get("X-Owner-Key"))):
        return _refusal(410, "The server no longer knows this page. If that lasts, reload it.")
    queue = QUEUES[offer.large]
    if asked.token in queue.tokens or len(queue.tokens) >= queue.places:
        return _refusal(503, "The server is busy. Trying again…", {"Retry-After": "1"})
    queue.tokens.add(asked.token)
    try:
        work = queue.workers.submit(offer.redraw, asked, asked.parts)
        return JSONResponse(await asyncio.wrap_future(work))
    except CritperiodError as error:
        return _refusal(422, without_paths(str(error)) if offer.hosted else str(error))
    finally:
        queue.tokens.remove(asked.token)


def _from_our_page(headers: Mapping[str, str]) -> bool:
    """Over plain HTTP a browser sends no Sec-Fetch-Site, and a program sends no Origin either."""
    origin = headers.get("Origin")
    return (
        origin is None
        or headers.get("Sec-Fetch-Site") == "same-origin"
        or origin.partition("://")[2] == headers.get("Host")
        or origin in st.get_option("server.corsAllowedOrigins")
    )


def _refusal(status: int, why: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": why}, status, headers)
