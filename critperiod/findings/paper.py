"""What the paper published, kept apart from anything measured here, and set beside ours."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import pandas as pd

from critperiod import charts
from critperiod.analysis.mechanism import CausalAnalysis
from critperiod.analysis.notation import listed, percent
from critperiod.analysis.paired import Estimate
from critperiod.errors import CritperiodError
from critperiod.findings.comparison import Comparison
from critperiod.findings.finding import Figure, Finding, table
from critperiod.findings.provenance import describe_flags
from critperiod.spec.files import changed_fields, load_spec
from critperiod.store.catalog import is_shipped
from critperiod.store.study import Study

TITLE = "A Critical Period for Compositional Visual Grounding?"
# Early − Late, held-out margin at the end of the tail, at a constant learning rate.
PUBLISHED = {"delta": -0.121, "low": -0.363, "high": 0.123, "p": 0.398}
_PUBLISHED = "{delta:+.3f} [{low:+.3f}, {high:+.3f}], p = {p}".format(**PUBLISHED).replace("-", "−")

ENOUGH_SEEDS = 8  # leaves a causal test the six that a p under 0.05 needs

OurResult = tuple[str, bool]  # what we found, and whether it agrees


def is_papers_design(study: Study) -> bool:
    """Returns whether a study has the design of `paper`, whatever its name and seeds.

    Only such a study is set beside the published result.
    """
    return not changed_fields(study.spec, load_spec("paper"))


def limits(study: Study | None = None) -> Iterable[str]:
    """Yields what one study cannot claim; without one, what the shipped studies cannot."""
    if not study or is_papers_design(study):
        yield (
            "The study `paper` is a reconstruction from a summary of the paper, not an independent "
            "replication. Its recipe was chosen because the paper's pattern appears under it."
        )
        yield (
            "Its shipped models never learn the relation word: they tie the order of a caption's "
            "words to position. Those of `relations` do learn it."
        )
        yield "The paper's margin formula and scale are unknown, so only directions compare."
    if not study or is_shipped(study.folder):
        yield (
            "The head-start, deprivation and closed-window studies were designed to show their "
            "effects. They show that the method can detect one, not that such effects are common."
        )
    yield (
        "A critical period is a gap that more of the same training does not close, as far as the "
        "extension shows. A gap that is not clear may still be real."
    )
    yield "Nothing here speaks of biological maturation, children, or large pretrained models."


def _gap(ours: Comparison, reading: str, metric: str = "margin", contrast: int = 0) -> Estimate:
    """Estimates the gap of the contrast at this position, at a reading."""
    spec = ours.study.spec
    return (
        replace(ours, arms=spec.contrasts[contrast], metric=metric).at(spec.readings[reading]).gap
    )


def _no_early_lead(ours: Comparison) -> OurResult:
    gap = _gap(ours, "tail")
    return f"Early − Late: {gap}, {gap.evidence}", not gap.clearly_above


def _late_leads(ours: Comparison) -> OurResult:
    gap = _gap(ours, "blocks")
    return f"Early − Late: {gap.with_p}", gap.clearly_below


def _tail_erases(ours: Comparison) -> OurResult:
    before, after = _gap(ours, "blocks"), _gap(ours, "tail")
    if not before.clearly_below:
        return "Late has no clear lead to erase", False
    left = after.largest_magnitude / abs(before.delta)
    if left > 1 / 4 and after.delta > 0:
        return f"Late's lead is gone, but Early may now have one: {after}", False
    return f"At most {left:.0%} of it is left, by the interval", left <= 1 / 4


def _no_onset_leads(ours: Comparison) -> OurResult:
    leads = [_gap(ours, "tail", contrast=index) for index in range(len(ours.study.spec.contrasts))]
    clear = sum(lead.clearly_above for lead in leads)
    found = f"{clear} of {len(leads)} earlier onsets clearly beat the last"
    return f"{found}; first − last: {leads[0].with_p}", not clear


def _group_disagrees(ours: Comparison) -> OurResult:
    group, margin = _gap(ours, "tail", "group"), _gap(ours, "tail")
    opposite = group.delta * margin.delta < 0
    doubt = "" if group.clear or margin.clear else ", though neither gap is clear"
    side = "against" if opposite else "with"
    return f"Group gap {group}: {side} the margin's sign{doubt}", opposite


def _papers_test(ours: Comparison) -> CausalAnalysis:
    """Returns the study's first causal test, on the margin, as the paper ran it."""
    if not ours.study.causal_results:
        raise CritperiodError(f"{ours.study.name} has no causal test")
    return CausalAnalysis(ours.study.causal_results[0], "margin")


def _ablation_alike(ours: Comparison) -> OurResult:
    margin = _papers_test(ours).ablation_gap
    text = CausalAnalysis(ours.study.causal_results[0], "text").ablation_gap
    found = f"Effect on Early − effect on Late: {margin.with_p}. In puzzles passed: {text.with_p}"
    return found, not margin.clear


def _patch_fails(ours: Comparison) -> OurResult:
    test = _papers_test(ours)
    worse, unclear = (len(test.controls_where(side)) for side in (-1, 0))
    no_gap = "" if test.gap.clear else " But there is no clear gap to close."
    after_blocks = CausalAnalysis(ours.study.causal_results[1], "text")
    return (
        f"Change {test.transfers[0].change.with_p}; {worse + unclear} of {len(test.controls)} "
        f"controls unbeaten, and {worse} clearly better than the patch.{no_gap} "
        f"After the blocks, Late's layer takes Early's puzzles passed from "
        f"{percent(after_blocks.intact.mean())} to "
        f"{percent(after_blocks.transfers[0].scores.mean())}, a change of "
        f"{after_blocks.transfers[0].change.with_p}",
        worse + unclear > 0,
    )


# (the paper's finding, our study, the comparison, was our recipe chosen to show it?)
_FINDINGS: list[tuple[str, str, Callable[[Comparison], OurResult], bool]] = [
    ("No early advantage after the tail", "paper", _no_early_lead, True),
    ("Right after the blocks, Late is far ahead", "paper", _late_leads, True),
    ("The tail erases that gap", "paper", _tail_erases, True),
    ("No early advantage with a cosine rate", "paper-cosine", _no_early_lead, False),
    ("No early advantage with reversed blocks", "paper-reversed", _no_early_lead, False),
    ("No early advantage over onsets", "paper-onset", _no_onset_leads, False),
    ("The group score disagrees with the margin", "paper", _group_disagrees, False),
    (
        "Switching off a layer does not hit Early and Late differently",
        "paper",
        _ablation_alike,
        False,
    ),
    ("Patching Early into Late does not beat its controls", "paper", _patch_fails, False),
]
_CAUSAL = (_ablation_alike, _patch_fails)

# What `paper` tests is tested again by `relations`, whose models learn the relation word.
FIRST_RECIPE = "First recipe"
_SECOND_RECIPE = {foil: f"“Left of” learned, {foil} puzzles" for foil in ("color", "relation")}


def _check(
    load: Callable[[str], Study], name: str, foil: str, compare: Callable[[Comparison], OurResult]
) -> tuple[str, str]:
    """Returns what a study shows of one finding on one foil, and whether that agrees, in words."""
    try:
        study = load(name)
        if len(study.seeds) < ENOUGH_SEEDS:
            raise CritperiodError(f"it takes {ENOUGH_SEEDS} seeds")
        ours, agrees = compare(replace(Comparison.primary(study, "margin"), foil=foil))
    except CritperiodError as error:
        return f"Not available: {error}", "?"
    answer = "yes" if agrees else "no"
    if study.flagged:
        flags = f"{describe_flags(study.flagged)} They are included."
        return f"{ours}. {flags}", f"{answer}, with flagged runs"
    return ours, answer


class BesideThePaper(Finding):
    """The table of the paper's findings beside ours, under both of our recipes.

    `load` opens a study by name. One that will not open leaves its rows unanswered.

    Attributes:
        rows: Each of the paper's findings under each recipe that tests it, with our numbers.
        answers: A row for each finding, with a yes or a no for each recipe.
    """

    title = "Beside the paper"

    def __init__(self, load: Callable[[str], Study]) -> None:
        rows = []
        for claim, name, compare, chosen in _FINDINGS:
            rows.append((claim, FIRST_RECIPE, *_check(load, name, "color", compare), chosen))
            # The causal test of `relations` was run on its own foil only.
            foils = ("relation",) if compare in _CAUSAL else _SECOND_RECIPE
            for foil in foils if name == "paper" else ():
                found = _check(load, "relations", foil, compare)
                rows.append((claim, _SECOND_RECIPE[foil], *found, False))
        claim, chosen_for = "The paper found", "Recipe chosen for it"
        columns = [claim, "Recipe", "We found (on our scale)", "Agrees", chosen_for]
        self.rows = pd.DataFrame(rows, columns=columns)
        self.is_complete = "?" not in set(self.rows["Agrees"])
        self.rows[chosen_for] = self.rows[chosen_for].map({True: "yes", False: "no"})
        tuned = self.rows[chosen_for] == "yes"
        marked = self.rows["Agrees"].mask(tuned, self.rows["Agrees"] + " (recipe chosen for it)")
        wide = self.rows.assign(Agrees=marked).pivot_table(
            "Agrees", claim, "Recipe", aggfunc="first", sort=False
        )
        self.answers = wide.fillna("not tested").reset_index().rename_axis(columns=None)

        agreeing = self.rows["Agrees"].str.startswith("yes")
        by_claim = agreeing.groupby(self.rows[claim], sort=False)
        in_both = by_claim.all()[by_claim.size() > 1]
        is_first = self.rows["Recipe"] == FIRST_RECIPE
        is_general = in_both.iloc[0]  # the paper's main result is the first row
        main_result = "holds with both of our recipes" if is_general else "depends on the recipe"
        self.sentence = (
            f"The paper's main result, that early practice gives no advantage, {main_result} that "
            "we train with."
        )
        counts = agreeing.groupby(self.rows["Recipe"]).agg(["sum", "size"])
        second = (
            "{} of {} findings on {} puzzles".format(*counts.loc[label], foil)
            for foil, label in _SECOND_RECIPE.items()
        )
        self.notes = [
            f"The second recipe agrees with {listed(second)}. The paper's own test is on colors.",
            "The second recipe's models learn “left of”, and the first's do not. It also has "
            "puzzles about shapes and longer blocks, so any of these may make the difference.",
            f"The first recipe agrees with {(agreeing & is_first).sum()} of all {is_first.sum()} "
            "findings. Where it was chosen for a finding, agreeing is no evidence.",
            f"The paper is *{TITLE}*, known to us from a summary.",
        ]

    def details(self) -> Iterable[str]:
        yield (
            f"After the tail, the paper's gap in margin, Early − Late, is {_PUBLISHED}. That is on "
            "its own scale, which we do not know: compare directions."
        )
        yield table(self.rows)

    def detail_figures(self) -> Iterable[Figure]:
        # The paper's number of pairs is not known to us. It is not shown, but must not be 0.
        row = {"label": "The paper: Early − Late, end of tail", "pairs": 2, "primary": False}
        chart = charts.rows.forest_chart(
            pd.DataFrame([row | PUBLISHED]), "Margin gap, on the paper's own scale"
        )
        caption = f"The paper's published result, not ours: {_PUBLISHED}. Compare directions only."
        about = {
            "study": "the paper",
            "metric": "margin",
            "split": "held-out",
            "arms": "Early − Late",
        }
        yield Figure(chart, pd.DataFrame([PUBLISHED | about]), "published", caption)
