"""A study's curves on one test, and two of its arms there at one moment."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import pandas as pd

from critperiod.analysis.curves import gaps, select_rows
from critperiod.analysis.notation import listed
from critperiod.analysis.paired import MIN_PAIRS, Estimate, estimate
from critperiod.charts.names import CHART_TITLES, METRIC_TITLES
from critperiod.errors import CritperiodError
from critperiod.findings.finding import capitalized, headline, headline_about, moment, named
from critperiod.findings.measure import Claim, Measure
from critperiod.findings.provenance import name_seeds, provenance
from critperiod.spec.study import StudySpec
from critperiod.store.study import Study
from critperiod.store.sweeps import Sweep

# What an arm with some score does, in everyday words. "{kind}" is empty, or such as "rare ".
_ACTIONS = {
    "text": "passes {{}} of the {kind}puzzles",
    "one_sided": "picks the right caption for {{}} of the {kind}pictures",
    "exact": "is right in {{}} of the {kind}cases",
    "margin": "has a margin of {{}}",
}


def require_metric(stored: Study | Sweep, metric: str) -> None:
    """Raises an error if a study or a sweep lacks this metric."""
    if metric not in stored.metrics:
        raise CritperiodError(f"{stored.name} did not measure the metric {metric}")


def select(study: Study, metric: str, split: str, foil: str) -> pd.DataFrame:
    """Returns a study's curves of one metric on one set."""
    if (split, foil) not in study.spec.evaluation.sets:
        raise CritperiodError(f"{study.name} did not measure {split} puzzles with {foil} foils")
    require_metric(study, metric)
    return select_rows(study.metrics, metric, split, foil)


def measure_of(
    study: Study, metric: str, split: str, foil: str, seeds: Sequence[int] | None = None
) -> Measure:
    """Returns those curves as a `Measure`, by default of all seeds."""
    values, title = select(study, metric, split, foil), CHART_TITLES[metric]
    kind = "" if split == "held-out" else f"{split} "
    return Measure(
        values if seeds is None else values[values["seed"].isin(seeds)],
        study.spec.readings,
        title=title,
        name=METRIC_TITLES[metric].lower(),
        tests=describe_test(split, foil),
        scope=scope(metric, split, foil, study.seeds if seeds is None else seeds),
        source=provenance(study, seeds, split=split, foil=foil),
        about={"study": study.name, "metric": metric, "split": split, "foil": foil},
        action=_ACTIONS.get(metric, "scores {{}}").format(kind=kind),
        share=metric != "margin",
        spec=study.spec,
    )


def plain_metric(spec: StudySpec) -> str:
    """Returns the primary metric, or the text score in place of the margin.

    The margin has no scale that a reader knows.
    """
    return "text" if spec.primary.metric == "margin" else spec.primary.metric


def describe_test(split: str, foil: str) -> str:
    """Names a set of puzzles, such as "color foils" or "rare puzzles with foils"."""
    return f"{foil} foils" if split == "held-out" else f"{split} puzzles with {foil} foils"


def name_puzzles(split: str, foil: str) -> str:
    """Names a set of puzzles in a headline, such as "color puzzles" or "rare color puzzles"."""
    return f"{foil} puzzles" if split == "held-out" else f"{split} {foil} puzzles"


def scope(metric: str, split: str, foil: str, seeds: Iterable[int]) -> str:
    """Says what some numbers are, such as "margin on color foils, seeds 0-19"."""
    return f"{METRIC_TITLES[metric].lower()} on {describe_test(split, foil)}, {name_seeds(seeds)}"


def leader_first(arms: tuple[str, str], side: int) -> tuple[str, str]:
    """Returns the arms in their order, or swapped if `side` says that the second leads."""
    first, second = arms
    return (second, first) if side < 0 else (first, second)


@dataclass(frozen=True)
class Comparison:
    """Two arms of a study, on one metric and set, at one step."""

    study: Study
    arms: tuple[str, str]
    metric: str
    split: str
    foil: str
    step: int

    @classmethod
    def primary(cls, study: Study, metric: str) -> Self:
        """Compares the first contrast on the primary set, at the primary reading.

        In a study without a contrast, the first arm is compared with itself.
        """
        spec = study.spec
        primary = spec.primary
        first = next(iter(spec.arms))
        arms = spec.contrasts[0] if spec.contrasts else (first, first)
        return cls(study, arms, metric, primary.split, primary.foil, spec.readings[primary.reading])

    def at(self, step: int) -> Self:
        """Returns the same comparison at another step."""
        return replace(self, step=step)

    @cached_property
    def seeds(self) -> list[int]:
        """The seeds that both arms have finished without diverging."""
        runs = {run for run, record in self.study.runs.items() if not record.diverged}
        return [seed for seed in self.study.seeds if all((a, seed) in runs for a in self.arms)]

    @cached_property
    def measure(self) -> Measure:
        return measure_of(self.study, self.metric, self.split, self.foil, self.seeds)

    @property
    def curves(self) -> pd.DataFrame:
        return self.measure.values

    @cached_property
    def gap(self) -> Estimate:
        """The first arm less the second."""
        return estimate(gaps(self.curves, self.arms, self.step))

    @property
    def leader(self) -> str | None:
        """The arm that is clearly ahead, if either is."""
        if not self.gap.clear:
            return None
        return self.arms[0] if self.gap.clearly_above else self.arms[1]

    @property
    def leader_that_counts(self) -> str | None:
        """The arm that is clearly ahead by the study's smallest gap or more, if either is."""
        return self.leader if abs(self.gap.delta) >= self.study.spec.smallest_gap else None

    def mean(self, arm: str) -> float:
        return self.measure.mean(arm, self.step)

    def score(self, arm: str) -> str:
        return self.measure.score(arm, self.step)

    @property
    def moment(self) -> str:
        return moment(self.study.spec.readings, self.step)

    def claim(self, text: str, is_caveat: bool = False) -> Claim:
        """Returns `text` as a claim that quotes this comparison's scores."""
        return Claim(text, [(self.measure, self.step)], is_caveat)

    @property
    def caption(self) -> str:
        """The caption for a figure of such claims, which may be about several foils."""
        return f"{self.measure.title} on {self.split} puzzles. {provenance(self.study, self.seeds)}"

    @property
    def unmeasured(self) -> str:
        """The sentence for a comparison without seeds."""
        arms = list(dict.fromkeys(self.arms))
        return headline_about(arms, f"No seed has a score for {listed(map(named, arms))}.")

    def scores(self, arms: Iterable[str] = ()) -> str:
        """Writes the scores of `arms` as a clause.

        By default they are the two that are compared, with the leader first.
        """
        measured = [arm for arm in arms if arm in set(self.curves["arm"])]
        return self.measure.scores(measured or leader_first(self.arms, self.gap.side), self.step)

    @property
    def standing(self) -> str:
        """The headline that says how the two arms stand, and whether their gap is clear."""
        first, second = map(named, leader_first(self.arms, self.gap.side))
        when, scores = capitalized(self.moment), self.scores()
        if self.gap.pairs < MIN_PAIRS:
            level = "above" if self.gap.delta > 0 else "below" if self.gap.delta else "the same as"
            label, shortest = "Too few seeds to tell", f"{first} scores {level} {second}"
        elif self.leader:
            label, shortest = "A clear gap", f"{first} is ahead of {second}"
        else:
            label, shortest = "No clear gap", f"neither {first} nor {second} is clearly ahead"
        stories = [f"{when}, {scores}", f"{when}, {shortest}", capitalized(shortest)]
        if self.gap.pairs < MIN_PAIRS:  # with no test, the scores say more than their order
            stories.insert(1, capitalized(scores))
        return headline_about(self.arms, *(f"**{label}.** {story}." for story in stories))

    @property
    def spread(self) -> str:
        """The headline for a study that compares no arms: its best and its worst."""
        ranked = sorted(self.curves["arm"].unique(), key=self.mean, reverse=True)
        ends = list(dict.fromkeys((ranked[0], ranked[-1])))
        when = capitalized(self.moment)
        of_many = ", the two furthest apart" if len(ranked) > 2 else ""
        best, worst = self.score(ranked[0]), self.score(ranked[-1])
        scores = f"the score is {best}" if len(ends) == 1 else f"scores run from {worst} to {best}"
        return headline(
            f"{when}, {self.scores(ends)}{of_many}.",
            f"{when}, {scores}.",
            f"{capitalized(scores)}.",
        )

    def contrary(self) -> list[Self]:
        """Returns the comparisons on other foils that have another leader, by a gap that counts."""
        spec = self.study.spec
        share = "text" if self.metric == "margin" else self.metric
        foils = (foil for foil in spec.evaluation.foils if foil != self.foil)
        others = (replace(self, metric=share, foil=foil) for foil in foils)
        return [other for other in others if other.leader_that_counts not in (None, self.leader)]


def contrary_claims(others: Iterable[Comparison]) -> Iterator[Claim]:
    """Yields a "But on ..." caveat for each comparison that tells another story."""
    for other in others:
        text = f"But on {other.measure.tests}, {other.moment}, {other.scores()}."
        yield other.claim(text, is_caveat=True)
