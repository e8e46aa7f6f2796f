"""Questions about a scene: their English, their five slots, and their true answers."""

from itertools import permutations
from typing import Literal, NamedTuple

from critperiod.spec.vocabulary import (
    ASKED,
    BLANK,
    COLORS,
    OPPOSITES,
    QUESTION_INPUTS,
    RELATIONS,
    SHAPES,
)
from critperiod.world.captions import Caption
from critperiod.world.scenes import Scene

Kind = Literal["color", "shape", "relation"]

# A question is a caption with gaps. A number stands for the first or the second word that it names.
FORMS: dict[Kind, tuple[str | int, ...]] = {
    "color": (ASKED, 0, BLANK, BLANK, BLANK),
    "shape": (0, ASKED, BLANK, BLANK, BLANK),
    "relation": (BLANK, 0, ASKED, BLANK, 1),
}
_ENGLISH: dict[Kind, str] = {
    "color": "What color is the {}?",
    "shape": "What shape is the {} thing?",
    "relation": "Where is the {}, seen from the {}?",
}

# The question that each word of a caption answers, with the slots of the words that it names. The
# last asks for the relation the other way round; without it, no answer would ever be an opposite.
IMPLIED: tuple[tuple[Kind, tuple[int, ...]], ...] = (
    ("color", (1,)),
    ("shape", (0,)),
    ("relation", (1, 4)),
    ("color", (4,)),
    ("shape", (3,)),
    ("relation", (4, 1)),
)


class Question(NamedTuple):
    kind: Kind
    names: tuple[str, ...]

    def __str__(self) -> str:
        return _ENGLISH[self.kind].format(*self.names)

    @property
    def slots(self) -> list[str]:
        return [self.names[s] if isinstance(s, int) else s for s in FORMS[self.kind]]

    @property
    def tokens(self) -> list[int]:
        return [QUESTION_INPUTS.index(slot) for slot in self.slots]

    def answer(self, scene: Scene) -> str | None:
        """None if the scene gives no single answer, as when it lacks what the question names."""
        named = [[t for t in scene if name in (t.color, t.shape)] for name in self.names]
        if any(len(things) != 1 for things in named):
            return None
        first, last = named[0][0], named[-1][0]
        if self.kind != "relation":
            return first.color if self.kind == "color" else first.shape
        ahead = last.column - first.column, last.row - first.row
        holding = [RELATIONS[i] if by > 0 else OPPOSITES[i] for i, by in enumerate(ahead) if by]
        return holding[0] if len(holding) == 1 else None


def questions_about(caption: Caption) -> list[Question]:
    return [Question(kind, tuple(caption[slot] for slot in named)) for kind, named in IMPLIED]


QUESTIONS = (
    *(Question("color", (shape,)) for shape in SHAPES),
    *(Question("shape", (color,)) for color in COLORS),
    *(Question("relation", pair) for pair in permutations(SHAPES, 2)),
)
