"""The figures of the foil audits."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from critperiod.analysis.accuracy import Accuracy
from critperiod.charts.picture import Picture, arrange, text
from critperiod.charts.scenes import marked_words, scene_picture
from critperiod.charts.style import ACCENT, FAIL, INK, MUTED
from critperiod.world.groups import Groups


def rules_chart(rules: pd.DataFrame) -> alt.LayerChart:
    """Each text-only rule's accuracy and interval, against chance."""
    found = rules[["accuracy", "low", "high", "flagged"]].itertuples(index=False)
    notes = [f"{Accuracy(*row)}{'  ⚑ flagged' * row[-1]}" for row in found]
    axis = alt.Axis(
        labelLimit=300, labelFontSize=13, labelColor=INK, labelBaseline="middle", grid=True
    )
    base = alt.Chart(rules.assign(note=notes)).encode(
        alt.Y("description:N", sort=list(rules["description"]), title=None, axis=axis),
        color=alt.when("datum.flagged").then(alt.value(FAIL)).otherwise(alt.value(INK)),
    )
    x = alt.X("low:Q", title="How often it picks the caption (chance: 50%)")
    x = x.scale(domain=[0, 1]).axis(format="%", values=[0, 0.25, 0.5, 0.75, 1], grid=False)
    numbers = [alt.Tooltip(f"{name}:Q", format=".1%") for name in ("accuracy", "low", "high")]
    chance = alt.Chart(alt.InlineData([{}])).mark_rule(color=MUTED, strokeDash=[4, 3])
    layers = [
        chance.encode(x=alt.datum(0.5)),
        base.mark_rule(strokeWidth=2).encode(x, x2="high:Q"),
        base.mark_circle(size=70, opacity=1).encode(x="accuracy:Q", tooltip=numbers),
        base.mark_text(align="left", dx=14, fontSize=13).encode(
            x=alt.value("width"), text="note:N"
        ),
    ]
    return alt.LayerChart(layer=layers, height=alt.Step(24))


def balance_chart(balance: pd.DataFrame) -> alt.LayerChart:
    """How often each pairing is in a caption, and in a foil. In a fair set the two marks meet."""
    labels = balance["phrase"].mask(balance["lopsided"], "⚑ " + balance["phrase"])
    axis = alt.Axis(labelAngle=-45, labelOverlap=False, labelColor=INK, grid=True)
    base = alt.Chart(balance.assign(phrase=labels)).encode(
        alt.X("phrase:N", sort=list(labels), title=None, axis=axis)
    )
    y = alt.Y("captions:Q", title="Share that has it").axis(format="%", tickCount=4)
    sides, legend = ["captions", "foils"], alt.Legend(title=None, orient="top")
    marks = base.transform_fold(list(sides)).mark_point(size=70, opacity=1, strokeWidth=2)
    marks = marks.encode(
        y="value:Q",
        color=alt.Color("key:N", legend=legend).scale(domain=sides, range=[ACCENT, MUTED]),
        shape=alt.Shape("key:N", legend=legend).scale(domain=sides, range=["circle", "diamond"]),
        tooltip=["phrase:N", "key:N", alt.Tooltip("value:Q", format=".1%")],
    )
    gaps = base.mark_rule(color=MUTED).encode(y, y2="foils:Q")
    return alt.LayerChart(layer=[gaps, marks], height=300)


def contact_sheet(groups: Groups, faults: dict[int, list[str]]) -> Picture:
    """The groups that `faults` names, in its order."""
    return arrange([_card(groups, index, found) for index, found in faults.items()], 4)


def _card(groups: Groups, index: int, faults: Sequence[str]) -> Picture:
    caption, foil = groups.captions(index)
    title = f"{index}  ⚑ {', '.join(faults)}" if faults else str(index)
    body = text(0, 12, title, 12, f'font-weight="700" fill="{FAIL}"' if faults else 'opacity=".7"')
    sides = (groups.a, caption, foil), (groups.b, foil, caption)
    for side, (scenes, words, other) in enumerate(sides):
        x, y = 120 * side, 138 + 17 * side
        body += text(x, 74, "AB"[side], 12, 'font-weight="700"')
        body += scene_picture(scenes[index], 100, groups.grayscale).at(x + 13, 20)
        body += text(0, y, "ab"[side], 12, 'font-weight="700"')
        body += f'<text x="13" y="{y}" font-size="13">{marked_words(words, other)}</text>'
    return Picture(body, 240, 160)
