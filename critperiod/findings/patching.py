"""Can one arm rescue the other? A causal test's patches, and its transplants of whole parts."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import pandas as pd

from critperiod import charts
from critperiod.analysis.curves import BAND
from critperiod.analysis.mechanism import CausalAnalysis, Effect
from critperiod.analysis.notation import decimal, listed, percent
from critperiod.analysis.paired import MIN_PAIRS, estimate, mean_interval
from critperiod.charts.names import METRIC_TITLES, arm_label, part_label
from critperiod.findings.comparison import name_puzzles
from critperiod.findings.finding import (
    Figure,
    Finding,
    bullets,
    capitalized,
    headline,
    moment,
    named,
    plain,
    table,
)
from critperiod.findings.provenance import BANDS, name_seeds, provenance, sourced
from critperiod.spec.model import EVERY_PART
from critperiod.store.records import CausalResult, Transplants
from critperiod.store.study import Study

if TYPE_CHECKING:
    from critperiod.charts.style import Chart, Layouts

ENOUGH_SHARE = 0.5  # of a clear gap, which a transfer must close to be said to work

ALIGNED_NOTE = (
    "An aligned patch is fitted to reproduce the recipient's own activations. It shows how much "
    "the two models share, and can hardly add what the recipient lacks."
)
# What a transfer lends, by its condition and by whether it takes every layer.
_LENT = {
    ("donor", True): "all that {} sees",
    ("donor", False): "what {} sees in one layer",
    ("aligned", True): "an aligned copy of what {} sees",
    ("aligned", False): "one aligned layer of {}",
    ("transplant", False): "some weights of {}",
}
# Saved tables keep the field's names for these controls.
_PLAIN_LABELS = {
    "Same arm, other seed": "Same twin, other seed",
    "Norm-matched noise": "Random noise of the same size",
}
_NOT_SHOWN = "is not shown to close"
_UNMEASURED = "No seed has a score for {donor} and {recipient}."
_TOO_FEW = "There are too few seeds to tell whether {donor} can rescue {recipient}."
_PATCH_VERSUS_CONTROL = {
    -1: "does clearly worse than",
    0: "does not clearly differ from",
    1: "clearly beats",
}


class _CausalFinding(Finding):
    """What the findings on one causal test share: its arms, moment, seeds and kind of figure."""

    def __init__(self, study: Study, result: CausalResult) -> None:
        spec, test = study.spec, result.test
        self.study, self.result, self.test = study, result, test
        self.donor, self.recipient = named(test.donor), named(test.recipient)
        self.step = spec.readings[test.reading]
        self.seeds = _undiverged_seeds(study, result)
        self.when = moment(spec.readings, self.step)
        self.puzzles = name_puzzles(spec.primary.split, spec.primary.foil)
        self.title = (
            f"{arm_label(test.donor)} into {arm_label(test.recipient)}, end of {test.reading}"
        )

    def _headline(self, wording: str) -> str:
        """Fills in a wording's {donor}, {recipient} and {when}, with plainer words if need be."""
        names = {"donor": self.donor, "recipient": self.recipient}
        roles = {"donor": "the donor", "recipient": "its twin"}
        fillings = (names, self.when), (roles, self.when), (roles, "here")
        return headline(
            *(capitalized(wording.format(when=when, **arms)) for arms, when in fillings)
        )

    def _bars(
        self, donor: pd.Series, intact: pd.Series, changed: dict[str, pd.Series]
    ) -> pd.DataFrame:
        """Returns a bar for the donor, the untouched recipient, and each changed recipient."""
        test = self.test
        styles = charts.style.arm_styles(self.study.spec.arms)
        bars = [
            (f"{arm_label(test.donor)}, the donor", styles[test.donor].color, donor),
            (f"{arm_label(test.recipient)}, untouched", styles[test.recipient].color, intact),
        ]
        for label, scores in changed.items():
            color = charts.style.MUTED if label.startswith("Control") else charts.style.ACCENT
            bars.append((label, color, scores))
        rows = [(label, color, *mean_interval(scores)) for label, color, scores in bars]
        return pd.DataFrame(rows, columns=["label", "color", *BAND])

    def _figure(self, chart: "Chart | Layouts", rows: pd.DataFrame, name: str, note: str) -> Figure:
        """Adds a name, a caption and source columns to a chart and its rows."""
        test = self.test
        split, foil = self.study.spec.primary.split, self.study.spec.primary.foil
        source = provenance(self.study, self.seeds, self.step, split=split, foil=foil)
        arms = f"{arm_label(test.donor)} into {arm_label(test.recipient)}"
        rows = rows.drop(columns="color", errors="ignore")
        numbers = sourced(rows, self.study, split=split, foil=foil, arms=arms, step=self.step)
        name = f"{name}-{test.reading}-{test.donor}-into-{test.recipient}"
        return Figure(chart, numbers, name, f"{arms}. {source} {note}")


class Patching(_CausalFinding):
    """Whether the donor's activations or weights restore the recipient, beside the controls."""

    def __init__(self, study: Study, result: CausalResult) -> None:
        super().__init__(study, result)
        self.text, self.margin = CausalAnalysis(result, "text"), CausalAnalysis(result, "margin")
        parts = result.transplants
        self.transplant = Transplant(study, result, parts) if parts else None
        self.gaps = [each for each in (self.text, self.margin) if each.gap.clear]
        # The headline tells of the best transfer, or of the declared one if there is no clear gap.
        shares = [effect.share or 0 for effect in self.gaps[0].transfers] if self.gaps else [0.0]
        self._featured = shares.index(max(shares))
        self.featured = self.text.transfers[self._featured]
        self.sentence = self._headline(self._wording())
        self.notes = list(self._notes()) if self.margin.gap.pairs else []

    def _wording(self) -> str:
        text, featured = self.text, self.featured
        if self.margin.gap.pairs < MIN_PAIRS:
            return _TOO_FEW if self.margin.gap.pairs else _UNMEASURED
        if not self.gaps:
            return (
                "{when}, there is no clear gap between {donor} and {recipient}, so there may be "
                "nothing to rescue."
            )
        if not text.gap.clear and featured.change.clearly_below:
            return (
                "{when}, {donor} is the surer one in the seeds tested, but even the best transfer "
                "makes {recipient} pass fewer puzzles."
            )
        if not text.gap.clear:
            closes = "closes" if _works(self.margin.transfers[self._featured]) else _NOT_SHOWN
            return (
                "{when}, {donor} and {recipient} differ clearly only in confidence. The best "
                f"transfer {closes} half of that gap."
            )
        before, after = percent(text.intact.mean()), percent(featured.scores.mean())
        if not _works(featured):
            return (
                f"Even the best transfer {_NOT_SHOWN} half the gap: {{recipient}} passes {after} "
                f"of {self.puzzles} instead of {before}."
            )
        lent = _LENT[featured.condition, featured.layer is None].format("{donor}")
        return (
            f"{{when}}, {{recipient}} passes {before} of {self.puzzles}. Given {lent}, it passes "
            f"{after}."
        )

    def _notes(self) -> Iterator[str]:
        declared = self.text.transfers[0]
        if not self.gaps:
            yield (
                f"Given what {self.donor} sees in layer {declared.layer}, {self.recipient} passes "
                f"{percent(declared.scores.mean())} instead of {percent(self.text.intact.mean())}."
            )
            return
        confidence = self.margin.transfers[self._featured]
        if len(self.gaps) == 2 and _works(self.featured) != _works(confidence):
            yield (
                "It grows surer, like the donor, but its choices lag behind."
                if _works(confidence)
                else "It now chooses more like the donor, but stays less sure of its choices."
            )
        yield (
            f"We tried five ways to give {self.recipient} the outputs or the weights of "
            f"{self.donor}, and this one did best. The evidence below has all five."
        )

    def figures(self) -> Iterable[Figure]:
        def shown(found: CausalAnalysis) -> list[Effect]:
            featured_first = dict.fromkeys((self._featured, 0))
            return [*(found.transfers[index] for index in featured_first), *found.empty_controls]

        note = f"The controls put something useless into layer {self.result.layer}."
        yield self._rescue_figure(shown(self.text), shown(self.margin), "rescue", note)

    def _rescue_figure(
        self, on_text: list[Effect], on_margin: list[Effect], name: str, note: str
    ) -> Figure:
        """Draws the puzzles passed beside the margin, under each of the given effects."""

        def bars(found: CausalAnalysis, effects: list[Effect]) -> pd.DataFrame:
            changed = {self._bar_label(each): each.scores for each in effects}
            return self._bars(found.donor, found.intact, changed).assign(metric=found.metric)

        text, margin = bars(self.text, on_text), bars(self.margin, on_margin)
        chart = charts.arms.side_by_side(
            charts.arms.share_bars(text, f"Choices: {METRIC_TITLES['text'].lower()}"),
            charts.arms.value_bars(margin, "Confidence: margin", margin["mean"].map(decimal)),
        )
        note = f"All but the first bar are {arm_label(self.test.recipient)}. {note} {BANDS}"
        return self._figure(chart, pd.concat([text, margin]), name, note)

    def _bar_label(self, effect: Effect) -> str:
        if effect.kind == "transfer" and effect.condition == "donor":
            where = "every layer" if effect.layer is None else f"layer {effect.layer}"
            return f"Given what {arm_label(self.test.donor)} sees in {where}"
        return _label(effect.kind, effect.label)

    def details(self) -> Iterable[str]:
        chose = name_seeds(row.seed for row in self.result.discovery)
        yield f"Layer {self.result.layer} was chosen on {chose}, and tested on the others."
        if self.margin.gap.pairs:
            alone = [self.text.transfers[0], *self.text.other_layers]
            yield (
                f"The donor's layers, one at a time, give {_score_range(alone)}. The controls that "
                f"carry nothing useful give {_score_range(self.text.empty_controls)}. Patching all "
                "layers hands over all that the donor saw of the picture."
            )
        yield bullets(self._conclusions())
        rows = [
            {
                "edit": _label(margin.kind, margin.label),
                "change in puzzles passed": text.change.with_p,
                "change in margin": margin.change.with_p,
                "shares of the gaps": f"{_share(text)} / {_share(margin)}",
                "R²": "" if margin.r2 is None else decimal(margin.r2),
            }
            for text, margin in zip(self.text.effects, self.margin.effects, strict=True)
        ]
        yield from (table(pd.DataFrame(rows)), ALIGNED_NOTE)

    def _conclusions(self) -> list[str]:
        lines = []
        for found in (self.margin, self.text):
            metric = METRIC_TITLES[found.metric].lower()
            drops = found.ablations
            versus_controls = [
                f" It {words} these controls: {'; '.join(map(_control_with_p, controls))}."
                for side, words in _PATCH_VERSUS_CONTROL.items()
                if (controls := found.controls_where(side)) and found.gap.pairs >= MIN_PAIRS
            ]
            lines += [
                f"In {metric}, {self.donor} leads {self.recipient} by {found.gap.with_p}. "
                f"Switching the layer off changes them by {drops[self.test.donor]} and "
                f"{drops[self.test.recipient]}, a difference of {found.ablation_gap.with_p}.",
                f"Patching the layer changes the {metric} by {found.transfers[0].change.with_p}."
                + "".join(versus_controls),
            ]
        return lines

    def detail_figures(self) -> Iterable[Figure]:
        every = self.text.effects, self.margin.effects
        yield self._rescue_figure(*every, "transfers", "Every transfer and control.")
        rows = self.margin.table().assign(metric="margin")
        labels = list(map(_label, rows["kind"], rows["label"]))
        declared = rows.index == rows["kind"].tolist().index("transfer")
        chart = charts.rows.forest_chart(rows.assign(label=labels, primary=declared), "Margin")
        yield self._figure(
            chart,
            rows,
            "causal",
            f"On puzzles that had no part in choosing the layer. {charts.rows.LEGEND}",
        )

    def numbers(self) -> dict[str, Any]:
        found = self.test.model_dump() | {
            "step": self.step,
            "layer": self.result.layer,
            "discovery_seeds": sorted({row.seed for row in self.result.discovery}),
            "confirmation_seeds": sorted({row.seed for row in self.result.confirmation}),
            "gap": asdict(self.margin.gap),
            "effects": self.margin.table(),
            "text": {"gap": asdict(self.text.gap), "effects": self.text.table()},
            "conclusions": list(map(plain, [str(self), *self._conclusions()])),
            "transplants": self.transplant.summary() if self.transplant else None,
        }
        return {"mechanism": [found]}


def patchings(study: Study) -> list[Patching]:
    """Returns a finding for each of a study's causal tests."""
    return [Patching(study, result) for result in study.causal_results]


def _undiverged_seeds(study: Study, result: CausalResult) -> set[int]:
    diverged = {run.seed for run, record in study.runs.items() if record.diverged}
    return {row.seed for row in result.confirmation} - diverged


def _works(transfer: Effect) -> bool:
    """Returns whether a transfer has a clear effect, and closes enough of the gap."""
    return (transfer.share or 0) >= ENOUGH_SHARE and transfer.change.clear


def _score_range(effects: Iterable[Effect]) -> str:
    """Writes the lowest and the highest mean score, such as "9% to 14%"."""
    means = sorted(effect.scores.mean() for effect in effects)
    return " to ".join(dict.fromkeys(map(percent, (means[0], means[-1]))))


def _label(kind: str, label: str) -> str:
    label = _PLAIN_LABELS.get(label, label)
    return f"Control: {label.lower()}" if kind == "control" else label


def _share(effect: Effect) -> str:
    return "–" if effect.share is None else f"{effect.share:z.0%}".replace("-", "−")


def _control_with_p(control: Effect) -> str:
    assert control.patch_minus_this  # every control has it
    label = _PLAIN_LABELS.get(control.label, control.label)
    return f"{label.lower()} ({control.patch_minus_this.p_text})"


class Transplant(_CausalFinding):
    """The recipient with the one or two parts of the donor that other seeds chose."""

    def __init__(self, study: Study, result: CausalResult, found: Transplants) -> None:
        super().__init__(study, result)
        self.title = f"Transplants: {self.title}"
        self.parts = found.parts
        rows = pd.DataFrame(row.model_dump() for row in found.confirmation)
        self.scores = scores = rows.pivot(index="seed", columns="condition", values="text")
        chosen = scores["+".join(found.parts)]
        parts = listed(map(part_label, found.parts))
        self.changed = {f"The donor's {part_label(part)}": scores[part] for part in found.parts}
        self.chosen = f"The donor's {parts}"
        self.changed |= {self.chosen: chosen}
        self.changed |= {"Control: the same from another seed": scores["other-seed"]}
        self.beyond_control = estimate(chosen - scores["other-seed"])
        means = scores.mean()
        before, after = percent(means["intact"]), percent(chosen.mean())
        copied = "one part" if len(found.parts) == 1 else "two parts"
        if len(self.seeds) < MIN_PAIRS:
            wording = _TOO_FEW if self.seeds else _UNMEASURED
        elif estimate(chosen - scores["intact"]).clear:
            wording = (
                f"{{when}}, {{recipient}} passes {before} of {self.puzzles}. With {copied} of "
                f"{{donor}} copied in, it passes {after}."
            )
        else:
            wording = (
                f"Copying in {copied} of {{donor}} makes no clear difference: {{recipient}} passes "
                f"{after} of {self.puzzles} instead of {before}."
            )
        self.sentence = self._headline(wording)
        same = "" if self.beyond_control.clear else ", which is not clearly different"
        self.notes = [
            f"{self.recipient} takes the donor's {parts}.",
            f"The same from another seed gives {percent(means['other-seed'])}{same}.",
        ]
        if not self.seeds:
            self.notes = []

    def figures(self) -> Iterable[Figure]:
        rows = self._bars(self.scores[EVERY_PART], self.scores["intact"], self.changed)
        chart = charts.arms.share_bars(rows, METRIC_TITLES["text"])
        note = f"Other seeds chose the parts. {BANDS}"
        yield self._figure(chart, rows.assign(metric="text"), "transplants", note)

    def details(self) -> Iterable[str]:
        intact = self.scores["intact"]
        yield bullets(
            f"{label}: {percent(scores.mean())}, a change of {estimate(scores - intact).with_p}."
            for label, scores in self.changed.items()
        )
        yield f"The twin's parts differ from the other seed's by {self.beyond_control.with_p}."

    def summary(self) -> dict[str, Any]:
        """Returns its part of the JSON, which stands inside that of its `Patching`."""
        tried = self.changed | {"The whole donor": self.scores[EVERY_PART]}
        effects = [
            {"label": label, "text": scores.mean(), "primary": label == self.chosen}
            | asdict(estimate(scores - self.scores["intact"]))
            for label, scores in tried.items()
        ]
        return {"parts": self.parts, "effects": effects, "conclusion": plain(str(self))}
