"""Which columns of a table hold the true captions, the foils, the answers and the images.

A role is taken unasked only if a column's name and its fields leave no doubt.
"""

import re
from collections.abc import Iterable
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
    """A table has captions and foils, or else options, of which the answer or the first is true."""

    caption: list[str]
    foil: list[str]
    options: list[str]
    answer: list[str]
    image: list[str]  # one, or one for each option
    foil_image: list[str]
    box: list[str]  # one of lists, or four
    id: list[str]


def pair_columns(table: Table, choices: FoilChoices) -> PairColumns:
    roles = ColumnRoles(table, PAIRS, choices.model_dump(include=set(PairColumns._fields)))
    chosen, ids = roles.chosen, roles.ids()
    captions, foils, options = _texts(table, roles)
    images = chosen["image"] if "image" in chosen else _images(table, roles, "image")
    numbered = len(images) > 1 and len({_stem(name) for name in images}) == 1
    has_own_images = numbered and len(images) == len(options) and "foil_image" not in chosen
    foil_image = chosen.get("foil_image", [])
    if "foil_image" not in chosen and not has_own_images:
        is_paired = numbered and len(images) == 2 and len(captions) == len(foils) == 1
        foil_image = _images(table, roles, "foil_image") or (images[1:] if is_paired else [])
    if numbered and not has_own_images:
        images = images[:1]
    box = chosen["box"] if "box" in chosen else _box(roles)
    if len(box) not in (0, 1, 4):
        raise AmbiguousInput(
            "a box is one column of lists, or four: x, y, width and height.", "box"
        )
    answer = chosen.get("answer", [])
    if options and "answer" not in chosen:
        others = [c for c in roles.free if c not in (*options, *images, *foil_image, *box, *ids)]
        named = [column for column in roles.named("answer") if column in others]
        # With an image for each option, every option is true of one, and no answer is needed.
        answer = answer_column(table, options, named, [] if has_own_images else others)
        if not answer and "caption" not in chosen and not _is_first_true(options):
            raise AmbiguousInput(
                f"which column is the caption? {table.preview()}", "caption", "foil"
            )
    return PairColumns(captions, foils, options, answer, images, foil_image, box, ids)


def _texts(table: Table, roles: ColumnRoles) -> tuple[list[str], list[str], list[str]]:
    """The captions, the foils and the options."""
    chosen = roles.chosen
    captions, foils = chosen.get("caption", []), chosen.get("foil", [])
    if both := set(captions) & set(foils):
        raise CritperiodError(f"the column {both.pop()} cannot be both caption and foil")
    if foils and chosen.get("answer"):
        raise CritperiodError("an answer picks among several captions, so choose no foil with it")

    def usual(role: str) -> list[list[str]]:
        return _families(column for column in roles.named(role) if _holds_texts(table, column))

    offered = usual("caption")
    if "foil" not in chosen and not chosen.get("answer"):
        foils = roles.settle("foil", usual("foil"))
        # Beside a true caption of another name, as in `positive,caption_1`, that is the foil.
        lone = [each for each in offered if [*map(tidy, each)] == ["caption1"]]
        if lone and offered[1:] and not foils and not captions:
            foils, offered = lone[0], [each for each in offered if each not in lone]
    if foils and (captions := captions or roles.settle("caption", offered or usual("text"))):
        return captions, foils, []
    has_answer = bool(chosen.get("answer") or roles.named("answer"))
    for each in [] if foils else [captions] if captions else [*usual("options"), *offered]:
        # Several texts may as well be several true captions, unless a name or an answer tells.
        if len(each) > 1 and (captions or has_answer or _are_counted(each)):
            return [], [], each
        is_list = any(isinstance(field, list) for field in fields_of(table, each[0], _SAMPLE))
        if len(each) == 1 and is_list and (captions or has_answer or not offered):
            return [], [], each
    _refuse_labeled_texts(table)
    has = {"caption": captions or offered, "foil": foils}
    missing = " and ".join(f"no {role}" for role, found in has.items() if not found) or "no foil"
    flags = [
        c for c in (*roles.named("foil"), *roles.named("caption")) if not _holds_texts(table, c)
    ]
    why = f": {quote(flags[0])} holds yes or no, or numbers, and no texts" if flags else ""
    raise AmbiguousInput(f"found {missing} column{why}. {table.preview()}", "caption", "foil")


def _refuse_labeled_texts(table: Table) -> None:
    """Names the layout in which a row has one text, and a label says whether that is true."""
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


def _families(columns: Iterable[str]) -> list[list[str]]:
    """Columns that differ only in their number or letter, as foil, foil_2 and foil_3, in order."""
    found: dict[object, list[str]] = {}
    for column in sorted(columns, key=lambda c: (number_of(c) is not None, number_of(c), tidy(c))):
        is_twin = tidy(column) in map(tidy, found.get(_stem(column), []))
        found.setdefault((column,) if is_twin else _stem(column), []).append(column)
    return list(found.values())


def _stem(column: str) -> str:
    name = re.sub(r"\d*(\.path|\.bytes)?$", "", tidy(column))
    return name[:-1] if _is_lettered(name) else name


def _is_lettered(column: str) -> bool:
    return bool(re.fullmatch(rf".*({TEXT}|option|choice|candidate)[a-j]", tidy(column)))


def _are_counted(columns: list[str]) -> bool:
    return (
        _is_lettered(columns[0]) or number_of(columns[0]) is not None or number_of(columns[1]) == 1
    )


def _is_first_true(options: list[str]) -> bool:
    """So it is in benchmarks with a list or with caption_0, but not in a sheet with A and B."""
    return not _is_lettered(options[0]) and not re.fullmatch(
        r"(text|sentence)\d+", tidy(options[0])
    )


def _holds_texts(table: Table, column: str) -> bool:
    fields = table.labels(column, _SAMPLE)
    return not any(fields) or not all(map(_NO_TEXT.fullmatch, fields))


def _images(table: Table, roles: ColumnRoles, role: str) -> list[str]:
    """Images themselves come before file names, and those before other names."""

    def rank(columns: list[str]) -> int:
        fields = fields_of(table, columns[0], _SAMPLE)
        if any(isinstance(field, list | dict | bool) or str(field)[:1] == "[" for field in fields):
            return 0
        is_file = any(map(_is_image_name, fields))
        return 3 if any(isinstance(field, bytes) for field in fields) else 2 if is_file else 1

    named = roles.named(role)
    families = _families(
        c for c in named if not c.endswith(".path") or f"{c[:-5]}.bytes" not in named
    )
    best = max([1, *map(rank, families)])
    rivals = [each for each in families if rank(each) == best]
    rivals.sort(key=lambda each: -len(table.labels(each[0], [0])[0]))  # a path before a bare name
    return roles.settle(role, rivals, lambda path: re.split(r"[/\\]", path)[-1])


def _box_part(column: str) -> int | None:
    """Which of a box's four numbers a column's name says that it holds."""
    name = re.sub(rf"^{BOX}\.?", "", tidy(column))
    return next((part for names, part in CORNERS.items() if re.fullmatch(names, name)), None)


def _box(roles: ColumnRoles) -> list[str]:
    """A list of four numbers is not taken unasked: it may as well hold two corners."""
    parts = {_box_part(column): column for column in roles.named("box")}
    return [parts[part] for part in range(4)] if parts.keys() >= set(range(4)) else []
