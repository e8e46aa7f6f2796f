"""The route by which a contact sheet fetches its cards and stores marks, without a rerun.

A request names no file. It brings the secret token of a sheet that one visitor has open, so it
reaches only her own pairs and pictures. A request for the owner's sheet also needs her key.
"""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, Literal, Protocol
from weakref import WeakValueDictionary

from pydantic import Field, NonNegativeInt, ValidationError
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from critperiod.errors import CritperiodError
from critperiod.spec.base import Spec, explain
from critperiod.ui.live.route import is_from_our_page, refusal, served_at
from critperiod.ui.server.hosting import is_owners_request

_MAX_BYTES = 1_500_000  # a mark on each of 200,000 pairs needs 1.3 MB
_MOST_WAITING = 200  # requests, of all visitors; a sheet sends five at a time at most


class SheetRequest(Spec):
    """What a sheet asks for. After `reject`, `keep` and `undo` it is sent the `state`."""

    token: str
    ask: Literal["listing", "cards", "enlarged", "state", "reject", "keep", "undo"]
    indices: list[NonNegativeInt] = []  # of the pairs that it is about
    change: Annotated[str, Field(max_length=20)] = ""  # an id, the same if the request is repeated
    findings: Annotated[str, Field(max_length=100)] = ""  # the version that the browser has


class ServedSheet(Protocol):
    """What the route needs of a sheet; see `LiveSheet`."""

    hosted: bool  # whether it is a hosted visitor's, and not the owner's

    def answer(self, request: SheetRequest) -> Any: ...


# The sheets by their tokens. An entry lasts as long as a workspace or a page holds its sheet.
SHEETS = WeakValueDictionary[str, ServedSheet]()

_picture_workers = ThreadPoolExecutor(2)
_other_workers = ThreadPoolExecutor(2)  # apart, so that no mark waits for a picture
_waiting: set[asyncio.Future[str]] = set()


def sheet_route() -> Route:
    """Returns the route that answers a `SheetRequest` with JSON."""
    return Route(served_at("sheet"), _answer, methods=["POST"], max_body_size=_MAX_BYTES)


async def _answer(request: Request) -> Response:
    if not is_from_our_page(request.headers):
        return refusal(403, "Only this app's pages may ask. A proxy must keep the Host header.")
    try:
        asked = SheetRequest.model_validate_json(await request.body())
    except ValidationError as error:
        return refusal(400, explain(error))
    sheet = SHEETS.get(asked.token)
    if sheet is None or not (sheet.hosted or is_owners_request(request.headers.get("X-Owner-Key"))):
        return refusal(410, "The server no longer knows this sheet. If that lasts, reload it.")
    if len(_waiting) >= _MOST_WAITING:
        return refusal(503, "The server is busy.", {"Retry-After": "1"})
    workers = _picture_workers if asked.ask in ("cards", "enlarged") else _other_workers
    work = asyncio.wrap_future(workers.submit(lambda: json.dumps(sheet.answer(asked))))
    _waiting.add(work)
    try:
        return Response(await work, media_type="application/json")
    except CritperiodError as error:
        return refusal(422, str(error))
    finally:
        _waiting.remove(work)
