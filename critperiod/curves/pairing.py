"""Choosing the arms, and keeping the seeds that have both of them at every reading."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from critperiod.curves.choices import CurveChoices
from critperiod.curves.faults import diverged_runs, stopped_runs
from critperiod.curves.names import PATTERN_HELP
from critperiod.curves.reading import UserCurves, runs_in
from critperiod.curves.steps import Aligned, align
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.table import quote, quote_all, tidy

# Loggers put these before a run's number, as in lightning_logs/version_3.
_COUNTING_WORDS = {"version", "run", "trial", "exp", "experiment", "seed"}


class Lack(NamedTuple):
    """Why a seed is no pair."""

    arm: str
    has_run: bool
    step: float | None = None  # the reading with no value, if the run has any


class Pairs(NamedTuple):
    aligned: Aligned  # the values of the whole pairs
    lacking: dict[Lack, list[Any]]  # the other seeds
    diverged: dict[str, list[Any]]  # the seeds of each arm that has such runs
    stopped: dict[str, list[Any]]  # likewise, if many runs of an arm stop early


def chosen_arms(curves: UserCurves, asked: Sequence[str]) -> list[str]:
    """The arms that are asked for, as the curves spell them; all of them if none is."""
    arms = list(dict.fromkeys([*curves.values["arm"].unique(), *curves.failures["arm"].unique()]))
    in_any_case = {arm.casefold(): arm for arm in arms}
    asked = [arm if arm in arms else in_any_case.get(arm.casefold(), arm) for arm in asked]
    if unknown := [arm for arm in asked if arm not in arms]:
        raise ask_about_arms(
            curves, f"there is no arm {quote(unknown[0])}. It has {quote_all(arms)}."
        )
    return list(asked or arms)


def ask_about_arms(curves: UserCurves, message: str) -> AmbiguousInput:
    """Where the arms were read from names, a pattern may be the answer too."""
    if not curves.is_read_from_names:
        return AmbiguousInput(message, "arms")
    return AmbiguousInput(
        f"{message} Were the runs' names misread? {PATTERN_HELP}", "arms", "pattern"
    )


def contrasted(curves: UserCurves, asked: Sequence[str]) -> tuple[str, str]:
    """The two arms that are compared."""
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
    """Takes the arms' values at the readings, and sorts the seeds into whole pairs and others."""
    aligned = align(
        curves.values[curves.values["arm"].isin(arms)], choices.readings, choices.tolerance
    )
    values, steps = aligned.values, aligned.readings
    read = values.loc[values["step"].isin(steps), ["arm", "seed", "step"]]
    points, measured = set(read.itertuples(index=False, name=None)), runs_in(values)
    whole, lacking = list[Any](), dict[Lack, list[Any]]()
    for seed in sorted({seed for arm, seed in curves.runs if arm in arms}):
        lacks = [
            Lack(arm, (arm, seed) in curves.runs) for arm in arms if (arm, seed) not in measured
        ] or [
            Lack(arm, True, step)
            for step in steps
            for arm in arms
            if (arm, seed, step) not in points
        ]
        (lacking.setdefault(lacks[0], []) if lacks else whole).append(seed)
    diverged, stopped = {}, {}
    if steps:
        runs = diverged_runs(values, curves.failures, steps, aligned.tolerance)
        seeds = {arm: sorted(runs["seed"][runs["arm"] == arm].tolist()) for arm in arms}
        diverged = {arm: its for arm, its in seeds.items() if its}
        stopped = stopped_runs(curves.values, curves.runs, arms, steps[-1] - aligned.tolerance)
    paired = aligned._replace(values=values[values["seed"].isin(whole)])
    return Pairs(paired, lacking, diverged, stopped)
