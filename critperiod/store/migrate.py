"""Older formats of studies and sweeps, converted as they are read. No file is changed by that.

Other code sees only the newest format, and asks what a study has or lacks:

- Formats 1 and 2 had another default for CATT's start, and left it out of the spec. It is
  written out here.
- They took Fisher traces on examples of the streams that all arms take. Those become the
  manifest's `fisher_streams`, which further seeds and forks inherit.
- Their forks of one study all had the same title. Each gets the title that a new fork would have.
- A sweep of such a study is marked `older`, so that a CATT which an axis adds gets that start too.

Five other differences need no conversion, and a new format should keep it so:

- Format 1 declares no roles, and so gets the default ones, as any spec may.
- Columns are added to a table only at its end. A row that ends early is read with NaN there.
- A manifest may lack `deficit_samples`, and the fingerprint of a random deficit its statistics.
- The digest in an automatic name has changed, so such a folder is found by its content.
- A sweep of format 1 has at most two axes, and none with named choices.

Three traces lie in `spec/`, because a spec can carry them without a manifest: `Parent.design`
ignores the short digest of format 2, digests leave out CATT's `fitted_on = "objects"`, and
`SweepSpec` turns `older` into `catt_start`.
"""

import re
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

from critperiod.errors import CritperiodError
from critperiod.spec.fork import fork_title
from critperiod.spec.model import UNFAIR_START
from critperiod.spec.overrides import with_catt_start
from critperiod.spec.study import StudySpec

if TYPE_CHECKING:
    from critperiod.store.records import Manifest

STUDY_FORMAT = 3
SWEEP_FORMAT = 2
UNSTATED_STUDY_FORMAT = 1  # of the study in a sweep's index that names none


def refuse_newer(path: Path, found: int, newest: int, what: str = "format") -> None:
    """Raises an error if the file at `path` has a format that only a later release can read."""
    if found > newest:
        raise CritperiodError(
            f"{path} has {what} {found}, and this critperiod reads up to {newest}. Upgrade it."
        )


def upgrade_manifest(data: object, validate: Callable[[object], "Manifest"]) -> "Manifest":
    """Returns the content of a `study.json` as a manifest of the newest format."""
    match data:
        case {"format": 1 | 2, "spec": spec, **rest}:
            spec = with_catt_start(spec, UNFAIR_START)
            manifest = validate(rest | {"format": STUDY_FORMAT, "spec": spec})
            manifest.fisher_streams = manifest.spec.shared_streams
        case _:
            manifest = validate(data)
    # In any format, since release 3 kept the title of an older fork when it rewrote the manifest.
    manifest.spec = _with_distinct_title(manifest.spec)
    return manifest


def upgrade_index(data: object) -> object:
    """Returns the content of a `sweep.json` with its study in the newest format."""
    match data:
        case {"spec": dict(spec), **rest} if "catt_start" not in spec:
            if rest.get("study_format", UNSTATED_STUDY_FORMAT) in (1, 2):
                study = with_catt_start(spec.get("study"), UNFAIR_START)
                spec = spec | {"study": study, "older": True}
                return rest | {"study_format": STUDY_FORMAT, "spec": spec}
    return data


def _with_distinct_title(spec: StudySpec) -> StudySpec:
    """Replaces a title that forks share by one made from the fork's description."""
    if not spec.parent:
        return spec
    parent = PureWindowsPath(spec.parent.study).name  # it splits at either kind of slash
    if spec.title not in (f"A treatment of {parent}", f"{parent}, continued"):
        return spec  # a title that the user wrote stays
    described = re.search(r"one arm gets (.*?)\. Its", spec.description)
    treatment = described[1] if described else f"{spec.updates:,} more updates"
    return spec.changed(title=fork_title(spec.parent, treatment))
