"""The lesson's figures, as HTML. Charts place their marks in percent, so that they fill any screen
while their type keeps the size that deck.css gives it.
"""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import NamedTuple

import pandas as pd

from critperiod.analysis.notation import percent
from critperiod.analysis.scores import CHANCE
from critperiod.charts.picture import Picture
from critperiod.world.scenes import Scene

GUESSING = CHANCE["text"]
PASSED = "Puzzles passed"
_GUESSING_KEY = '<li><svg><line class="guessing" x2="100%" y1="50%" y2="50%"/></svg>Guessing</li>'


class LineStyle(NamedTuple):
    name: str
    color: str
    dash: str = "none"


class Stretch(NamedTuple):
    name: str
    start: int
    end: int


def panel(title: str, html: str) -> str:
    return f'<div class="panel"><h2>{escape(title)}</h2>{html}</div>'


def drawn(picture: Picture, description: str) -> str:
    return picture.svg(f'class="picture" role="img" aria-label="{escape(description)}"')


def described(scene: Scene, in_color: bool = True) -> str:
    return "; ".join(
        f"{it.name if in_color else f'gray {it.shape}'} in row {it.row + 1}, column {it.column + 1}"
        for it in scene
    )


def in_points(gap: float) -> str:
    """A gap between two shares, in whole percentage points."""
    return f"{100 * gap:.0f}"


def bars(
    title: str, rows: Iterable[tuple[LineStyle, float, float, float]], points: bool = False
) -> str:
    """Each row has a mean share and its interval. With `points`, they are gaps between shares."""
    items, chance = "", _at(GUESSING)
    mark = "" if points else f'<line class="guessing" x1="{chance}" x2="{chance}" y2="100%"/>'
    key = "" if points else f'<ul class="key" aria-hidden="true">{_GUESSING_KEY}</ul>'
    for look, mean, low, high in rows:
        value = in_points(mean) if points else percent(mean)
        items += (
            f"<li><span>{escape(look.name)}</span> <b>{value}</b>"
            f'<svg aria-hidden="true"><rect width="{_at(mean)}" height="100%" fill="{look.color}"/>'
            f'<line x1="{_at(low)}" x2="{_at(high)}" y1="50%" y2="50%"/>{mark}</svg></li>'
        )
    return panel(title, f'<ul class="bars">{items}</ul>{key}')


def lines(
    title: str,
    curves: Mapping[LineStyle, pd.DataFrame],
    stretches: Sequence[Stretch],
    *,
    guessing: bool = True,
    marked: int | None = None,
) -> str:
    """Each curve has step, mean, low and high. It may end before the stretches do."""
    first, last = stretches[0].start, stretches[-1].end

    def x(step: float) -> str:
        return _at((step - first) / (last - first))

    body = ""
    for number, (name, start, end) in enumerate(stretches):
        if number % 2:
            body += f'<rect x="{x(start)}" width="{x(first + end - start)}" height="100%"/>'
        body += f'<text class="stretch" x="{x((start + end) / 2)}" dy="-.5em">{name}</text>'
    for step in (first, *(each.end for each in stretches)):
        body += f'<text x="{x(step)}" y="100%" dy="1.3em">{step:,}</text>'
    body += '<text x="50%" y="100%" dy="2.5em">Updates</text>'
    for share in (0, 0.5, 1):
        y = _at(1 - share)
        body += f'<line x2="100%" y1="{y}" y2="{y}"/>'
        body += f'<text class="end" y="{y}" dx="-.4em" dy=".35em">{share:.0%}</text>'
    if guessing:
        y = _at(1 - GUESSING)
        body += f'<line class="guessing" x2="100%" y1="{y}" y2="{y}"/>'
    if marked is not None:
        body += f'<line class="marked" x1="{x(marked)}" x2="{x(marked)}" y2="100%"/>'

    key, told, marks = "", [f"{title}, by the number of updates."], ""
    named = {first, *(each.end for each in stretches)}
    for look, curve in curves.items():
        means = curve.set_index("step")["mean"]
        end, value = means.index[-1], means.iloc[-1]
        pen = f'fill="none" stroke="{look.color}" stroke-dasharray="{look.dash}"'
        band = f"{_points(curve, 'low')} {_points(curve[::-1], 'high')}"
        marks += f'<polygon points="{band}" fill="{look.color}"/>'
        marks += f'<polyline points="{_points(curve, "mean")}" {pen}/>'
        body += f'<circle cx="{x(end)}" cy="{_at(1 - value)}" r="5" fill="{look.color}"/>'
        key += f'<li><svg><line x2="100%" y1="50%" y2="50%" {pen}/></svg>{look.name}</li>'
        at = [step for step in means.index if step in named | {end}]
        told.append(f"{look.name}: {', '.join(f'{percent(means[s])} at {s}' for s in at)}.")
    body += f'<svg viewBox="{first} 0 {last - first} 100" preserveAspectRatio="none">{marks}</svg>'
    key += _GUESSING_KEY if guessing else ""
    plot = f'<svg role="img" aria-label="{escape(" ".join(told))}">{body}</svg>'
    return panel(
        title, f'<ul class="key" aria-hidden="true">{key}</ul><div class="plot">{plot}</div>'
    )


def table(heads: Sequence[str], rows: Iterable[Sequence[str]], kind: str) -> str:
    """Its cells are HTML, and the first of a row names the row."""
    top = "".join(f'<th scope="col">{head}</th>' for head in heads)
    body = "".join(
        f'<tr><th scope="row">{name}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'
        for name, *cells in rows
    )
    return f'<table class="{kind}"><thead><tr>{top}</tr></thead><tbody>{body}</tbody></table>'


def _at(share: float) -> str:
    return f"{min(max(share, 0), 1):.1%}"


def _points(curve: pd.DataFrame, column: str) -> str:
    heights = 100 * (1 - curve[column].clip(0, 1))
    return " ".join(f"{step},{y:.1f}" for step, y in zip(curve["step"], heights, strict=True))
