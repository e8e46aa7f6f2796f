"""Each of the paper's findings beside ours. Only directions are compared."""

from collections.abc import Callable, Iterator

import pandas as pd

from critperiod.analysis.contrasts import gaps, primary_estimate, select
from critperiod.analysis.mechanism import CausalAnalysis
from critperiod.analysis.paired import Estimate, estimate
from critperiod.errors import CritperiodError
from critperiod.findings.paper import PUBLISHED_TEXT
from critperiod.findings.provenance import describe_flags
from critperiod.store.study import Study

ENOUGH_SEEDS = 8  # leaves a causal test the six that a p under 0.05 needs

Ours = tuple[str, bool]  # what we found, and whether it agrees


def _gap(study: Study, reading: str, metric: str = "margin", contrast: int = 0) -> Estimate:
    values = select(study, metric, "held-out", "color")
    return estimate(gaps(values, study.spec.contrasts[contrast], study.spec.readings[reading]))


def _no_early_lead(study: Study) -> Ours:
    gap = primary_estimate(study)
    return f"Early − Late: {gap}, {gap.evidence}", not gap.clearly_above


def _late_leads(study: Study) -> Ours:
    gap = _gap(study, "blocks")
    return f"Early − Late: {gap.with_p}", gap.clearly_below


def _tail_erases(study: Study) -> Ours:
    before, after = _gap(study, "blocks"), _gap(study, "tail")
    left = max(abs(after.low), abs(after.high)) / abs(before.delta)
    return f"At most {left:.0%} of it is left, by the interval", left <= 1 / 4


def _no_onset_leads(study: Study) -> Ours:
    leads = [_gap(study, "tail", contrast=index) for index in range(len(study.spec.contrasts))]
    clear = sum(lead.clearly_above for lead in leads)
    found = f"{clear} of {len(leads)} earlier onsets clearly beat the last"
    return f"{found}; first − last: {leads[0].with_p}", not clear


def _group_disagrees(study: Study) -> Ours:
    group, margin = _gap(study, "tail", "group"), _gap(study, "tail")
    opposite = group.delta * margin.delta < 0
    return f"Group gap {group}: {'against' if opposite else 'with'} the margin's sign", opposite


def _papers_test(study: Study) -> CausalAnalysis:
    if not study.causal_results:
        raise CritperiodError(f"{study.name} has no causal test")
    return CausalAnalysis(study.causal_results[0])


def _ablation_alike(study: Study) -> Ours:
    difference = _papers_test(study).ablation_gap
    return f"Effect on Early − effect on Late: {difference.with_p}", not difference.clear


def _patch_fails(study: Study) -> Ours:
    test = _papers_test(study)
    unbeaten = len(test.unbeaten_controls)
    worse = sum(test.standing(control) == "worse" for control in test.controls)
    found = (
        f"Change {test.transfers[0].change.with_p}; {unbeaten} of {len(test.controls)} controls "
        f"unbeaten, and {worse} clearly better than the patch"
    )
    if CausalAnalysis(study.causal_results[1]).unbeaten_controls:
        found += ". Weak evidence: the patch also fails its controls where a gap exists"
    return found, unbeaten > 0


# (the paper's finding, our study, the comparison, was our recipe chosen to show it?)
_FINDINGS: list[tuple[str, str, Callable[[Study], Ours], bool]] = [
    (f"No early advantage after the tail: {PUBLISHED_TEXT}", "paper", _no_early_lead, True),
    ("Right after the blocks, Late is far ahead", "paper", _late_leads, True),
    ("The tail erases that gap", "paper", _tail_erases, True),
    ("No early advantage with a cosine rate", "paper-cosine", _no_early_lead, False),
    ("No early advantage with reversed blocks", "paper-reversed", _no_early_lead, False),
    ("No early advantage over onsets", "paper-onset", _no_onset_leads, False),
    ("Group accuracy disagrees with the margin", "paper", _group_disagrees, False),
    ("Ablation does not hit Early and Late differently", "paper", _ablation_alike, False),
    ("Patching Early into Late does not beat its controls", "paper", _patch_fails, False),
]


def findings(load: Callable[[str], Study]) -> pd.DataFrame:
    """`load` opens a study by name. One that will not open leaves its rows unanswered."""

    def rows() -> Iterator[tuple[str, ...]]:
        for claim, name, compare, chosen in _FINDINGS:
            try:
                study = load(name)
                if len(study.seeds) < ENOUGH_SEEDS:
                    raise CritperiodError(f"it takes {ENOUGH_SEEDS} seeds")
                ours, agrees = compare(study)
                answer = "yes" if agrees else "no"
                if study.flagged:
                    ours += f". {describe_flags(study.flagged)} They are included."
                    answer += ", with flagged runs"
            except CritperiodError as error:
                ours, answer = f"Not available: {error}", "?"
            yield claim, ours, answer, "yes" if chosen else "no"

    columns = ["The paper found", "We found (on our scale)", "Agrees", "Recipe chosen for it"]
    return pd.DataFrame(rows(), columns=columns)


def agreement(table: pd.DataFrame) -> str:
    """What the table of `findings` comes to."""
    agrees, free = table["Agrees"].str.startswith("yes"), table["Recipe chosen for it"] == "no"
    return (
        f"Our results agree with {agrees.sum()} of the paper's {len(table)} findings, and with "
        f"{(agrees & free).sum()} of the {free.sum()} that our recipe was not chosen for."
    )
