"""The text-only rules, which try to tell a caption from its foil without seeing the image."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
import scipy

from critperiod.analysis.scores import Floats
from critperiod.foils.accuracy import Accuracy, accuracy
from critperiod.foils.frequency import FrequencyGuesser
from critperiod.foils.pairs.reading import Pair, units_of
from critperiod.foils.pairs.words import without_punctuation, words_of
from critperiod.world.scenes import Ints

# Each completes "pick the text ...".
RULES = {
    "shorter": "with fewer words",
    "fewer_characters": "with fewer characters",
    "stray_spaces": "with stray spaces",
    "less_punctuation": "with less punctuation",
    "no_final_stop": "with no final punctuation",
    "lower_case_start": "that starts in lower case",
    "word_frequency": "with words typical of captions",
    "word_pair_frequency": "with word pairs typical of captions",
    "language_model": "that a language model finds likelier",
    "language_model_mean": "that the model finds likelier per token",
}
# Fitted rules learn from the other pairs. The rest are fixed, and read only the pair itself.
FITTED_RULES = ("word_frequency", "word_pair_frequency")
LANGUAGE_RULES = ("language_model", "language_model_mean")
_STRAY_SPACE = re.compile(r"^\s|\s$|\s\s|[\t\r\n]")
# Each of these rules picks the text with the higher score.
_SURFACE_SCORES: dict[str, Callable[[str], float]] = {
    "fewer_characters": lambda text: -len(text.strip()),
    "stray_spaces": lambda text: bool(_STRAY_SPACE.search(text)),
    "less_punctuation": lambda text: len(without_punctuation(text)) - len(text),
    "no_final_stop": lambda text: bool(without_punctuation(text.rstrip()[-1:])),
    "lower_case_start": lambda text: text.lstrip()[:1].islower(),
}


@dataclass(frozen=True)
class TextRules:
    """The text-only rules, applied to some pairs."""

    fixed: dict[str, Floats]  # how far each prefers each pair's caption
    fitted: dict[str, FrequencyGuesser]
    units: Ints  # pairs of one row, or of one caption and image, have the same number

    @cached_property
    def leads(self) -> dict[str, Floats]:
        """How far each rule prefers each pair's caption to its foil, in the order of `RULES`."""
        leads = self.fixed | {rule: guesser.lead for rule, guesser in self.fitted.items()}
        return {rule: leads[rule] for rule in RULES if rule in leads}

    @cached_property
    def accuracies(self) -> dict[str, Accuracy]:
        """Each rule's accuracy on all the pairs."""
        return self.by_part([slice(None)])[0]

    def by_part(self, parts: Sequence[Ints | slice]) -> list[dict[str, Accuracy]]:
        """Returns each rule's accuracy on each of these parts of the pairs."""
        by_rule = {}
        for rule, lead in self.leads.items():
            if rule in self.fitted:
                by_rule[rule] = self.fitted[rule].accuracies(parts)
            else:
                by_rule[rule] = [accuracy(lead[part], self.units[part]) for part in parts]
        return [{rule: by_rule[rule][index] for rule in by_rule} for index in range(len(parts))]


def texts_of(pairs: Sequence[Pair]) -> list[str]:
    """Returns all captions, and then all foils."""
    return [pair.caption for pair in pairs] + [pair.foil for pair in pairs]


def words_of_texts(pairs: Sequence[Pair]) -> list[list[str]]:
    """Returns the words of each of `texts_of` the pairs."""
    return [words_of(text) for text in texts_of(pairs)]


def apply_rules(
    pairs: Sequence[Pair], words: list[list[str]], rows: Sequence[int], likelihoods: Floats | None
) -> TextRules:
    """Applies every rule to the pairs.

    `words` are their `words_of_texts`, and `rows` says which row of its file each pair is from.
    `likelihoods` are a language model's, as (caption and foil, pair, sum and mean).
    """
    texts = texts_of(pairs)
    lengths = np.array([len(text) for text in words])
    scores = {"shorter": -lengths} | {
        rule: np.array([score(text) for text in texts], np.float64)
        for rule, score in _SURFACE_SCORES.items()
    }
    if likelihoods is not None:
        scores |= dict(zip(LANGUAGE_RULES, np.moveaxis(likelihoods, -1, 0), strict=True))
    leads = {rule: np.subtract(*both.reshape(2, -1), dtype=float) for rule, both in scores.items()}
    # Sorted numbering keeps the folds, and so the result, independent of the order of the rows.
    word_ids, vocabulary = pd.factorize(
        np.array(list(chain.from_iterable(words)), object), sort=True
    )
    previous = np.roll(word_ids + 1, 1)
    previous[(lengths.cumsum() - lengths)[lengths > 0]] = 0  # a text's first word follows nothing
    word_pair_ids, _ = pd.factorize(previous * len(vocabulary) + word_ids, sort=True)
    clusters = _caption_clusters(words[: len(pairs)], rows)
    guessers = (
        FrequencyGuesser(features, lengths, clusters) for features in (word_ids, word_pair_ids)
    )
    fitted = dict(zip(FITTED_RULES, guessers, strict=True))
    return TextRules(leads, fitted, np.array(units_of(pairs, rows)))


def _caption_clusters(captions: list[list[str]], rows: Sequence[int]) -> Ints:
    """Gives one number to pairs with equal captions, or from one row, whatever their images.

    Such pairs share a fold. Otherwise a caption with several foils would teach a fitted rule its
    own answer.
    """
    caption_ids, distinct = pd.factorize(
        np.array([" ".join(words) for words in captions], object), sort=True
    )
    _, first_of_row, row_of = np.unique(rows, return_index=True, return_inverse=True)
    # Each caption is linked to the first one of its row.
    links = np.ones(len(caption_ids)), (caption_ids, caption_ids[first_of_row[row_of]])
    graph = scipy.sparse.coo_array(links, (len(distinct), len(distinct)))
    _, clusters = scipy.sparse.csgraph.connected_components(graph, directed=False)
    return np.asarray(clusters[caption_ids], np.int64)
