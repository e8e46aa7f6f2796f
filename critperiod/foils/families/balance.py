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
from critperiod.foils.accuracy import MIN_DISTANCE
from critperiod.foils.families.shortcuts import (
    caption_attributes,
    relations,
)
from critperiod.spec.vocabulary import CONJUNCTIONS, RELATIONS, SHAPES, Foil, Split
from critperiod.spec.world import World
from critperiod.world.groups import Groups

PHRASES = (*CONJUNCTIONS, *RELATIONS)
EVEN = np.full(len(PHRASES), 0.5)  # the intended shares of a split that tilts no phrase
_SIGNIFICANCE = 0.001 / len(PHRASES)  # corrected for testing every phrase


def intended_shares(world: World, split: Split, foils: Sequence[Foil]) -> Floats:
    """Returns the tilt that a split itself gives each phrase, over all of its cases.

    A tilt is the share of captions among the texts that have a phrase which the other text lacks.
    """
    on_one_side = np.zeros((2, len(PHRASES)))
    for foil in foils:
        cases = np.array(world.cases(foil, split))
        has = _has_phrases(cases[..., 0] * len(SHAPES) + cases[..., 1])
        on_one_side += (has & ~has[:, ::-1]).mean(0)
    return np.asarray(
        np.divide(on_one_side[0], on_one_side.sum(0), out=EVEN.copy(), where=on_one_side.any(0))
    )


def phrase_balance(groups: Groups, intended: Floats) -> pd.DataFrame:
    """Returns a row for each phrase, with the shares of captions and of foils that have it.

    `lopsided` marks a tilt beyond the `intended` one, and `by_design` a tilt that the split
    explains.
    """
    relation = relations(groups)[..., None] + len(CONJUNCTIONS)
    has = _has_phrases(np.concatenate([caption_attributes(groups).conjunctions, relation], -1))
    on_one_side = (has & ~has[:, ::-1]).sum(0).T.tolist()
    lopsided = [_departs(sides, share) for sides, share in zip(on_one_side, intended, strict=True)]
    tilted = np.array([_departs(sides, 0.5) for sides in on_one_side])
    captions, foils = has.mean(0)
    columns = {"captions": captions, "foils": foils, "lopsided": lopsided}
    return pd.DataFrame({"phrase": PHRASES, **columns, "by_design": tilted & ~np.array(lopsided)})


def describe_balance(balance: pd.DataFrame) -> str:
    """Names the most uneven phrase of a `phrase_balance`, or says that there is none."""
    openings = {"lopsided": "", "by_design": "as even as this split allows. By design, "}
    for kind, opening in openings.items():
        rows = balance[balance[kind]]
        if len(rows):
            worst = rows.iloc[int((rows["captions"] - rows["foils"]).abs().argmax())]
            shares = f"{percent(worst['captions'])} of captions, {percent(worst['foils'])} of foils"
            return f"{opening}{worst['phrase']} is in {shares}"
    return "no pairing or relation favors one side"


def _has_phrases(phrases: np.ndarray) -> np.ndarray:
    """Turns each text's phrase numbers into flags, as (case, side, phrase)."""
    return np.asarray((phrases[..., None] == np.arange(len(PHRASES))).any(-2))


def _departs(sides: list[int], share: float) -> bool:
    """Whether the counts of a phrase in captions and in foils are clearly far from `share`."""
    captions, count = sides[0], sum(sides)
    is_far = count > 0 and abs(captions - share * count) >= MIN_DISTANCE * count
    return bool(is_far and scipy.stats.binomtest(captions, count, share).pvalue < _SIGNIFICANCE)
