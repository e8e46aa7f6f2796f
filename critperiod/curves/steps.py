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
    if (steps % 1 == 0).all() and steps.max() < 2**53:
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
    is_near = _distance_to_nearest(logged["step"].to_numpy(), readings) <= tolerance
    if _is_ragged(values):
        grid = _common_steps(logged, keys)
        targets = np.union1d(grid[_distance_to_nearest(grid, readings) > tolerance], readings)
        moved = found = _nearest_values(logged, keys, targets, tolerance)
    else:
        moved = _nearest_values(logged[is_near], keys, readings, tolerance)
        found = logged[~logged.index.isin(moved["source"])]
        found = pd.concat([found, moved]).sort_values("step", kind="stable")
    furthest = (moved["step"] - logged["step"][moved["source"]].to_numpy()).abs().max()
    if not furthest > 0 and len(found) == len(values):  # it is NaN if no value is near a reading
        found = values
        furthest = 0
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


def _distance_to_nearest(steps: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """Returns the distance from each step to the nearest reading."""
    distances: np.ndarray = np.abs(steps[:, None] - readings).min(1, initial=np.inf)
    return distances


def _is_ragged(values: pd.DataFrame) -> bool:
    """Returns whether most values lie at steps that at most half of their arm's runs have."""
    arms = values.groupby("arm", sort=False)
    sharing = values.groupby(["arm", "step"], sort=False)["seed"].transform("size")
    return bool((sharing <= arms["seed"].transform("nunique") / 2).mean() > 0.5)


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
