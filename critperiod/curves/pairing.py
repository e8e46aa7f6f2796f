"""Chooses the arms, and keeps the seeds that have both of them at every reading."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

from critperiod.curves.choices import CurveChoices
from critperiod.curves.faults import diverged_runs, stopped_runs
from critperiod.curves.names import PATTERN_HELP
from critperiod.curves.reading import UserCurves
from critperiod.curves.runs import runs_in
from critperiod.curves.steps import Aligned, align
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.table import quote, quote_all, tidy

# Loggers put these before a run's number, as in lightning_logs/version_3.
_COUNTING_WORDS = {"version", "run", "trial", "exp", "experiment", "seed"}


class MissingValue(NamedTuple):
    """What keeps a seed from being a pair: an arm's run, all its values, or one of them."""

    arm: str
    has_run: bool
    step: float | None = None  # the reading with no value, if the run has any


class Pairs(NamedTuple):
    """Two arms' runs, sorted into those that can be compared and those that cannot."""

    aligned: Aligned  # the values of the seeds that are pairs
    unpaired: dict[MissingValue, list[Any]]  # the other seeds, by the first thing that they lack
    diverged: dict[str, list[Any]]  # the seeds of each arm that has such runs
    stopped: dict[str, list[Any]]  # likewise, if many runs of an arm stop early


def chosen_arms(curves: UserCurves, asked: Sequence[str]) -> list[str]:
    """Returns the arms that are asked for, as the curves spell them; all arms if none is."""
    arms = list(dict.fromkeys([*curves.values["arm"].unique(), *curves.failures["arm"].unique()]))
    in_any_case = {arm.casefold(): arm for arm in arms}
    asked = [arm if arm in arms else in_any_case.get(arm.casefold(), arm) for arm in asked]
    if unknown := [arm for arm in asked if arm not in arms]:
        raise ask_about_arms(
            curves, f"there is no arm {quote(unknown[0])}. It has {quote_all(arms)}."
        )
    return list(asked or arms)


def ask_about_arms(curves: UserCurves, message: str) -> AmbiguousInput:
    """Returns a question about the arms. If they come from names, it also offers a pattern."""
    if not curves.is_read_from_names:
        return AmbiguousInput(message, "arms")
    return AmbiguousInput(
        f"{message} Were the runs' names misread? {PATTERN_HELP}", "arms", "pattern"
    )


def compared_arms(curves: UserCurves, asked: Sequence[str]) -> tuple[str, str]:
    """Returns the two arms that are compared, or asks for them."""
    if len(offered := chosen_arms(curves, ())) == 1:
        if curves.is_read_from_names and tidy(offered[0]) in _COUNTING_WORDS:
            raise CritperiodError(
                f"the runs' names or paths name no arm, only {quote(offered[0])} and a number. "
                "Name each run's file or folder after its arm and its seed, as in early-seed3"
            )
        raise CritperiodError(
            f"it has only the arm {quote(offered[0])}. Give the runs of both arms together"
        )
    arms = chosen_arms(curves, asked)
    if len(asked) != 2 or arms[0] == arms[1]:
        raise AmbiguousInput(
            "which two arms are compared? Name first the one that an early advantage would favor. "
            f"It has {quote_all(offered)}.",
            "arms",
        )
    return arms[0], arms[1]


def pair_up(curves: UserCurves, arms: tuple[str, str], choices: CurveChoices) -> Pairs:
    """Takes the arms' values at the readings, and sorts the seeds into pairs and others."""
    aligned = align(curves.values_of(arms), choices.readings, choices.tolerance)
    values, readings = aligned.values, aligned.readings
    at_readings = values.loc[values["step"].isin(readings), ["arm", "seed", "step"]]
    points = set(at_readings.itertuples(index=False, name=None))
    # Most seeds have every reading, and then the whole curves need no search.
    is_complete = len(points) == len(readings) * sum(arm in arms for arm, _ in curves.runs)
    measured_runs = runs_in(at_readings if is_complete and readings else values)

    def first_missing(seed: Any) -> MissingValue | None:
        for arm in arms:
            if (arm, seed) not in measured_runs:
                return MissingValue(arm, has_run=(arm, seed) in curves.runs)
        for step, arm in product(readings, arms):
            if (arm, seed, step) not in points:
                return MissingValue(arm, has_run=True, step=step)
        return None

    paired_seeds = []
    unpaired: dict[MissingValue, list[Any]] = {}
    for seed in sorted({seed for arm, seed in curves.runs if arm in arms}):
        if missing := first_missing(seed):
            unpaired.setdefault(missing, []).append(seed)
        else:
            paired_seeds.append(seed)
    paired = aligned._replace(values=values[values["seed"].isin(paired_seeds)])
    if not readings:
        return Pairs(paired, unpaired, diverged={}, stopped={})
    runs = diverged_runs(values, curves.failures, readings, aligned.tolerance)
    diverged = {
        arm: seeds for arm in arms if (seeds := sorted(runs["seed"][runs["arm"] == arm].tolist()))
    }
    stopped = stopped_runs(curves.values, curves.runs, arms, readings[-1] - aligned.tolerance)
    return Pairs(paired, unpaired, diverged, stopped)
