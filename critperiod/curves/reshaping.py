"""Gives a table of curves a row for each step, and leaves out the files that hold no such curve."""

from dataclasses import replace

import numpy as np
import pandas as pd

from critperiod.curves.choices import CURVES, CurveChoices
from critperiod.curves.names import parse_paths, tensorboard_tag
from critperiod.errors import CritperiodError
from critperiod.tables.table import Table, check_limit, quote, quote_all


def spread_lists(table: Table, choices: CurveChoices) -> Table:
    """Where a row holds a run's steps as a list, gives each item a row of its own."""
    steps = [n for n in table.frame if CURVES.role_of(str(n)) == "step" or n == choices.step_column]
    if steps and not any(table.holds_lists(str(name)) for name in steps):
        return table
    lengths = {
        name: np.array(
            [len(field) if isinstance(field, list) else 0 for field in table.values(name)]
        )
        for name in map(str, table.frame)
        if name in table.columns and table.holds_lists(name)
    }
    if not lengths:
        return table
    if not steps and not any(_may_hold_steps(table, name) for name in lengths):
        raise CritperiodError(
            f"its lists, such as {quote(next(iter(lengths)))}, have scores but no steps. Give each "
            "run a list of steps beside its scores, with its arm and its seed"
        )
    longest = max(lengths, key=lambda name: lengths[name].sum())
    step_list = next((name for name in lengths if name in steps), longest)
    counts = lengths[step_list]
    check_limit(counts.sum(), CURVES.max_rows, "rows")
    spread = table.take(np.repeat(np.arange(len(counts)), counts))
    items = {}
    for name in lengths:
        fits = lengths[name] == counts
        if fits.all():
            lists = (field for field in table.values(name) if isinstance(field, list))
            items[name] = pd.Series([item for field in lists for item in field], dtype=object)
        elif name == choices.metric or fits.mean() > 0.5:
            raise CritperiodError(
                f"{table.place(int(fits.argmin()))}: the lists {quote(name)} and "
                f"{quote(step_list)} differ in length, so the step of each value is not known"
            )
    if not counts.any():
        raise CritperiodError(f"the lists {quote(step_list)} are empty")
    return replace(spread, frame=spread.frame.assign(**items))


def _may_hold_steps(table: Table, column: str) -> bool:
    """Returns whether a column's first list could have steps: as rising numbers, or in objects."""
    items = next(field for field in table.values(column, slice(100)) if isinstance(field, list))
    are_numbers = all(isinstance(item, int | float) for item in items)
    return not are_numbers or items == sorted(set(items))


def tag_tensorboard_downloads(table: Table) -> Table:
    """Adds the column `tag` to curves from TensorBoard, whose file names say what they measure."""
    if not table.file_column or "tag" in table.frame:
        return table
    files = table.frame[table.file_column]
    tags = {path: tensorboard_tag(path) for path in files.unique()}
    frame = table.frame
    if table.columns == ["0", "1", "2", table.file_column]:  # its JSON has no names
        frame = frame.set_axis(["Wall time", "Step", "Value", table.file_column], axis=1)
    if "Value" not in frame or not all(tags.values()):
        return table
    return replace(table, frame=frame.assign(tag=files.map(tags)))


def keep_files_with(table: Table, column: str) -> Table:
    """Of joined files, keeps those that have this column, and notes the others."""
    if not table.file_column or column not in table.frame:
        return table
    is_absent = table.frame[column].isin([None])  # an empty field may be a diverged run's NaN
    if not is_absent.any():
        return table
    lacking = is_absent.groupby(table.frame[table.file_column]).transform("all")
    return _drop_files(table, lacking, f"with no {quote(column)}")


def keep_files_that_fit(table: Table, pattern: str) -> Table:
    """Of joined files, keeps those whose path fits the pattern, and notes the others."""
    if not (table.file_column and pattern):
        return table
    files = table.frame[table.file_column]
    unfitting = [path for path, run in parse_paths(files.unique(), pattern).items() if not run]
    return _drop_files(table, files.isin(unfitting), "which the pattern does not fit")


def _drop_files(table: Table, is_left_out: pd.Series, why: str) -> Table:
    """Drops these rows and the columns that only they had, unless no row would remain."""
    if not is_left_out.any() or is_left_out.all():
        return table
    paths = table.frame[table.file_column][is_left_out].unique().tolist()
    kept = table.take(np.flatnonzero(~is_left_out))
    frame = kept.frame.loc[:, ~kept.frame.isin([None]).all()]
    return replace(kept, frame=frame, notes=[*table.notes, f"Left out {quote_all(paths)}, {why}."])
