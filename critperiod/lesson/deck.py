"""Builds the lesson's file from its parts. `python -m critperiod.lesson.deck` writes it."""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from critperiod.lesson import (
    assets,
    basics,
    designer,
    fading,
    lasting,
    playground,
    ready_made,
    summary,
)
from critperiod.lesson.slide import Slide

# Each part's title, by its address: /?part=tail. Its place here is its number, which is an address
# too, so a new part goes at the end.
TITLES = {
    "puzzle": "Does it matter when you learn something?",
    "scoring": "How a model answers",
    "practice": "Two kinds of practice",
    "blocks": "Same practice, two orders",
    "collapse": "Block 2, in slow motion",
    "tail": "Now add the tail",
    "shortcut": "What did Late really learn?",
    "three": "Measure three times",
    "gray": "Covering one eye",
    "therapy": "Can it be undone?",
    "rate": "Smaller and smaller nudges",
    "window": "Use it or lose it?",
    "moral": "How to tell them apart",
    "playground": "Try Early and Late yourself",
    "design": "Design your own experiment",
    "end": "What to take away",
}
MAIN_ROUTE = ["puzzle", "blocks", "tail", "gray", "design", "end"]
OPTIONAL = [part for part in TITLES if part not in MAIN_ROUTE]
# The other two parts are activities, which have a bundle each.
SLIDES: dict[str, Callable[[], Slide]] = {
    "puzzle": basics.puzzle,
    "blocks": fading.blocks,
    "tail": fading.tail,
    "gray": lasting.gray,
    "end": summary.end,
    "scoring": basics.scoring,
    "practice": basics.practice,
    "collapse": fading.collapse,
    "shortcut": fading.shortcut,
    "three": fading.three,
    "therapy": lasting.therapy,
    "rate": lasting.rate,
    "window": lasting.window,
    "moral": summary.moral,
}


@cache
def slide(name: str) -> dict[str, Any]:
    """Returns a part's `Slide` as plain data."""
    return asdict(SLIDES[name]())


def build() -> str:
    """Returns the whole lesson as one HTML page, which needs no server and no network.

    The large bundles come last, so the first slide is drawn before the browser has read them.
    """
    first = MAIN_ROUTE[0]
    opening = {
        "titles": TITLES,
        "main": MAIN_ROUTE,
        "withQuestions": [part for part in SLIDES if slide(part)["questions"]],
        "slides": {first: slide(first)},
    }
    later = {
        "slides": {part: slide(part) for part in SLIDES},
        "design": designer.data(),
        "playground": playground.data() | {"style": assets.playground_style()},
    }
    page = Path(__file__).with_name("page.html").read_text("utf-8")
    return page.format(
        style=assets.style(),
        script=assets.script(),
        opening=_bundle("opening", opening),
        bundles="\n".join(map(_bundle, later, later.values())),
    )


def _bundle(name: str, data: object) -> str:
    """Returns a script tag with compact JSON, on one line."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    safe = text.replace("</script", "<\\/script")
    return f'<script type="application/json" id="{name}">{safe}</script>'


if __name__ == "__main__":
    ready_made.FILE.write_bytes(build().encode())
