"""What a contact sheet shows of a user's pairs, as the plain data that its script reads."""

import base64
import io
from collections.abc import Collection
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from critperiod.analysis.scores import Floats
from critperiod.errors import CritperiodError
from critperiod.foils.pairs.images import JoinedImages
from critperiod.foils.pairs.reading import Pair, PairFile
from critperiod.foils.pairs.reasons import KINDS
from critperiod.foils.pairs.report import describe_suspects, describe_unchecked
from critperiod.foils.pairs.suspicion import Suspicions
from critperiod.foils.pairs.words import WRITTEN_WORD, mark_differences
from critperiod.foils.scores.metrics import narrowest_lead
from critperiod.foils.scores.report import describe_scores
from critperiod.tables.hidden import hidden_columns
from critperiod.widgets import ELEMENTS_JS, SHEET_FOLDER, read_joined

CARD_SIDE = 360  # pixels at most, of the longer side of a picture on a card
ENLARGED_SIDE = 1024

_MOST_COLUMNS = 30  # that are tried as filters
_MOST_VALUES = 100  # of a column to filter by
_LONGEST_VALUE = 60  # characters
_SCRIPTS = ("lines.js", "card.js", "details.js", "grid.js", "choices.js", "sheet.js")
SHEET_JS = read_joined(ELEMENTS_JS, *(SHEET_FOLDER / name for name in _SCRIPTS))
SHEET_CSS = read_joined(SHEET_FOLDER / "sheet.css")


def sheet_listing(file: PairFile, has_pictures: bool) -> dict[str, Any]:
    """Returns all pairs' ids and texts, and the columns that they can be filtered by."""
    return {
        "ids": [pair.id for pair in file.pairs],
        "captions": [pair.caption for pair in file.pairs],
        "foils": [pair.foil for pair in file.pairs],
        "columns": _filter_columns(file),
        "hasPictures": has_pictures,
    }


def sheet_findings(
    suspicions: Suspicions, picture_scores: Floats | None, has_pictures: bool
) -> dict[str, Any]:
    """Returns the headline, the pairs' order, and by their indices their reasons and scores.

    `picture_scores` are as in `Evidence`.
    """
    scores = {}
    if picture_scores is not None:
        leads = narrowest_lead(picture_scores)
        scores = {
            index: {"lead": float(leads[index]), "words": describe_scores(picture_scores[index])}
            for index in np.flatnonzero(~np.isnan(leads)).tolist()
        }
    return {
        "headline": describe_suspects(suspicions.count(), len(suspicions.rank)),
        "note": " ".join(describe_unchecked(suspicions, has_pictures)),
        "order": suspicions.order,
        "needsLook": np.flatnonzero(suspicions.needs_look).tolist(),
        "reasons": {
            index: [(reason.kind, reason.text) for reason in reasons]
            for index, reasons in enumerate(suspicions.reasons)
            if reasons
        },
        "kinds": KINDS,
        "scores": scores,
    }


def marked_texts(pair: Pair) -> dict[str, list[str]]:
    """Returns the caption and the foil in pieces, of which every second one is a difference."""
    return {"caption": _runs(pair.caption, pair.foil), "foil": _runs(pair.foil, pair.caption)}


def picture_names(pair: Pair) -> list[str]:
    """Returns the name of the pair's picture, and that of the foil's own if it has one."""
    return [pair.image, pair.foil_image] if pair.foil_image else [pair.image]


def small_picture(images: JoinedImages, name: str, side: int) -> dict[str, str]:
    """Returns the `address` of a copy that fits a square of this side, or else the `problem`.

    The address holds the picture itself, as a JPEG without the original's metadata.
    """
    try:
        image = images.open(name, side // 2)  # which is the shorter side, and may come out double
    except CritperiodError as error:
        return {"problem": str(error)}
    image.thumbnail((side, side))
    image.save(file := io.BytesIO(), "JPEG", quality=80)
    return {"address": f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"}


def _runs(text: str, other: str) -> list[str]:
    """Splits a text where it begins and ends to differ from `other`. A stray space becomes ␣."""
    gaps = WRITTEN_WORD.split(text)  # one before each word, and one after the last
    usual_gaps = ["", *[" "] * (len(gaps) - 2), ""]
    words = [*mark_differences(text, other), ("", False)]
    pieces = [("", False)]
    for gap, usual, word in zip(gaps, usual_gaps, words, strict=False):
        is_stray = gap not in (usual, "")
        pieces += [("␣", True) if is_stray else (gap, False), word]
    pieces[1:] = [piece for piece in pieces[1:] if piece[0]]
    runs = groupby(pieces, key=lambda piece: piece[1])
    return ["".join(written for written, _ in run) for _, run in runs]


def _filter_columns(file: PairFile) -> list[dict[str, Any]]:
    """Lists the other columns that sort the pairs into a few kinds, with each pair's kind.

    A workbook's hidden columns are left out, since a sheet may be sent to others.
    """
    hidden: Collection[str] = hidden_columns(file.table)
    names = [name for name in file.other_columns if name not in hidden][:_MOST_COLUMNS]
    columns = []
    for name in names:
        codes, values = pd.factorize(pd.Series(file.table.labels(name, file.rows)), sort=True)
        is_few = 1 < len(values) <= min(_MOST_VALUES, len(file.pairs) - 1)
        if is_few and max(map(len, values)) <= _LONGEST_VALUE:
            columns.append({"name": name, "values": values.tolist(), "codes": codes.tolist()})
    return columns
