"""The 2 × 2: images down the side, captions along the top, and a score where they meet."""

import math
from collections.abc import Sequence

import numpy as np

from critperiod.analysis.paired import signed
from critperiod.analysis.scores import group_metrics
from critperiod.charts.picture import Picture, text
from critperiod.charts.scenes import marked_words, scene_picture
from critperiod.charts.style import PASS
from critperiod.spec.study import Metric
from critperiod.world.groups import Groups

IMAGE = 112  # the side of an image in the grid
_LEFT, _TOP, _COLUMN, _GAP = 132, 68, 130, 6
_TESTS: tuple[Metric, ...] = ("text", "image", "group")
_MIDDLE = 'text-anchor="middle"'


def score_labels(scores: np.ndarray) -> list[dict[str, str]]:
    """What the grid of each of many groups says, by the `data-field` of the text that says it."""
    metrics = group_metrics(scores)
    passes = zip(*(metrics[name].tolist() for name in _TESTS), strict=True)
    cells = scores.reshape(-1, 4).tolist()
    return list(map(_labels, cells, metrics["margin"].tolist(), passes))


def _labels(cells: list[float], margin: float, passes: Sequence[float]) -> dict[str, str]:
    digits = 3 if 0 < abs(margin) < 0.01 else 2  # or a narrow win would look like a tie
    numbers = (f"{score:.{digits}f}".replace("-", "−") for score in cells)
    labels = dict(zip(("s00", "s01", "s10", "s11"), numbers, strict=True))
    if math.isnan(margin):
        return labels | {"margin": "no score", "passes": ""}
    marks = (f"{'✓' if ok else '✗'} {name}" for name, ok in zip(_TESTS, passes, strict=True))
    return labels | {"margin": f"margin {signed(margin)}", "passes": "\u2003".join(marks)}


def grid_picture(
    images: Sequence[Picture],
    headings: Sequence[Sequence[str]],
    scores: np.ndarray | None = None,
    before: np.ndarray | None = None,
) -> Picture:
    """Two images `IMAGE` wide, and two headings of up to three lines of SVG text content."""
    labels = {} if scores is None else score_labels(scores[None])[0]
    earlier = {} if before is None else score_labels(before[None])[0]
    body = ""
    for column, lines in enumerate(headings):
        x = _LEFT + column * (_COLUMN + _GAP) + _COLUMN / 2
        body += text(x, 10, f"caption {'ab'[column]}", 11, f'{_MIDDLE} opacity=".7"')
        for number, line in enumerate(lines):
            body += f'<text x="{x}" y="{27 + 16 * number}" font-size="15" {_MIDDLE}>{line}</text>'
    for row, image in enumerate(images):
        y = _TOP + row * (IMAGE + _GAP)
        body += text(0, y + IMAGE / 2 + 5, "AB"[row], 14, 'font-weight="700"') + image.at(14, y)
        for column in range(2):
            field = f"s{row}{column}"
            cell = _cell(field, row == column, labels.get(field), earlier.get(field))
            body += cell.at(_LEFT + column * (_COLUMN + _GAP), y)
    width, height = _LEFT + 2 * _COLUMN + _GAP + 1, _TOP + 2 * IMAGE + _GAP + 1
    if not labels:
        return Picture(body, width, height)
    body += text(14, height + 24, labels["margin"], 18, 'font-weight="700" data-field="margin"')
    body += text(width, height + 24, labels["passes"], 15, 'text-anchor="end" data-field="passes"')
    if not earlier:
        return Picture(body, width, height + 32)
    body += text(14, height + 42, f"before: {earlier['margin']}", 12, 'opacity=".7"')
    body += text(width, height + 42, earlier["passes"], 12, 'text-anchor="end" opacity=".7"')
    return Picture(body, width, height + 48)


def _cell(field: str, true: bool, score: str | None, before: str | None) -> Picture:
    paint = f'fill="{PASS}" stroke="{PASS}"' if true else 'stroke="#848a96" stroke-dasharray="4 3"'
    opacity = 0.13 if true else 0.03
    body = f'<rect width="{_COLUMN}" height="{IMAGE}" rx="5" fill-opacity="{opacity}" {paint}/>'
    x, kind = _COLUMN / 2, "true" if true else "foil"
    if score is None:
        return Picture(body + text(x, 63, kind, 22, _MIDDLE), _COLUMN, IMAGE)
    body += text(x, 22, kind, 12, f'{_MIDDLE} opacity=".7"')
    body += text(x, 66, score, 28, f'{_MIDDLE} font-weight="700" data-field="{field}"')
    if before:
        body += text(x, 94, f"before: {before}", 12, f'{_MIDDLE} opacity=".7"')
    return Picture(body, _COLUMN, IMAGE)


def group_picture(
    groups: Groups, index: int, scores: np.ndarray | None = None, before: np.ndarray | None = None
) -> Picture:
    """A generated group, with the words that the captions swap marked."""
    images = [scene_picture(s[index], IMAGE, groups.grayscale) for s in (groups.a, groups.b)]
    a, b = groups.captions(index)
    headings = [
        [marked_words(caption, other, slots) for slots in ((0, 1), (2,), (3, 4))]
        for caption, other in ((a, b), (b, a))
    ]
    return grid_picture(images, headings, scores, before)
