"""Sliders on the drawing of a model, with a headline and scores that follow the thumb."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from html import escape
from math import prod
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from critperiod.analysis.notation import percent, signed
from critperiod.analysis.scores import score_table
from critperiod.charts.picture import Picture
from critperiod.errors import CritperiodError
from critperiod.probe.adapter import ModelAdapter
from critperiod.probe.base_lab import AnyLab
from critperiod.spec.base import Spec
from critperiod.spec.edit import Edit, EditSource
from critperiod.spec.task import Metric
from critperiod.ui.live.caption import describe_edits
from critperiod.ui.live.drawing import (
    change_html,
    chip_html,
    describe_rows,
    input_html,
    output_html,
    source_html,
    source_labels,
)
from critperiod.ui.live.edits import (
    KINDS,
    NOTCHES,
    Edits,
    Region,
    decode,
    decode_region,
    encode,
    encode_region,
    in_force,
    kind_of,
    on_sliders,
    with_region,
)
from critperiod.ui.live.headline import describe_outcome
from critperiod.ui.live.lab_view import LabView
from critperiod.ui.live.maps import head_shades, place_shades
from critperiod.ui.live.parts import Live, LiveFigure
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import memoized
from critperiod.ui.shared.page import as_is
from critperiod.widgets import DRAWING_CSS, DRAWING_JS, ELEMENTS_JS, read_joined

_HERE = Path(__file__).parent
_SCRIPTS = "slider_choices.js", "region.js", "maps.js", "sliders.js"
_JS = read_joined(ELEMENTS_JS, DRAWING_JS, *(_HERE / name for name in _SCRIPTS))
_CSS = read_joined(DRAWING_CSS, _HERE / "sliders.css")
_ACTIONS = {"off": "Switch off", "patch": "Patch"}
_TITLES = {"off": "Switch off →", "patch": "← Patch"}
_PRESETS: dict[EditSource, str] = {
    "zero": "Blind the model",
    "partner": "Show it the other picture",
    "question": "Ask the other question",
    "donor": "Give it what {donor} sees",
}
_LIMITS = (
    "An edit needs a layer, branch, source, heads and words that this model has. Each layer has "
    "one slider that switches it off and then one that patches it, "
    f"up to 100% in steps of {1 / NOTCHES:.0%}"
)


class SliderPosition(Spec):
    """The sliders and the painted region, as the browser reports them."""

    sliders: tuple[Edit, ...]
    region: Region = ()


def show_sliders(lab_view: LabView, group: int, reruns: bool = False) -> Live[Edits]:
    """Shows the sliders and a group's scores, and returns a `Live` of the edits in force.

    Pass `reruns` if more than live parts depend on the edits.
    """
    lab = lab_view.lab
    adapter = lab.adapter

    def usable(sliders: Sequence[Edit], region: Region) -> Edits:
        moved = with_region([slider for slider in sliders if slider.strength], region)
        return tuple(edit for edit in moved if not lab.refusal(edit))

    def read(position: Mapping[str, Any]) -> tuple[Edits, dict[str, str]]:
        given = SliderPosition.parse(position)
        moved = on_sliders(adapter, given.sliders)
        if not Counter(given.sliders) <= Counter(moved):
            raise CritperiodError(f"The sliders have no such position. {_LIMITS}.")
        _check_region(lab, given.region)
        address = {"edits": encode(moved), "region": encode_region(given.region)}
        return usable(moved, given.region), address

    @memoized(size=1)
    def draw(edits: Edits) -> LiveFigure[Picture]:
        before = lab_view.group_pass((), group).scores if edits else None
        after = lab_view.group_pass(edits, group).scores
        caption = f"{lab_view.credit(edits)} {lab_view.group_label(group)}"
        caption += describe_edits(lab_view, edits)
        return LiveFigure(
            lab_view.score_picture(group, after, before), lambda: _numbers(lab_view, edits), caption
        )

    def picture(edits: Edits) -> str:
        label = 'role="img" aria-label="The chosen puzzle and its scores"'
        meaning = f'<div class="meaning">{lab_view.score_meaning}</div>'
        return draw(edits).picture.svg(label) + meaning + _speech_html(lab_view, edits, group)

    parts: dict[str, Callable[[Edits], str]] = {
        "picture": picture,
        "output": lambda edits: output_html(lab_view, edits, group),
        "set": lambda edits: _set_summary_html(lab_view, edits),
        "headline": lambda edits: (
            f"<span>{escape(describe_outcome(lab_view, edits, group))}</span>"
        ),
    }
    region = read_region(lab)
    sliders = _read_sliders(adapter, region)
    live = Live(usable(sliders, region), read, reruns, lab_view.large)
    live.add_task("heads", partial(head_shades, lab_view, group))
    live.add_task("places", partial(place_shades, lab_view, group))
    show_model(
        live,
        sliders,
        refusals=[_refusals(lab, slider) for slider in sliders],
        regionRefusals=[_refusals(lab, slider) for slider in with_region(sliders, (0,))],
        subject=str(hash((lab_view.key, group))),
        grid=lab.grid,
        region=region,
        labels=source_labels(lab_view),
        meanings=dict(adapter.sources),
        heads=len(adapter.heads),
        words=list(adapter.tokens),
        nodes=input_html(lab_view, group),
        sourceViews=source_html(lab_view, group),
        parts={name: live.add_part(name, draw) for name, draw in parts.items()},
    )
    live.offer_files("intervention", draw)
    if len(lab.group_numbers) > 1:
        live.show_note("other_metrics", partial(_describe_other_metrics, lab_view))
    return live


def show_preset_buttons(lab: AnyLab, *sources: EditSource, donor: str = "the donor") -> None:
    """Shows a button for each source, which sets all the sliders at once, and one that resets."""
    for source in sources:
        everywhere = [Edit(layer=layer, source=source) for layer in lab.layers]
        why_not = as_is(lab.refusal(everywhere[-1]))
        apply = partial(url.write, edits=encode(everywhere))
        label = _PRESETS[source].format(donor=as_is(donor))
        st.button(label, help=why_not, disabled=bool(why_not), on_click=apply)
    st.button("Reset", on_click=url.write, kwargs={"edits": None, "region": None}, type="tertiary")


def show_model(live: Live[Any], sliders: Sequence[Edit], **lab_data: object) -> None:
    """Shows the drawing of a model, with a slider for each edit.

    `lab_data` is what sliders.js needs to show a lab's pictures and scores, and to offer its
    sources, heads and words. Without it the drawing has only the layers and their sliders.
    """
    data = {
        "rows": describe_rows(list(dict.fromkeys(slider.site for slider in sliders))),
        "titles": {kind: _TITLES[kind] for kind in map(kind_of, sliders)},
        "actions": _ACTIONS,
        "nodes": {
            "picture": chip_html("Picture"),
            "words": "<small>Words</small>",
            "output": "<small>What it says</small>",
        },
        "position": [slider.model_dump() for slider in sliders],
        "notches": NOTCHES,
    }
    live.show_control("sliders", data | lab_data, js=_JS, css=_CSS)


def read_region(lab: AnyLab) -> Region:
    """Returns the places that the address holds as painted: its `region`, or that of its edits."""
    if not url.read("region"):
        with suppress(CritperiodError):  # `_read_sliders` tells what is wrong with the edits
            regions = (edit.region for edit in decode(url.read("edits")) if edit.region)
            return _check_region(lab, next(regions, ()))
        return ()
    try:
        return _check_region(lab, decode_region(url.read("region")))
    except CritperiodError as error:
        url.reject("region", f"That region was set aside: {error}")
        return ()


def _check_region(lab: AnyLab, region: Region) -> Region:
    """Returns the region, unless it lies beyond the lab's pictures."""
    if max(region, default=0) >= prod(lab.grid):
        raise CritperiodError(f"a picture has only the places 0 to {prod(lab.grid) - 1}")
    return region


def _read_sliders(adapter: ModelAdapter, region: Region) -> list[Edit]:
    """Returns the sliders as the address has them, and rejects edits that they cannot show."""
    try:
        requested = decode(url.read("edits"))
    except CritperiodError as error:
        url.reject("edits", f"Those edits were set aside: {error}")
        return on_sliders(adapter, [])
    requested = [edit.changed(region=None) if edit.region == region else edit for edit in requested]
    sliders = on_sliders(adapter, requested)
    if in_force(requested) != in_force(sliders):
        shown = encode(sliders)
        url.reject("edits", f"{_LIMITS}, so the page shows {shown or 'no edit'}.", shown)
    return sliders


def _refusals(lab: AnyLab, slider: Edit) -> dict[EditSource, str]:
    """Returns, for each source of a slider, why it cannot be used, or an empty text."""
    offered = (source for source in KINDS[kind_of(slider)] if source in lab.adapter.sources)
    return {source: lab.refusal(slider.changed(source=source)) for source in offered}


def _speech_html(lab_view: LabView, edits: Edits, group: int) -> str:
    """Returns what a model that talks says of each image, and what it said without the edits."""
    before = lab_view.group_pass((), group).said
    after = lab_view.group_pass(edits, group).said
    lines = ""
    for image, old, new in zip("AB", before, after, strict=False):
        lines += f"<div>Answer for {image}: {change_html(old, new)}</div>"
    return f'<div class="said">{lines}</div>' if lines else ""


def _set_summary_html(lab_view: LabView, edits: Edits) -> str:
    """Returns how all the lab's groups do, before and after the edits."""
    count = len(lab_view.lab.group_numbers)
    if count == 1:
        return ""  # its picture has them all
    passed, margin = _compare(lab_view, edits, "text"), _compare(lab_view, edits, "margin", signed)
    is_painted = any(edit.region for edit in edits)
    return (
        f'<div><b>All {count} puzzles: <span class="text">passed {passed}</span></b></div>'
        f'<div><span class="margin">margin {margin}</span></div>'
        + ("<div>The same places are painted in every puzzle.</div>" if is_painted else "")
    )


def _describe_other_metrics(lab_view: LabView, edits: Edits) -> str:
    image, group = _compare(lab_view, edits, "image"), _compare(lab_view, edits, "group")
    return f"Other measures of all the puzzles: image score {image}, group score {group}."


def _compare(
    lab_view: LabView, edits: Edits, metric: Metric, write: Callable[[float], str] = percent
) -> str:
    """Writes a metric of all the lab's groups, and where the edits take it."""
    before, after = (write(lab_view.metrics(each)[metric]) for each in ((), edits))
    return f"{before} → {after}" if edits else before


def _numbers(lab_view: LabView, edits: Edits) -> pd.DataFrame:
    """Returns every group's scores, before and after the edits."""
    tables = {
        "before": score_table(lab_view.scores(())),
        "after": score_table(lab_view.scores(edits)),
    }
    return lab_view.sourced(pd.concat(tables, names=["when"]).reset_index(level=0), edits)
