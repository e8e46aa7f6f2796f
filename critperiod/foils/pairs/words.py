"""The words of free text, and how a foil's differ from its caption's."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple, Self

# For str.translate. Punctuation beyond the basic plane belongs to historic scripts.
_PUNCTUATION = dict.fromkeys(c for c in range(0x10000) if unicodedata.category(chr(c))[0] == "P")
_TO_SPACES = dict.fromkeys(_PUNCTUATION, " ")
_NUMBER = re.compile(r"((?:(?<!\w)[-−–])?(?:(?<![\w.])\.)?\d+(?:[.,:/]\d+)*%?)")
# Scripts that are written without spaces: Thai, Lao, Tibetan, Burmese, Khmer, kana and Han.
_UNSPACED = (
    "\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
# Aligning two texts takes long if their words match in more ways than this, as when one is repeated
# throughout. All between their common start and end then counts as different.
_MOST_MATCHES = 10_000
# One character of such a script, or a run of other characters between spaces.
WRITTEN_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_HYPHEN = re.compile(r"(?<=\w)[-‐‑](?=\w)")


class Vocabulary(NamedTuple):
    """The words of some texts. Texts with the same words count once."""

    uses: Counter[str]  # how many of the texts have each word
    texts: int
    novelty: float  # the share of the texts that have a word which no other has

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        distinct = {frozenset(words_of(text)) for text in set(texts)}
        uses = Counter(word for words in distinct for word in words)
        used_once = {word for word, count in uses.items() if count == 1}
        novel = sum(not used_once.isdisjoint(words) for words in distinct)
        return cls(uses, len(distinct), novel / len(distinct))


def compose_accents(text: str) -> str:
    """Joins each accent to its letter. Some systems store the two apart, which looks the same."""
    return unicodedata.normalize("NFC", text)


def without_punctuation(text: str) -> str:
    return text.translate(_PUNCTUATION)


def words_of(text: str) -> list[str]:
    """Splits a text into its words, in lower case.

    Punctuation separates words, unless it is part of a number such as -1.5. In a script without
    spaces, each character counts as a word.
    """
    pieces = _NUMBER.split(compose_accents(text.casefold()))
    # The numbers are at the odd places, and keep their punctuation.
    pieces[::2] = [piece.translate(_TO_SPACES) for piece in pieces[::2]]
    joined = "".join(pieces).replace("−", "-").replace("–", "-")
    return joined.split() if joined.isascii() else WRITTEN_WORD.findall(joined)


def words_keeping_hyphens(text: str) -> list[str]:
    """Splits a text as `words_of` does, but keeps the words that a hyphen joins together.

    "A man-eating shark" then differs from "a man eating shark".
    """
    return words_of(_HYPHEN.sub("\0", text))


def word_difference(caption: Sequence[str], foil: Sequence[str]) -> tuple[str, str, str]:
    """Returns the kind of change, the words that only the caption has, and those of the foil."""
    if sorted(caption) == sorted(foil):
        return "identical" if caption == foil else "reordered", "", ""
    surplus = Counter(caption)
    surplus.subtract(foil)
    lost = [word for word, count in surplus.items() for _ in range(count)]
    gained = [word for word, count in surplus.items() for _ in range(-count)]
    if lost and gained:
        kind = "replaced"
    elif lost:
        kind = "removed"
    else:
        kind = "added"
    return kind, " ".join(lost), " ".join(gained)


def mark_differences(text: str, other: str) -> list[tuple[str, bool]]:
    """Returns the text's words as written, each with whether it differs from `other` there."""
    written = WRITTEN_WORD.findall(text)
    words = [tuple(words_of(word)) for word in written]
    other_words = [tuple(words_of(word)) for word in WRITTEN_WORD.findall(other)]
    if sorted(words) == sorted(other_words):  # a swap, so the words are compared place by place
        same = {index for index, word in enumerate(words) if word == other_words[index]}
    elif sum(map(Counter(other_words).__getitem__, words)) > _MOST_MATCHES:
        start = _count_same(words, other_words)
        end = _count_same(words[start:][::-1], other_words[start:][::-1])
        same = {*range(start), *range(len(words) - end, len(words))}
    else:
        blocks = SequenceMatcher(None, words, other_words, autojunk=False).get_matching_blocks()
        same = {index for block in blocks for index in range(block.a, block.a + block.size)}
    return [(word, index not in same) for index, word in enumerate(written)]


def _count_same(words: Sequence[object], others: Sequence[object]) -> int:
    """Counts the words with which both texts begin."""
    are_same = (word == other for word, other in zip(words, others, strict=False))
    return sum(takewhile(bool, are_same))
