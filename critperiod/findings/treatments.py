"""Can it be undone? What a therapy does to a critical period, and how soon treated arms recover."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from critperiod import charts
from critperiod.analysis.notation import listed
from critperiod.analysis.recovery import RECOVERED, STALLED, RecoveryTime, TherapyResponse
from critperiod.charts.names import METRIC_TITLES, minus
from critperiod.findings.comparison import Comparison, contrary_claims, name_puzzles
from critperiod.findings.finding import Figure, Finding, headline, named, plain, table
from critperiod.findings.measure import Claim, Claims
from critperiod.spec.roles import roles_of
from critperiod.spec.study import StudySpec
from critperiod.store.study import Study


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
        start, end, last = self._steps
        ahead, treated = self.lead.arms
        before, after = self.lead.at(start), self.lead.at(end)
        yield Claim(self._headline(before, after), [(self.lead.measure, at) for at in self._steps])
        if end < last or self.irreversible is False:
            yield Claim(
                f"{named(treated)}, the treated twin, ends at {self.lead.score(treated)}, and "
                f"{named(ahead)} at {self.lead.score(ahead)}."
            )
        if gain := self.gain:
            untreated = gain.arms[1]
            yield gain.claim(f"Untreated, {named(untreated)} ends at {gain.score(untreated)}.")
            yield from contrary_claims(gain.contrary())
        strict = replace(self.lead, metric="group")
        strict_response = TherapyResponse.of(strict.curves, strict.arms, start, end)
        is_strictly_cured = strict_response.irreversible(self.study.spec.smallest_gap) is False
        if self.irreversible is False and not is_strictly_cured:
            yield strict.claim(f"On the stricter group score, {strict.scores()} {strict.moment}.")
        if self.irreversible:
            yield Claim("Another therapy may do more.")

    def _headline(self, before: Comparison, after: Comparison) -> str:
        ahead, treated = after.arms
        passes = f"passes {after.score(treated)} of {name_puzzles(after.split, after.foil)}"
        if self.irreversible is False:
            return (
                "**The gap is curable.** After training that demands the missing skill, the "
                f"treated twin {passes} instead of {before.score(treated)}."
            )
        opening = (
            "**The gap resists therapy.** Even after training that demands the skill,"
            if self.irreversible
            else "It is unclear whether the gap is curable. After therapy,"
        )
        names = (named(treated), named(ahead)), ("one twin", "the other")
        return headline(
            *(
                f"{opening} {one} {passes}, and {other} {after.score(ahead)}."
                for one, other in names
            )
        )

    def details(self) -> Iterable[str]:
        found = self.response
        start, end, _ = self._steps
        yield (
            f"The gap in puzzles passed, {minus(self.lead.arms)}, is {found.before} when therapy "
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

    title = "How soon does each twin recover?"

    def __init__(self, study: Study) -> None:
        spec = study.spec
        self.study = study
        self.end = end = Comparison.primary(study, spec.share_metric).at(spec.steps)
        self.starts = timed_starts(spec)
        waits = {arm: RecoveryTime.of(end.curves, arm, start) for arm, start in self.starts.items()}
        self.waits = {arm: wait for arm, wait in waits.items() if wait.seeds == len(end.seeds)}
        # The median is NaN for an arm in which most seeds never recover.
        recovered = {arm: wait.updates for arm, wait in self.waits.items() if wait.updates >= 0}
        never = [named(arm) for arm in self.waits if arm not in recovered]
        if not recovered:
            self.sentence = (
                f"In most seeds, no twin reaches a score of {RECOVERED:.0%} before training ends."
            )
            return
        first = min(recovered, key=recovered.__getitem__)
        wait = f"typically needs {recovered[first]:,.0f} steps to score {RECOVERED:.0%}"
        rests = [""]
        if never:
            gets = "gets" if len(never) == 1 else "get"
            rests = [f", while {listed(never)} mostly never {gets} there", ", while some never do"]
        self.sentence = headline(
            *(
                f"Once treatment starts, {name} {wait}{rest}."
                for name in (named(first), "the quickest twin")
                for rest in rests
            )
        )
        self.notes = ["A twin that gets there need not stay there."]
        if len(recovered) > 1:
            self.notes.insert(0, "No other twin has a shorter wait.")

    def figures(self) -> Iterable[Figure]:
        rows = self._rows()
        measure = self.end.measure
        drawn = charts.arms.with_labels_and_colors(rows, self.study.spec.arms).assign(
            mean=rows["updates"].fillna(0)
        )
        title = f"Median steps to {RECOVERED:.0%}"
        chart = charts.arms.value_bars(drawn, title, [str(wait) for wait in self.waits.values()])
        caption = f"{measure.title}. {measure.source} In brackets: the seeds that get there."
        yield Figure(chart, rows.assign(**measure.about, goal=RECOVERED), "recovery", caption)

    def details(self) -> Iterable[str]:
        spec = self.study.spec
        goal = f"steps to {RECOVERED:.0%}"
        ends = {foil: replace(self.end, foil=foil) for foil in spec.evaluation.foils}
        yield (
            f"Scores are taken every {spec.evaluation.every} steps. Beside the wait stands "
            f"the result on each foil at the end ({METRIC_TITLES[spec.share_metric].lower()})."
        )
        rows = (
            {"twin": arm, "from step": self.starts[arm], goal: str(wait)}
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
