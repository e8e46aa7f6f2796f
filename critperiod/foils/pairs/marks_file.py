"""The file that Save marks writes and Load marks reads."""

import json

from critperiod.errors import CritperiodError, about
from critperiod.foils.layouts import PAIRS
from critperiod.foils.pairs.marks import Fingerprint, Review, content_checksums
from critperiod.foils.pairs.reading import Pair
from critperiod.tables.choices import TableChoices
from critperiod.tables.reading import table_of
from critperiod.tables.table import quote

_REJECT = "reject"
_REQUIRED_COLUMNS = ("mark", "caption", "foil")
_OPTIONAL_COLUMNS = ("id", "image", "copy", "copies")


def saved_marks(review: Review) -> str:
    """Returns the rejected pairs as JSON, with their texts, so that no mark lands on another."""
    records = [rejection_record(review, index) for index in sorted(review.rejected)]
    return json.dumps(records, indent=1, ensure_ascii=False)


def rejection_record(review: Review, index: int) -> dict[str, object]:
    """Returns what a file of marks holds for the pair at this index, if that is rejected."""
    pair, fingerprint = review.file.pairs[index], review.fingerprints[index]
    record: dict[str, object] = {
        "id": pair.id,
        "caption": pair.caption,
        "foil": pair.foil,
        "mark": _REJECT,
    }
    if pair.image:
        record["image"] = pair.image
    if fingerprint.copies > 1:
        record |= {"copy": fingerprint.copy, "copies": fingerprint.copies}
    return record


def load_marks(review: Review, data: bytes, name: str) -> int:
    """Adds saved marks to those that there are. Returns how many fit none of these pairs."""
    with about(name):
        marked = _rejected_in(data)
    index_of_id = {pair.id: index for index, pair in enumerate(review.file.pairs)}
    indices = []
    for pair_id, fingerprint in marked:
        # An id whose texts fit too is surer than the order of the copies, or an image's path.
        index = index_of_id.get(pair_id)
        candidates = review.candidates(fingerprint) or review.candidates(
            fingerprint._replace(image="")
        )
        indices.append(index if index in candidates else review.find(fingerprint))
    review.reject(index for index in indices if index is not None)
    return indices.count(None)


def _rejected_in(data: bytes) -> list[tuple[str, Fingerprint]]:
    """Reads the id and the fingerprint of each rejected pair from a file of marks."""
    table = table_of(data, PAIRS, TableChoices())
    columns = {role: table.find([role]) for role in (*_REQUIRED_COLUMNS, *_OPTIONAL_COLUMNS)}
    if lacking := [role for role in _REQUIRED_COLUMNS if not columns[role]]:
        raise CritperiodError(f"it holds no marks: it has no column {lacking[0]}")
    fields = {role: table.values(column) for role, column in columns.items() if column}
    marked = []
    for row in range(len(table.frame)):
        mark, caption, foil, pair_id, image, *numbers = (
            table.text(fields[role][row], row, role) if role in fields else "" for role in columns
        )
        if mark.strip().casefold() not in (_REJECT, "keep", ""):
            raise CritperiodError(f"{table.place(row)} is marked {quote(mark)}, not keep or reject")
        if mark.strip().casefold() == _REJECT:
            content = content_checksums(Pair(pair_id, caption, foil, image.strip()))
            copy, copies = (
                int(number) if number.isdecimal() and len(number) < 9 else 1 for number in numbers
            )
            marked.append((pair_id.strip(), Fingerprint(*content, "", copy, copies)))
    return marked
