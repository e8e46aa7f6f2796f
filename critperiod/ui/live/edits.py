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
KINDS = {"Ablate": _ABLATIONS, "Patch": [source for source in SOURCES if source not in _ABLATIONS]}
NOTCHES = 20  # steps of a slider

Edits = tuple[Edit, ...]


def encode(edits: Sequence[Edit]) -> str:
    def one(edit: Edit) -> str:
        parts = [str(edit.layer), edit.source, f"{edit.strength:g}"]
        for letter, numbers in (("h", edit.heads), ("w", edit.words)):
            parts += [letter + ".".join(map(str, numbers))] if numbers else []
        return ":".join(parts + ["x"] * (edit.stream == "cross-sample"))

    return ",".join(one(edit) for edit in edits if edit not in _at_rest(edit.site))


def describe_edits(edits: Sequence[Edit]) -> str:
    return f"Edits: {encode(edits).replace(',', ', ') or 'none'}."


def decode(text: str) -> list[Edit]:
    edits = []
    for item in filter(None, text.split(",")):
        parts = item.split(":")
        fields: dict[str, object] = dict(zip(("layer", "source", "strength"), parts, strict=False))
        for part in parts[3:]:
            if part == "x":
                fields["stream"] = "cross-sample"
            else:
                fields[{"h": "heads", "w": "words"}.get(part[:1], part)] = part[1:].split(".")
        edits.append(Edit.parse(fields))
    return edits


def kind_of(edit: Edit) -> str:
    return "Ablate" if edit.source in _ABLATIONS else "Patch"


def in_force(edits: Sequence[Edit]) -> list[Edit]:
    """The edits that change anything, by site; those of one site keep their order."""
    return sorted((edit for edit in edits if edit.strength), key=lambda edit: edit.site)


@memoized(size=64)
def _at_rest(site: Site) -> list[Edit]:
    """The ablation and the patching slider of a site, untouched."""
    sources = (kind[0] for kind in KINDS.values())
    return [Edit(layer=site.layer, stream=site.branch, source=s, strength=0) for s in sources]


def on_sliders(adapter: ModelAdapter, edits: Sequence[Edit]) -> list[Edit]:
    """Two sliders for each site, ablation first, set to those of `edits` that fit the model."""
    sliders = {(site, kind_of(edit)): edit for site in adapter.sites for edit in _at_rest(site)}
    for edit in edits:
        fits = max(edit.heads or [0]) in adapter.heads and edit.source in adapter.sources
        fits &= max(edit.words or [0]) < len(adapter.tokens) and edit.source in SOURCES
        fits &= edit.part == "cross" and edit.strength <= 1
        if fits and (slider := (edit.site, kind_of(edit))) in sliders:
            sliders[slider] = edit.changed(strength=round(edit.strength * NOTCHES) / NOTCHES)
    return list(sliders.values())
