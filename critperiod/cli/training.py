"""The commands that train."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from critperiod.cli.common import DeviceOption, JsonOption, note, print_json, print_text

commands = typer.Typer()


@commands.command()
def run(
    study: Annotated[str, typer.Argument(help="A preset, a TOML file or an existing study.")],
    seeds: Annotated[str | None, typer.Option(help="Such as 100-105. Default: the spec's.")] = None,
    out: Annotated[Path | None, typer.Option(help="Default: among your studies.")] = None,
    device: DeviceOption = "auto",
    workers: Annotated[int | None, typer.Option(help="Default: one for each core.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
    compile: Annotated[
        Literal["auto", "on", "off"], typer.Option(help="auto compiles when the work repays it.")
    ] = "auto",
) -> None:
    """Train a study. The same command again resumes, or adds seeds."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    from critperiod.report.provenance import describe_flags
    from critperiod.training import runner

    notes: list[str] = []  # shown in the bar, so that a failure still leaves one message
    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Training", total=None)

        def tell(text: str) -> None:
            notes.append(text)
            bar.update(task, description=escape(text))

        def show(done: int, total: int) -> None:
            stage = escape(notes[-1]) if done < total else "Finishing"
            bar.update(task, completed=done, total=total, description=stage)

        try:
            result = runner.run(
                study,
                out,
                seeds=seeds,
                device=device,
                workers=workers,
                scheduler=scheduler,
                on_progress=show,
                compile=compile,
                on_note=tell,
            )
        except KeyboardInterrupt:
            note("Stopped. The same command resumes.")
            raise
    if notes:
        note(notes[-1])
    print_text(f"{len(result.runs)} finished runs in {result.folder}")
    if result.flagged:
        note(describe_flags(result.flagged))


@commands.command()
def bench(as_json: JsonOption = False) -> None:
    """Time training and effect maps against plain baselines, on one thread."""
    from critperiod.bench.speed import measure

    results = measure()
    if as_json:
        print_json(results)
    else:
        for name, value in results.items():
            print_text(f"{name:28}{'cannot compile' if value is None else f'{value:11.2f}'}")
