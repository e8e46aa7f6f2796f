"""The commands that read studies and sweeps."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from critperiod.cli.common import (
    ForceOption,
    JsonOption,
    ReportOption,
    StudyOrSweep,
    note,
    print_json,
    print_text,
)
from critperiod.errors import CritperiodError

if TYPE_CHECKING:
    from critperiod.store.study import Study

commands = typer.Typer()


@commands.command()
def studies(as_json: JsonOption = False) -> None:
    """List the shipped studies and sweeps, and yours, checking every file."""
    from critperiod.store.catalog import study_folders, sweep_folders

    listed = {
        "studies": [_listing(*item, _verified_study) for item in study_folders().items()],
        "sweeps": [_listing(*item, _verified_sweep) for item in sweep_folders().items()],
    }
    if as_json:
        print_json(listed)
        return
    width = max((len(row["name"]) for rows in listed.values() for row in rows), default=0)
    for kind, rows in listed.items():
        for row in rows:
            title = f"{'Sweep: ' if kind == 'sweeps' else ''}{row.get('title')}"
            about = row.get("error") or f"seeds {row['seeds'] or 'none yet':9} {title}"
            print_text(f"{row['name']:{width}} {row['origin']:9}{about}")


def _listing(name: str, folder: Path, verified: Callable[[Path], dict[str, str]]) -> dict[str, str]:
    """Returns a row of the list: what `verified` says of the folder, or else its error."""
    from critperiod.store.catalog import is_shipped

    row = {"name": name, "origin": "shipped" if is_shipped(folder) else "yours"}
    try:
        row |= verified(folder)
    except CritperiodError as error:
        row["error"] = str(error)
    return row | {"folder": str(folder)}


def _verified_study(folder: Path) -> dict[str, str]:
    from critperiod.spec.typed import format_numbers
    from critperiod.store.catalog import is_shipped, open_study

    study = open_study(folder)
    _verify(study, is_shipped(folder))
    return {"seeds": format_numbers(study.seeds), "title": study.spec.title}


def _verified_sweep(folder: Path) -> dict[str, str]:
    from critperiod.store.catalog import is_shipped, open_sweep

    sweep = open_sweep(folder)
    sweep.refuse_damage()
    for study in sweep.studies:
        _verify(study, is_shipped(folder))
    return sweep.spec.study.model_dump(include={"seeds", "title"})


def _verify(study: "Study", is_shipped: bool) -> None:
    """Checks a study. A shipped table that matches its checksum is sound, and needs no parsing."""
    if is_shipped:
        study.check_files()
    else:
        study.verify()


@commands.command()
def export(
    study: StudyOrSweep,
    layers: Annotated[
        bool, typer.Option("--layers", help="Fisher trace and distance per layer instead.")
    ] = False,
    one_sided: Annotated[
        bool, typer.Option("--one-sided", help="Add the column one_sided.")
    ] = False,
    group_match: Annotated[
        bool, typer.Option("--group-match", help="Add the column group_match.")
    ] = False,
) -> None:
    """Print a study's metrics as CSV. A sweep's have a column for each axis."""
    from critperiod.findings.comparison import require_metric
    from critperiod.store.catalog import open_stored
    from critperiod.tables.writing import to_csv

    opened = open_stored(study)
    table = opened.layers if layers else opened.metrics
    if group_match and not layers:
        require_metric(opened, "group_match")
    extras = {"one_sided": one_sided, "group_match": group_match}
    unasked = [column for column, asked in extras.items() if not asked]
    print_text(to_csv(table.drop(columns=unasked, errors="ignore")), end="")


@commands.command()
def report(
    study: StudyOrSweep,
    out: ReportOption = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Print a study's verdict, contrasts and causal tests, or a sweep's cells."""
    from critperiod.findings.report import markdown, summarize, write_report
    from critperiod.store.catalog import open_stored

    opened = open_stored(study)
    if out:
        note(f"Wrote {write_report(opened, out, force)}")
    if as_json:
        print_json(summarize(opened))
    elif not out:
        print_text(markdown(opened))


@commands.command()
def prune(
    study: StudyOrSweep,
    out: Annotated[Path, typer.Option(help="A new folder.")],
    keep: Annotated[
        list[str] | None, typer.Option(help="Weights to keep, as SEEDS@STEPS@ARMS; 1-5@600,800.")
    ] = None,
    half: Annotated[bool, typer.Option("--half", help="Store the weights as float16.")] = False,
    force: ForceOption = False,
) -> None:
    """Copy a study or a sweep with all of its numbers and only some of its weights."""
    from critperiod.store import prune as pruning
    from critperiod.store.catalog import open_stored
    from critperiod.store.sweeps import studies_in

    opened = open_stored(study)
    pruning.prune(opened, out, keep or [], half, force)
    kept = sum(len(copy.checkpoints) for copy in studies_in(open_stored(out)))
    had = sum(len(original.checkpoints) for original in studies_in(opened))
    print_text(f"Wrote {out} with {kept} of {had} checkpoints")
