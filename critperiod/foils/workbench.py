"""The foil workbench for programs and commands: a file in, and a dictionary of results out."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pandas import DataFrame

from critperiod.errors import AmbiguousInput, CritperiodError, about
from critperiod.foils.families.winoground import METADATA, describe_unscored
from critperiod.foils.layouts import FoilChoices
from critperiod.foils.pairs.audit import PairAudit, audit_pairs
from critperiod.foils.pairs.checking import check_pairs
from critperiod.foils.pairs.evidence import Evidence
from critperiod.foils.pairs.exports import export_warnings, kept_file, pairs_json, pairs_table
from critperiod.foils.pairs.images import ImageFiles
from critperiod.foils.pairs.marks import Marks, Review
from critperiod.foils.pairs.reading import PairFile, read_pairs
from critperiod.foils.pairs.report import audit_summary, describe_subset, rows_csv, rules_summary
from critperiod.foils.pairs.scoring import ModelScores, PairsWithImages, join_images, score_pairs
from critperiod.foils.pairs.sheet_file import check_picture_count, sheet_file
from critperiod.foils.pairs.subset import balanced_subset
from critperiod.foils.pairs.suspicion import Suspicions, rank_pairs
from critperiod.foils.scores.comparison import compare
from critperiod.foils.scores.reading import GroupScores, read_scores, set_names
from critperiod.foils.scores.report import scores_summary
from critperiod.pretrained.sources import Progress, check_scorer, fetch
from critperiod.store.outputs import already_exists, check_names, write_files
from critperiod.tables.reading import read_bytes
from critperiod.tables.writing import to_csv

TableInput = str | Path | DataFrame
Column = str | int  # a name, a dotted path or a position
Columns = Column | Sequence[Column]

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".xlsx", ".parquet")


class AuditedFile(NamedTuple):
    """All that `audit` finds."""

    summary: dict[str, Any]
    audit: PairAudit
    evidence: Evidence
    suspicions: Suspicions


def audit(
    file: TableInput,
    *,
    language_model: str | Path | None = None,
    model: str | Path | None = None,
    images: str | Path | None = None,
    rows: str | Path | None = None,
    out: str | Path | None = None,
    balanced: str | Path | None = None,
    overwrite: bool = False,
    device: str = "auto",
    on_progress: Progress | None = None,
    caption: Columns | None = None,
    foil: Columns | None = None,
    image: Column | None = None,
    foil_image: Column | None = None,
    box: Columns | None = None,
    id: Column | None = None,
    answer: Column | None = None,
    count_from: int | None = None,
    where: str | None = None,
    by: Column | None = None,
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
    """Finds the pairs of caption and foil that need a look, and what the text alone gives away.

    Each pair gets a rank and its reasons. For the whole file, it tries rules that see no image,
    such as "pick the shorter text", and flags those that are far from chance. Columns with usual
    names are found unasked. To choose one, give its name, a dotted path, its position from 0, or
    "none".

    Args:
        file: A data frame, or the path of a CSV, JSON, JSON Lines, .xlsx or Parquet file.
        language_model: A model's folder, or a name such as "distilbert/distilgpt2". It finds the
            foils that read less naturally, and adds two rules, which pick the likelier text.
        model: A model that sees, such as "HuggingFaceTB/SmolVLM-256M-Instruct". It finds the
            pictures that fit the foil better.
        images: The folder of the pairs' pictures. With `model`, it is by default the file's own.
        rows: A CSV file to write, with each pair's `rank`, `reasons` and word differences.
        out: An .html file to write: a contact sheet of the pairs, the most suspicious first.
        balanced: A file to write, with a subset on which no rule is flagged. Its suffix is .json,
            .csv or that of `file`.
        overwrite: Whether to replace a file that has other content.
        device: Where the models run, such as "cpu" or "cuda".
        on_progress: Is called with a stage, the work done and its total, while a model works.
        caption: The column of the true captions, or several. With `answer`, those of the options.
        foil: The column of the foils, or several.
        image: The column of the images' file names.
        foil_image: The column of the images that the foils are true of.
        box: Where to crop each image: one column of lists, or four, with x, y, width and height.
        id: The column that names each row.
        answer: The column that says which of the options is true.
        count_from: The answer that names the first option, 0 or 1.
        where: One comparison that rows must pass, such as "votes>=2".
        by: A column by whose values the results are broken down.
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
        The dictionary that `critperiod audit --json` prints. `needs_look` counts the pairs that
        need a look, and `reasons` counts them by kind. `blind` has each rule's accuracy,
        `intervals` their 95% intervals, and `flagged` the names of the flagged rules. It also
        counts the `pairs` and their faults, and names the `columns` that were read.

    Raises:
        CritperiodError: If the file cannot be read as pairs, a model cannot be loaded, or an
            output cannot be written. Where the file leaves a doubt, the traceback names the keyword
            that settles it.

    Example:
        >>> import pandas as pd
        >>> import critperiod as cp
        >>> pairs = pd.DataFrame({"caption": ["a dog", "a cup"], "foil": ["a big dog", "a mug"]})
        >>> result = cp.audit(pairs)
        >>> result["pairs"], result["blind"]["shorter"], result["flagged"]
        (2, 0.75, [])
    """
    choices = FoilChoices.from_mapping(locals())
    audited = audit_file(
        file,
        choices,
        language_model=language_model,
        model=model,
        images=images,
        rows=rows,
        out=out,
        balanced=balanced,
        overwrite=overwrite,
        device=device,
        on_progress=on_progress,
    )
    return audited.summary


def score(
    file: TableInput,
    *,
    model: str | Path | None = None,
    images: str | Path | None = None,
    against: TableInput | None = None,
    same_pairs: bool = False,
    out: str | Path | None = None,
    overwrite: bool = False,
    device: str = "auto",
    on_progress: Progress | None = None,
    caption: Columns | None = None,
    foil: Columns | None = None,
    image: Column | None = None,
    foil_image: Column | None = None,
    box: Columns | None = None,
    id: Column | None = None,
    caption_id: Column | None = None,
    answer: Column | None = None,
    count_from: int | None = None,
    where: str | None = None,
    by: Column | None = None,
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
    """Computes the metrics of a file of scores, or scores a file of pairs with a pretrained model.

    Columns with usual names are found unasked. To choose one, give its name, a dotted path, its
    position from 0, or "none".

    Args:
        file: A data frame, or the path of a CSV, JSON, JSON Lines, .xlsx or Parquet file. It holds
            scores or, with `model`, pairs. The pairs may also be a folder of exported groups.
        model: A model's folder, or a name such as "google/siglip-base-patch16-224".
        images: The folder of the pairs' images. By default it is the file's own.
        against: Other scores to compare with, pair by pair. With `model`, it may be another model.
        same_pairs: Confirms that equal ids mean equal pairs, where nothing in the files shows it.
        out: A CSV file to write, with each pair's scores.
        overwrite: Whether to replace a file that has other content.
        device: Where the models run, such as "cpu" or "cuda".
        on_progress: Is called with a stage, the work done and its total, while a model works.
        caption: The column of the captions' scores. In pairs, those of the captions or options.
        foil: The column of the foils' scores. In pairs, those of the foils.
        image: The column of the images' file names.
        foil_image: In pairs, the column of the images that the foils are true of.
        box: In pairs, where to crop: one column of lists, or four, with x, y, width and height.
        id: The column that names each row.
        caption_id: In scores, a column that is the same for all the foils of one caption.
        answer: In pairs, the column that says which of the options is true.
        count_from: The answer that names the first option, 0 or 1.
        where: One comparison that rows must pass, such as "votes>=2".
        by: A column by whose values the results are broken down.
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
        The dictionary that `critperiod score --json` prints. It has each metric, such as
        `one_sided` and `group`, and their 95% `intervals`. With one image, a metric that needs two
        is None. A comparison is under `against`, and a breakdown under `by`.

    Raises:
        CritperiodError: If a file cannot be read, images are missing, a model cannot be loaded, or
            the two sets of scores are not for the same pairs. Where a file leaves a doubt, the
            traceback names the keyword that settles it.

    Example:
        >>> import pandas as pd
        >>> import critperiod as cp
        >>> scores = pd.DataFrame({"caption_score": [0.9, 0.2], "foil_score": [0.1, 0.4]})
        >>> cp.score(scores)["one_sided"]
        0.5
    """
    choices = FoilChoices.from_mapping(locals())
    rival_model = against if isinstance(against, str | Path) and not _is_table(against) else None
    rival_file = None if rival_model else against
    if not model and (rival_model or images):
        given = f"{rival_model} is no file of scores" if rival_model else "Images are for a model"
        raise AmbiguousInput(f"{given}. Which model should score the pairs?", "model")
    if isinstance(file, str | Path) and model and Path(file).is_dir():
        file = Path(file, METADATA)
    on_progress = _Outputs([out], [file, against], overwrite, on_progress).on_progress
    if model:
        pairs = read_pairs(*table_content(file), choices)
        rivals = _read_rival(rival_file, FoilChoices())
        with_images = _with_images(file, pairs, images)
        names = [str(name) for name in (model, rival_model) if name]
        for name in names:
            check_scorer(name)
        sources = [fetch(name, on_progress) for name in names]
        result, *others = (
            score_pairs(source, with_images, device, on_progress) for source in sources
        )
        rivals = others + rivals
        summary = _model_summary(result, pairs)
    else:
        scored, columns = read_scores(*table_content(file), choices)
        result = ModelScores(_name(file), scored)
        summary = columns.summary()
        if scored.set_name and not choices.where:
            summary["notes"] += _unscored(file, scored)
        # Both are read with the same columns, and the first one's rows decide the rest.
        rivals = _read_rival(rival_file, choices.model_copy(update={"where": "", "by": ""}))
    for rival in rivals:
        comparison = compare(result.scored, rival.scored, same_pairs)
        comparison["notes"] = [*rival.notes, *comparison["notes"]]
        summary["against"] = {"name": rival.name, "revision": rival.revision or None} | comparison
    if out:
        write_files([(Path(out), to_csv(result.table(result.pairs)).encode())], overwrite)
    return scores_summary(result.scored) | summary


def audit_file(
    file: TableInput,
    choices: FoilChoices,
    *,
    language_model: str | Path | None,
    model: str | Path | None,
    images: str | Path | None,
    rows: str | Path | None,
    out: str | Path | None,
    balanced: str | Path | None,
    overwrite: bool,
    device: str,
    on_progress: Progress | None,
) -> AuditedFile:
    """Does the work of `audit`, and also returns what a command needs to print it."""
    outputs = _Outputs([rows, out, balanced], [file], overwrite, on_progress)
    if out and Path(out).suffix.lower() not in (".html", ".htm"):
        raise CritperiodError(f"the contact sheet is saved as .html, so {out} cannot be its name")
    pair_file = read_pairs(*table_content(file), choices)
    suffixes = dict.fromkeys([".json", ".csv", pair_file.table.source.suffix])
    if balanced and Path(balanced).suffix.lower() not in suffixes:
        raise CritperiodError(f"the balanced subset is saved as {' or '.join(suffixes)}")
    with_images = None
    if model or images or (out and pair_file.has_images_inside):
        with_images = _with_images(file, pair_file, images, allow_missing=True)
        if out:
            check_picture_count(len(with_images.images.files))
    if model:
        check_scorer(str(model))
    names = {"model": language_model, "picture_model": model}  # by their keys in the summary
    sources = {key: fetch(str(name), outputs.on_progress) for key, name in names.items() if name}
    evidence = Evidence()
    for update in check_pairs(
        pair_file.pairs, with_images, sources.get("model"), sources.get("picture_model"), device
    ):
        evidence = update.evidence
        outputs.report(update.stage, update.done, update.total, update.has_computed)

    pair_audit = audit_pairs(
        pair_file.pairs, pair_file.rows, evidence.likelihoods, pair_file.other_fields
    )
    suspicions = rank_pairs(pair_audit, evidence)
    summary = audit_summary(pair_file, pair_audit, suspicions)
    for key, source in sources.items():
        summary[key] = {"name": source.name, "revision": source.revision}
    files = [(Path(rows), rows_csv(pair_audit, evidence, suspicions).encode())] if rows else []
    if out:
        pictures = with_images.images if with_images else None
        sheet = sheet_file(
            _name(file), Review(pair_file, Marks()), suspicions, pictures, evidence.picture_scores
        )
        files.append((Path(out), sheet))
        if not pictures and any(pair.image for pair in pair_file.pairs):
            summary["notes"].append(
                "The sheet has no pictures. Name their folder with --images (in Python, images=)."
            )
    if balanced:
        subset = balanced_subset(pair_audit, suspicions=suspicions)
        if not subset:
            raise CritperiodError(f"{describe_subset(0, 0)} {balanced} was not written.")
        path = Path(balanced)
        files.append((path, _subset_file(path.suffix.lower(), pair_file, subset)))
        counts = {"pairs": len(subset), "needs_look": suspicions.count(subset)}
        summary["balanced"] = counts | rules_summary(pair_audit.within(subset).blind)
        summary["notes"] += export_warnings(pair_file)
    write_files(files, overwrite)
    return AuditedFile(summary, pair_audit, evidence, suspicions)


def _subset_file(suffix: str, file: PairFile, indices: list[int]) -> bytes:
    """Returns the pairs at these indices as a file of the kind that `suffix` names."""
    if suffix == ".json":
        return pairs_json(file, indices).encode()
    if suffix == ".csv":
        return to_csv(pairs_table(file, indices)).encode(errors="replace")
    return kept_file(file, indices)


def _with_images(
    file: TableInput, pairs: PairFile, images: str | Path | None, allow_missing: bool = False
) -> PairsWithImages:
    """Joins the pairs to the images in a folder: by default the file's own, as in an export.

    Even with `allow_missing`, a folder that has none of the images is refused as the wrong one.
    """
    if images:
        folder: Path | None = Path(images)
    else:
        folder = None if isinstance(file, DataFrame) else Path(file).parent
    if folder is None and not pairs.has_images_inside:
        raise AmbiguousInput("Which folder holds the pictures?", "images")
    needs_files = not all(data for name, data in pairs.images.items() if name)
    with about(_name(file)):
        files = ImageFiles.in_folder(folder) if folder and needs_files else ImageFiles()
        with_images = join_images(pairs, files)
        if with_images.problem and not (allow_missing and with_images.complete):
            raise AmbiguousInput(f"{with_images.problem} Looked in {folder}.", "images")
    return with_images


def _model_summary(result: ModelScores, pairs: PairFile) -> dict[str, Any]:
    """Says which model scored the pairs, and which of their columns were read."""
    summary = pairs.columns.summary()
    summary["model"] = {"name": result.name, "revision": result.revision}
    summary["notes"] += result.notes
    if column := set_names(pairs.table)[0]:  # the scores take their set's name from it
        summary["columns"]["set"] = column
        summary["ignored"] = [name for name in summary["ignored"] if name != column]
    return summary


def _unscored(file: TableInput, scored: GroupScores) -> list[str]:
    """Returns a note if groups of an export have no score.

    Scores do not say how large their export was, so it is counted if they still lie beside it.
    """
    count = None
    if not isinstance(file, DataFrame):
        with suppress(OSError):
            metadata = Path(file).with_name(METADATA).read_bytes()
            count = metadata.count(f'"{scored.set_name}"'.encode())
    return describe_unscored(scored, count)


def _read_rival(file: TableInput | None, choices: FoilChoices) -> list[ModelScores]:
    """Returns a list of the scores to compare with, which is empty if there is no file."""
    if file is None:
        return []
    scored, columns = read_scores(*table_content(file), choices)
    return [ModelScores(_name(file), scored, notes=tuple(columns.notes))]


def table_content(file: TableInput) -> tuple[bytes | DataFrame, str]:
    """Returns a file's bytes or the data frame itself, and its name for messages."""
    if isinstance(file, str | Path):
        return read_bytes(Path(file)), str(file)
    if not isinstance(file, DataFrame):
        raise CritperiodError(f"give a file's path or a data frame, not {type(file).__name__}")
    return file, _name(file)


def _name(file: TableInput) -> str:
    return str(file) if isinstance(file, str | Path) else "the data frame"


def _is_table(name: str | Path) -> bool:
    return Path(name).is_file() or Path(name).suffix.lower() in _TABLE_SUFFIXES


class _Outputs:
    """Refuses bad names for outputs at once, and existing files as soon as a model has worked.

    So no long run is wasted. A mere repeat is no work, since the cache has all of its results.
    """

    def __init__(
        self,
        outputs: list[str | Path | None],
        inputs: list[TableInput | None],
        overwrite: bool,
        show: Progress | None,
    ) -> None:
        paths = [Path(path) for path in outputs if path]
        check_names(paths, [Path(file) for file in inputs if isinstance(file, str | Path)])
        self._protected = [] if overwrite else paths
        self._show = show
        self._first_count: dict[str, int] = {}  # by stage

    def on_progress(self, stage: str, done: int, total: int) -> None:
        """Reports on a stage whose count rises only by new work."""
        self.report(stage, done, total, done > self._first_count.setdefault(stage, done))

    def report(self, stage: str, done: int, total: int, has_worked: bool) -> None:
        """Shows a stage's progress, unless its work would be wasted."""
        for path in self._protected:
            if has_worked and path.exists():
                raise already_exists(path)
        if self._show:
            self._show(stage, done, total)
