"""Files of caption and foil pairs, such as SugarCrepe's."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from critperiod.errors import CritperiodError
from critperiod.foils.rows import Layout, Row, quote, read_rows

MAX_CHARACTERS = 2000

PAIRS = Layout(
    {
        "id": ["id"],
        "caption": ["caption", "true_caption", "positive_caption", "positive", "caption_0"],
        "foil": ["foil", "negative_caption", "false_caption", "negative", "caption_1"],
        "image": ["filename", "image_file", "image_path", "image", "image_0"],
    },
    needs=[{"caption", "foil"}],
    advice="A pair needs caption and foil (or negative_caption); id and filename are optional.",
    max_rows=200_000,
)


class Pair(NamedTuple):
    """Caption and foil are exactly as written: a stray space can give a foil away."""

    id: str
    caption: str
    foil: str
    image: str = ""


def read_pairs(data: bytes, name: str) -> list[Pair]:
    try:
        return _pairs(read_rows(data, PAIRS))
    except CritperiodError as error:
        raise CritperiodError(f"{name}: {error}") from None


def _pairs(rows: list[Row]) -> list[Pair]:
    pairs, places = [], dict[str, str]()
    for number, (place, cells, _) in enumerate(rows):
        pair_id = cells.get("id", str(number)).strip()
        for column, text in (
            ("id", pair_id),
            ("caption", cells["caption"]),
            ("foil", cells["foil"]),
        ):
            if not text.strip():
                raise CritperiodError(f"{place} has no {column}")
            if len(text) > MAX_CHARACTERS:
                raise CritperiodError(
                    f"{place}: the {column} is over {MAX_CHARACTERS:,} characters"
                )
        if pair_id in places:
            raise CritperiodError(f"id {quote(pair_id)} is repeated: {places[pair_id]} and {place}")
        places[pair_id] = place
        pairs.append(Pair(pair_id, cells["caption"], cells["foil"], cells.get("image", "").strip()))
    return pairs


def pairs_json(pairs: Iterable[Pair]) -> str:
    """In SugarCrepe's layout."""
    records = {
        pair.id: {"filename": pair.image, "caption": pair.caption, "negative_caption": pair.foil}
        for pair in pairs
    }
    return json.dumps(records, indent=4, ensure_ascii=False)
