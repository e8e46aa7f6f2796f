"""The commands that read studies."""

from pathlib import Path
from typing import Annotated

import typer

from critperiod.cli.common import JsonOption, StudyArgument, note, print_json, print_text
from critperiod.errors import CritperiodError

commands = typer.Typer()


@commands.command()
def studies(as_json: JsonOption = False) -> None:
    """List the shipped studies and yours, checking every file."""
    from critperiod.spec.numbers import format_numbers
    from critperiod.store.catalog import is_shipped, open_study, study_folders

    rows = []
    for name, folder in study_folders().items():
        row = {"name": name, "origin": "shipped" if is_shipped(folder) else "yours"}
        try:
            study = open_study(folder)
            study.verify()
            row |= {"seeds": format_numbers(study.seeds), "title": study.spec.title}
        except CritperiodError as error:
            row["error"] = str(error)
        rows.append(row | {"folder": str(folder)})
    if as_json:
        print_json({"studies": rows})
        return
    for row in rows:
        about = row.get("error") or f"seeds {row['seeds'] or 'none yet':9}{row['title']}"
        print_text(f"{row['name']:19} {row['origin']:9}{about}")


@commands.command()
def export(
    study: StudyArgument,
    layers: Annotated[
        bool, typer.Option("--layers", help="Fisher trace and distance per layer instead.")
    ] = False,
    one_sided: Annotated[
        bool, typer.Option("--one-sided", help="Add the column one_sided.")
    ] = False,
) -> None:
    """Print a study's metrics as CSV."""
    from critperiod.report.spreadsheet import to_csv
    from critperiod.store.catalog import open_study

    opened = open_study(study)
    table = opened.layers if layers else opened.metrics
    print_text(to_csv(table if layers or one_sided else table.drop(columns="one_sided")), end="")


@commands.command()
def report(
    study: StudyArgument,
    out: Annotated[
        Path | None, typer.Option(help="Write report.md and its SVG figures into this folder.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print a study's verdict, contrasts and causal tests, as Markdown or JSON."""
    from critperiod.store.catalog import open_study

    opened = open_study(study)
    if out:
        from critperiod.report.folder import write_report

        note(f"Wrote {write_report(opened, out)}")
    if as_json:
        from critperiod.report.summary import summarize

        print_json(summarize(opened))
    elif not out:
        from critperiod.report.markdown import markdown

        print_text(markdown(opened))


@commands.command()
def prune(
    study: StudyArgument,
    out: Annotated[Path, typer.Option(help="A new folder.")],
    keep: Annotated[
        list[str] | None, typer.Option(help="Weights to keep, as SEEDS@STEPS@ARMS; 1-5@600,800.")
    ] = None,
) -> None:
    """Copy a study with all of its numbers and only some of its weights."""
    from critperiod.store import prune as pruning
    from critperiod.store.catalog import open_study

    opened = open_study(study)
    kept = pruning.select_checkpoints(opened, keep or [])
    pruning.prune(opened, out, kept)
    print_text(f"Wrote {out} with {len(kept)} of {len(opened.checkpoints)} checkpoints")
