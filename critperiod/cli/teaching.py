"""The command that hands out the lab."""

from pathlib import Path
from typing import Annotated

import typer

from critperiod.cli.common import ForceOption, print_text

commands = typer.Typer()

_FILES = ("lab.ipynb", "check.py", "design.toml")


@commands.command()
def lab(
    out: Annotated[Path, typer.Option(help="Where the files go.")] = Path("critperiod-lab"),
    solutions: Annotated[bool, typer.Option("--solutions", help="Add solutions.md.")] = False,
    force: ForceOption = False,
) -> None:
    """Copy the 90-minute lab, a Jupyter notebook, into a folder."""
    from critperiod.store.access import attempt_to
    from critperiod.store.catalog import APP_FOLDER
    from critperiod.store.outputs import write_files

    with attempt_to(f"copy the lab to {out}"):
        wanted = [*_FILES, *["solutions.md"] * solutions]
        missing = [name for name in wanted if not (out / name).exists()]
        if missing and "lab.ipynb" not in missing and not force:
            wanted = missing  # someone works here, and lacks only these
        lab = APP_FOLDER / "lab"
        write_files([(out / name, (lab / name).read_bytes()) for name in wanted], force)
    print_text(f"Wrote {', '.join(wanted)} to {out}. Open lab.ipynb there in Jupyter.")
