"""What the foil audits found, in sentences."""

import math
from collections.abc import Iterable

from critperiod.foils.family_audit import FamilyAudit
from critperiod.foils.pair_audit import RULES, PairAudit
from critperiod.foils.shortcuts import BLIND, shortcuts_passing
from critperiod.world.captions import truth
from critperiod.world.groups import Groups


def can_be_passed(omissions: Iterable[str]) -> str:
    *most, last = (f"without {omission}" for omission in omissions)
    return f"can be passed {', '.join(most)}{', or ' * bool(most)}{last}"


def judge_group(groups: Groups) -> tuple[bool, str]:
    """Whether a composed group is a valid test, and what it does or does not test."""
    caption, foil = groups.captions(0)
    if caption == foil:
        return False, "Not a test: the foil says the same as the caption, so it has no partner."
    if not truth(caption, groups.a[0]).spatial:
        return False, "Not a fair test: the caption is false of the scene."
    if truth(foil, groups.a[0]).spatial:
        return False, "Not a fair test: the foil is also true of the scene."
    words = "the same" if sorted(caption) == sorted(foil) else "different"
    omissions = [solver.without for solver in shortcuts_passing(groups)]
    shortcut = f"It {can_be_passed(omissions)}." if omissions else "No shortcut passes it."
    return True, f"A valid group, with {words} words in caption and foil. {shortcut}"


def judge_family(audit: FamilyAudit) -> str:
    solvers, sentences = audit.solvers, []
    if also_true := int(audit.flags["foil also true"].sum()):
        sentences.append(f"In {also_true:,} groups the foil is also true of the image.")
    passing = solvers.loc[solvers["passes"], "without"]
    sentences.append(
        f"These foils {can_be_passed(passing)}." if len(passing) else "No shortcut passes them."
    )
    text = solvers.set_index("solver").loc[BLIND[0].name]
    if text["picks_caption"] > 0.5 and bool(text["beats_chance"]):
        remedy = "" if audit.one_sided else "; scoring all four cells cancels that"
        share = f"{text['picks_caption']:.0%}"
        sentences.append(f"Text alone picks image A's caption {share} of the time{remedy}.")
    return " ".join(sentences)


def judge_pairs(audit: PairAudit) -> str:
    flagged = {rule: found.value for rule, found in audit.blind.items() if found.flagged}
    if not flagged:
        return "No text-only rule is flagged."
    rule = max(flagged, key=lambda rule: abs(flagged[rule] - 0.5))
    return (
        f"Flagged: {len(flagged)} of {len(RULES)} text-only rules. Picking the text {RULES[rule]} "
        f"is right {flagged[rule]:.0%} of the time"
        + (", so the opposite rule wins." if flagged[rule] < 0.5 else ", with no image.")
    )


def describe_metric(metric: str, value: float, low: float, high: float) -> tuple[str, str]:
    """A value and its interval, in words. Margins come on any scale, so they keep three digits."""
    form = "{:.3g}" if metric == "margin" else "{:.1%}"
    shown, start, end = (form.format(n).replace("-", "−") for n in (value, low, high))
    return shown, "no interval" if math.isnan(low) else f"[{start}, {end}]"
