"""The lesson's parts in order, and all that the deck needs to show them."""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from critperiod.lesson import basics, fading, lasting, playground
from critperiod.lesson.slide import Slide
from critperiod.widgets import read_joined

PLAYGROUND = "playground"

# The name of each part is its address: /?part=tail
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
    "moral": ("How to tell them apart", lasting.moral),
}
WITH_MODELS = {"scoring", "collapse"}  # these import torch

_HERE = Path(__file__).parent


@cache
def slide(name: str) -> dict[str, Any]:
    return asdict(PARTS[name][1]())


def opening(*names: str) -> dict[str, Any]:
    """What the deck starts from. It loads the other slides afterwards."""
    titles = {name: title for name, (title, _) in PARTS.items()}
    titles[PLAYGROUND] = "Try Early and Late yourself"
    return {"titles": titles, "slides": {name: slide(name) for name in names}}


@cache
def bundle(name: str) -> str:
    """JSON that the deck loads by name: the slides, or the playground. A script tag can hold it."""
    if name == PLAYGROUND:
        data = {"style": read_joined(*playground.STYLES), "data": playground.data()}
    else:
        data = {part: slide(part) for part in PARTS}
    return _json(data)


def script() -> str:
    """It defines the class `Deck`."""
    return read_joined(*playground.SCRIPTS, _HERE / "guesses.js", _HERE / "deck.js")


def style() -> str:
    return read_joined(_HERE / "deck.css")


def one_file() -> str:
    """The first slide is drawn before the browser has read as far as the bundles."""
    bundles = "\n".join(
        f'<script type="application/json" id="{name}">{bundle(name)}</script>'
        for name in ("slides", PLAYGROUND)
    )
    start = _json(opening(next(iter(PARTS))))
    page = (_HERE / "page.html").read_text("utf-8")
    return page.format(style=style(), script=script(), opening=start, bundles=bundles)


def _json(data: object) -> str:
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return text.replace("</script", "<\\/script")
