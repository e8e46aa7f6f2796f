"""The maps that `critperiod intervene --map` prints."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from critperiod.analysis.notation import decimal
from critperiod.cli.common import print_json, print_text, progress_bar
from critperiod.probe.base_lab import AnyLab
from critperiod.probe.effects import Axis
from critperiod.spec.edit import Edit

_ESTIMATED = "estimated from one gradient"


def print_effects(
    lab: AnyLab, edits: Sequence[Edit], by: Axis, *, estimate: bool, as_json: bool
) -> None:
    """Prints the change in margin that the edits make in each head or word alone."""
    tables = lab.effects(edits, by=by)
    table = next(tables)
    if not estimate:
        with progress_bar() as show:
            for table in tables:
                show("Measuring", int(table["exact"].sum()), len(table))
    if as_json:
        entries = table[["layer", "index", "part", "change"]].to_dict("records")
        print_json({"map": by, "exact": not estimate, "entries": entries})
        return
    changes = table.pivot(index="layer", columns="index", values="change")
    names = table.groupby("index")["part"].first()
    changes.columns = pd.Index(
        [f"{n} {name}" if by == "words" else name for n, name in names.items()]
    )
    print_text(f"Change in margin, layers × {by}, {_ESTIMATED if estimate else 'exact'}:")
    print_text(_as_text(changes.rename(index="layer {}".format)))


def print_places(lab: AnyLab, edits: Sequence[Edit], *, as_json: bool) -> None:
    """Prints the estimated change that the edits make in each place alone, for both pictures."""
    lab.check(
        [edit.changed(region=edit.region or (0,)) for edit in edits]
    )  # says why there is none
    by_layer = lab.estimate(edits).places
    assert by_layer is not None
    places = by_layer.sum(0)
    if as_json:
        print_json({"map": "places", "exact": False, "grid": lab.grid, "change": places.tolist()})
        return
    rows, columns = lab.grid
    print_text(f"Change in each picture's lead, by place, {_ESTIMATED}.")
    print_text("A place's number is that before its row, plus that above its column.")
    for side, changes in zip("AB", places, strict=True):
        table = pd.DataFrame(changes, np.arange(rows) * columns)
        print_text(f"\nPicture {side}\n{_as_text(table)}")


def _as_text(table: pd.DataFrame) -> str:
    return table.rename_axis(None).to_string(float_format=decimal)
