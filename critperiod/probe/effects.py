"""Where an edit matters: many small edits, scored together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from critperiod.analysis.scores import group_metrics
from critperiod.probe.adapter import Variants
from critperiod.probe.base_lab import AnyLab
from critperiod.spec.edit import Edit

DOSES = [step / 10 for step in range(11)]


def entry_edit(template: Edit, layer: int, by: str, index: int) -> Edit:
    """Returns `template`, moved to one layer and narrowed to one of its `heads` or `words`."""
    return template.changed(layer=layer, **{by: (index,)})


def effect_entries(
    lab: AnyLab,
    template: Edit,
    groups: Sequence[int],
    layers: Sequence[int] = (),
    axes: Sequence[str] = ("heads", "words"),
) -> pd.DataFrame:
    """Returns the change in mean margin for each layer × head and layer × word.

    Each entry is `template`, narrowed to that place. By default all layers are measured.
    """
    parts = {"heads": [f"head {head}" for head in lab.adapter.heads], "words": lab.adapter.tokens}
    entries = [
        (by, layer, index, part)
        for by in axes
        for layer in layers or lab.layers
        for index, part in enumerate(parts[by])
    ]
    variants = [[entry_edit(template, layer, by, index)] for by, layer, index, _ in entries]
    intact, *edited = _mean_margins(lab, [[], *variants], groups)
    rows = [(*entry, margin - intact) for entry, margin in zip(entries, edited, strict=True)]
    return pd.DataFrame(rows, columns=["by", "layer", "index", "part", "change"])


def dose_curves(lab: AnyLab, template: Edit, groups: Sequence[int]) -> pd.DataFrame:
    """Returns the mean margin as the edit grows, in all layers at once and in each alone."""
    places = {"all layers": lab.layers} | {f"layer {n}": [n] for n in lab.layers}
    points = [(where, dose) for where in places for dose in DOSES]
    variants = [
        [template.changed(layer=layer, strength=dose) for layer in places[where]]
        for where, dose in points
    ]
    table = pd.DataFrame(points, columns=["where", "strength"])
    return table.assign(margin=_mean_margins(lab, variants, groups))


def _mean_margins(lab: AnyLab, variants: Variants, groups: Sequence[int]) -> np.ndarray:
    return np.asarray(group_metrics(lab.sweep(variants, groups))["margin"].mean(1))
