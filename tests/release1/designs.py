"""From an address of the Train page to the design that it stands for."""

import re
from urllib.parse import parse_qsl

from headless import run_page

from critperiod import CritperiodError, load_spec
from critperiod.spec.design import Choices, default_choices, design

REFUSED = "refused"


def designed_name(preset, query):
    """Without the page, which is a hundred times slower."""
    spec, asked = load_spec(preset), dict(parse_qsl(query))
    for key in asked.keys() & {"held_out", "foils"}:
        asked[key] = [] if asked[key] == "none" else asked[key].split(",")
    try:
        return design(spec, Choices.parse(default_choices(spec).model_dump() | asked)).name
    except CritperiodError:
        return REFUSED


def shown_name(preset, query):
    """The name in the command that the page offers for its design."""
    app = run_page("train", preset=preset, **dict(parse_qsl(query)))
    if app.error:
        return REFUSED
    return re.search(r"critperiod run (\S+)\.toml", " ".join(c.value for c in app.caption))[1]
