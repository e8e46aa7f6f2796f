"""The checks that give a pair a reason for suspicion. Each yields pairs' indices with a reason."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy

from critperiod.analysis.scores import Floats
from critperiod.foils.accuracy import SIGNIFICANCE
from critperiod.foils.pairs import outliers
from critperiod.foils.pairs.audit import PairAudit
from critperiod.foils.pairs.evidence import Evidence
from critperiod.foils.pairs.reading import Pair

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
_NEAR_DUPLICATE = 2.0
_FOREIGN_WORD = 1.5
_HINT = 0.3
_RARE = 0.1  # what fewer than this share of the pairs have is unusual for their file
_MANY_WORDS = 3  # a difference in length that needs a look in any file

_FAULTS = {
    "foil repeats the caption": ("equal", "The foil equals the caption, so neither can win."),
    "foil is another caption of this image": (
        "equal",
        "The foil is another caption of this picture, so it is true.",
    ),
    "duplicate": ("duplicate", "It repeats pair #{original}, so that counts twice."),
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
    yield from _near_duplicates(audit)
    yield from _lengths(audit)
    yield from _telltale_words(audit)
    yield from _typing(audit)
    if evidence.likelihoods is not None:
        yield from _unnatural_foils(audit, evidence.likelihoods)
    if evidence.picture_scores is not None:
        yield from _pictures_that_fit_the_foil(evidence.picture_scores)
        yield from _pictures_that_fit_neither(evidence.picture_scores)


def _faults(audit: PairAudit, evidence: Evidence) -> Found:
    originals: dict[int, str] = {}  # the id of the first of each set of copies
    for index, fault in enumerate(audit.table["fault"].tolist()):
        original = originals.setdefault(audit.copies["duplicate"][index], audit.pairs[index].id)
        if fault:
            kind, text = _FAULTS[fault]
            yield index, Reason(kind, text.format(original=original), _CERTAIN)
    # These rank low, or pictures that have yet to be uploaded would hide the bad foils.
    for index, problem in evidence.picture_problems.items():
        yield index, Reason("no_picture", problem, NEEDS_A_LOOK)


def _near_duplicates(audit: PairAudit) -> Found:
    """Finds pairs with an earlier one's picture and texts, whose row differs in another column.

    That column may be a mere note, or tell them apart, as a box does. So this is no certain fault.
    """
    originals: dict[tuple[str, str, int], Pair] = {}
    texts, is_exact = audit.copies["repeated_text"].tolist(), audit.table["duplicate"].tolist()
    for index, pair in enumerate(audit.pairs):
        original = originals.setdefault((pair.image, pair.foil_image, texts[index]), pair)
        if pair.image and original is not pair and not is_exact[index]:
            text = f"It repeats pair #{original.id}, apart from your other columns."
            yield index, Reason("duplicate", text, _NEAR_DUPLICATE)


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
        harm = ", which gives it away" if strength >= NEEDS_A_LOOK else ""
        text = f"The foil is {words} {'longer' if extra > 0 else 'shorter'}{harm}."
        yield index, _guess("length", text, strength)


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
    if captions >= outliers.FEWEST_TO_COMPARE and novelty < _RARE:
        telltale |= gains.keys() - uses.keys()
    for index, words in enumerate(gained):
        if found := words & telltale:
            word = min(found, key=lambda word: (uses[word], -gains[word], word))
            if word in uses:
                text = f"Foils often bring in “{word}”: a giveaway."
                yield index, Reason("telltale_word", text, NEEDS_A_LOOK)
            else:
                text = f"Only foils say “{word}”: a giveaway."
                yield index, Reason("telltale_word", text, _FOREIGN_WORD)


def _typing(audit: PairAudit) -> Found:
    """Finds texts that are typed differently. That is a hint: one edit mends the whole file."""
    leads = np.array([audit.rules.leads[rule] for rule in _TYPING]).T
    sentences = list(_TYPING.values())
    for index in np.flatnonzero(leads.any(1)).tolist():
        by_rule = zip(leads[index].tolist(), sentences, strict=True)
        text = " ".join(texts[lead < 0] for lead, texts in by_rule if lead)
        yield index, Reason("typing", text, _HINT)


def _unnatural_foils(audit: PairAudit, likelihoods: Floats) -> Found:
    strengths = outliers.unnaturalness(audit, likelihoods)
    for index in np.flatnonzero(strengths >= NEEDS_A_LOOK).tolist():
        text = "The foil reads less naturally, which gives it away."
        yield index, _guess("unnatural", text, strengths[index])


def _pictures_that_fit_the_foil(scores: Floats) -> Found:
    """Finds pairs that a model gets wrong. That is only a hint if it is often as far wrong."""
    texts = "The picture fits the foil {}.", "The foil's picture fits the caption {}."
    for text, leads in zip(texts, outliers.picture_leads(scores), strict=False):
        # With nothing to compare, every failure needs a look.
        strengths = np.nan_to_num(outliers.lack_of_lead(leads), nan=NEEDS_A_LOOK)
        for index in np.flatnonzero(leads < 0).tolist():
            is_strong = strengths[index] >= NEEDS_A_LOOK
            how_much = "better, so that may be true" if is_strong else "a little better"
            yield index, _guess("fits_foil", text.format(how_much), strengths[index])


def _pictures_that_fit_neither(scores: Floats) -> Found:
    """Finds pictures on which both texts score far lower than is usual, as a wrong file does."""
    strengths = outliers.lack_of_fit(scores)
    for index in np.flatnonzero(strengths >= NEEDS_A_LOOK).tolist():
        text = "The picture fits neither text, so it may be the wrong one."
        yield index, _guess("fits_neither", text, strengths[index])


def _guess(kind: str, text: str, strength: float) -> Reason:
    """Returns a reason that is a matter of degree, and so ranks after any certain fault."""
    return Reason(kind, text, min(float(strength), _STRONGEST_GUESS))
