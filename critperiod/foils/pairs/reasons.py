"""The checks that give a pair a reason for suspicion. Each yields pairs' indices with a reason.

Scores differ in scale between models and files. So a check that reads scores asks how far a pair
lies from the others, and a sound file has few pairs that need a look whatever the model.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy

from critperiod.analysis.scores import Floats
from critperiod.foils.accuracy import SIGNIFICANCE
from critperiod.foils.pairs.audit import PairAudit
from critperiod.foils.pairs.evidence import Evidence

# The kinds of reason, each with its label in a filter.
KINDS = {
    "equal": "Foil equals a caption",
    "duplicate": "Duplicate",
    "no_picture": "Picture missing or unreadable",
    "fits_foil": "Picture fits the foil better",
    "fits_neither": "Picture fits neither text",
    "unnatural": "Foil reads less naturally",
    "telltale_word": "Word gives the foil away",
    "length": "Foil is longer or shorter",
    "typing": "Typed differently",
}
NEEDS_A_LOOK = 1.0  # the strength from which a reason is enough; a weaker one is only a hint

_CERTAIN = 10.0  # the strength of a fault that is no matter of degree
_STRONGEST_GUESS = 4.0
_HINT = 0.3
_RARE = 0.1  # what fewer than this share of the pairs have is unusual for their file
_FEWEST_TO_COMPARE = 20  # fewer pairs do not show what is usual
_MANY_WORDS = 3  # a difference in length that needs a look in any file
_LEAST_GAP = 4.0  # in log-probability: the caption is about 50 times as likely as the foil
_GAP_DEVIATIONS = 3.0
_LEAD_DEVIATIONS = 2.0
_FIT_DEVIATIONS = 3.0
_MEDIAN_DEVIATION = 0.6745  # of a normal distribution, in standard deviations

_FAULTS = {
    "foil repeats the caption": ("equal", "The foil equals the caption."),
    "foil is another caption of this image": (
        "equal",
        "The foil is another caption of this picture.",
    ),
    "duplicate": ("duplicate", "It repeats an earlier pair."),
}
# For each rule, what to say if it picks the caption, and if it picks the foil.
_TYPING = {
    "stray_spaces": ("Only the caption has stray spaces.", "Only the foil has stray spaces."),
    "no_final_stop": (
        "Only the foil ends in punctuation.",
        "Only the caption ends in punctuation.",
    ),
    "lower_case_start": (
        "Only the caption starts in lower case.",
        "Only the foil starts in lower case.",
    ),
}


class Reason(NamedTuple):
    """Why a pair is suspicious."""

    kind: str  # a key of `KINDS`
    text: str  # a sentence, which may quote the user's words
    strength: float


Found = Iterator[tuple[int, Reason]]


def find_reasons(audit: PairAudit, evidence: Evidence) -> Found:
    """Runs every check for which there is evidence."""
    yield from _faults(audit, evidence)
    yield from _lengths(audit)
    yield from _telltale_words(audit)
    yield from _typing(audit)
    if evidence.likelihoods is not None:
        yield from _unnatural_foils(audit, evidence.likelihoods)
    if evidence.picture_scores is not None:
        yield from _pictures_that_fit_the_foil(evidence.picture_scores)
        yield from _pictures_that_fit_neither(evidence.picture_scores)


def _faults(audit: PairAudit, evidence: Evidence) -> Found:
    for index, fault in enumerate(audit.table["fault"].tolist()):
        if fault:
            yield index, Reason(*_FAULTS[fault], _CERTAIN)
    for index, problem in evidence.picture_problems.items():
        yield index, Reason("no_picture", problem, _CERTAIN)


def _lengths(audit: PairAudit) -> Found:
    """Finds foils with more or fewer words than their captions.

    A word or two is only a hint, unless it is unusual for the file, or gives the whole file away.
    """
    extra_words = audit.rules.leads["shorter"]
    shorter_wins = audit.blind["shorter"]
    is_unusual = np.mean(extra_words != 0) < _RARE
    for index in np.flatnonzero(extra_words).tolist():
        extra = int(extra_words[index])
        count = abs(extra)
        strength = count / _MANY_WORDS
        if is_unusual or (shorter_wins.flagged and extra * (shorter_wins.value - 0.5) > 0):
            strength += NEEDS_A_LOOK
        words = "1 word" if count == 1 else f"{count} words"
        text = f"The foil is {words} {'longer' if extra > 0 else 'shorter'}."
        yield index, Reason("length", text, min(strength, _STRONGEST_GUESS))


def _telltale_words(audit: PairAudit) -> Found:
    """Finds foils that bring in a word which tells them from the file's captions.

    Either foils bring it in far more often than they take it out, or no caption has it, in a file
    whose captions seldom have a word of their own.
    """
    gained = [set(words.split()) for words in audit.table["only_in_foil"].tolist()]
    lost = [set(words.split()) for words in audit.table["only_in_caption"].tolist()]
    gains = Counter(word for words in gained for word in words)
    losses = Counter(word for words in lost for word in words)
    gain_counts = np.array(list(gains.values()))
    loss_counts = np.array([losses[word] for word in gains])
    chances = scipy.stats.binom.cdf(loss_counts, gain_counts + loss_counts, 0.5)
    is_lopsided = (chances < SIGNIFICANCE) & (loss_counts < _RARE * gain_counts)
    telltale = {word for word, lopsided in zip(gains, is_lopsided, strict=True) if lopsided}

    uses, captions, novelty = audit.vocabulary
    if captions >= _FEWEST_TO_COMPARE and novelty < _RARE:
        telltale |= gains.keys() - uses.keys()
    for index, words in enumerate(gained):
        if found := words & telltale:
            word = min(found, key=lambda word: (uses[word], -gains[word], word))
            if word in uses:
                text = f"Foils often bring in “{word}”, and seldom take it out."
            else:
                text = f"The foil says “{word}”, which no caption does."
            yield index, Reason("telltale_word", text, 1.5 * NEEDS_A_LOOK)


def _typing(audit: PairAudit) -> Found:
    """Finds texts that are typed differently. That is a hint: one edit mends the whole file."""
    leads = np.array([audit.rules.leads[rule] for rule in _TYPING]).T
    sentences = list(_TYPING.values())
    for index in np.flatnonzero(leads.any(1)).tolist():
        by_rule = zip(leads[index].tolist(), sentences, strict=True)
        text = " ".join(texts[lead < 0] for lead, texts in by_rule if lead)
        yield index, Reason("typing", text, _HINT)


def _unnatural_foils(audit: PairAudit, likelihoods: Floats) -> Found:
    """Finds foils that a language model thinks far less likely than their captions.

    In a fair file the model favors foils as much as captions. So the pairs whose foil it favors
    show how large a gap comes by chance, however many of the other foils are bad.
    """
    (caption_sums, caption_means), (foil_sums, _) = likelihoods.transpose(0, 2, 1)
    # Any further word makes a text less likely, and length has a check of its own.
    gaps = caption_sums - foil_sums + audit.rules.leads["shorter"] * caption_means
    by_chance = -gaps[gaps < 0]
    limit = _LEAST_GAP
    if len(by_chance) >= _FEWEST_TO_COMPARE / 2:
        limit = max(limit, _GAP_DEVIATIONS * float(np.median(by_chance)) / _MEDIAN_DEVIATION)
    for index in np.flatnonzero(gaps >= max(_LEAST_GAP, limit / 2)).tolist():
        strength = min(float(gaps[index]) / limit, _STRONGEST_GUESS)
        how = "less" if strength >= NEEDS_A_LOOK else "a little less"
        yield index, Reason("unnatural", f"The foil reads {how} naturally.", strength)


def _pictures_that_fit_the_foil(scores: Floats) -> Found:
    """Finds pairs that a model gets wrong. That is only a hint if it gets many so far wrong."""
    texts = "The picture fits the foil {}better.", "The foil's picture fits the caption {}better."
    for picture in range(scores.shape[1]):
        leads = scores[:, picture, picture] - scores[:, picture, 1 - picture]
        strengths = _shortfalls(leads, least_usual=0) / _LEAD_DEVIATIONS
        for index in np.flatnonzero(leads < 0).tolist():
            strength = NEEDS_A_LOOK if np.isnan(strengths[index]) else float(strengths[index])
            text = texts[picture].format("" if strength >= NEEDS_A_LOOK else "a little ")
            yield index, Reason("fits_foil", text, min(strength, _STRONGEST_GUESS))


def _pictures_that_fit_neither(scores: Floats) -> Found:
    """Finds pictures on which both texts score far lower than is usual, as a wrong file does."""
    strengths = _shortfalls(scores[:, 0].max(1)) / _FIT_DEVIATIONS
    for index in np.flatnonzero(strengths >= NEEDS_A_LOOK).tolist():
        strength = min(float(strengths[index]), _STRONGEST_GUESS)
        yield index, Reason("fits_neither", "The picture fits neither text well.", strength)


def _shortfalls(values: Floats, least_usual: float = -np.inf) -> Floats:
    """Returns how many standard deviations each value lies below the usual one.

    Both are estimated by medians, which a few bad pairs do not move. The result is NaN if the known
    values are too few, or too much alike.
    """
    known = values[~np.isnan(values)]
    if len(known) >= _FEWEST_TO_COMPARE:
        deviation = scipy.stats.median_abs_deviation(known) / _MEDIAN_DEVIATION
        if deviation > 0:
            return np.asarray((max(float(np.median(known)), least_usual) - values) / deviation)
    return np.full(len(values), np.nan)
