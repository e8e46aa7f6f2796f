"""Marks as a file, to pass a review on."""

import json

from critperiod.errors import CritperiodError, about
from critperiod.foils.choices import Choices, table_of
from critperiod.foils.marks import Place, Review, content_checksums
from critperiod.foils.pair_columns import PAIRS
from critperiod.foils.pair_files import Pair
from critperiod.tables.table import as_text, quote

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


def _rejected_in(data: bytes) -> list[tuple[str, Place]]:
    table = table_of(data, PAIRS, Choices())
    columns = {role: table.find([role]) for role in (*_NEEDED, *_OPTIONAL)}
    if lacking := [role for role in _NEEDED if not columns[role]]:
        raise CritperiodError(f"it holds no marks: it has no column {lacking[0]}")
    cells = {role: table.values(column) for role, column in columns.items() if column}
    marked = []
    for row, place in enumerate(table.places):
        mark, caption, foil, pair_id, image, *numbers = (
            as_text(cells[role][row], place, role) if role in cells else "" for role in columns
        )
        if mark.strip().casefold() not in (_REJECT, "keep", ""):
            raise CritperiodError(f"{place} is marked {quote(mark)}, not keep or reject")
        if mark.strip().casefold() == _REJECT:
            content = content_checksums(Pair(pair_id, caption, foil, image.strip()))
            copy, copies = (int(n) if n.isdecimal() and len(n) < 9 else 1 for n in numbers)
            marked.append((pair_id.strip(), Place(*content, "", copy, copies)))
    return marked
