"""The lesson's parts in order, and all that the deck needs to show them."""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from critperiod.lesson import basics, fading, lasting, playground, summary
from critperiod.lesson.slide import Slide
from critperiod.widgets import read_joined

PLAYGROUND = "playground"
BUNDLES = ("slides", PLAYGROUND)

# Each part's title, and the function that makes its slide. The key is its address: /?part=tail
PARTS: dict[str, tuple[str, Callable[[], Slide]]] = {
    "puzzle": ("Does it matter when you learn something?", basics.puzzle),
    "scoring": ("How a model answers", basics.scoring),
    "practice": ("Two kinds of practice", basics.practice),
    "blocks": ("Same practice, two orders", fading.blocks),
    "collapse": ("Block 2, in slow motion", fading.collapse),
    "tail": ("Now add the tail", fading.tail),
    "shortcut": ("What did Late really learn?", fading.shortcut),
    "three": ("Measure three times", fading.three),
    "gray": ("Covering one eye", lasting.gray),
    "therapy": ("Can it be undone?", lasting.therapy),
    "rate": ("Smaller and smaller nudges", lasting.rate),
    "window": ("Use it or lose it?", lasting.window),
    "moral": ("How to tell them apart", summary.moral),
}
FIRST_PART = next(iter(PARTS))
WITH_MODELS = {"scoring", "collapse"}  # the parts that run a model, and so import torch

_HERE = Path(__file__).parent


@cache
def slide(name: str) -> dict[str, Any]:
    """Returns a part's `Slide` as plain data."""
    _, make_slide = PARTS[name]
    return asdict(make_slide())


def initial_data(*names: str) -> dict[str, Any]:
    """Returns all titles and the named slides. The browser loads the other slides afterwards."""
    titles = {name: title for name, (title, _) in PARTS.items()}
    titles[PLAYGROUND] = "Try Early and Late yourself"
    return {"titles": titles, "slides": {name: slide(name) for name in names}}


@cache
def bundle(name: str) -> str:
    """Returns the JSON that the browser loads under a name: "slides" or "playground"."""
    if name == PLAYGROUND:
        return _json({"style": read_joined(*playground.STYLES), "data": playground.data()})
    return _json({part: slide(part) for part in PARTS})


def script() -> str:
    """Returns the JavaScript that defines the class `Deck`, with all that it needs."""
    files = (_HERE / name for name in ("guesses.js", "slide_view.js", "deck.js"))
    return read_joined(*playground.SCRIPTS, *files)  # the playground's include the widgets


def style() -> str:
    """Returns the deck's style sheet."""
    return read_joined(_HERE / "deck.css")


def one_file() -> str:
    """Returns the whole lesson as one HTML page, which needs no server and no network.

    The bundles come last, so the first slide is drawn before the browser has read them.
    """
    bundles = "\n".join(
        f'<script type="application/json" id="{name}">{bundle(name)}</script>' for name in BUNDLES
    )
    initial = _json(initial_data(FIRST_PART))
    page = (_HERE / "page.html").read_text("utf-8")
    return page.format(style=style(), script=script(), initial=initial, bundles=bundles)


def _json(data: object) -> str:
    """Returns compact JSON that can stand inside a script tag."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return text.replace("</script", "<\\/script")
