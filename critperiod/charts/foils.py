"""The figures of the foil audits."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd

from critperiod.analysis.notation import share_with_interval
from critperiod.charts.picture import SMALLEST, Panels, Picture, text
from critperiod.charts.rows import row_layouts
from critperiod.charts.scenes import marked_words, scene_picture
from critperiod.charts.style import ACCENT, FAIL, INK, MUTED, ArmStyle, Layouts
from critperiod.world.groups import Groups


def rules_chart(rules: pd.DataFrame) -> Layouts:
    """Each text-only rule's accuracy and interval, against chance."""
    found = rules[["accuracy", "low", "high", "flagged"]].itertuples(index=False)
    notes = [f"{share_with_interval(*row[:3])}{'  ⚑ flagged' * row[-1]}" for row in found]
    paint = alt.when("datum.flagged").then(alt.value(FAIL)).otherwise(alt.value(INK))
    base = alt.Chart().encode(color=paint)
    x = alt.X("low:Q", title="How often it picks the caption (chance: 50%)")
    x = x.scale(domain=[0, 1]).axis(format="%", values=[0, 0.25, 0.5, 0.75, 1], grid=False)
    numbers = [alt.Tooltip(f"{name}:Q", format=".1%") for name in ("accuracy", "low", "high")]
    marks = [
        base.mark_rule(strokeWidth=2).encode(x, x2="high:Q"),
        base.mark_circle(size=70, opacity=1).encode(x="accuracy:Q", tooltip=numbers),
    ]
    return row_layouts(rules.assign(label=rules["description"], numbers=notes), marks, 0.5, paint)


def models_chart(rows: pd.DataFrame, styles: dict[str, ArmStyle], title: str) -> alt.LayerChart:
    """Each model's share of passes and its interval, for each kind of foil, against chance."""
    names, legend = list(styles), alt.Legend(title=None, orient="top", columns=4)
    colors, markers = ([getattr(s, look) for s in styles.values()] for look in ("color", "marker"))
    labels = alt.Axis(labelColor=INK, labelFontSize=13, ticks=False, grid=True, tickBand="extent")
    labels.labelExpr = "split(replace(datum.label, 'free ', 'free|'), '|')"  # too long for a line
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
    """How often each pairing is in a caption, and in a foil. In a fair set the two marks meet."""
    labels = balance["phrase"].mask(balance["lopsided"], "⚑ " + balance["phrase"])
    base = alt.Chart(balance.assign(phrase=labels))
    sides, legend = ["captions", "foils"], alt.Legend(title=None, orient="top")
    gaps = base.mark_rule(color=MUTED)
    marks = base.transform_fold(list(sides)).mark_point(size=70, opacity=1, strokeWidth=2)
    marks = marks.encode(
        color=alt.Color("key:N", legend=legend).scale(domain=sides, range=[ACCENT, MUTED]),
        shape=alt.Shape("key:N", legend=legend).scale(domain=sides, range=["circle", "diamond"]),
        tooltip=["phrase:N", "key:N", alt.Tooltip("value:Q", format=".1%")],
    )
    names: dict[str, Any] = {"labelOverlap": False, "labelColor": INK, "grid": True}
    shares = alt.Axis(title="Share that has it", format="%", tickCount=4)
    x = alt.X("phrase:N", sort=list(labels), title=None).axis(labelAngle=-45, **names)
    y = alt.Y("phrase:N", sort=list(labels), title=None).axis(**names)
    across = [
        gaps.encode(x, alt.Y("captions:Q", axis=shares), y2="foils:Q"),
        marks.encode(x, y="value:Q"),
    ]
    down = [
        gaps.encode(y, alt.X("captions:Q", axis=shares), x2="foils:Q"),
        marks.encode(y, x="value:Q"),
    ]
    return Layouts(
        alt.LayerChart(layer=across, height=300), alt.LayerChart(layer=down, height=alt.Step(18))
    )


def contact_sheet(groups: Groups, faults: dict[int, list[str]]) -> Panels:
    """The groups that `faults` names, in its order."""
    return Panels([_card(groups, index, found) for index, found in faults.items()], 4)


def _card(groups: Groups, index: int, faults: Sequence[str]) -> Picture:
    caption, foil = groups.captions(index)
    title = f"{index}  ⚑ {', '.join(faults)}" if faults else str(index)
    body = text(
        0, 12, title, SMALLEST, f'font-weight="700" fill="{FAIL}"' if faults else 'opacity=".7"'
    )
    sides = (groups.a, caption, foil), (groups.b, foil, caption)
    for side, (scenes, words, other) in enumerate(sides):
        x, y = 120 * side, 138 + 17 * side
        body += text(x, 74, "AB"[side], SMALLEST, 'font-weight="700"')
        body += scene_picture(scenes[index], 100, groups.view).at(x + 13, 20)
        body += text(0, y, "ab"[side], SMALLEST, 'font-weight="700"')
        body += f'<text x="13" y="{y}" font-size="{SMALLEST}">{marked_words(words, other)}</text>'
    return Picture(body, 240, 160)
