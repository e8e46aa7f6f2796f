"""Where a lab's numbers come from."""

from collections.abc import Hashable, Iterable, Sequence

import pandas as pd

from critperiod.findings.provenance import provenance, sourced
from critperiod.probe.lab import Lab
from critperiod.spec.edit import DONOR_SOURCES, Donor, Edit
from critperiod.store.study import Checkpoint
from critperiod.ui.lab.edits import encode


def following_donor(own: Checkpoint, donor: Checkpoint) -> Donor:
    """A donor that shares the model's seed goes on sharing it when the edit runs on every seed."""
    return Donor(
        arm=donor.arm, seed=None if donor.seed == own.seed else donor.seed, step=donor.step
    )


def lab_key(lab: Lab) -> Hashable:
    """Stands for a lab without keeping its activations in memory."""
    return lab.study, lab.checkpoint, lab.donor, lab.split, lab.foil


def uses_donor(edits: Sequence[Edit]) -> bool:
    return any(edit.source in DONOR_SOURCES for edit in edits)


def describe_donor(lab: Lab) -> str:
    donor = following_donor(lab.checkpoint, lab.donor)
    whose = "the same seed" if donor.seed is None else f"seed {donor.seed}"
    return f"{donor.arm}, {whose}, step {donor.step}"


def describe_edits(edits: Sequence[Edit]) -> str:
    return f"Edits: {encode(edits).replace(',', ', ') or 'none'}."


def lab_table(table: pd.DataFrame, lab: Lab, edits: Sequence[Edit]) -> pd.DataFrame:
    """With the columns that say which model, set, edits and donor the numbers are from."""
    named = sourced(table, lab.study, **lab.checkpoint._asdict(), split=lab.split, foil=lab.foil)
    named["edits"] = encode(edits)
    return named.assign(donor=describe_donor(lab)) if uses_donor(edits) else named


def lab_provenance(lab: Lab, edits: Sequence[Edit], seeds: Iterable[int] | None = None) -> str:
    arm, seed, step = lab.checkpoint
    seeds = [seed] if seeds is None else seeds
    source = provenance(lab.study, seeds, step, arm=arm, split=lab.split, foil=lab.foil)
    return f"{source} Donor: {describe_donor(lab)}." if uses_donor(edits) else source
