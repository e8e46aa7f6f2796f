"""Scores along training, over the phases that produced them."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from critperiod.charts.style import INK, MUTED, arm_encoding, arm_label, arm_styles, zero_line
from critperiod.spec.study import StudySpec


def _step_axis(until: int, field: str = "step") -> alt.X:
    scale = alt.Scale(domain=[0, until], nice=False)
    return alt.X(f"{field}:Q", title="Updates", scale=scale, axis=alt.Axis(grid=False, tickCount=8))


def phase_backdrop(
    spec: StudySpec, arms: Sequence[str], until: int, named: bool = True, size: int = 12
) -> alt.LayerChart:
    """Shaded stretches between phase ends, with each arm's phase names above the plot."""
    spans = {arm: [s for s in spec.arms[arm].spans if s.start < until] for arm in arms}
    ends = sorted({0} | {min(span.end, until) for own in spans.values() for span in own})
    stripes = pd.DataFrame(
        list(zip(ends[1::2], ends[2::2], strict=False)), columns=["start", "end"]
    )
    shade = alt.Chart(stripes).mark_rect(color=MUTED, opacity=0.1)
    layers = [shade.encode(_step_axis(until, "start"), x2="end:Q")]
    styles = arm_styles(spec.arms)
    for row, arm in enumerate(reversed(arms) if named else ()):
        names = pd.DataFrame(
            {"start": (span.start + min(span.end, until)) / 2, "name": span.phase.name}
            for span in spans[arm]
        )
        y, color = alt.value(-(size + 2) * row - 5), styles[arm].color
        label = alt.Chart(names).mark_text(color=color, fontSize=size, baseline="bottom")
        owner = alt.Chart(alt.InlineData([{}])).mark_text(
            color=color, fontSize=size, fontWeight="bold", align="right", baseline="bottom"
        )
        layers.append(label.encode(_step_axis(until, "start"), y=y, text="name:N"))
        layers.append(owner.encode(x=alt.value(-4), y=y, text=alt.value(arm_label(arm))))
    return alt.LayerChart(layer=layers)


def trajectory_chart(
    spec: StudySpec,
    curves: pd.DataFrame,
    title: str,
    *,
    seeds: pd.DataFrame | None = None,
    until: int | None = None,
    scale: alt.Scale | None = None,
    height: int = 330,
    size: int = 12,
) -> alt.LayerChart:
    """`curves` has arm, step, mean, low and high; `seeds` has arm, seed, step and value."""
    until = until or spec.steps
    present = set(curves["arm"])
    styles = {arm: style for arm, style in arm_styles(spec.arms).items() if arm in present}
    look = arm_encoding(styles, "color", "strokeDash")
    for channel in look.values():
        channel["legend"] = channel["legend"] | {"orient": "bottom", "offset": -16}

    def base(table: pd.DataFrame) -> alt.Chart:
        shown = table[table["step"] <= until]
        return alt.Chart(shown.assign(Arm=shown["arm"].map(arm_label))).encode(_step_axis(until))

    def y(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", title=title, scale=scale or alt.Undefined)

    mean = base(curves)
    numbers = [alt.Tooltip(f"{name}:Q", format=".3f") for name in ("mean", "low", "high")]
    layers: list[alt.Chart | alt.LayerChart] = [
        phase_backdrop(spec, list(styles), until, size=size),
        mean.mark_area(opacity=0.18).encode(y("low"), y2="high:Q", color=look["color"]),
    ]
    if seeds is not None:
        thin = base(seeds).mark_line(strokeWidth=0.8, opacity=0.45)
        layers.append(thin.encode(y("value"), detail="seed:N", tooltip=["Arm:N", "seed:N"], **look))
    layers.append(mean.mark_line(strokeWidth=2.8).encode(y("mean"), **look))
    targets = mean.mark_circle(size=160, opacity=0)
    layers.append(targets.encode(y("mean"), tooltip=["Arm:N", "step:Q", *numbers]))
    return alt.LayerChart(layer=layers, height=height)


def gap_chart(
    spec: StudySpec, arms: tuple[str, str], curve: pd.DataFrame, seeds: pd.DataFrame | None = None
) -> alt.LayerChart:
    """The paired gap: `curve` has step, mean, low and high; `seeds` has seed, step and value."""
    title = f"{arm_label(arms[0])} − {arm_label(arms[1])}"
    x, base = _step_axis(spec.steps), alt.Chart(curve)
    layers: list[alt.Chart | alt.LayerChart] = [
        phase_backdrop(spec, arms, spec.steps, named=False),
        zero_line("y"),
        base.mark_area(color=MUTED, opacity=0.3).encode(
            x, alt.Y("low:Q", title=title), y2="high:Q"
        ),
    ]
    if seeds is not None:
        thin = alt.Chart(seeds).mark_line(color=MUTED, strokeWidth=0.8, opacity=0.5)
        layers.append(thin.encode(x, alt.Y("value:Q", title=title), detail="seed:N"))
    line = base.mark_line(color=INK, strokeWidth=2.2).encode(x, alt.Y("mean:Q", title=title))
    return alt.LayerChart(layer=[*layers, line], height=200)


def timeline_chart(spec: StudySpec, until: int | None = None, size: int = 13) -> alt.LayerChart:
    """Each arm's phases as a bar. Phases that draw from the same streams share a shade."""
    until = until or spec.steps
    rows = pd.DataFrame(
        {
            "Arm": arm_label(name),
            "phase": span.phase.name,
            "streams": " + ".join(span.phase.streams),
            "start": span.start,
            "end": min(span.end, until),
            "middle": (span.start + min(span.end, until)) / 2,
        }
        for name, arm in spec.arms.items()
        for span in arm.spans
        if span.start < until
    )
    base = alt.Chart(rows).encode(alt.Y("Arm:N", sort=None, title=None))
    shades = alt.Scale(range=["#cfc7f7", "#f5e3a3", "#d5d9e0", "#b5e6d3", "#f7c9dd", "#c2e0f5"])
    bars = base.mark_bar(stroke=MUTED, cornerRadius=3).encode(
        _step_axis(until, "start"),
        alt.X2("end:Q"),
        alt.Color("streams:N", sort=None, scale=shades, legend=None),
        tooltip=["phase:N", "streams:N", "start:Q", "end:Q"],
    )
    names = base.mark_text(color="#1b1e24", fontSize=size)
    labels = names.encode(_step_axis(until, "middle"), text="phase:N")
    return alt.LayerChart(layer=[bars, labels], height=alt.Step(size * 3.2))
