"""The app's main figures, of a study or of a user's curves, as drawings for a notebook."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast, get_args

import pandas as pd

from critperiod.analysis.notation import listed
from critperiod.charts.export import Drawing, to_pdf, to_png, to_svg
from critperiod.charts.style import Chart, Layouts
from critperiod.curves.choices import CurveChoices
from critperiod.curves.pairing import chosen_arms, compared_arms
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
    """A figure that a notebook displays. `plot` and `plot_group` return one.

    Attributes:
        numbers: What the figure shows, as a data frame.
        caption: What the figure shows, and where its numbers come from, in words.

    Example:
        >>> import critperiod as cp
        >>> "mean" in cp.plot("paper", "gap").numbers
        True
    """

    _drawing: Drawing
    numbers: pd.DataFrame
    caption: str

    def __repr__(self) -> str:
        return f"<Plot: {self.caption}>"

    def _repr_svg_(self) -> str:
        return to_svg(self._drawing, self.caption)

    @property
    def chart(self) -> Chart:
        """A copy of the Altair chart, without the caption. A plot of a group has none."""
        chart = self._drawing.wide if isinstance(self._drawing, Layouts) else self._drawing
        if not isinstance(chart, Chart):
            raise CritperiodError("this plot is a drawing, and has no Altair chart")
        return chart.copy()

    def save(self, file: str | Path, *, overwrite: bool = False) -> None:
        """Saves the figure, with its caption.

        Args:
            file: Where to save it. The suffix is the format: `.svg`, `.png` or `.pdf`.
            overwrite: Whether to replace a file that has other content. A PDF's bytes differ each
                time, so saving one again needs this.

        Raises:
            CritperiodError: If the suffix is another, or the file cannot or may not be written.

        Example:
            >>> import critperiod as cp
            >>> from tempfile import TemporaryDirectory
            >>> with TemporaryDirectory() as folder:
            ...     cp.plot("paper", "gap").save(f"{folder}/gap.svg")
        """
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

# The options that each kind of figure takes. Any other is refused, since it would have no effect.
_OPTIONS_BY_KIND: dict[PlotKind, set[str]] = {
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
    readings: str | Sequence[float] | None = None,
    start: float | None = None,
    smallest_gap: float | None = None,
    lower_is_better: bool | None = None,
    higher_is_better: bool | None = None,
    tolerance: float | None = None,
    pattern: str | None = None,
    where: str | Sequence[str] | None = None,
    arm_column: str | int | None = None,
    seed_column: str | int | None = None,
    step_column: str | int | None = None,
    sheet: str | Sequence[str] | None = None,
    header: bool | None = None,
    no_header: bool | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    totals: bool | None = None,
    no_totals: bool | None = None,
) -> Plot:
    """Draws one figure of a study, a sweep or your own curves.

    The keywords from `readings` on are only for your own curves. They are those of `judge`, which
    explains them more fully, so that one set of them serves both.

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
        readings: The three steps that end the blocks, the tail and the extension.
        start: The step at which the blocks begin. It changes no figure.
        smallest_gap: The smallest gap that counts. Here it only sets the number of digits.
        lower_is_better: True for a loss. The caption then says so.
        higher_is_better: The same choice, the other way round.
        tolerance: How many steps a run's nearest step may lie from a reading.
        pattern: Where the arm and the seed stand in odd names, such as `"{arm}__{seed}__*"`.
        where: A test that rows must pass, such as `"split=test"`, or a list of tests.
        arm_column: The column of the arms, by its name or its position from 0.
        seed_column: The column of the seeds, likewise.
        step_column: The column of the steps, likewise.
        sheet: The sheets of a workbook, or the tables in a JSON file.
        header: Whether the first row names the columns.
        no_header: The opposite of `header`.
        header_row: The line or row that names the columns, counted from 1.
        encoding: The encoding of a text file.
        delimiter: The delimiter of a CSV file, by its name.
        totals: Whether rows with a label such as Mean sum up other rows, and are left out.
        no_totals: The opposite of `totals`.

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
    options = CurveChoices.options_in(locals())
    _check_choice("kind", kind, get_args(PlotKind))
    arms = CurveChoices.of(arms=arms).arms
    given = {
        "metric": metric,
        "split": split,
        "foil": foil,
        "arms": arms,
        "against": against,
        "each_seed": each_seed,
    }
    if unused := [name for name in given if given[name] and name not in _OPTIONS_BY_KIND[kind]]:
        raise CritperiodError(f"the figure of {kind} takes no {' and no '.join(unused)}")
    if (runs := as_runs(study)) is not None:
        if split or foil or kind == "probes":
            raise CritperiodError(
                "your own curves have no split, foil or probes; keep rows by where="
            )
        choices = CurveChoices.of(**options | {"arms": arms})
        figure = _curves_figure(runs, kind, choices, against, each_seed)
    else:
        source = cast(Study | Sweep | str, study)
        stored = open_stored(source) if kind == "final" else open_study(source)
        if for_curves := [name for name in options if name not in given]:
            raise CritperiodError(f"only your own curves take {listed(for_curves)}")
        spec = stored.spec.study if isinstance(stored, Sweep) else stored.spec
        metric = metric or spec.primary.metric
        primary = spec.primary_on(split, foil)
        _check_choice("metric", metric, spec.outcomes)
        for arm in arms:
            _check_choice("arms", arm, spec.arms)
        outcome = metric, primary.split, primary.foil
        if isinstance(stored, Study):
            figure = _study_figure(stored, kind, outcome, arms, against, each_seed)
        else:
            figure = axis_figure(stored, outcome, against, arms)
    return Plot(figure.chart, figure.numbers, figure.caption)


def _study_figure(
    study: Study,
    kind: PlotKind,
    outcome: tuple[str, str, str],
    arms: Sequence[str],
    x_axis: str,
    each_seed: bool,
) -> Figure:
    """Draws a figure of a study. `outcome` is the metric, the split and the foil."""
    spec = study.spec
    if not study.runs:
        raise CritperiodError(f"no run of {study.name} has finished, so there is nothing to plot")
    if kind == "probes":
        return _probes_figure(study)
    if kind == "final":
        return timing_figure(study, outcome, spec.steps, x_axis or "onset", arms)
    measure = measure_of(study, *outcome)
    if kind == "trajectories":
        return measure.only(arms or spec.arms).trajectories(each_seed)
    if not (arms or spec.contrasts):
        raise CritperiodError(f"{study.name} has no contrast of two arms; plot its trajectories")
    if kind == "contrasts" and not arms:
        return contrast_figure([study], outcome[0])
    pair = arms or spec.contrasts[0]
    if len(pair) != 2 or pair[0] == pair[1]:
        raise CritperiodError(f"arms: the figure of {kind} takes two")
    first, second = pair
    if kind == "gap":
        return measure.gap((first, second), each_seed)
    return measure.contrasts((first, second))


def _curves_figure(
    runs: Runs, kind: PlotKind, choices: CurveChoices, x_axis: str, each_seed: bool
) -> Figure:
    """Draws a figure of a user's runs. Its caption names the runs that are left out."""
    if kind == "final" and not x_axis:
        raise AmbiguousInput("which column has the deficit's length or onset?", "against")
    curves = open_curves(runs, choices, x_axis)
    if kind in ("final", "trajectories"):
        values = curves.values_of(chosen_arms(curves, choices.arms))
        aligned = align(values, choices.readings, choices.tolerance)
        check_readings(values, aligned)
        if kind == "final":
            return final_figure(curves, aligned, choices)
        return as_measure(curves, aligned, choices).trajectories(each_seed)
    arms = compared_arms(curves, choices.arms)
    if kind == "contrasts" and not choices.readings:
        raise AmbiguousInput("at which three steps is the gap read?", "readings")
    pairs = whole_pairs(curves, arms, choices)
    measure = as_measure(curves, pairs.aligned, choices)
    figure = measure.gap(arms, each_seed) if kind == "gap" else measure.contrasts(arms)
    failures = describe_failures(curves, pairs)
    notes = [f"{failures}."] if failures else []
    notes += describe_left_out(pairs)
    return figure._replace(caption=" ".join([figure.caption, *map(plain, notes)]))


def _check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise CritperiodError(f"{name}: {value!r} is not one of {', '.join(choices)}")


def _probes_figure(study: Study) -> Figure:
    if study.probes.empty:
        raise CritperiodError(
            f'{study.name} has no stored probes. Train it with probes = "readings" in its spec, '
            "or take one checkpoint's from Lab.probes()."
        )
    return Probes.stored(study).figure("step", None)
