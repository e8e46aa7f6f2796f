"""Where a lab's numbers come from."""

from collections.abc import Sequence

from critperiod.probe.lab import Lab
from critperiod.report.captions import provenance
from critperiod.spec.edit import DONOR_SOURCES, Edit


def lab_provenance(lab: Lab, edits: Sequence[Edit]) -> str:
    arm, seed, step = lab.checkpoint
    source = provenance(lab.study, [seed], step, arm=arm, split=lab.split, foil=lab.foil)
    has_donor = any(edit.source in DONOR_SOURCES for edit in edits)
    return f"{source} Donor: {lab.donor}." if has_donor else source
