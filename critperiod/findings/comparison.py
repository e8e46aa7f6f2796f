"""Two arms on one kind of test, in plain words: mean scores and who is ahead, with no intervals."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from critperiod.analysis.contrasts import by_seed, gaps, select
from critperiod.analysis.notation import decimal, percent
from critperiod.analysis.paired import Estimate, estimate
from critperiod.analysis.verdict import MIN_LASTING_GAP
from critperiod.charts.names import arm_label
from critperiod.spec.study import StudySpec
from critperiod.store.study import Study


class Headline(NamedTuple):
    """A finding as Markdown: one plain sentence, and whatever would mislead if it were left out."""

    sentence: str
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join((self.sentence, *self.notes))


def plain_metric(spec: StudySpec) -> str:
    """The primary metric, unless that is the margin, which has no scale that a reader knows."""
    return "text" if spec.primary.metric == "margin" else spec.primary.metric


def named(arm: str) -> str:
    """In italics, as arms have names like Never and Nothing."""
    return f"*{arm_label(arm)}*"


def after(reading: str) -> str:
    return f"after {'the ' * (reading != 'training')}{reading}"


def listed(items: Iterable[str], word: str = "and") -> str:
    *most, last = items
    return f"{', '.join(most)} {word} {last}" if most else last


@dataclass(frozen=True)
class Comparison:
    study: Study
    arms: tuple[str, str]
    metric: str
    split: str
    foil: str

    @classmethod
    def primary(cls, study: Study, metric: str) -> Self:
        """Of the first contrast, on the primary set."""
        primary = study.spec.primary
        return cls(study, study.spec.contrasts[0], metric, primary.split, primary.foil)

    @property
    def tests(self) -> str:
        groups = "" if self.split == "held-out" else f"{self.split} groups with "
        return f"{groups}{self.foil} foils"

    def other(self, arm: str) -> str:
        return self.arms[arm == self.arms[0]]

    def score(self, arm: str, step: int) -> str:
        mean = by_seed(select(self.study, self.metric, self.split, self.foil), arm, step).mean()
        return (decimal if self.metric == "margin" else percent)(mean)

    def gap(self, step: int) -> Estimate:
        values = select(self.study, self.metric, self.split, self.foil)
        return estimate(gaps(values, self.arms, step))

    def leader(self, step: int) -> str | None:
        """The arm that is clearly ahead."""
        gap = self.gap(step)
        return self.arms[gap.clearly_below] if gap.clear else None

    def scores(self, step: int, first: str | None = None) -> str:
        """Such as: *Late* scores 98% and *Early* 10%."""
        one = first or self.arms[0]
        other = self.other(one)
        return (
            f"{named(one)} scores {self.score(one, step)} and "
            f"{named(other)} {self.score(other, step)}"
        )

    def contrary_foils(self, step: int) -> list[str]:
        """Other foils on which an arm is clearly far ahead that is not so on this one."""
        leader, metric = self.leader(step), self._share
        others = (replace(self, metric=metric, foil=f) for f in self.study.spec.evaluation.foils)
        return [
            other.foil
            for other in others
            if other.foil != self.foil
            and other.leader(step) not in (None, leader)
            and abs(other.gap(step).delta) >= MIN_LASTING_GAP
        ]

    def other_sides(self, step: int, foils: Iterable[str] | None = None) -> list[str]:
        """A sentence for each of `foils`; by default for those that are contrary at this step."""
        sentences = []
        for foil in self.contrary_foils(step) if foils is None else foils:
            other = replace(self, metric=self._share, foil=foil)
            behind, ahead = self.arms if other.gap(step).delta < 0 else self.arms[::-1]
            sentences.append(
                f"But on {other.tests} {named(ahead)} is ahead, with {other.score(ahead, step)} "
                f"against {other.score(behind, step)}."
            )
        return sentences

    @property
    def _share(self) -> str:
        return "text" if self.metric == "margin" else self.metric
