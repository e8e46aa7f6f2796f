"""What the text alone gives away in someone's own pairs, and a subset in which it does not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from critperiod.analysis.scores import Floats
from critperiod.foils.accuracy import Accuracy
from critperiod.foils.pairs.reading import Pair
from critperiod.foils.pairs.rules import TextRules, apply_rules, texts_of, words_of_texts
from critperiod.foils.pairs.words import difference, hyphenated
from critperiod.world.scenes import Ints


@dataclass(frozen=True)
class PairAudit:
    pairs: Sequence[Pair]
    table: pd.DataFrame  # a row a pair, with its word differences and faults
    rules: TextRules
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
        rules = apply_rules(pairs, words_of_texts(pairs), rows.tolist(), likelihoods)
        return PairAudit(pairs, self.table.iloc[indices], rules, rows, likelihoods)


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
    count, words = len(pairs), words_of_texts(pairs)
    likelihoods = None if likelihoods is None else likelihoods.reshape(2, count, 2)
    rules = apply_rules(pairs, words, rows := rows or range(count), likelihoods)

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


def _given_away(leads: dict[str, Floats], blind: dict[str, Accuracy]) -> list[str]:
    """For each pair, the flagged rules that get it right, turned round if they are below chance."""
    right = np.array([leads[rule] * (found.value - 0.5) > 0 for rule, found in blind.items()])
    right &= np.array([[found.flagged] for found in blind.values()])
    return [
        " ".join(rule for rule, hit in zip(blind, hits, strict=True) if hit)
        for hits in right.T.tolist()
    ]
