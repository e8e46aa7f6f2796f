"""What the commands that train have in common: their options, and their progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import typer

from critperiod.cli.common import note

OutOption = Annotated[Path | None, typer.Option(help="Default: among your studies.")]
WorkersOption = Annotated[int | None, typer.Option(help="Default: one for each core.")]
SchedulerOption = Annotated[str | None, typer.Option(help="A Dask scheduler's address.")]
CompileOption = Annotated[
    Literal["auto", "on", "off"], typer.Option(help="auto compiles when the work repays it.")
]


class Bar(NamedTuple):
    show: Callable[[int, int], None]
    tell: Callable[[str], None]
    notes: list[str]  # shown in the bar, so that a failure still leaves one message


@contextmanager
def training_bar() -> Iterator[Bar]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    notes: list[str] = []
    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Training", total=None)

        def tell(text: str) -> None:
            notes.append(text)
            progress.update(task, description=escape(text))

        def show(done: int, total: int) -> None:
            stage = escape((notes or ["Training"])[-1]) if done < total else "Finishing"
            progress.update(task, completed=done, total=total, description=stage)

        try:
            yield Bar(show, tell, notes)
        except KeyboardInterrupt:
            note("Stopped. The same command resumes.")
            raise
