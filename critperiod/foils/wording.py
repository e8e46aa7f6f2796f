"""Reading a caption as a person would type it."""

import re

from critperiod.errors import CritperiodError
from critperiod.spec.vocabulary import COLORS, RELATIONS, SHAPES
from critperiod.world.captions import Caption

VOCABULARY = (
    f"colors: {', '.join(COLORS)}; shapes: {', '.join(SHAPES)}; "
    "relations: left of, right of, above, below"
)

_FILLERS = {"a", "an", "the", "there", "is", "to", "on", "of"}
_LEFT, _ABOVE = RELATIONS
# A word, the model's relation for it, and whether the two objects change places.
_RELATIONS = {
    "left": (_LEFT, False),
    "right": (_LEFT, True),
    "above": (_ABOVE, False),
    "over": (_ABOVE, False),
    "below": (_ABOVE, True),
    "under": (_ABOVE, True),
}
_KINDS = (
    dict.fromkeys(COLORS, "color")
    | dict.fromkeys(SHAPES, "shape")
    | dict.fromkeys(_RELATIONS, "relation")
)
_PATTERN = ["color", "shape", "relation", "color", "shape"]


def read_caption(text: str) -> Caption:
    """Case, articles and punctuation are ignored; "right of" and "below" are turned round."""
    words = [word for word in re.findall(r"[^\W_]+", text.casefold()) if word not in _FILLERS]
    if unknown := [f"“{word}”" for word in dict.fromkeys(words) if word not in _KINDS]:
        raise CritperiodError(
            f"The models do not know {', '.join(unknown)}. They know {VOCABULARY}."
        )
    if (kinds := [_KINDS[word] for word in words]) != _PATTERN:
        raise CritperiodError(
            f"A caption is {', '.join(_PATTERN)}, as in “red circle left of blue square”. "
            f"This has {', '.join(kinds) or 'none of them'}."
        )
    relation, turned = _RELATIONS[words[2]]
    first, second = (words[3:], words[:2]) if turned else (words[:2], words[3:])
    return Caption(first[0], first[1], relation, second[0], second[1])
