"""What the text alone gives away in someone's own caption and foil pairs."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from critperiod.analysis.scores import Floats
from critperiod.foils.accuracy import Accuracy, accuracy
from critperiod.foils.frequency import lead_out_of_fold
from critperiod.foils.pair_files import Pair
from critperiod.foils.words import difference, without_punctuation, words_of

UNCHECKED = (
    "“Not flagged” is not “fair”: the audit leaves truth, grammar and plausibility unchecked."
)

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
}

_STRAY_SPACE = re.compile(r"^\s|\s$|\s\s|[\t\r\n]")
_SURFACE: dict[str, Callable[[str], float]] = {
    "fewer_characters": lambda text: -len(text.strip()),
    "stray_spaces": lambda text: bool(_STRAY_SPACE.search(text)),
    "less_punctuation": lambda text: len(without_punctuation(text)) - len(text),
    "no_final_stop": lambda text: bool(without_punctuation(text.rstrip()[-1:])),
    "lower_case_start": lambda text: text.lstrip()[:1].islower(),
}


@dataclass(frozen=True)
class PairAudit:
    pairs: Sequence[Pair]
    table: pd.DataFrame  # a row a pair, with its word differences and faults
    blind: dict[str, Accuracy]

    @property
    def counts(self) -> dict[str, int]:
        change, fault = self.table["change"], self.table["fault"]
        return {
            "pairs": len(self.table),
            "same_words": int(change.isin(["identical", "reordered"]).sum()),
            "identical": int((change == "identical").sum()),
            "duplicates": int(self.table["duplicate"].sum()),
            "repeated_text": int(self.table["repeated_text"].sum()),
            "faulty": int((fault != "").sum()),
        }

    @cached_property
    def flagged_first(self) -> list[int]:
        """Pairs with a fault of their own, then those that the most flagged rules give away."""
        rules = np.array([len(names.split()) for names in self.table["given_away_by"]])
        order: list[int] = np.lexsort((-rules, self.table["fault"] == "")).tolist()
        return order

    def rules_table(self) -> pd.DataFrame:
        return pd.DataFrame(
            [(rule, f"Pick the text {RULES[rule]}", *found) for rule, found in self.blind.items()],
            columns=["rule", "description", "accuracy", "low", "high", "flagged"],
        )


def audit_pairs(pairs: Sequence[Pair]) -> PairAudit:
    count = len(pairs)
    texts = [pair.caption for pair in pairs] + [pair.foil for pair in pairs]
    words = [words_of(text) for text in texts]
    leads = _leads(texts, words)
    blind = {rule: accuracy(leads[rule]) for rule in RULES}

    table = pd.DataFrame(pairs)
    table[["change", "only_in_caption", "only_in_foil"]] = pd.DataFrame(
        map(difference, words[:count], words[count:])
    )
    tidy = [" ".join(text) for text in words]
    plain = pd.DataFrame({"image": table["image"], "caption": tidy[:count], "foil": tidy[count:]})
    table["duplicate"] = plain.duplicated()
    table["repeated_text"] = plain.duplicated(["caption", "foil"])  # whatever the image
    captioned = pd.MultiIndex.from_frame(plain[["image", "caption"]])
    also_true = pd.MultiIndex.from_frame(plain[["image", "foil"]]).isin(captioned)
    table["fault"] = ""
    table.loc[table["duplicate"], "fault"] = "duplicate"
    table.loc[also_true & (table["image"] != ""), "fault"] = "foil is another caption of this image"
    table.loc[table["change"] == "identical", "fault"] = "foil repeats the caption"
    table["given_away_by"] = _given_away(leads, blind)
    return PairAudit(pairs, table, blind)


def _leads(texts: list[str], words: list[list[str]]) -> dict[str, Floats]:
    """How far each rule prefers the caption. Both lists hold all captions, then all foils."""
    lengths = np.array([len(text) for text in words])
    scores = {"shorter": -lengths} | {
        rule: np.array([score(text) for text in texts], np.float64)
        for rule, score in _SURFACE.items()
    }
    leads = {rule: np.subtract(*both.reshape(2, -1), dtype=float) for rule, both in scores.items()}
    # Sorted numbering keeps the folds, and so the result, independent of the order of the rows.
    numbers, kinds = pd.factorize(np.array(list(chain.from_iterable(words)), object), sort=True)
    before = np.roll(numbers + 1, 1)
    before[(lengths.cumsum() - lengths)[lengths > 0]] = 0  # a text's first word follows nothing
    neighbors, _ = pd.factorize(before * len(kinds) + numbers, sort=True)
    return leads | {
        "word_frequency": lead_out_of_fold(numbers, lengths),
        "word_pair_frequency": lead_out_of_fold(neighbors, lengths),
    }


def _given_away(leads: dict[str, Floats], blind: dict[str, Accuracy]) -> list[str]:
    """For each pair, the flagged rules that get it right, turned round if they are below chance."""
    right = np.array([leads[rule] * (found.value - 0.5) > 0 for rule, found in blind.items()])
    right &= np.array([[found.flagged] for found in blind.values()])
    return [
        " ".join(rule for rule, hit in zip(blind, hits, strict=True) if hit)
        for hits in right.T.tolist()
    ]
