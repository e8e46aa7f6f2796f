"""The app's main figures, of a study or of a user's curves, as drawings for a notebook."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Unpack, cast, get_args

import pandas as pd

from critperiod.analysis.notation import listed
from critperiod.charts.export import Drawing, to_pdf, to_png, to_svg
from critperiod.charts.style import Chart, Layouts
from critperiod.curves.choices import CurveChoices, CurveOptions
from critperiod.curves.pairing import chosen_arms, contrasted
from critperiod.curves.reading import Runs, as_runs, open_curves
from critperiod.curves.steps import align, check_readings
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.findings.by_setting import axis_figure, timing_figure
from critperiod.findings.comparison import measure_of
from critperiod.findings.curves import contrast_figure
from critperiod.findings.finding import Figure, plain
from critperiod.findings.probes import Probes
from critperiod.findings.user_measure import (
    as_measure,
    describe_failures,
    describe_left_out,
    final_figure,
    whole_pairs,
)
from critperiod.store.catalog import open_stored, open_study
from critperiod.store.outputs import write_files
from critperiod.store.study import Study
from critperiod.store.sweeps import Sweep


@dataclass(frozen=True, eq=False)
class Plot:
    _drawing: Drawing
    numbers: pd.DataFrame
    caption: str

    def __repr__(self) -> str:
        return f"<Plot: {self.caption}>"

    def _repr_svg_(self) -> str:
        return to_svg(self._drawing, self.caption)

    @property
    def chart(self) -> Chart:
        """The Altair chart, without the caption."""
        chart = self._drawing.wide if isinstance(self._drawing, Layouts) else self._drawing
        if not isinstance(chart, Chart):
            raise CritperiodError("this plot is a drawing, and has no Altair chart")
        return chart.copy()

    def save(self, file: str | Path, *, overwrite: bool = False) -> None:
        path = Path(file)
        match path.suffix.lower():
            case ".svg":
                data = self._repr_svg_().encode()
            case ".png":
                data = to_png(self._drawing, self.caption)
            case ".pdf":
                data = to_pdf(self._drawing, self.caption)
            case _:
                raise CritperiodError(f"{path} must end in .svg, .png or .pdf")
        write_files([(path, data)], overwrite)


PlotKind = Literal["trajectories", "gap", "contrasts", "final", "probes"]

# The rest would be ignored, and the figure would not show what was asked for.
_OPTIONS: dict[PlotKind, set[str]] = {
    "trajectories": {"metric", "split", "foil", "arms", "each_seed"},
    "gap": {"metric", "split", "foil", "arms", "each_seed"},
    "contrasts": {"metric", "arms"},
    "final": {"metric", "split", "foil", "arms", "against"},
    "probes": set(),
}


def plot(
    study: Study | Sweep | Runs,
    kind: PlotKind = "trajectories",
    *,
    metric: str | None = None,
    split: str | None = None,
    foil: str | None = None,
    arms: str | Sequence[str] = (),
    against: str = "",
    each_seed: bool = False,
    **choices: Unpack[CurveOptions],
) -> Plot:
    """Draw one figure of a study, a sweep or your own curves.

    Args:
        study: A study or a sweep, also by its name or folder; or your own curves, in any form
            that `judge` takes.
        kind: `"trajectories"` shows each arm's score along training, and `"gap"` the gap between
            two arms. `"contrasts"` shows the gaps at the readings, `"final"` the last score
            against a number of the design, and `"probes"` what a study's last layer knows.
        metric: The measure; by default a study's primary one.
        split: A study's set of test groups; by default its primary one.
        foil: A study's kind of foil; by default its primary one.
        arms: The arms to show. `"gap"` and `"contrasts"` take two.
        against: For `"final"`: a study's `"onset"` or `"length"`, a sweep's axis, or a column of
            your curves.
        each_seed: Whether to add a thin line for each seed.
        **choices: For your own curves, the other keywords of `judge`, such as `readings`.

    Returns:
        A plot that a notebook displays. It has a `caption`, its `numbers` as a data frame, its
        Altair `chart`, and `save(file)` for SVG, PNG or PDF.

    Raises:
        CritperiodError: If the figure cannot be drawn, or does not take one of the options.

    Example:
        >>> import critperiod as cp
        >>> gap = cp.plot("deprivation", "gap", metric="text")
        >>> int(gap.numbers["step"].max())
        1400
    """
    _check_choice("kind", kind, get_args(PlotKind))
    arms = CurveChoices.of(arms=arms).arms
    given = {"metric": metric, "split": split, "foil": foil, "arms": arms, "against": against}
    asked = [name for name, value in (given | {"each_seed": each_seed}).items() if value]
    if unused := [name for name in asked if name not in _OPTIONS[kind]]:
        raise CritperiodError(f"the figure of {kind} takes no {' and no '.join(unused)}")
    if (runs := as_runs(study)) is not None:
        if split or foil or kind == "probes":
            raise CritperiodError(
                "your own curves have no split, foil or probes; keep rows by where="
            )
        chosen = CurveChoices.of(metric=metric, arms=arms, **choices)
        figure = _of_curves(runs, kind, chosen, against, each_seed)
    else:
        stored = cast(Study | Sweep | str, study)
        adapter = open_stored(stored) if kind == "final" else open_study(stored)
        if choices:
            raise CritperiodError(f"only your own curves take {listed(choices)}")
        spec = adapter.spec.study if isinstance(adapter, Sweep) else adapter.spec
        metric, primary = metric or spec.primary.metric, spec.primary_on(split, foil)
        _check_choice("metric", metric, spec.outcomes)
        for arm in arms:
            _check_choice("arms", arm, spec.arms)
        on = metric, primary.split, primary.foil
        if isinstance(adapter, Study):
            figure = _of_study(adapter, kind, on, arms, against, each_seed)
        else:
            figure = axis_figure(adapter, on, against, arms)
    return Plot(figure.chart, figure.numbers, figure.caption)


def _of_study(
    study: Study,
    kind: PlotKind,
    on: tuple[str, str, str],
    arms: Sequence[str],
    against: str,
    singly: bool,
) -> Figure:
    spec = study.spec
    if not study.runs:
        raise CritperiodError(f"no run of {study.name} has finished, so there is nothing to plot")
    if kind == "probes":
        return _probes(study)
    if kind == "final":
        return timing_figure(study, on, spec.steps, against or "onset", arms)
    measure = measure_of(study, *on)
    if kind == "trajectories":
        return measure.only(arms or spec.arms).trajectories(singly)
    if not (arms or spec.contrasts):
        raise CritperiodError(f"{study.name} has no contrast of two arms; plot its trajectories")
    if kind == "contrasts" and not arms:
        return contrast_figure([study], on[0])
    if len(set(pair := arms or spec.contrasts[0])) != 2 or pair[2:]:
        raise CritperiodError(f"arms: the figure of {kind} takes two")
    first, second = pair
    return (
        measure.gap((first, second), singly)
        if kind == "gap"
        else measure.contrasts((first, second))
    )


def _of_curves(
    runs: Runs, kind: PlotKind, choices: CurveChoices, against: str, singly: bool
) -> Figure:
    if kind == "final" and not against:
        raise AmbiguousInput("which column has the deficit's length or onset?", "against")
    curves = open_curves(runs, choices, against)
    if kind in ("final", "trajectories"):
        shown = curves.values[curves.values["arm"].isin(chosen_arms(curves, choices.arms))]
        aligned = align(shown, choices.readings, choices.tolerance)
        check_readings(shown, aligned)
        if kind == "final":
            return final_figure(curves, aligned, choices)
        return as_measure(curves, aligned, choices).trajectories(singly)
    arms = contrasted(curves, choices.arms)
    if kind == "contrasts" and not choices.readings:
        raise AmbiguousInput("at which three steps is the gap read?", "readings")
    pairs = whole_pairs(curves, arms, choices)
    measure = as_measure(curves, pairs.aligned, choices)
    figure = measure.gap(arms, singly) if kind == "gap" else measure.contrasts(arms)
    failures = describe_failures(curves, pairs)
    notes = [f"{failures}."] if failures else []
    notes += describe_left_out(pairs)
    return figure._replace(caption=" ".join([figure.caption, *map(plain, notes)]))


def _check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise CritperiodError(f"{name}: {value!r} is not one of {', '.join(choices)}")


def _probes(study: Study) -> Figure:
    if study.probes.empty:
        raise CritperiodError(
            f'{study.name} has no stored probes. Train it with probes = "readings" in its spec, '
            "or take one checkpoint's from Lab.probes()."
        )
    return Probes.stored(study).figure("step", None)
