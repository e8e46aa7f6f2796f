"""Two arms on one test at one moment, and findings that are made of such comparisons."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import pandas as pd

from critperiod import charts
from critperiod.analysis.curves import bands, by_seed, gaps, select_rows
from critperiod.analysis.notation import decimal, listed, percent
from critperiod.analysis.paired import Estimate, estimate
from critperiod.charts.names import METRIC_TITLES, arm_label
from critperiod.errors import CritperiodError
from critperiod.findings.finding import Figure, Finding, named
from critperiod.findings.provenance import BANDS, name_seeds, provenance, sourced
from critperiod.spec.study import StudySpec
from critperiod.store.study import Study


def select(study: Study, metric: str, split: str, foil: str) -> pd.DataFrame:
    """A study's curves of one metric on one set."""
    if (split, foil) not in study.spec.evaluation.sets:
        raise CritperiodError(f"{study.name} did not measure {split} groups with {foil} foils")
    if metric not in study.metrics:
        raise CritperiodError(f"the curves of {study.name} are older than the metric {metric}")
    return select_rows(study.metrics, metric, split, foil)


def plain_metric(spec: StudySpec) -> str:
    """The primary metric, unless that is the margin, which has no scale that a reader knows."""
    return "text" if spec.primary.metric == "margin" else spec.primary.metric


def moment(spec: StudySpec, step: int) -> str:
    for reading in (name for name, at in spec.readings.items() if at == step):
        return f"after {'the ' * (reading != 'training')}{reading}"
    return f"at step {step}"


def tests(split: str, foil: str) -> str:
    return f"{foil} foils" if split == "held-out" else f"{split} groups with {foil} foils"


def scope(metric: str, split: str, foil: str, seeds: Iterable[int]) -> str:
    """What a sentence's numbers are. Such as: text score on color foils, seeds 0-19."""
    return f"{METRIC_TITLES[metric].lower()} on {tests(split, foil)}, {name_seeds(seeds)}"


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
    def curves(self) -> pd.DataFrame:
        values = select(self.study, self.metric, self.split, self.foil)
        return values[values["seed"].isin(self.seeds)]

    @cached_property
    def gap(self) -> Estimate:
        return estimate(gaps(self.curves, self.arms, self.step))

    @property
    def leader(self) -> str | None:
        """The arm that is clearly ahead."""
        return self.arms[self.gap.clearly_below] if self.gap.clear else None

    def mean(self, arm: str) -> float:
        return float(by_seed(self.curves, arm, self.step).mean())

    def score(self, arm: str) -> str:
        return (decimal if self.metric == "margin" else percent)(self.mean(arm))

    @property
    def moment(self) -> str:
        return moment(self.study.spec, self.step)

    @property
    def tests(self) -> str:
        return tests(self.split, self.foil)

    @property
    def scope(self) -> str:
        return scope(self.metric, self.split, self.foil, self.seeds)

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


class Claim(NamedTuple):
    text: str
    quoted: Sequence[Comparison] = ()


def over_time(opening: str, compared: Comparison, steps: Iterable[int]) -> Claim:
    moments = [compared.at(step) for step in dict.fromkeys(steps)]
    scores = (f"{listed(map(each.score, each.arms))} {each.moment}" for each in moments)
    arms = listed(map(named, compared.arms))
    return Claim(f"{opening}: {arms} score {', then '.join(scores)} ({compared.scope}).", moments)


def other_sides(others: Iterable[Comparison]) -> Iterator[Claim]:
    for other in others:
        yield Claim(f"But on {other.tests}, {other.moment}, {other.scores()}.", [other])


class Claims(Finding):
    """Its figure has a panel for each comparison that its words quote, so they cannot disagree."""

    def __init__(self, study: Study, name: str, claims: Iterable[Claim]) -> None:
        self.study, self.name, made = study, name, list(claims)
        self.sentence, *self.notes = (claim.text for claim in made)
        self._quoted = [each for claim in made for each in claim.quoted]

    def figures(self) -> Iterable[Figure]:
        if not self._quoted:
            return
        first, panels = self._quoted[0], dict[str, pd.DataFrame]()
        for each in self._quoted:
            means = bands(each.curves[each.curves["step"] == each.step], ["arm", "step"])
            what = each.tests if each.metric == first.metric else METRIC_TITLES[each.metric]
            about = {"metric": each.metric, "split": each.split, "foil": each.foil}
            panels.setdefault(f"{what}, {each.moment}".capitalize(), means.assign(**about))
        rows = pd.concat(panels, names=["panel", None]).reset_index("panel")
        styles, title = charts.style.arm_styles(self.study.spec.arms), METRIC_TITLES[first.metric]
        drawn = rows.assign(
            label=rows["arm"].map(arm_label), color=[styles[arm].color for arm in rows["arm"]]
        )
        chart = charts.arms.share_panels(drawn, title if rows["metric"].nunique() == 1 else "Share")
        caption = f"{title} on {first.split} groups. {provenance(self.study, first.seeds)} {BANDS}"
        yield Figure(chart, sourced(rows, self.study), self.name, caption)
