"""A score against a number of the design, such as a deficit's length or onset."""

from collections.abc import Iterable, Sequence

import pandas as pd

from critperiod import charts
from critperiod.analysis.curves import bands
from critperiod.charts.names import METRIC_TITLES, arm_label
from critperiod.errors import CritperiodError
from critperiod.findings.comparison import select
from critperiod.findings.finding import Figure
from critperiod.findings.provenance import BANDS, provenance, sourced
from critperiod.spec.roles import roles_of
from critperiod.spec.study import StudySpec
from critperiod.spec.typed import format_value
from critperiod.store.study import Study
from critperiod.store.sweeps import Sweep


def setting_figure(
    rows: pd.DataFrame, arms: Iterable[str], axis: str, title: str, source: str, share: bool
) -> Figure:
    """Draws scores against a setting, from `rows` of arm, seed, at and value.

    `at` is the value of the setting. Arms that each have a different one make one line, and
    otherwise each arm has a line. An arm without one is drawn as a level.
    """
    placed = rows[rows["at"].notna()]
    others = rows[rows["at"].isna()]
    places = placed[["arm", "at"]].drop_duplicates()
    if places["at"].nunique() < 2:
        raise CritperiodError(f"the runs do not differ in this: {axis}")
    one_line = places["arm"].is_unique and places["at"].is_unique
    chart = charts.arms.setting_chart(
        bands(placed, ["at"] if one_line else ["arm", "at"]),
        axis,
        title,
        arms=arms,
        seeds=placed if one_line else None,
        levels=bands(others, ["arm"]),
        scale=charts.style.SHARE if share else None,
    )
    dots = " Gray dots are seeds." if one_line else ""
    dots += " A dashed level is a twin without the deficit." if len(others) else ""
    return Figure(chart, rows, "final", f"{source} {BANDS}{dots}")


def varies_onset(spec: StudySpec) -> bool:
    """Returns whether the arms that take the block `onset_of` begin it at different steps."""
    if not spec.onset_of:
        return False
    onsets = {arm.onset(spec.onset_of) for arm in spec.arms.values()}
    return len(onsets - {None}) > 1


def timing_figure(
    study: Study, on: tuple[str, str, str], step: int, x_axis: str, arms: Sequence[str] = ()
) -> Figure:
    """Draws the scores at a step against the onset or the length of the block that arms vary.

    `on` is the metric, the split and the foil. `x_axis` is "onset" or "length".
    """
    spec = study.spec
    metric, split, foil = on
    if not (stream := spec.onset_of or roles_of(spec).tested):
        raise CritperiodError(f"{study.name} names no stream in onset_of or roles.tested")
    if x_axis not in ("onset", "length"):
        raise CritperiodError(f"against: {x_axis!r} is not one of onset, length")
    places = {
        name: arm.batch_counts[stream] if x_axis == "length" else arm.onset(stream)
        for name, arm in spec.arms.items()
    }
    values = select(study, *on)
    rows = values[(values["step"] == step) & values["arm"].isin(arms or spec.arms)]
    figure = setting_figure(
        rows.assign(at=rows["arm"].map(places).astype(float)),
        spec.arms,
        f"Steps {'in' if x_axis == 'length' else 'before'} the {stream} block",
        METRIC_TITLES[metric],
        provenance(study, step=step, split=split, foil=foil),
        share=metric != "margin",
    )
    numbers = figure.numbers.rename(columns={"at": x_axis})
    numbers = sourced(numbers, study, metric=metric, split=split, foil=foil)
    return figure._replace(numbers=numbers, name=f"{x_axis}-{study.name}")


def axis_figure(sweep: Sweep, on: tuple[str, str, str], field: str, arms: Sequence[str]) -> Figure:
    """Draws the last score of a sweep's finished cells against the axis `field`.

    By default that is its first axis of numbers. Each value of any other axis gets its lines.
    """
    base = sweep.spec.study
    metric, split, foil = on
    axes = {axis.field: axis for axis in sweep.spec.axes}
    numeric = [f for f, axis in axes.items() if {*map(type, axis.values)} <= {int, float}]
    if numeric and not field:
        field = numeric[0]
    if field not in numeric:
        choices = ", ".join(numeric) or "none"
        raise CritperiodError(f"against: give an axis of numbers; {sweep.name} has {choices}")
    parts = []
    for cell in sweep.cells:
        if cell.study and cell.state == "finished":
            values = select(cell.study, *on)
            last = values[values["step"] == cell.study.spec.steps]
            rest = (f", {axes[f].title} {format_value(cell.values[f])}" for f in axes if f != field)
            parts.append(last.assign(**cell.columns, at=cell.columns[field], rest="".join(rest)))
    if not parts:
        raise CritperiodError(f"no cell of {sweep.name} has finished, so there is nothing to plot")
    rows = pd.concat(parts, ignore_index=True)
    rows = rows[rows["arm"].isin(arms or base.arms)]
    lines = (
        rows.assign(arm=rows["arm"].map(arm_label) + rows["rest"])
        if axes.keys() - {field}
        else rows
    )
    source = (
        f"Sweep “{sweep.name}”, seeds {base.seeds}, the last step of {len(parts)} of its "
        f"{len(sweep.cells)} cells, {split} puzzles with {foil} foils."
    )
    names = base.arms if len(axes) == 1 else lines["arm"]
    title = axes[field].title
    figure = setting_figure(
        lines, names, title.capitalize(), METRIC_TITLES[metric], source, metric != "margin"
    )
    about = {"sweep": sweep.name, "metric": metric, "split": split, "foil": foil}
    return figure._replace(numbers=rows.drop(columns=["at", "rest"]).assign(**about))
