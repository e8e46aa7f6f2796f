"""One look for every chart. An arm always has a color, a line style and a marker of its own."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import altair as alt

from critperiod.charts.names import arm_label

Chart = alt.Chart | alt.LayerChart | alt.ConcatChart | alt.FacetChart


class Layouts(NamedTuple):
    """One chart laid out twice. A page shows whichever fits, and the wide one is saved."""

    wide: Chart
    narrow: Chart


INK = "currentColor"  # follows the page's theme, and is black in a saved figure
MUTED = "#848a96"
ACCENT = "#8070e8"
PASS, FAIL = "#15915f", "#d6404d"

SHARE = alt.Scale(domain=[0, 1], clamp=True)
LEGEND_COLUMNS = alt.ExprRef("max(2, floor(width / 125))")  # a legend does not wrap by itself


class ArmStyle(NamedTuple):
    color: str
    dash: tuple[int, ...]
    marker: str


_FIXED = {
    "early": ArmStyle("#1a80c4", (1, 0), "circle"),
    "late": ArmStyle("#de6a10", (7, 4), "square"),
}
_OTHERS = (
    ArmStyle("#12a07a", (2, 3), "triangle-up"),
    ArmStyle("#cc5fa0", (10, 3, 2, 3), "diamond"),
    ArmStyle("#b3930b", (14, 4), "cross"),
    ArmStyle("#8570e0", (4, 2), "triangle-down"),
    ArmStyle("#848a96", (1, 0), "triangle-right"),
    ArmStyle("#d1453b", (8, 3, 2, 3, 2, 3), "triangle-left"),
    ArmStyle("#2aa3bd", (20, 3), "wedge"),
)


def arm_styles(arms: Iterable[str]) -> dict[str, ArmStyle]:
    """Pass all of a study's arms, so that an arm looks the same whichever others are drawn."""
    arms = list(arms)
    others = [arm for arm in arms if arm not in _FIXED]
    return {arm: _FIXED.get(arm) or _OTHERS[others.index(arm) % len(_OTHERS)] for arm in arms}


def arm_encoding(
    styles: dict[str, ArmStyle], *channels: str, legend: bool = True
) -> dict[str, Any]:
    """Encodings of a column `Arm` of labels, on any of color, strokeDash and shape."""
    looks: dict[str, list[Any]] = {
        "color": [style.color for style in styles.values()],
        "strokeDash": [list(style.dash) for style in styles.values()],
        "shape": [style.marker for style in styles.values()],
    }
    key: dict[str, object] = {"title": None, "orient": "top", "symbolOpacity": 1, "columns": 5}
    if "shape" not in channels:
        key |= {"symbolType": "stroke", "symbolSize": 700, "symbolStrokeWidth": 3}
    domain = [arm_label(arm) for arm in styles]
    return {
        channel: {
            "field": "Arm",
            "type": "nominal",
            "scale": {"domain": domain, "range": looks[channel]},
            "legend": key if legend else None,
        }
        for channel in channels
    }


def zero_line(axis: str) -> alt.Chart:
    rule = alt.Chart(alt.InlineData([{}])).mark_rule(color=MUTED)
    return rule.encode(x=alt.datum(0)) if axis == "x" else rule.encode(y=alt.datum(0))
