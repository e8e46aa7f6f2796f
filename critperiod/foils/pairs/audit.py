"""Audits a user's pairs: the faults of each, and what the text alone gives away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from critperiod.analysis.scores import Floats
from critperiod.foils.accuracy import Accuracy
from critperiod.foils.pairs.reading import Pair
from critperiod.foils.pairs.rules import TextRules, apply_rules, texts_of, words_of_texts
from critperiod.foils.pairs.words import Vocabulary, word_difference, words_keeping_hyphens
from critperiod.world.scenes import Ints


@dataclass(frozen=True)
class PairAudit:
    """All that the audit of some pairs found."""

    pairs: Sequence[Pair]
    table: pd.DataFrame  # a row for each pair, with its word differences and faults
    rules: TextRules
    rows: Ints  # the row of its file that each pair is from
    likelihoods: Floats | None  # a language model's, as (caption and foil, pair, sum and mean)
    # For the table's columns duplicate and repeated_text, a number that a pair's copies share.
    copies: dict[str, Ints]

    @property
    def blind(self) -> dict[str, Accuracy]:
        """Each text-only rule's accuracy."""
        return self.rules.accuracies

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The words of the captions."""
        return Vocabulary.of(pair.caption for pair in self.pairs)

    def counts(self, among: Ints | slice = slice(None)) -> dict[str, int]:
        """Counts the pairs at these indices, and those of them with each kind of fault."""
        table = self.table.iloc[among]
        return {
            "pairs": len(table),
            "same_words": int(table["change"].isin(["identical", "reordered", "hyphenated"]).sum()),
            "identical": int((table["change"] == "identical").sum()),
            "duplicates": int(table["duplicate"].sum()),
            "repeated_text": int(table["repeated_text"].sum()),
            "faulty": int((table["fault"] != "").sum()),
        }

    def table_within(self, indices: Ints | list[int]) -> pd.DataFrame:
        """Returns the table of only these pairs, in which the first copy of each is no repeat."""
        table = self.table.iloc[indices].assign(
            **{name: _repeats(numbers[indices]) for name, numbers in self.copies.items()}
        )
        table.loc[(table["fault"] == "duplicate") & ~table["duplicate"], "fault"] = ""
        return table

    def within(self, indices: Ints | list[int]) -> "PairAudit":
        """Returns the audit of only these pairs. The fitted rules learn afresh from them."""
        likelihoods = None if self.likelihoods is None else self.likelihoods[:, indices]
        pairs = [self.pairs[index] for index in indices]
        rows = self.rows[indices]
        rules = apply_rules(pairs, words_of_texts(pairs), rows.tolist(), likelihoods)
        copies = {name: numbers[indices] for name, numbers in self.copies.items()}
        return PairAudit(pairs, self.table_within(indices), rules, rows, likelihoods, copies)


def audit_pairs(
    pairs: Sequence[Pair],
    rows: Sequence[int] | None = None,
    likelihoods: Floats | None = None,
    other_fields: Callable[[list[int]], list[str]] | None = None,
) -> PairAudit:
    """Applies the text-only rules to the pairs, and finds each pair's faults.

    `rows` says which row of its file each pair is from. `likelihoods` are a language model's for
    `texts_of` the pairs, as (text, sum and mean). `other_fields` gives what else the rows of some
    pairs hold, which may tell apparent duplicates apart.
    """
    count = len(pairs)
    rows = rows or range(count)
    words = words_of_texts(pairs)
    likelihoods = None if likelihoods is None else likelihoods.reshape(2, count, 2)
    rules = apply_rules(pairs, words, rows, likelihoods)

    table = pd.DataFrame(pairs).drop(columns="foil_image")
    table[["change", "only_in_caption", "only_in_foil"]] = pd.DataFrame(
        map(word_difference, words[:count], words[count:])
    )
    copies = _add_faults(table, pairs, other_fields)
    table["given_away_by"] = _given_away(rules.leads, rules.accuracies)
    if likelihoods is not None:
        table[["caption_log_probability", "foil_log_probability"]] = likelihoods[..., 0].T
        table[["caption_per_token", "foil_per_token"]] = likelihoods[..., 1].T
    return PairAudit(pairs, table, rules, np.array(rows), likelihoods, copies)


def _add_faults(
    table: pd.DataFrame,
    pairs: Sequence[Pair],
    other_fields: Callable[[list[int]], list[str]] | None,
) -> dict[str, Ints]:
    """Adds the columns duplicate, repeated_text and fault, and returns an audit's `copies`.

    A pair shows only its gravest fault.
    """
    count = len(pairs)
    texts = [" ".join(words_keeping_hyphens(text)) for text in texts_of(pairs)]
    plain = pd.DataFrame({"image": table["image"], "caption": texts[:count], "foil": texts[count:]})
    # A foil that differs only by a hyphen is no repeat of its caption.
    differ = plain["caption"] != plain["foil"]
    table.loc[(table["change"] == "identical") & differ, "change"] = "hyphenated"

    contents = plain.assign(foil_image=[pair.foil_image for pair in pairs], others="")
    if other_fields:
        repeated = contents.duplicated(keep=False)
        contents.loc[repeated, "others"] = other_fields(np.flatnonzero(repeated).tolist())
    alike_in = {"duplicate": list(contents.columns), "repeated_text": ["caption", "foil"]}
    copies = {
        name: np.asarray(contents.groupby(columns, sort=False).ngroup(), np.int64)
        for name, columns in alike_in.items()
    }
    for name, numbers in copies.items():
        table[name] = _repeats(numbers)

    captioned = pd.MultiIndex.from_frame(plain[["image", "caption"]])
    also_true = pd.MultiIndex.from_frame(plain[["image", "foil"]]).isin(captioned)
    table["fault"] = ""
    table.loc[table["duplicate"], "fault"] = "duplicate"
    table.loc[also_true & (table["image"] != ""), "fault"] = "foil is another caption of this image"
    table.loc[table["change"] == "identical", "fault"] = "foil repeats the caption"
    return copies


def _repeats(numbers: Ints) -> NDArray[np.bool]:
    """Tells for each number whether it has come before."""
    return np.asarray(pd.Index(numbers).duplicated())


def _given_away(leads: dict[str, Floats], blind: dict[str, Accuracy]) -> list[str]:
    """Names the flagged rules that get each pair right. A rule below chance is reversed."""
    right = np.array([leads[rule] * (result.value - 0.5) > 0 for rule, result in blind.items()])
    right &= np.array([[result.flagged] for result in blind.values()])
    return [
        " ".join(rule for rule, hit in zip(blind, hits, strict=True) if hit)
        for hits in right.T.tolist()
    ]
