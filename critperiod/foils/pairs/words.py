"""The words of free text, and how a foil's differ from its caption's."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

# For str.translate. Punctuation beyond the basic plane belongs to historic scripts.
_PUNCTUATION = dict.fromkeys(c for c in range(0x10000) if unicodedata.category(chr(c))[0] == "P")
_TO_SPACES = dict.fromkeys(_PUNCTUATION, " ")
_NUMBER = re.compile(r"((?:(?<!\w)[-−–])?(?:(?<![\w.])\.)?\d+(?:[.,:/]\d+)*%?)")
# Scripts that are written without spaces: Thai, Lao, Tibetan, Burmese, Khmer, kana and Han.
_UNSPACED = (
    "\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
WRITTEN_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_HYPHEN = re.compile(r"(?<=\w)[-‐‑](?=\w)")


def composed(text: str) -> str:
    """Joins each accent to its letter. Some systems store the two apart, which looks the same."""
    return unicodedata.normalize("NFC", text)


def without_punctuation(text: str) -> str:
    return text.translate(_PUNCTUATION)


def words_of(text: str) -> list[str]:
    """In lower case. Punctuation separates words, unless it is part of a number such as -1.5.

    In a script without spaces, each character counts as a word.
    """
    pieces = _NUMBER.split(composed(text.casefold()))
    pieces[::2] = [piece.translate(_TO_SPACES) for piece in pieces[::2]]
    joined = "".join(pieces).replace("−", "-").replace("–", "-")
    return joined.split() if joined.isascii() else WRITTEN_WORD.findall(joined)


def hyphenated(text: str) -> list[str]:
    """Its words, with those that a hyphen joins as one: a man-eating shark is no man eating."""
    return words_of(_HYPHEN.sub("\0", text))


def difference(caption: Sequence[str], foil: Sequence[str]) -> tuple[str, str, str]:
    """The kind of change, the words that only the caption has, and those only the foil has."""
    if sorted(caption) == sorted(foil):
        return "identical" if caption == foil else "reordered", "", ""
    surplus = Counter(caption)
    surplus.subtract(foil)
    lost = [word for word, count in surplus.items() for _ in range(count)]
    gained = [word for word, count in surplus.items() for _ in range(-count)]
    kind = "replaced" if lost and gained else "removed" if lost else "added"
    return kind, " ".join(lost), " ".join(gained)


def marked(text: str, other: str) -> list[tuple[str, bool]]:
    """The text's words as written, each with whether it differs from `other` at that place."""
    written = [WRITTEN_WORD.findall(each) for each in (text, other)]
    ours, theirs = ([tuple(words_of(word)) for word in words] for words in written)
    if len(ours) == len(theirs) and sorted(ours) == sorted(theirs):
        same = {index for index, word in enumerate(ours) if word == theirs[index]}
    else:
        blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
        same = {index for block in blocks for index in range(block.a, block.a + block.size)}
    return [(word, index not in same) for index, word in enumerate(written[0])]
