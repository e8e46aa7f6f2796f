"""The `critperiod` command."""

import io
import sys

import typer

from critperiod.cli import foils, judging, probing, serving, sharing, studies, training
from critperiod.cli.common import note
from critperiod.errors import AmbiguousInput, CritperiodError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
for module in (serving, studies, judging, training, probing, foils, sharing):
    app.add_typer(module.commands)


@app.callback(invoke_without_command=True)
def default(context: typer.Context) -> None:
    """Critical period or recency? With no command, serves the app."""
    if context.invoked_subcommand is None:
        serving.serve()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # for the help; Windows redirects in a code page
    try:
        app(prog_name="critperiod")
    except (CritperiodError, OSError) as error:
        options = error.options if isinstance(error, AmbiguousInput) else ()
        flags = ", ".join(f"--{option.replace('_', '-')}" for option in options)
        note(f"Error: {error}" + (f" Answer with {flags}." if flags else ""))
        raise SystemExit(1) from None
