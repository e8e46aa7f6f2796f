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
_NEEDED, _OPTIONAL = ("mark", "caption", "foil"), ("id", "image", "copy", "copies")


def saved_marks(review: Review) -> str:
    """With their texts, so that they cannot land on other pairs."""
    rows = []
    for index in sorted(review.rejected):
        pair, place = review.file.pairs[index], review.places[index]
        row = {"id": pair.id, "caption": pair.caption, "foil": pair.foil, "mark": _REJECT}
        copy = {"copy": place.copy, "copies": place.copies} if place.copies > 1 else {}
        rows.append(row | ({"image": pair.image} if pair.image else {}) | copy)
    return json.dumps(rows, indent=1, ensure_ascii=False)


def load_marks(review: Review, data: bytes, name: str) -> int:
    """Adds saved marks to those that there are. Returns how many fit none of these pairs."""
    with about(name):
        marked = _rejected_in(data)
    with_id = {pair.id: index for index, pair in enumerate(review.file.pairs)}
    found = []
    for pair_id, place in marked:
        index = with_id.get(pair_id)  # with the texts, it is surer than order or an image's path
        alike = review.alike(place) or review.alike(place._replace(image=""))
        found.append(index if index in alike else review.find(place))
    review.reject(index for index in found if index is not None)
    return found.count(None)


def _rejected_in(data: bytes) -> list[tuple[str, Fingerprint]]:
    table = table_of(data, PAIRS, TableChoices())
    columns = {role: table.find([role]) for role in (*_NEEDED, *_OPTIONAL)}
    if lacking := [role for role in _NEEDED if not columns[role]]:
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
            copy, copies = (int(n) if n.isdecimal() and len(n) < 9 else 1 for n in numbers)
            marked.append((pair_id.strip(), Fingerprint(*content, "", copy, copies)))
    return marked
