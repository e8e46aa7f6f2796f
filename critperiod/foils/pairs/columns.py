"""Which columns of a table hold the true captions, the foils, the answers and the images.

A role is taken unasked only if a column's name and its fields leave no doubt.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.foils.layouts import BOX, CORNERS, PAIRS, TEXT, FoilChoices
from critperiod.foils.pairs.answers import answer_column
from critperiod.foils.pairs.fields import fields_of, number_of
from critperiod.foils.pairs.images import SUFFIXES
from critperiod.tables.roles import ColumnRoles
from critperiod.tables.table import Table, quote, tidy

_NO_TEXT = re.compile(r"true|false|yes|no||[-+]?(0|[1-9]\d*)([.,]\d+)?", re.IGNORECASE)
_SAMPLE = slice(1000)  # the rows that show what a column holds
_TRUE_OR_FALSE = ({"true", "false"}, {"yes", "no"}, {"1", "0"})


class PairColumns(NamedTuple):
    """The columns that have each role.

    A table has captions and foils, or else options. The true option is the one that the answer
    names, or the first.
    """

    caption: list[str]
    foil: list[str]
    options: list[str]
    answer: list[str]
    image: list[str]  # one, or one for each option
    foil_image: list[str]
    box: list[str]  # one of lists, or four
    id: list[str]


def pair_columns(table: Table, choices: FoilChoices) -> PairColumns:
    """Gives the table's columns their roles, by the user's choices and then by their names."""
    roles = ColumnRoles(table, PAIRS, choices.model_dump(include=set(PairColumns._fields)))
    chosen = roles.chosen
    ids = roles.ids()
    captions, foils, options = _text_columns(table, roles)
    images = chosen["image"] if "image" in chosen else _image_columns(table, roles, "image")
    numbered = len(images) > 1 and len({_series_name(name) for name in images}) == 1
    has_image_per_option = numbered and len(images) == len(options) and "foil_image" not in chosen
    foil_image = chosen.get("foil_image", [])
    if "foil_image" not in chosen and not has_image_per_option:
        is_paired = numbered and len(images) == 2 and len(captions) == len(foils) == 1
        foil_image = _image_columns(table, roles, "foil_image") or (images[1:] if is_paired else [])
    if numbered and not has_image_per_option:
        images = images[:1]
    box = chosen["box"] if "box" in chosen else _box_columns(roles)
    if len(box) not in (0, 1, 4):
        raise AmbiguousInput(
            "a box is one column of lists, or four: x, y, width and height.", "box"
        )
    answer = chosen.get("answer", [])
    if options and "answer" not in chosen:
        taken = {*options, *images, *foil_image, *box, *ids}
        others = [column for column in roles.free if column not in taken]
        named = [column for column in roles.named("answer") if column in others]
        # With an image for each option, every option is true of one, and no answer is needed.
        answer = answer_column(table, options, named, [] if has_image_per_option else others)
        if not answer and "caption" not in chosen and not _is_first_true(options):
            raise AmbiguousInput(
                f"which column is the caption? {table.preview()}", "caption", "foil"
            )
    return PairColumns(captions, foils, options, answer, images, foil_image, box, ids)


def _text_columns(table: Table, roles: ColumnRoles) -> tuple[list[str], list[str], list[str]]:
    """Returns the columns of the captions, of the foils and of the options."""
    chosen = roles.chosen
    captions, foils = chosen.get("caption", []), chosen.get("foil", [])
    if both := set(captions) & set(foils):
        raise CritperiodError(f"the column {both.pop()} cannot be both caption and foil")
    if foils and chosen.get("answer"):
        raise CritperiodError("an answer picks among several captions, so choose no foil with it")

    def named_as(role: str) -> list[list[str]]:
        return _series(column for column in roles.named(role) if _holds_texts(table, column))

    caption_series = named_as("caption")
    if "foil" not in chosen and not chosen.get("answer"):
        foils = roles.settle("foil", named_as("foil"))
        # Beside a true caption of another name, as in `positive,caption_1`, that is the foil.
        lone = [series for series in caption_series if list(map(tidy, series)) == ["caption1"]]
        if lone and len(caption_series) > 1 and not foils and not captions:
            foils = lone[0]
            caption_series = [series for series in caption_series if series not in lone]

    if foils:
        captions = captions or roles.settle("caption", caption_series or named_as("text"))
        if captions:
            return captions, foils, []
    else:
        # Several texts may as well be several true captions, unless a choice or an answer tells.
        expects_options = bool(captions or chosen.get("answer") or roles.named("answer"))
        for series in [captions] if captions else [*named_as("options"), *caption_series]:
            if len(series) > 1:
                are_options = expects_options or _are_numbered(series)
            else:
                fields = fields_of(table, series[0], _SAMPLE)
                has_lists = any(isinstance(field, list) for field in fields)
                are_options = has_lists and (expects_options or not caption_series)
            if are_options:
                return [], [], series
    _refuse_labeled_texts(table)
    raise _missing_texts(table, roles, {"caption": captions or caption_series, "foil": foils})


def _missing_texts(table: Table, roles: ColumnRoles, found: Mapping[str, object]) -> AmbiguousInput:
    """Returns the error that names the roles for which no column was `found`."""
    missing = " and ".join(f"no {role}" for role in found if not found[role]) or "no foil"
    named = (*roles.named("foil"), *roles.named("caption"))
    textless = [column for column in named if not _holds_texts(table, column)]
    why = f": {quote(textless[0])} holds yes or no, or numbers, and no texts" if textless else ""
    return AmbiguousInput(f"found {missing} column{why}. {table.preview()}", "caption", "foil")


def _refuse_labeled_texts(table: Table) -> None:
    """Raises an error if each row has one text, and a label that says whether it is true."""
    labels, texts = [], []
    for column in table.columns:
        fields = {field.casefold() for field in table.labels(column, _SAMPLE)} - {""}
        is_name = PAIRS.role_of(column) in ("id", "image") or any(map(_is_image_name, fields))
        if fields in _TRUE_OR_FALSE:
            labels.append(column)
        elif fields and not is_name and _holds_texts(table, column):
            texts.append(column)
    if labels and len(texts) == 1:
        raise CritperiodError(
            f"each row has a single text, in column {quote(texts[0])}, which column "
            f"{quote(labels[0])} labels as true or false. A pair needs both of its texts in one "
            "row: put each false text beside its true one, under the names caption and foil."
        )


def _is_image_name(field: object) -> bool:
    return str(field)[-5:].lower().rpartition(".")[2] in SUFFIXES


def _series(columns: Iterable[str]) -> list[list[str]]:
    """Gathers the columns that differ only in a number or letter, as foil, foil_2 and foil_3 do."""

    def order(column: str) -> tuple[int, str]:
        number = number_of(column)
        return -1 if number is None else number, tidy(column)

    by_name: dict[object, list[str]] = {}
    for column in sorted(columns, key=order):
        name = _series_name(column)
        # Foil beside foil is a rival for the role, so it gets a series of its own.
        is_repeat = tidy(column) in map(tidy, by_name.get(name, []))
        by_name.setdefault((column,) if is_repeat else name, []).append(column)
    return list(by_name.values())


def _series_name(column: str) -> str:
    """Returns a column's tidy name without its final number or letter."""
    name = re.sub(r"\d*(\.path|\.bytes)?$", "", tidy(column))
    return name[:-1] if _is_lettered(name) else name


def _is_lettered(column: str) -> bool:
    return bool(re.fullmatch(rf".*({TEXT}|option|choice|candidate)[a-j]", tidy(column)))


def _are_numbered(columns: list[str]) -> bool:
    """Whether the names count their columns, as in a and b, 0 and 1, or caption and caption_1."""
    return (
        _is_lettered(columns[0]) or number_of(columns[0]) is not None or number_of(columns[1]) == 1
    )


def _is_first_true(options: list[str]) -> bool:
    """Whether the names imply a true first option: caption_0 or a list does, and text_a not."""
    return not _is_lettered(options[0]) and not re.fullmatch(
        r"(text|sentence)\d+", tidy(options[0])
    )


def _holds_texts(table: Table, column: str) -> bool:
    """Whether a column is empty, or holds anything but numbers and words such as yes and no."""
    fields = table.labels(column, _SAMPLE)
    return not any(fields) or not all(map(_NO_TEXT.fullmatch, fields))


def _image_columns(table: Table, roles: ColumnRoles, role: str) -> list[str]:
    """Returns the columns for this role that name or hold images most surely."""

    def rank(columns: list[str]) -> int:
        fields = fields_of(table, columns[0], _SAMPLE)
        if any(isinstance(field, list | dict | bool) or str(field)[:1] == "[" for field in fields):
            return 0  # no image, so it is never taken
        if any(isinstance(field, bytes) for field in fields):
            return 3  # the images themselves
        return 2 if any(map(_is_image_name, fields)) else 1

    named = roles.named(role)

    def is_path_of_bytes(column: str) -> bool:
        return column.endswith(".path") and f"{column.removesuffix('.path')}.bytes" in named

    candidates = _series(column for column in named if not is_path_of_bytes(column))
    best = max([1, *map(rank, candidates)])
    rivals = [series for series in candidates if rank(series) == best]
    # The longest first field comes first, so that a path is preferred to a bare name.
    rivals.sort(key=lambda series: -len(table.labels(series[0], [0])[0]))
    return roles.settle(role, rivals, lambda path: re.split(r"[/\\]", path)[-1])


def _box_part(column: str) -> int | None:
    """Returns which of a box's four numbers a column holds, going by its name."""
    name = re.sub(rf"^{BOX}\.?", "", tidy(column))
    return next((part for names, part in CORNERS.items() if re.fullmatch(names, name)), None)


def _box_columns(roles: ColumnRoles) -> list[str]:
    """Returns the four columns that are named as a box's numbers, if the table has all four.

    A list of four numbers is not taken unasked: it may as well hold two corners.
    """
    parts = {_box_part(column): column for column in roles.named("box")}
    return [parts[part] for part in range(4)] if parts.keys() >= set(range(4)) else []
