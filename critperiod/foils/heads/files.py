"""The search for heads for programs and commands: a table and a folder of pictures go in."""

from itertools import chain
from pathlib import Path
from typing import Any

from pandas import DataFrame

from critperiod.errors import AmbiguousInput, about
from critperiod.findings.finding import escape_markup
from critperiod.findings.report import Embed, section, write_markdown
from critperiod.foils.heads.reading import QUESTIONS, QuestionChoices, questions_in
from critperiod.foils.heads.report import SetHeads
from critperiod.foils.heads.search import search_set
from critperiod.foils.pairs.images import ImageFiles
from critperiod.foils.workbench import Column, Columns, TableInput, table_content
from critperiod.pretrained.sources import Progress, check_answerer, fetch
from critperiod.store.outputs import check_names
from critperiod.tables.reading import table_of
from critperiod.tables.selection import ColumnReport, describe_columns


def find_heads(
    file: TableInput,
    *,
    model: str | Path,
    images: str | Path | None = None,
    partner: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    device: str = "auto",
    on_progress: Progress | None = None,
    image: Column | None = None,
    foil_image: Column | None = None,
    question: Column | None = None,
    answer: Column | None = None,
    foil_answer: Column | None = None,
    id: Column | None = None,
    where: str | None = None,
    sheet: Columns | None = None,
    header: bool | None = None,
    no_header: bool | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    totals: bool | None = None,
    no_totals: bool | None = None,
    hidden: str | None = None,
) -> dict[str, Any]:
    """Finds the heads of a pretrained model that carry its answers about pairs of pictures.

    It chooses heads on a third of the pairs, by patching each from the other picture, and tests
    them on the rest against random heads. Results are cached by pair, so a second call resumes.
    Columns with usual names are found unasked. To choose one, give its name, a dotted path, its
    position from 0, or "none".

    Args:
        file: A data frame, or the path of a CSV, JSON, JSON Lines, .xlsx or Parquet file.
        model: A model's folder, or a name such as "HuggingFaceTB/SmolVLM-256M-Instruct".
        images: The folder of the pictures. By default it is the file's own.
        partner: Makes each second picture from the first: "colors", "gray" or "mirrored".
        out: A folder into which to write report.md and its figures.
        overwrite: Whether to replace files that have other content.
        device: Where the model runs, such as "cpu" or "cuda".
        on_progress: Is called with a stage, the work done and its total.
        image: The column of the first pictures' file names.
        foil_image: The column of the second pictures' file names.
        question: The column of the questions, each of which is asked of both pictures.
        answer: The column of the answers for the first pictures. Without either column of answers,
            the model's own are taken.
        foil_answer: The column of the answers for the second pictures.
        id: The column that names each row.
        where: One comparison that rows must pass, such as "votes>=2".
        sheet: A workbook's sheet or a table in a JSON file, or several.
        header: Whether the first row names the columns.
        no_header: The opposite of `header`, as the command's --no-header.
        header_row: The line or row that names the columns, from 1.
        encoding: A text file's encoding, such as "cp1251".
        delimiter: A CSV file's delimiter: "comma", "semicolon", "tab" or "bar".
        totals: Whether rows with a label such as Mean are totals, and so no data.
        no_totals: The opposite of `totals`, as the command's --no-totals.
        hidden: Whether to "use" or to "skip" what a workbook hides.

    Returns:
        The dictionary that `critperiod heads --json` prints. `heads` lists the tested heads, best
        first, each with its `layer`, `head`, `share` and the interval from `low` to `high`, which
        is None under 8 pairs. `sets` has the random heads. `failed` counts the pairs that the
        model fails unedited, and `unreadable` names those that were left out.

    Raises:
        CritperiodError: If the table cannot be read, fewer than two pairs can be used, the model
            cannot be loaded or takes no questions, or the report cannot be written.

    Example:
        >>> import critperiod as cp
        >>> found = cp.find_heads("pairs.csv", images="photos", model="my-model")  # doctest: +SKIP
        >>> best = found["heads"][0]  # doctest: +SKIP
        >>> cp.Edit(layer=best["layer"], heads=[best["head"]], source="partner")  # doctest: +SKIP
    """
    choices = QuestionChoices.from_mapping(locals())
    return summary(*search_file(file, choices, model, images, out, overwrite, device, on_progress))


def search_file(
    file: TableInput,
    choices: QuestionChoices,
    model: str | Path,
    images: str | Path | None,
    out: str | Path | None,
    overwrite: bool,
    device: str,
    on_progress: Progress | None,
) -> tuple[SetHeads, ColumnReport]:
    """Does the work of `find_heads`. Returns the finding, and how the table was read."""
    data, name = table_content(file)
    if out:
        check_names([Path(out, "report.md")])
    if not images and isinstance(file, DataFrame):
        raise AmbiguousInput("Which folder holds the pictures?", "images")
    folder = Path(images) if images else Path(name).parent
    with about(name):
        questions = questions_in(table_of(data, QUESTIONS, choices), choices)
        names = chain.from_iterable(row.images for row in questions.rows)
        joined = ImageFiles.in_folder(folder).join(names)
        if not joined.files:
            raise AmbiguousInput(f"none of its pictures is in {folder}.", "images")
    check_answerer(str(model))
    show = on_progress or (lambda stage, done, total: None)
    finding = SetHeads(search_set(fetch(str(model), show), questions, joined, show, device))
    if out:
        write_markdown(
            lambda embed: markdown(finding, questions.columns, embed), Path(out), overwrite
        )
    return finding, questions.columns


def summary(finding: SetHeads, columns: ColumnReport) -> dict[str, Any]:
    """Returns the results as plain data."""
    return finding.numbers() | columns.summary()


def markdown(finding: SetHeads, columns: ColumnReport, embed: Embed | None = None) -> str:
    """Returns the report. Without `embed` it has no figures."""
    reading = escape_markup(" ".join(describe_columns(columns.summary())))
    return "\n\n".join([*section(finding, "#", embed), reading])
