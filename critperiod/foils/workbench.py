"""The foil workbench for programs and commands: a file in, and a dictionary of results out.

What loads slowly is imported once the file has been read, so that a refusal is quick.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from critperiod.errors import CritperiodError, about
from critperiod.foils.pair_files import PairFile, read_pairs
from critperiod.foils.score_files import read_scores, set_names
from critperiod.pretrained.sources import Progress, fetch
from critperiod.store.atomic import write_atomically
from critperiod.tables.reading import read_bytes
from critperiod.tables.table import Choices

if TYPE_CHECKING:
    from pandas import DataFrame

    from critperiod.foils.pair_audit import PairAudit
    from critperiod.foils.pair_scores import Pictured, Result

File: TypeAlias = "str | Path | DataFrame"
Column: TypeAlias = str | int  # a name, a dotted path or a position from 0

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".xlsx", ".parquet")


def audit(
    file: File,
    *,
    caption: Column | Iterable[Column] = (),
    foil: Column | Iterable[Column] = (),
    image: Column = "",
    id: Column = "",
    answer: Column = "",
    where: str = "",
    by: Column = "",
    header: bool | None = None,
    language_model: str | Path | None = None,
    rows: str | Path | None = None,
    balanced: str | Path | None = None,
    device: str = "auto",
    on_progress: Progress | None = None,
) -> dict[str, Any]:
    """What the text alone gives away in caption and foil pairs, as `critperiod audit --json`."""
    choices = as_choices(caption, foil, image, "", id, answer, where, by, header)
    _check_outputs([rows, balanced], [file])
    summary, found = audit_file(file, choices, language_model, balanced, device, on_progress)
    if rows:
        write_atomically(Path(rows), rows_csv(found).encode())
    return summary


def score(
    file: File,
    *,
    model: str | Path | None = None,
    images: str | Path | None = None,
    against: "File | None" = None,
    caption: Column | Iterable[Column] = (),
    foil: Column | Iterable[Column] = (),
    image: Column = "",
    foil_image: Column = "",
    id: Column = "",
    answer: Column = "",
    where: str = "",
    by: Column = "",
    header: bool | None = None,
    out: str | Path | None = None,
    device: str = "auto",
    on_progress: Progress | None = None,
) -> dict[str, Any]:
    """The metrics of a file of scores, or of a model on pairs, as `critperiod score --json`."""
    choices = as_choices(caption, foil, image, foil_image, id, answer, where, by, header)
    _check_outputs([out], [file, against])
    rival_model = against if isinstance(against, str | Path) and not _is_table(against) else None
    if not model and (rival_model or images):
        raise CritperiodError(
            f"{rival_model} is no file of scores; to compare two models, name one with --model"
            if rival_model
            else "--images is for scoring pairs; name a model with --model"
        )
    if isinstance(file, str | Path) and model and Path(file).is_dir():
        file = Path(file, "examples.jsonl")
    pairs = read_pairs(*_content(file), choices) if model else None
    scored, columns = (None, pairs.columns) if pairs else read_scores(*_content(file), choices)

    from critperiod.foils.pair_scores import Result, describe_elsewhere
    from critperiod.foils.score_report import comparison_summary, scores_summary
    from critperiod.foils.score_summary import compare
    from critperiod.tables.columns import columns_summary
    from critperiod.tables.spreadsheet import to_csv

    rival = None if against is None or rival_model else _rival_scores(against, choices, bool(model))
    summary, pictured = columns_summary(columns), None
    if scored:
        result = Result(_name(file), scored)
    else:
        assert pairs is not None
        pictured = _with_images(file, pairs, images)
        result, *others = _run([model, rival_model], pictured, device, on_progress or _quietly)
        rival = others[0] if others else rival
        if column := set_names(pairs.table)[0]:  # the scores take their set's name from it
            summary["columns"]["set"] = column
            summary["ignored"] = [name for name in summary["ignored"] if name != column]
        summary["notes"] += [*describe_elsewhere(pictured.images), *result.notes]
        summary["model"] = {"name": result.name, "revision": result.revision}
    if out:
        write_atomically(Path(out), to_csv(result.table(result.pairs)).encode())
    if rival:
        summary["against"] = comparison_summary(rival, compare(result.scored, rival.scored))
    return scores_summary(result.scored) | summary


def as_choices(
    caption: Column | Iterable[Column],
    foil: Column | Iterable[Column],
    image: Column,
    foil_image: Column,
    id: Column,
    answer: Column,
    where: str,
    by: Column,
    header: bool | None,
) -> Choices:
    captions, foils = (
        tuple(map(str, [names] if isinstance(names, str | int) else names))
        for names in (caption, foil)
    )
    return Choices(
        captions, foils, str(image), str(foil_image), str(id), str(answer), where, str(by), header
    )


def audit_file(
    file: File,
    choices: Choices,
    language_model: str | Path | None,
    balanced: str | Path | None,
    device: str,
    on_progress: Progress | None,
) -> tuple[dict[str, Any], "PairAudit"]:
    _check_outputs([balanced], [file])
    if balanced and Path(balanced).suffix.lower() not in (".json", ".csv"):
        raise CritperiodError(f"the balanced subset is saved as .json or .csv, not as {balanced}")
    read = read_pairs(*_content(file), choices)

    from critperiod.foils.pair_audit import audit_pairs, texts_of
    from critperiod.foils.pair_report import audit_summary
    from critperiod.pretrained.scoring import likelihoods

    more: dict[str, Any] = {}
    judged = None
    if language_model:
        source = fetch(str(language_model), on_progress or _quietly)
        judged = likelihoods(source, texts_of(read.pairs), device, on_progress or _quietly)
        more["model"] = {"name": source.name, "revision": source.revision}
    found = audit_pairs(read.pairs, read.rows, judged)
    if balanced:
        more["balanced"] = _save_balanced(read, found, Path(balanced))
    return audit_summary(read, found) | more, found


def rows_csv(found: "PairAudit") -> str:
    """A line for each pair, so a line break in a text becomes a space."""
    from critperiod.tables.spreadsheet import to_csv

    return to_csv(found.table.replace(r"\r\n|[\r\n]", " ", regex=True))


def _save_balanced(read: PairFile, found: "PairAudit", path: Path) -> dict[str, Any]:
    from critperiod.foils.pair_exports import pairs_json, pairs_table
    from critperiod.foils.pair_report import describe_subset, subset_summary
    from critperiod.foils.subsets import balanced_subset
    from critperiod.tables.spreadsheet import to_csv

    subset = balanced_subset(found)
    if not subset.indices:
        raise CritperiodError(f"{describe_subset(0, len(read.pairs))} {path} was not written.")
    as_json = path.suffix.lower() == ".json"
    text = (
        pairs_json(read, subset.indices) if as_json else to_csv(pairs_table(read, subset.indices))
    )
    write_atomically(path, text.encode(errors="replace"))
    return subset_summary(subset)


def _with_images(file: File, pairs: PairFile, images: str | Path | None) -> "Pictured":
    """By default they are looked for in the file's own folder, as those of an export are."""
    from critperiod.foils.images import ImageFiles
    from critperiod.foils.pair_scores import join_images

    if images is None and not isinstance(file, str | Path):
        raise CritperiodError("name the folder of the images, with images=")
    folder = Path(images) if images else Path(_name(file)).parent
    files = ImageFiles.in_folder(folder)
    with about(_name(file)):
        pictured = join_images(pairs, files)
        if pictured.problem:
            raise CritperiodError(f"{pictured.problem} Looked in {folder}; --images names another.")
    return pictured


def _run(
    models: list[str | Path | None], pictured: "Pictured", device: str, on_progress: Progress
) -> list["Result"]:
    from critperiod.foils.model_scores import score_pairs

    sources = [fetch(str(model), on_progress) for model in models if model]
    return [score_pairs(source, pictured, device, on_progress) for source in sources]


def _rival_scores(file: File, choices: Choices, of_pairs: bool) -> "Result":
    """Two files of scores are read with the same columns; the first one's rows decide the rest."""
    from critperiod.foils.pair_scores import Result

    same = Choices() if of_pairs else choices._replace(where="", by="")
    scored, columns = read_scores(*_content(file), same)
    return Result(_name(file), scored, notes=tuple(columns.notes))


def _content(file: File) -> tuple["bytes | DataFrame", str]:
    if isinstance(file, str | Path):
        return read_bytes(Path(file)), str(file)
    if not hasattr(file, "itertuples"):
        raise CritperiodError(f"give a file's path or a data frame, not {type(file).__name__}")
    return file, _name(file)


def _name(file: File) -> str:
    return str(file) if isinstance(file, str | Path) else "the data frame"


def _is_table(name: str | Path) -> bool:
    return Path(name).is_file() or Path(name).suffix.lower() in _TABLE_SUFFIXES


def _check_outputs(outputs: list[str | Path | None], inputs: list["File | None"]) -> None:
    read = {Path(file).resolve() for file in inputs if isinstance(file, str | Path)}
    for path in outputs:
        if path and Path(path).resolve() in read:
            raise CritperiodError(f"{path} is being read, and would be lost; name another file")


def _quietly(stage: str, done: int, total: int) -> None:
    pass
