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
    "word_frequency": "with likelier words",
    "word_pair_frequency": "with likelier word pairs",
    "language_model": "that a language model finds likelier",
    "language_model_mean": "that the model finds likelier per token",
}
FITTED_RULES = ("word_frequency", "word_pair_frequency")
LANGUAGE_RULES = ("language_model", "language_model_mean")
_STRAY_SPACE = re.compile(r"^\s|\s$|\s\s|[\t\r\n]")
_SURFACE: dict[str, Callable[[str], float]] = {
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
        leads = self.fixed | {rule: guesser.lead for rule, guesser in self.fitted.items()}
        return {rule: leads[rule] for rule in RULES if rule in leads}

    @cached_property
    def accuracies(self) -> dict[str, Accuracy]:
        return self.by_part([slice(None)])[0]

    def by_part(self, parts: Sequence[Ints | slice]) -> list[dict[str, Accuracy]]:
        found = [
            self.fitted[rule].accuracies(parts)
            if rule in self.fitted
            else [accuracy(lead[part], self.units[part]) for part in parts]
            for rule, lead in self.leads.items()
        ]
        return [dict(zip(self.leads, each, strict=True)) for each in zip(*found, strict=True)]


def texts_of(pairs: Sequence[Pair]) -> list[str]:
    """All captions, then all foils."""
    return [pair.caption for pair in pairs] + [pair.foil for pair in pairs]


def words_of_texts(pairs: Sequence[Pair]) -> list[list[str]]:
    return [words_of(text) for text in texts_of(pairs)]


def apply_rules(
    pairs: Sequence[Pair], words: list[list[str]], rows: Sequence[int], likelihoods: Floats | None
) -> TextRules:
    texts, lengths = texts_of(pairs), np.array([len(text) for text in words])
    scores = {"shorter": -lengths} | {
        rule: np.array([score(text) for text in texts], np.float64)
        for rule, score in _SURFACE.items()
    }
    if likelihoods is not None:
        scores |= dict(zip(LANGUAGE_RULES, np.moveaxis(likelihoods, -1, 0), strict=True))
    leads = {rule: np.subtract(*both.reshape(2, -1), dtype=float) for rule, both in scores.items()}
    # Sorted numbering keeps the folds, and so the result, independent of the order of the rows.
    numbers, kinds = pd.factorize(np.array(list(chain.from_iterable(words)), object), sort=True)
    before = np.roll(numbers + 1, 1)
    before[(lengths.cumsum() - lengths)[lengths > 0]] = 0  # a text's first word follows nothing
    neighbors, _ = pd.factorize(before * len(kinds) + numbers, sort=True)
    groups = _by_caption(words[: len(pairs)], rows)
    guessers = (FrequencyGuesser(features, lengths, groups) for features in (numbers, neighbors))
    fitted = dict(zip(FITTED_RULES, guessers, strict=True))
    return TextRules(leads, fitted, np.array(units_of(pairs, rows)))


def _by_caption(captions: list[list[str]], rows: Sequence[int]) -> Ints:
    """Pairs with equal captions, or of one row, share a number, whatever their images. Otherwise
    a caption with several foils would teach a fitted rule its own answer.
    """
    numbers, kinds = pd.factorize(np.array([*map(" ".join, captions)], object), sort=True)
    _, firsts, row_of = np.unique(rows, return_index=True, return_inverse=True)
    links = np.ones(len(numbers)), (numbers, numbers[firsts[row_of]])
    graph = scipy.sparse.coo_array(links, (len(kinds), len(kinds)))
    _, groups = scipy.sparse.csgraph.connected_components(graph, directed=False)
    return np.asarray(groups[numbers], np.int64)
