"""The commands that share, import, delete and restore studies and sweeps."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from critperiod.cli.common import ForceOption, StudyOrSweep, print_text
from critperiod.errors import CritperiodError

if TYPE_CHECKING:
    from critperiod.store.study import Study
    from critperiod.store.sweeps import Sweep

commands = typer.Typer()


@commands.command()
def share(
    study: StudyOrSweep,
    out: Annotated[Path | None, typer.Option(help="Default: NAME.critperiod.zip, here.")] = None,
    force: ForceOption = False,
) -> None:
    """Pack the finished runs of a study or a sweep into one file."""
    from critperiod.store.archive import SUFFIX, pack_study
    from critperiod.store.catalog import open_stored
    from critperiod.store.outputs import write_files

    opened = open_stored(study)
    path = out or Path(opened.name + SUFFIX)
    write_files([(path, pack_study(opened))], force)
    print_text(f"Wrote {_count_runs(opened)} runs to {path}")


def _count_runs(stored: "Study | Sweep") -> int:
    from critperiod.store.sweeps import studies_in

    return sum(len(study.runs) for study in studies_in(stored))


@commands.command("import")
def import_(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="A file made by `share`.")
    ],
    name: Annotated[str | None, typer.Option(help="Default: the study's own.")] = None,
) -> None:
    """Add a shared study or sweep to yours. It never replaces one."""
    from critperiod.store.archive import import_study
    from critperiod.training.jobs import without_jobs

    with file.open("rb") as packed:
        study = import_study(packed, str(file), name, claim=without_jobs)
    print_text(f"Imported {study.name}, with {_count_runs(study)} runs, into {study.folder}")


@commands.command()
def delete(
    study: Annotated[str, typer.Argument(help="The name of one of your studies or sweeps.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Move one of your studies or sweeps to the trash, after asking."""
    from critperiod.store.catalog import check_one_meaning, possible_folders, user_studies
    from critperiod.training.removal import deletable_folder, delete_study

    check_one_meaning(study, possible_folders(study))
    folder = deletable_folder(Path(study).name if Path(study).parent == user_studies() else study)
    if not yes:
        typer.confirm(f"Move {folder} to the trash?", abort=True)
    name = folder.name
    if delete_study(name):
        print_text(f"Moved {name} to the trash. `critperiod restore {name}` brings it back.")
    else:
        print_text(f"Deleted {name}, which had not begun to train")


@commands.command()
def restore(
    study: Annotated[str, typer.Argument(help="The last one deleted of this name comes back.")],
    name: Annotated[str | None, typer.Option(help="Default: the name that it had.")] = None,
) -> None:
    """Bring a study or a sweep back from the trash."""
    from critperiod.training.removal import restore_study
    from critperiod.training.trash import in_trash

    if not (places := [place for place in in_trash() if place.name == study]):
        raise CritperiodError(f"{study} is not in the trash; `critperiod trash` lists what is")
    print_text(f"Restored {restore_study(places[0], name)}")


@commands.command()
def trash(
    empty: Annotated[bool, typer.Option("--empty", help="Delete all of it for good.")] = False,
) -> None:
    """List what you have deleted, the latest first. It stays until you empty the trash."""
    from critperiod.analysis.notation import megabytes
    from critperiod.training.trash import empty_trash, in_trash, leftovers, size_of

    if empty:
        empty_trash()
    lines = [f"{place.name:19} {place}" for place in in_trash()]
    if left := leftovers():
        lines.append(
            f"An interrupted deletion or import has left {megabytes(size_of(left))}; "
            "`critperiod trash --empty` removes it."
        )
    print_text("\n".join(lines) or "The trash is empty.")
