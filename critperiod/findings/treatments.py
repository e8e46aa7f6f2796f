"""Can it be undone? What a therapy does to a critical period, and how soon treated arms recover."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from critperiod import charts
from critperiod.analysis.notation import listed
from critperiod.analysis.recovery import RECOVERED, STALLED, RecoveryTime, TherapyResponse
from critperiod.charts.names import METRIC_TITLES, minus
from critperiod.findings.comparison import Comparison, contrary_claims
from critperiod.findings.finding import Figure, Finding, named, plain, table
from critperiod.findings.measure import Claim, Claims, claim_over_time
from critperiod.spec.roles import roles_of
from critperiod.spec.study import StudySpec
from critperiod.store.study import Study

# By what `TherapyResponse.irreversible` returns.
_STORIES = {
    True: "**It resists therapy.** The gap stalls under training that demands the missing skill",
    False: "**It is curable.** Training that demands the missing skill removes most of the gap",
    None: "It is not shown to be curable, nor to resist therapy",
}


def therapy_span(spec: StudySpec) -> tuple[str, int, int] | None:
    """Returns the treated arm and its therapy's first and last step; None if there is none."""
    roles = roles_of(spec)
    if roles.treatment:
        treated = spec.contrasts[0][1]
        spans = [span for span in spec.arms[treated].spans if roles.treatment in span.phase.streams]
    elif treated := roles.therapy or "":
        # Therapy is what the arm gets and the one that it is set against never does.
        usual = [span.phase.signature for span in spec.arms[spec.other_arm(treated)].spans]
        spans = [span for span in spec.arms[treated].spans if span.phase.signature not in usual]
    else:
        return None
    return (treated, spans[0].start, spans[-1].end) if spans else None


class Therapy(Claims):
    """Whether a critical period is curable. It takes a study, and what `therapy_span` gives."""

    title = "Can it be undone?"

    def __init__(self, study: Study, treated: str, start: int, end: int) -> None:
        spec = study.spec
        self.study = study
        self._steps = start, end, spec.steps
        first = Comparison.primary(study, "text").at(spec.steps)
        self.lead = replace(first, arms=(first.arms[0], treated))
        self.response = TherapyResponse.of(self.lead.curves, self.lead.arms, start, end)
        self.irreversible = self.response.irreversible(spec.smallest_gap)
        twin = None if roles_of(spec).treatment else spec.other_arm(treated)
        self.gain = replace(first, arms=(treated, twin)) if twin else None
        super().__init__("therapy", self._claims(), self.lead.caption)

    def _claims(self) -> Iterator[Claim]:
        yield claim_over_time(
            _STORIES[self.irreversible], self.lead.measure, self.lead.arms, self._steps
        )
        if gain := self.gain:
            untreated = gain.arms[1]
            yield gain.claim(f"Untreated, {named(untreated)} ends at {gain.score(untreated)}.")
            yield from contrary_claims(gain.contrary())
        strict = replace(self.lead, metric="group")
        start, end, _ = self._steps
        strict_response = TherapyResponse.of(strict.curves, strict.arms, start, end)
        is_strictly_cured = strict_response.irreversible(self.study.spec.smallest_gap) is False
        if self.irreversible is False and not is_strictly_cured:
            yield strict.claim(f"On the stricter group score, {strict.scores()} {strict.moment}.")
        if self.irreversible:
            yield Claim("Another therapy may do more.")

    def details(self) -> Iterable[str]:
        found = self.response
        start, end, _ = self._steps
        yield (
            f"The gap in text score, {minus(self.lead.arms)}, is {found.before} when therapy "
            f"starts at step {start}, {found.halfway} halfway, and {found.after} when it ends at "
            f"step {end}."
        )
        if self.irreversible:
            yield f"Its second half removed clearly less than {STALLED} ({found.stall.p_text})."
        if gain := self.gain:
            yield f"At the end of training, {minus(gain.arms)} is {gain.gap.with_p}."

    def numbers(self) -> dict[str, Any]:
        words = plain(" ".join([str(self), *self.details()]))
        return {"reversibility": words, "irreversible": self.irreversible}


def timed_starts(spec: StudySpec) -> dict[str, int]:
    """Returns the step at which each arm's first timed phase starts, for the arms that have one."""
    starts: dict[str, int] = {}
    for name, arm in spec.arms.items():
        for span in arm.spans:
            if span.phase.timed:
                starts.setdefault(name, span.start)
    return starts


class Recovery(Finding):
    """How soon each arm recovers, in a study with timed phases."""

    title = "How soon does each arm recover?"

    def __init__(self, study: Study) -> None:
        spec = study.spec
        self.study = study
        self.end = end = Comparison.primary(study, spec.share_metric).at(spec.steps)
        self.starts = timed_starts(spec)
        waits = {arm: RecoveryTime.of(end.curves, arm, start) for arm, start in self.starts.items()}
        self.waits = {arm: wait for arm, wait in waits.items() if wait.seeds == len(end.seeds)}
        # The median is NaN for an arm in which most seeds never recover.
        recovered = {arm: wait.updates for arm, wait in self.waits.items() if wait.updates >= 0}
        parts = [f"{updates:,.0f} updates for {named(arm)}" for arm, updates in recovered.items()]
        if never := [named(arm) for arm in self.waits if arm not in recovered]:
            parts.append(f"longer than the study for {listed(never)}")
        self.sentence = (
            f"From the start of an arm's treatment, the median wait for a score of {RECOVERED:.0%} "
            f"is {listed(parts)} ({end.measure.scope})."
        )
        self.notes = ["An arm that gets there need not stay there."] if recovered else []

    def figures(self) -> Iterable[Figure]:
        rows = self._rows()
        measure = self.end.measure
        drawn = charts.arms.with_labels_and_colors(rows, self.study.spec.arms).assign(
            mean=rows["updates"].fillna(0)
        )
        title = f"Median updates to {RECOVERED:.0%}"
        chart = charts.arms.value_bars(drawn, title, [str(wait) for wait in self.waits.values()])
        caption = f"{measure.title}. {measure.source} In brackets: the seeds that get there."
        yield Figure(chart, rows.assign(**measure.about, goal=RECOVERED), "recovery", caption)

    def details(self) -> Iterable[str]:
        spec = self.study.spec
        goal = f"updates to {RECOVERED:.0%}"
        ends = {foil: replace(self.end, foil=foil) for foil in spec.evaluation.foils}
        yield (
            f"Scores are taken every {spec.evaluation.every} updates. The final "
            f"{METRIC_TITLES[spec.share_metric].lower()} on each foil stands beside the wait."
        )
        rows = (
            {"arm": arm, "from step": self.starts[arm], goal: str(wait)}
            | {foil: end.score(arm) for foil, end in ends.items()}
            for arm, wait in self.waits.items()
        )
        yield table(pd.DataFrame(rows))

    def numbers(self) -> dict[str, Any]:
        return {"recovery": self._rows()}

    def _rows(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"arm": arm, "start": self.starts[arm], **wait._asdict(), "final": self.end.mean(arm)}
            for arm, wait in self.waits.items()
        )
