"""Does the order matter? The verdict, or the primary outcome where the rule does not fit."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from critperiod.analysis.notation import decimal, listed, percent
from critperiod.analysis.paired import MIN_PAIRS, Estimate, estimate, estimates_in
from critperiod.analysis.run_scores import Timeline, pair_scores, reading_gaps
from critperiod.analysis.scores import CHANCE, Floats
from critperiod.analysis.verdict import GapHistory, VerdictKind
from critperiod.charts.names import METRIC_TITLES, minus
from critperiod.curriculum import learned_below
from critperiod.findings import curves
from critperiod.findings.by_setting import varies_onset
from critperiod.findings.comparison import Comparison, measure_of, other_sides, plain_metric, select
from critperiod.findings.finding import Figure, cross_table, escape_markup, named, plain
from critperiod.findings.measure import Claim, Claims, Measure, over_time
from critperiod.findings.treatments import therapy_span
from critperiod.spec.roles import roles_of, stage_ends
from critperiod.spec.study import StudySpec
from critperiod.store.records import RunId
from critperiod.store.study import Study

STORIES: dict[VerdictKind, str] = {
    "critical-period": "More of the same training does not close the gap",
    "late-lead": "The second arm leads, and keeps its lead",
    "head-start": "An early lead wears away",
    "recency": "The arm that practiced last leads only briefly",
    "no-gap": "From the tail on, any gap in this score is too small to count",
    "inconclusive": "The gaps fit no pattern of the rule, which is no evidence that there are none",
}
LASTING = ("critical-period", "late-lead")
_UNTREATED = "Whether it is curable is a second question, and this study has no therapy arm."
_CUES = {"color": "color", "color-word": "color", "shape": "shape", "shape-word": "shape"}


class Verdict(NamedTuple):
    kind: VerdictKind | None  # None: the rule does not apply
    reason: str
    paired: Floats | None = None  # the scores that the rule read, from `pair_scores`
    story: str = ""  # what it means, in a clause
    train_longer: bool = False  # it is inconclusive, because the gap may be a mere delay

    @property
    def title(self) -> str:
        return (self.kind or "no verdict").replace("-", " ").capitalize()


def ruling(
    measure: Measure, arms: tuple[str, str], timeline: Timeline, smallest: float, sign: int = 1
) -> Verdict:
    """The rule on any curves. `sign` is −1 where lower is better; gaps are told as they are."""
    paired = pair_scores(measure.values, arms, timeline, sign)
    found = GapHistory.of(paired, smallest)
    if found.kind is None:
        return Verdict(None, f"The rule needs {MIN_PAIRS} seed pairs, and has {len(paired)}.")
    told = map(estimate, sign * reading_gaps(paired))
    blocks, tail, end = (gap.in_digits(measure.digits) for gap in told)
    opening = f"On {foil} foils the" if (foil := measure.about.get("foil")) else "The"
    reason = (
        f"{opening} gap in {measure.name}, {escape_markup(minus(arms))}, is {blocks} after the "
        f"blocks; {tail} after the tail; and {end} after the extension. "
        f"{why(found, *map(named, arms))}."
    )
    story = STORIES[found.kind]
    train_longer = found.needs_more_training
    if train_longer or found.kind in LASTING:
        leader, behind = map(named, arms[:: found.standing_side])
        logged = not np.isnan(paired).any()
        reason += f" {_delay_test(found, timeline, leader, behind, logged)}"
        if train_longer:
            _, before, after = reading_gaps(paired)
            closing = estimate(before - after).side == found.standing_side
            state = f"{behind} is still catching up" if closing else "The gap may be a mere delay"
            story = f"{state}, so train longer"
    return Verdict(found.kind, reason, paired, story, train_longer)


def _delay_test(
    found: GapHistory, timeline: Timeline, leader: str, behind: str, logged: bool
) -> str:
    """Says why a gap that stands at the end is, or is not, more than a delay."""
    if found.delay_sign == "speeding-up":
        return f"{behind} is speeding up: it gains clearly faster in the extension than before."
    if found.delay_sign == "closing-in":
        return (
            "The gap is shrinking. At the extension's pace, as much training again would take one "
            "arm to the other's last score."
        )
    step = f"step {timeline.look_back_step:.12g}"
    delay = f"a delay of {timeline.blocks - timeline.start:.12g} steps, the length of the blocks"
    if found.beyond_delay.clearly_above:
        return (
            f"{behind} is neither speeding up nor closing in. It ends clearly short of what "
            f"{leader} had reached by {step} ({found.beyond_delay.p_text}), so the gap is more "
            f"than {delay}."
        )
    if found.delay_sign is None:
        return (
            f"{behind} has clearly slowed down ({found.speedup.p_text}), and yet the gap has held "
            "since the blocks. A mere delay would have made it shrink."
        )
    if logged:
        return (
            f"{behind} does not end clearly short of what {leader} had reached by {step}, so the "
            f"gap may be no more than {delay}."
        )
    return (
        f"Ruling it out takes every run's score at or before {step}. Add earlier steps, or train "
        "longer."
    )


def verdict(study: Study, foil: str | None = None) -> Verdict:
    """By default on the primary foil. It reads the text score, as the margin never saturates."""
    spec, foil = study.spec, foil or study.spec.primary.foil
    if not stage_ends(spec):
        lacking = (
            role for role in ("blocks", "tail", "extension") if not getattr(roles_of(spec), role)
        )
        return Verdict(None, f"The rule needs a reading after the {listed(lacking)}.")
    if not spec.contrasts or foil not in spec.evaluation.foils:
        return Verdict(None, f"The rule needs a contrast of two arms, measured on {foil} foils.")
    if faults := {why for run, why in study.flagged.items() if run.arm in spec.contrasts[0]}:
        return Verdict(
            None, f"A run {listed(sorted(faults), 'or')}, so a gap says nothing of order."
        )
    measure = measure_of(study, "text", spec.primary.split, foil)
    return ruling(measure, spec.contrasts[0], _timeline(spec), spec.smallest_gap)


def _timeline(spec: StudySpec) -> Timeline:
    return Timeline(spec.task_start, *stage_ends(spec))


def why(found: GapHistory, first: str, second: str) -> str:
    tail, end, half = found.tail, found.extension, found.beyond_half.p_text
    leader = first if tail.clearly_above else second
    if found.kind in LASTING:
        return f"Clearly over half of the lead of {leader} lasts ({half})"
    if found.kind == "head-start":
        return f"Clearly under half of the lead of {first} lasts ({half})"
    if found.kind == "recency":
        return f"The tail cut the lead of {second} to under a quarter"
    if found.kind == "no-gap":
        return (
            f"The last two intervals lie within ±{found.smallest:g}, the smallest gap that counts"
        )
    if found.may_be_delay:
        return f"{leader} leads at the end, but a mere delay is not ruled out"
    if end.clear and abs(end.delta) >= found.smallest and not found.standing_side:
        ahead = first if end.clearly_above else second
        return f"{ahead} leads at the end, but had no such lead after the tail"
    if tail.clear and abs(tail.delta) < found.smallest:
        return f"After the tail {leader} leads by under {found.smallest:g}, too little to count"
    if tail.clear and tail.side == found.beyond_half.side == end.side:
        return f"At the end {leader} leads by under {found.smallest:g}, too little to count"
    if tail.clear:
        return f"After the tail {leader} leads, but half of that is not shown to last"
    if found.blocks.clearly_below:
        return f"The lead of {second} is not shown to shrink to a quarter and stay there"
    return f"No lead is clear after the tail, but one of {found.smallest:g} is not ruled out"


def standing_others(study: Study) -> dict[str, GapHistory]:
    """Other foils whose gap still stands at the end, unless the primary's points the same way."""
    spec, others = study.spec, {}
    for foil in spec.evaluation.foils:
        values = select(study, "text", spec.primary.split, foil)
        paired = pair_scores(values, spec.contrasts[0], _timeline(spec))
        others[foil] = GapHistory.of(paired, spec.smallest_gap)
    side = others.pop(spec.primary.foil).tail.side
    return {foil: found for foil, found in others.items() if found.standing_side not in (0, side)}


def condition(spec: StudySpec) -> str:
    """What in the design lets a gap last, as the end of a clause."""
    names = spec.contrasts[0] if spec.contrasts else spec.arms
    phases = [span.phase for name in names for span in spec.arms[name].spans]
    if any(phase.frozen for phase in phases):
        return ", where some weights are frozen by design"
    foils = {
        foil for phase in phases for name in phase.streams for foil in spec.streams[name].foils
    }
    cue = _CUES.get(spec.primary.foil)
    if spec.task.talks or not cue or cue in map(_CUES.get, foils):
        return ""
    return f", while nothing in training demands {cue}"


class Outcome(Claims):
    """What a study leads with. `metric` is that of the figures among its details."""

    def __init__(self, study: Study, metric: str = "") -> None:
        spec, self.study, self.verdict = study.spec, study, verdict(study)
        self.title = "Verdict" if self.verdict.kind else "Primary outcome"
        self.metric = metric or spec.primary.metric
        self.compared = Comparison.primary(
            study, "text" if self.verdict.kind else plain_metric(spec)
        )
        super().__init__("finding", self._claims(), self.compared.caption)

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        return curves.contrasts(self.study)

    @property
    def reason(self) -> str:
        return plain(f"{self} {self.verdict.reason}" if self.verdict.kind else self.verdict.reason)

    def _claims(self) -> Iterator[Claim]:
        spec, kind, first = self.study.spec, self.verdict.kind, self.compared
        if not kind:
            yield from self._without_verdict()
            if spec.question != "bias":  # which is no question of order
                yield Claim(f"**No verdict.** {self.verdict.reason}")
            return
        steps = stage_ends(spec)
        story = self.verdict.story + (condition(spec) if kind in LASTING else "")
        yield over_time(f"**{self.verdict.title}.** {story}", first.measure, first.arms, steps)
        end = first.at(steps[-1])
        yield from other_sides(replace(end, foil=foil) for foil in standing_others(self.study))
        yield from _by_other_metrics([end.at(steps[1]), end])
        yield from _unlearned(end)
        yield from _idle_phases(end)
        if kind == "critical-period" and not therapy_span(spec):
            yield Claim(_UNTREATED)

    def _without_verdict(self) -> Iterator[Claim]:
        spec, compared = self.study.spec, self.compared
        leader, ending = compared.leader, f"{compared.moment} {compared.scores()}"
        stream = spec.onset_of
        onsets = {spec.arms[arm].onset(stream) for arm in compared.arms} if stream else set()
        if not compared.gap.pairs:
            yield Claim(compared.unmeasured)
            return
        if not spec.contrasts:
            story = f"{compared.moment.capitalize()} {compared.scores(spec.arms)}"
        elif compared.gap.pairs < MIN_PAIRS:
            story = f"With too few seeds for a test, which takes {MIN_PAIRS}, {ending}"
        elif len(onsets) == 2:
            adapter = "The" if None in onsets else "The timing of the"  # against an unimpaired arm
            matters = f"matters{condition(spec)}" if leader else "makes no clear difference"
            story = f"{adapter} {stream} block {matters}: {ending}"
        else:
            story = f"The gap is {'clear' if leader else 'not clear'}: {ending}"
        yield compared.claim(f"{story} ({compared.measure.scope}).")
        yield from curves.standing_among_all(compared)
        yield from other_sides(compared.contrary())
        yield from _by_other_metrics([compared])
        if any(run.arm in compared.arms for run in self.study.flagged):
            yield Claim(
                "Seeds that diverged are left out, and runs that learned nothing are included."
            )

    def details(self) -> Iterable[str]:
        study, spec, primary = self.study, self.study.spec, self.study.spec.primary
        if self.verdict.kind:
            yield self.verdict.reason
            if primary.foil != "order-free" and (bound := verdict(study, "order-free")).kind:
                yield (
                    f"On order-free groups the rule gives **{bound.title.lower()}**. Color and "
                    "position alone pass half of those, so only a score well above 50% shows "
                    "binding of color to shape."
                )
        if spec.contrasts:
            shown = self.contrasts["metric"].isin(["margin", "text", "group", primary.metric])
            rows = self.contrasts[shown]
            cells = map(_contrast_cell, estimates_in(rows), rows["primary"])
            yield (
                f"Paired gaps on {primary.split} groups with {primary.foil} foils, with 95% "
                "intervals. The primary one was declared beforehand. The others are uncorrected, "
                "and ✓ marks those clear of 0."
            )
            rows = rows.assign(contrast=rows["arms"].map(minus))
            yield cross_table(rows, cells, ["contrast", "reading"], "metric")
        means = curves.arm_means(study).query("split == @primary.split")
        both = (f"{decimal(m)} / {percent(t)}" for m, t in means[["margin", "text"]].to_numpy())
        yield f"Each arm's mean margin / text score on {primary.split} groups, by kind of foil:"
        yield cross_table(means, both, ["reading", "arm"], "foil")

    def figures(self) -> Iterable[Figure]:
        if varies_onset(self.study.spec):
            yield curves.onset_figure(self.study, self.compared.metric)
        yield from super().figures()

    def detail_figures(self) -> Iterable[Figure]:
        if self.study.spec.contrasts:
            yield curves.contrast_figure([self.study], self.metric)

    def numbers(self) -> dict[str, Any]:
        study, bound = self.study, verdict(self.study, "order-free")
        measured = "order-free" in study.spec.evaluation.foils
        return {
            "verdict": self.verdict.kind,
            "train_longer": self.verdict.train_longer,
            "foil": study.spec.primary.foil,
            "smallest_gap": study.spec.smallest_gap,
            "reason": self.reason,
            "reversibility": _UNTREATED if self.verdict.kind == "critical-period" else None,
            "order_free": {
                "verdict": bound.kind,
                "reason": plain(bound.reason),
                "contrasts": curves.contrasts(study, "order-free") if measured else [],
            },
            "contrasts": self.contrasts,
            "means": curves.arm_means(study),
        }


def _contrast_cell(gap: Estimate, primary: bool) -> str:
    if primary:
        return f"**{gap}, {gap.evidence}** (primary)"
    return f"{gap.with_p} ✓" if gap.clear else gap.with_p


def _by_other_metrics(moments: list[Comparison]) -> Iterator[Claim]:
    """A score near 100% can hide a lead. The margin has no ceiling; the group score is harder."""
    for metric in ("margin", "group"):
        leads = ((replace(each, metric=metric).leader, each) for each in moments)
        new = ((leader, each.moment) for leader, each in leads if leader and leader != each.leader)
        for leader, found in groupby(new, key=itemgetter(0)):
            when = listed(moment for _, moment in found)
            yield Claim(f"By the {METRIC_TITLES[metric].lower()}, {named(leader)} leads {when}.")


def _idle_phases(compared: Comparison) -> Iterator[Claim]:
    """Then the arms differ in when they learn anything, not in the order of two lessons."""
    study, idle = compared.study, dict[str, list[str]]()
    for arm in compared.arms:
        losses = [
            item for seed in compared.seeds for item in study.runs[RunId(arm, seed)].losses.items()
        ]
        for phase, start, end in study.spec.trained_spans(arm):
            during = [loss for step, loss in losses if start < step <= end]
            if during and min(during) >= learned_below(study.spec, arm):
                idle.setdefault(phase.name, []).append(named(arm))
    for name, arms in idle.items():
        whose = listed(dict.fromkeys(arms))
        yield Claim(
            f"The {escape_markup(name)} phase is never learned: there the loss of {whose} "
            "stays at chance."
        )


def _unlearned(end: Comparison) -> Iterator[Claim]:
    """A verdict on one foil says nothing of a foil that both arms fail."""
    for other in (replace(end, foil=foil) for foil in end.study.spec.evaluation.foils):
        if max(map(other.mean, other.arms)) < CHANCE["text"]:
            yield other.claim(f"Both fail {other.measure.tests} {other.moment}: {other.scores()}.")
