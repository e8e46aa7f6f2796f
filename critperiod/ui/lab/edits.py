"""Edits in a URL and on sliders.

In a URL an edit is `LAYER:SOURCE:STRENGTH`, then any of `:h0.2` (heads), `:w1.4` (words) and `:x`
(the cross-sample stream). Commas separate edits.
"""

from collections.abc import Sequence

from critperiod.errors import CritperiodError
from critperiod.spec.edit import SOURCES, Edit, Source
from critperiod.spec.model import ModelSpec

ABLATIONS: tuple[Source, ...] = ("zero", "mean", "resample")
PATCHES = tuple(source for source in SOURCES if source not in ABLATIONS)
NOTCHES = 20  # steps of a slider


def encode(edits: Sequence[Edit]) -> str:
    def one(edit: Edit) -> str:
        parts = [str(edit.layer), edit.source, f"{edit.strength:g}"]
        for letter, numbers in (("h", edit.heads), ("w", edit.words)):
            parts += [letter + ".".join(map(str, numbers))] if numbers else []
        return ":".join(parts + ["x"] * (edit.stream == "cross-sample"))

    return ",".join(one(edit) for edit in edits if edit not in _at_rest(edit))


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


def in_force(edits: Sequence[Edit]) -> list[Edit]:
    """The edits that change anything, by place; those of one place keep their order."""
    return sorted((e for e in edits if e.strength), key=lambda edit: (edit.stream, edit.layer))


def _at_rest(place: Edit) -> list[Edit]:
    """The ablation and the patching slider of a layer, untouched."""
    sources = (ABLATIONS[0], PATCHES[0])
    return [Edit(layer=place.layer, stream=place.stream, source=s, strength=0) for s in sources]


def on_sliders(model: ModelSpec, edits: Sequence[Edit]) -> list[Edit]:
    """Two sliders for each stream and layer, ablation first, set to `edits`."""

    def slider(edit: Edit) -> tuple[str, int, bool]:
        return edit.stream, edit.layer, edit.source in ABLATIONS

    places = [Edit(layer=n, stream=stream) for stream in model.streams for n in range(model.layers)]
    sliders = {slider(edit): edit for place in places for edit in _at_rest(place)}
    for edit in edits:
        if slider(edit) not in sliders or max(edit.heads or [0]) >= model.heads:
            raise CritperiodError(f"this model has no such layer, head or stream: {encode([edit])}")
        notch = round(edit.strength * NOTCHES) / NOTCHES
        sliders[slider(edit)] = edit.model_copy(update={"strength": notch})
    return list(sliders.values())
