"""Says in words whether a composed group, or a family of groups, is a fair test."""

from collections.abc import Iterable
from typing import cast

from critperiod.analysis.notation import percent
from critperiod.foils.families.audit import FamilyAudit
from critperiod.foils.families.shortcuts import BAG_OF_WORDS, TEXT_ONLY, shortcuts_passing
from critperiod.world.groups import Groups
from critperiod.world.language import truth


def can_be_passed(omissions: Iterable[str]) -> str:
    """Returns words such as "can be passed without seeing shape, or without seeing color"."""
    *most, last = (f"without {omission}" for omission in omissions)
    return f"can be passed {', '.join(most)}, or {last}" if most else f"can be passed {last}"


def judge_group(groups: Groups) -> tuple[bool, str]:
    """Returns whether a composed group is a valid test, and what it tests, in words."""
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
    return True, f"A valid puzzle, with {words} words in caption and foil. {shortcut}"


def judge_family(audit: FamilyAudit) -> str:
    """Says which shortcuts pass a family, and what else gives its foils away."""
    solvers = audit.solvers
    sentences = []
    if also_true := int(audit.flags["foil also true"].sum()):
        sentences.append(f"In {also_true:,} groups the foil is also true of the image.")
    passing = solvers.loc[solvers["passes"], "without"]
    sentences.append(
        f"These foils {can_be_passed(passing)}." if len(passing) else "No shortcut passes them."
    )
    by_name = solvers.set_index("solver")
    text = by_name.loc[TEXT_ONLY.name]
    bag = by_name.loc[BAG_OF_WORDS.name]
    other_words = int(audit.flags["other words"].sum())
    if other_words and bool(bag["beats_chance"]) and not bool(bag["passes"]):
        sentences.append(
            f"In {other_words:,} groups the foil has other words, which gives it away: a bag of "
            f"words picks the caption {percent(cast(float, bag['picks_caption']))} of the time."
        )
    if text["picks_caption"] > 0.5 and bool(text["beats_chance"]):
        share = percent(cast(float, text["picks_caption"]))
        picks = f"text alone picks image A's caption {share} of the time"
        remedy = "" if audit.one_sided else "; scoring all four cells cancels that"
        if audit.tilted_by_design:
            sentences.append(
                f"Apart from the foils, the split decides which image is called A, so {picks}"
                f"{remedy}."
            )
        else:
            sentences.append(f"The captions give themselves away: {picks}{remedy}.")
    return " ".join(sentences)
