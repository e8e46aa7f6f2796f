"""Caption and foil pairs, from a table in any of the layouts that benchmarks use."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse, product
from typing import Any, NamedTuple

import pandas as pd

from critperiod.errors import AmbiguousInput, CritperiodError, about
from critperiod.foils.hidden_parts import check_columns, rows_to_use
from critperiod.foils.layouts import PAIRS, FoilChoices
from critperiod.foils.pairs.answers import AnswerColumn, option_texts
from critperiod.foils.pairs.columns import PairColumns, pair_columns
from critperiod.foils.pairs.fields import fields_of
from critperiod.foils.pairs.images import cropped_name
from critperiod.foils.pairs.words import compose_accents
from critperiod.tables.reading import table_of
from critperiod.tables.selection import ColumnReport, Selection
from critperiod.tables.table import Table, check_limit, label, quote, tidy

MAX_CHARACTERS = 2000

# Where a text lies in its row: its column, and its index if that column holds lists.
TextPosition = tuple[str, int | None]


class Pair(NamedTuple):
    """A true caption and its foil. Their accents are composed, and stray spaces stay as clues."""

    id: str
    caption: str
    foil: str
    image: str = ""
    foil_image: str = ""  # one that the foil is true of, as in Winoground


@dataclass(frozen=True)
class PairFile:
    """The pairs of a user's file, and where in its table each came from."""

    pairs: list[Pair]
    rows: list[int]  # each pair's row of the table
    positions: list[tuple[TextPosition, TextPosition]]  # of each pair's caption and foil
    labels: list[str]  # for each pair, to break results down by; empty if that was not asked for
    table: Table
    columns: ColumnReport
    choices: FoilChoices
    images: dict[
        str, bytes | None
    ]  # each image that the table names, with its bytes if it has them

    @property
    def has_images_inside(self) -> bool:
        return any(self.images.values())

    @property
    def other_columns(self) -> list[str]:
        """The columns that are no part of the pairs, even if rows are kept or labeled by them."""
        used = [names for role, names in self.columns.taken.items() if role in PairColumns._fields]
        return [name for name in self.table.columns if all(name not in columns for columns in used)]

    def other_fields(self, indices: list[int]) -> list[str]:
        """Returns a digest of each of these pairs' `other_columns`, to tell duplicates apart."""
        rows = [self.rows[index] for index in indices]
        digests = [hashlib.sha256() for _ in indices]
        for column in filterfalse(self.table.is_index, self.other_columns):
            for digest, field in zip(digests, self.table.values(column, rows), strict=True):
                digest.update(ascii(field).encode())
        return [digest.hexdigest() for digest in digests]


def read_pairs(
    data: bytes | pd.DataFrame, name: str, choices: FoilChoices | None = None
) -> PairFile:
    """Reads pairs from a file's bytes or a data frame. An error begins with `name`."""
    with about(name):
        choices = choices or FoilChoices()
        return pairs_in(table_of(data, PAIRS, choices), choices)


def pairs_in(table: Table, choices: FoilChoices) -> PairFile:
    """Returns a table's pairs. A row gives one for each combination of its captions and foils."""
    columns = pair_columns(table, choices)
    selection = Selection(table, choices)
    selection.rows, notes = rows_to_use(table, selection.rows, choices)
    texts = {"caption": [*columns.caption, *columns.options], "options": []}
    check_columns(table, columns._asdict() | texts, choices)
    reader = _RowReader(table, columns, choices)
    pairs: list[Pair] = []
    rows: list[int] = []
    positions = []
    row_of: dict[str, int] = {}  # by id
    for row in selection.rows:
        for pair, pair_positions in reader.pairs(row):
            if (first := row_of.setdefault(pair.id, row)) != row:
                raise AmbiguousInput(
                    f"id {quote(pair.id)} is repeated: {table.place(first)} and "
                    f"{table.place(row)}. Choose another column for the ids, or none to number the "
                    "rows.",
                    "id",
                )
            check_limit(len(row_of), PAIRS.max_rows, "pairs")
            pairs.append(pair)
            rows.append(row)
            positions.append(pair_positions)
    notes += reader.notes
    if len(pairs) > len(selection.rows):
        notes.append(f"Each caption of a row was paired with each of its foils: {len(pairs):,}.")
    report = selection.report(columns._asdict(), notes)
    return PairFile(
        pairs, rows, positions, selection.labels(rows), table, report, choices, reader.images
    )


def units_of(pairs: Sequence[Pair], rows: Sequence[int]) -> list[int]:
    """Numbers the pairs so that those of one row, or of one caption and image, share a number.

    Such pairs depend on each other. Where no image is named, equal captions are taken to be of one
    image until a whole pair comes again.
    """
    keys: dict[int, tuple[str, str, int]] = {}  # by row
    repeats = Counter[tuple[str, str]]()
    for pair, row in zip(pairs, rows, strict=True):
        if row not in keys:
            if not pair.image:
                repeats[pair.caption, pair.foil] += 1
            keys[row] = pair.caption, pair.image, repeats[pair.caption, pair.foil]
    numbers = {key: number for number, key in enumerate(sorted(set(keys.values())))}
    return [numbers[keys[row]] for row in rows]


class _Text(NamedTuple):
    text: str
    position: TextPosition


class _RowReader:
    """Turns the rows of a table into pairs, once its columns have their roles."""

    def __init__(self, table: Table, columns: PairColumns, choices: FoilChoices) -> None:
        self._table, self._columns = table, columns
        names = [*columns.caption, *columns.foil, *columns.options, *columns.box, *columns.id]
        self._fields = {name: fields_of(table, name) for name in names}
        self.images: dict[str, bytes | None] = {}
        self._fields |= {
            name: self._image_names(name) for name in (*columns.image, *columns.foil_image)
        }
        self.notes = ["The first option was taken as true."] if columns.options else []
        self._true_option: Sequence[int | None] = [0] * len(table.frame)
        for answer in columns.answer:
            texts = option_texts(table, columns.options)
            answers = AnswerColumn(table.labels(answer), texts, columns.options, choices.count_from)
            is_index = tidy(answer).endswith(("idx", "index"))  # an index counts from 0
            if answers.is_start_unknown and not choices.answer and not is_index:
                question = f"does {quote(answer)} count the options from 0 or from 1?"
                raise AmbiguousInput(question, "count_from")
            self._true_option = answers.true
            counting = f", counting from {answers.count_from}" if answers.has_numbers else ""
            self.notes = [f"The answer names the true option{counting}."]

    def pairs(self, row: int) -> Iterator[tuple[Pair, tuple[TextPosition, TextPosition]]]:
        """Yields each pair of a row, with the positions of its caption and its foil."""
        columns = self._columns
        place = self._table.place(row)
        row_id = "".join(self._plain_texts(columns.id, row, "id")) if columns.id else str(row)
        if not row_id:
            raise CritperiodError(f"{place} has no id")
        images = self._plain_texts(columns.image, row, "image")
        image = "".join(images)
        shared_foil_image = "".join(self._plain_texts(columns.foil_image, row, "image"))

        # Each foil goes with the image that it is true of, if there is one.
        if columns.options:
            options = self._texts(columns.options, row, "caption")
            true = self._true_index(row, len(options))
            if len(images) == len(options) and sum(map(bool, images)) > 1:  # one for each option
                image = images[true]
            else:
                images = [shared_foil_image] * len(options)
            foils = list(zip(options, images, strict=True))
            captions = [foils.pop(true)[0]] if options else []
        else:
            captions = self._texts(columns.caption, row, "caption")
            foils = [(foil, shared_foil_image) for foil in self._texts(columns.foil, row, "foil")]
        captions = [caption for caption in captions if caption.text.strip()]
        foils = [(foil, foil_image) for foil, foil_image in foils if foil.text.strip()]
        if not captions or not foils:
            raise CritperiodError(
                f"{place} has no {'foil' if captions else 'caption'}. Fill that in, or delete the "
                "row, and try again."
            )

        if image and columns.box:
            image = cropped_name(image, self._box(row))
        for number, (caption, (foil, foil_image)) in enumerate(product(captions, foils)):
            pair_id = f"{row_id}_{number}" if len(captions) * len(foils) > 1 else row_id
            pair = Pair(pair_id, caption.text, foil.text, image, foil_image)
            yield pair, (caption.position, foil.position)

    def _true_index(self, row: int, option_count: int) -> int:
        """Returns the index of a row's true option, or raises an error if its answer names none."""
        true = self._true_option[row]
        if true is None:
            column = self._columns.answer[0]
            answer = quote(self._table.labels(column, [row])[0])
            raise AmbiguousInput(
                f"{self._table.place(row)}: the answer {answer} is none of its {option_count} "
                f"options. Is {quote(column)} the right column?",
                "answer",
                "count_from",
            )
        return true

    def _plain_texts(self, names: Sequence[str], row: int, role: str) -> list[str]:
        """Returns a row's text in each of these columns, none of which may hold a list."""
        return [self._table.text(self._fields[name][row], row, role).strip() for name in names]

    def _texts(self, names: Sequence[str], row: int, role: str) -> list[_Text]:
        """Returns all of a row's texts in these columns, with the items of lists one by one."""
        texts = []
        for name in names:
            field = self._fields[name][row]
            items = enumerate(field) if isinstance(field, list) else [(None, field)]
            for index, item in items:
                texts.append(
                    _Text(compose_accents(self._table.text(item, row, role)), (name, index))
                )
                if len(texts[-1].text) > MAX_CHARACTERS:
                    place = self._table.place(row)
                    raise CritperiodError(
                        f"{place}: the {role} is over {MAX_CHARACTERS:,} characters"
                    )
        return texts

    def _image_names(self, column: str) -> list[Any]:
        """Returns the name of each row's image, and records the image in `self.images`.

        An image inside the file is named by its path, or by its content if that path is missing or
        taken.
        """
        fields = self._table.values(column)
        path_column = column.removesuffix(".bytes") + ".path"
        paths = (
            self._table.labels(path_column)
            if path_column in self._table.columns
            else [""] * len(fields)
        )
        for row, (field, path) in enumerate(zip(fields, paths, strict=True)):
            if isinstance(field, bytes):
                is_free = path and self.images.get(path, field) == field
                fields[row] = path if is_free else hashlib.sha256(field).hexdigest()[:16]
                self.images[fields[row]] = field
            else:
                fields[row] = path if field is None else field
                self.images.setdefault(label(fields[row]), None)
        return fields

    def _box(self, row: int) -> list[float]:
        """Returns a row's box as x, y, width and height, or an empty list if it has no numbers."""
        names = self._columns.box
        written = " ".join(label(self._fields[name][row]) for name in names)
        # Within one column, commas part the numbers. In four columns, a comma is a decimal mark.
        has_one_column = len(names) == 1
        numbers = (re.sub(r"[\[\]()]|, ?", " ", written) if has_one_column else written).split()
        try:
            x, y, width, height = (float(number.replace(",", ".")) for number in numbers)
            if not has_one_column and re.search("(x2|xmax|right)$", tidy(names[2])):
                width, height = width - x, height - y  # these columns hold the far corner
            if 1 < width < 1e6 and 1 < height < 1e6 and abs(x) + abs(y) < 1e6:
                return [x, y, width, height]
        except ValueError:
            if not numbers:
                return []
        raise AmbiguousInput(
            f"{self._table.place(row)}: {quote(written)} is no box of x, y, width and height in "
            "pixels. Choose other columns for the box, or none.",
            "box",
        )
