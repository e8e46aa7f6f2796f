"""Can one arm rescue the other? A causal test's patches, and its transplants of whole parts."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import pandas as pd

from critperiod import charts
from critperiod.analysis.curves import BAND
from critperiod.analysis.mechanism import CausalAnalysis, Effect
from critperiod.analysis.notation import decimal, listed, percent
from critperiod.analysis.paired import MIN_PAIRS, estimate, mean_interval
from critperiod.charts.names import METRIC_TITLES, arm_label, part_label
from critperiod.findings.comparison import describe_test
from critperiod.findings.finding import Figure, Finding, bullets, moment, named, plain, table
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
# By whether the best transfer works on the text score, and on the margin.
_STORIES = {
    (True, True): "A transfer restores both the choices and the confidence",
    (True, False): "A transfer restores the choices, not the confidence",
    (False, True): "A transfer restores the confidence, not the choices",
    (False, False): "No transfer is shown to close half of the gap",
}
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
        self.unmeasured = f"No seed has a score for {self.donor} and {self.recipient}."
        self.when = moment(spec.readings, self.step)
        self.scope = (
            f"{describe_test(spec.primary.split, spec.primary.foil)}, {name_seeds(self.seeds)}"
        )
        self.title = (
            f"{arm_label(test.donor)} into {arm_label(test.recipient)}, end of {test.reading}"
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
        text, margin, layer = self.text, self.margin, result.layer
        story, best = _story(text, margin)
        choices = _describe_transfer(text, best, percent)
        confidence = _describe_transfer(margin, best, decimal)
        self.sentence = (
            f"{story}: {self.when}, {'the best of five' if best else 'the declared test'} "
            f"({text.transfers[best].label.lower()}) takes the text score of {self.recipient} "
            f"{choices} for {self.donor}, and its margin {confidence} ({self.scope})."
        )
        alone = [text.transfers[0], *text.other_layers]
        self.notes = [
            f"The donor's layers, one at a time, give {_score_range(alone)}. The controls, "
            f"which carry nothing useful into layer {layer}, give "
            f"{_score_range(text.empty_controls)}."
        ]
        if not margin.gap.pairs:
            self.sentence, self.notes = self.unmeasured, []
        elif "all layers" in text.transfers[best].label:
            self.notes.append("Patching all layers hands over all that the donor saw of the image.")

    def figures(self) -> Iterable[Figure]:
        def bars(found: CausalAnalysis) -> pd.DataFrame:
            changed = {_label(each.kind, each.label): each.scores for each in found.effects}
            return self._bars(found.donor, found.intact, changed).assign(metric=found.metric)

        text, margin = bars(self.text), bars(self.margin)
        margins = charts.arms.value_bars(
            margin, "Margin: the confidence", margin["mean"].map(decimal), 12
        )
        chart = charts.arms.side_by_side(
            charts.arms.share_bars(text, "Text score: the choices", 12), margins
        )
        note = f"All but the first bar are the recipient. {BANDS}"
        yield self._figure(chart, pd.concat([text, margin]), "rescue", note)

    def details(self) -> Iterable[str]:
        chose = name_seeds(row.seed for row in self.result.discovery)
        yield f"Layer {self.result.layer} was chosen on {chose}, and tested on the others."
        yield bullets(self._conclusions())
        rows = [
            {
                "edit": _label(margin.kind, margin.label),
                "change in text score": text.change.with_p,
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
                f"In {metric}, {self.donor} leads {self.recipient} by {found.gap.with_p}. Zeroing "
                f"the layer changes them by {drops[self.test.donor]} and "
                f"{drops[self.test.recipient]}, a difference of {found.ablation_gap.with_p}.",
                f"Patching the layer changes the {metric} by {found.transfers[0].change.with_p}."
                + "".join(versus_controls),
            ]
        return lines

    def detail_figures(self) -> Iterable[Figure]:
        rows = self.margin.table().assign(metric="margin")
        labels = list(map(_label, rows["kind"], rows["label"]))
        declared = rows.index == rows["kind"].tolist().index("transfer")
        chart = charts.rows.forest_chart(rows.assign(label=labels, primary=declared), "Margin")
        yield self._figure(chart, rows, "causal", f"A held set of groups. {charts.rows.LEGEND}")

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


def _story(text: CausalAnalysis, margin: CausalAnalysis) -> tuple[str, int]:
    """Returns the opening of the sentence, and the index of the transfer that it tells of.

    That is the best transfer, or the declared one if there is no clear gap.
    """
    if margin.gap.pairs < MIN_PAIRS:
        return f"Too few seeds are left for a test, which takes {MIN_PAIRS}", 0
    with_gap = [each for each in (text, margin) if each.gap.clear]
    if not with_gap:
        return "With no clear gap, there may be nothing to rescue", 0
    shares = [effect.share or 0 for effect in with_gap[0].transfers]
    best = shares.index(max(shares))
    if len(with_gap) == 2:
        return _STORIES[_works(text.transfers[best]), _works(margin.transfers[best])], best
    half = "closes" if _works(with_gap[0].transfers[best]) else "is not shown to close"
    only = METRIC_TITLES[with_gap[0].metric].lower()
    return f"Only the {only} has a clear gap, and a transfer {half} half of it", best


def _describe_transfer(found: CausalAnalysis, transfer: int, write: Callable[[float], str]) -> str:
    """Writes the recipient's score before and after a transfer, beside the donor's."""
    scores = found.intact, found.transfers[transfer].scores, found.donor
    return "from {} to {}, beside {}".format(*(write(each.mean()) for each in scores))


def _works(transfer: Effect) -> bool:
    """Returns whether a transfer has a clear effect, and closes enough of the gap."""
    return (transfer.share or 0) >= ENOUGH_SHARE and transfer.change.clear


def _score_range(effects: Iterable[Effect]) -> str:
    """Writes the lowest and the highest mean score, such as "9% to 14%"."""
    means = sorted(effect.scores.mean() for effect in effects)
    return " to ".join(dict.fromkeys(map(percent, (means[0], means[-1]))))


def _label(kind: str, label: str) -> str:
    return f"Control: {label.lower()}" if kind == "control" else label


def _share(effect: Effect) -> str:
    return "–" if effect.share is None else f"{effect.share:z.0%}".replace("-", "−")


def _control_with_p(control: Effect) -> str:
    assert control.patch_minus_this  # every control has it
    return f"{control.label.lower()} ({control.patch_minus_this.p_text})"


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
        clear = estimate(chosen - scores["intact"]).clear
        self.sentence = (
            f"With the {parts} of {self.donor}, {self.recipient} goes from "
            f"{percent(means['intact'])} to {percent(chosen.mean())} {self.when}"
            f"{'' if clear else ', no clear change'}, beside {percent(means[EVERY_PART])} for the "
            f"donor (text score on {self.scope})."
        )
        same = "" if self.beyond_control.clear else ", which is not clearly different"
        self.notes = [f"The same from another seed gives {percent(means['other-seed'])}{same}."]
        if not self.seeds:
            self.sentence, self.notes = self.unmeasured, []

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
