"""Small curves for a gallery. They are plain SVG, so a page with many of them stays quick."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from critperiod.charts.names import short_labels
from critperiod.charts.picture import Picture, text
from critperiod.charts.style import MUTED, arm_styles

_WIDTH, _LEFT, _RIGHT = 320, 40, 316
_TOP, _BOTTOM = 26, 126  # of the plot
_LINE_HEIGHT = 18
_LETTER_WIDTH = 6.5  # on average
_LEGEND_LETTERS = 15  # of a label, so that two fit in a row


def small_curves(
    means: pd.DataFrame, arms: Sequence[str], readings: Mapping[str, int], title: str
) -> Picture:
    """Draws shares over training, from rows of arm, step and value.

    `arms` are all of the study's, which fixes their looks. The `readings` name the stretches.
    """
    steps = means["step"].min(), means["step"].max()

    def x(step: float) -> float:
        return float(np.interp(step, steps, (_LEFT, _RIGHT)))

    def y(share: float) -> float:
        return float(np.interp(share, (0, 1), (_BOTTOM, _TOP)))

    body = text(0, 13, title)
    for share in (0, 0.5, 1):
        body += f'<path d="M{_LEFT} {y(share):g}H{_RIGHT}" stroke="{MUTED}" opacity="0.35"/>'
        body += text(_LEFT - 5, y(share) + 4, f"{share:.0%}", attributes='text-anchor="end"')
    body += _stretches({name: x(step) for name, step in readings.items()})
    styles = arm_styles(arms)
    labels = short_labels(means["arm"].unique())
    for index, (arm, label) in enumerate(labels.items()):
        curve = means[means["arm"] == arm].dropna().sort_values("step")
        points = " ".join(f"{x(s):.1f},{y(v):.1f}" for s, v in curve[["step", "value"]].to_numpy())
        color, dash, _ = styles[arm]
        dashes = " ".join(map(str, dash))
        stroke = f'stroke="{color}" stroke-width="2.4" stroke-dasharray="{dashes}"'
        body += f'<polyline points="{points}" fill="none" stroke-linejoin="round" {stroke}/>'
        row, column = divmod(index, 2)
        left, base = _LEFT + column * (_RIGHT - _LEFT) / 2, _BOTTOM + (row + 2) * _LINE_HEIGHT
        body += f'<path d="M{left:g} {base - 4}h22" {stroke}/>'
        body += text(left + 27, base, _cut(label, _LEGEND_LETTERS))
    return Picture(body, _WIDTH, base + 4)


def _stretches(ends: Mapping[str, float]) -> str:
    """Shades every other stretch of training, and writes the names that fit below them."""
    body, left = "", float(_LEFT)
    for index, (name, right) in enumerate(sorted(ends.items(), key=lambda item: item[1])):
        if index % 2:
            box = f"M{left:g} {_TOP}H{right:g}V{_BOTTOM}H{left:g}z"
            body += f'<path d="{box}" fill="{MUTED}" opacity="0.15"/>'
        if len(name) * _LETTER_WIDTH <= right - left:
            centered = 'text-anchor="middle" opacity="0.75"'
            body += text((left + right) / 2, _BOTTOM + 15, name, attributes=centered)
        left = right
    return body


def _cut(label: str, letters: int) -> str:
    return label if len(label) <= letters else f"{label[: letters - 1]}…"
