"""Which run each value belongs to: by its row's columns, its file's path or its column's name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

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

MAX_ARMS, MAX_SEEDS = 100, 1000
KEYS = ["arm", "seed"]
WHOLE_SEED = r"\d{1,18}(\.0)?"

_NUMBERED_NAME = re.compile(r"(?=.*\d).*[^\W\d]")  # with both a letter and a digit


def columns_of_runs(table: Table, taken: dict[str, str], pattern: str) -> dict[str, RunName]:
    """The columns that are named after a run, as trackers export them; none if rows are runs."""
    if taken["arm"] or taken["seed"] or taken["run"]:
        return {}
    runs = {name: run for name in free_columns(table, taken) if (run := parse_name(name, pattern))}
    if table.file_column:  # a column that several files have, such as top5, is a measure
        files, frame = table.frame[table.file_column], table.frame
        runs = {
            c: run
            for c, run in runs.items()
            if c in frame and files[frame[c].notna()].nunique() == 1
        }
    return runs if len(runs) > 1 else {}


def runs_of_rows(
    table: Table, taken: dict[str, str], choices: CurveChoices, notes: list[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Each row's arm and seed, and the columns that gave them. Names supply what columns lack."""
    used = {role: taken[role] for role in KEYS if taken[role]}
    found = {role: pd.Series(table.categories(column)) for role, column in used.items()}
    if len(used) == len(KEYS):
        return pd.DataFrame(found).astype("str"), used
    naming = [taken["run"] if choices.pattern or not used else "", table.file_column]
    if choices.pattern or not (used or any(naming)):  # such as the keys of a JSON object
        labels = label_columns(table, free_columns(table, taken))
        naming += [
            c for c in labels if choices.pattern or "seed" in table.labels(c, [0])[0].lower()
        ]
    for column in filter(None, naming):
        names = pd.Series(table.categories(column))
        is_path = column == table.file_column
        if not (runs := _read_names(names, is_path, choices.pattern, found)):
            continue
        if not (choices.pattern or used):
            check_time_stamps(runs)
        for index, role in enumerate(KEYS):
            found.setdefault(role, names.map({name: run[index] for name, run in runs.items()}))
        keys = pd.DataFrame(found)[KEYS].astype("str")
        notes.append(describe_name(names[0], *keys.iloc[0]))
        return keys, used | {"run": column}
    raise _ask_for_runs(table, taken, choices)


def _parse_each(names: Iterable[str], are_paths: bool, pattern: str) -> dict[str, RunName | None]:
    if are_paths:
        return parse_paths(names, pattern)
    return {name: parse_name(name, pattern) for name in names}


def _read_names(
    names: pd.Series, is_path: bool, pattern: str, known: dict[str, pd.Series]
) -> dict[str, tuple[str, str]]:
    """The arm and seed of each name; nothing unless every name gives what is not `known`."""
    each = names.cat.categories
    runs = _parse_each(each, is_path, pattern)
    read = {name: (run.whole_arm, run.seed) for name, run in runs.items() if run}
    is_whole = len(read) == len(each)
    if pattern or not known or (is_whole and "arm" in known):
        return read if is_whole else {}
    parts = distinct_parts(each)
    if "arm" in known:  # a file for each seed
        numbers = {name: re.findall(r"\d+", part) for name, part in parts.items()}
        is_clear = all(len(its) == 1 for its in numbers.values())
        return {name: ("", its[0]) for name, its in numbers.items()} if is_clear else {}
    # A file for each arm, in which the number of blur_10 is no seed.
    seeds = names.map({name: seed for name, (_, seed) in read.items()})
    if is_whole and seeds.astype(str).str.lstrip("0").equals(known["seed"].str.lstrip("0")):
        return read
    return {name: (part, "") for name, part in parts.items()}


def _ask_for_runs(table: Table, taken: dict[str, str], choices: CurveChoices) -> CritperiodError:
    """Asks only for what the table can answer, and otherwise says what it lacks."""
    missing, free = [role for role in KEYS if not taken[role]], free_columns(table, taken)
    labels = label_columns(table, free)
    naming = [*filter(None, (taken["run"], table.file_column))]
    telling = [*filter(None, map(taken.get, (*KEYS, "step"))), *labels, *naming]
    are_told_apart = (
        pd.DataFrame({c: table.categories(c) for c in telling}).duplicated().mean() < 0.4
    )
    could_be_columns = are_told_apart and len(labels) + bool(taken["run"]) >= len(missing)
    options = [f"{role}_column" for role in missing] if could_be_columns else []
    if choices.pattern or len(missing) == len(KEYS):
        for column in naming + (labels if choices.pattern or not options else []):
            if odd := _odd_name(table, column, choices.pattern):
                return ask_for_pattern(odd, choices.pattern, *options)
    if options:
        asked = (
            "columns have the arm and the seed"
            if len(missing) > 1
            else f"column has the {missing[0]}"
        )
        return AmbiguousInput(f"which {asked}? {table.preview()}", *options)
    if numbered := [name for name in free if choices.pattern and _NUMBERED_NAME.match(name)]:
        return ask_for_pattern(numbered[0], choices.pattern)
    lacking = "arm" if missing == ["arm"] else "seed"
    may_be_one_run = not (labels or naming) and len(missing) == len(KEYS)
    advice = "If it is one run, give the files of all runs together. Otherwise add"
    return CritperiodError(
        f"no column or name tells each run's {lacking}, so there is nothing to pair runs by. "
        f"{advice if may_be_one_run else 'Add'} a column {lacking}, or give each run a file or a "
        f"column with a name like early-seed3. {table.preview()}"
    )


def _odd_name(table: Table, column: str, pattern: str) -> str:
    """A name in the column that a pattern might explain, though this one does not."""
    names = table.categories(column).categories
    is_path = column == table.file_column
    runs = _parse_each(names, is_path, pattern)
    if not any(map(_NUMBERED_NAME.match, distinct_parts(names).values() if is_path else names)):
        return ""
    return str(next((name for name, run in runs.items() if not run), names[0]))


def checked_runs(
    values: pd.DataFrame, table: Table, choices: CurveChoices, notes: list[str]
) -> pd.DataFrame:
    """The rows that belong to a run, with whole seeds as numbers. Refuses arms that look alike."""
    unnamed = {role: values[role] == "" for role in KEYS}
    for role, lacking in unnamed.items():
        if len(rows := values["row"][lacking & values["value"].notna()]):
            raise CritperiodError(f"{table.place(rows.iloc[0])} has no {role}")
    words = [seed for seed in values["seed"].unique() if SUMMARY.fullmatch(seed)]
    if words := words if choices.totals is not False else []:
        notes.append(
            f"Left out the rows whose seed is {quote_all(words, ' or ')}: they sum up others."
        )
    values = values[~(unnamed["arm"] | unnamed["seed"] | values["seed"].isin(words))]
    codes, seeds = pd.factorize(values["seed"])
    if seeds.str.fullmatch(WHOLE_SEED).all():
        values = values.assign(seed=seeds.str.removesuffix(".0").astype("int64")[codes])

    for role, most in (("arm", MAX_ARMS), ("seed", MAX_SEEDS)):
        if (count := values[role].nunique()) > most:
            raise CritperiodError(f"there are {count:,} {role}s, and the limit is {most:,}")
    arms = values["arm"].unique().tolist()
    looks = {arm: unicodedata.normalize("NFC", arm_label(arm.casefold())) for arm in arms}
    counts = Counter(looks.values())
    if alike := [arm for arm in arms if counts[looks[arm]] > 1]:
        raise CritperiodError(
            f"the arms {quote_all(alike)} look alike; spell them alike, or rename one"
        )
    return values
