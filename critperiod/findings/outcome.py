"""The finding that a study leads with: its verdict, or else its primary outcome."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd

from critperiod.analysis.notation import decimal, listed, percent, points
from critperiod.analysis.paired import MIN_PAIRS, Estimate, estimates_in
from critperiod.analysis.scores import CHANCE
from critperiod.charts.names import METRIC_TITLES, minus
from critperiod.curriculum import learned_below
from critperiod.findings import curves
from critperiod.findings.by_setting import varies_onset
from critperiod.findings.comparison import (
    Comparison,
    contrary_claims,
    plain_metric,
)
from critperiod.findings.finding import Figure, cross_table, escape_markup, headline, named, plain
from critperiod.findings.measure import Claim, Claims, Measure
from critperiod.findings.treatments import therapy_span
from critperiod.findings.verdict import (
    describe_condition,
    head_start_caveats,
    other_lasting_gaps,
    verdict,
    verdict_headline,
)
from critperiod.spec.roles import stage_ends
from critperiod.store.records import RunId
from critperiod.store.study import Study

_OTHER_METRICS = ("margin", "group")
_UNTREATED = "This study does not test whether other training could cure the gap."


class Outcome(Claims):
    """The finding that a study leads with. `metric` is that of the figures among its details."""

    def __init__(self, study: Study, metric: str = "") -> None:
        spec = study.spec
        self.study = study
        self.verdict = verdict(study)
        self.title = "Verdict" if self.verdict.kind else "Primary outcome"
        self.metric = metric or spec.primary.metric
        self.compared = Comparison.primary(
            study, "text" if self.verdict.kind else plain_metric(spec)
        )
        super().__init__("finding", self._claims(), self.compared.caption)

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        return curves.contrasts(self.study)

    @cached_property
    def told_curves(self) -> Measure:
        """The curves of the arms that the sentence is about."""
        spec = self.study.spec
        return self.compared.measure.only(self.compared.arms if spec.contrasts else spec.arms)

    @property
    def reason(self) -> str:
        """The whole finding with the reason for its verdict, as plain text."""
        return plain(f"{self} {self._evidence}" if self.verdict.kind else self.verdict.reason)

    @property
    def _evidence(self) -> str:
        """The scores at the verdict's three moments, and how the rule reads them."""
        compared = self.compared
        scores = compared.measure.scores_over_time(compared.arms, stage_ends(self.study.spec))
        return f"{scores} {self.verdict.reason}"

    def _claims(self) -> Iterator[Claim]:
        spec = self.study.spec
        kind = self.verdict.kind
        if not kind:
            sentence, *notes = self._without_verdict()  # why it has none is the first note
            why = Claim(f"**Is there a critical period? No verdict.** {self.verdict.reason}")
            yield from (sentence, why, *notes)
            return
        steps = stage_ends(spec)
        measure, arms = self.compared.measure, self.compared.arms
        yield Claim(
            verdict_headline(self.verdict, measure, arms, steps[-1], describe_condition(spec)),
            [(measure, step) for step in steps],
        )
        _, tail, end = map(self.compared.at, steps)
        if kind == "head-start":
            yield from head_start_caveats(measure, arms, steps, spec.smallest_gap)
        harder = list(_lead_in_harder_test(end))
        yield from harder
        yield from contrary_claims(
            replace(end, foil=foil) for foil in other_lasting_gaps(self.study)
        )
        yield from _by_other_metrics([tail, end], ["margin"])
        yield from _by_other_metrics([tail] if harder else [tail, end], ["group"])
        yield from _failed_foils(end)
        yield from _unlearned_phases(end)
        if kind == "critical-period" and not therapy_span(spec):
            yield Claim(_UNTREATED)

    def _without_verdict(self) -> Iterator[Claim]:
        """Yields the claims on the primary outcome, for a study that the rule does not fit."""
        spec, compared = self.study.spec, self.compared
        if not compared.gap.pairs:
            yield Claim(compared.unmeasured)
            return
        if spec.contrasts:
            yield compared.claim(_timing_headline(compared) or compared.standing)
        else:
            yield compared.claim(compared.spread)
        yield from curves.rank_claims(compared)
        yield from contrary_claims(compared.contrary())
        yield from _by_other_metrics([compared], _OTHER_METRICS)
        if any(run.arm in compared.arms for run in self.study.flagged):
            yield Claim(
                "Seeds that diverged are left out, and runs that learned nothing are included."
            )

    def details(self) -> Iterable[str]:
        study = self.study
        spec = study.spec
        primary = spec.primary
        if self.verdict.kind:
            yield self._evidence
            if primary.foil != "order-free" and (order_free := verdict(study, "order-free")).kind:
                yield (
                    f"On order-free puzzles the rule gives **{order_free.title.lower()}**. Color "
                    "and position alone pass half of those, so only a score well above 50% shows "
                    "binding of color to shape."
                )
        elif self.compared.seeds:
            arms = self.compared.curves["arm"].unique()
            yield self.compared.measure.scores_over_time(arms, [self.compared.step])
        if spec.contrasts:
            shown = self.contrasts["metric"].isin(["margin", "text", "group", primary.metric])
            rows = self.contrasts[shown]
            cells = map(_contrast_cell, estimates_in(rows), rows["primary"])
            yield (
                f"Paired gaps on {primary.split} puzzles with {primary.foil} foils, with 95% "
                "intervals. The primary one was declared beforehand. The others are uncorrected, "
                "and ✓ marks those clear of 0."
            )
            rows = rows.assign(contrast=rows["arms"].map(minus))
            yield cross_table(rows, cells, ["contrast", "reading"], "metric")
        means = curves.arm_means(study).query("split == @primary.split")
        both = (f"{decimal(m)} / {percent(t)}" for m, t in means[["margin", "text"]].to_numpy())
        yield f"Each twin's mean margin / share passed on {primary.split} puzzles, by kind of foil:"
        yield cross_table(means.rename(columns={"arm": "twin"}), both, ["reading", "twin"], "foil")

    def figures(self) -> Iterable[Figure]:
        if varies_onset(self.study.spec):
            yield curves.onset_figure(self.study, self.compared.metric)
        yield from super().figures()

    def detail_figures(self) -> Iterable[Figure]:
        if self.study.spec.contrasts:
            yield curves.contrast_figure([self.study], self.metric)

    def numbers(self) -> dict[str, Any]:
        study = self.study
        order_free = verdict(study, "order-free")
        measured = "order-free" in study.spec.evaluation.foils
        return {
            "verdict": self.verdict.kind,
            "train_longer": self.verdict.train_longer,
            "foil": study.spec.primary.foil,
            "smallest_gap": study.spec.smallest_gap,
            "reason": self.reason,
            "reversibility": _UNTREATED if self.verdict.kind == "critical-period" else None,
            "order_free": {
                "verdict": order_free.kind,
                "reason": plain(order_free.reason),
                "contrasts": curves.contrasts(study, "order-free") if measured else [],
            },
            "contrasts": self.contrasts,
            "means": curves.arm_means(study),
        }


def _timing_headline(compared: Comparison) -> str:
    """Says what moving or leaving out a block does; empty if the arms do not differ in that."""
    spec = compared.study.spec
    if not spec.onset_of or compared.gap.pairs < MIN_PAIRS:
        return ""
    onsets = {arm: spec.arms[arm].onset(spec.onset_of) for arm in compared.arms}
    if len(set(onsets.values())) < 2:
        return ""
    earlier, later = sorted(onsets, key=lambda arm: (onsets[arm] is None, onsets[arm]))
    block = f"the {escape_markup(spec.onset_of)} block"
    if onsets[later] is None:  # that arm never takes the block
        subject, first_case, second_case = "The block", f"with {block}", "without"
    else:
        subject, first_case, second_case = "Timing", f"if {block} comes early", "if later"
    if compared.leader:
        story = f"**{subject} matters**{describe_condition(spec)}"
    else:
        story = f"**{subject} makes no clear difference**"
    action = (compared.measure.action or "scores {}").format(compared.score(earlier))
    scores = f"a twin {action} {first_case}, {compared.score(later)} {second_case}"
    when = compared.moment
    return headline(f"{story}: {when} {scores}.", f"{story}: {scores}.", f"{story}.")


def _contrast_cell(gap: Estimate, primary: bool) -> str:
    if primary:
        return f"**{gap}, {gap.evidence}** (primary)"
    return f"{gap.with_p} ✓" if gap.clear else gap.with_p


def _lead_in_harder_test(end: Comparison) -> Iterator[Claim]:
    """Yields a caveat if a final lead counts on the group score, and not in puzzles passed."""
    harder = replace(end, metric="group")
    if (leader := harder.leader_that_counts) and leader != end.leader_that_counts:
        lead = f"{named(leader)} ends {points(harder.gap.delta)} ahead"
        yield Claim(f"In a harder test, the group score, {lead}.", is_caveat=True)


def _by_other_metrics(moments: list[Comparison], metrics: Iterable[str]) -> Iterator[Claim]:
    """Yields the clear leads on other `metrics` that the compared metric lacks.

    A score near 100% can hide a lead. The margin has no ceiling, and the group score is harder.
    """
    for metric in metrics:
        new_leads = []
        for compared in moments:
            leader = replace(compared, metric=metric).leader
            if leader and leader != compared.leader:
                new_leads.append((leader, compared.moment))
        for leader, leads in groupby(new_leads, key=itemgetter(0)):
            when = listed(moment for _, moment in leads)
            yield Claim(f"By the {METRIC_TITLES[metric].lower()}, {named(leader)} leads {when}.")


def _unlearned_phases(compared: Comparison) -> Iterator[Claim]:
    """Yields a claim for each phase in which the loss of an arm stays at chance.

    The arms then differ in when they learn anything, not in the order of two lessons.
    """
    study = compared.study
    unlearned: dict[str, list[str]] = {}  # the arms, by phase
    for arm in compared.arms:
        losses = [
            item for seed in compared.seeds for item in study.runs[RunId(arm, seed)].losses.items()
        ]
        for phase, start, end in study.spec.trained_spans(arm):
            during = [loss for step, loss in losses if start < step <= end]
            if during and min(during) >= learned_below(study.spec, arm):
                unlearned.setdefault(phase.name, []).append(named(arm))
    for name, arms in unlearned.items():
        whose = listed(dict.fromkeys(arms))
        yield Claim(f"The {escape_markup(name)} phase is never learned by {whose}.")


def _failed_foils(end: Comparison) -> Iterator[Claim]:
    """Yields a claim for each foil that both arms fail, of which the verdict says nothing."""
    for other in (replace(end, foil=foil) for foil in end.study.spec.evaluation.foils):
        if max(map(other.mean, other.arms)) < CHANCE["text"]:
            yield other.claim(f"Both fail {other.measure.tests} {other.moment}: {other.scores()}.")
