"""Which pairs a reviewer has rejected.

A saved mark finds its pair, in any file, by checksums of the caption, foil, image and row. If you
change how those are computed, migrate the stored marks.
"""

import base64
import copy
import hashlib
import re
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple, Self

from pydantic import BaseModel, StringConstraints

from critperiod.foils.layouts import FoilChoices
from critperiod.foils.pairs.images import file_name
from critperiod.foils.pairs.reading import Pair, PairFile
from critperiod.foils.pairs.words import compose_accents
from critperiod.tables.table import Table

# A mark is a `Fingerprint` with dots between its fields. It is a short text, so that a browser's
# storage can hold a great many.
MARK = re.compile(r"[\w-]{11}\.[\w-]{0,6}\.[\w-]{0,8}\.\d{1,6}\.\d{1,6}", re.ASCII)
Mark = Annotated[str, StringConstraints(pattern=f"^{MARK.pattern}$")]

_MOST_TO_UNDO = 50_000  # marks in all; the last change can be undone whatever its size
_KEPT_REQUESTS = 1000  # far more than other tabs can send while one waits to repeat its own


@dataclass
class Marks:
    """The marks of the rejected pairs, and the history that Undo needs."""

    rejected: set[str] = field(default_factory=set)
    changes: list[set[str]] = field(default_factory=list)  # the marks that each added or removed
    version: int = 0  # counts the changes, since news of them can arrive out of order
    # The ids of the latest requests for a change. A browser repeats one whose reply was lost.
    requests: deque[str] = field(default_factory=lambda: deque(maxlen=_KEPT_REQUESTS))
    # Several tabs mark at once, each on a thread of its own. Hold it to read and then write.
    lock: threading.RLock = field(default_factory=threading.RLock, compare=False, repr=False)

    def change(self, add: Iterable[str] = (), remove: Iterable[str] = ()) -> None:
        with self.lock:
            rejected = self.rejected.difference(remove).union(add)
            if rejected != self.rejected:
                self.changes.append(rejected ^ self.rejected)
                while len(self.changes) > 1 and sum(map(len, self.changes)) > _MOST_TO_UNDO:
                    del self.changes[0]
                self.rejected = rejected
                self.version += 1

    def undo(self) -> None:
        with self.lock:
            if self.changes:
                self.rejected = self.rejected ^ self.changes.pop()
                self.version += 1


class ReviewState(BaseModel, frozen=True):
    """How a file's pairs were read at some moment, and which of them were rejected then."""

    choices: FoilChoices
    rejected: frozenset[Mark]


class Fingerprint(NamedTuple):
    """The checksums and counts by which a mark finds its pair."""

    texts: str
    image: str  # empty if the pair names none
    row: str  # empty in a file of saved marks
    copy: int  # which of the pairs with these texts and this image it is, from 1
    copies: int  # how many such pairs there are


class Review:
    """A file's pairs, by their indices, and which of them the marks reject."""

    def __init__(self, file: PairFile, marks: Marks) -> None:
        self.file = file
        self.marks = marks
        rows = _row_checksums(file.table)
        contents = [content_checksums(pair) for pair in file.pairs]
        self.fingerprints = [
            Fingerprint(*content, rows[row], *counts)
            for content, row, counts in zip(contents, file.rows, _copies(contents), strict=True)
        ]
        self._filtered_out = set(rows) - {fingerprint.row for fingerprint in self.fingerprints}
        self._by_row = defaultdict(list)
        self._by_image = defaultdict(list)  # None stands for any image
        for index, fingerprint in enumerate(self.fingerprints):
            self._by_row[fingerprint.texts, fingerprint.row].append(index)
            for image in (fingerprint.image, None):
                self._by_image[fingerprint.texts, image].append(index)
        self._index_of_mark: dict[str, int | None] = {}

    @property
    def rejected(self) -> set[int]:
        return {index for index in map(self._find_mark, self.marks.rejected) if index is not None}

    @property
    def kept(self) -> list[int]:
        return sorted(set(range(len(self.fingerprints))) - self.rejected)

    @property
    def unplaced(self) -> int:
        """How many marks find no pair, though a kept one has their texts.

        This file then names its image otherwise, or repeats it more often or less often.
        """
        lost = (_parse_mark(mark) for mark in self.marks.rejected if self._find_mark(mark) is None)
        with_same_texts = (self.candidates(fingerprint._replace(image="")) for fingerprint in lost)
        rejected = self.rejected
        return sum(not rejected.issuperset(indices) for indices in with_same_texts)

    def unmarked(self) -> Self:
        """Returns a review of the same pairs in which none is rejected."""
        review = copy.copy(self)
        review.marks = Marks()
        return review

    def reject(self, indices: Iterable[int]) -> None:
        new = set(indices) - self.rejected
        self.marks.change(add=(".".join(map(str, self.fingerprints[index])) for index in new))

    def keep(self, indices: Iterable[int]) -> None:
        chosen = set(indices)
        self.marks.change(
            remove=[mark for mark in self.marks.rejected if self._find_mark(mark) in chosen]
        )

    def candidates(self, fingerprint: Fingerprint) -> list[int]:
        """Returns the pairs with these texts, and with this image as far as both name one."""
        if fingerprint.row in self._filtered_out:
            return []
        indices = self._by_image.get((fingerprint.texts, fingerprint.image or None))
        return indices or self._by_image.get((fingerprint.texts, ""), [])

    def find(self, fingerprint: Fingerprint) -> int | None:
        """Returns the index of the pair with this fingerprint, or None if that is not certain.

        The pair is found by its row, however the columns are read. If the row has changed, it is
        found by its texts and image, provided that the file has as many copies as before.
        """
        in_row = self._by_row.get((fingerprint.texts, fingerprint.row), [])
        if len(in_row) == 1:
            return in_row[0]
        candidates = self.candidates(fingerprint)
        if len(candidates) == fingerprint.copies and 1 <= fingerprint.copy <= fingerprint.copies:
            return candidates[fingerprint.copy - 1]
        return None

    def _find_mark(self, mark: str) -> int | None:
        if mark not in self._index_of_mark:
            self._index_of_mark[mark] = self.find(_parse_mark(mark))
        return self._index_of_mark[mark]


def content_checksums(pair: Pair) -> tuple[str, str]:
    """Returns checksums of a pair's texts and of its image's name, with any box left out."""
    parts = pair.caption, pair.foil, file_name(pair.image)
    caption, foil, image = map(compose_accents, parts)
    return _checksum(11, caption, foil), _checksum(6, image) if image else ""


def _row_checksums(table: Table) -> list[str]:
    """Returns a distinct checksum for each row. Lists are left out, since they can be long."""
    columns = [table.labels(name) for name in table.columns if not table.holds_lists(name)]
    sums = [_checksum(11, *row) for _, *row in zip(table.frame.index, *columns, strict=True)]
    return [_checksum(8, *row) for row in zip(sums, _copies(sums), strict=True)]


def _checksum(length: int, *values: object) -> str:
    digest = hashlib.sha256(ascii(values).encode()).digest()
    return base64.urlsafe_b64encode(digest).decode()[:length]


def _copies(items: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Returns for each item which of the equal ones it is, from 1, and how many there are."""
    totals = Counter(items)
    so_far = Counter[Hashable]()
    copies = []
    for item in items:
        so_far[item] += 1
        copies.append((so_far[item], totals[item]))
    return copies


def _parse_mark(mark: str) -> Fingerprint:
    texts, image, row, *counts = mark.split(".")
    return Fingerprint(texts, image, row, *map(int, counts))
