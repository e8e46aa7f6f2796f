"""Where studies and sweeps live: shipped with the package, or in the user's data folder."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from critperiod.errors import CritperiodError
from critperiod.spec.files import PRESETS, changed_fields, load_spec, preset_names
from critperiod.spec.study import StudySpec
from critperiod.store.files import attempt_to
from critperiod.store.records import MANIFEST, read_manifest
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
    """Returns the user's data folder."""
    return Path(os.environ.get(HOME_VARIABLE) or user_data_path("critperiod", appauthor=False))


def user_studies() -> Path:
    return home() / "studies"


def user_folder(name: str) -> Path:
    """Returns the folder for the user's study of this name. A shipped name gets `my-` first."""
    return user_studies() / (f"my-{name}" if (SHIPPED / name).exists() else name)


def find_by_content(automatic: str, holds_it: Callable[[Path], object]) -> str | None:
    """Returns the name of a user's folder that `holds_it` accepts, if there is one.

    It tries the names that differ from `automatic` only in the digest at the end, since one design
    need not always get the same digest.
    """
    for folder in sorted(user_studies().glob(automatic[:-6] + "[0-9a-f]" * 6)):
        with suppress(CritperiodError):  # it holds something else, or is damaged
            if holds_it(folder):
                return folder.name
    return None


def study_folders(include_user: bool = True) -> dict[str, Path]:
    """Returns every known study's folder by name, shipped ones first. Nothing is opened."""
    return _folders(
        MANIFEST, [folder for folder in _extra_folders() if not is_sweep(folder)], include_user
    )


def sweep_folders(include_user: bool = True) -> dict[str, Path]:
    """Returns every known sweep's folder by name. Sweeps and studies share their places."""
    return _folders(
        INDEX, [folder for folder in _extra_folders() if is_sweep(folder)], include_user
    )


def _extra_folders() -> list[Path]:
    return [Path(p) for p in os.environ.get(EXTRA_VARIABLE, "").split(os.pathsep) if p]


def _folders(marker: str, extra: list[Path], include_user: bool) -> dict[str, Path]:
    """Returns the known folders that hold the file `marker`, and the `extra` ones, by name."""
    roots = [SHIPPED, user_studies()] if include_user else [SHIPPED]
    with attempt_to(f"look for studies in {home()}"):
        by_root = [[file.parent for file in root.glob(f"*/{marker}")] for root in roots]
    found = [folder for each in by_root for folder in sorted(each, key=lambda folder: folder.name)]
    folders: dict[str, Path] = {}
    for name, folder in [(f.name, f) for f in found] + [(name_of(f), f) for f in extra]:
        if not name.startswith("."):  # hidden folders are copies under way
            folders.setdefault(name, folder)
    return folders


def folder_named(name: str, include_user: bool = True) -> Path | None:
    """Returns the folder of a known study, sweep, or sweep's cell (named `SWEEP@CELL`)."""
    sweeps = sweep_folders(include_user)
    sweep, _, cell = name.rpartition(CELL_SIGN)
    if sweep in sweeps and cell in trained_cells(sweeps[sweep]):
        return sweeps[sweep] / cell
    return (sweeps | study_folders(include_user)).get(name)


def is_shipped(folder: Path) -> bool:
    return folder.resolve().parent == SHIPPED.resolve()


def list_studies() -> list[str]:
    """Lists the studies that `open_study` can open by name.

    Returns:
        The names of the shipped studies, and then of yours. Sweeps are not among them.

    Raises:
        CritperiodError: If the data folder cannot be read.

    Example:
        >>> import critperiod as cp
        >>> "paper" in cp.list_studies()
        True
    """
    return list(study_folders())


def open_study(study: str | Path | Study | Sweep) -> Study:
    """Opens a study, to read its finished runs. It needs no torch.

    Args:
        study: The name of a shipped study or of one of yours, or a study's folder. A cell of a
            sweep is named `SWEEP@CELL`. A `Study` is returned as it is.

    Returns:
        The `Study`.

    Raises:
        CritperiodError: If there is no such study, the name could mean two folders or means a
            sweep, or the study is damaged or of a newer format.

    Example:
        >>> import critperiod as cp
        >>> cp.open_study("paper")
        <Study paper, seeds 0-19>
    """
    if isinstance(study, Study):
        return study
    study = study.folder if isinstance(study, Sweep) else study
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
    """Opens a sweep, to read the studies of its cells.

    Args:
        sweep: The name of a shipped sweep or of one of yours, or a sweep's folder. An open sweep is
            returned as it is.

    Returns:
        A sweep with `name` and `folder`; the data frames `metrics` and `layers`, which have a
        column for each axis; `verify()`; and `cells`, each with `values`, `state`, `error` and
        `study`.

    Raises:
        CritperiodError: If there is no such sweep, the name could mean two folders, or the sweep's
            index is damaged or of a newer format.

    Example:
        >>> import critperiod as cp
        >>> cp.open_sweep("paper-map").cells[0].state
        'finished'
    """
    if isinstance(sweep, Sweep):
        return sweep
    if folder := find_sweep(sweep):
        return Sweep(folder)
    raise CritperiodError(f"{sweep} is not a sweep folder or one of: {', '.join(sweep_folders())}")


def open_stored(source: str | Path | Study | Sweep) -> Study | Sweep:
    """Opens a study or a sweep, whichever `source` names."""
    if isinstance(source, Study | Sweep):
        return source
    return open_sweep(source) if find_sweep(source) else open_study(source)


def names_stored(source: str | Path) -> bool:
    """Whether it is the name or the folder of a study or a sweep."""
    folder = _find(source)
    return folder is not None and _is_stored(folder)


def find_sweep(source: str | Path, out: str | Path | None = None) -> Path | None:
    """Returns the folder that `source` names, if it is a sweep's. See `resolve_spec` for `out`."""
    folder = _find(source, out)
    return folder if folder and is_sweep(folder) else None


def check_one_meaning(name: str, meanings: Iterable[Path]) -> None:
    """Raises an error if `name` could mean more than one file or folder."""
    paths = {path.resolve(): path for path in meanings}.values()
    if len(paths) > 1:
        written = (str(path) if path.is_absolute() else f"./{path}" for path in paths)
        raise CritperiodError(f"{name} could mean {' or '.join(written)}; give one of these paths")


def possible_folders(name: str) -> list[Path]:
    """Returns the studies and sweeps that `name` could mean, as a name or as a path."""
    if not (named := folder_named(name)):
        return []
    others = (place / path for place in (user_studies(), Path()) for path in _paths(name))
    return [named, *filter(_is_stored, others)]


def _find(source: str | Path, out: str | Path | None = None) -> Path | None:
    """Returns the one folder that a name or a path means, or None."""
    if not isinstance(source, str | os.PathLike):
        raise CritperiodError(f"give a name or a folder, not a {type(source).__name__}")
    if isinstance(source, str) and (meanings := possible_folders(source)):
        check_one_meaning(source, [meanings[0], *_besides(out, meanings)])
        return meanings[0]
    return next(filter(_is_folder, _paths(source)), None)


def _paths(source: str | Path) -> list[Path]:
    """Returns the paths that `source` could spell: itself, and a sweep's path with `@CELL`."""
    sweep, _, cell = str(source).rpartition(CELL_SIGN)
    return [Path(source), Path(sweep, cell)] if sweep and cell else [Path(source)]


def _besides(out: str | Path | None, paths: list[Path]) -> list[Path]:
    return [path for path in paths if not out or path.resolve() != Path(out).resolve()]


def _is_folder(path: Path) -> bool:
    with attempt_to(f"read {path}"):
        return path.is_dir()


def _is_stored(path: Path) -> bool:
    with attempt_to(f"read {path}"):
        return any((path / marker).exists() for marker in (MANIFEST, INDEX))


def _existing(source: str | Path, out: str | Path | None = None) -> Study | None:
    """Opens the study that `source` names, or returns None for a preset or a file.

    A preset's name means the preset, also once a study has been trained from it.
    """
    folder = _find(source, out)
    if source not in preset_names():
        return open_study(folder) if folder else None
    here = Path(source)
    users = user_studies() / source
    rivals = [here] if _is_stored(here) and here.resolve() != users.resolve() else []
    if _is_stored(users) and (is_sweep(users) or _differs_from_preset(users)):
        rivals.append(users)
    check_one_meaning(str(source), [PRESETS / f"{source}.toml", *_besides(out, rivals)])
    return None


def _differs_from_preset(folder: Path) -> bool:
    return bool(changed_fields(read_manifest(folder).spec, load_spec(folder.name)))


def resolve_spec(source: str | Path, out: str | Path | None = None) -> StudySpec:
    """Returns the spec of a preset, a TOML file or an existing study.

    The folder `out` gives a name no second meaning, so that the same command resumes.
    """
    study = _existing(source, out)
    return study.spec if study else load_spec(source)


def resumable_folder(source: str | Path) -> Path | None:
    """Returns the folder that `source` names, if it is a study that can take more seeds."""
    study = _existing(source)
    return study.folder if study and not study.manifest.pruned else None
