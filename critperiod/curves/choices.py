"""What a user says about her curves, and the columns that such a table usually has."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations, pairwise
from typing import Annotated, ClassVar, Literal, TypedDict

from pydantic import BeforeValidator, Field

from critperiod.errors import AmbiguousInput
from critperiod.tables.choices import ColumnName, TableChoices
from critperiod.tables.table import Layout, quote

_SETTING = r"((params|config|hparams)[./])?"
CURVES = Layout(
    {
        "arm": f"{_SETTING}(arm|condition|group|variant|treatment|method)",
        "seed": f"{_SETTING}((random)?seed|rep|repeat|replicate|trial)",
        "step": "(train(er)?/)?(global|training)?(step|update|iteration|iter|epoch)s?",
        "run": "run(name|id)?|(dir)?name",
        "clock": "walltime|timestamp|runtime",
    },
    telling=("arm", "seed", "step"),
    advice="Curves need a step, a measure, and each run's arm and seed.",
    max_rows=2_000_000,
    numbered=("seed", "step"),  # so an arm may be called mean
    essential="step",
)
READINGS = ("blocks", "tail", "extension")

_STEP = re.compile(
    r"(?P<digits>[1-9]\d{0,2}(,\d{3})+|(?!0\d)\d+|(?=\.\d))(?P<decimals>(\.\d*)?(e[-+]?\d+)?)"
    r"(?P<unit>[km]?)",
    re.IGNORECASE,
)
_EXPONENTS = {"": "", "k": "e3", "m": "e6"}
_MOST_PIECES = 15  # three numbers of five groups of digits each


def _split_names(given: object) -> object:
    """Splits text as a line of CSV, so that a name with a comma can stand in quotes."""
    if not isinstance(given, str):
        return given
    rows = csv.reader(given.splitlines(), skipinitialspace=True)
    return [name.strip() for row in rows for name in row]


def _split_steps(given: object) -> object:
    """Reads three steps as people type them or an axis prints them: 800, 1,400, 10k.

    A comma may part two steps or the thousands of one, so every way to part them is tried.
    """
    if not isinstance(given, str):
        return given
    if not (pieces := re.findall(r"[^\s,;()\[\]]+", given)):
        return ()
    ways = []
    for cuts in combinations(range(1, min(len(pieces), _MOST_PIECES)), len(READINGS) - 1):
        with suppress(ValueError):
            steps = [_step(",".join(pieces[a:b])) for a, b in pairwise((0, *cuts, len(pieces)))]
            ways += [steps] if steps == sorted(set(steps)) else []
    if len(ways) != 1:
        raise AmbiguousInput(
            f"{quote(given)} is not three steps, each later than the one before. Write them as "
            "600, 800, 1400.",
            "readings",
        )
    return ways[0]


def _step(text: str) -> float:
    if not (found := _STEP.fullmatch(text)):
        raise ValueError(text)
    number = found["digits"].replace(",", "") + found["decimals"]
    return float(number + _EXPONENTS[found["unit"].lower()])


def _join_tests(given: object) -> object:
    return " and ".join(map(str, given)) if isinstance(given, list | tuple) else given


Step = Annotated[float, Field(allow_inf_nan=False)]


class CurveChoices(TableChoices, frozen=True):
    """The options of `judge`, whose docstring explains each."""

    metric: ColumnName = ""
    arms: Annotated[tuple[ColumnName, ...], BeforeValidator(_split_names)] = ()
    readings: Annotated[tuple[Step, ...], BeforeValidator(_split_steps)] = ()
    start: float | None = Field(None, ge=0, allow_inf_nan=False)
    smallest_gap: float | None = Field(None, gt=0, allow_inf_nan=False)
    lower_is_better: bool | None = None
    tolerance: float | None = Field(None, ge=0, allow_inf_nan=False)
    pattern: str = ""
    arm_column: ColumnName = ""
    seed_column: ColumnName = ""
    step_column: ColumnName = ""
    where: Annotated[str, BeforeValidator(_join_tests)] = ""  # several, joined by and
    by: Literal[""] = ""
    breaks_down: ClassVar[bool] = False

    def named_columns(self) -> list[str]:
        return [*filter(None, (self.arm_column, self.seed_column, self.step_column, self.metric))]


class FileOptions(TypedDict, total=False):
    """The keywords that say how to parse a file, for editors to complete."""

    sheet: str | Sequence[str]
    header: bool | None
    header_row: int | None
    encoding: str
    delimiter: str
    totals: bool | None


class CurveOptions(FileOptions, total=False):
    """The keywords that `power` and `plot` pass on, for editors to complete. See `judge`."""

    readings: str | Sequence[float]
    start: float | None
    smallest_gap: float | None
    lower_is_better: bool | None
    higher_is_better: bool | None
    tolerance: float | None
    pattern: str
    where: str | Sequence[str]
    arm_column: str | int
    seed_column: str | int
    step_column: str | int
