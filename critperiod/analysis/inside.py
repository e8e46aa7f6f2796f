"""What activations hold, how alike two layers are, and whether a skill is hidden or missing.

Features are a matrix with a row for each example.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from critperiod.analysis.curves import bands, gaps
from critperiod.analysis.paired import Estimate, estimate
from critperiod.analysis.scores import Floats

PENALTY = 10.0


def ridge(fit: np.ndarray, targets: np.ndarray, test: np.ndarray) -> Floats:
    """Predicts each column of `targets` for the features `test`, by ridge regression on `fit`.

    Features are standardized on `fit`.
    """
    if not (np.isfinite(fit).all() and np.isfinite(test).all()):  # a run that diverged
        return np.full((len(test), targets.shape[1]), np.nan)
    center = fit.mean(0, np.float64)
    centered = fit - center
    gram = centered.T @ centered
    # Dividing each feature by its deviation is the same as multiplying its penalty by its variance.
    gram[np.diag_indices_from(gram)] += PENALTY * (gram.diagonal() / len(fit) + 1e-12)
    slope = np.linalg.solve(gram, centered.T @ targets)
    return np.asarray((test - center) @ slope + targets.mean(0))


def probe_accuracy(
    fit: np.ndarray, labels: np.ndarray, test: np.ndarray, truth: np.ndarray
) -> Floats:
    """Fits a classifier to each column of `labels`, and returns its accuracy on `truth`."""
    classes = np.arange(labels.max() + 1)
    one_hot = (labels[..., None] == classes).reshape(len(labels), -1).astype(np.float64)
    votes = ridge(fit, one_hot, test).reshape(len(test), labels.shape[1], len(classes))
    return np.where(np.isnan(votes).any((0, 2)), np.nan, (votes.argmax(2) == truth).mean(0))


def linear_cka(first: ArrayLike, second: ArrayLike) -> float:
    """Returns the centered kernel alignment of two sets of features.

    It is 1 if they differ only by rotation, scale and shift.
    """
    x, y = (np.asarray(features, np.float64) for features in (first, second))
    with np.errstate(invalid="ignore"):  # NaN for constant features, or those of a diverged run
        x, y = x - x.mean(0), y - y.mean(0)
        xy, xx, yy = (np.linalg.norm(a.T @ b) for a, b in ((x, y), (x, x), (y, y)))
        return float(xy**2 / (xx * yy))


MEASURE_TITLES = {
    "color": "Sees color",
    "shape": "Sees shape",
    "refit": "Knows: all words",
    "refit_readout": "Knows: read-out",
    "own": "Uses: own score",
}
PAIR_TITLES = {"twin": "twins", "stranger": "two seeds of one training"}
UNTRAINED, SHUFFLED = "untrained model", "shuffled labels"  # no arm's name has a space


def probe_values(probes: pd.DataFrame, objects: tuple[int, ...] = (1, 2)) -> pd.DataFrame:
    """Turns a study's `probes` into rows of arm, seed, step, layer, measure, value and shuffled.

    Color and shape are averaged over `objects`. Older probes and those of models that talk have no
    refitted read-out.
    """
    parts = []
    for measure in MEASURE_TITLES:
        names = [f"{measure}_{n}" for n in objects] if measure in ("color", "shape") else [measure]
        shuffled = probes.reindex(columns=[f"{name}_shuffled" for name in names])
        found = {"value": probes[names].mean(axis=1), "shuffled": shuffled.mean(axis=1)}
        parts.append(probes[["arm", "seed", "step", "layer"]].assign(measure=measure, **found))
    values = pd.concat(parts, ignore_index=True)
    return values[(values["measure"] != "refit_readout") | values["value"].notna()]


def with_baselines(values: pd.DataFrame, shown: pd.DataFrame, over: str) -> pd.DataFrame:
    """Returns means and intervals of the rows `shown`, and of two baselines that pool the arms.

    `shown` is a part of `values`, and runs `over` "step" or "layer". Over steps, arms of different
    depth may each show their last layer.
    """
    starts = values[values["step"] == 0].groupby(["seed", "layer", "measure"])["value"].mean()
    untrained = shown.drop(columns="value").merge(starts.reset_index())
    baselines = {UNTRAINED: untrained, SHUFFLED: shown.assign(value=shown["shuffled"])}
    other = "layer" if over == "step" else "step"
    pooled = [
        rows.dropna(subset="value")
        .groupby(["seed", over, "measure"], as_index=False, sort=False)
        .agg({"value": "mean", other: "max"})
        .assign(arm=name)
        for name, rows in baselines.items()
    ]
    return bands(pd.concat([shown, *pooled]), ["arm", "step", "layer", "measure"])


@dataclass(frozen=True)
class Shortfall:
    """How far one arm is behind another at the last layer, unaided and with a probe."""

    ahead: str
    behind: str
    unaided: Estimate
    refit: Estimate
    beyond_half: Estimate  # each pair's gap by the probe, less half of its unaided gap

    @property
    def kind(self) -> Literal["hidden", "missing", "unclear"]:
        """Hidden if the probe clearly removes over half of the gap; missing if over half stays."""
        if not self.beyond_half.clear:
            return "unclear"
        return "hidden" if self.beyond_half.clearly_below else "missing"


def last_layer(rows: pd.DataFrame) -> pd.DataFrame:
    """Returns the rows of each arm's last layer."""
    return rows[rows["layer"] == rows.groupby("arm")["layer"].transform("max")]


def shortfall(
    probes: pd.DataFrame, arms: tuple[str, str], step: int, smallest: float
) -> Shortfall | None:
    """Compares two arms at a step. Returns None unless one is clearly behind, by `smallest`."""
    rows = last_layer(probes)
    for ahead, behind in (arms, arms[::-1]):
        unaided = gaps(rows.assign(value=rows["own"]), (ahead, behind), step)
        refit = gaps(rows.assign(value=rows["refit"]), (ahead, behind), step)
        gap = estimate(unaided)
        if gap.clearly_above and gap.delta >= smallest:
            return Shortfall(ahead, behind, gap, estimate(refit), estimate(refit - unaided / 2))
    return None
