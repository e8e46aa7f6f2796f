"""The same edits or probes on many seeds, which turns one example into an interval."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from critperiod.errors import CritperiodError
from critperiod.probe.adapter import as_edits
from critperiod.probe.lab import Lab, UserGroups, donor_of
from critperiod.spec.edit import DONOR_SOURCES, Donor, Edit
from critperiod.spec.typed import Seeds, as_seeds
from critperiod.spec.vocabulary import Family, Split
from critperiod.store.catalog import open_study
from critperiod.store.study import Checkpoint, Study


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
    groups: UserGroups | None = None,
    device: str = "cpu",
) -> pd.DataFrame:
    """Mean margins as rows of seed, before and after; by default for every seed with weights."""
    study, edits = open_study(study), as_edits(edits)
    if seeds is None:
        have = study.loadable
        needs_donor = any(edit.source in DONOR_SOURCES for edit in edits)
        own = [c for c in sorted(have) if (c.arm, c.step) == (arm, step)]
        seeds = [c.seed for c in own if not needs_donor or donor_of(study, c, donor) in have - {c}]
    else:
        seeds = as_seeds(seeds)
    rows, alike = [], partial(Lab, split=split, foil=foil, donor=donor, device=device)
    for seed in seeds:
        lab = alike(study, arm, seed, step, groups=groups)
        rows.append((seed, lab.metrics()["margin"], lab.metrics(edits)["margin"]))
    if not rows:
        raise CritperiodError(
            f"no seed of {study.name} has the weights for this edit of {arm} at step {step}. "
            + study.how_to_get_weights()
        )
    return pd.DataFrame(rows, columns=["seed", "before", "after"])


def probe_seeds(
    study: Study, arm: str, step: int, seeds: Seeds | None, split: Split, foil: Family, device: str
) -> pd.DataFrame:
    """The probes at `step` and at step 0; by default for each seed with probes or weights."""
    study.spec.arm(arm)
    stored = stored_probes(study, split, foil)
    have = {*study.loadable, *stored}
    found = [seed for seed in study.seeds if (arm, seed, step) in have] or study.seeds or [0]
    chosen = found if seeds is None else as_seeds(seeds)
    wanted = [Checkpoint(arm, seed, at) for at in dict.fromkeys((step, 0)) for seed in chosen]
    # An untrained model is the baseline also of a fork that never was one.
    if missing := [each for each in wanted[: len(chosen)] if each not in have]:
        raise CritperiodError(study.describe_missing(missing[0]))
    tables = [
        stored[each] if each in stored else fresh_probes(study, each, split, foil, device)
        for each in wanted
    ]
    return pd.concat(tables, ignore_index=True)


def stored_probes(study: Study, split: Split, foil: Family) -> dict[Checkpoint, pd.DataFrame]:
    if (split, foil) != (study.spec.primary.split, study.spec.primary.foil):
        return {}
    by_checkpoint = study.probes.groupby(list(Checkpoint._fields))
    return {Checkpoint._make(key): rows for key, rows in by_checkpoint}


def fresh_probes(
    study: Study, checkpoint: Checkpoint, split: Split, foil: Family, device: str = "cpu"
) -> pd.DataFrame:
    """With the columns of `Study.probes`."""
    layers = Lab(study, *checkpoint, split=split, foil=foil, device=device).probes()
    return layers.assign(**checkpoint._asdict())[[*Checkpoint._fields, *layers.columns]]
