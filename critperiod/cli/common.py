"""Arguments and output that commands share."""

from typing import Annotated

import typer
from pydantic_core import to_json

StudyArgument = Annotated[
    str, typer.Argument(metavar="STUDY", help="A shipped study, one of yours, or a study folder.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
DeviceOption = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:1, ...")]


def print_json(data: object) -> None:
    """NaN has no JSON form, so it becomes null."""
    typer.echo(to_json(data, indent=2, inf_nan_mode="null").decode())


def note(message: str) -> None:
    """A remark for the person, kept out of the output that a program may be reading."""
    typer.echo(message, err=True)
