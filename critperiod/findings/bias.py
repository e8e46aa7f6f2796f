"""Is a bias overcome? The outcome of a study in a biased world, or of models that talk."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from critperiod.analysis.curves import BAND, bands, by_seed, gap_curves, gaps
from critperiod.analysis.notation import decimal, listed, percent, share_in_band, signed
from critperiod.analysis.paired import MIN_PAIRS, Estimate, estimate, mean_interval
from critperiod.analysis.recovery import RECOVERED, RecoveryTime
from critperiod.charts.names import minus
from critperiod.curriculum import learning_rate
from critperiod.findings.comparison import Comparison, contrary_claims, leader_first, select
from critperiod.findings.finding import bullets, cross_table, headline_about, named, table
from critperiod.findings.measure import Claim
from critperiod.findings.outcome import Outcome
from critperiod.spec.model import parameter_count
from critperiod.spec.roles import roles_of
from critperiod.spec.study import StudySpec
from critperiod.spec.task import RELATION_EXACT, USUAL_RELATIONS
from critperiod.store.study import Study

# What makes a scene rare, for each kind of foil.
RARE_SCENES: dict[str, str] = {
    "color": "each shape has the other's usual color",
    "color-word": "one shape has an unusual color and its usual one is nowhere in the scene",
    "relation": "two shapes lie in their usual order, but not in their usual relation",
    "role": "two shapes lie in their usual relation, but the other way round",
}
_THROUGH_BAND = [RELATION_EXACT, f"{RELATION_EXACT}_low", f"{RELATION_EXACT}_high"]


def measures_bias(spec: StudySpec) -> bool:
    """Returns whether the study scores both common and rare scenes."""
    return {"common", "rare"} <= set(spec.evaluation.splits)


def gap_beyond_common(rare: Comparison) -> Estimate:
    """Estimates the gap on rare scenes, less that on common ones: what only a bias explains."""
    common = replace(rare, split="common")
    return estimate(
        gaps(rare.curves, rare.arms, rare.step) - gaps(common.curves, rare.arms, rare.step)
    )


def _first_rate(spec: StudySpec, arm: str) -> float:
    return learning_rate(spec, spec.start, spec.trained_spans(arm)[0].phase)


def rates_differ(compared: Comparison) -> bool:
    """Returns whether the two arms began to train at different learning rates."""
    return len({_first_rate(compared.study.spec, arm) for arm in compared.arms}) > 1


def describe_rates(compared: Comparison) -> Iterator[str]:
    """Yields a sentence if a clear gap may come from the arms' learning rates."""
    if compared.leader and rates_differ(compared):
        arms = leader_first(compared.arms, compared.gap.side)
        ahead, behind = (_first_rate(compared.study.spec, arm) for arm in arms)
        yield (
            f"{named(arms[0])} trained at a learning rate of {ahead:g} and {named(arms[1])} at "
            f"{behind:g}, which may explain their gap."
        )


def at_equal_size(compared: Comparison) -> Comparison | None:
    """Returns the first arm against the study's size control, or None if there is none."""
    first, control = compared.arms[0], roles_of(compared.study.spec).size_control
    return replace(compared, arms=(first, control)) if control and control != first else None


def unclear_at_equal_size(compared: Comparison) -> Comparison | None:
    """Returns that comparison if the first arm's clear lead is gone in it, and otherwise None."""
    equal, first = at_equal_size(compared), compared.arms[0]
    return equal if equal and compared.leader == first != equal.leader else None


def describe_equality(compared: Comparison, equal: Comparison) -> str:
    """Names what the size control shares with the first arm, and the second arm lacks."""
    has_rate = rates_differ(compared) and not rates_differ(equal)
    return "size and learning rate" if has_rate else "size"


class Bias(Outcome):
    """The outcome of such a study, with its other contrasts, common scenes and what models say."""

    def _without_verdict(self) -> Iterator[Claim]:
        sentence, *notes = super()._without_verdict()
        spec, first = self.study.spec, self.compared
        if equal := unclear_at_equal_size(first):
            ahead, behind = map(named, first.arms)
            doubt = f"but at equal {describe_equality(first, equal)} {ahead} has no clear lead"
            leads = f"{ahead} beats {behind}"
            wordings = (f"{story}, {doubt}." for story in (first.scores(), leads))
            sentence = first.claim(headline_about(first.arms, *wordings))
        yield from (sentence, *notes)
        yield from map(Claim, describe_rates(first))
        if USUAL_RELATIONS in spec.accuracies and first.split == "rare" and first.seeds:
            usual = replace(first, metric=USUAL_RELATIONS)
            shares = listed(f"{usual.score(arm)} for {named(arm)}" for arm in usual.arms)
            yield usual.claim(
                f"The share of scenes given the usual relation by mistake is {shares}."
            )
        for each in self._contrasts():
            if each == first:
                yield from _beyond_last_score(each)
            for other in _clear_on_other_splits(each):
                if each == first or other.leader != each.leader:
                    yield _split_claim(other)

    def _contrasts(self) -> list[Comparison]:
        """Returns the study's contrasts that have enough seeds for a test."""
        each = (replace(self.compared, arms=arms) for arms in self.study.spec.contrasts)
        return [compared for compared in each if compared.gap.pairs >= MIN_PAIRS]

    def _other_contrasts(self) -> Iterator[str]:
        """Yields a line for each contrast but the one that the headline tells of."""
        for each in self._contrasts():
            if each != self.compared:
                gap = "A clear gap" if each.leader else "No clear gap"
                more = (*contrary_claims(each.contrary()), *_beyond_last_score(each))
                more += tuple(map(_split_claim, _clear_on_other_splits(each)))
                texts = (*describe_rates(each), *(claim.text for claim in more))
                yield " ".join([f"{gap}: {each.scores()}.", *texts])

    def details(self) -> Iterable[str]:
        if others := list(self._other_contrasts()):
            yield bullets(others)
        yield from super().details()
        study, spec = self.study, self.study.spec
        if measures_bias(spec):
            rows = one_sided_rows(study)
            rows["parameters"] = [f"{parameter_count(spec.model_of(a)):,}" for a in rows["arm"]]
            cells = (
                decimal(mean) + ("" if math.isnan(low) else f" [{decimal(low)}, {decimal(high)}]")
                for mean, low, high in rows[BAND].to_numpy()
            )
            yield "One-sided accuracy, since the margin cancels a liking for a caption:"
            yield cross_table(
                rows.rename(columns={"arm": "model"}), cells, ["model", "parameters"], "case"
            )
        if spec.task.talks:
            yield _explain_columns(spec)
            for foil in spec.evaluation.foils:
                scenes = spec.primary.split == "rare" and RARE_SCENES.get(foil)
                where = f", where {scenes}" if scenes else ""
                if scenes and foil == "color":
                    where += (
                        ". Naming the usual partner then looks the same as mixing the two "
                        "objects up"
                    )
                yield f"On {spec.primary.split} puzzles with {foil} foils{where}:"
                yield _talking_table(spec, talking_rows(study, foil))
        if spec.contrasts:
            each = [replace(self.compared, arms=arms) for arms in spec.contrasts]
            shown = {"gap, averaged over training": [gap_over_training(c).with_p for c in each]}
            if measures_bias(spec) and spec.primary.split == "rare":
                larger = [gap_beyond_common(compared).with_p for compared in each]
                shown["last gap, less that on common scenes"] = larger
            if RELATION_EXACT in spec.accuracies:
                through = [replace(compared, metric=RELATION_EXACT).gap.with_p for compared in each]
                shown["last gap, through a relation"] = through
            yield table(pd.DataFrame({"contrast": map(minus, spec.contrasts), **shown}))

    def numbers(self) -> dict[str, Any]:
        study, spec = self.study, self.study.spec
        found = super().numbers()
        if measures_bias(spec):
            found["bias"] = one_sided_rows(study)
        if spec.task.talks:
            rows = study.metrics[study.metrics["foil"] == spec.primary.foil]
            exact = rows.groupby(["arm", "split", "step"], sort=False)["exact"]
            found["accuracy"] = exact.mean(skipna=False).reset_index()
            found["talking"] = pd.concat(
                talking_rows(study, foil) for foil in spec.evaluation.foils
            )
        return found


def _beyond_last_score(compared: Comparison) -> Iterator[Claim]:
    """Yields what the last score hides: another story without relations, or over training."""
    if compared.study.spec.task.takes_questions:
        yield from _without_relations(compared)
    average = gap_over_training(compared)
    if average.side not in (0, compared.gap.side):
        ahead, behind = map(named, leader_first(compared.arms, average.side))
        yield Claim(f"Averaged over all of training, {ahead} is clearly ahead of {behind}.")


def _clear_on_other_splits(compared: Comparison) -> list[Comparison]:
    """Returns the same comparison on each other split where an arm is clearly ahead."""
    splits = (split for split in compared.study.spec.evaluation.splits if split != compared.split)
    return [other for split in splits if (other := replace(compared, split=split)).leader]


def _split_claim(compared: Comparison) -> Claim:
    return compared.claim(f"On {compared.split} scenes, {compared.scores()}.")


def _without_relations(compared: Comparison) -> Iterator[Claim]:
    """Yields a claim if the answers about colors and shapes tell another story than all answers."""
    wrong = replace(compared, metric="errors")
    if wrong.gap.side != -compared.gap.side:
        errors = " and ".join(f"{named(arm)} gets {wrong.score(arm)} wrong" for arm in wrong.arms)
        gap = "a clear gap" if wrong.gap.clear else "no clear gap"
        rare = measures_bias(wrong.study.spec) and wrong.split == "rare"
        if wrong.gap.clear and rare and gap_beyond_common(wrong).side != wrong.gap.side:
            gap += ", but not clearly larger than on common scenes"
        yield wrong.claim(f"Without the questions about relations, {errors}: {gap}.")


def gap_over_training(compared: Comparison) -> Estimate:
    """Estimates the gap averaged over training, which favors the arm that learns sooner."""
    paired = gap_curves(compared.curves, compared.arms)
    trained = paired[paired["step"] > compared.study.spec.start]
    return estimate(trained.groupby("seed")["value"].mean())


def one_sided_rows(study: Study) -> pd.DataFrame:
    """Returns the accuracy on common and on rare conjunctions, and their gap, with intervals."""
    primary = study.spec.primary
    common, rare = (
        select(study, "one_sided", split, primary.foil)
        .set_index(["step", "arm", "seed"])
        .xs(study.spec.readings[primary.reading])
        for split in ("common", "rare")
    )
    cases = {"common": common, "rare": rare, "gap": common - rare}
    return bands(pd.concat(cases, names=["case"]).reset_index(), ["arm", "case"])


def talking_rows(study: Study, foil: str) -> pd.DataFrame:
    """Returns a row for each arm of a study of models that talk, on the primary split.

    `_explain_columns` says what the columns mean.
    """
    spec = study.spec
    begin = spec.task_start
    exact, errors, usual = (
        select(study, metric, spec.primary.split, foil)
        for metric in ("exact", "errors", "usual_errors")
    )

    def usual_share(arm: str, since: int) -> float:
        """Returns the share of an arm's errors, from a step on, that name the usual partner."""
        usual_errors, all_errors = (
            curves["value"][(curves["arm"] == arm) & (curves["step"] >= since)].sum()
            for curves in (usual, errors)
        )
        return float(usual_errors / all_errors) if all_errors and spec.world.common else math.nan

    rows = []
    for arm in exact["arm"].unique():
        arm_rows = exact[exact["arm"] == arm]
        quarter = np.ceil(4 * (arm_rows["step"] - begin) / (spec.steps - begin)).astype(int)
        quarters = arm_rows["value"].groupby(quarter).mean(skipna=False)
        rows.append(
            {"foil": foil, "arm": arm}
            | dict(zip(BAND, mean_interval(by_seed(exact, arm, spec.steps)), strict=True))
            | RecoveryTime.of(exact, arm, begin)._asdict()
            | {"still_rising": quarters[4] - quarters.get(3, math.nan)}
            | {"errors": by_seed(errors, arm, spec.steps).mean(skipna=False)}
            | {
                "usual": usual_share(arm, spec.steps),
                "usual_throughout": usual_share(arm, begin + 1),
            }
        )
        if USUAL_RELATIONS in spec.accuracies:
            relations = select(study, USUAL_RELATIONS, spec.primary.split, foil)
            rows[-1][USUAL_RELATIONS] = by_seed(relations, arm, spec.steps).mean(skipna=False)
        if RELATION_EXACT in spec.accuracies:
            through = select(study, RELATION_EXACT, spec.primary.split, foil)
            band = mean_interval(by_seed(through, arm, spec.steps))
            rows[-1] |= zip(_THROUGH_BAND, band, strict=True)
    return pd.DataFrame(rows)


def _explain_columns(spec: StudySpec) -> str:
    usual = (
        " *Usual partner* is the share of errors that give a shape its usual color, or a color its "
        "usual shape; at the end, few errors may be left."
    )
    relation = (
        " *Usual relation* is the share of scenes whose two shapes are said to lie as they usually "
        "do, although they do not."
    )
    through = (
        " *Through a relation* is the share right at the end of questions such as “What color is "
        "the thing left of the red circle?” They count toward *Right*, and not toward *Errors*."
    )
    return (
        f"*Right* is the share of {spec.task.exact_unit} that are wholly true at the end, with its "
        f"95% interval. The wait for {RECOVERED:.0%} is the median over seeds, measured every "
        f"{spec.evaluation.every} steps. *Still rising* is the mean over the last quarter of "
        f"training, less that over the quarter before. *Errors* is the share of "
        f"{spec.task.errors_unit} that are wrong at the end."
        f"{usual if spec.world.common else ''}{relation if spec.world.arrangements else ''}"
        f"{through if RELATION_EXACT in spec.accuracies else ''}"
    )


def _talking_table(spec: StudySpec, rows: pd.DataFrame) -> str:
    shown = {
        "model": rows["arm"],
        "right": [share_in_band(*band) for band in rows[BAND].to_numpy()],
        f"steps to {RECOVERED:.0%}": [
            str(RecoveryTime(*w)) for w in rows[[*RecoveryTime._fields]].itertuples(index=False)
        ],
        "still rising, in points": [signed(100 * gain, 0) for gain in rows["still_rising"]],
        "errors": rows["errors"].map(percent),
    }
    if spec.world.common:
        shown["usual partner, at the end"] = rows["usual"].map(percent, na_action="ignore")
        shown["usual partner, throughout"] = rows["usual_throughout"].map(
            percent, na_action="ignore"
        )
    if USUAL_RELATIONS in rows:
        shown["usual relation, at the end"] = rows[USUAL_RELATIONS].map(percent)
    if RELATION_EXACT in rows:
        shown["through a relation"] = [share_in_band(*b) for b in rows[_THROUGH_BAND].to_numpy()]
    return table(pd.DataFrame(shown))
