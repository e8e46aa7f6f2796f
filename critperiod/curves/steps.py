"""Brings runs that log at slightly different steps to the same ones."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from critperiod.curves.choices import READINGS
from critperiod.errors import AmbiguousInput, CritperiodError

TOLERANCE = 0.02  # by default, as a share of the shortest stretch between readings


class Aligned(NamedTuple):
    """Curves in which each run that comes near a reading has a value exactly there."""

    values: pd.DataFrame  # arm, seed, step and value
    readings: list[Any]  # as `values` has them
    tolerance: float
    furthest: float  # the greatest distance by which a value was moved


def as_steps(steps: pd.Series) -> pd.Series:
    """Returns whole steps as integers, and rounds fractional epochs so that all runs agree."""
    if (steps == steps.round()).all() and steps.max() < 2**53:
        return steps.astype("int64")
    codes, distinct = pd.factorize(steps)
    rounded = np.array([float(f"{step:.7g}") if step < 10_000 else step for step in distinct])
    return pd.Series(rounded[codes], steps.index)


def align(values: pd.DataFrame, asked: Sequence[float], tolerance: float | None) -> Aligned:
    """Gives each run, at each reading, the value of its nearest step within the tolerance.

    Where the runs of an arm share few steps, the rest of each curve is moved likewise, onto the
    steps of one run, so that there are means to draw.
    """
    if values.empty:
        raise CritperiodError("these arms have no values")
    if asked and (len(asked) != len(READINGS) or list(asked) != sorted(set(asked)) or asked[0] < 0):
        raise AmbiguousInput("give three readings, each later than the one before.", "readings")
    readings = as_steps(pd.Series(asked, dtype=float)).to_numpy(float)
    tolerance = _checked_tolerance(readings if asked else [values["step"].max()], tolerance)
    keys = [key for key in values if key not in ("step", "value")]
    logged = values.assign(step=values["step"].astype(float))
    if is_ragged := _is_ragged(values):
        grid = _common_steps(logged, keys)
        targets = np.union1d(grid[~_is_near(grid, readings, tolerance)], readings)
        moved = _nearest_values(logged, keys, targets, tolerance)
    else:
        is_near = _is_near(logged["step"].to_numpy(), readings, tolerance)
        moved = _nearest_values(logged[is_near], keys, readings, tolerance)
    furthest = (moved["step"] - logged["step"][moved["source"]].to_numpy()).abs().max()
    # It is NaN if no value is near a reading.
    if not furthest > 0 and (not is_ragged or len(moved) == len(values)):
        found = values
        furthest = 0
    elif is_ragged:
        found = moved
    else:
        unmoved = logged[~logged.index.isin(moved["source"])]
        found = pd.concat([unmoved, moved]).sort_values("step", kind="stable")
    found = found[list(values)].assign(step=as_steps(found["step"])).reset_index(drop=True)
    are_integers = found["step"].dtype.kind == "i"
    steps = [int(step) if are_integers and step % 1 == 0 else step for step in readings.tolist()]
    return Aligned(found, steps, tolerance, float(furthest))


def check_readings(values: pd.DataFrame, aligned: Aligned) -> None:
    """Asks again about a reading that no run comes near. `values` have the runs' own steps."""
    for step in aligned.readings:
        nearest = values["step"].iloc[int((values["step"] - step).abs().argmin())]
        if abs(nearest - step) > aligned.tolerance:
            message = f"no run has step {step:.12g}; the nearest is {nearest}."
            raise AmbiguousInput(message, "readings", "tolerance")


def _checked_tolerance(readings: Sequence[float] | np.ndarray, asked: float | None) -> float:
    """Returns the tolerance that was asked for, or the default one for these readings."""
    stretches = np.diff(readings, prepend=0)
    if asked is None:
        return float(f"{TOLERANCE * min(stretches[stretches > 0], default=0):.7g}")
    if asked >= (limit := min(stretches[1:], default=np.inf) / 2):
        raise AmbiguousInput(
            f"the tolerance must be under {limit:g}, or one step could stand for two readings.",
            "tolerance",
        )
    return asked


def _is_near(steps: np.ndarray, readings: np.ndarray, tolerance: float) -> np.ndarray:
    """Returns which steps lie within the tolerance of a reading."""
    is_near = np.zeros(len(steps), bool)
    for reading in readings:
        is_near |= np.abs(steps - reading) <= tolerance
    return is_near


def _is_ragged(values: pd.DataFrame) -> bool:
    """Returns whether most values lie at steps that at most half of their arm's runs have."""
    arms = values[["seed", "step"]].groupby(values["arm"], sort=False)
    counts = ((arm["step"].value_counts(sort=False), arm["seed"].nunique()) for _, arm in arms)
    seldom_shared = sum(sharing[sharing <= runs / 2].sum() for sharing, runs in counts)
    return bool(seldom_shared > len(values) / 2)


def _common_steps(values: pd.DataFrame, keys: list[Any]) -> np.ndarray:
    """Returns the longest run's steps, thinned to about twice as many as most runs have."""
    furthest = values.loc[[values["step"].idxmax()], keys]
    steps = values.merge(furthest)["step"].to_numpy()
    usual_count = len(values) / len(values[keys].drop_duplicates())
    stride = max(1, int(len(steps) / usual_count / 2))
    return steps[::-stride][::-1]  # counted from the end, so that the last step stays


def _nearest_values(
    values: pd.DataFrame, keys: list[Any], targets: np.ndarray, tolerance: float
) -> pd.DataFrame:
    """Returns each run's value at each target. `source` is the index of the row that it is from."""
    wanted = pd.DataFrame({"step": targets}).merge(values[keys].drop_duplicates(), how="cross")
    found = pd.merge_asof(
        wanted,
        values.assign(source=values.index),
        on="step",
        by=keys,
        direction="nearest",
        tolerance=tolerance,  # type: ignore[arg-type]
    )
    return found.dropna(subset="value").astype({"source": "int64"})
