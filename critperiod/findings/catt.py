"""Each claim of the CATT paper, beside our test of it and what the shipped studies found."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import pandas as pd

from critperiod import charts
from critperiod.analysis.curves import bands
from critperiod.analysis.notation import listed, percent
from critperiod.findings.bias import (
    at_equal_size,
    describe_equality,
    describe_rates,
    gap_beyond_common,
    gap_over_training,
    rates_differ,
    unclear_at_equal_size,
)
from critperiod.findings.comparison import Comparison
from critperiod.findings.dictionaries import NEGLIGIBLE, ZEROING_METHOD, DictionaryCost, in_points
from critperiod.findings.finding import Figure, Finding, plain, table
from critperiod.findings.more_data import MoreData
from critperiod.findings.provenance import BANDS, name_seeds, provenance
from critperiod.spec.task import USUAL_RELATIONS
from critperiod.store.study import Study
from critperiod.store.sweeps import Sweep

CAPTION, ANSWER = "confounded-caption", "confounded-answer"
RELATION, TRANSFER = "confounded-relation", "confounded-transfer"
GRAPH = "confounded-graph"
_MATCH, _PRETRAINING = "confounded", "confounded-pretraining"
# The studies that set CATT against a plain model, each with the title of its panel.
_PANELS = {
    CAPTION: "Captions: colors",
    RELATION: "Captions: relations",
    ANSWER: "Answers",
    GRAPH: "Answers: relations",
    TRANSFER: "After pre-training",
}
_METHOD = (
    "The claims are in our words, from a summary of the paper (Yang and others, 2021). A plain "
    "model is one without CATT. Scores are the share right at the end on rare scenes, which go "
    "against the bias, as means over seeds. “Not shown” means no clear gap in our tiny models, "
    "which says little of the paper's large ones."
)
_ANSWERS = {1: "Yes", 0: "Not shown", -1: "No"}


class CattOutcome(NamedTuple):
    """What our test of one claim found, with its scores and its gap as text."""

    side: int  # +1 if the claim clearly holds, −1 if its opposite does
    scores: str
    gap: str
    condition: str = ""  # follows the answer, as in "Yes, but …"


class StudyLoader(NamedTuple):
    """Opens studies and sweeps by name."""

    study: Callable[[str], Study]
    sweep: Callable[[str], Sweep]

    def compare(self, name: str, first: str, second: str, metric: str = "exact") -> Comparison:
        """Returns the primary comparison of a study, between these two arms."""
        return replace(Comparison.primary(self.study(name), metric), arms=(first, second))


def _both_scores(compared: Comparison) -> str:
    return " against ".join(map(compared.score, compared.arms))


def _says_usual_relation(loader: StudyLoader) -> CattOutcome:
    """Tests whether a biased captioner says the usual relation more than an unbiased one."""
    usual = loader.compare(RELATION, "plain", "plain-unbiased", metric=USUAL_RELATIONS)
    trained = usual.curves[usual.curves["step"] > 0].groupby("arm")["value"].mean()
    scores = (
        f"It does so for {percent(trained['plain'])} of rare scenes over training, and for "
        f"{usual.score('plain')} at the end. Without the bias: "
        f"{percent(trained['plain-unbiased'])} and {usual.score('plain-unbiased')}."
    )
    return CattOutcome(usual.gap.side, scores, usual.gap.with_p)


def _bias_survives_more_data(loader: StudyLoader) -> CattOutcome:
    """Tests whether the bias remains with the most examples, as with the fewest."""
    gain, few, many = MoreData(loader.sweep("confounded-examples")).gains["plain"]
    stronger = loader.compare(_PRETRAINING, "plain", "plain-unbiased")
    scores = (
        f"It goes from {few} to {many}. But a larger set also has more exceptions. With 99 usual "
        f"colors in 100, and ever new examples, it is at {stronger.score('plain')} after "
        f"{stronger.step:,} steps."
    )
    return CattOutcome(-1 if gain.clearly_above else 0, scores, gain.with_p)


def _catt_leads(name: str, loader: StudyLoader) -> CattOutcome:
    """Tests whether CATT ends ahead of the plain model in one study."""
    compared = loader.compare(name, "catt", "plain")
    scores = " ".join([f"{_both_scores(compared)}.", *map(plain, describe_rates(compared))])
    average = gap_over_training(compared)
    if equal := unclear_at_equal_size(compared):
        scores += (
            f" A plain model of CATT's {describe_equality(compared, equal)} gets "
            f"{equal.score(equal.arms[1])}, and is not clearly behind."
        )
    if average.side not in (0, compared.gap.side):
        scores += f" CATT learns {'sooner' if average.clearly_above else 'later'}"
        if (equal := at_equal_size(compared)) and gap_over_training(equal).side != average.side:
            scores += ", but not clearly so against a plain model as large"
        scores += "."
    condition = (
        ", but at unequal learning rates" if compared.leader and rates_differ(compared) else ""
    )
    return CattOutcome(compared.gap.side, scores, compared.gap.with_p, condition)


def _catt_beats_equal_size(loader: StudyLoader) -> CattOutcome:
    """Tests whether CATT ends ahead of a plain model as large, in all four studies."""
    studies = (loader.compare(name, "catt", "plain") for name in (CAPTION, RELATION, ANSWER, GRAPH))
    each = list(filter(None, map(at_equal_size, studies)))
    sides = {compared.gap.side for compared in each}
    gaps = "; ".join(compared.gap.with_p for compared in each)
    return CattOutcome(
        sides.pop() if len(sides) == 1 else 0, f"{listed(map(_both_scores, each))}.", gaps
    )


def _bias_survives_fine_tuning(loader: StudyLoader) -> CattOutcome:
    """Tests whether a bias from pre-training harms rare scenes more than common ones.

    A backbone that is just weaker would be behind on common scenes too.
    """
    rare = loader.compare(TRANSFER, "plain", "plain-unbiased")
    wrong = replace(rare, metric="errors")
    common = replace(wrong, split="common")
    beyond = gap_beyond_common(wrong)
    scores = (
        f"{_both_scores(rare)}. Of colors and shapes it gets {_both_scores(wrong)} wrong, and "
        f"on common scenes, where a bias would help, {_both_scores(common)}."
    )
    gap = (
        f"{rare.gap.with_p}; in errors about colors and shapes, {wrong.gap.with_p}; that less the "
        f"same on common scenes, {beyond.with_p}"
    )
    return CattOutcome(beyond.side if beyond.side == wrong.gap.side else 0, scores, gap)


# Each has the claim, our test in words, and the function that runs it.
_CLAIMS: list[tuple[str, str, Callable[[StudyLoader], CattOutcome]]] = [
    (
        "A model says the usual relation, in place of the one that it sees",
        "A plain captioner, after 99 training scenes in 100 had their shapes' usual arrangement",
        _says_usual_relation,
    ),
    (
        "The bias remains, however much biased data is added",
        "A plain captioner with 256 examples, and with 16,384, where 9 colors in 10 are usual",
        _bias_survives_more_data,
    ),
    (
        "CATT gives better captions",
        "CATT against a plain model, with a bias in colors",
        partial(_catt_leads, CAPTION),
    ),
    (
        "… with CATT in the image encoder too",
        "The same with an encoder, and a bias in relations",
        partial(_catt_leads, RELATION),
    ),
    (
        "CATT gives better answers",
        "CATT against a plain model, with a bias in colors",
        partial(_catt_leads, ANSWER),
    ),
    (
        "… also through a relation, with attention both ways",
        "The same among four objects, where the picture also reads the words",
        partial(_catt_leads, GRAPH),
    ),
    (
        "… and those gains come from its design",
        "Our own control: those four tests, against a plain model as large as CATT",
        _catt_beats_equal_size,
    ),
    (
        "A bias from pre-training misleads a model in a later task",
        "A plain model pre-trained with a bias against one without, both fine-tuned on 64 scenes",
        _bias_survives_fine_tuning,
    ),
    (
        "CATT helps after such pre-training",
        "CATT against a plain model, fine-tuned likewise",
        partial(_catt_leads, TRANSFER),
    ),
]


def describe_reliance(costs: Mapping[str, float | None]) -> Iterable[str]:
    """Yields what zeroing the dictionaries costs, from each test's cost by the test's title."""
    measured = {title: cost for title, cost in costs.items() if cost is not None}
    used = [
        f"{in_points(cost)} in “{title}”" for title, cost in measured.items() if cost >= NEGLIGIBLE
    ]
    if unused := len(measured) - len(used):
        tests = f"In {unused} of these {len(costs)} tests" if unused < len(costs) else "But here"
        yield (
            f"**{tests} CATT does not rely on its dictionaries**, the part that is meant to remove "
            "the bias: zeroing them costs its standard form less than a point. That leaves the "
            "idea largely untested."
        )
    if used:
        yield f"Zeroing CATT's dictionaries costs {listed(used)}."
    if missing := [f"“{title}”" for title in costs if title not in measured]:
        yield f"What zeroing the dictionaries costs is not measured for {listed(missing)}."


class CattClaims(Finding):
    """The table of the CATT paper's claims, with our test and our answer for each."""

    title = "Beside the CATT paper"

    def __init__(self, loader: StudyLoader) -> None:
        rows, sides = [], []
        for claim, test, find in _CLAIMS:
            side, scores, gap, condition = find(loader)
            rows.append((claim, test, f"**{_ANSWERS[side]}{condition}.** {scores}", gap))
            sides.append(side)
        self.rows = pd.DataFrame(rows, columns=["The paper claims", "Our test", "We found", "Gap"])
        self.compared = [loader.compare(name, "plain", "catt") for name in _PANELS]
        catt_first = [loader.compare(name, "catt", "plain") for name in _PANELS]
        wins = [each for each in catt_first if each.leader == "catt"]
        self.sentence = (
            "In our tiny models, causal attention does not clearly beat a plain model on scenes "
            "that go against the bias."
        )
        if wins:
            equal_sizes = filter(None, map(at_equal_size, catt_first))
            fair = any(each.leader == "catt" for each in equal_sizes)
            self.sentence = (
                f"In our tiny models, causal attention beats a plain model in {len(wins)} of "
                f"{len(_PANELS)} tests{'' if fair else ', but never one of its own size'}."
            )
        self._loader = loader
        self._notes_on_scores = (
            f"Our {len(rows)} tests of its paper's claims come out {sides.count(1)} for, "
            f"{sides.count(-1)} against and {sides.count(0)} undecided.",
            *(
                f"In the test “{_PANELS[each.study.name]}”, {rates}"
                for each in wins
                for rates in describe_rates(each)
            ),
        )

    @cached_property
    def zeroed(self) -> dict[str, DictionaryCost]:
        """What zeroing the dictionaries costs, by study. Finding that runs the models."""
        return {name: DictionaryCost(self._loader.study(name)) for name in (_MATCH, *_PANELS)}

    @cached_property
    def notes(self) -> Sequence[str]:  # type: ignore[override]
        zeroed_seeds = (seed for name in _PANELS for seed in self.zeroed[name].rows["seed"])
        return (
            *self._notes_on_scores,
            *describe_reliance(
                {title: self.zeroed[name].cost("catt") for name, title in _PANELS.items()}
            ),
            f"The zeroing is tried where weights are stored: on {name_seeds(zeroed_seeds)}.",
        )

    def figures(self) -> Iterable[Figure]:
        panels = []
        for each in self.compared:
            curves = each.measure.only(each.arms).values
            last = curves[curves["step"] == each.step]
            panels.append(bands(last, ["arm", "step"]).assign(**each.measure.about))
        rows = pd.concat(panels, ignore_index=True)
        drawn = charts.arms.with_labels_and_colors(rows, self.compared[0].study.spec.arms)
        drawn["panel"] = rows["study"].map(_PANELS)
        chart = charts.arms.mean_panels(drawn, "Right on rare scenes", share=True)
        sources = " ".join(provenance(each.study, each.seeds, each.step) for each in self.compared)
        caption = f"Exact score at the end of training, panel by panel. {sources} {BANDS}"
        yield Figure(chart, rows, "catt", caption)

    def details(self) -> Iterable[str]:
        yield _METHOD
        yield "Paired gaps with 95% intervals, uncorrected. A gap that is not clear may be real."
        yield table(self.rows.drop(columns="Our test"))
        summaries = {name: each.summary() for name, each in self.zeroed.items()}
        yield ZEROING_METHOD
        yield table(pd.concat(summaries, names=["study"]).reset_index(level=0))
