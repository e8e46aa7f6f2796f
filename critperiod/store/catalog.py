"""Where studies and sweeps live: shipped with the package, or in the user's data folder."""

import os
from pathlib import Path

from platformdirs import user_data_path

from critperiod.errors import CritperiodError
from critperiod.spec.files import load_spec, preset_names
from critperiod.spec.study import StudySpec
from critperiod.store.access import attempt_to
from critperiod.store.records import MANIFEST
from critperiod.store.study import Study
from critperiod.store.sweeps import (
    CELL_SIGN,
    INDEX,
    Sweep,
    is_sweep,
    name_of,
    open_named,
    trained_cells,
)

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
    return _folders(MANIFEST, [folder for folder in _extra() if not is_sweep(folder)])


def sweep_folders() -> dict[str, Path]:
    """Likewise for sweeps, which share their places and their names with studies."""
    return _folders(INDEX, [folder for folder in _extra() if is_sweep(folder)])


def _extra() -> list[Path]:
    return [Path(p) for p in os.environ.get(EXTRA_VARIABLE, "").split(os.pathsep) if p]


def _folders(marker: str, extra: list[Path]) -> dict[str, Path]:
    roots = SHIPPED, home() / "studies"
    with attempt_to(f"look for studies in {home()}"):
        found = [file.parent for root in roots for file in root.glob(f"*/{marker}")]
    found.sort(key=lambda folder: (not is_shipped(folder), folder.name))
    folders: dict[str, Path] = {}
    for name, folder in [(f.name, f) for f in found] + [(name_of(f), f) for f in extra]:
        if not name.startswith("."):  # hidden folders are copies under way
            folders.setdefault(name, folder)
    return folders


def folder_named(name: str) -> Path | None:
    """Of a known study or sweep, or of a known sweep's cell, which is named `SWEEP@CELL`."""
    sweeps = sweep_folders()
    sweep, _, cell = name.rpartition(CELL_SIGN)
    if sweep in sweeps and cell in trained_cells(sweeps[sweep]):
        return sweeps[sweep] / cell
    return (sweeps | study_folders()).get(name)


def is_shipped(folder: Path) -> bool:
    return folder.resolve().parent == SHIPPED.resolve()


def list_studies() -> list[str]:
    """The names of the shipped studies and of the user's."""
    return list(study_folders())


def open_study(study: str | Path | Study) -> Study:
    """Open a study by its name or its folder."""
    if isinstance(study, Study):
        return study
    folder = _find(study)
    if folder is None:
        raise CritperiodError(
            f"{study} is not a study folder or one of: {', '.join(study_folders())}"
        )
    if is_sweep(folder):
        cells = [f"{study}{CELL_SIGN}{cell}" for cell in trained_cells(folder)]
        advice = f"; name one of its cells, such as {cells[0]}" if cells else ""
        raise CritperiodError(f"{study} is a sweep, not a study{advice}")
    return open_named(folder)


def open_sweep(sweep: str | Path | Sweep) -> Sweep:
    """Open a sweep by its name or its folder."""
    if isinstance(sweep, Sweep):
        return sweep
    if folder := find_sweep(sweep):
        return Sweep(folder)
    raise CritperiodError(f"{sweep} is not a sweep folder or one of: {', '.join(sweep_folders())}")


def find_sweep(source: str | Path) -> Path | None:
    """The folder that `source` names, if it is a sweep's."""
    folder = _find(source)
    return folder if folder and is_sweep(folder) else None


def _find(source: str | Path) -> Path | None:
    """By name, by path, or as a sweep's path with `@CELL`."""
    if isinstance(source, str) and (named := folder_named(source)):
        return named
    sweep, _, cell = str(source).rpartition(CELL_SIGN)
    paths = [Path(source), Path(sweep, cell)] if sweep and cell else [Path(source)]
    return next(filter(_is_folder, paths), None)


def _is_folder(path: Path) -> bool:
    with attempt_to(f"read {path}"):
        return path.is_dir()


def _existing(source: str | Path) -> Study | None:
    """A preset's name means the preset, even where a study has that name too."""
    return open_study(source) if _find(source) and source not in preset_names() else None


def resolve_spec(source: str | Path) -> StudySpec:
    """The spec of a preset, a TOML file or an existing study."""
    study = _existing(source)
    return study.spec if study else load_spec(source)


def resumable_folder(source: str | Path) -> Path | None:
    """The folder that `source` names, if it is a study that can take more seeds."""
    study = _existing(source)
    return study.folder if study and not study.manifest.pruned else None
