"""Is more biased data a cure? A sweep over the number of training examples."""

from collections.abc import Iterable

from critperiod import charts
from critperiod.analysis.curves import bands, by_seed
from critperiod.analysis.notation import listed, percent
from critperiod.analysis.paired import Estimate, estimate
from critperiod.charts.names import METRIC_TITLES
from critperiod.findings.finding import (
    Figure,
    Finding,
    headline,
    named,
)
from critperiod.findings.provenance import BANDS
from critperiod.store.sweeps import Sweep


def varies_examples(sweep: Sweep) -> bool:
    """Returns whether this is a finished sweep of talking models over the size of a biased set."""
    base = sweep.spec.study
    if not base.task.talks or len(sweep.spec.axes) != 1:
        return False
    (axis,) = sweep.spec.axes
    biased = (name for name, stream in base.streams.items() if stream.strongest_bias)
    sets_size = axis.field in {f"streams.{name}.examples" for name in biased}
    has_sizes = len(axis.values) > 1 and all(axis.values)
    return sets_size and has_sizes and all(cell.state == "finished" for cell in sweep.cells)


class MoreData(Finding):
    """What the most examples bring beside the fewest, in a sweep that `varies_examples`."""

    title = "Is more biased data a cure?"

    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        base = sweep.spec.study
        (field,) = sweep.spec.fields
        primary = base.primary
        rows = sweep.metrics.rename(columns={"exact": "value", field: "at"})
        self.rows = rows = rows.query(
            "step == @base.steps and split == @primary.split and foil == @primary.foil"
        )
        fewest, most = rows["at"].min(), rows["at"].max()
        self.gains: dict[str, tuple[Estimate, str, str]] = {}  # by arm, with both its scores
        for arm in base.arms:
            few, many = (by_seed(rows[rows["at"] == n], arm, base.steps) for n in (fewest, most))
            self.gains[arm] = estimate(many - few), percent(few.mean()), percent(many.mean())
        helped = [arm for arm, (gain, *_) in self.gains.items() if gain.clearly_above]
        helps = "does not clearly help"
        if helped:
            helps = "helps" if len(helped) == len(self.gains) else "helps some models"
        first = (helped or list(self.gains))[0]
        _, few_right, many_right = self.gains[first]
        self.sentence = headline(
            *(
                f"Here more data {helps}, though it is just as biased: on {primary.split} scenes, "
                f"{name} goes from {few_right} right to {many_right}."
                for name in (named(first), "one")
            )
        )
        others = [
            f"{named(arm)} goes from {a} to {b}"
            for arm, (_, a, b) in self.gains.items()
            if arm != first
        ]
        self.notes = [
            f"That is from {fewest:,} examples to {most:,}, with equally many steps.",
            *([f"{listed(others)}."] if others else []),
            "A larger set also has more exceptions to the bias.",
        ]

    def figures(self) -> Iterable[Figure]:
        sweep = self.sweep
        base = sweep.spec.study
        curves = bands(self.rows, ["arm", "at"])
        chart = charts.arms.setting_chart(
            curves, "Examples", METRIC_TITLES["exact"], arms=base.arms, scale=charts.style.SHARE
        )
        caption = (
            f"Sweep “{sweep.name}”, seeds {base.seeds}, step {base.steps}, {base.primary.split} "
            f"puzzles with {base.primary.foil} foils. {BANDS}"
        )
        numbers = curves.rename(columns={"at": sweep.spec.fields[0]})
        yield Figure(chart, numbers.assign(sweep=sweep.name, metric="exact"), "examples", caption)
