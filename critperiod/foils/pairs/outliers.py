"""Measures how far each pair's scores lie from those of the other pairs in its file.

Scores differ in scale between models and files. So each measure is divided by a limit that the file
itself sets, and a pair stands out from 1 on. Then few pairs of a sound file stand out, whatever the
model. A pair that has no scores yet gets NaN.
"""

import numpy as np
import scipy

from critperiod.analysis.scores import Floats
from critperiod.foils.pairs.audit import PairAudit

FEWEST_TO_COMPARE = 20  # fewer pairs do not show what is usual

_LEAST_GAP = 4.0  # in log-probability: the caption is about 50 times as likely as the foil
_GAP_DEVIATIONS = 3.0
_LEAD_DEVIATIONS = 1.5
_FIT_DEVIATIONS = 3.0
_MEDIAN_DEVIATION = 0.6745  # of a normal distribution, in standard deviations


def unnaturalness(audit: PairAudit, likelihoods: Floats) -> Floats:
    """Measures how much less likely a language model finds each foil than its caption.

    In a fair file the model favors foils as much as captions. So the pairs whose foil it favors
    show how large a gap comes by chance, however many of the other foils are bad.
    """
    (caption_sums, caption_means), (foil_sums, _) = likelihoods.transpose(0, 2, 1)
    # Any further word makes a text less likely, and length has a check of its own.
    gaps: Floats = caption_sums - foil_sums + audit.rules.leads["shorter"] * caption_means
    by_chance = -gaps[gaps < 0]
    limit = _LEAST_GAP
    if len(by_chance) >= FEWEST_TO_COMPARE / 2:
        limit = max(limit, _GAP_DEVIATIONS * float(np.median(by_chance)) / _MEDIAN_DEVIATION)
    return gaps / limit


def picture_leads(scores: Floats) -> list[Floats]:
    """Returns how far each pair's picture favors its own text, and then any foil's picture."""
    return [scores[:, side, side] - scores[:, side, 1 - side] for side in range(scores.shape[1])]


def lack_of_lead(leads: Floats) -> Floats:
    """Measures how far each lead lies below the usual one. A lead below 0 is never usual."""
    return _shortfalls(leads, least_usual=0) / _LEAD_DEVIATIONS


def lack_of_fit(scores: Floats) -> Floats:
    """Measures how far the better of each pair's two scores lies below the usual one."""
    return _shortfalls(scores[:, 0].max(1)) / _FIT_DEVIATIONS


def _shortfalls(values: Floats, least_usual: float = -np.inf) -> Floats:
    """Returns how many standard deviations each value lies below the usual one.

    Both are estimated by medians, which a few bad pairs do not move. The result is NaN if the known
    values are too few, or too much alike.
    """
    known = values[~np.isnan(values)]
    if len(known) >= FEWEST_TO_COMPARE:
        deviation = scipy.stats.median_abs_deviation(known) / _MEDIAN_DEVIATION
        if deviation > 0:
            return np.asarray((max(float(np.median(known)), least_usual) - values) / deviation)
    return np.full(len(values), np.nan)
