"""A contact sheet as one HTML file, which loads nothing and can be sent to a co-author."""

import base64
import hashlib
import json
from html import escape
from pathlib import PurePath
from string import Template

from critperiod.analysis.scores import Floats
from critperiod.errors import CritperiodError
from critperiod.foils.pairs import sheet
from critperiod.foils.pairs.images import JoinedImages
from critperiod.foils.pairs.marks import Review
from critperiod.foils.pairs.marks_file import rejection_record
from critperiod.foils.pairs.suspicion import Suspicions
from critperiod.widgets import SHEET_FOLDER, read_joined

MAX_PICTURES = 20_000  # about 200 MB of photographs

_MANY_PICTURES = 1000  # more than these are made smaller
_SMALLER_SIDE = 200


def check_picture_count(count: int, max_pictures: int = MAX_PICTURES) -> None:
    """Refuses more pictures than one file can hold."""
    if count > max_pictures:
        raise CritperiodError(
            f"a sheet in one file holds up to {max_pictures:,} pictures, and these pairs have "
            f"{count:,}. Choose fewer rows."
        )


def sheet_file(
    name: str,
    review: Review,
    suspicions: Suspicions,
    images: JoinedImages | None = None,
    picture_scores: Floats | None = None,
    max_pictures: int = MAX_PICTURES,
) -> bytes:
    """Returns the sheet of the pairs in the file `name`, with their marks and small pictures.

    `picture_scores` are those that `suspicions` rests on. The same input gives the same bytes.
    """
    pairs = review.file.pairs
    names_by_pair = [sheet.picture_names(pair) if images else [] for pair in pairs]
    distinct = dict.fromkeys(name for names in names_by_pair for name in names)
    check_picture_count(len(distinct), max_pictures)
    numbers = {name: number for number, name in enumerate(distinct)}
    side = _SMALLER_SIDE if len(distinct) > _MANY_PICTURES else sheet.CARD_SIDE
    rejected = sorted(review.rejected)
    data = {
        # A browser stores its reader's marks under this, apart from those of any other sheet.
        "identity": hashlib.sha256(ascii((pairs, rejected)).encode()).hexdigest(),
        "listing": sheet.sheet_listing(review.file, images is not None),
        "findings": sheet.sheet_findings(suspicions, picture_scores, images is not None),
        "rejected": rejected,
        "records": [rejection_record(review, index) for index in range(len(pairs))],
        "pictures": [sheet.small_picture(images, name, side) for name in numbers] if images else [],
        "cards": [
            sheet.marked_texts(pair) | {"pictures": [numbers[name] for name in names]}
            for pair, names in zip(pairs, names_by_pair, strict=True)
        ],
    }
    script = f"{sheet.SHEET_JS}\n{read_joined(SHEET_FOLDER / 'file.js')}"
    page = Template(read_joined(SHEET_FOLDER / "file.html")).substitute(
        title=escape(f"Contact sheet of {PurePath(name).name}"),
        style=sheet.SHEET_CSS,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<" in it, no text of a user's can end the element or begin another.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )
    return page.encode(errors="replace")
