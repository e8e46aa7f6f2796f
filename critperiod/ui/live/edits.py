"""Edits in a URL and on sliders.

In a URL an edit is `LAYER:SOURCE:STRENGTH`, then any of `:h0.2` (heads), `:w1.4` (words) and `:x`
(the cross-sample branch). Commas separate edits.
"""

from collections.abc import Sequence

from critperiod.probe.adapter import ModelAdapter
from critperiod.spec.edit import SOURCES, Edit, EditSource
from critperiod.spec.model import Site
from critperiod.ui.shared.cache import memoized

_ABLATIONS: list[EditSource] = ["zero", "mean", "resample"]
KINDS = {"off": _ABLATIONS, "patch": [source for source in SOURCES if source not in _ABLATIONS]}
NOTCHES = 20  # steps of a slider

Edits = tuple[Edit, ...]


def encode(edits: Sequence[Edit]) -> str:
    """Writes edits for the address, leaving out sliders that are untouched."""
    return ",".join(_encode_one(e) for e in edits if e not in _untouched_sliders(e.site))


def _encode_one(edit: Edit) -> str:
    parts = [str(edit.layer), edit.source, f"{edit.strength:g}"]
    for letter, numbers in (("h", edit.heads), ("w", edit.words)):
        if numbers:
            parts.append(letter + ".".join(map(str, numbers)))
    if edit.stream == "cross-sample":
        parts.append("x")
    return ":".join(parts)


def describe_edits(edits: Sequence[Edit]) -> str:
    """Returns a caption's sentence that lists the edits."""
    return f"Edits: {encode(edits).replace(',', ', ') or 'none'}."


def decode(text: str) -> list[Edit]:
    """Reads the edits of an address, and raises `CritperiodError` for a malformed one."""
    edits = []
    for item in filter(None, text.split(",")):
        parts = item.split(":")
        fields: dict[str, object] = dict(zip(("layer", "source", "strength"), parts, strict=False))
        for part in parts[3:]:
            if part == "x":
                fields["stream"] = "cross-sample"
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


def on_sliders(adapter: ModelAdapter, edits: Sequence[Edit]) -> list[Edit]:
    """Returns two sliders for each site, ablation first, set to those of `edits` that fit."""
    sliders = {
        (site, kind_of(edit)): edit
        for site in sorted(adapter.sites)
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
        and edit.source in SOURCES
        and edit.source in adapter.sources
        and max(edit.heads or [0]) in adapter.heads
        and max(edit.words or [0]) < len(adapter.tokens)
    )
