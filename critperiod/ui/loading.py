"""Studies and labs, shared by all visitors. Both are read-only, and both caches are bounded."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from critperiod.errors import CritperiodError
from critperiod.spec.contents import Family, Split
from critperiod.spec.edit import Donor
from critperiod.store.catalog import open_study, study_folders
from critperiod.store.records import MANIFEST, MECHANISM
from critperiod.store.study import Checkpoint, Study

if TYPE_CHECKING:
    from critperiod.probe.lab import Lab


def load_study(name: str) -> Study:
    """By name only: the app never opens a path that a visitor gives."""
    folder = study_folders().get(name)
    if folder is None:
        raise CritperiodError(f"There is no study named {name}.")
    files = (folder / MANIFEST, folder / MECHANISM)
    return _open(folder, tuple(file.stat().st_mtime_ns for file in files if file.exists()))


@lru_cache(maxsize=24)
def _open(folder: Path, _changed: tuple[int, ...]) -> Study:
    return open_study(folder)


@lru_cache(maxsize=16)
def load_lab(
    study: Study, checkpoint: Checkpoint, split: Split, foil: Family, donor: Donor | None = None
) -> "Lab":
    import torch  # only now, so that pages without a model open quickly

    from critperiod.probe.lab import Lab

    torch.set_num_threads(1)  # visitors already have a thread each
    return Lab(study, *checkpoint, split=split, foil=foil, donor=donor)
