"""The verdict on a user's curves, by the same rule and with the same figures as a study's."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from critperiod.analysis.notation import listed
from critperiod.analysis.paired import MIN_PAIRS, estimates_in
from critperiod.analysis.run_scores import Timeline
from critperiod.charts.names import minus
from critperiod.curves.choices import READINGS, CurveChoices
from critperiod.curves.faults import are_identical
from critperiod.curves.measures import is_lower_better
from critperiod.curves.pairing import compared_arms
from critperiod.curves.reading import Runs, UserCurves, open_curves
from critperiod.errors import AmbiguousInput
from critperiod.findings.finding import (
    Figure,
    bullets,
    escape_markup,
    named,
    plain,
    table,
    with_short_names,
)
from critperiod.findings.measure import Claim, Claims
from critperiod.findings.report import Embed, finding_as_text, section, to_json_data
from critperiod.findings.user_measure import (
    as_measure,
    describe_failures,
    describe_left_out,
    describe_nearest,
    describe_uneven,
    whole_pairs,
)
from critperiod.findings.verdict import Verdict, head_start_caveats, judge_measure, verdict_headline
from critperiod.tables.selection import describe_columns
from critperiod.tables.table import quote

EXAMPLE = Path(__file__).with_name("early_blur.csv")  # as examples/early_blur.py wrote it
EXAMPLE_CONTRASTS = [
    (first + rate, second + rate)
    for rate in ("", "-restart")
    for first, second in (("sharp", "blur"), ("sharp", "flip"), ("flip", "blur"))
]

_ASSUMED_START = (
    "The blocks are taken to begin at step 0. If they began later, as after pretraining, give "
    "that step as the start (--start, or start= in Python)."
)
_CAVEAT = (
    "The rule takes on trust that a seed's two runs differ only in what is compared, and that the "
    "readings and the smallest gap were fixed before the results were seen."
)


def judge(
    curves: Runs,
    *,
    arms: str | Sequence[str] | None = None,
    readings: str | Sequence[float] | None = None,
    start: float | None = None,
    metric: str | None = None,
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
) -> dict[str, Any]:
    """Gives the verdict on your own training curves: does one arm's lead last, or fade?

    An arm is one way to train. Two arms are compared seed by seed, at three steps. Fix the arms,
    the readings and the smallest gap before you look at the results.

    Args:
        curves: A data frame; a file, a folder or a ZIP file; or a list of such paths. Each run's
            arm and seed come from columns, or from its name or path, as in `early-seed3.csv`.
        arms: The two that are compared. First comes the one that an early advantage would favor.
        readings: The three steps that end the blocks, in which the arms differ; the tail, which
            is the same for both; and the extension of the tail.
        start: The step at which the blocks begin, if it is not 0, as after pretraining.
        metric: The name of the measure, if there are several.
        smallest_gap: The smallest gap that counts, in the measure's units. It is needed only if
            the verdict depends on it.
        lower_is_better: True for a loss, and False for a score. Without it there is no verdict,
            unless the measure has one of a few names, such as `accuracy`.
        higher_is_better: The same choice, the other way round.
        tolerance: How many steps a run's nearest step may lie from a reading. By default it is 2%
            of the shortest of the three stretches.
        pattern: Where the arm and the seed stand in odd names or paths, such as
            `"{arm}__{seed}__*"`. A star stands for anything.
        where: A test that rows must pass, such as `"split=test"`, or a list of tests.
        arm_column: The column of the arms, by its name or its position from 0.
        seed_column: The column of the seeds, likewise.
        step_column: The column of the steps, likewise.
        sheet: The sheets of a workbook, or the tables in a JSON file, if it is not clear which.
        header: Whether the first row names the columns, if that is not clear.
        no_header: The opposite of `header`, as the command's --no-header.
        header_row: The line or row that names the columns, counted from 1.
        encoding: The encoding of a text file, such as `"cp1251"`.
        delimiter: The delimiter of a CSV file: `"comma"`, `"semicolon"`, `"tab"` or `"bar"`.
        totals: Whether rows with a label such as Mean sum up other rows, and are left out.
        no_totals: The opposite of `totals`, as the command's --no-totals.

    Returns:
        What `critperiod judge --json` prints. Its `verdict` is `"critical-period"`, `"late-lead"`,
        `"head-start"`, `"recency"`, `"no-gap"` or `"inconclusive"`. It is None if a run diverged,
        if many runs of one arm stop early, if the arms are identical through the blocks, if it is
        not known which way is better, or if there are under 6 pairs. `reason` says it in words,
        `contrasts` has the gap and its interval at each reading, and `columns` and `notes`
        say how the curves were read.

    Raises:
        CritperiodError: If the curves cannot be read or paired, or leave something open. A note
            on the error then names the keyword that settles it.

    Example:
        >>> import critperiod as cp
        >>> curves = cp.open_study("paper").metrics
        >>> found = cp.judge(
        ...     curves,
        ...     arms=["early", "late"],
        ...     readings=[600, 800, 1400],
        ...     metric="text",
        ...     smallest_gap=0.1,
        ...     where=["split=held-out", "foil=color"],
        ... )
        >>> found["verdict"]
        'recency'
    """
    choices = CurveChoices.from_mapping(locals())
    return Judgment.of(curves, choices).summary()


def example(arms: tuple[str, str]) -> "Judgment":
    """Judges two arms of the example, with the options that were fixed before it was trained."""
    choices = CurveChoices(arms=arms, readings=(1280, 2240, 3200), smallest_gap=0.01)
    return Judgment.of(EXAMPLE, choices)


class Judgment(Claims):
    """The finding on a user's curves: the verdict, or why there is none, and the gaps behind it."""

    title = "Verdict"

    @classmethod
    def of(cls, runs: Runs, choices: CurveChoices) -> "Judgment":
        """Reads the runs and judges them."""
        return cls(open_curves(runs, choices), choices)

    def __init__(self, curves: UserCurves, choices: CurveChoices) -> None:
        self.name = curves.name
        self.columns = curves.columns
        self.choices = choices
        self.arms = arms = compared_arms(curves, choices.arms)
        if not choices.readings:
            steps = curves.values["step"]
            raise AmbiguousInput(
                "at which three steps is the gap read? Give the step at which the twins stop being "
                "trained differently, a later one, and the last that should count. Your steps run "
                f"from {steps.min()} to {steps.max()}.",
                "readings",
            )
        self.lower_is_better = is_lower_better(curves.metric, choices)
        self.sign = -1 if self.lower_is_better else 1
        self.pairs = whole_pairs(curves, arms, choices)
        self.left_out = describe_left_out(self.pairs)
        self.failures = describe_failures(curves, self.pairs)
        aligned = self.pairs.aligned
        self.steps = aligned.readings
        self.seeds = sorted(aligned.values["seed"].unique().tolist())
        self.measure = as_measure(curves, aligned, choices)
        self.smallest = choices.smallest_gap or math.inf
        self.verdict = self._withheld_verdict() or self._verdict_by_rule()
        notes = [describe_nearest(aligned), *self.left_out, *describe_uneven(aligned.values)]
        claims = [*self._claims(), *map(Claim, filter(None, notes))]
        claims = [claim._replace(text=with_short_names(claim.text, arms)) for claim in claims]
        super().__init__("finding", claims, f"{self.measure.source} Each panel has its own axis.")

    def _withheld_verdict(self) -> Verdict | None:
        """Returns an empty verdict with its reason, if the rule must not be applied."""
        if self.pairs.diverged:
            reason = (
                "A run has diverged if its measure or its loss ends in NaN or infinity, or if its "
                "value is empty from a reading on. The other runs would flatter their twin. Train "
                "all runs again with settings under which none diverges."
            )
            story = "Some runs diverged, so a gap says nothing about order"
            return Verdict(None, f"{self.failures}. {reason}", story=story)
        if self.pairs.stopped:
            reason = (
                "Those runs have no value at the last reading, though the other twin's runs with "
                "the same seeds do. If they crashed, the rest would flatter their twin. Let them "
                "finish. If they stopped for a reason that has nothing to do with their twin, "
                "leave their seeds out."
            )
            story = "Some runs stopped early, and the rest may flatter their twin"
            return Verdict(None, f"{self.failures}. {reason}", story=story)
        has_enough = len(self.seeds) >= MIN_PAIRS  # a few pairs may agree by chance
        if has_enough and are_identical(self.pairs.aligned.values, self.arms, self.steps[0]):
            reason = (
                f"Each seed has the same values in both twins up to step {self.steps[0]}, so a "
                "later gap cannot come from the blocks. The first reading must be the step at "
                "which the twins' training stops being different."
            )
            return Verdict(None, reason, story="The twins are identical through the blocks")
        if has_enough and self.lower_is_better is None:
            reason = (
                f"Is a higher or a lower {self.measure.name} better? The wrong way would reverse "
                "the verdict. Say which with --higher-is-better or --lower-is-better, or with "
                "lower\\_is\\_better= in Python."
            )
            story = "It is not known whether a higher or a lower score is better"
            return Verdict(None, reason, story=story)
        return None

    def _verdict_by_rule(self) -> Verdict:
        """Applies the rule. Asks for the smallest gap if the verdict needs one."""
        timeline = Timeline(self.choices.start or 0, *self.steps)
        if self.choices.start and timeline.start >= timeline.blocks:
            raise AmbiguousInput("the start must lie before the first reading.", "start")
        rule = partial(judge_measure, self.measure, self.arms, timeline, sign=self.sign)
        found = rule(self.smallest)
        if not self.choices.smallest_gap and rule(0).story != found.story:
            raise AmbiguousInput(
                f"what is the smallest gap that counts, in the units of "
                f"{quote(self.measure.title)}? Here the verdict depends on it.",
                "smallest_gap",
            )
        if found.train_longer and self.choices.start is None:
            return found._replace(reason=f"{found.reason} {_ASSUMED_START}")
        return found

    def _claims(self) -> Iterator[Claim]:
        """Yields the verdict's sentence, and then the notes that qualify it."""
        kind = self.verdict.kind
        found = self.verdict._replace(story=self.verdict.story or "There are too few seeds to tell")
        yield Claim(
            verdict_headline(found, self.measure, self.arms, self.steps[-1]),
            [(self.measure, step) for step in self.steps],
        )
        if kind == "head-start":
            smallest = self.choices.smallest_gap or 0
            yield from head_start_caveats(self.measure, self.arms, self.steps, smallest)
        if self.failures:
            yield Claim(f"{self.failures}.")
        _, middle, last = estimates_in(self.contrasts)
        if kind == "inconclusive" and last.largest_magnitude < self.smallest:
            yield Claim("At the end, though, any gap is clearly too small to count.")
        if kind in ("critical-period", "late-lead"):
            yield Claim("These runs do not test whether other training could cure the gap.")
        if kind in ("inconclusive", "no-gap"):
            for side, arm in zip((self.sign, -self.sign), self.arms, strict=True):
                later = zip(READINGS[1:], (middle, last), strict=True)
                if when := [f"the {reading}" for reading, gap in later if gap.side == side]:
                    yield Claim(f"{named(arm)} does lead clearly after {listed(when)}.")
        blocks, tail, end = self.steps
        yield Claim(
            f"The blocks end at step {blocks}, the tail at {tail} and the extension at {end}."
        )
        if self.lower_is_better is not None:
            yield Claim(f"{'Lower' if self.lower_is_better else 'Higher'} is better.")

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        """The gap and its interval at each reading."""
        return pd.DataFrame(self.measure.contrast(self.arms, reading) for reading in READINGS)

    def figures(self) -> Iterable[Figure]:
        yield self.measure.trajectories()
        yield from super().figures()

    @property
    def _evidence(self) -> str:
        """The scores at the readings, and how the rule reads them or why it does not."""
        return f"{self.measure.scores_over_time(self.arms, self.steps)} {self.verdict.reason}"

    def details(self) -> Iterable[str]:
        yield self._evidence
        rows = self.contrasts
        gaps = [gap.in_digits(self.measure.digits) for gap in estimates_in(rows)]
        title = escape_markup(f"{self.measure.title}, {minus(self.arms)}")
        yield table(rows[["reading", "step"]].assign(**{title: gaps}))
        if declared := self.choices.smallest_gap:
            yield f"The smallest gap that counts is {declared:g}. {_CAVEAT}"
        elif self.verdict.kind:
            yield f"No smallest gap was declared, and none would change this verdict. {_CAVEAT}"
        yield bullets(map(escape_markup, describe_columns(self.columns.summary())))

    def detail_figures(self) -> Iterable[Figure]:
        yield self.measure.contrasts(self.arms)
        yield self.measure.gap(self.arms)

    def numbers(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict.kind,
            "train_longer": self.verdict.train_longer,
            "reason": plain(f"{self} {self._evidence}"),
            "contrasts": self.contrasts,
            "metric": self.measure.title,
            "lower_is_better": self.lower_is_better,
            "smallest_gap": self.choices.smallest_gap,
            "seeds": self.seeds,
        }

    def summary(self) -> dict[str, Any]:
        """Returns what `judge` returns: the numbers, the words, and how files were read."""
        report = self.columns.summary()
        return to_json_data(self.numbers() | {"findings": [finding_as_text(self)]} | report)

    def markdown(self, embed: Embed | None = None) -> str:
        """Returns the finding as a report. `embed` places its figures."""
        title = f"# The curves in {escape_markup(self.name)}"
        return "\n\n".join([title, *section(self, "##", embed)])
