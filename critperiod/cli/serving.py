"""The commands for a class: serving the app, and handing out the lesson and the lab."""

import os
from pathlib import Path
from typing import Annotated

import typer

from critperiod.cli.common import ForceOption, print_text, progress_bar
from critperiod.errors import CritperiodError
from critperiod.pretrained.architectures import ANY_ANSWERER

commands = typer.Typer()


@commands.command("app")
def serve(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="8501 or the next free.")
    ] = None,
    host: Annotated[
        str, typer.Option(help="Any address but loopback means --hosted.")
    ] = "127.0.0.1",
    hosted: Annotated[
        bool, typer.Option("--hosted", help="For a class: read-only, without your own studies.")
    ] = False,
    trust_proxy: Annotated[
        bool,
        typer.Option(
            "--trust-proxy", help="Ask for no key: whoever reaches the port may train and delete."
        ),
    ] = False,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the link, and do not open it.")
    ] = False,
    study: Annotated[
        list[str] | None,
        typer.Option(help="Offer this study or sweep, also to a class. Can be repeated."),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            help=f"Offer this {ANY_ANSWERER} on Interventions, also to a class. Downloads it now. "
            "Can be repeated, with one model of each kind."
        ),
    ] = None,
) -> None:
    """Serve the app, and open it with the owner's key."""
    from streamlit.web import cli as streamlit

    from critperiod.pretrained import sources
    from critperiod.store.catalog import (
        APP_FOLDER,
        EXTRA_VARIABLE,
        find_sweep,
        folder_named,
        open_study,
    )
    from critperiod.ui.server.hosting import HOSTED_VARIABLE, MODEL_VARIABLE, TRUST_VARIABLE

    for source in study or []:
        folder = (find_sweep(source) or open_study(source).folder).resolve()
        if (folder_named(folder.name) or folder).resolve() != folder:
            raise CritperiodError(f"a study named {folder.name} exists already; rename {folder}")
        os.environ[EXTRA_VARIABLE] = f"{os.environ.get(EXTRA_VARIABLE, '')}{os.pathsep}{folder}"
    offered: dict[str, str] = {}  # by the label of its architecture
    for name in model or []:
        label = sources.check_answerer(name).label
        if offered.setdefault(label, name) != name:
            raise CritperiodError(f"{offered[label]} and {name} are both a {label}; offer one")
    for name in offered.values():
        with progress_bar() as show:
            sources.fetch(name, show)
    if offered:
        os.environ[MODEL_VARIABLE] = "\n".join(offered.values())
    if hosted:
        os.environ[HOSTED_VARIABLE] = "1"
    if trust_proxy:
        os.environ[TRUST_VARIABLE] = "1"
    options = [f"--server.address={host}"]
    if port:
        options.append(f"--server.port={port}")
    if no_browser:
        options.append("--server.headless=true")
    streamlit.main(["run", str(APP_FOLDER / "app.py"), *options], prog_name="streamlit")


@commands.command()
def lesson(
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("lesson.html"),
    force: ForceOption = False,
) -> None:
    """Write the lesson as one HTML file, which needs no server and no network."""
    from critperiod.lesson import ready_made
    from critperiod.store.outputs import write_files

    write_files([(out, ready_made.html().encode())], force)
    print_text(f"Wrote the lesson to {out}. Open it in a browser, or put it on any web site.")


_LAB_FILES = ("lab.ipynb", "check.py", "design.toml")


@commands.command()
def lab(
    out: Annotated[Path, typer.Option(help="Where the files go.")] = Path("critperiod-lab"),
    solutions: Annotated[bool, typer.Option("--solutions", help="Add solutions.md.")] = False,
    force: ForceOption = False,
) -> None:
    """Copy the 90-minute lab, a Jupyter notebook, into a folder."""
    from critperiod.store.catalog import APP_FOLDER
    from critperiod.store.files import attempt_to
    from critperiod.store.outputs import write_files

    with attempt_to(f"copy the lab to {out}"):
        wanted = [*_LAB_FILES, "solutions.md"] if solutions else list(_LAB_FILES)
        missing = [name for name in wanted if not (out / name).exists()]
        if missing and "lab.ipynb" not in missing and not force:
            wanted = missing  # someone works here, and lacks only these
        source = APP_FOLDER / "lab"
        write_files([(out / name, (source / name).read_bytes()) for name in wanted], force)
    print_text(f"Wrote {', '.join(wanted)} to {out}. Open lab.ipynb there in Jupyter.")
