"""Is a set of generated groups fair? The checks read only its scenes and words.

A split can tilt that on purpose: every held-out caption names a held-out pairing. So a phrase is
held against what its split implies, and only a tilt beyond that is a fault.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from critperiod.analysis.notation import percent
from critperiod.analysis.scores import Floats
from critperiod.curriculum import BatchId, batch
from critperiod.foils.accuracy import FAR
from critperiod.foils.families.sets import AnyFamily, family_groups, foils_in
from critperiod.foils.families.shortcuts import (
    BLIND,
    SIGHTED,
    holds,
    named,
    relations,
    shortcuts_passing,
    shown,
    solver_table,
)
from critperiod.spec.vocabulary import CONJUNCTIONS, RELATIONS, SHAPES, Foil, Split
from critperiod.spec.world import World
from critperiod.store.study import Study
from critperiod.world.groups import Groups
from critperiod.world.language import truth
from critperiod.world.scenes import Scenes

FAMILY_GROUPS = 1024
MAX_NEGATIVES = 50_000

Flags = NDArray[np.bool_]
PHRASES = (*CONJUNCTIONS, *RELATIONS)
EVEN = np.full(len(PHRASES), 0.5)
_LEVEL = 0.001 / len(PHRASES)


class Check(NamedTuple):
    name: str
    passed: bool
    finding: str


@dataclass(frozen=True)
class FamilyAudit:
    groups: Groups
    checks: list[Check]
    flags: pd.DataFrame  # a row a group and a column a fault, the gravest first
    balance: pd.DataFrame
    solvers: pd.DataFrame
    one_sided: bool

    @property
    def tilted_by_design(self) -> bool:
        """Whether the split alone makes its captions differ from its foils."""
        return bool(self.balance["by_design"].any() and not self.balance["lopsided"].any())

    @cached_property
    def flagged_first(self) -> list[int]:
        return self.flags.sort_values(list(self.flags.columns), ascending=False).index.tolist()

    def faults(self, index: int) -> list[str]:
        return [fault for fault in self.flags.columns if self.flags[fault].iloc[index]]

    def table(self) -> pd.DataFrame:
        captions = [map(str, self.groups.captions(index)) for index in range(len(self.groups))]
        table = pd.DataFrame(captions, columns=["caption", "foil"]).join(self.flags)
        return table.reset_index(names="id")


def audit_groups(
    groups: Groups,
    held_out: Sequence[str],
    split: Split,
    one_sided: bool = False,
    intended: Floats = EVEN,
) -> FamilyAudit:
    """`split` says what the groups claim about `held_out`; `one_sided`, that image B is unused.

    `intended` is the tilt that the split itself gives each phrase.
    """
    true = holds(groups, position=groups.valid_by == "spatial")
    invalid = (true != np.eye(2, dtype=bool)).any((1, 2))
    other_words = np.asarray(np.diff(np.sort(groups.words), axis=1).any((1, 2)))
    leaks, about_leaks = _leaks(groups, held_out, split)
    repeats = _repeats(groups)
    balance = phrase_balance(groups, intended)

    def count(flags: Flags) -> str:
        return f"{flags.sum():,} of {len(groups):,}"

    def check(name: str, faulty: Flags, if_none: str, if_some: str) -> Check:
        found = f"{count(faulty)} {if_some}" if faulty.any() else f"{count(~faulty)} {if_none}"
        return Check(name, not faulty.any(), found)

    order = "" if groups.valid_by == "spatial" else ", position aside"
    checks = [
        check("Valid in all cells", invalid, f"are valid{order}", f"are invalid{order}"),
        check("Same words", other_words, "have the same words", "have different words"),
        Check("No held-out leaks", not leaks.any(), about_leaks),
        # The world is finite, so a long stream repeats itself now and then by chance.
        Check("Few duplicates", bool(repeats.mean() < 0.01), f"{count(repeats)} are repeats"),
        Check("Balanced", not balance["lopsided"].any(), describe_balance(balance)),
    ]
    flags = {
        "foil also true": true[:, 0, 1],
        "invalid": invalid & ~true[:, 0, 1],
        "held-out leak": leaks,
        "duplicate": repeats,
        "other words": other_words,
    }
    solvers = solver_table(groups, one_sided)
    return FamilyAudit(groups, checks, pd.DataFrame(flags), balance, solvers, one_sided)


@lru_cache(maxsize=32)
def audit_family(world: World, split: Split, family: AnyFamily) -> FamilyAudit:
    groups = family_groups(world, split, family, FAMILY_GROUPS)
    intended = intended_shares(world, split, foils_in(family))
    return audit_groups(groups, world.held_out, split, intended=intended)


@lru_cache(maxsize=6)
def audit_negatives(study: Study, seed: int, stream: str) -> FamilyAudit:
    """The very batches that this seed's runs take from a stream, up to MAX_NEGATIVES examples."""
    spec = study.spec
    taken = max(arm.batch_counts[stream] for arm in spec.arms.values())
    count = max(1, min(taken, MAX_NEGATIVES // spec.training.batch))
    groups = _joined([batch(spec, seed, BatchId(stream, number)) for number in range(count)])
    split = spec.streams[stream].conjunctions
    return audit_groups(groups, spec.world.held_out, split, one_sided=True)


def _joined(batches: Sequence[Groups]) -> Groups:
    def join(parts: list[Scenes]) -> Scenes:
        return Scenes(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    a, b = join([part.a for part in batches]), join([part.b for part in batches])
    words = np.concatenate([part.words for part in batches])
    return Groups(a, b, words, batches[0].valid_by, batches[0].view)


def _leaks(groups: Groups, held_out: Sequence[str], split: Split) -> tuple[Flags, str]:
    held = [CONJUNCTIONS.index(conjunction) for conjunction in held_out]
    in_image = np.asarray(np.isin(shown(groups).conjunctions, held).any(-1))
    anywhere = np.asarray((in_image | np.isin(named(groups).conjunctions, held).any(-1)).any(-1))
    if split == "seen" and held:
        return anywhere, f"{anywhere.sum():,} show or name a held-out pairing"
    if split == "held-out":
        lacking = ~in_image[:, 0]
        about = f"{lacking.sum():,} lack the" if lacking.any() else f"all {len(groups):,} show the"
        return lacking, f"{about} held-out pairing that this split asks for"
    allowed = f"{anywhere.sum():,} have a held-out pairing, which is allowed here"
    return np.zeros(len(groups), bool), allowed if held else "nothing is held out"


def _repeats(groups: Groups) -> Flags:
    """Groups with the same scenes and captions as an earlier one, whichever side is called A."""
    sides = np.concatenate(
        [
            np.column_stack([its.color, its.shape, its.cell, its.pose, groups.words[:, side]])
            for side, its in enumerate((groups.a, groups.b))
        ]
    )
    table = pd.DataFrame(sides)
    numbers = table.groupby(list(table)).ngroup().to_numpy().reshape(2, -1)
    return pd.DataFrame(np.sort(numbers.T)).duplicated().to_numpy()


def can_be_passed(omissions: Iterable[str]) -> str:
    *most, last = (f"without {omission}" for omission in omissions)
    return f"can be passed {', '.join(most)}, or {last}" if most else f"can be passed {last}"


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
    text, bag = (solvers.set_index("solver").loc[each[0].name] for each in (BLIND, SIGHTED))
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


def intended_shares(world: World, split: Split, foils: Sequence[Foil]) -> Floats:
    """Where a phrase is on one side only, how often that is the caption, over all of the split."""
    only = np.zeros((2, len(PHRASES)))
    for foil in foils:
        cases = np.array(world.cases(foil, split))
        has = _has(cases[..., 0] * len(SHAPES) + cases[..., 1])
        only += (has & ~has[:, ::-1]).mean(0)
    return np.asarray(np.divide(only[0], only.sum(0), out=EVEN.copy(), where=only.any(0)))


def phrase_balance(groups: Groups, intended: Floats) -> pd.DataFrame:
    """The share of captions, and of foils, that has each phrase, and whether that is lopsided."""
    relation = relations(groups)[..., None] + len(CONJUNCTIONS)
    has = _has(np.concatenate([named(groups).conjunctions, relation], -1))
    only = (has & ~has[:, ::-1]).sum(0).T.tolist()
    lopsided = [_departs(sides, share) for sides, share in zip(only, intended, strict=True)]
    tilted = np.array([_departs(sides, 0.5) for sides in only])
    captions, foils = has.mean(0)
    columns = {"captions": captions, "foils": foils, "lopsided": lopsided}
    return pd.DataFrame({"phrase": PHRASES, **columns, "by_design": tilted & ~np.array(lopsided)})


def describe_balance(balance: pd.DataFrame) -> str:
    for kind, opening in (
        ("lopsided", ""),
        ("by_design", "as even as this split allows. By design, "),
    ):
        if len(rows := balance[balance[kind]]):
            worst = rows.iloc[int((rows["captions"] - rows["foils"]).abs().argmax())]
            shares = f"{percent(worst['captions'])} of captions, {percent(worst['foils'])} of foils"
            return f"{opening}{worst['phrase']} is in {shares}"
    return "no pairing or relation favors one side"


def _has(phrases: np.ndarray) -> np.ndarray:
    """From (case, side, its phrases) to whether it has each one, as (case, side, phrase)."""
    return np.asarray((phrases[..., None] == np.arange(len(PHRASES))).any(-2))


def _departs(sides: list[int], share: float) -> bool:
    captions, count = sides[0], sum(sides)
    far = abs(captions - share * count) >= FAR * count > 0
    return bool(far and scipy.stats.binomtest(captions, count, share).pvalue < _LEVEL)
