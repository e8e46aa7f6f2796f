"""The command that hands out the lab."""

from pathlib import Path
from typing import Annotated

import typer

from critperiod.cli.common import print_text
from critperiod.errors import CritperiodError

commands = typer.Typer()

_FILES = ("lab.ipynb", "check.py", "design.toml")


@commands.command()
def lab(
    out: Annotated[Path, typer.Option(help="Where the files go.")] = Path("critperiod-lab"),
    solutions: Annotated[bool, typer.Option("--solutions", help="Add solutions.md.")] = False,
) -> None:
    """Copy the 90-minute lab, a Jupyter notebook, into a folder. It never replaces a file."""
    from critperiod.store.access import attempt_to
    from critperiod.store.atomic import write_atomically
    from critperiod.store.catalog import APP_FOLDER

    with attempt_to(f"copy the lab to {out}"):
        wanted = [*_FILES, *["solutions.md"] * solutions]
        if not (missing := [name for name in wanted if not (out / name).exists()]):
            raise CritperiodError(f"{out} holds the lab already; name a new folder with --out")
        for name in missing:
            write_atomically(out / name, (APP_FOLDER / "lab" / name).read_bytes())
    print_text(f"Wrote {', '.join(missing)} to {out}. Open lab.ipynb there in Jupyter.")
