"""Which column of a table has the steps, the arms and the seeds, and what to ask if none does."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from critperiod.curves.choices import CURVES, CurveChoices
from critperiod.curves.names import parse_paths, tensorboard_tag
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.roles import ColumnRoles
from critperiod.tables.table import Table, check_limit, quote, quote_all, tidy

LOGGER_STEP = "_step"  # Weights & Biases counts the calls of its logger there
TRACKER_COLUMN = re.compile(r"__M(IN|AX)$| - _\w+$")  # columns that Weights & Biases adds

_NUMBER = re.compile(r"[-−+]?[\d.,]*\d(e[-+]?\d+)?\s?%?", re.IGNORECASE)
_FRACTION = re.compile(r"[-−+]?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?\s?%?", re.IGNORECASE)


def role_columns(table: Table, choices: CurveChoices, against: str = "") -> dict[str, str]:
    """The column of each role, or an empty text. `against` names the column of the role `at`."""
    chosen = {"arm": choices.arm_column, "seed": choices.seed_column, "step": choices.step_column}
    roles = ColumnRoles(table, CURVES, chosen | {"at": against})
    taken = {role: "".join(roles.chosen.get(role, ())) for role in (*chosen, "at")}

    def telling(role: str) -> list[str]:
        """A setting that all files share, such as the model's name, tells no runs apart."""
        found = roles.named(role)
        return [
            c for c in found if not table.file_column or len(table.categories(c).categories) > 1
        ]

    # An id says nothing of a run's arm and seed, so a name comes first.
    taken["run"] = min(telling("run"), key=lambda name: tidy(name) == "runid", default="")
    is_by_pattern = choices.pattern and (taken["run"] or table.file_column)
    for role, found in (("arm", telling("arm")), ("seed", roles.named("seed"))):
        if role not in roles.chosen and not is_by_pattern:
            taken[role] = _only([name for name in found if tidy(name) == role] or found, role)
    taken["step"] = step_column(table, choices)
    if not taken["step"]:
        raise _ask_for_step(table, taken)
    return taken


def _only(found: list[str], role: str) -> str:
    if len(found) > 1:
        raise AmbiguousInput(f"which of {quote_all(found)} is the {role}?", f"{role}_column")
    return "".join(found)


def step_column(table: Table, choices: CurveChoices) -> str:
    """The column of steps, if any. Asks if several differ, unless the others count epochs."""
    roles = ColumnRoles(table, CURVES, {"step": choices.step_column})
    found = roles.chosen.get("step", roles.named("step"))
    if any(tidy(name) == "step" and name != LOGGER_STEP for name in found):
        found = [name for name in found if "epoch" not in tidy(name)]
    if len(found) > 1 and all(table.labels(name) == table.labels(found[0]) for name in found):
        return found[0]
    if len(found) > 1 and LOGGER_STEP in found:
        raise AmbiguousInput(
            f"which of {quote_all(found)} is the step? They differ, and {LOGGER_STEP} usually "
            "counts the calls of the logger.",
            "step_column",
        )
    return _only(found, "step")


def _ask_for_step(table: Table, taken: dict[str, str]) -> CritperiodError:
    free = free_columns(table, taken)
    numbered = [name for name in free if re.fullmatch(r"(step|epoch|iter)?\d+", tidy(name))]
    if len(numbered) > 2 and (taken["arm"] or taken["seed"]):
        return CritperiodError(
            f"the steps seem to be the names of columns: {quote_all(numbered)}. Give each run and "
            "step a row of its own, as pandas' melt does"
        )
    if len([name for name in free if has_numbers(table, name)]) < 2:
        return CritperiodError(
            "no column counts the steps, and a verdict needs each run's score at three of them. "
            f"{table.preview()}"
        )
    return AmbiguousInput(f"which column counts the steps? {table.preview()}", "step_column")


def free_columns(table: Table, taken: dict[str, str]) -> list[str]:
    """Those that have no role, and so may be measures or runs."""
    busy = {*taken.values(), table.file_column, "index"}
    return [
        name
        for name in table.columns
        if not (name in busy or table.is_index(name) or CURVES.role_of(name))
        and not TRACKER_COLUMN.search(name)
    ]


def has_numbers(table: Table, column: str) -> bool:
    looks = (table.labels(column, rows) for rows in (slice(100), slice(None)))
    return any(any(map(_NUMBER.fullmatch, labels)) for labels in looks)


def label_columns(table: Table, columns: Iterable[str]) -> list[str]:
    """Those that could tell arms or seeds apart: mostly filled, with repeats and no fractions."""
    labels = {name: table.categories(name) for name in columns}
    return [
        name
        for name, its in labels.items()
        if 1 < len(its.categories) <= len(its) / 2
        and np.mean(its == "") < 0.25
        and not any(map(_FRACTION.fullmatch, its.categories))
    ]


def spread_lists(table: Table, choices: CurveChoices) -> Table:
    """Where a row holds a run's steps as a list, gives each item a row of its own."""
    steps = [n for n in table.frame if CURVES.role_of(str(n)) == "step" or n == choices.step_column]
    if steps and not any(table.holds_lists(str(name)) for name in steps):
        return table
    sizes = {
        name: np.array([len(f) if isinstance(f, list) else -1 for f in table.values(name)])
        for name in map(str, table.frame)
        if name in table.columns and table.holds_lists(name)
    }
    if not sizes:
        return table
    if not steps and not any(_may_count(table, name) for name in sizes):
        raise CritperiodError(
            f"its lists, such as {quote(next(iter(sizes)))}, have scores but no steps. Give each "
            "run a list of steps beside its scores, with its arm and its seed"
        )
    leader = next(
        (name for name in sizes if name in steps), max(sizes, key=lambda n: sum(sizes[n]))
    )
    counts = np.maximum(sizes[leader], 0)
    check_limit(counts.sum(), CURVES.max_rows, "rows")
    spread = table.take(np.repeat(np.arange(len(counts)), counts))
    items = {}
    for name, its in sizes.items():
        if (fits := np.maximum(its, 0) == counts).all():
            lists = (field for field in table.values(name) if isinstance(field, list))
            items[name] = pd.Series([item for field in lists for item in field], dtype=object)
        elif name == choices.metric or fits.mean() > 0.5:
            raise CritperiodError(
                f"{table.place(int(fits.argmin()))}: the lists {quote(name)} and {quote(leader)} "
                "differ in length, so the step of each value is not known"
            )
    if not counts.any():
        raise CritperiodError(f"the lists {quote(leader)} are empty")
    return replace(spread, frame=spread.frame.assign(**items))


def _may_count(table: Table, column: str) -> bool:
    """Whether a column's first list could have the steps: as rising numbers, or within objects."""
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
    lacking = is_absent.groupby(table.frame[table.file_column]).transform("all")
    return _without_files(table, lacking, f"with no {quote(column)}")


def keep_files_that_fit(table: Table, pattern: str) -> Table:
    """Of joined files, keeps those whose path fits the pattern, and notes the others."""
    if not (table.file_column and pattern):
        return table
    files = table.frame[table.file_column]
    odd = [path for path, run in parse_paths(files.unique(), pattern).items() if not run]
    return _without_files(table, files.isin(odd), "which the pattern does not fit")


def _without_files(table: Table, is_left_out: pd.Series, why: str) -> Table:
    """Drops these rows and the columns that only they had, unless no row would remain."""
    if not is_left_out.any() or is_left_out.all():
        return table
    paths = table.frame[table.file_column][is_left_out].unique().tolist()
    kept = table.take(np.flatnonzero(~is_left_out))
    frame = kept.frame.loc[:, ~kept.frame.isin([None]).all()]
    return replace(kept, frame=frame, notes=[*table.notes, f"Left out {quote_all(paths)}, {why}."])
