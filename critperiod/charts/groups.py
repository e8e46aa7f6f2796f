"""The 2 × 2: images down the side, captions along the top, and a score where they meet."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from critperiod.analysis.notation import percent, signed, tell_apart
from critperiod.analysis.scores import NEAR_TIE, group_metrics, weaker_lead
from critperiod.charts.picture import SMALLEST, Picture, text
from critperiod.charts.scenes import marked_words, scene_picture
from critperiod.charts.style import FAIL, MUTED, PASS
from critperiod.spec.task import Metric
from critperiod.world.groups import Groups
from critperiod.world.language import Caption

IMAGE = 104  # the side of an image in the grid
_LEFT, _TOP = 124, 68  # where the four cells begin
_COLUMN = 122  # a cell's width
_GAP = 5
_OTHER_TESTS: tuple[Metric, ...] = ("image", "group")
_BARELY_PICKED = "≈ barely picked"
_MIDDLE = 'text-anchor="middle"'
_FAINT = f'{_MIDDLE} opacity=".7"'
_CELLS = ("00", "01", "10", "11")  # the grid's cells, named by image and then by caption
# The cells whose scores a reader compares, by index: along the rows, and down the columns.
_COMPARED = ((0, 1), (3, 2), (0, 2), (3, 1))
_DIGITS = 14  # as many as fit across a cell in the smallest type


def score_labels(scores: np.ndarray, near_tie: float = NEAR_TIE) -> dict[str, str]:
    """Returns the texts of a group's grid, each by the `data-field` of its SVG element.

    `scores` is (image, caption). An image's two scores are called a near tie if they differ by
    less than `near_tie`. Pass 0 for scores whose scale is not known.
    """
    metrics = {name: float(values[0]) for name, values in group_metrics(scores[None]).items()}
    cells = scores.flatten().tolist()
    scored = not math.isnan(metrics["margin"])
    numbers = tell_apart(cells, _COMPARED) if scored else ["–"] * len(cells)
    labels = {}
    for index, (cell, number) in enumerate(zip(_CELLS, numbers, strict=True)):
        image, caption = divmod(index, 2)
        lead = scores[image, caption] - scores[image, 1 - caption] if scored else math.nan
        closeness = _closeness(lead, near_tie)
        pick = _BARELY_PICKED if closeness else f"{_check_or_cross(_is_true(cell))} picked"
        labels[f"s{cell}"] = number
        labels[f"kind{cell}"] = f"{_kind(cell)} · {closeness}" if closeness else _kind(cell)
        labels[f"pick{cell}"] = pick if lead > 0 else ""
    if not scored:
        return labels | {"outcome": "no score", "margin": "", "passes": ""}
    marks = (f"{_check_or_cross(metrics[name])} {name} score" for name in _OTHER_TESTS)
    signed_margin = ("+" if metrics["margin"] > 0 else "") + tell_apart([metrics["margin"]])[0]
    return labels | {
        "outcome": _describe_outcome(scores, near_tie),
        "margin": f"margin {signed_margin}",
        "passes": "\u2002".join(marks),
    }


def _describe_outcome(scores: np.ndarray, near_tie: float = NEAR_TIE) -> str:
    """Says whether finite `scores` pass their group, and whether that hangs on a near tie."""
    lead = float(weaker_lead(scores))
    result = "passed" if lead > 0 else "failed"
    if closeness := _closeness(lead, near_tie):
        return f"≈ {result} on a {closeness}"
    return f"{_check_or_cross(lead > 0)} {result}"


def _closeness(lead: float, near_tie: float) -> str:
    if lead == 0:
        return "tie"
    return "near tie" if abs(lead) < near_tie else ""


def _is_true(cell: str) -> bool:
    return cell[0] == cell[1]


def _kind(cell: str) -> str:
    return "true" if _is_true(cell) else "foil"


def _check_or_cross(ok: float) -> str:
    return "✓" if ok else "✗"


def grid_picture(
    images: Sequence[Picture],
    headings: Sequence[Sequence[str]],
    scores: np.ndarray | None = None,
    before: np.ndarray | None = None,
    heading: str = "caption",
    near_tie: float = NEAR_TIE,
    with_metrics: bool = True,
) -> Picture:
    """Draws the 2 × 2 grid of two images and two texts, with scores if there are any.

    Each image is `IMAGE` wide, and each heading has up to three lines of SVG text content. `scores`
    is (image, text), and `before` has the scores before an edit. `heading` is what a text is
    called. `near_tie` is that of `score_labels`. Without `with_metrics`, the line below the grid
    says only whether the group is passed.
    """
    labels = {} if scores is None else score_labels(scores, near_tie)
    earlier = {} if before is None else score_labels(before, near_tie)
    grid = _grid(
        images,
        headings,
        lambda cell: _scored_cell(cell, labels, earlier) if labels else _plain_cell(cell),
        heading,
    )
    if not labels:
        return grid
    body, width, height = grid
    end = 'text-anchor="end"'
    faint = 'opacity=".7"'
    y = height + 21
    body += text(14, y, labels["outcome"], 17, 'font-weight="700" data-field="outcome"')
    if not with_metrics:
        return Picture(body, width, y + 5)
    body += text(width, y, labels["margin"], 15, f'{end} data-field="margin"')
    if earlier:
        y += 17
        body += text(14, y, f"before: {earlier['outcome']}", SMALLEST, faint)
        body += text(
            width, y, earlier["margin"].replace("margin", "was"), SMALLEST, f"{end} {faint}"
        )
    y += 17
    body += text(width, y, labels["passes"], SMALLEST, f'{end} {faint} data-field="passes"')
    return Picture(body, width, y + 5)


def _grid(
    images: Sequence[Picture],
    headings: Sequence[Sequence[str]],
    draw_cell: Callable[[str], Picture],
    heading: str = "caption",
) -> Picture:
    body = ""
    for column, lines in enumerate(headings):
        x = _LEFT + column * (_COLUMN + _GAP) + _COLUMN / 2
        body += text(x, 11, f"{heading} {'ab'[column]}", SMALLEST, _FAINT)
        for number, line in enumerate(lines):
            body += f'<text x="{x}" y="{28 + 16 * number}" font-size="15" {_MIDDLE}>{line}</text>'
    for row, image in enumerate(images):
        y = _TOP + row * (IMAGE + _GAP)
        body += text(0, y + IMAGE / 2 + 5, "AB"[row], 14, 'font-weight="700"') + image.at(14, y)
        for column in range(2):
            body += draw_cell(f"{row}{column}").at(_LEFT + column * (_COLUMN + _GAP), y)
    return Picture(body, _LEFT + 2 * _COLUMN + _GAP + 1, _TOP + 2 * IMAGE + _GAP + 1)


def _box(paint: str) -> str:
    return f'<rect x="1" y="1" width="{_COLUMN - 2}" height="{IMAGE - 2}" rx="5" {paint}/>'


def _frame(cell: str) -> str:
    dashes = "" if _is_true(cell) else ' stroke-dasharray="4 3"'
    return _box(f'fill="none" stroke="{MUTED}"{dashes}')


def _plain_cell(cell: str) -> Picture:
    weight = ' font-weight="700"' if _is_true(cell) else ' opacity=".7"'
    word = text(_COLUMN / 2, IMAGE / 2 + 7, _kind(cell), 22, _MIDDLE + weight)
    return Picture(_frame(cell) + word, _COLUMN, IMAGE)


def _scored_cell(cell: str, labels: dict[str, str], earlier: dict[str, str]) -> Picture:
    """Draws one score. A picked caption is green if true, red if a foil, and gray in a near tie."""
    x = _COLUMN / 2
    pick = labels[f"pick{cell}"]
    color = PASS if _is_true(cell) else FAIL
    if pick == _BARELY_PICKED:
        color = MUTED
    shade = f'fill="{color}" fill-opacity=".15" stroke="{color}" stroke-width="2.5"'
    bold = f'{_MIDDLE} font-weight="700"'
    body = _frame(cell) + text(
        x, 19, labels[f"kind{cell}"], SMALLEST, _with_field(f"kind{cell}", _FAINT)
    )
    body += text(x, 75 if earlier else 87, pick, 14, _with_field(f"pick{cell}", bold))
    if pick:
        body += _box(shade)
    body += _score_text(labels[f"s{cell}"], x, 51 if earlier else 58, _with_field(f"s{cell}", bold))
    if earlier:
        body += text(x, 94, f"was {earlier[f's{cell}']}", SMALLEST, _FAINT)
    return Picture(body, _COLUMN, IMAGE)


def _score_text(number: str, x: float, y: float, attributes: str) -> str:
    """Returns a score as an SVG text. A long number is set smaller, or on two lines."""
    size = max(SMALLEST, min(22, 200 // len(number)))
    if len(number) > _DIGITS:
        number = f'{number[:_DIGITS]}<tspan x="{x:g}" dy="{size}">{number[_DIGITS:]}</tspan>'
        y -= size
    return f'<text x="{x:g}" y="{y:g}" font-size="{size}" {attributes}>{number}</text>'


def _with_field(name: str, attributes: str) -> str:
    return f'{attributes} data-field="{name}"'


def group_picture(
    groups: Groups,
    index: int,
    scores: np.ndarray | None = None,
    before: np.ndarray | None = None,
    near_tie: float = NEAR_TIE,
    with_metrics: bool = True,
) -> Picture:
    """Draws a generated group, and marks the words in which its captions differ."""
    sides = _images_and_headings(groups, index)
    return grid_picture(*sides, scores, before, near_tie=near_tie, with_metrics=with_metrics)


def _images_and_headings(groups: Groups, index: int) -> tuple[list[Picture], list[list[str]]]:
    images = [scene_picture(side[index], IMAGE, groups.view) for side in (groups.a, groups.b)]

    def heading(caption: Caption, other: Caption) -> list[str]:
        lines = (0, 1), (2,), (3, 4)  # the first object's words, the relation, the second's
        return [marked_words(caption, other, slots) for slots in lines]

    a, b = groups.captions(index)
    return images, [heading(a, b), heading(b, a)]


def set_picture(count: int, means: Mapping[Metric, float]) -> Picture:
    """Draws the mean scores of a whole set of groups, to stand beside one of them."""
    body = text(0, 20, f"All {count} puzzles", 15, 'opacity=".7"')
    body += text(0, 70, percent(means["text"]), 48, 'font-weight="700" data-field="set"')
    body += text(0, 94, "are passed", 15)
    others = " · ".join(f"{name} score {percent(means[name])}" for name in _OTHER_TESTS)
    body += text(0, 122, f"margin {signed(means['margin'])}", 14) + text(0, 140, others, 14)
    return Picture(body, 290, 148)
