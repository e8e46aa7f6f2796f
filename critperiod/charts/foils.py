"""The figures of the foil audits."""

import math
from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd

from critperiod.analysis.notation import share_with_interval
from critperiod.charts.arms import share_bars
from critperiod.charts.picture import SMALLEST, Panels, Picture, text
from critperiod.charts.rows import row_layouts
from critperiod.charts.scenes import marked_words, scene_picture
from critperiod.charts.style import ACCENT, FAIL, INK, MUTED, ArmStyle, Layouts, where
from critperiod.world.groups import Groups


def rules_chart(rules: pd.DataFrame) -> Layouts:
    """Draws each text-only rule's accuracy and interval, with a line at chance."""
    estimates = rules[["accuracy", "low", "high", "flagged"]].itertuples(index=False)
    notes = [
        share_with_interval(accuracy, low, high) + ("  ⚑ flagged" if flagged else "")
        for accuracy, low, high, flagged in estimates
    ]
    color = alt.ColorValue(INK, condition=where("flagged", FAIL))
    base = alt.Chart().encode(color=color)
    x = alt.X("low:Q", title="How often it picks the caption (line: guessing)")
    ticks = [0, 0.25, 0.5, 0.75, 1]
    x = x.scale(domain=[0, 1]).axis(format="%", values=ticks, grid=False, orient="top", offset=12)
    numbers = [alt.Tooltip(f"{name}:Q", format=".1%") for name in ("accuracy", "low", "high")]
    marks = [
        base.mark_rule(strokeWidth=2).encode(x, x2="high:Q"),
        base.mark_circle(size=70, opacity=1).encode(x="accuracy:Q", tooltip=numbers),
    ]
    return row_layouts(rules.assign(label=rules["description"], numbers=notes), marks, 0.5, color)


def shortcuts_chart(solvers: pd.DataFrame, title: str) -> alt.LayerChart:
    """Draws the share that each shortcut gets right, in red if that passes the family.

    `solvers` has the columns without, passed and passes.
    """
    bars = pd.DataFrame(
        {
            "label": solvers["passes"].map({True: "⚑ Without ", False: "Without "})
            + solvers["without"],
            "color": solvers["passes"].map({True: FAIL, False: MUTED}),
            "mean": solvers["passed"],
        }
    )
    return share_bars(bars.assign(low=math.nan, high=math.nan), title, 14)


def models_chart(rows: pd.DataFrame, styles: dict[str, ArmStyle], title: str) -> alt.LayerChart:
    """Draws each model's share of passes for each kind of foil, with a line at chance.

    `rows` has the columns model, foil, value, low, high and chance.
    """
    names = list(styles)
    colors = [style.color for style in styles.values()]
    markers = [style.marker for style in styles.values()]
    legend = alt.Legend(title=None, orient="top", columns=4)
    labels = alt.Axis(labelColor=INK, labelFontSize=13, ticks=False, grid=True, tickBand="extent")
    # The labels with "free" are too long for one line, so they break after that word.
    labels.labelExpr = "split(replace(datum.label, 'free ', 'free|'), '|')"
    base = alt.Chart().encode(
        alt.Y("foil:N", sort=list(rows["foil"].unique()), title=None, axis=labels),
        alt.YOffset("model:N", sort=names),
        alt.Color("model:N", legend=legend).scale(domain=names, range=colors),
    )
    x = alt.X("low:Q", title=title).scale(domain=[0, 1]).axis(format="%", tickCount=4, grid=False)
    numbers = [alt.Tooltip(f"{name}:Q", format=".1%") for name in ("value", "low", "high")]
    points = base.mark_point(size=70, filled=True, opacity=1).encode(
        alt.Shape("model:N", legend=legend).scale(domain=names, range=markers),
        x="value:Q",
        tooltip=["model:N", *numbers],
    )
    chance = alt.Chart().mark_rule(color=MUTED).encode(x="mean(chance):Q")
    layers = [chance, base.mark_rule(strokeWidth=2).encode(x, x2="high:Q"), points]
    return alt.LayerChart(data=rows, layer=layers, height=alt.Step(12))


def balance_chart(balance: pd.DataFrame) -> Layouts:
    """Draws how often each phrase is in a caption, and in a foil. In a fair set the two meet."""
    labels = balance["phrase"].mask(balance["lopsided"], "⚑ " + balance["phrase"])
    base = alt.Chart(balance.assign(phrase=labels))
    sides = ["captions", "foils"]
    legend = alt.Legend(title=None, orient="top", offset=12)
    gaps = base.mark_rule(color=MUTED)
    marks = base.transform_fold(list(sides)).mark_point(size=70, opacity=1, strokeWidth=2)
    marks = marks.encode(
        color=alt.Color("key:N", legend=legend).scale(domain=sides, range=[ACCENT, MUTED]),
        shape=alt.Shape("key:N", legend=legend).scale(domain=sides, range=["circle", "diamond"]),
        tooltip=["phrase:N", "key:N", alt.Tooltip("value:Q", format=".1%")],
    )
    phrase_axis: dict[str, Any] = {"labelOverlap": False, "labelColor": INK, "grid": True}
    share_axis = alt.Axis(title="Share that has it", format="%", tickCount=4)
    x = alt.X("phrase:N", sort=list(labels), title=None).axis(labelAngle=-45, **phrase_axis)
    y = alt.Y("phrase:N", sort=list(labels), title=None).axis(**phrase_axis)
    wide = [
        gaps.encode(x, alt.Y("captions:Q", axis=share_axis), y2="foils:Q"),
        marks.encode(x, y="value:Q"),
    ]
    narrow = [
        gaps.encode(y, alt.X("captions:Q", axis=share_axis), x2="foils:Q"),
        marks.encode(y, x="value:Q"),
    ]
    return Layouts(
        alt.LayerChart(layer=wide, height=300), alt.LayerChart(layer=narrow, height=alt.Step(18))
    )


def contact_sheet(groups: Groups, faults: dict[int, list[str]]) -> Panels:
    """Draws a card for each group that `faults` names by its index, in that order."""
    return Panels([_card(groups, index, group_faults) for index, group_faults in faults.items()], 4)


def _card(groups: Groups, index: int, faults: Sequence[str]) -> Picture:
    caption, foil = groups.captions(index)
    if faults:
        title = f"No. {index}  ⚑ {', '.join(faults)}"
        body = text(0, 12, title, SMALLEST, f'font-weight="700" fill="{FAIL}"')
    else:
        body = text(0, 12, f"Puzzle {index}", SMALLEST, 'opacity=".7"')
    sides = (groups.a, caption, foil), (groups.b, foil, caption)
    for side, (scenes, words, other) in enumerate(sides):
        x, y = 120 * side, 138 + 17 * side
        body += text(x, 74, "AB"[side], SMALLEST, 'font-weight="700"')
        body += scene_picture(scenes[index], 100, groups.view).at(x + 13, 20)
        body += text(0, y, "ab"[side], SMALLEST, 'font-weight="700"')
        body += f'<text x="13" y="{y}" font-size="{SMALLEST}">{marked_words(words, other)}</text>'
    return Picture(body, 240, 160)
