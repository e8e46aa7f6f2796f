"""The tables of a run: their columns, and their text.

A later format adds columns only at the end, so an older row is a newer one cut short.
"""

import csv
import io
import math
from collections.abc import Iterable, Sequence

from critperiod.spec.task import TASKS, Task

LAYER_COLUMNS = ["step", "layer", "fisher", "distance"]
FITTED = ["color_1", "color_2", "shape_1", "shape_2", "refit"]
PROBE_COLUMNS = ["layer", *FITTED, "own", *(f"{name}_shuffled" for name in FITTED), "refit_readout"]
COLOR_COLUMNS = ["color", "other", "text"]
LIKENESS_COLUMNS = ["seed", "step", "layer", "twin", "stranger"]


def metric_columns(task: Task) -> list[str]:
    return ["step", "split", "foil", *TASKS[task].metrics]


def encode_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        padded = [*row, *[math.nan] * (len(columns) - len(row))]
        writer.writerow(f"{v:.8g}" if isinstance(v, float) else v for v in padded)
    return text.getvalue().encode()
