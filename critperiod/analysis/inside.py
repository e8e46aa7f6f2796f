"""Probes, likeness and transplants over seeds. Is a skill that an arm lacks hidden, or missing?"""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from critperiod.analysis.contrasts import bands, gaps
from critperiod.analysis.paired import Estimate, estimate
from critperiod.analysis.verdict import MIN_LASTING_GAP
from critperiod.store.records import Likeness, Transplants
from critperiod.store.tables import LIKENESS_COLUMNS

MEASURE_TITLES = {
    "color": "Sees color",
    "shape": "Sees shape",
    "refit": "Knows: refitted read-out",
    "own": "Uses: own score",
}
PAIR_TITLES = {"twin": "twins", "stranger": "two seeds of one arm"}
UNTRAINED, SHUFFLED = "untrained model", "shuffled labels"  # no arm's name has a space


def probe_values(probes: pd.DataFrame, objects: tuple[int, ...] = (1, 2)) -> pd.DataFrame:
    """Rows of arm, seed, step, layer, measure, value and shuffled, averaged over `objects`."""
    parts = []
    for measure in MEASURE_TITLES:
        names = [f"{measure}_{n}" for n in objects] if measure in ("color", "shape") else [measure]
        shuffled = probes.reindex(columns=[f"{name}_shuffled" for name in names])
        values = {"value": probes[names].mean(axis=1), "shuffled": shuffled.mean(axis=1)}
        parts.append(probes[["arm", "seed", "step", "layer"]].assign(measure=measure, **values))
    return pd.concat(parts, ignore_index=True)


def with_baselines(values: pd.DataFrame, shown: pd.DataFrame) -> pd.DataFrame:
    """Means and intervals of the rows `shown` of `values`, and beside them the two baselines."""
    place = ["seed", "step", "layer", "measure"]
    starts = values[values["step"] == 0].groupby(["seed", "layer", "measure"])["value"].mean()
    untrained = shown[place].drop_duplicates().merge(starts.reset_index())
    shuffled = shown.groupby(place)["shuffled"].mean().dropna().reset_index(name="value")
    rows = pd.concat([shown, untrained.assign(arm=UNTRAINED), shuffled.assign(arm=SHUFFLED)])
    return bands(rows, ["arm", "step", "layer", "measure"])


@dataclass(frozen=True)
class Shortfall:
    """How far one arm is behind another at the last layer, by its own score and once refitted."""

    ahead: str
    behind: str
    own: Estimate
    refit: Estimate
    beyond_half: Estimate  # each pair's refitted gap, less half of its own

    @property
    def kind(self) -> Literal["hidden", "missing", "unclear"]:
        if not self.beyond_half.clear:
            return "unclear"
        return "hidden" if self.beyond_half.clearly_below else "missing"


def last_layer(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["layer"] == rows.groupby("arm")["layer"].transform("max")]


def shortfall(probes: pd.DataFrame, arms: tuple[str, str], step: int) -> Shortfall | None:
    """None unless one of the arms is clearly behind, and by much."""
    rows = last_layer(probes)
    for order in (arms, arms[::-1]):
        own, refit = (gaps(rows.assign(value=rows[m]), order, step) for m in ("own", "refit"))
        if (gap := estimate(own)).clearly_above and gap.delta >= MIN_LASTING_GAP:
            return Shortfall(*order, gap, estimate(refit), estimate(refit - own / 2))
    return None


def likeness_bands(likeness: Likeness) -> pd.DataFrame:
    """Rows of pair (twin or stranger), step and layer, with the mean CKA and its interval."""
    rows = pd.DataFrame(likeness.rows, columns=LIKENESS_COLUMNS)
    values = rows.melt(["seed", "step", "layer"], var_name="pair").dropna()
    return bands(values, ["pair", "step", "layer"])


def transplant_table(found: Transplants) -> pd.DataFrame:
    """Text scores on the confirmation seeds: a row for each seed, a column for each condition."""
    rows = pd.DataFrame(row.model_dump() for row in found.confirmation)
    return rows.pivot(index="seed", columns="condition", values="text")
