"""Whether each phrase is as common in captions as in foils.

A split can tilt that on purpose: every held-out caption names a held-out pairing. So a phrase is
compared with what its split implies, and only a tilt beyond that is a fault.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from critperiod.analysis.notation import percent
from critperiod.analysis.scores import Floats
from critperiod.foils.accuracy import FAR
from critperiod.foils.families.shortcuts import (
    named,
    relations,
)
from critperiod.spec.vocabulary import CONJUNCTIONS, RELATIONS, SHAPES, Foil, Split
from critperiod.spec.world import World
from critperiod.world.groups import Groups

PHRASES = (*CONJUNCTIONS, *RELATIONS)
EVEN = np.full(len(PHRASES), 0.5)
_LEVEL = 0.001 / len(PHRASES)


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
