"""Edits in a URL and on sliders.

In a URL an edit is `LAYER:SOURCE:STRENGTH`, then any of `:h0.2` (heads), `:w1.4` (words),
`:r4.8-11` (a region's places) and `:x` (the cross-sample branch). Commas separate edits.
"""

import re
from collections.abc import Sequence
from itertools import groupby

from pydantic import NonNegativeInt

from critperiod.errors import CritperiodError
from critperiod.probe.adapter import ModelAdapter
from critperiod.spec.edit import SOURCES, Edit, EditSource
from critperiod.spec.model import Site
from critperiod.ui.shared.cache import memoized

_ABLATIONS: list[EditSource] = ["zero", "mean", "resample"]
KINDS = {"off": _ABLATIONS, "patch": [source for source in SOURCES if source not in _ABLATIONS]}
NOTCHES = 20  # steps of a slider

Edits = tuple[Edit, ...]
Region = tuple[NonNegativeInt, ...]  # places of a picture; an empty one stands for all

_PLACES = re.compile(r"(\d{1,4})(?:-(\d{1,4}))?", re.ASCII)


def encode(edits: Sequence[Edit]) -> str:
    """Writes edits for the address, leaving out sliders that are untouched."""
    return ",".join(_encode_one(e) for e in edits if e not in _untouched_sliders(e.site))


def _encode_one(edit: Edit) -> str:
    parts = [str(edit.layer), edit.source, f"{edit.strength:g}"]
    for letter, numbers in (("h", edit.heads), ("w", edit.words)):
        if numbers:
            parts.append(letter + ".".join(map(str, numbers)))
    if edit.region:
        parts.append(f"r{encode_region(edit.region)}")
    if edit.stream == "cross-sample":
        parts.append("x")
    return ":".join(parts)


def encode_region(region: Region) -> str:
    """Writes places for the address, with runs shortened, as in 4.8-11."""
    numbered = enumerate(sorted(set(region)))
    runs = [[place for _, place in run] for _, run in groupby(numbered, lambda at: at[1] - at[0])]
    return ".".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def decode_region(text: str) -> Region:
    """Reads what `encode_region` wrote, and raises `CritperiodError` for anything else."""
    places: set[int] = set()
    for run in text.split("."):
        match = _PLACES.fullmatch(run)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else ()
        if not span:
            raise CritperiodError("a region lists places and runs of places, as in 4.8-11")
        places.update(span)
    return tuple(sorted(places))


def with_region(edits: Sequence[Edit], region: Region) -> Edits:
    """Returns the edits, each narrowed to `region`."""
    places = region or None
    return tuple(edit if edit.region == places else edit.changed(region=places) for edit in edits)


def decode(text: str) -> list[Edit]:
    """Reads the edits of an address, and raises `CritperiodError` for a malformed one."""
    edits = []
    for item in filter(None, text.split(",")):
        parts = item.split(":")
        fields: dict[str, object] = dict(zip(("layer", "source", "strength"), parts, strict=False))
        for part in parts[3:]:
            if part == "x":
                fields["stream"] = "cross-sample"
            elif part.startswith("r"):
                fields["region"] = decode_region(part.removeprefix("r"))
            else:
                letter, numbers = part[:1], part[1:]
                name = {"h": "heads", "w": "words"}.get(letter, part)  # `Edit` refuses any other
                fields[name] = numbers.split(".")
        edits.append(Edit.parse(fields))
    return edits


def kind_of(edit: Edit) -> str:
    """Returns which of a site's two sliders an edit belongs on."""
    return "off" if edit.source in _ABLATIONS else "patch"


def in_force(edits: Sequence[Edit]) -> list[Edit]:
    """Returns the edits that change anything, by site; those of one site keep their order."""
    return sorted((edit for edit in edits if edit.strength), key=lambda edit: edit.site)


@memoized(size=64)
def _untouched_sliders(site: Site) -> list[Edit]:
    """Returns a site's ablation slider and its patching slider, both at 0."""
    sources = (kind[0] for kind in KINDS.values())
    return [Edit(layer=site.layer, stream=site.branch, source=s, strength=0) for s in sources]


def sites_by_layer(adapter: ModelAdapter) -> list[Site]:
    """Returns the model's sites in the order of the drawing's rows."""
    return sorted(adapter.sites, key=lambda site: site.layer)


def on_sliders(adapter: ModelAdapter, edits: Sequence[Edit]) -> list[Edit]:
    """Returns two sliders for each site, ablation first, set to those of `edits` that fit."""
    sliders = {
        (site, kind_of(edit)): edit
        for site in sites_by_layer(adapter)
        for edit in _untouched_sliders(site)
    }
    for edit in edits:
        slider = edit.site, kind_of(edit)
        if slider in sliders and _fits_a_slider(adapter, edit):
            sliders[slider] = edit.changed(strength=round(edit.strength * NOTCHES) / NOTCHES)
    return list(sliders.values())


def _fits_a_slider(adapter: ModelAdapter, edit: Edit) -> bool:
    return (
        edit.part == "cross"
        and edit.strength <= 1
        and not edit.region  # all sliders share one, which the page holds apart from them
        and edit.source in SOURCES
        and edit.source in adapter.sources
        and max(edit.heads or [0]) in adapter.heads
        and max(edit.words or [0]) < len(adapter.tokens)
    )
