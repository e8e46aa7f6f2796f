"""What happens when a run has several values at one step. They are never averaged."""

import pandas as pd

from critperiod.analysis.notation import counted
from critperiod.curves.files import TRAINER_STATE
from critperiod.curves.runs import KEYS
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.summaries import NUMBER_OR_EMPTY
from critperiod.tables.table import Table, quote, quote_all

_TRAINER_SUMMARY = "train_runtime"  # Hugging Face's Trainer logs it once, as training ends


def without_repeats(values: pd.DataFrame, table: Table, notes: list[str]) -> pd.DataFrame:
    """Drops exact repeats and a Trainer's final evaluation. Refuses any other second value."""
    keys = [key for key in (*KEYS, "step", "at") if key in values]
    is_repeat = values.duplicated(keys)
    if not is_repeat.any():
        return values
    is_copy = values.duplicated([*keys, "value"])
    is_final = is_repeat & ~is_copy & _follows_training(table)[values["row"]].to_numpy()
    if (is_conflict := is_repeat & ~is_copy & ~is_final).any():
        second = values[is_conflict].iloc[:1]
        first = values.merge(second[keys]).iloc[0]
        raise _conflict(table, values, first, second.iloc[0])
    for is_left_out, noun, why in (
        (is_copy, "exact repeat", ""),
        (is_final, "final evaluation", " Training had ended, and had logged that step already."),
    ):
        if count := int(is_left_out.sum()):
            place = table.place(values["row"][is_left_out].iloc[0])
            notes.append(f"Left out {counted(count, noun)}, from {place}.{why}")
    return values[~is_repeat]


def _follows_training(table: Table) -> pd.Series:
    """Returns for each row whether a Trainer logged it after training.

    Such an `evaluate()` bears the last step, though it may test the best checkpoint or other data.
    """
    if not table.file_column or _TRAINER_SUMMARY not in table.frame:
        return pd.Series(False, range(len(table.frame)))
    frame = table.frame.reset_index(drop=True)
    files = frame[table.file_column]
    is_summary = frame[_TRAINER_SUMMARY].notna() & files.str.endswith(TRAINER_STATE)
    return is_summary.groupby(files).cummax()


def _conflict(
    table: Table, values: pd.DataFrame, first: pd.Series, second: pd.Series
) -> CritperiodError:
    """Returns the error about two values at one step. It asks only if a column could choose."""
    rows = [int(first["row"]), int(second["row"])]
    point = f"{quote(first['arm'])}, seed {first['seed']}, step {first['step']}"
    differing = [column for column in table.columns if len(set(table.labels(column, rows))) > 1]
    if not differing:
        return CritperiodError(f"two columns have {point}, with other values; keep one")
    both = f"{table.place(rows[0])} and {table.place(rows[1])} both have {point}"
    run_rows = values["row"][(values[KEYS] == first[KEYS]).all(axis=1)].tolist()
    # If only one column differs, it is the measure.
    if len(differing) == 1 or not any(_is_setting(table, c, rows, run_rows) for c in differing):
        return CritperiodError(f"{both}, with other values. Nothing is averaged: remove one")
    return AmbiguousInput(
        f"{both}, and differ in {quote_all(differing)}. Nothing is averaged: which rows count?",
        "where",
    )


def _is_setting(table: Table, column: str, rows: list[int], run_rows: list[int]) -> bool:
    """Whether a column is no measure: these rows have words there, or numbers that recur."""
    labels = table.labels(column, rows)
    if not all(map(NUMBER_OR_EMPTY.fullmatch, labels)):
        return True
    in_run = table.labels(column, run_rows)
    return all(in_run.count(label) > 1 for label in labels)
