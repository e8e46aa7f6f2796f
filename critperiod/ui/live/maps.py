"""Maps of the heads and places that carry an answer, computed step by step for the drawing."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from critperiod.analysis.notation import signed
from critperiod.analysis.scores import group_metrics
from critperiod.probe.effects import Axis
from critperiod.spec.base import Spec
from critperiod.spec.edit import Edit, EditSource
from critperiod.ui.live.edits import Region, sites_by_layer, with_region
from critperiod.ui.live.lab_view import LabView
from critperiod.ui.shared.turns import model_turn

# A change gets the full shade only if it reaches this share of the margin, or this absolute size.
_SMALLEST_FULL_SHADE = 0.05


class EffectMap:
    """What an edit does in each head or word. It is an estimate that each `refine` improves.

    `table` is the latest one of `BaseLab.effects`, and is empty before the first `refine`.
    `start` returns those tables, and is called again after a step has failed.
    """

    def __init__(self, start: Callable[[], Iterator[pd.DataFrame]], large: bool) -> None:
        self.table = pd.DataFrame()
        self.is_done = False
        self._start, self._tables, self._large = start, start(), large
        self._lock = threading.Lock()  # the page and the route may both be refining it

    def refine(self) -> pd.DataFrame:
        """Takes one more step, unless all values are exact, and returns the table."""
        with self._lock:
            if not self.is_done:
                try:
                    with model_turn(self._large, background=True):
                        self.table = next(self._tables)
                except Exception:
                    self._tables = self._start()  # an error ends a generator
                    raise
                self.is_done = bool(self.table["exact"].all())
            return self.table


def effect_map_of(
    lab_view: LabView, template: Edit, groups: tuple[int, ...], by: Axis = "heads"
) -> EffectMap:
    """Returns the map of `template` in every layer, as far as it has been refined."""
    lab = lab_view.lab

    def start() -> EffectMap:
        edits = [template.changed(layer=layer) for layer in lab.layers]
        return EffectMap(partial(lab.effects, edits, groups, by), lab_view.large)

    return lab_view.maps.get((template, groups), start, slot=by)


class MapRequest(Spec):
    """The patch that the browser wants mapped."""

    source: EditSource
    region: Region = ()


def head_shades(lab_view: LabView, group: int, request: Mapping[str, Any]) -> dict[str, object]:
    """Refines the map of the heads by a step, and returns it as model_drawing.js takes it."""
    lab, asked = lab_view.lab, MapRequest.parse(request)
    templates = [Edit(layer=0, source=asked.source, stream=branch) for branch in lab.branches]
    maps = {
        template.stream: effect_map_of(lab_view, template, (group,))
        for template in with_region(templates, asked.region)
        if not lab.refusal(template.changed(layer=lab.layers[-1]))
    }
    if not maps:
        return {"rows": None, "isDone": True}
    table = pd.concat(each.refine().assign(branch=branch) for branch, each in maps.items())
    margin = float(group_metrics(lab_view.group_pass((), group).scores)["margin"])
    shades = _shades(table["change"].to_numpy(), margin)
    rows: dict[tuple[int, str], list[object]] = {site: [] for site in sites_by_layer(lab.adapter)}
    for entry, shade in zip(table.to_dict("records"), shades, strict=True):
        about = "" if entry["exact"] else "an estimated "
        text = f"changes the margin by {about}{signed(entry['change'])}"
        head = {"shade": shade, "isEstimate": not entry["exact"], "text": text}
        rows[entry["layer"], entry["branch"]].append(head)
    return {"rows": list(rows.values()), "isDone": all(each.is_done for each in maps.values())}


def place_shades(lab_view: LabView, group: int, request: Mapping[str, Any]) -> dict[str, object]:
    """Returns how much each place of picture A carries its answer, from 0 to 1, by one gradient.

    The map covers the whole picture, whatever is painted, and sums over the layers. A place whose
    patch would help the true answer gets 0.
    """
    lab, source = lab_view.lab, MapRequest.parse(request).source
    everywhere = [
        Edit(layer=layer, stream=branch, source=source) for layer, branch in lab.adapter.sites
    ]
    edits = [edit for edit in everywhere if not lab.refusal(edit.changed(region=(0,)))]

    def estimate() -> Sequence[float] | None:
        with model_turn(lab_view.large, background=True):
            places = lab.estimate(edits, [group]).places if edits else None
        if places is None:
            return None
        return [max(0.0, shade) for shade in _shades(places[:, 0].sum(0).ravel(), 0)]

    return {"places": lab_view.maps.get((source, group), estimate, slot="places"), "isDone": True}


def _shades(changes: np.ndarray, margin: float) -> list[float]:
    """Scales changes of the margin to between -1 and 1. A loss gets a positive shade."""
    changes = np.nan_to_num(changes, posinf=0, neginf=0)
    limit = max(_SMALLEST_FULL_SHADE * max(1, abs(margin)), np.abs(changes).max())
    return [round(float(-change / limit), 3) for change in changes]
