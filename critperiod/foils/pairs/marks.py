"""Which pairs a reviewer has rejected. A mark describes its pair, and finds it in any file."""

import base64
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

from pydantic import BaseModel, StringConstraints

from critperiod.foils.layouts import FoilChoices
from critperiod.foils.pairs.images import file_name
from critperiod.foils.pairs.reading import Pair, PairFile
from critperiod.foils.pairs.words import composed
from critperiod.tables.table import Table

# Checksums of a pair's texts, image and row, then its number among the pairs with the same texts
# and image, and their count. It is a short text, so that a browser can hold a great many.
MARK = re.compile(r"[\w-]{11}\.[\w-]{0,6}\.[\w-]{0,8}\.\d{1,6}\.\d{1,6}", re.ASCII)
Mark = Annotated[str, StringConstraints(pattern=f"^{MARK.pattern}$")]


@dataclass
class Marks:
    rejected: set[str] = field(default_factory=set)
    changes: list[set[str]] = field(default_factory=list)  # the marks that each one turned over

    def change(self, add: Iterable[str] = (), remove: Iterable[str] = ()) -> None:
        rejected = self.rejected.difference(remove).union(add)
        if rejected != self.rejected:
            self.changes.append(rejected ^ self.rejected)
            self.rejected = rejected

    def undo(self) -> None:
        if self.changes:
            self.rejected = self.rejected ^ self.changes.pop()


class ReviewState(BaseModel, frozen=True):
    """How a file's pairs were read at some moment, and which of them were rejected then."""

    choices: FoilChoices
    rejected: frozenset[Mark]


class Fingerprint(NamedTuple):
    """What a mark says of its pair."""

    texts: str
    image: str
    row: str
    copy: int
    copies: int


class Review:
    """A file's pairs, by their indices, as some marks leave them."""

    def __init__(self, file: PairFile, marks: Marks) -> None:
        self.file, self.marks, rows = file, marks, _row_checksums(file.table)
        contents = [content_checksums(pair) for pair in file.pairs]
        self.places = [
            Fingerprint(*content, rows[row], *copy)
            for content, row, copy in zip(contents, file.rows, _copies(contents), strict=True)
        ]
        self._filtered_out = set(rows) - {place.row for place in self.places}
        self._by_row, self._by_image = defaultdict(list), defaultdict(list)
        for index, place in enumerate(self.places):
            self._by_row[place.texts, place.row].append(index)
            for image in (place.image, None):
                self._by_image[place.texts, image].append(index)
        self._found: dict[str, int | None] = {}

    @property
    def rejected(self) -> set[int]:
        return {index for index in map(self._find, self.marks.rejected) if index is not None}

    @property
    def kept(self) -> list[int]:
        return sorted(set(range(len(self.places))) - self.rejected)

    @property
    def unplaced(self) -> int:
        """How many marks find no pair, though a kept one has their texts.

        This file then names its image otherwise, or repeats it more often or less often.
        """
        lost = (_place(mark) for mark in self.marks.rejected if self._find(mark) is None)
        rejected = self.rejected
        return sum(not rejected.issuperset(self.alike(place._replace(image=""))) for place in lost)

    def reject(self, indices: Iterable[int]) -> None:
        new = set(indices) - self.rejected
        self.marks.change(add=(".".join(map(str, self.places[index])) for index in new))

    def keep(self, indices: Iterable[int]) -> None:
        chosen = set(indices)
        self.marks.change(remove=[m for m in self.marks.rejected if self._find(m) in chosen])

    def alike(self, place: Fingerprint) -> list[int]:
        """The pairs with its texts, and with its image as far as both name one."""
        if place.row in self._filtered_out:
            return []
        found = self._by_image.get((place.texts, place.image or None))
        return found or self._by_image.get((place.texts, ""), [])

    def find(self, place: Fingerprint) -> int | None:
        """In its own row, however the columns are read; if that has changed, by its content."""
        if len(own := self._by_row.get((place.texts, place.row), [])) == 1:
            return own[0]
        alike = self.alike(place)
        return alike[place.copy - 1] if 0 < place.copy <= place.copies == len(alike) else None

    def _find(self, mark: str) -> int | None:
        if mark not in self._found:
            self._found[mark] = self.find(_place(mark))
        return self._found[mark]


def content_checksums(pair: Pair) -> tuple[str, str]:
    """Of its texts, and of its image's name, which is the same whether a box is chosen or not."""
    parts = pair.caption, pair.foil, file_name(pair.image)
    caption, foil, image = map(composed, parts)
    return _checksum(11, caption, foil), image and _checksum(6, image)


def _row_checksums(table: Table) -> list[str]:
    """No two are the same. Lists are left out, since they can be long."""
    columns = [table.labels(name) for name in table.columns if not table.holds_lists(name)]
    sums = [_checksum(11, *row) for _, *row in zip(table.frame.index, *columns, strict=True)]
    return [_checksum(8, *row) for row in zip(sums, _copies(sums), strict=True)]


def _checksum(length: int, *values: object) -> str:
    digest = hashlib.sha256(ascii(values).encode()).digest()
    return base64.urlsafe_b64encode(digest).decode()[:length]


def _copies(items: Sequence[Hashable]) -> list[tuple[int, int]]:
    """For each item, which of the equal ones it is, from 1, and how many there are."""
    counts, seen, found = Counter(items), Counter[Hashable](), []
    for item in items:
        seen[item] += 1
        found.append((seen[item], counts[item]))
    return found


def _place(mark: str) -> Fingerprint:
    texts, image, row, copy, copies = mark.split(".")
    return Fingerprint(texts, image, row, int(copy), int(copies))
