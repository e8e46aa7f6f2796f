"""Five-word captions and questions about a scene, and what is true of it."""

from collections.abc import Iterable
from itertools import permutations
from typing import Literal, NamedTuple, Self

from critperiod.spec.vocabulary import (
    ASKED,
    BLANK,
    COLORS,
    OPPOSITES,
    QUESTION_INPUTS,
    RELATIONS,
    SHAPES,
    WORDS,
)
from critperiod.world.scenes import Scene, Thing


class Caption(NamedTuple):
    """A caption such as “red circle left of blue square”. The relation is one word."""

    color1: str
    shape1: str
    relation: str
    color2: str
    shape2: str

    @classmethod
    def from_tokens(cls, tokens: Iterable[int]) -> Self:
        return cls(*(WORDS[token] for token in tokens))

    @property
    def tokens(self) -> list[int]:
        return [WORDS.index(word) for word in self]

    @property
    def phrases(self) -> tuple[str, str]:
        return f"{self.color1} {self.shape1}", f"{self.color2} {self.shape2}"

    def __str__(self) -> str:
        return " ".join(self)


class Truth(NamedTuple):
    """In which senses a caption is true of a scene."""

    binding: bool  # both named objects are there
    spatial: bool  # and the relation holds
    reason: str  # why not, or empty


def _holds(relation: str, first: Thing, second: Thing) -> bool:
    return first.column < second.column if relation == "left of" else first.row < second.row


def truth(caption: Caption, scene: Scene) -> Truth:
    """Checks a caption against a scene."""
    first, second = caption.phrases
    readings = [(a, b) for a, b in permutations(scene, 2) if (a.name, b.name) == (first, second)]
    if not readings:
        present = {thing.name for thing in scene}
        missing = [name for name in dict.fromkeys(caption.phrases) if name not in present]
        reason = f"no {' and no '.join(missing)}" if missing else f"only one {first}"
        return Truth(False, False, f"there is {reason}")
    if any(_holds(caption.relation, a, b) for a, b in readings):
        return Truth(True, True, "")
    return Truth(True, False, f"the {first} is not {caption.relation} the {second}")


QuestionKind = Literal["color", "shape", "relation"]

# A question is a caption with gaps. A number stands for the first or the second word that it names.
FORMS: dict[QuestionKind, tuple[str | int, ...]] = {
    "color": (ASKED, 0, BLANK, BLANK, BLANK),
    "shape": (0, ASKED, BLANK, BLANK, BLANK),
    "relation": (BLANK, 0, ASKED, BLANK, 1),
}
_ENGLISH: dict[QuestionKind, str] = {
    "color": "What color is the {}?",
    "shape": "What shape is the {} thing?",
    "relation": "Where is the {}, seen from the {}?",
}

# The question that each word of a caption answers, with the slots of the words that it names. The
# last asks for the relation the other way round; without it, no answer would ever be an opposite.
IMPLIED: tuple[tuple[QuestionKind, tuple[int, ...]], ...] = (
    ("color", (1,)),
    ("shape", (0,)),
    ("relation", (1, 4)),
    ("color", (4,)),
    ("shape", (3,)),
    ("relation", (4, 1)),
)


class Question(NamedTuple):
    """A question about a scene: what it asks for, and the colors or shapes that it names."""

    kind: QuestionKind
    names: tuple[str, ...]

    def __str__(self) -> str:
        return _ENGLISH[self.kind].format(*self.names)

    @property
    def slots(self) -> list[str]:
        """The five words that an answerer reads for this question."""
        return [self.names[s] if isinstance(s, int) else s for s in FORMS[self.kind]]

    @property
    def tokens(self) -> list[int]:
        return [QUESTION_INPUTS.index(slot) for slot in self.slots]

    def answer(self, scene: Scene) -> str | None:
        """Returns the true answer, or None if there is no single one, as for an absent object."""
        named = [[t for t in scene if name in (t.color, t.shape)] for name in self.names]
        if any(len(things) != 1 for things in named):
            return None
        first, last = named[0][0], named[-1][0]
        if self.kind != "relation":
            return first.color if self.kind == "color" else first.shape
        offsets = last.column - first.column, last.row - first.row
        holding = [
            RELATIONS[axis] if offset > 0 else OPPOSITES[axis]
            for axis, offset in enumerate(offsets)
            if offset
        ]
        return holding[0] if len(holding) == 1 else None


def questions_about(caption: Caption) -> list[Question]:
    """Returns the questions that the caption answers, in the order of `IMPLIED`."""
    return [Question(kind, tuple(caption[slot] for slot in named)) for kind, named in IMPLIED]


QUESTIONS = (
    *(Question("color", (shape,)) for shape in SHAPES),
    *(Question("shape", (color,)) for color in COLORS),
    *(Question("relation", pair) for pair in permutations(SHAPES, 2)),
)
