"""The commands that share, import and delete studies."""

from pathlib import Path
from typing import Annotated

import typer

from critperiod.cli.common import StudyArgument, print_text
from critperiod.errors import CritperiodError

commands = typer.Typer()


@commands.command()
def share(
    study: StudyArgument,
    out: Annotated[Path | None, typer.Option(help="Default: NAME.critperiod.zip, here.")] = None,
) -> None:
    """Pack a study's finished runs into one file."""
    from critperiod.store.access import attempt_to
    from critperiod.store.archive import SUFFIX, pack_study
    from critperiod.store.atomic import write_atomically
    from critperiod.store.catalog import open_study

    opened = open_study(study)
    path = out or Path(opened.name + SUFFIX)
    with attempt_to(f"write {path}"):
        if path.exists():
            raise CritperiodError(f"{path} exists already; name a new file with --out")
    write_atomically(path, pack_study(opened))
    print_text(f"Wrote {len(opened.runs)} runs to {path}")


@commands.command("import")
def import_(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="A file made by `share`.")
    ],
    name: Annotated[str | None, typer.Option(help="Default: the study's own.")] = None,
) -> None:
    """Add a shared study to yours. It never replaces one."""
    from critperiod.store.archive import import_study
    from critperiod.training.jobs import without_jobs

    with file.open("rb") as packed:
        study = import_study(packed, str(file), name, claim=without_jobs)
    print_text(f"Imported {study.name}, with {len(study.runs)} runs, into {study.folder}")


@commands.command()
def delete(
    study: Annotated[str, typer.Argument(help="The name of one of your studies or sweeps.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Delete one of your studies or sweeps, after asking."""
    from critperiod.training.removal import delete_study, own_folder

    folder = own_folder(study)
    if not yes:
        typer.confirm(f"Delete {folder} and all of its runs for good?", abort=True)
    delete_study(study)
    print_text(f"Deleted {study}")
