"""The same edits on many seeds, which turns one example into a paired interval."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from critperiod.errors import CritperiodError
from critperiod.probe.lab import Lab, as_edits, donor_of
from critperiod.spec.contents import Family, Split
from critperiod.spec.edit import DONOR_SOURCES, Donor, Edit
from critperiod.spec.numbers import Seeds, as_seeds
from critperiod.store.catalog import open_study
from critperiod.store.study import Study


def intervene(
    study: str | Path | Study,
    arm: str,
    step: int,
    edits: Sequence[Edit],
    *,
    seeds: Seeds | None = None,
    split: Split | None = None,
    foil: Family | None = None,
    donor: Donor | None = None,
    device: str = "cpu",
) -> pd.DataFrame:
    """Mean margins as rows of seed, before and after; by default for every seed with weights."""
    study, edits = open_study(study), as_edits(edits)
    if seeds is None:
        have = [*study.starts, *study.checkpoints]
        needs_donor = any(edit.source in DONOR_SOURCES for edit in edits)
        own = [c for c in have if (c.arm, c.step) == (arm, step)]
        seeds = [
            c.seed for c in own if not needs_donor or donor_of(study, c, donor) in {*have} - {c}
        ]
    else:
        seeds = as_seeds(seeds)
    rows = []
    for seed in seeds:
        lab = Lab(study, arm, seed, step, split=split, foil=foil, donor=donor, device=device)
        rows.append((seed, lab.metrics()["margin"], lab.metrics(edits)["margin"]))
    if not rows:
        raise CritperiodError(
            f"no seed of {study.name} has the weights for this edit of {arm} at step {step}. "
            + study.how_to_get_weights()
        )
    return pd.DataFrame(rows, columns=["seed", "before", "after"])
