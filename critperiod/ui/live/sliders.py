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
_TRY_THIS: dict[EditSource, str] = {
    "zero": "Blind the model",
    "partner": "Show it the other image",
    "donor": "Borrow the donor's eyes",
}
_LIMITS = (
    "An edit needs a layer, branch, source, heads and words that this model has. Each layer has "
    f"one ablation and then one patch, up to 100% in steps of {1 / NOTCHES:.0%}"
)


class SliderPosition(Spec):
    sliders: tuple[Edit, ...]


def show_sliders(lab_view: LabView, group: int, reruns: bool = False) -> Live[Edits]:
    """Its state is the edits in force. Ask for `reruns` if more than live parts depend on them."""
    lab, adapter = lab_view.lab, lab_view.lab.adapter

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
        after, before = (lab_view.group_pass(made, group).scores for made in (edits, ()))
        caption = f"{lab_view.credit(edits)} {lab_view.group_label(group)}{describe_edits(edits)}"
        return LiveFigure(
            lab_view.score_picture(group, after, before), lambda: _numbers(lab_view, edits), caption
        )

    def picture(edits: Edits) -> str:
        label = 'role="img" aria-label="The chosen group and its scores"'
        return draw(edits).picture.svg(label) + _speech(lab_view, edits, group)

    sliders = _read_sliders(adapter)
    live = Live(usable(sliders), read, reruns, lab_view.large)
    show_rows(
        live,
        sliders,
        [_refusals(lab, slider) for slider in sliders],
        meanings=dict(adapter.sources),
        heads=[f"head {head}" for head in adapter.heads],
        words=list(adapter.tokens),
        picture=live.part("picture", picture),
        set=live.part("set", lambda edits: _set_summary(lab_view, edits)),
    )
    live.offer_files("intervention", draw)
    return live


def show_preset_buttons(lab: AnyLab) -> None:
    """Buttons that set all the sliders at once."""
    for source, label in _TRY_THIS.items():
        if source in lab.adapter.sources:
            everywhere = [Edit(layer=layer, source=source) for layer in lab.layers]
            why_not = as_is(lab.refusal(everywhere[-1]))
            apply = partial(url.write, edits=encode(everywhere))
            st.button(label, help=why_not, disabled=bool(why_not), on_click=apply)
    st.button("Reset", on_click=url.write, kwargs={"edits": None}, type="tertiary")


def show_rows(
    live: Live[Any],
    sliders: Sequence[Edit],
    refusals: Sequence[Mapping[EditSource, str]] = (),
    **more: object,
) -> None:
    """The component. Given no more than `sliders`, it offers no choices and shows no scores."""
    branched = any(slider.stream != "in-sample" for slider in sliders)
    described = [
        {
            "action": kind_of(slider),
            "place": f"Layer {slider.layer}" + (f"\n{slider.stream}" if branched else ""),
            "refusals": refusals and refusals[index],
        }
        for index, slider in enumerate(sliders)
    ]
    columns = [_COLUMNS[kind] for kind in dict.fromkeys(map(kind_of, sliders))]
    position = [slider.model_dump() for slider in sliders]
    shown = {"sliders": described, "columns": columns, "position": position, "notches": NOTCHES}
    live.control("sliders", shown | more, js=_JS, css=_CSS)


def _read_sliders(adapter: ModelAdapter) -> list[Edit]:
    try:
        asked = decode(url.read("edits"))
    except CritperiodError as error:
        url.reject("edits", f"Those edits were set aside: {error}")
        return on_sliders(adapter, [])
    sliders = on_sliders(adapter, asked)
    if in_force(asked) != in_force(sliders):
        shown = encode(sliders)
        url.reject("edits", f"{_LIMITS}, so the page shows {shown or 'no edit'}.", shown)
    return sliders


def _refusals(lab: AnyLab, slider: Edit) -> dict[EditSource, str]:
    """For each source of this slider, why it cannot be used, or nothing."""
    offered = (source for source in KINDS[kind_of(slider)] if source in lab.adapter.sources)
    return {source: lab.refusal(slider.changed(source=source)) for source in offered}


def _speech(lab_view: LabView, edits: Edits, group: int) -> str:
    now, before = (lab_view.group_pass(made, group).said for made in (edits, ()))
    lines = (
        f"<div>Of {image} it says <b>{escape(said)}</b>"
        + (f" <small>was {escape(was)}</small></div>" if said != was else "</div>")
        for image, said, was in zip("AB", now, before, strict=False)
    )
    return f'<div class="said">{"".join(lines)}</div>' if now else ""


def _set_summary(lab_view: LabView, edits: Edits) -> str:
    old, new = (mean_metrics(lab_view.scores(made)) for made in ((), edits))
    passes = (f"{m} {percent(old[m])} → {percent(new[m])}" for m in ("text", "image", "group"))
    count = len(lab_view.lab.group_numbers)
    return (
        f"<div>{f'All {count} groups' if count > 1 else 'This group'}, before → after</div>"
        f'<div class="margin">margin {signed(old["margin"])} → {signed(new["margin"])}</div>'
        f"<div>{'&emsp;'.join(each.replace(' ', '&nbsp;') for each in passes)}</div>"
    )


def _numbers(lab_view: LabView, edits: Edits) -> pd.DataFrame:
    moments = {"before": (), "after": edits}
    tables = {when: score_table(lab_view.scores(made)) for when, made in moments.items()}
    return lab_view.sourced(pd.concat(tables, names=["when"]).reset_index(level=0), edits)
