"""Says in words whether a composed group, or a family of groups, is a fair test."""

from collections.abc import Iterable, Iterator
from typing import cast

from critperiod.analysis.notation import percent
from critperiod.findings.finding import headline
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
    if not truth(foil, groups.b[0]).spatial:
        return False, "Not a test: the other objects keep the caption true in any partner."
    words = "the same" if sorted(caption) == sorted(foil) else "different"
    omissions = [solver.without for solver in shortcuts_passing(groups)]
    shortcut = "No shortcut passes it."
    if omissions:
        shortcut = f"It tests only some skills, as it {can_be_passed(omissions)}."
    return True, f"A fair puzzle, with {words} words in caption and foil. {shortcut}"


def judge_family(audit: FamilyAudit) -> list[str]:
    """Returns a headline and then its notes: the gravest fault first, then the shortcuts."""
    faults = list(_faults(audit))
    passing = audit.solvers.loc[audit.solvers["passes"], "without"]
    shortcuts = "No shortcut passes these puzzles."
    if len(passing):
        shortcuts = headline(
            f"These puzzles {can_be_passed(passing)}.",
            f"These puzzles can be passed by {len(passing)} different shortcuts.",
        )
    claims = [*(claim for fault in faults for claim in fault), shortcuts]
    if audit.tilted_by_design and (share := _text_alone(audit)):
        claims.append(
            f"Always test both pictures: a guess from the words alone is right for picture A "
            f"{share} of the time, but then wrong for B, so it passes no puzzle."
        )
    return claims


def _faults(audit: FamilyAudit) -> Iterator[tuple[str, str]]:
    """Yields each way in which the foils are unfair, as a plain claim and its evidence."""
    if also_true := int(audit.flags["foil also true"].sum()):
        yield (
            "These puzzles are no fair test: some foils are also true of their picture.",
            f"That is so in {also_true:,} of {len(audit.groups):,}.",
        )
    bag = audit.solvers.set_index("solver").loc[BAG_OF_WORDS.name]
    other_words = int(audit.flags["other words"].sum())
    if other_words and bool(bag["beats_chance"]) and not bool(bag["passes"]):
        share = percent(cast(float, bag["picks_caption"]))
        yield (
            "Some foils give themselves away by using other words than their caption.",
            f"{other_words:,} do, so a bag of words picks the caption {share} of the time.",
        )
    if not audit.tilted_by_design and (share := _text_alone(audit)):
        remedy = "" if audit.one_sided else " Scoring both pictures cancels that."
        yield (
            "The captions give themselves away, even without the picture.",
            f"Text alone picks picture A's caption {share} of the time.{remedy}",
        )


def _text_alone(audit: FamilyAudit) -> str:
    """Returns how often text alone picks the caption; empty unless that is clearly above chance."""
    text = audit.solvers.set_index("solver").loc[TEXT_ONLY.name]
    is_above_chance = text["picks_caption"] > 0.5 and bool(text["beats_chance"])
    return percent(cast(float, text["picks_caption"])) if is_above_chance else ""
