"""One look for every chart. An arm always has a color, a line style and a marker of its own."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import altair as alt
import pandas as pd

from critperiod.charts.names import LONG_LABEL, arm_label, short_labels

Chart = alt.Chart | alt.LayerChart | alt.ConcatChart | alt.FacetChart


class Layouts(NamedTuple):
    """One chart laid out twice. A page shows whichever fits, and the wide one is saved."""

    wide: Chart
    narrow: Chart


INK = "currentColor"  # follows the page's theme, and is black in a saved figure
DARK = "#1b1e24"  # on a light fill, in either theme
MUTED = "#848a96"
ACCENT = "#8070e8"
PASS, FAIL = "#15915f", "#d6404d"

SHARE = alt.Scale(domain=[0, 1], clamp=True)
FITTED = alt.Scale(zero=False)  # for a measure whose scale is not known
LEGEND_COLUMNS = alt.ExprRef("max(2, floor(width / 125))")  # a legend does not wrap by itself


class ArmStyle(NamedTuple):
    color: str
    dash: tuple[int, ...]
    marker: str


_OTHERS = (
    ArmStyle("#12a07a", (2, 3), "triangle-up"),
    ArmStyle("#cc5fa0", (10, 3, 2, 3), "diamond"),
    ArmStyle("#b3930b", (14, 4), "cross"),
    ArmStyle("#8570e0", (4, 2), "triangle-down"),
    ArmStyle("#848a96", (1, 0), "triangle-right"),
    ArmStyle("#d1453b", (8, 3, 2, 3, 2, 3), "triangle-left"),
    ArmStyle("#2aa3bd", (20, 3), "wedge"),
)
_FIXED = {
    "early": ArmStyle("#1a80c4", (1, 0), "circle"),
    "late": ArmStyle("#de6a10", (7, 4), "square"),
    "plain": _OTHERS[0],
    "catt": _OTHERS[2],
}


def arm_styles(arms: Iterable[str]) -> dict[str, ArmStyle]:
    """Pass all of a study's arms, so that an arm looks the same whichever others are drawn."""
    arms = list(dict.fromkeys(arms))
    others = [arm for arm in arms if arm not in _FIXED]
    free = [style for style in _OTHERS if style not in map(_FIXED.get, arms)]
    return {arm: _FIXED.get(arm) or free[others.index(arm) % len(free)] for arm in arms}


def arm_encoding(
    styles: Mapping[str, ArmStyle], rows: pd.DataFrame, *channels: str, **legend: object
) -> dict[str, Any]:
    """Encodings of the arms in `rows` by their `labeled` column: color, strokeDash or shape."""
    styles = {arm: style for arm, style in styles.items() if arm in set(rows["arm"])}
    looks: dict[str, list[Any]] = {
        "color": [style.color for style in styles.values()],
        "strokeDash": [list(style.dash) for style in styles.values()],
        "shape": [style.marker for style in styles.values()],
    }
    key: dict[str, object] = {"title": None, "orient": "top", "symbolOpacity": 1, "columns": 5}
    if "shape" not in channels:
        key |= {"symbolType": "stroke", "symbolSize": 700, "symbolStrokeWidth": 3}
    domain = [arm_label(arm) for arm in styles]
    if max(map(len, domain), default=0) > LONG_LABEL:  # cut at their ends, they might look alike
        short = json.dumps([*short_labels(styles).values()], ensure_ascii=False)
        shown = f"{short}[indexof({json.dumps(domain, ensure_ascii=False)}, datum.value)]"
        legend |= {"labelExpr": shown, "labelLimit": 0, "columns": 1}
    return {
        channel: {
            "field": "Arm",
            "type": "nominal",
            "scale": {"domain": domain, "range": looks[channel]},
            "legend": key | legend,
        }
        for channel in channels
    }


def labeled(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(Arm=rows["arm"].map(arm_label))


def band(base: alt.Chart, **look: Any) -> alt.Chart:
    """The interval around a line, from the columns low and high."""
    return base.mark_area(opacity=0.18, aria=False).encode(y="low:Q", y2="high:Q", **look)


def with_band_tips(points: alt.Chart, *fields: str) -> alt.Chart:
    """A tooltip gives `fields`, the mean and its interval, also to a screen reader."""
    ends = "format(datum.low, '.3f') + ' to ' + format(datum.high, '.3f')"
    worded = points.transform_calculate(interval=f"isValid(datum.low) ? {ends} : 'too few seeds'")
    return worded.encode(tooltip=[*fields, alt.Tooltip("mean:Q", format=".3f"), "interval:N"])


def panels(field: str, names: Iterable[object], **header: Any) -> alt.Facet:
    look = alt.Header(labelFontSize=14, labelFontWeight="bold", labelColor=INK, **header)
    return alt.Facet(
        f"{field}:N", title=None, sort=list(dict.fromkeys(map(str, names))), header=look
    )


def zero_line() -> alt.Chart:
    return alt.Chart(alt.InlineData([{}])).mark_rule(color=MUTED).encode(y=alt.datum(0))


def marker_name(place: float) -> str:
    return f"Marker at {place:g}"


def markers(places: Sequence[float], field: str) -> alt.Chart:
    """An invisible line at each place. A style sheet shows one, which it finds by its name."""
    rows = pd.DataFrame({field: places, "name": map(marker_name, places)})
    lines = alt.Chart(rows).mark_rule(color=INK, strokeWidth=2, opacity=0)
    return lines.encode(x=f"{field}:Q", description="name:N")
