"""Where studies live: shipped with the package, or in the user's data folder."""

import os
from pathlib import Path

from platformdirs import user_data_path

from critperiod.errors import CritperiodError
from critperiod.spec.files import load_spec, preset_names
from critperiod.spec.study import StudySpec
from critperiod.store.access import attempt_to
from critperiod.store.records import MANIFEST
from critperiod.store.study import Study

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the app's files inside the package; a checkout has them beside it.
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
SHIPPED = APP_FOLDER / "checkpoints"

HOME_VARIABLE = "CRITPERIOD_HOME"
EXTRA_VARIABLE = "CRITPERIOD_STUDIES"  # further study folders, separated as in PATH


def home() -> Path:
    return Path(os.environ.get(HOME_VARIABLE) or user_data_path("critperiod", appauthor=False))


def user_folder(name: str) -> Path:
    """Where the user's study of this name goes. A shipped name gets `my-` in front."""
    return home() / "studies" / (f"my-{name}" if (SHIPPED / name).exists() else name)


def study_folders() -> dict[str, Path]:
    """Every known study by name, shipped ones first. Nothing is opened."""
    roots = SHIPPED, home() / "studies"
    with attempt_to(f"look for studies in {home()}"):
        found = [manifest.parent for root in roots for manifest in root.glob(f"*/{MANIFEST}")]
    found.sort(key=lambda folder: (not is_shipped(folder), folder.name))
    found += [Path(p) for p in os.environ.get(EXTRA_VARIABLE, "").split(os.pathsep) if p]
    folders: dict[str, Path] = {}
    for folder in found:
        if not folder.name.startswith("."):  # hidden folders are copies under way
            folders.setdefault(folder.name, folder)
    return folders


def is_shipped(folder: Path) -> bool:
    return folder.resolve().parent == SHIPPED.resolve()


def list_studies() -> list[str]:
    """The names of the shipped studies and of the user's."""
    return list(study_folders())


def open_study(study: str | Path | Study) -> Study:
    """Open a study by its name or its folder."""
    if isinstance(study, Study):
        return study
    known = study_folders()
    folder = known.get(study, Path(study)) if isinstance(study, str) else study
    if not _is_folder(folder):
        raise CritperiodError(f"{study} is not a study folder or one of: {', '.join(known)}")
    return Study(folder)


def _is_folder(path: Path) -> bool:
    with attempt_to(f"read {path}"):
        return path.is_dir()


def _existing(source: str | Path) -> Study | None:
    """A preset's name means the preset, even where a study has that name too."""
    is_study = source in study_folders() or _is_folder(Path(source))
    return open_study(source) if is_study and source not in preset_names() else None


def resolve_spec(source: str | Path) -> StudySpec:
    """The spec of a preset, a TOML file or an existing study."""
    study = _existing(source)
    return study.spec if study else load_spec(source)


def resumable_folder(source: str | Path) -> Path | None:
    """The folder that `source` names, if it is a study that can take more seeds."""
    study = _existing(source)
    return study.folder if study and not study.manifest.pruned else None
