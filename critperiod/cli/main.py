"""The `critperiod` command."""

import atexit
import gc
import io
import sys
from functools import partial
from typing import Any

import typer
from typer.core import TyperGroup

from critperiod.cli import foils, heads, judging, probing, serving, sharing, studies, training
from critperiod.cli.common import note
from critperiod.errors import AmbiguousInput, CritperiodError

# These end within seconds, of which Python's usual garbage collection would take up to a seventh.
_BRIEF = ("studies", "export", "report", "judge", "power", "lesson")
_OBJECTS_PER_COLLECTION = 200_000


class _Commands(TyperGroup):
    """Refuses a flag together with its opposite, of which Typer would take the later one."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, arguments = super().resolve_command(ctx, args)
        for option in command.params if command else ():
            given = [flag for flag in (*option.opts, *option.secondary_opts) if flag in arguments]
            if option.secondary_opts and len(given) > 1:
                raise CritperiodError(f"{' and '.join(given)} contradict each other; give only one")
        return name, command, arguments


app = typer.Typer(cls=_Commands, add_completion=False, pretty_exceptions_enable=False)
for module in (serving, studies, judging, training, probing, heads, foils, sharing):
    app.add_typer(module.commands)


@app.callback(invoke_without_command=True)
def default(context: typer.Context) -> None:
    """Critical period or recency? With no command, serves the app."""
    if context.invoked_subcommand is None:
        serving.serve()
    elif context.invoked_subcommand in _BRIEF:
        context.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
        gc.set_threshold(_OBJECTS_PER_COLLECTION)


def main() -> None:
    """Runs the command line, and prints an error that users should read without a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # for the help; Windows redirects in a code page
    atexit.register(gc.freeze)  # or Python searches all objects for garbage as it ends
    try:
        app(prog_name="critperiod")
    except (CritperiodError, OSError) as error:
        options = error.options if isinstance(error, AmbiguousInput) else ()
        flags = ", ".join(f"--{option.replace('_', '-')}" for option in options)
        note(f"Error: {error}" + (f" Answer with {flags}." if flags else ""))
        raise SystemExit(1) from None
