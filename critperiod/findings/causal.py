"""What a causal test found, in words."""

from critperiod.analysis.mechanism import CausalAnalysis, Effect, Standing
from critperiod.analysis.notation import percent
from critperiod.analysis.paired import MIN_PAIRS
from critperiod.findings.comparison import Headline, after, named
from critperiod.findings.provenance import provenance
from critperiod.spec.numbers import format_numbers
from critperiod.store.records import CausalResult
from critperiod.store.study import Study

MOST = 0.5  # a transfer "works" if it recovers at least this share of a real gap

ALIGNED_NOTE = (
    "An aligned patch is fitted to reproduce the recipient's own activations. It shows how much "
    "the two models share, and can hardly add what the recipient lacks."
)
_STANDINGS: dict[Standing, str] = {
    "worse": "It does clearly worse than",
    "unclear": "It does not clearly differ from",
    "better": "It does clearly better than",
}


def causal_title(result: CausalResult) -> str:
    test = result.test
    return f"{test.donor.capitalize()} into {test.recipient.capitalize()}, end of {test.reading}"


def causal_source(study: Study, result: CausalResult) -> str:
    seeds, primary = {row.seed for row in result.confirmation}, study.spec.primary
    step = study.spec.readings[result.test.reading]
    return provenance(study, seeds, step, split=primary.split, foil=primary.foil)


def causal_headline(result: CausalResult) -> Headline:
    found, test = CausalAnalysis(result), result.test
    donor, recipient = named(test.donor), named(test.recipient)
    if found.gap.pairs < MIN_PAIRS:
        return Headline(f"Too few seeds were trained to tell whether {donor} rescues {recipient}.")
    if not found.gap.clear:
        harm = f"The donor patch clearly harms {recipient}."
        return Headline(
            f"There may be nothing to rescue: {after(test.reading)}, the margins of {donor} and "
            f"{recipient} do not clearly differ.",
            (harm,) if found.transfers[0].change.clearly_below else (),
        )
    best = _best_transfer(found)
    share = f"the best transfer ({best.label.lower()}) closes {percent(best.share or 0)} of the gap"
    if _carries_over(best):
        return Headline(f"{recipient} can be made to score much like {donor}: {share}.")
    note = "Two models can hold the same skill in different forms, so a weak patch proves little."
    return Headline(f"Patching is not shown to make {recipient} like {donor}: {share}.", (note,))


def causal_text(result: CausalResult) -> str:
    """As Markdown."""
    chose, tested = ({row.seed for row in rows} for rows in (result.discovery, result.confirmation))
    method = (
        f"Layer {result.layer} was chosen on seeds {format_numbers(chose)}, and tested on seeds "
        f"{format_numbers(tested)} with other groups."
    )
    return "\n".join([method, "", *(f"- {line}" for line in conclusions(CausalAnalysis(result)))])


def conclusions(found: CausalAnalysis) -> list[str]:
    test, layer, patch = found.result.test, found.result.layer, found.transfers[0].change
    donor, recipient = test.donor.capitalize(), test.recipient.capitalize()
    gap = f"The gap to explain, {donor} − {recipient}, is"
    if found.gap.pairs < MIN_PAIRS:
        return [
            f"{gap} {found.gap}, and patching layer {layer} changes {recipient} by {patch}.",
            f"{found.gap.pairs} seeds with scores are too few to test either. A test needs "
            f"{MIN_PAIRS} besides those that chose the layer: train 8 or more.",
        ]
    difference = found.ablation_gap
    return [
        f"{gap} {found.gap.with_p}: "
        + ("a real one." if found.gap.clear else "not clearly different from 0."),
        f"Zeroing layer {layer} changes {donor} by {found.ablations[test.donor]} and "
        f"{recipient} by {found.ablations[test.recipient]}. Their difference, "
        f"{difference.with_p}, is {'clear' if difference.clear else 'not clear'}.",
        f"Patching that layer from {donor} into {recipient} changes it by {patch.with_p}. "
        + _against_controls(found),
        _lesson(found),
    ]


def _against_controls(found: CausalAnalysis) -> str:
    sentences = []
    for standing, opening in _STANDINGS.items():
        controls = [
            f"{control.label.lower()} ({control.patch_minus_this.p_text})"
            for control in found.controls
            if control.patch_minus_this and found.standing(control) == standing
        ]
        if controls:
            these = "these controls" if controls[1:] else "this control"
            sentences.append(f"{opening} {these}: {'; '.join(controls)}.")
    return " ".join(sentences)


def _lesson(found: CausalAnalysis) -> str:
    if not found.gap.clear:
        return "With no clear gap there may be nothing to rescue, so this patch says little."
    best = _best_transfer(found)
    share = f"({best.label.lower()}) recovers {percent(best.share or 0)}"
    if _carries_over(best):
        return f"The gap can be carried over: the best transfer {share}, {best.change.p_text}."
    return (
        f"Patching is not shown to carry over even half of this real gap: the best transfer "
        f"{share}. So a null patch between two models is weak evidence that they work alike."
    )


def _best_transfer(found: CausalAnalysis) -> Effect:
    return max(found.transfers, key=lambda effect: effect.share or 0)


def _carries_over(transfer: Effect) -> bool:
    return (transfer.share or 0) >= MOST and transfer.change.clear
