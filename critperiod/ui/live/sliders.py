"""Sliders that ablate and patch each layer, with the scores following the thumb."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from critperiod.analysis.notation import percent, signed
from critperiod.analysis.scores import mean_metrics, score_table
from critperiod.charts.picture import Picture
from critperiod.errors import CritperiodError
from critperiod.probe.adapter import ModelAdapter
from critperiod.probe.base_lab import AnyLab
from critperiod.spec.base import Spec
from critperiod.spec.edit import Edit, EditSource
from critperiod.ui.live.edits import (
    KINDS,
    NOTCHES,
    Edits,
    decode,
    describe_edits,
    encode,
    in_force,
    kind_of,
    on_sliders,
)
from critperiod.ui.live.lab_view import LabView
from critperiod.ui.live.parts import Live, LiveFigure
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import memoized
from critperiod.ui.shared.page import as_is
from critperiod.widgets import ELEMENTS_JS, read_joined

_JS = read_joined(ELEMENTS_JS, Path(__file__).with_suffix(".js"))
_CSS = read_joined(Path(__file__).with_suffix(".css"))
_COLUMNS = {"Ablate": "Ablate: take the image away", "Patch": "Patch: put another in"}
_PRESETS: dict[EditSource, str] = {
    "zero": "Blind the model",
    "partner": "Show it the other image",
    "donor": "Borrow the donor's eyes",
}
_LIMITS = (
    "An edit needs a layer, branch, source, heads and words that this model has. Each layer has "
    f"one ablation and then one patch, up to 100% in steps of {1 / NOTCHES:.0%}"
)


class SliderPosition(Spec):
    """The sliders as the browser reports them."""

    sliders: tuple[Edit, ...]


def show_sliders(lab_view: LabView, group: int, reruns: bool = False) -> Live[Edits]:
    """Shows the sliders and a group's scores, and returns a `Live` of the edits in force.

    Pass `reruns` if more than live parts depend on the edits.
    """
    lab = lab_view.lab
    adapter = lab.adapter

    def usable(sliders: Sequence[Edit]) -> Edits:
        return tuple(slider for slider in sliders if slider.strength and not lab.refusal(slider))

    def read(position: Mapping[str, Any]) -> tuple[Edits, dict[str, str]]:
        given = SliderPosition.parse(position).sliders
        moved = on_sliders(adapter, given)
        if not Counter(given) <= Counter(moved):
            raise CritperiodError(f"The sliders have no such position. {_LIMITS}.")
        return usable(moved), {"edits": encode(moved)}

    @memoized(size=1)
    def draw(edits: Edits) -> LiveFigure[Picture]:
        before = lab_view.group_pass((), group).scores
        after = lab_view.group_pass(edits, group).scores
        caption = f"{lab_view.credit(edits)} {lab_view.group_label(group)}{describe_edits(edits)}"
        return LiveFigure(
            lab_view.score_picture(group, after, before), lambda: _numbers(lab_view, edits), caption
        )

    def picture(edits: Edits) -> str:
        label = 'role="img" aria-label="The chosen group and its scores"'
        return draw(edits).picture.svg(label) + _speech_html(lab_view, edits, group)

    sliders = _read_sliders(adapter)
    live = Live(usable(sliders), read, reruns, lab_view.large)
    show_slider_grid(
        live,
        sliders,
        [_refusals(lab, slider) for slider in sliders],
        meanings=dict(adapter.sources),
        heads=[f"head {head}" for head in adapter.heads],
        words=list(adapter.tokens),
        picture=live.add_part("picture", picture),
        set=live.add_part("set", lambda edits: _set_summary_html(lab_view, edits)),
    )
    live.offer_files("intervention", draw)
    return live


def show_preset_buttons(lab: AnyLab) -> None:
    """Shows buttons that set all the sliders at once."""
    for source, label in _PRESETS.items():
        if source in lab.adapter.sources:
            everywhere = [Edit(layer=layer, source=source) for layer in lab.layers]
            why_not = as_is(lab.refusal(everywhere[-1]))
            apply = partial(url.write, edits=encode(everywhere))
            st.button(label, help=why_not, disabled=bool(why_not), on_click=apply)
    st.button("Reset", on_click=url.write, kwargs={"edits": None}, type="tertiary")


def show_slider_grid(
    live: Live[Any],
    sliders: Sequence[Edit],
    refusals: Sequence[Mapping[EditSource, str]] = (),
    **lab_data: object,
) -> None:
    """Shows a slider for each edit.

    `refusals` says for each slider why a source cannot be used. `lab_data` is what sliders.js needs
    to offer sources, heads and words, and to show scores. Without them there are only the sliders.
    """
    branched = any(slider.stream != "in-sample" for slider in sliders)
    described = [
        {
            "action": kind_of(slider),
            "place": f"Layer {slider.layer}" + (f"\n{slider.stream}" if branched else ""),
            "refusals": refusals[index] if refusals else {},
        }
        for index, slider in enumerate(sliders)
    ]
    columns = [_COLUMNS[kind] for kind in dict.fromkeys(map(kind_of, sliders))]
    position = [slider.model_dump() for slider in sliders]
    data = {"sliders": described, "columns": columns, "position": position, "notches": NOTCHES}
    live.show_control("sliders", data | lab_data, js=_JS, css=_CSS)


def _read_sliders(adapter: ModelAdapter) -> list[Edit]:
    """Returns the sliders as the address has them, and rejects edits that they cannot show."""
    try:
        requested = decode(url.read("edits"))
    except CritperiodError as error:
        url.reject("edits", f"Those edits were set aside: {error}")
        return on_sliders(adapter, [])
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
        change = f" <small>was {escape(old)}</small>" if new != old else ""
        lines += f"<div>Of {image} it says <b>{escape(new)}</b>{change}</div>"
    return f'<div class="said">{lines}</div>' if lines else ""


def _set_summary_html(lab_view: LabView, edits: Edits) -> str:
    """Returns the metrics of all the lab's groups, before and after the edits."""
    before = mean_metrics(lab_view.scores(()))
    after = mean_metrics(lab_view.scores(edits))
    count = len(lab_view.lab.group_numbers)
    title = f"All {count} groups" if count > 1 else "This group"
    shares = "&emsp;".join(
        f"{metric} {percent(before[metric])} → {percent(after[metric])}".replace(" ", "&nbsp;")
        for metric in ("text", "image", "group")
    )
    return (
        f"<div>{title}, before → after</div>"
        f'<div class="margin">margin {signed(before["margin"])} → {signed(after["margin"])}</div>'
        f"<div>{shares}</div>"
    )


def _numbers(lab_view: LabView, edits: Edits) -> pd.DataFrame:
    """Returns every group's scores, before and after the edits."""
    tables = {
        "before": score_table(lab_view.scores(())),
        "after": score_table(lab_view.scores(edits)),
    }
    return lab_view.sourced(pd.concat(tables, names=["when"]).reset_index(level=0), edits)
