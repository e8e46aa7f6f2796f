"""What the text alone gives away in someone's own pairs, and a subset in which it does not."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
import scipy

from critperiod.analysis.scores import Floats
from critperiod.foils.accuracy import FAR, Accuracy, accuracy
from critperiod.foils.frequency import Guesser
from critperiod.foils.pairs.reading import Pair, units_of
from critperiod.foils.pairs.words import difference, hyphenated, without_punctuation, words_of
from critperiod.world.randomness import generator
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
class Rules:
    """The text-only rules, applied to some pairs."""

    fixed: dict[str, Floats]  # how far each prefers each pair's caption
    fitted: dict[str, Guesser]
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


@dataclass(frozen=True)
class PairAudit:
    pairs: Sequence[Pair]
    table: pd.DataFrame  # a row a pair, with its word differences and faults
    rules: Rules
    rows: Ints
    likelihoods: Floats | None

    @property
    def blind(self) -> dict[str, Accuracy]:
        return self.rules.accuracies

    def counts(self, among: Ints | slice = slice(None)) -> dict[str, int]:
        table = self.table.iloc[among]
        return {
            "pairs": len(table),
            "same_words": int(table["change"].isin(["identical", "reordered", "hyphenated"]).sum()),
            "identical": int((table["change"] == "identical").sum()),
            "duplicates": int(table["duplicate"].sum()),
            "repeated_text": int(table["repeated_text"].sum()),
            "faulty": int((table["fault"] != "").sum()),
        }

    @cached_property
    def flagged_first(self) -> list[int]:
        """Pairs with a fault of their own, then those that the most flagged rules give away."""
        rules = np.array([len(names.split()) for names in self.table["given_away_by"]])
        order: list[int] = np.lexsort((-rules, self.table["fault"] == "")).tolist()
        return order

    def within(self, indices: Ints | list[int]) -> "PairAudit":
        """The fitted rules learn afresh, as they would from a file of these pairs alone."""
        likelihoods = None if self.likelihoods is None else self.likelihoods[:, indices]
        pairs, rows = [self.pairs[index] for index in indices], self.rows[indices]
        rules = _apply_rules(pairs, _words(pairs), rows.tolist(), likelihoods)
        return PairAudit(pairs, self.table.iloc[indices], rules, rows, likelihoods)


def texts_of(pairs: Sequence[Pair]) -> list[str]:
    """All captions, then all foils."""
    return [pair.caption for pair in pairs] + [pair.foil for pair in pairs]


def audit_pairs(
    pairs: Sequence[Pair],
    rows: Sequence[int] | None = None,
    likelihoods: Floats | None = None,
    other_fields: Callable[[list[int]], list[str]] | None = None,
) -> PairAudit:
    """`rows` says which row of its file each pair is from.

    `likelihoods` are a language model's for `texts_of` the pairs, as (text, sum and mean).
    `other_fields` gives what else the rows of some pairs hold, which may tell them apart.
    """
    count, words = len(pairs), _words(pairs)
    likelihoods = None if likelihoods is None else likelihoods.reshape(2, count, 2)
    rules = _apply_rules(pairs, words, rows := rows or range(count), likelihoods)

    table = pd.DataFrame(pairs).drop(columns="foil_image")
    table[["change", "only_in_caption", "only_in_foil"]] = pd.DataFrame(
        map(difference, words[:count], words[count:])
    )
    tidy = [" ".join(hyphenated(text)) for text in texts_of(pairs)]
    plain = pd.DataFrame({"image": table["image"], "caption": tidy[:count], "foil": tidy[count:]})
    differ = plain["caption"] != plain["foil"]
    table.loc[(table["change"] == "identical") & differ, "change"] = "hyphenated"
    alike = plain.assign(foil_image=[pair.foil_image for pair in pairs], others="")
    if other_fields:
        repeated = alike.duplicated(keep=False)
        alike.loc[repeated, "others"] = other_fields(np.flatnonzero(repeated).tolist())
    table["duplicate"] = alike.duplicated()
    table["repeated_text"] = plain.duplicated(["caption", "foil"])  # whatever the image
    captioned = pd.MultiIndex.from_frame(plain[["image", "caption"]])
    also_true = pd.MultiIndex.from_frame(plain[["image", "foil"]]).isin(captioned)
    table["fault"] = ""
    table.loc[table["duplicate"], "fault"] = "duplicate"
    table.loc[also_true & (table["image"] != ""), "fault"] = "foil is another caption of this image"
    table.loc[table["change"] == "identical", "fault"] = "foil repeats the caption"
    table["given_away_by"] = _given_away(rules.leads, rules.accuracies)
    if likelihoods is not None:
        table[["caption_log_probability", "foil_log_probability"]] = likelihoods[..., 0].T
        table[["caption_per_token", "foil_per_token"]] = likelihoods[..., 1].T
    return PairAudit(pairs, table, rules, np.array(rows), likelihoods)


def _words(pairs: Sequence[Pair]) -> list[list[str]]:
    return [words_of(text) for text in texts_of(pairs)]


def _apply_rules(
    pairs: Sequence[Pair], words: list[list[str]], rows: Sequence[int], likelihoods: Floats | None
) -> Rules:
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
    guessers = (Guesser(features, lengths, groups) for features in (numbers, neighbors))
    fitted = dict(zip(FITTED_RULES, guessers, strict=True))
    return Rules(leads, fitted, np.array(units_of(pairs, rows)))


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


def _given_away(leads: dict[str, Floats], blind: dict[str, Accuracy]) -> list[str]:
    """For each pair, the flagged rules that get it right, turned round if they are below chance."""
    right = np.array([leads[rule] * (found.value - 0.5) > 0 for rule, found in blind.items()])
    right &= np.array([[found.flagged] for found in blind.values()])
    return [
        " ".join(rule for rule, hit in zip(blind, hits, strict=True) if hit)
        for hits in right.T.tolist()
    ]


def balanced_subset(audit: PairAudit, among: Sequence[int] | None = None) -> list[int]:
    """Leaves out the faulty pairs, those not `among` these, and as few others as it can.

    Leaving pairs out changes what the fitted rules learn, and can tilt other rules. So what is
    left is audited afresh, and balanced again until no rule is flagged.
    """
    kept = np.flatnonzero(audit.table["fault"] == "")
    kept = kept if among is None else kept[np.isin(kept, among)]
    watched = {rule for rule, found in audit.blind.items() if found.flagged}
    while len(kept):
        rules = audit.within(kept).rules
        blind = rules.accuracies
        watched |= {rule for rule, found in blind.items() if found.flagged}
        if all(_is_at_chance(blind[rule], rule in rules.fitted) for rule in watched):
            break
        fewer = kept[_evened(rules, watched)]
        kept = fewer if len(fewer) < len(kept) else kept[:-1]
    return [int(index) for index in kept]


def _is_at_chance(found: Accuracy, fitted: bool) -> bool:
    return not found.flagged and (found.value < 0.5 + FAR if fitted else found.value == 0.5)


def _evened(rules: Rules, watched: set[str]) -> Ints:
    """The most pairs of which each fixed rule wins as many as it loses, and no fitted rule more."""
    names = sorted(watched)
    signs = np.sign([rules.leads[rule] for rule in names]).T
    patterns, pattern_of, counts = np.unique(signs, axis=0, return_inverse=True, return_counts=True)
    least = [-np.inf if rule in rules.fitted else 0 for rule in names]
    solution = scipy.optimize.milp(
        -np.ones(len(counts)),
        constraints=scipy.optimize.LinearConstraint(patterns.T, least, 0),
        integrality=np.ones(len(counts), int),
        bounds=scipy.optimize.Bounds(0, counts),
        options={"mip_rel_gap": 0.005},
    )
    assert solution.x is not None  # keeping nothing is always a solution
    shuffled = generator("subset").permutation(len(signs))
    kept = [shuffled[pattern_of[shuffled] == n][: round(x)] for n, x in enumerate(solution.x)]
    return np.sort(np.concatenate(kept))
