"""Where an edit matters: many small edits, scored together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from critperiod.analysis.scores import group_metrics
from critperiod.probe.lab import Lab
from critperiod.spec.edit import Edit

DOSES = [step / 10 for step in range(11)]


def cell_edit(like: Edit, layer: int, by: str, index: int) -> Edit:
    """`like`, moved to one layer and narrowed to one of its `heads` or `words`."""
    return like.changed(layer=layer, **{by: (index,)})


def effect_cells(lab: Lab, like: Edit, groups: Sequence[int]) -> pd.DataFrame:
    """The change in mean margin for each layer × head and layer × word."""
    model = lab.model
    parts = {"heads": [f"head {head}" for head in model.heads], "words": model.tokens}
    cells = [
        (by, layer, index, part)
        for by, names in parts.items()
        for layer in model.layers
        for index, part in enumerate(names)
    ]
    variants = [[cell_edit(like, layer, by, index)] for by, layer, index, _ in cells]
    intact, *edited = _mean_margins(lab, [[], *variants], groups)
    rows = [(*cell, margin - intact) for cell, margin in zip(cells, edited, strict=True)]
    return pd.DataFrame(rows, columns=["by", "layer", "index", "part", "change"])


def dose_curves(lab: Lab, like: Edit, groups: Sequence[int]) -> pd.DataFrame:
    """The mean margin as the edit grows, in all layers at once and in each alone."""
    layers = list(lab.model.layers)
    places = {"all layers": layers} | {f"layer {layer}": [layer] for layer in layers}
    points = [(where, dose) for where in places for dose in DOSES]
    variants = [
        [like.changed(layer=layer, strength=dose) for layer in places[where]]
        for where, dose in points
    ]
    table = pd.DataFrame(points, columns=["where", "strength"])
    return table.assign(margin=_mean_margins(lab, variants, groups))


def _mean_margins(
    lab: Lab, variants: Sequence[Sequence[Edit]], groups: Sequence[int]
) -> np.ndarray:
    return np.asarray(group_metrics(lab.sweep(variants, groups))["margin"].mean(1))
