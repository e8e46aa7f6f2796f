"""The lesson's shipped file, which the app and the command hand out. `make lesson` builds it.

Reading it computes nothing, so it needs neither the studies nor PyTorch.
"""

import json
import re
from functools import cache
from typing import Any

from critperiod.store.catalog import APP_FOLDER

FILE = APP_FOLDER / "docs" / "lesson.html"


@cache
def html() -> str:
    """Returns the whole lesson as one page."""
    return FILE.read_text("utf-8")


@cache
def bundles() -> dict[str, str]:
    """Returns the JSON texts in the file, by their names."""
    return dict(re.findall(r'<script type="application/json" id="(\w+)">(.*)</script>', html()))


def opening(part: str) -> dict[str, Any]:
    """Returns what the deck starts from: the outline, and this part's slide if it has one."""
    slides = _slides()
    start: dict[str, Any] = json.loads(bundles()["opening"])
    return start | {"slides": {part: slides[part]} if part in slides else start["slides"]}


@cache
def _slides() -> dict[str, Any]:
    return dict(json.loads(bundles()["slides"]))
