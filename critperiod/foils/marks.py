"""Which pairs a reviewer has rejected. Every change can be undone, and marks saved and loaded."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from critperiod.errors import CritperiodError
from critperiod.foils.pair_files import Pair, read_pairs
from critperiod.tables.table import quote

_REJECT = "reject"


@dataclass
class Marks:
    rejected: set[str] = field(default_factory=set)  # ids
    changes: list[set[str]] = field(default_factory=list)  # the ids that each change turned over

    def reject(self, ids: Iterable[str]) -> None:
        self._become(self.rejected | set(ids))

    def keep(self, ids: Iterable[str]) -> None:
        self._become(self.rejected - set(ids))

    def undo(self) -> None:
        if self.changes:
            self.rejected = self.rejected ^ self.changes.pop()

    def saved(self, pairs: Sequence[Pair]) -> str:
        """With their texts, so that they cannot land on another file's pairs."""
        rows = [
            {"id": pair.id, "caption": pair.caption, "foil": pair.foil, "mark": _REJECT}
            for pair in pairs
            if pair.id in self.rejected
        ]
        return json.dumps(rows, indent=1, ensure_ascii=False)

    def load(self, data: bytes, name: str, pairs: Sequence[Pair]) -> int:
        """Adds saved marks to those that there are. Returns how many fit none of these pairs."""
        file = read_pairs(data, name)
        if not (column := file.table.find(["mark"])):
            raise CritperiodError(f"{name} holds no marks: it has no column mark")
        marks = [mark.casefold() for mark in file.table.labels(column)]
        for place, mark in zip(file.table.places, marks, strict=True):
            if mark not in (_REJECT, "keep", ""):
                raise CritperiodError(
                    f"{name}: {place} is marked {quote(mark)}, not keep or reject"
                )
        rejected = {
            p[:3] for p, row in zip(file.pairs, file.rows, strict=True) if marks[row] == _REJECT
        }
        found = rejected & {pair[:3] for pair in pairs}
        self.reject(pair_id for pair_id, _, _ in found)
        return len(rejected) - len(found)

    def _become(self, rejected: set[str]) -> None:
        if rejected != self.rejected:
            self.changes.append(rejected ^ self.rejected)
            self.rejected = rejected
