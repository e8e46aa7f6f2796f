"""Finds the run that each value belongs to: by its row, its file's path or its column's name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

import pandas as pd

from critperiod.charts.names import arm_label
from critperiod.curves.choices import CurveChoices
from critperiod.curves.columns import free_columns, label_columns
from critperiod.curves.names import (
    RunName,
    ask_for_pattern,
    check_time_stamps,
    describe_name,
    distinct_parts,
    parse_name,
    parse_paths,
)
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.summaries import SUMMARY
from critperiod.tables.table import Table, quote_all

MAX_ARMS = 100
MAX_SEEDS = 1000
KEYS = ["arm", "seed"]  # the columns that identify a run
WHOLE_SEED = r"\d{1,18}(\.0)?"

_NUMBERED_NAME = re.compile(r"(?=.*\d).*[^\W\d]")  # with both a letter and a digit


def runs_in(values: pd.DataFrame) -> set[tuple[str, Any]]:
    """Returns the arm and seed of each run that has a row."""
    return set(values[KEYS].drop_duplicates().itertuples(index=False, name=None))


def columns_of_runs(table: Table, taken: dict[str, str], pattern: str) -> dict[str, RunName]:
    """Returns the columns that are named after a run, as trackers export them, if there are any."""
    if taken["arm"] or taken["seed"] or taken["run"]:
        return {}
    runs = {name: run for name in free_columns(table, taken) if (run := parse_name(name, pattern))}
    if table.file_column:  # a column that several files have, such as top5, is a measure
        frame = table.frame
        runs = {
            column: run
            for column, run in runs.items()
            if column in frame and frame[table.file_column][frame[column].notna()].nunique() == 1
        }
    return runs if len(runs) > 1 else {}


def runs_of_rows(
    table: Table, taken: dict[str, str], choices: CurveChoices, notes: list[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Returns each row's arm and seed, and the columns that gave them.

    What has no column of its own is read from the runs' names or paths.
    """
    used = {role: taken[role] for role in KEYS if taken[role]}
    found = {role: pd.Series(table.categories(column)) for role, column in used.items()}
    if len(used) == len(KEYS):
        return _as_texts(found), used
    for column in _name_columns(table, taken, choices.pattern):
        names = pd.Series(table.categories(column))
        is_path = column == table.file_column
        if not (runs := _runs_from_names(names, is_path, choices.pattern, found)):
            continue
        if not (choices.pattern or used):
            check_time_stamps(runs)
        for index, role in enumerate(KEYS):
            found.setdefault(role, names.map({name: run[index] for name, run in runs.items()}))
        keys = _as_texts(found)
        notes.append(describe_name(names[0], *keys.iloc[0]))
        return keys, used | {"run": column}
    raise _ask_for_runs(table, taken, choices)


def _as_texts(labels: dict[str, pd.Series]) -> pd.DataFrame:
    """Returns each row's arm and seed as text. It converts each distinct label only once."""
    coded = {role: pd.Categorical(labels[role]) for role in KEYS}
    return pd.DataFrame(
        {role: each.categories.astype("str").take(each.codes) for role, each in coded.items()}
    )


def _name_columns(table: Table, taken: dict[str, str], pattern: str) -> list[str]:
    """Returns the columns that may hold the runs' names, the likeliest first."""
    has_key_column = any(taken[role] for role in KEYS)
    columns = []
    if taken["run"] and (pattern or not has_key_column):
        columns.append(taken["run"])
    if table.file_column:
        columns.append(table.file_column)
    if pattern or not (has_key_column or columns):
        # Names may also stand in a column with an unusual name, as the keys of a JSON object do.
        for column in label_columns(table, free_columns(table, taken)):
            if pattern or "seed" in table.labels(column, [0])[0].lower():
                columns.append(column)
    return columns


def _parse_each(names: Iterable[str], are_paths: bool, pattern: str) -> dict[str, RunName | None]:
    if are_paths:
        return parse_paths(names, pattern)
    return {name: parse_name(name, pattern) for name in names}


def _runs_from_names(
    names: pd.Series, is_path: bool, pattern: str, known: dict[str, pd.Series]
) -> dict[str, tuple[str, str]]:
    """Returns each name's arm and seed, or nothing unless every name gives what is not `known`."""
    distinct = names.cat.categories
    runs = _parse_each(distinct, is_path, pattern)
    parsed = {name: (run.whole_arm, run.seed) for name, run in runs.items() if run}
    all_parsed = len(parsed) == len(distinct)
    if pattern or not known or (all_parsed and "arm" in known):
        return parsed if all_parsed else {}
    parts = distinct_parts(distinct)
    if "arm" in known:  # a file for each seed
        numbers = {name: re.findall(r"\d+", part) for name, part in parts.items()}
        if any(len(found) != 1 for found in numbers.values()):
            return {}
        return {name: ("", found[0]) for name, found in numbers.items()}
    # A file for each arm, in which the number of blur_10 is no seed.
    seeds = names.map({name: seed for name, (_, seed) in parsed.items()})
    if all_parsed and seeds.astype(str).str.lstrip("0").equals(known["seed"].str.lstrip("0")):
        return parsed
    return {name: (part, "") for name, part in parts.items()}


def _ask_for_runs(table: Table, taken: dict[str, str], choices: CurveChoices) -> CritperiodError:
    """Returns the error for runs that cannot be told apart. It asks only what can be answered."""
    missing = [role for role in KEYS if not taken[role]]
    free = free_columns(table, taken)
    labels = label_columns(table, free)
    name_columns = [*filter(None, (taken["run"], table.file_column))]
    # If all these columns together leave many rows alike, no choice among them could help.
    identifying = [*filter(None, map(taken.get, (*KEYS, "step"))), *labels, *name_columns]
    identities = pd.DataFrame({column: table.categories(column) for column in identifying})
    candidates = [*labels, taken["run"]] if taken["run"] else labels
    could_be_columns = identities.duplicated().mean() < 0.4 and len(candidates) >= len(missing)
    options = [f"{role}_column" for role in missing] if could_be_columns else []
    if choices.pattern or len(missing) == len(KEYS):
        may_be_names = name_columns + labels if choices.pattern or not options else name_columns
        for column in may_be_names:
            if name := _unexplained_name(table, column, choices.pattern):
                return ask_for_pattern(name, choices.pattern, *options)
    if options:
        asked = (
            "columns have the arm and the seed"
            if len(missing) > 1
            else f"column has the {missing[0]}"
        )
        return AmbiguousInput(f"which {asked}? {table.preview()}", *options)
    if numbered := [name for name in free if choices.pattern and _NUMBERED_NAME.match(name)]:
        return ask_for_pattern(numbered[0], choices.pattern)
    missing_role = "arm" if missing == ["arm"] else "seed"
    may_be_one_run = not (labels or name_columns) and len(missing) == len(KEYS)
    advice = "If it is one run, give the files of all runs together. Otherwise add"
    return CritperiodError(
        f"no column or name tells each run's {missing_role}, so there is nothing to pair runs by. "
        f"{advice if may_be_one_run else 'Add'} a column {missing_role}, or give each run a file "
        f"or a column with a name like early-seed3. {table.preview()}"
    )


def _unexplained_name(table: Table, column: str, pattern: str) -> str:
    """Returns a name in the column that another pattern might explain, or an empty text."""
    names = table.categories(column).categories
    is_path = column == table.file_column
    runs = _parse_each(names, is_path, pattern)
    if not any(map(_NUMBERED_NAME.match, distinct_parts(names).values() if is_path else names)):
        return ""
    return str(next((name for name, run in runs.items() if not run), names[0]))


def checked_runs(
    values: pd.DataFrame, table: Table, choices: CurveChoices, notes: list[str]
) -> pd.DataFrame:
    """Returns the rows that belong to a run, with whole seeds as numbers. Refuses odd runs."""
    unnamed = {role: values[role] == "" for role in KEYS}
    for role, is_unnamed in unnamed.items():
        if len(rows := values["row"][is_unnamed & values["value"].notna()]):
            raise CritperiodError(f"{table.place(rows.iloc[0])} has no {role}")
    words = []
    if choices.totals is not False:
        words = list(filter(SUMMARY.fullmatch, values["seed"].unique()))
    if words:
        notes.append(
            f"Left out the rows whose seed is {quote_all(words, ' or ')}: they sum up others."
        )
    values = values[~(unnamed["arm"] | unnamed["seed"] | values["seed"].isin(words))]
    if pd.Series(values["seed"].unique()).str.fullmatch(WHOLE_SEED).all():
        values = with_integer_seeds(values)

    distinct = {role: values[role].unique().tolist() for role in KEYS}
    for role, limit in (("arm", MAX_ARMS), ("seed", MAX_SEEDS)):
        if (count := len(distinct[role])) > limit:
            raise CritperiodError(f"there are {count:,} {role}s, and the limit is {limit:,}")
    _check_arms_differ(distinct["arm"])
    return values


def with_integer_seeds(rows: pd.DataFrame) -> pd.DataFrame:
    """Converts seeds that all match `WHOLE_SEED` from texts to integers."""
    codes, seeds = pd.factorize(rows["seed"])
    return rows.assign(seed=seeds.str.removesuffix(".0").astype("int64")[codes])


def _check_arms_differ(arms: list[str]) -> None:
    """Refuses arms whose names differ only in case, or in how an accent is encoded."""
    displayed = {arm: unicodedata.normalize("NFC", arm_label(arm.casefold())) for arm in arms}
    counts = Counter(displayed.values())
    if alike := [arm for arm in arms if counts[displayed[arm]] > 1]:
        raise CritperiodError(
            f"the arms {quote_all(alike)} look alike; spell them alike, or rename one"
        )
