"""The foil workbench for programs and commands: a file in, and a dictionary of results out."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pandas import DataFrame

from critperiod.errors import AmbiguousInput, CritperiodError, about
from critperiod.foils.families.winoground import METADATA, describe_unscored
from critperiod.foils.layouts import FoilChoices
from critperiod.foils.pairs.audit import PairAudit, audit_pairs
from critperiod.foils.pairs.exports import describe_losses, kept_file, pairs_json, pairs_table
from critperiod.foils.pairs.images import ImageFiles
from critperiod.foils.pairs.reading import PairFile, read_pairs
from critperiod.foils.pairs.report import audit_summary, describe_subset, rules_summary
from critperiod.foils.pairs.rules import texts_of
from critperiod.foils.pairs.scoring import ModelScores, PairsWithImages, join_images, score_pairs
from critperiod.foils.pairs.subset import balanced_subset
from critperiod.foils.scores.comparison import compare
from critperiod.foils.scores.reading import GroupScores, read_scores, set_names
from critperiod.foils.scores.report import scores_summary
from critperiod.pretrained.scoring import likelihoods
from critperiod.pretrained.sources import Progress, fetch
from critperiod.store.outputs import already_exists, check_names, write_files
from critperiod.tables.reading import read_bytes
from critperiod.tables.writing import to_csv

TableInput = str | Path | DataFrame

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".xlsx", ".parquet")


def audit(
    file: TableInput,
    *,
    language_model: str | Path | None = None,
    rows: str | Path | None = None,
    balanced: str | Path | None = None,
    overwrite: bool = False,
    device: str = "auto",
    on_progress: Progress | None = None,
    **choices: Any,
) -> dict[str, Any]:
    """What the text alone gives away in caption and foil pairs, as `critperiod audit --json`.

    `choices` are the command's options for reading the file, such as `caption=` and `sheet=`.
    """
    chosen = FoilChoices.of(**choices)
    summary, _ = audit_file(
        file, chosen, language_model, balanced, device, on_progress, overwrite, rows
    )
    return summary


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
    **choices: Any,
) -> dict[str, Any]:
    """The metrics of a file of scores, or of a model on pairs, as `critperiod score --json`.

    `choices` are the command's options for reading the file, such as `caption=` and `sheet=`.
    """
    chosen = FoilChoices.of(**choices)
    rival_model = against if isinstance(against, str | Path) and not _is_table(against) else None
    rival_file = None if rival_model else against
    if not model and (rival_model or images):
        given = f"{rival_model} is no file of scores" if rival_model else "Images are for a model"
        raise AmbiguousInput(f"{given}. Which model should score the pairs?", "model")
    if isinstance(file, str | Path) and model and Path(file).is_dir():
        file = Path(file, METADATA)
    on_progress = _guard_outputs([out], [file, against], overwrite, on_progress)
    if model:
        pairs, rivals = read_pairs(*_content(file), chosen), _rivals(rival_file, FoilChoices())
        pictured = _with_images(file, pairs, images)
        sources = [fetch(str(name), on_progress) for name in (model, rival_model) if name]
        result, *others = (score_pairs(each, pictured, device, on_progress) for each in sources)
        summary, rivals = _model_summary(result, pairs), others + rivals
    else:
        scored, columns = read_scores(*_content(file), chosen)
        result, summary = ModelScores(_name(file), scored), columns.summary()
        summary["notes"] += _unscored(file, scored) if scored.set_name and not chosen.where else []
        # Both are read with the same columns, and the first one's rows decide the rest.
        rivals = _rivals(rival_file, chosen.model_copy(update={"where": "", "by": ""}))
    for rival in rivals:
        found = compare(result.scored, rival.scored, same_pairs)
        found["notes"] = [*rival.notes, *found["notes"]]
        summary["against"] = {"name": rival.name, "revision": rival.revision or None} | found
    if out:
        write_files([(Path(out), to_csv(result.table(result.pairs)).encode())], overwrite)
    return scores_summary(result.scored) | summary


def audit_file(
    file: TableInput,
    choices: FoilChoices,
    language_model: str | Path | None,
    balanced: str | Path | None,
    device: str,
    on_progress: Progress | None,
    overwrite: bool = False,
    rows: str | Path | None = None,
) -> tuple[dict[str, Any], PairAudit]:
    on_progress = _guard_outputs([rows, balanced], [file], overwrite, on_progress)
    read = read_pairs(*_content(file), choices)
    suffixes = dict.fromkeys([".json", ".csv", read.table.source.suffix])
    if balanced and Path(balanced).suffix.lower() not in suffixes:
        raise CritperiodError(f"the balanced subset is saved as {' or '.join(suffixes)}")
    judged, more = None, dict[str, Any]()
    if language_model:
        source = fetch(str(language_model), on_progress)
        judged = likelihoods(source, texts_of(read.pairs), device, on_progress)
        more["model"] = {"name": source.name, "revision": source.revision}
    found = audit_pairs(read.pairs, read.rows, judged, read.other_fields)
    files = {Path(rows): rows_csv(found).encode()} if rows else {}
    if balanced:
        if not (subset := balanced_subset(found)):
            raise CritperiodError(
                f"{describe_subset(0, len(read.pairs))} {balanced} was not written."
            )
        files[Path(balanced)] = _saved_as(Path(balanced).suffix.lower(), read, subset)
        more["balanced"] = {"pairs": len(subset)} | rules_summary(found.within(subset).blind)
    write_files(files.items(), overwrite)
    summary = audit_summary(read, found) | more
    if balanced:
        summary["notes"] += describe_losses(read)
    return summary, found


def rows_csv(found: PairAudit) -> str:
    """A line for each pair, so a line break in a text becomes a space."""
    return to_csv(found.table.replace(r"\r\n|[\r\n]", " ", regex=True))


def _saved_as(suffix: str, file: PairFile, indices: list[int]) -> bytes:
    if suffix == ".json":
        return pairs_json(file, indices).encode()
    if suffix == ".csv":
        return to_csv(pairs_table(file, indices)).encode(errors="replace")
    return kept_file(file, indices)


def _with_images(file: TableInput, pairs: PairFile, images: str | Path | None) -> PairsWithImages:
    """By default they are looked for in the file's own folder, as those of an export are."""
    folder = Path(images) if images else None if isinstance(file, DataFrame) else Path(file).parent
    if folder is None and not pairs.has_images_inside:
        raise AmbiguousInput("Which folder holds the images?", "images")
    is_needed = not all(data for name, data in pairs.images.items() if name)
    with about(_name(file)):
        files = ImageFiles.in_folder(folder) if folder and is_needed else ImageFiles()
        if (pictured := join_images(pairs, files)).problem:
            raise AmbiguousInput(f"{pictured.problem} Looked in {folder}.", "images")
    return pictured


def _model_summary(result: ModelScores, pairs: PairFile) -> dict[str, Any]:
    summary = pairs.columns.summary()
    summary["model"] = {"name": result.name, "revision": result.revision}
    summary["notes"] += result.notes
    if column := set_names(pairs.table)[0]:  # the scores take their set's name from it
        summary["columns"]["set"] = column
        summary["ignored"] = [name for name in summary["ignored"] if name != column]
    return summary


def _unscored(file: TableInput, scored: GroupScores) -> list[str]:
    """Scores do not say how large their export was, unless they still lie beside it."""
    count = None
    if not isinstance(file, DataFrame):
        with suppress(OSError):
            count = (
                Path(file).with_name(METADATA).read_bytes().count(f'"{scored.set_name}"'.encode())
            )
    return describe_unscored(scored, count)


def _rivals(file: TableInput | None, choices: FoilChoices) -> list[ModelScores]:
    if file is None:
        return []
    scored, columns = read_scores(*_content(file), choices)
    return [ModelScores(_name(file), scored, notes=tuple(columns.notes))]


def _content(file: TableInput) -> tuple[bytes | DataFrame, str]:
    if isinstance(file, str | Path):
        return read_bytes(Path(file)), str(file)
    if not isinstance(file, DataFrame):
        raise CritperiodError(f"give a file's path or a data frame, not {type(file).__name__}")
    return file, _name(file)


def _name(file: TableInput) -> str:
    return str(file) if isinstance(file, str | Path) else "the data frame"


def _is_table(name: str | Path) -> bool:
    return Path(name).is_file() or Path(name).suffix.lower() in _TABLE_SUFFIXES


def _guard_outputs(
    outputs: list[str | Path | None],
    inputs: list[TableInput | None],
    overwrite: bool,
    show: Progress | None,
) -> Progress:
    """Refuses wrong names now, and a file that exists as soon as a model has made progress.

    A mere repeat makes none, since it finds all of the model's results in the cache.
    """
    paths, began = [Path(path) for path in outputs if path], dict[str, int]()
    check_names(paths, [Path(file) for file in inputs if isinstance(file, str | Path)])

    def on_progress(stage: str, done: int, total: int) -> None:
        advanced = done > began.setdefault(stage, done)
        if advanced and not overwrite and (path := next(filter(Path.exists, paths), None)):
            raise already_exists(path)
        if show:
            show(stage, done, total)

    return on_progress
