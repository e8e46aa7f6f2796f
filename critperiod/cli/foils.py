"""The commands for a user's foils and models: audit, score and export-groups."""

from pathlib import Path
from typing import Annotated, Any

import typer

from critperiod.cli.common import (
    DeviceOption,
    ForceOption,
    JsonOption,
    StudyArgument,
    note,
    print_json,
    print_text,
    progress_bar,
)
from critperiod.errors import CritperiodError
from critperiod.pretrained.architectures import ANY_ANSWERER
from critperiod.pretrained.defaults import LANGUAGE_MODEL, PICTURE_MODEL

commands = typer.Typer()


def table_option(help_text: str, metavar: str | None = "COLUMN") -> Any:
    """Returns an option that the help lists among those for reading the file."""
    panel = "Reading the file (a COLUMN is a name, a dotted path, a position from 0, or none)"
    return typer.Option(help=help_text, metavar=metavar, rich_help_panel=panel, show_default=False)


FileArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, JSON, JSON Lines, .xlsx or Parquet.")
]
CaptionOption = Annotated[list[str] | None, table_option("The true captions. Can be repeated.")]
FoilColumnOption = Annotated[list[str] | None, table_option("The foils. Can be repeated.")]
ImageOption = Annotated[str, table_option("The images' file names.")]
IdOption = Annotated[str, table_option("What names each row.")]
AnswerOption = Annotated[str, table_option("Says which of the --caption options is true.")]
WhereOption = Annotated[
    str, table_option('Keep rows by one comparison, such as "votes>=2".', "TEST")
]
ByOption = Annotated[str, table_option("Break the results down by its values.")]
FoilImageOption = Annotated[str, table_option("Images that the foils are true of.")]
BoxOption = Annotated[
    list[str] | None, table_option("Crop to x, y, width and height: one list, or repeated.")
]
CountFromOption = Annotated[
    int | None, table_option("The answer that names the first option.", "0|1")
]
SheetOption = Annotated[
    list[str] | None, table_option("A sheet, or a table in a JSON file. Can be repeated.", "NAME")
]
HeaderOption = Annotated[
    bool | None, table_option("Whether the first row names the columns.", None)
]
HeaderRowOption = Annotated[
    int | None, table_option("The line or row that names them, from 1.", "N")
]
EncodingOption = Annotated[str, table_option("Of a text file, such as cp1251 or gb18030.", "NAME")]
DelimiterOption = Annotated[
    str, table_option("Of a CSV file: comma, semicolon, tab or bar.", "NAME")
]
TotalsOption = Annotated[bool | None, table_option("Whether rows such as Mean are no data.", None)]
HiddenOption = Annotated[
    str | None, table_option("Whether a workbook's hidden rows count.", "use|skip")
]


@commands.command()
def audit(
    file: FileArgument,
    language_model: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help=f"Find foils that read less naturally: a folder, or a name like {LANGUAGE_MODEL}.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="Find pictures that fit the foil better: a folder, or a name like "
            f"{PICTURE_MODEL}.",
        ),
    ] = None,
    images: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The pictures. Default with --model: FILE's folder."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Save a contact sheet of the pairs, as one file."),
    ] = None,
    balanced: Annotated[
        Path | None,
        typer.Option(help="Save a subset on which the flagged rules are at chance: .json or .csv."),
    ] = None,
    force: ForceOption = False,
    rows: Annotated[
        bool, typer.Option("--rows", help="Print each pair's rank and reasons as CSV instead.")
    ] = False,
    caption: CaptionOption = None,
    foil: FoilColumnOption = None,
    image: ImageOption = "",
    foil_image: FoilImageOption = "",
    box: BoxOption = None,
    id: IdOption = "",
    answer: AnswerOption = "",
    count_from: CountFromOption = None,
    where: WhereOption = "",
    by: ByOption = "",
    sheet: SheetOption = None,
    header: HeaderOption = None,
    header_row: HeaderRowOption = None,
    encoding: EncodingOption = "",
    delimiter: DelimiterOption = "",
    totals: TotalsOption = None,
    hidden: HiddenOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Find the caption and foil pairs that need a look, and what the text alone gives away."""
    from critperiod.foils.layouts import FoilChoices
    from critperiod.foils.pairs.report import audit_text, rows_csv
    from critperiod.foils.workbench import audit_file
    from critperiod.tables.selection import describe_columns

    choices = FoilChoices.from_mapping(locals())
    with progress_bar() as show:
        audited = audit_file(
            file,
            choices,
            language_model=language_model,
            model=model,
            images=images,
            rows=None,
            out=out,
            balanced=balanced,
            overwrite=force,
            device=device,
            on_progress=show,
        )
    if as_json:
        print_json(audited.summary)
    elif rows:
        note("\n".join(describe_columns(audited.summary)))
        print_text(rows_csv(audited.audit, audited.evidence, audited.suspicions), end="")
    else:
        print_text(audit_text(audited.summary, audited.audit, audited.suspicions))
    if out:
        note(f"Wrote the contact sheet to {out}.")


@commands.command()
def score(
    file: FileArgument,
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="Score FILE's pairs, or a folder of exported groups, with this CLIP-like model, "
            f"{ANY_ANSWERER}: a folder, or a name like google/siglip-base-patch16-224.",
        ),
    ] = None,
    images: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The images. Default: FILE's folder.")
    ] = None,
    against: Annotated[
        str | None, typer.Option(help="Compare pair by pair with other scores, or another model.")
    ] = None,
    same_pairs: Annotated[
        bool, typer.Option("--same-pairs", help="Equal ids in both files do mean equal pairs.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="Save each pair's scores as CSV.")] = None,
    force: ForceOption = False,
    caption: CaptionOption = None,
    foil: FoilColumnOption = None,
    image: ImageOption = "",
    foil_image: FoilImageOption = "",
    box: BoxOption = None,
    id: IdOption = "",
    answer: AnswerOption = "",
    count_from: CountFromOption = None,
    where: WhereOption = "",
    by: ByOption = "",
    sheet: SheetOption = None,
    header: HeaderOption = None,
    header_row: HeaderRowOption = None,
    encoding: EncodingOption = "",
    delimiter: DelimiterOption = "",
    totals: TotalsOption = None,
    hidden: HiddenOption = None,
    caption_id: Annotated[str, table_option("In scores: the same for a caption's foils.")] = "",
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Print the metrics of 2 × 2 or one-image scores, or score pairs with a pretrained model."""
    from critperiod.foils import workbench
    from critperiod.foils.layouts import FoilChoices
    from critperiod.foils.scores.report import scores_text

    choices = FoilChoices.from_mapping(locals())
    with progress_bar() as show:
        summary = workbench.score(
            file,
            model=model,
            images=images,
            against=against,
            same_pairs=same_pairs,
            out=out,
            overwrite=force,
            device=device,
            on_progress=show,
            **choices.model_dump(),
        )
    if as_json:
        print_json(summary)
    else:
        print_text(scores_text(summary))


@commands.command()
def export_groups(
    study: StudyArgument,
    out: Annotated[Path, typer.Option(help="A new folder.")],
    split: Annotated[str | None, typer.Option(help="Default: the study's primary split.")] = None,
    foil: Annotated[str | None, typer.Option(help="A family. Default: the primary one.")] = None,
    count: Annotated[
        int | None, typer.Option(min=1, max=10_000, help="Default: as many as the study scores.")
    ] = None,
    size: Annotated[int, typer.Option(min=32, max=1024, help="An image's side in pixels.")] = 224,
    force: ForceOption = False,
) -> None:
    """Write groups as PNG files with Winoground-style metadata, to be scored elsewhere."""
    from critperiod.foils.families.sets import FAMILIES, GroupSet, splits_of
    from critperiod.foils.families.winoground import METADATA, write_groups
    from critperiod.store.catalog import resolve_spec

    spec = resolve_spec(study)
    splits = {str(name): name for name in splits_of(spec)}
    families = {str(name): name for name in FAMILIES}
    split = split or spec.primary.split
    foil = foil or spec.primary.foil
    for option, value, known in (("split", split, splits), ("foil", foil, families)):
        if value not in known:
            raise CritperiodError(f"--{option} {value} is not one of: {', '.join(known)}")
    count = count or spec.evaluation.groups
    group_set = GroupSet(spec.world, splits[split], families[foil])
    write_groups(group_set, count, size, out, force)
    print_text(
        f"Wrote {METADATA} and {2 * count:,} images to {out}. Their set is {group_set.name}."
    )
