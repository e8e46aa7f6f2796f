"""The same edits or probes on many seeds, which turns one example into an interval."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from critperiod.errors import CritperiodError
from critperiod.probe.base_lab import as_edits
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
    """Applies the same edits to many seeds, since one model's result may be a fluke.

    Args:
        study: A study, or its name or folder.
        arm: The name of one of its arms.
        step: A step whose weights were kept.
        edits: The edits, which apply together.
        seeds: A number, several, or text such as `"0-5"`. By default every seed that has weights,
            and a donor's if the edits need one.
        split: Which scenes the groups show. By default the study's primary one.
        foil: How a group's captions differ. By default the study's primary one.
        donor: The checkpoint to patch from. By default each seed's own twin at the same step.
        groups: A group from `compose`, or a list of them, in place of the study's groups.
        device: Where the models run, such as `cpu`, `cuda` or `auto`.

    Returns:
        A row for each `seed`, with the mean margin `before` and `after` the edits.

    Raises:
        CritperiodError: If a named seed has no weights, no seed has any, or an edit does not fit.

    Example:
        >>> from critperiod import Edit, intervene
        >>> table = intervene("paper", "late", 600, [Edit(layer=0)], seeds="0-1")
        >>> table["seed"].tolist(), list(table.columns)
        ([0, 1], ['seed', 'before', 'after'])
    """
    study = open_study(study)
    edits = as_edits(edits)
    seeds = _editable_seeds(study, arm, step, edits, donor) if seeds is None else as_seeds(seeds)
    rows = []
    for seed in seeds:
        lab = Lab(
            study,
            arm,
            seed,
            step,
            split=split,
            foil=foil,
            donor=donor,
            groups=groups,
            device=device,
        )
        rows.append((seed, lab.metrics()["margin"], lab.metrics(edits)["margin"]))
    if not rows:
        raise CritperiodError(
            f"no seed of {study.name} has the weights for this edit of {arm} at step {step}. "
            + study.how_to_get_weights()
        )
    return pd.DataFrame(rows, columns=["seed", "before", "after"])


def _editable_seeds(
    study: Study, arm: str, step: int, edits: Sequence[Edit], donor: Donor | None
) -> list[int]:
    """Returns the seeds with weights, and with those of another model if the edits need a donor."""
    loadable = study.loadable
    recipients = [each for each in sorted(loadable) if (each.arm, each.step) == (arm, step)]
    if any(edit.source in DONOR_SOURCES for edit in edits):
        recipients = [c for c in recipients if donor_of(study, c, donor) in loadable - {c}]
    return [recipient.seed for recipient in recipients]


def probe_seeds(
    study: Study, arm: str, step: int, seeds: Seeds | None, split: Split, foil: Family, device: str
) -> pd.DataFrame:
    """Returns the probes at `step` and at step 0; by default of each seed that can give them."""
    study.spec.arm(arm)  # refuses an unknown arm
    stored = stored_probes(study, split, foil)
    available = {*study.loadable, *stored}
    default_seeds = (
        [seed for seed in study.seeds if (arm, seed, step) in available] or study.seeds or [0]
    )
    chosen = default_seeds if seeds is None else as_seeds(seeds)
    wanted = [Checkpoint(arm, seed, at) for at in dict.fromkeys((step, 0)) for seed in chosen]
    # Step 0 is not checked: it is the baseline also of a fork, which started from trained weights.
    if missing := [each for each in wanted[: len(chosen)] if each not in available]:
        raise CritperiodError(study.describe_missing(missing[0]))
    tables = [
        stored[each] if each in stored else fresh_probes(study, each, split, foil, device)
        for each in wanted
    ]
    return pd.concat(tables, ignore_index=True)


def stored_probes(study: Study, split: Split, foil: Family) -> dict[Checkpoint, pd.DataFrame]:
    """Returns the probes that the study stored for this set, by checkpoint."""
    if (split, foil) != (study.spec.primary.split, study.spec.primary.foil):
        return {}
    by_checkpoint = study.probes.groupby(list(Checkpoint._fields))
    return {Checkpoint._make(key): rows for key, rows in by_checkpoint}


def fresh_probes(
    study: Study, checkpoint: Checkpoint, split: Split, foil: Family, device: str = "cpu"
) -> pd.DataFrame:
    """Probes a checkpoint now, and returns rows with the columns of `Study.probes`."""
    layers = Lab(study, *checkpoint, split=split, foil=foil, device=device).probes()
    return layers.assign(**checkpoint._asdict())[[*Checkpoint._fields, *layers.columns]]
