"""Arguments, output and the progress bar that commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer
from pydantic_core import to_json

from critperiod.errors import CritperiodError

StudyArgument = Annotated[
    str, typer.Argument(metavar="STUDY", help="A shipped study, one of yours, or a study folder.")
]
StudyOrSweep = Annotated[
    str, typer.Argument(metavar="STUDY", help="The name or the folder of a study or a sweep.")
]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace files with other content.")]
ReportOption = Annotated[
    Path | None, typer.Option(help="Write report.md and its SVG figures into this folder.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
DeviceOption = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:1, ...")]


def print_text(text: str, end: str = "\n") -> None:
    """Writes text to standard output as UTF-8: all of it, or else it raises an error."""
    data = memoryview(f"{text}{end}".encode(errors="surrogateescape"))
    try:
        while data and sys.stdout:  # unbuffered, a write may take a part and raise nothing
            data = data[sys.stdout.buffer.write(data) :]
            sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise  # the reader has had enough, as `head` does, and Typer ends quietly
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # or Python tries again as it exits, and complains
        raise CritperiodError(f"cannot write all of the output: {error.strerror}") from None


def print_json(data: object) -> None:
    """Prints JSON in ASCII, which every code page reads alike. NaN becomes null."""
    print_text(to_json(data, indent=2, ensure_ascii=True, inf_nan_mode="null").decode())


def note(message: str) -> None:
    """Prints a remark to standard error, away from the output that a program may be reading."""
    typer.echo(message, err=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yields a function that shows a stage's progress.

    The bar is drawn on a terminal only, and leaves nothing behind.
    """
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    from critperiod.pretrained.sources import Download

    console = Console(stderr=True)
    current: str | None = None
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", visible=False)

        def show(stage: str, done: int, total: int) -> None:
            nonlocal current
            if stage != current:
                current = stage
                bar.reset(
                    task, total=total, completed=done, description=escape(stage), visible=True
                )
                if isinstance(stage, Download) and not console.is_terminal:
                    note(stage)  # a log should show a download's size too
            bar.update(task, completed=done, total=total, refresh=not done)

        try:
            yield show
        except KeyboardInterrupt:
            if current is not None:
                note("Stopped. The same command resumes.")
            raise
