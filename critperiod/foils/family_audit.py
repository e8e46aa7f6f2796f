"""Is a set of generated groups fair? The checks read only its scenes and words."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from critperiod.curriculum import BatchId, batch
from critperiod.foils.accuracy import FAR, is_lopsided
from critperiod.foils.families import AnyFamily, family_groups
from critperiod.foils.shortcuts import holds, named, relations, shown, solver_table
from critperiod.spec.contents import Split
from critperiod.spec.study import World
from critperiod.spec.vocabulary import CONJUNCTIONS, RELATIONS
from critperiod.store.study import Study
from critperiod.world.groups import Groups
from critperiod.world.scenes import Scenes

FAMILY_GROUPS = 1024
MAX_NEGATIVES = 50_000
_BALANCE_LEVEL = 0.001  # shared among all the phrases of a set

Flags = NDArray[np.bool_]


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
    groups: Groups, held_out: Sequence[str], split: Split, one_sided: bool = False
) -> FamilyAudit:
    """`split` says what the groups claim about `held_out`; `one_sided`, that image B is unused."""
    true = holds(groups, position=groups.valid_by == "spatial")
    invalid = (true != np.eye(2, dtype=bool)).any((1, 2))
    other_words = np.asarray(np.diff(np.sort(groups.words), axis=1).any((1, 2)))
    leaks, about_leaks = _leaks(groups, held_out, split)
    repeats = _repeats(groups)
    balance = _balance(groups)

    def count(flags: Flags) -> str:
        return f"{flags.sum():,} of {len(groups):,}"

    intended = held_out if split == "held-out" else ()
    order = "" if groups.valid_by == "spatial" else ", position aside"
    checks = [
        Check("Valid in all cells", not invalid.any(), f"{count(~invalid)}{order}"),
        Check("Same words", not other_words.any(), count(~other_words)),
        Check("No held-out leaks", not leaks.any(), about_leaks),
        # The world is finite, so a long stream repeats itself now and then by chance.
        Check("Few duplicates", bool(repeats.mean() < 0.01), f"{count(repeats)} are repeats"),
        Check("Balanced", not balance["lopsided"].any(), _describe_balance(balance, intended)),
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
    return audit_groups(family_groups(world, split, family, FAMILY_GROUPS), world.held_out, split)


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
        return ~in_image[:, 0], f"{in_image[:, 0].sum():,} show a held-out pairing, as all should"
    allowed = f"{anywhere.sum():,} have a held-out pairing, which is allowed here"
    return np.zeros(len(groups), bool), allowed if held else "nothing is held out"


def _repeats(groups: Groups) -> Flags:
    """Groups with the same pixels and captions as an earlier one, whichever side is called A."""
    sides = np.concatenate(
        [
            np.column_stack([*astuple(scenes), groups.words[:, side]])
            for side, scenes in enumerate((groups.a, groups.b))
        ]
    )
    table = pd.DataFrame(sides)
    numbers = table.groupby(list(table)).ngroup().to_numpy().reshape(2, -1)
    return pd.DataFrame(np.sort(numbers.T)).duplicated().to_numpy()


def _balance(groups: Groups) -> pd.DataFrame:
    """The share of captions, and of foils, that has each pairing and each relation."""
    phrases = (*CONJUNCTIONS, *RELATIONS)
    has = np.concatenate(
        [named(groups).conjunctions, relations(groups)[..., None] + len(CONJUNCTIONS)], -1
    )
    rows = []
    for number, phrase in enumerate(phrases):
        caption, foil = (has == number).any(-1).T
        only = int((caption & ~foil).sum()), int((foil & ~caption).sum())
        far = abs(only[0] - only[1]) >= 2 * FAR * sum(only)
        lopsided = far and is_lopsided(*only, _BALANCE_LEVEL / len(phrases))
        rows.append((phrase, caption.mean(), foil.mean(), lopsided))
    return pd.DataFrame(rows, columns=["phrase", "captions", "foils", "lopsided"])


def _describe_balance(balance: pd.DataFrame, intended: Sequence[str]) -> str:
    lopsided = balance[balance["lopsided"]]
    if lopsided.empty:
        return "no pairing or relation favors one side"
    worst = lopsided.iloc[int((lopsided["captions"] - lopsided["foils"]).abs().argmax())]
    shares = f"{worst['captions']:.0%} of captions, {worst['foils']:.0%} of foils"
    return f"{worst['phrase']} is in {shares}{', by design' * (worst['phrase'] in intended)}"
