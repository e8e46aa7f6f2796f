"""A study's curves on one test, and two of its arms there at one moment."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import pandas as pd

from critperiod.analysis.curves import gaps, select_rows
from critperiod.analysis.notation import listed
from critperiod.analysis.paired import Estimate, estimate
from critperiod.charts.names import METRIC_TITLES
from critperiod.errors import CritperiodError
from critperiod.findings.finding import moment, named
from critperiod.findings.measure import Claim, Measure
from critperiod.findings.provenance import name_seeds, provenance
from critperiod.spec.study import StudySpec
from critperiod.store.study import Study
from critperiod.store.sweeps import Sweep


def require_metric(stored: Study | Sweep, metric: str) -> None:
    if metric not in stored.metrics:
        raise CritperiodError(f"the curves of {stored.name} are older than the metric {metric}")


def select(study: Study, metric: str, split: str, foil: str) -> pd.DataFrame:
    """A study's curves of one metric on one set."""
    if (split, foil) not in study.spec.evaluation.sets:
        raise CritperiodError(f"{study.name} did not measure {split} groups with {foil} foils")
    require_metric(study, metric)
    return select_rows(study.metrics, metric, split, foil)


def measure_of(
    study: Study, metric: str, split: str, foil: str, seeds: Sequence[int] | None = None
) -> Measure:
    values, title = select(study, metric, split, foil), METRIC_TITLES[metric]
    return Measure(
        values if seeds is None else values[values["seed"].isin(seeds)],
        study.spec.readings,
        title=title,
        name=title.lower(),
        tests=describe_test(split, foil),
        scope=scope(metric, split, foil, study.seeds if seeds is None else seeds),
        source=provenance(study, seeds, split=split, foil=foil),
        about={"study": study.name, "metric": metric, "split": split, "foil": foil},
        share=metric != "margin",
        spec=study.spec,
    )


def plain_metric(spec: StudySpec) -> str:
    """The primary metric, unless that is the margin, which has no scale that a reader knows."""
    return "text" if spec.primary.metric == "margin" else spec.primary.metric


def describe_test(split: str, foil: str) -> str:
    return f"{foil} foils" if split == "held-out" else f"{split} groups with {foil} foils"


def scope(metric: str, split: str, foil: str, seeds: Iterable[int]) -> str:
    """What a sentence's numbers are. Such as: text score on color foils, seeds 0-19."""
    return f"{METRIC_TITLES[metric].lower()} on {describe_test(split, foil)}, {name_seeds(seeds)}"


@dataclass(frozen=True)
class Comparison:
    study: Study
    arms: tuple[str, str]
    metric: str
    split: str
    foil: str
    step: int

    @classmethod
    def primary(cls, study: Study, metric: str) -> Self:
        """Of the first contrast, on the primary set. Without one, an arm stands against itself."""
        spec, primary, first = study.spec, study.spec.primary, next(iter(study.spec.arms))
        arms = spec.contrasts[0] if spec.contrasts else (first, first)
        return cls(study, arms, metric, primary.split, primary.foil, spec.readings[primary.reading])

    def at(self, step: int) -> Self:
        return replace(self, step=step)

    @cached_property
    def seeds(self) -> list[int]:
        """Those that both arms have finished, and without diverging."""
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
        return estimate(gaps(self.curves, self.arms, self.step))

    @property
    def leader(self) -> str | None:
        """The arm that is clearly ahead."""
        return self.arms[self.gap.clearly_below] if self.gap.clear else None

    def mean(self, arm: str) -> float:
        return self.measure.mean(arm, self.step)

    def score(self, arm: str) -> str:
        return self.measure.score(arm, self.step)

    @property
    def moment(self) -> str:
        return moment(self.study.spec.readings, self.step)

    def claim(self, text: str) -> Claim:
        """Words that quote its scores."""
        return Claim(text, [(self.measure, self.step)])

    @property
    def caption(self) -> str:
        """For a figure of such claims, which may be about several foils."""
        return f"{self.measure.title} on {self.split} groups. {provenance(self.study, self.seeds)}"

    @property
    def unmeasured(self) -> str:
        """The sentence for a comparison without seeds."""
        return f"No seed has a score for {listed(map(named, dict.fromkeys(self.arms)))}."

    def scores(self, arms: Iterable[str] = ()) -> str:
        """Such as: *Late* scores 98% and *Early* 10%. By default the leader comes first."""
        scored = (arm for arm in arms if arm in set(self.curves["arm"]))
        first, *others = scored if arms else self.arms[:: self.gap.side or 1]
        verb = "has a margin of" if self.metric == "margin" else "scores"
        opening = f"{named(first)} {verb} {self.score(first)}"
        return listed([opening, *(f"{named(arm)} {self.score(arm)}" for arm in others)])

    def contrary(self) -> list[Self]:
        """On other foils, where an arm is clearly far ahead that is not so on this one."""
        spec, share = self.study.spec, "text" if self.metric == "margin" else self.metric
        foils = (foil for foil in spec.evaluation.foils if foil != self.foil)
        others = (replace(self, metric=share, foil=foil) for foil in foils)
        far = (other for other in others if abs(other.gap.delta) >= spec.smallest_gap)
        return [other for other in far if other.leader not in (None, self.leader)]


def contrary_claims(others: Iterable[Comparison]) -> Iterator[Claim]:
    for other in others:
        yield other.claim(f"But on {other.measure.tests}, {other.moment}, {other.scores()}.")
