"""The command that finds the heads which carry a pretrained model's answers."""

from pathlib import Path
from typing import Annotated

import typer

from critperiod.cli import foils
from critperiod.cli.common import (
    DeviceOption,
    ForceOption,
    JsonOption,
    ReportOption,
    note,
    print_json,
    print_text,
    progress_bar,
)
from critperiod.pretrained.architectures import ANY_ANSWERER, SMOLVLM

commands = typer.Typer()


@commands.command()
def heads(
    file: foils.FileArgument,
    model: Annotated[
        str,
        typer.Option(
            "--model",
            metavar="MODEL",
            help=f"A {ANY_ANSWERER} model: a folder, or a name like {SMOLVLM.hub_name}.",
        ),
    ],
    images: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The pictures. Default: FILE's folder.")
    ] = None,
    partner: Annotated[
        str | None,
        typer.Option(help="Make each second picture from the first: colors, gray or mirrored."),
    ] = None,
    out: ReportOption = None,
    force: ForceOption = False,
    image: Annotated[str, foils.table_option("The first pictures' file names.")] = "",
    foil_image: Annotated[str, foils.table_option("The second pictures' file names.")] = "",
    question: Annotated[str, foils.table_option("What is asked of both pictures.")] = "",
    answer: Annotated[str, foils.table_option("The answer for the first picture.")] = "",
    foil_answer: Annotated[str, foils.table_option("The answer for the second picture.")] = "",
    id: foils.IdOption = "",
    where: foils.WhereOption = "",
    sheet: foils.SheetOption = None,
    header: foils.HeaderOption = None,
    header_row: foils.HeaderRowOption = None,
    encoding: foils.EncodingOption = "",
    delimiter: foils.DelimiterOption = "",
    totals: foils.TotalsOption = None,
    hidden: foils.HiddenOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Find the heads that carry a pretrained model's answers about your pairs of pictures."""
    from critperiod.foils.heads.files import markdown, search_file, summary
    from critperiod.foils.heads.reading import QuestionChoices

    choices = QuestionChoices.from_mapping(locals())
    with progress_bar() as show:
        found = search_file(file, choices, model, images, out, force, device, show)
    if as_json:
        print_json(summary(*found))
    else:
        print_text(markdown(*found))
    if out:
        note(f"Wrote {out / 'report.md'}.")
