"""The edits in words, for the caption of a figure."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from math import prod

from critperiod.analysis.notation import percent
from critperiod.spec.edit import Edit, EditSource
from critperiod.spec.typed import format_numbers
from critperiod.ui.live.lab_view import LabView

_ACTIONS: dict[EditSource, str] = {
    "zero": "switched off",
    "mean": "replaced by the mean",
    "resample": "replaced from an unrelated picture",
    "partner": "patched from the other picture",
    "question": "patched from the other {text}",
    "donor": "patched from the donor",
    "aligned": "patched from the aligned donor",
    "self": "patched from itself",
    "shuffled": "patched from the shuffled donor",
    "noise": "patched with noise",
}


def describe_edits(lab_view: LabView, edits: Sequence[Edit]) -> str:
    """Returns sentences that list the edits. Layers that are edited alike are named together."""
    layers_by_edit = defaultdict(list)
    for edit in edits:
        layers_by_edit[edit.changed(layer=0)].append(edit.layer)
    listed = "; ".join(_describe(lab_view, *each) for each in layers_by_edit.items())
    region = next((edit.region for edit in edits if edit.region), ())
    painted = f" Painted: {len(region)} of {prod(lab_view.lab.grid)} places." if region else ""
    return f"Edits: {listed or 'none'}.{painted}"


def _describe(lab_view: LabView, edit: Edit, layers: Collection[int]) -> str:
    """Returns a phrase such as "head 3 of layer 10 switched off at 60%"."""
    phrases = [f"{_numbered('head', edit.heads)} of"] if edit.heads else []
    if edit.stream == "cross-sample":
        phrases.append("the cross-sample branch of")
    phrases += _numbered("layer", layers), _ACTIONS[edit.source].format(text=lab_view.text_name)
    if edit.strength != 1:
        phrases.append(f"at {percent(edit.strength)}")
    if edit.words:
        tokens = lab_view.lab.adapter.tokens
        phrases.append("for " + ", ".join(f"“{tokens[word]}”" for word in edit.words))
    return " ".join(phrases)


def _numbered(noun: str, numbers: Collection[int]) -> str:
    return f"{noun}{'s' if len(numbers) > 1 else ''} {format_numbers(numbers).replace(',', ', ')}"
