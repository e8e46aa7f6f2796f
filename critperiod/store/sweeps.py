"""A sweep's folder: an index, and a study folder for each cell. See docs/training.md."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, JsonValue, model_validator

from critperiod.errors import CritperiodError
from critperiod.spec.files import changed_fields
from critperiod.spec.sweep import (
    CellSpec,
    SweepSpec,
    check_cells,
    column_of,
    refuse_ineffective_axes,
)
from critperiod.spec.typed import format_value
from critperiod.store import migrate
from critperiod.store.files import attempt_to, check_folder_name
from critperiod.store.progress import read_state, state_paths
from critperiod.store.records import MANIFEST, RunId, Versioned, read_document
from critperiod.store.study import Study
from critperiod.store.writer import write_document

if TYPE_CHECKING:
    import pandas as pd

INDEX = "sweep.json"
CELL_SIGN = "@"  # as a study, a cell is named SWEEP@CELL

State = Literal["finished", "unfinished", "failed"]


class Versions(Versioned):
    """Only the formats of an index, which are read before the rest."""

    study_format: int = migrate.UNSTATED_STUDY_FORMAT  # of the study that the cells vary


class Index(Versions):
    """The content of `sweep.json`: the sweep's design, and which cells have failed."""

    spec: SweepSpec
    failures: dict[str, str] = {}  # by cell: why its last training stopped
    pruned: bool = False
    workers: int | None = Field(None, ge=1)  # that it began with; every cell is planned so

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, data: object) -> object:
        return migrate.upgrade_index(data)


@dataclass(frozen=True)
class SweepCell:
    """One combination of a sweep's values, and what has been trained of it.

    Attributes:
        study: Its `Study`. None before it starts, and if it cannot be read.
        error: Why it failed, or empty.
        damaged: Whether the error is about its files, and not about its training.
    """

    spec: CellSpec
    folder: Path
    study: Study | None = None
    error: str = ""
    damaged: bool = False

    @property
    def name(self) -> str:
        """The name of its folder."""
        return self.spec.name

    @property
    def values(self) -> dict[str, JsonValue]:
        """Its value on each axis, by field."""
        return self.spec.values

    @property
    def columns(self) -> dict[str, Any]:
        """Its values for a table: numbers as they are, and the others as text."""
        return {
            column_of(f): v if type(v) in (int, float) else format_value(v)
            for f, v in self.values.items()
        }

    @property
    def state(self) -> State:
        """Whether it is `"finished"`, `"unfinished"` or `"failed"`."""
        if self.error:
            return "failed"
        return "unfinished" if self.missing_runs() else "finished"

    def missing_runs(self) -> list[RunId]:
        """Returns the runs that have not finished."""
        finished = self.study.runs if self.study else {}
        return [RunId(*run) for run in self.spec.runs if run not in finished]

    def saved_updates(self) -> int:
        """Returns the number of updates that its runs have saved, finished or not."""
        missing = set(self.missing_runs())
        if not self.study:
            return 0
        if not missing:
            return self.spec.updates
        saved = self.spec.updates - len(missing) * self.study.spec.updates
        with suppress(CritperiodError):  # training names a damaged state when it comes to it
            for path in state_paths(self.folder):
                if state := read_state(path, with_arrays=False):
                    begun = missing.intersection(entry.run for entry in state.progress.runs)
                    saved += (state.progress.step - self.study.spec.start) * len(begun)
        return saved


class Sweep:
    """The cells of a sweep, as they stood when it was opened. Get one from `open_sweep`.

    Args:
        folder: The sweep's folder.

    Attributes:
        name: The name of its folder.
        folder: Its folder, as a `Path`.
        cells: One for each combination of values, with `values`, `state`, `error` and `study`.

    Raises:
        CritperiodError: If the folder has no index, a damaged one, or one of a newer format.

    Example:
        >>> import critperiod as cp
        >>> cp.open_sweep("paper-map").name
        'paper-map'
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.resolve().name
        self.index = read_index(folder)
        self.spec = self.index.spec
        self.cells = [
            read_cell(folder, cell, self.index.failures.get(cell.name, ""))
            for cell in self.spec.cells()
        ]

    def __repr__(self) -> str:
        return f"<Sweep {self.name}, {len(self.cells)} cells>"

    @property
    def studies(self) -> list[Study]:
        """The studies of the cells that have begun and can be read."""
        return [cell.study for cell in self.cells if cell.study]

    @property
    def metrics(self) -> "pd.DataFrame":
        """The rows of every cell's `metrics`, after a column for each axis."""
        return self._joined(lambda study: study.metrics)

    @property
    def layers(self) -> "pd.DataFrame":
        """The rows of every cell's `layers`, after a column for each axis."""
        return self._joined(lambda study: study.layers)

    def verify(self) -> None:
        """Reads every file of every cell, and checks it against its checksum.

        Raises:
            CritperiodError: If a file is missing or damaged. The message names the first one.

        Example:
            >>> import critperiod as cp
            >>> cp.open_sweep("confounded-examples").verify()
        """
        self.refuse_damage()
        for study in self.studies:
            study.verify()

    def _joined(self, table_of: Callable[[Study], "pd.DataFrame"]) -> "pd.DataFrame":
        import pandas as pd  # only now: training starts sooner without it

        self.refuse_damage()
        tables = [table_of(c.study).assign(**c.columns) for c in self.cells if c.study]
        if not tables:
            raise CritperiodError(f"no cell of {self.name} has begun to train")
        return pd.concat(tables).set_index([*self.cells[0].columns]).reset_index()

    def refuse_damage(self) -> None:
        """Raises the error of the first cell that could not be read."""
        for cell in self.cells:
            if cell.damaged:
                raise CritperiodError(cell.error)


def studies_in(stored: Study | Sweep) -> list[Study]:
    """Returns the study itself, or a sweep's studies.

    They are for copying it whole, so a damaged cell is an error and is not left out.
    """
    if isinstance(stored, Study):
        return [stored]
    stored.refuse_damage()
    return stored.studies


def is_sweep(folder: Path) -> bool:
    with attempt_to(f"read {folder}"):
        return (folder / INDEX).exists()


def trained_cells(folder: Path) -> list[str]:
    """Returns the names of a sweep's cells that have begun. Nothing is opened."""
    return sorted(manifest.parent.name for manifest in folder.glob(f"*/{MANIFEST}"))


def name_of(folder: Path) -> str:
    """Returns a study's name: its folder's, or `SWEEP@CELL` for a cell of a sweep."""
    parent = folder.resolve().parent
    return f"{parent.name}{CELL_SIGN}{folder.resolve().name}" if is_sweep(parent) else folder.name


def open_named(folder: Path) -> Study:
    """Opens a study under the name that `name_of` gives it."""
    study = Study(folder)
    study.name = name_of(folder.resolve())
    return study


def read_cell(sweep: Path, spec: CellSpec, failure: str = "") -> SweepCell:
    """Opens a cell. A fault becomes the cell's `error`, so that the others stay readable."""
    folder = sweep / spec.name
    if spec.study is None:
        return SweepCell(spec, folder, error=spec.why_invalid)
    try:
        with attempt_to(f"read {folder}"):
            if not (folder / MANIFEST).exists():
                return SweepCell(spec, folder, error=failure)
        study = open_named(folder)
        if changed := changed_fields(study.spec, spec.study):
            raise CritperiodError(f"{folder} holds a study with another {', '.join(changed)}")
        _ = study.metrics
    except CritperiodError as error:
        return SweepCell(spec, folder, error=str(error), damaged=True)
    return SweepCell(spec, folder, study, failure)


def read_index(folder: Path) -> Index:
    """Reads a sweep's index, in the newest format."""
    path = folder / INDEX
    found = read_document(path, Versions)  # first, as a newer format may differ in any other field
    migrate.refuse_newer(path, found.format, migrate.SWEEP_FORMAT)
    migrate.refuse_newer(path, found.study_format, migrate.STUDY_FORMAT, "a study of format")
    return read_document(path, Index)


def write_index(folder: Path, index: Index) -> None:
    write_document(folder / INDEX, index)


def index_for(folder: Path, spec: SweepSpec) -> Index:
    """Returns a new index, or the folder's with any new values and seeds.

    It raises an error if the folder holds another sweep, so that results do not mix.
    """
    if not is_sweep(folder):
        _check_new(folder)
        refuse_ineffective_axes(spec)
        return Index(format=migrate.SWEEP_FORMAT, study_format=migrate.STUDY_FORMAT, spec=spec)
    index = read_index(folder)
    if changed := index.spec.differences(spec):
        raise CritperiodError(
            f"{folder} holds a sweep with another {', '.join(changed)}; choose another folder or "
            "name, so that results do not mix"
        )
    if index.pruned:
        raise CritperiodError(f"{folder} is a pruned copy and cannot grow; choose another folder")
    try:
        check_cells(joined := index.spec.joined(spec))
    except CritperiodError as error:
        raise CritperiodError(f"together with what {folder} holds, {error}") from None
    return index.model_copy(update={"spec": joined})


def _check_new(folder: Path) -> None:
    check_folder_name(folder.name, "a sweep")
    with attempt_to(f"write to {folder}"):
        if folder.is_file() or (folder.is_dir() and any(folder.glob("[!.]*"))):
            raise CritperiodError(f"{folder} holds other files; choose another folder or name")
