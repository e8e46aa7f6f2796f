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
from critperiod.foils.pairs.words import composed
from critperiod.tables.reading import table_of
from critperiod.tables.selection import ColumnReport, Selection
from critperiod.tables.table import Table, check_limit, label, quote, tidy

MAX_CHARACTERS = 2000

TextPosition = tuple[
    str, int | None
]  # of a text in its row: a column, and its place in a list there


class Pair(NamedTuple):
    """Caption and foil have composed accents. Their stray spaces stay, as those are clues."""

    id: str
    caption: str
    foil: str
    image: str = ""
    foil_image: str = ""  # one that the foil is true of, as in Winoground


@dataclass(frozen=True)
class PairFile:
    pairs: list[Pair]
    rows: list[int]  # of the table, for each pair
    spots: list[tuple[TextPosition, TextPosition]]  # of each pair's caption and foil
    labels: list[str]  # for each pair, to break results down by; empty if that was not asked for
    table: Table
    columns: ColumnReport
    choices: FoilChoices
    images: dict[str, bytes | None]  # all that the table names, with those that it holds itself

    @property
    def has_images_inside(self) -> bool:
        return any(self.images.values())

    @property
    def other_columns(self) -> list[str]:
        """Those that are no part of the pairs, even if rows are kept or broken down by them."""
        used = [names for role, names in self.columns.taken.items() if role in PairColumns._fields]
        return [name for name in self.table.columns if all(name not in its for its in used)]

    def other_fields(self, indices: list[int]) -> list[str]:
        """For these pairs, a digest of what their rows hold beside them and their ids."""
        rows, digests = [self.rows[index] for index in indices], [hashlib.sha256() for _ in indices]
        for column in filterfalse(self.table.is_index, self.other_columns):
            for digest, field in zip(digests, self.table.values(column, rows), strict=True):
                digest.update(ascii(field).encode())
        return [digest.hexdigest() for digest in digests]


def read_pairs(
    data: bytes | pd.DataFrame, name: str, choices: FoilChoices | None = None
) -> PairFile:
    with about(name):
        choices = choices or FoilChoices()
        return pairs_in(table_of(data, PAIRS, choices), choices)


def pairs_in(table: Table, choices: FoilChoices) -> PairFile:
    """A row with several true captions or several foils gives a pair for each combination."""
    columns, selection = pair_columns(table, choices), Selection(table, choices)
    selection.rows, notes = rows_to_use(table, selection.rows, choices)
    texts = {"caption": [*columns.caption, *columns.options], "options": []}
    check_columns(table, columns._asdict() | texts, choices)
    reader = _RowReader(table, columns, choices)
    pairs, rows, spots, row_of = list[Pair](), list[int](), [], dict[str, int]()
    for row in selection.rows:
        for pair, its_spots in reader.pairs(row):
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
            spots.append(its_spots)
    notes += reader.notes
    if len(pairs) > len(selection.rows):
        notes.append(f"Each caption of a row was paired with each of its foils: {len(pairs):,}.")
    read = selection.report(columns._asdict(), notes)
    return PairFile(pairs, rows, spots, selection.labels(rows), table, read, choices, reader.images)


def units_of(pairs: Sequence[Pair], rows: Sequence[int]) -> list[int]:
    """Pairs of one row, or of one caption and image, depend on each other and share a number.

    Where no image is named, equal captions are of one image until a whole pair comes again.
    """
    keys, repeats = dict[int, tuple[str, str, int]](), Counter[tuple[str, str]]()
    for pair, row in zip(pairs, rows, strict=True):
        if row not in keys:
            repeats[pair.caption, pair.foil] += not pair.image
            keys[row] = pair.caption, pair.image, repeats[pair.caption, pair.foil]
    numbers = {key: number for number, key in enumerate(sorted(set(keys.values())))}
    return [numbers[keys[row]] for row in rows]


class _Text(NamedTuple):
    text: str
    spot: TextPosition


class _RowReader:
    def __init__(self, table: Table, columns: PairColumns, choices: FoilChoices) -> None:
        self._table, self._columns = table, columns
        read = [*columns.caption, *columns.foil, *columns.options, *columns.box, *columns.id]
        self._fields = {name: fields_of(table, name) for name in read}
        self.images: dict[str, bytes | None] = {}
        self._fields |= {name: self._named(name) for name in (*columns.image, *columns.foil_image)}
        self.notes = ["The first option was taken as true."] if columns.options else []
        self._true: Sequence[int | None] = [0] * len(table.frame)
        for answer in columns.answer:
            texts = option_texts(table, columns.options)
            found = AnswerColumn(table.labels(answer), texts, columns.options, choices.count_from)
            if found.is_open and not choices.answer and not tidy(answer).endswith(("idx", "index")):
                asked = f"does {quote(answer)} count the options from 0 or from 1?"
                raise AmbiguousInput(asked, "count_from")
            self._true = found.true
            counting = f", counting from {found.first}" if found.has_numbers else ""
            self.notes = [f"The answer names the true option{counting}."]

    def pairs(self, row: int) -> Iterator[tuple[Pair, tuple[TextPosition, TextPosition]]]:
        columns, place = self._columns, self._table.place(row)
        name = "".join(self._single(columns.id, row, "id")) if columns.id else str(row)
        if not name:
            raise CritperiodError(f"{place} has no id")
        images = self._single(columns.image, row, "image")
        image, other = "".join(images), "".join(self._single(columns.foil_image, row, "image"))
        if columns.options:
            texts, true = self._texts(columns.options, row, "caption"), self._true[row]
            if true is None:
                answer = quote(self._table.labels(columns.answer[0], [row])[0])
                raise AmbiguousInput(
                    f"{place}: the answer {answer} is none of its {len(texts)} options. Is "
                    f"{quote(columns.answer[0])} the right column?",
                    *("answer", "count_from"),
                )
            own = images if len(images) == len(texts) and sum(map(bool, images)) > 1 else []
            foils = list(zip(texts, own or [other] * len(texts), strict=True))
            captions, image = [foils.pop(true)[0]] if foils else [], own[true] if own else image
        else:
            captions = self._texts(columns.caption, row, "caption")
            foils = [(text, other) for text in self._texts(columns.foil, row, "foil")]
        captions = [each for each in captions if each.text.strip()]
        foils = [each for each in foils if each[0].text.strip()]
        if not captions or not foils:
            raise CritperiodError(f"{place} has no {'foil' if captions else 'caption'}")
        image = cropped_name(image, self._box(row)) if image and columns.box else image
        for number, (caption, (foil, its_image)) in enumerate(product(captions, foils)):
            its_id = f"{name}_{number}" if len(captions) * len(foils) > 1 else name
            yield Pair(its_id, caption.text, foil.text, image, its_image), (caption.spot, foil.spot)

    def _single(self, names: Sequence[str], row: int, role: str) -> list[str]:
        return [self._table.text(self._fields[name][row], row, role).strip() for name in names]

    def _texts(self, names: Sequence[str], row: int, role: str) -> list[_Text]:
        texts = []
        for name in names:
            field = self._fields[name][row]
            for index, item in enumerate(field) if isinstance(field, list) else [(None, field)]:
                texts.append(_Text(composed(self._table.text(item, row, role)), (name, index)))
                if len(texts[-1].text) > MAX_CHARACTERS:
                    place = self._table.place(row)
                    raise CritperiodError(
                        f"{place}: the {role} is over {MAX_CHARACTERS:,} characters"
                    )
        return texts

    def _named(self, column: str) -> list[Any]:
        """Each row's image by name. One inside the file is named by its path, or by its content."""
        fields, beside = self._table.values(column), column.removesuffix(".bytes") + ".path"
        paths = self._table.labels(beside) if beside in self._table.columns else [""] * len(fields)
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
        """As x, y, width and height. A row with no numbers has no box."""
        names = self._columns.box
        written = " ".join(label(self._fields[name][row]) for name in names)
        numbers = re.sub(r"[\[\]()]|, ?" if len(names) == 1 else "$^", " ", written).split()
        try:
            x, y, width, height = (float(number.replace(",", ".")) for number in numbers)
            if re.search("(x2|xmax|right)$", tidy(names[-2] if names[1:] else "")):
                width, height = width - x, height - y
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
