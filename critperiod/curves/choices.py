"""The options with which a user describes her curves, and the usual columns of such a table."""

import csv
import re
from contextlib import suppress
from itertools import combinations, pairwise
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field

from critperiod.errors import AmbiguousInput
from critperiod.tables.choices import ColumnName, TableChoices
from critperiod.tables.table import Layout, quote

_SETTING_PREFIX = r"((params|config|hparams)[./])?"  # as trackers name a run's settings
CURVES = Layout(
    {
        "arm": f"{_SETTING_PREFIX}(arm|condition|group|variant|treatment|method)",
        "seed": f"{_SETTING_PREFIX}((random)?seed|rep|repeat|replicate|trial)",
        "step": "(train(er)?/)?(global|training)?(step|update|iteration|iter|epoch)s?",
        "run": "run(name|id)?|(dir)?name",
        "clock": "walltime|timestamp|runtime",
    },
    telling=("arm", "seed", "step"),
    advice="Curves need a step, a measure, and each run's arm and seed.",
    max_rows=2_000_000,
    numbered=("seed", "step"),  # so that an arm called mean is not taken for a summary
    essential="step",
)
READINGS = ("blocks", "tail", "extension")

_STEP = re.compile(
    r"(?P<digits>[1-9]\d{0,2}(,\d{3})+|(?!0\d)\d+|(?=\.\d))(?P<decimals>(\.\d*)?(e[-+]?\d+)?)"
    r"(?P<unit>[km]?)",
    re.IGNORECASE,
)
_EXPONENTS = {"": "", "k": "e3", "m": "e6"}
_MAX_PIECES = 15  # three numbers of five groups of digits each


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
    candidates = []
    for cuts in combinations(range(1, min(len(pieces), _MAX_PIECES)), len(READINGS) - 1):
        with suppress(ValueError):
            steps = [
                _parse_step(",".join(pieces[a:b])) for a, b in pairwise((0, *cuts, len(pieces)))
            ]
            if steps == sorted(set(steps)):
                candidates.append(steps)
    if len(candidates) != 1:
        raise AmbiguousInput(
            f"{quote(given)} is not three steps, each later than the one before. Write them as "
            "600, 800, 1400.",
            "readings",
        )
    return candidates[0]


def _parse_step(text: str) -> float:
    """Converts one step, such as 1,400 or 1.4k. Raises ValueError for any other text."""
    if not (found := _STEP.fullmatch(text)):
        raise ValueError(text)
    number = found["digits"].replace(",", "") + found["decimals"]
    return float(number + _EXPONENTS[found["unit"].lower()])


def _join_comparisons(given: object) -> object:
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
    where: Annotated[str, BeforeValidator(_join_comparisons)] = ""  # several, joined by and
    by: Literal[""] = ""
    breaks_down: ClassVar[bool] = False

    def named_columns(self) -> list[str]:
        return [*filter(None, (self.arm_column, self.seed_column, self.step_column, self.metric))]
