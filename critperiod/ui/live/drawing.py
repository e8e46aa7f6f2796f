"""What the drawing of a model shows of a lab: its rows, what goes in, and what comes out."""

from collections.abc import Sequence
from html import escape

from critperiod.analysis.notation import decimal
from critperiod.charts.picture import Picture
from critperiod.spec.edit import DONOR_SOURCES, EditSource
from critperiod.spec.model import Site
from critperiod.ui.live.edits import Edits
from critperiod.ui.live.lab_view import LabView

_SOURCE_LABELS: dict[EditSource, str] = {
    "zero": "zeros",
    "mean": "the mean",
    "resample": "an unrelated picture",
    "partner": "other picture",
    "question": "other {text}",
    "donor": "donor",
    "aligned": "donor, aligned",
    "self": "itself (a control)",
    "shuffled": "donor, shuffled (a control)",
    "noise": "noise (a control)",
}


def source_labels(lab_view: LabView) -> dict[EditSource, str]:
    """Returns the few words by which a list names each source."""
    return {
        source: label.format(text=lab_view.text_name) for source, label in _SOURCE_LABELS.items()
    }


def describe_rows(sites: Sequence[Site]) -> list[dict[str, object]]:
    """Returns a row of the drawing for each site, as model_drawing.js takes it, with a name."""
    is_branched = any(site.branch != "in-sample" for site in sites)
    return [
        {
            "layer": layer,
            "name": f"Layer {layer} {branch}" if is_branched else f"Layer {layer}",
            "branch": branch if is_branched else None,
            "readsDictionary": branch == "cross-sample",
        }
        for layer, branch in sites
    ]


def input_html(lab_view: LabView, group: int) -> dict[str, str]:
    """Returns the HTML of what the model is given, by the name of its node in the drawing."""
    words = f"<small>{lab_view.text_name.capitalize()}</small>{escape(lab_view.wording(group))}"
    return {
        "picture": _figure(lab_view.pictures(group)[0], "Picture A"),
        "dictionary": f"<small>{lab_view.dictionary_name}</small>",
        "words": words,
    }


def source_html(lab_view: LabView, group: int) -> dict[EditSource, str]:
    """Returns, for each source, the HTML that stands for it in the drawing."""

    def draw(source: EditSource, meaning: str) -> str:
        if source == "partner":
            return _figure(lab_view.pictures(group)[1], "Picture B")
        if source == "question":
            return chip_html(lab_view.other_wording(group))
        is_donor = source in DONOR_SOURCES and source != "noise"
        return chip_html(lab_view.donor_name if is_donor else meaning)

    sources = lab_view.lab.adapter.sources
    return {source: draw(source, meaning) for source, meaning in sources.items()}


def output_html(lab_view: LabView, edits: Edits, group: int) -> str:
    """Returns what the model makes of the first picture and text: its answer, or else its score."""
    passes = [lab_view.group_pass(each, group) for each in ((), edits)]
    if passes[0].said:
        label, (old, new) = "Answer", (each.said[0] for each in passes)
    else:
        label, (old, new) = "Score", (decimal(each.scores[0, 0]) for each in passes)
    return f"<span>{label}: {change_html(old, new)}</span>"


def change_html(old: str, new: str) -> str:
    """Returns a value, followed by what it was before the edits if that differs."""
    change = f" <small>(was {escape(old)})</small>" if new != old else ""
    return f"<b>{escape(new)}</b>{change}"


def chip_html(words: str) -> str:
    """Returns a few words in a frame, to stand in the drawing where no picture does."""
    return f'<div class="drawing-chip" data-plug><small>{escape(words)}</small></div>'


def _figure(picture: Picture, name: str) -> str:
    label = f'role="img" aria-label="{name}"'
    return f"<figure data-plug>{picture.svg(label)}</figure>"
