"""The lesson's charts and tables, as HTML.

A chart places its marks in percent, so that it fills any screen while its type keeps the size that
deck.css gives it.
"""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import NamedTuple

import pandas as pd

from critperiod.analysis.notation import percent
from critperiod.analysis.scores import CHANCE

GUESSING = CHANCE["text"]
PASSED_TITLE = "Puzzles passed"
_GUESSING_KEY = '<li><svg><line class="guessing" x2="100%" y1="50%" y2="50%"/></svg>Guessing</li>'


class LineStyle(NamedTuple):
    """The name and appearance of one curve or bar."""

    name: str
    color: str
    dash: str = "none"


class AxisSection(NamedTuple):
    """A named range of steps on a chart's axis, such as a block of training."""

    name: str
    start: int
    end: int


def panel(title: str, html: str) -> str:
    """Returns a figure under its title. A screen shows its panels side by side."""
    return f'<div class="panel"><h2>{escape(title)}</h2>{html}</div>'


def in_points(gap: float) -> str:
    """Returns a gap between two shares in whole percentage points."""
    return f"{100 * gap:.0f}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], css_class: str) -> str:
    """Returns a table whose cells are HTML. The first cell of a row names the row."""
    head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    body = ""
    for name, *values in rows:
        cells = "".join(f"<td>{value}</td>" for value in values)
        body += f'<tr><th scope="row">{name}</th>{cells}</tr>'
    return f'<table class="{css_class}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'


def bar_chart(
    title: str, rows: Iterable[tuple[LineStyle, float, float, float]], are_gaps: bool = False
) -> str:
    """Returns a panel with a bar for each row: a style, a mean and the ends of its interval.

    The means are shares of puzzles passed, or with `are_gaps` the gaps between two such shares.
    """
    guessing = key = ""
    if not are_gaps:
        x = _length(GUESSING)
        guessing = f'<line class="guessing" x1="{x}" x2="{x}" y2="100%"/>'
        key = _key(_GUESSING_KEY)
    items = ""
    for style, mean, low, high in rows:
        value = in_points(mean) if are_gaps else percent(mean)
        bar = f'<rect width="{_length(mean)}" height="100%" fill="{style.color}"/>'
        interval = f'<line x1="{_length(low)}" x2="{_length(high)}" y1="50%" y2="50%"/>'
        items += (
            f"<li><span>{escape(style.name)}</span> <b>{value}</b>"
            f'<svg aria-hidden="true">{bar}{interval}{guessing}</svg></li>'
        )
    return panel(title, f'<ul class="bars">{items}</ul>{key}')


def line_chart(
    title: str,
    curves: Mapping[LineStyle, pd.DataFrame],
    sections: Sequence[AxisSection],
    *,
    guessing: bool = True,
    marked_step: int | None = None,
) -> str:
    """Returns a panel with shares over the steps of `sections`, and a line for `guessing`.

    Each curve has the columns step, mean, low and high. It may end before the sections do.
    """
    axis = _StepAxis(sections)
    body = axis.svg() + _share_axis_svg()
    if guessing:
        y = _length(1 - GUESSING)
        body += f'<line class="guessing" x2="100%" y1="{y}" y2="{y}"/>'
    if marked_step is not None:
        x = axis.x(marked_step)
        body += f'<line class="marked" x1="{x}" x2="{x}" y2="100%"/>'

    key = marks = ""
    description = f"{title}, by the number of steps."  # for screen readers
    for style, curve in curves.items():
        means = curve.set_index("step")["mean"]
        last_step = means.index[-1]
        stroke = f'fill="none" stroke="{style.color}" stroke-dasharray="{style.dash}"'
        band = f"{_points(curve, 'low')} {_points(curve[::-1], 'high')}"
        marks += f'<polygon points="{band}" fill="{style.color}"/>'
        marks += f'<polyline points="{_points(curve, "mean")}" {stroke}/>'
        end = f'cx="{axis.x(last_step)}" cy="{_length(1 - means[last_step])}"'
        body += f'<circle {end} r="5" fill="{style.color}"/>'
        key += f'<li><svg><line x2="100%" y1="50%" y2="50%" {stroke}/></svg>{style.name}</li>'
        steps = [step for step in means.index if step in axis.ticks or step == last_step]
        values = ", ".join(f"{percent(means[step])} at {step}" for step in steps)
        description += f" {style.name}: {values}."
    # A polyline's points cannot be in percent, so the curves lie in an SVG that is stretched.
    view_box = f"{axis.first} 0 {axis.last - axis.first} 100"
    body += f'<svg viewBox="{view_box}" preserveAspectRatio="none">{marks}</svg>'
    if guessing:
        key += _GUESSING_KEY
    plot = f'<svg role="img" aria-label="{escape(description)}">{body}</svg>'
    return panel(title, f'{_key(key)}<div class="plot">{plot}</div>')


class _StepAxis:
    """A line chart's horizontal axis, with a tick at each end of each section."""

    def __init__(self, sections: Sequence[AxisSection]) -> None:
        self.sections = sections
        self.first = sections[0].start
        self.last = sections[-1].end
        self.ticks = [self.first, *(section.end for section in sections)]

    def x(self, step: float) -> str:
        return _length((step - self.first) / (self.last - self.first))

    def svg(self) -> str:
        """Returns the sections, of which every other is shaded, and the labels of the ticks."""
        body = ""
        for index, (name, start, end) in enumerate(self.sections):
            if index % 2 == 1:
                width = _length((end - start) / (self.last - self.first))
                body += f'<rect x="{self.x(start)}" width="{width}" height="100%"/>'
            middle = self.x((start + end) / 2)
            body += f'<text class="section" x="{middle}" dy="-.5em">{name}</text>'
        for step in self.ticks:
            body += f'<text x="{self.x(step)}" y="100%" dy="1.3em">{step:,}</text>'
        return body + '<text class="unit" x="50%" y="100%" dy="2.5em">Steps</text>'


def _share_axis_svg() -> str:
    body = ""
    for share in (0, 0.5, 1):
        y = _length(1 - share)
        body += f'<line x2="100%" y1="{y}" y2="{y}"/>'
        body += f'<text class="end" y="{y}" dx="-.4em" dy=".35em">{share:.0%}</text>'
    return body


def _key(items: str) -> str:
    return f'<ul class="key" aria-hidden="true">{items}</ul>'


def _length(share: float) -> str:
    """Returns a share of the chart's width or height as an SVG length."""
    return f"{min(max(share, 0), 1):.1%}"


def _points(curve: pd.DataFrame, column: str) -> str:
    """Returns a column as SVG points: the step, and the distance from the top out of 100."""
    heights = 100 * (1 - curve[column].clip(0, 1))
    return " ".join(f"{step},{y:.1f}" for step, y in zip(curve["step"], heights, strict=True))
