"""The command `judge`, which gives the verdict on a user's curves."""

from pathlib import Path
from typing import Annotated

import typer

from critperiod.cli.common import (
    ForceOption,
    JsonOption,
    ReportOption,
    note,
    print_json,
    print_text,
)
from critperiod.cli.foils import (
    DelimiterOption,
    EncodingOption,
    HeaderOption,
    HeaderRowOption,
    SheetOption,
    TotalsOption,
)

commands = typer.Typer()

ColumnOption = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="A name or a position from 0, if its name is unusual."),
]


@commands.command()
def judge(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="Tables of curves, or folders or ZIP files of them. A table is CSV, JSON, JSON "
            "Lines, .xlsx or Parquet, and may be gzipped.",
        ),
    ],
    arms: Annotated[
        str | None,
        typer.Option(help="Two, as early,late. First the one that an early advantage would favor."),
    ] = None,
    readings: Annotated[
        str | None,
        typer.Option(help="The steps that end the blocks, tail and extension, as 600,800,1400."),
    ] = None,
    start: Annotated[
        float | None,
        typer.Option(
            metavar="STEP",
            help="The step at which the blocks begin, if not 0, as after pretraining.",
        ),
    ] = None,
    metric: Annotated[str | None, typer.Option(help="The measure, if there are several.")] = None,
    smallest_gap: Annotated[
        float | None, typer.Option(help="The smallest gap that counts, in the measure's units.")
    ] = None,
    lower_is_better: Annotated[
        bool | None,
        typer.Option("--lower-is-better/--higher-is-better", help="Lower is for a loss."),
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(
            metavar="STEPS",
            help="How far a run's nearest step may lie from a reading. By default, 2% of the "
            "shortest stretch between readings.",
        ),
    ] = None,
    pattern: Annotated[
        str | None,
        typer.Option(help="Where odd names or paths have the arm and seed: '{arm}__{seed}__*'."),
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="TEST", help="Keep rows, as by foil=color. Can be repeated."),
    ] = None,
    arm_column: ColumnOption = None,
    seed_column: ColumnOption = None,
    step_column: ColumnOption = None,
    sheet: SheetOption = None,
    header: HeaderOption = None,
    header_row: HeaderRowOption = None,
    encoding: EncodingOption = "",
    delimiter: DelimiterOption = "",
    totals: TotalsOption = None,
    out: ReportOption = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Give the verdict on your own curves: one table of all runs, or a file for each."""
    from critperiod.curves.choices import CurveChoices
    from critperiod.findings.report import write_markdown
    from critperiod.findings.user_curves import Judgment

    found = Judgment.of(files, CurveChoices.from_mapping(locals()))
    if out:
        note(f"Wrote {write_markdown(found.markdown, out, force)}")
    if as_json:
        print_json(found.summary())
    elif not out:
        print_text(found.markdown())
