"""Commands."""

import typer

commands = typer.Typer()
