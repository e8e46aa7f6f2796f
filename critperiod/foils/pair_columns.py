"""Which columns of a table hold the true captions, the foils and their images."""

import re
from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple

from critperiod.errors import CritperiodError
from critperiod.tables.table import Choices, Layout, Table, UnclearColumns, tidy

PAIRS = Layout(
    {
        "id": ["id", "pair_id", "index"],
        "caption": [
            *("caption", "true_caption", "positive_caption", "positive", "pos_caption"),
            *("correct_caption", "sentence_good", "captions", "positive_captions", "positives"),
        ],
        "foil": [
            *("foil", "negative_caption", "false_caption", "negative", "neg_caption"),
            *("foil_caption", "hard_negative", "sentence_bad", "foils", "negative_captions"),
            *("negatives", "hard_negatives", "hard_negs"),
        ],
        "options": ["caption_options", "options", "choices", "candidates", "option", "choice"],
        "answer": ["correct_answer", "answer", "answer_index", "correct_index", "correct", "label"],
        "image": ["filename", "image_file", "image_path", "image", "image_name", "img_path", "img"],
        "foil_image": ["foil_image", "negative_image", "neg_image"],
    },
    advice="A pair needs caption and foil (or negative_caption); id and filename are optional.",
    max_rows=200_000,
)


class PairColumns(NamedTuple):
    """A table has captions and foils, or else options, of which the answer or the first is true."""

    caption: list[str]
    foil: list[str]
    options: list[str]
    answer: list[str]
    image: list[str]  # one, or one for each option
    foil_image: list[str]
    id: list[str]


def pair_columns(table: Table, choices: Choices) -> PairColumns:
    """The user's choices, and for the rest the columns that have the usual names."""
    chosen = choices.caption, choices.foil, [choices.answer], [choices.image], [choices.foil_image]
    picked = [[table.pick(name) for name in names if name] for names in chosen]
    captions, foils, answer, images, foil_image = picked
    if both := set(captions) & set(foils):
        raise CritperiodError(f"the column {both.pop()} cannot be both caption and foil")

    def usual(role: str) -> list[str]:
        taken = chain(captions, foils, answer, images, foil_image)
        return _numbered(table, PAIRS.roles[role], set(taken))

    if not foils and not answer:
        foils = usual("foil") or _lone_second(table, usual("caption"), captions)
    options: list[str] = []
    if foils:
        captions = captions or usual("caption")
        if answer:
            raise CritperiodError(
                "an answer picks among several captions, so choose no foil with it"
            )
        if not captions:
            raise _ask(table, "no caption")
    else:
        answer = answer or [name for name in usual("answer")[:1] if _may_be_answer(table, name)]
        offered = [captions] if captions else [*filter(None, map(usual, ("options", "caption")))]
        named = bool(captions or answer)
        fitting = [each for each in offered if _are_options(table, each, named, usual("caption"))]
        if not fitting:
            raise _ask(table, "no foil" if offered else "no caption and no foil")
        options, captions = fitting[0], []
    images = images or [name for name in usual("image") if not table.holds_lists(name)]
    if len(images) != len(options) or foil_image:
        paired = len(images) == 2 and len(captions) == len(foils) == 1
        foil_image = foil_image or usual("foil_image")[:1] or (images[1:] if paired else [])
        images = images[:1]
    return PairColumns(captions, foils, options, answer, images, foil_image, _id(table, choices))


def number_of(column: str) -> int | None:
    digits = re.search(r"\d{1,4}$", tidy(column).removesuffix(".path"))
    return int(digits[0]) if digits else None


def _numbered(table: Table, names: Sequence[str], taken: Collection[str]) -> list[str]:
    """All columns with the first of these names that there is: foil, foil_2, foil_3 and so on."""
    for name in names:
        pattern = re.compile(rf"{tidy(name)}\d{{0,4}}(\.path)?")  # data sets wrap an image's path
        found = [c for c in table.columns if pattern.fullmatch(tidy(c)) and c not in taken]
        if len({tidy(column) for column in found}) < len(found):
            raise CritperiodError(f"two columns are named {name}; rename one, or choose")
        if found:
            return sorted(
                found, key=lambda column: (number_of(column) is not None, number_of(column))
            )
    return []


def _lone_second(table: Table, found: list[str], chosen: list[str]) -> list[str]:
    """Beside a true caption of another name, as in `positive,caption_1`, that is the foil."""
    is_lone = not chosen and [tidy(column) for column in found] == ["caption1"]
    return found if is_lone and _numbered(table, PAIRS.roles["caption"], found) else []


def _are_options(table: Table, columns: list[str], named: bool, captions: list[str]) -> bool:
    """Several texts may as well be several true captions, unless a name or an answer tells."""
    if len(columns) > 1:
        return named or number_of(columns[0]) is not None or number_of(columns[1]) == 1
    listed = table.holds_lists(columns[0]) or table.labels(columns[0])[0].startswith("[")
    return listed and (named or not captions)


def _may_be_answer(table: Table, column: str) -> bool:
    """A column named label is as often a category."""
    return tidy(column) != "label" or all(len(label) == 1 for label in table.labels(column))


def _id(table: Table, choices: Choices) -> list[str]:
    if choices.id:
        return [table.pick(choices.id)]
    column = table.find(PAIRS.roles["id"])
    if column and tidy(column) != "id":
        labels = table.labels(column)
        return [column] if all(labels) and len(set(labels)) == len(labels) else []
    return [column] if column else []


def _ask(table: Table, problem: str) -> UnclearColumns:
    return UnclearColumns(
        f"found {problem} column; choose with --caption and --foil. {table.preview()}"
    )
