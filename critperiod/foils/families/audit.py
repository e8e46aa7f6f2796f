"""Audits a set of generated groups for fairness. The checks read only its scenes and words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from critperiod.analysis.scores import Floats
from critperiod.curriculum import BatchId, batch
from critperiod.foils.families.balance import (
    EVEN,
    describe_balance,
    intended_shares,
    phrase_balance,
)
from critperiod.foils.families.sets import AnyFamily, family_groups, foils_in
from critperiod.foils.families.shortcuts import (
    caption_attributes,
    holds,
    image_attributes,
    solver_table,
)
from critperiod.spec.vocabulary import CONJUNCTIONS, Split
from critperiod.spec.world import World
from critperiod.store.study import Study
from critperiod.world.groups import Groups
from critperiod.world.scenes import Scenes

FAMILY_GROUPS = 1024
MAX_NEGATIVES = 50_000

Flags = NDArray[np.bool_]


class Check(NamedTuple):
    """One test of a set of groups, and what it found in words."""

    name: str
    passed: bool
    finding: str


@dataclass(frozen=True)
class FamilyAudit:
    """All that the audit of a set of groups found."""

    groups: Groups
    checks: list[Check]
    flags: pd.DataFrame  # a row for each group and a column for each fault, the gravest first
    balance: pd.DataFrame  # from `phrase_balance`
    solvers: pd.DataFrame  # from `solver_table`
    one_sided: bool  # whether image B is unused, as in training

    @property
    def tilted_by_design(self) -> bool:
        """Whether the split alone makes its captions differ from its foils."""
        return bool(self.balance["by_design"].any() and not self.balance["lopsided"].any())

    @cached_property
    def flagged_first(self) -> list[int]:
        """The groups' indices, with the gravest faults first."""
        return self.flags.sort_values(list(self.flags.columns), ascending=False).index.tolist()

    def faults(self, index: int) -> list[str]:
        """Returns the names of one group's faults."""
        return [fault for fault in self.flags.columns if self.flags[fault].iloc[index]]

    def table(self) -> pd.DataFrame:
        """Returns a row for each group, with its id, caption, foil and faults."""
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
    """Checks that groups are valid and balanced, and tries the shortcut solvers on them.

    `split` says what the groups claim about `held_out`, and `one_sided` that image B is unused.
    `intended` is the tilt that the split itself gives each phrase.
    """
    true = holds(groups, position=groups.valid_by == "spatial")
    invalid = (true != np.eye(2, dtype=bool)).any((1, 2))
    other_words = np.asarray(np.diff(np.sort(groups.words), axis=1).any((1, 2)))
    leaks, leak_finding = _leaks(groups, held_out, split)
    repeats = _repeats(groups)
    balance = phrase_balance(groups, intended)

    def count(flags: Flags) -> str:
        return f"{flags.sum():,} of {len(groups):,}"

    def check(name: str, faulty: Flags, if_none: str, if_some: str) -> Check:
        finding = f"{count(faulty)} {if_some}" if faulty.any() else f"{count(~faulty)} {if_none}"
        return Check(name, not faulty.any(), finding)

    qualifier = "" if groups.valid_by == "spatial" else ", position aside"
    checks = [
        check("Valid in all cells", invalid, f"are valid{qualifier}", f"are invalid{qualifier}"),
        check("Same words", other_words, "have the same words", "have different words"),
        Check("No held-out leaks", not leaks.any(), leak_finding),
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
    """Audits the first `FAMILY_GROUPS` groups of a family."""
    groups = family_groups(world, split, family, FAMILY_GROUPS)
    intended = intended_shares(world, split, foils_in(family))
    return audit_groups(groups, world.held_out, split, intended=intended)


@lru_cache(maxsize=6)
def audit_negatives(study: Study, seed: int, stream: str) -> FamilyAudit:
    """Audits the batches that a seed's runs train on from a stream, up to `MAX_NEGATIVES`."""
    spec = study.spec
    batches_used = max(arm.batch_counts[stream] for arm in spec.arms.values())
    count = max(1, min(batches_used, MAX_NEGATIVES // spec.training.batch))
    groups = _concatenate([batch(spec, seed, BatchId(stream, number)) for number in range(count)])
    split = spec.streams[stream].conjunctions
    return audit_groups(groups, spec.world.held_out, split, one_sided=True)


def _concatenate(batches: Sequence[Groups]) -> Groups:
    def join(parts: list[Scenes]) -> Scenes:
        arrays = [vars(part).values() for part in parts]
        return Scenes(*(np.concatenate(field) for field in zip(*arrays, strict=True)))

    a, b = join([part.a for part in batches]), join([part.b for part in batches])
    words = np.concatenate([part.words for part in batches])
    return Groups(a, b, words, batches[0].valid_by, batches[0].view)


def _leaks(groups: Groups, held_out: Sequence[str], split: Split) -> tuple[Flags, str]:
    """Returns which groups break their split's rule about held-out pairings, and that in words."""
    held_indices = [CONJUNCTIONS.index(conjunction) for conjunction in held_out]
    in_image = np.asarray(np.isin(image_attributes(groups).conjunctions, held_indices).any(-1))
    in_caption = np.isin(caption_attributes(groups).conjunctions, held_indices).any(-1)
    anywhere = np.asarray((in_image | in_caption).any(-1))
    if split == "seen" and held_indices:
        return anywhere, f"{anywhere.sum():,} show or name a held-out pairing"
    if split == "held-out":
        lacking = ~in_image[:, 0]
        count = f"{lacking.sum():,} lack the" if lacking.any() else f"all {len(groups):,} show the"
        return lacking, f"{count} held-out pairing that this split asks for"
    allowed = f"{anywhere.sum():,} have a held-out pairing, which is allowed here"
    return np.zeros(len(groups), bool), allowed if held_indices else "nothing is held out"


def _repeats(groups: Groups) -> Flags:
    """Flags the groups that repeat an earlier one, whichever of its sides is called A."""
    sides = np.concatenate(
        [
            np.column_stack(
                [scenes.color, scenes.shape, scenes.cell, scenes.pose, groups.words[:, side]]
            )
            for side, scenes in enumerate((groups.a, groups.b))
        ]
    )
    table = pd.DataFrame(sides)
    side_ids = table.groupby(list(table)).ngroup().to_numpy().reshape(2, -1)
    return pd.DataFrame(np.sort(side_ids.T)).duplicated().to_numpy()
