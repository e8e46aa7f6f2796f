"""Five-word captions and questions about a scene, and what is true of it."""

from collections.abc import Iterable
from itertools import permutations, product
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


# The last four ask through a relation: for the first or the second object of a caption, by naming
# the other one.
QuestionKind = Literal[
    "color", "shape", "relation", "first-color", "first-shape", "second-color", "second-shape"
]

# A question is a caption with gaps. A number stands for one of the words that it names.
FORMS: dict[QuestionKind, tuple[str | int, ...]] = {
    "color": (ASKED, 0, BLANK, BLANK, BLANK),
    "shape": (0, ASKED, BLANK, BLANK, BLANK),
    "relation": (BLANK, 0, ASKED, BLANK, 1),
    "first-color": (ASKED, BLANK, 0, 1, 2),
    "first-shape": (BLANK, ASKED, 0, 1, 2),
    "second-color": (1, 2, 0, ASKED, BLANK),
    "second-shape": (1, 2, 0, BLANK, ASKED),
}
_ENGLISH: dict[QuestionKind, str] = {
    "color": "What color is the {}?",
    "shape": "What shape is the {} thing?",
    "relation": "Where is the {}, seen from the {}?",
}


class Implied(NamedTuple):
    """A question that a caption answers."""

    kind: QuestionKind
    named: tuple[int, ...]  # the slots of the caption's words that it names
    answer: int  # the slot of the word that answers it
    opposite: bool = False  # whether the answer is that word's opposite


# One for each word of a caption. The last asks for the relation the other way round; without it, no
# answer would ever be an opposite.
DIRECT = (
    Implied("color", (1,), 0),
    Implied("shape", (0,), 1),
    Implied("relation", (1, 4), 2),
    Implied("color", (4,), 3),
    Implied("shape", (3,), 4),
    Implied("relation", (4, 1), 2, opposite=True),
)
THROUGH_RELATION = (
    Implied("first-color", (2, 3, 4), 0),
    Implied("first-shape", (2, 3, 4), 1),
    Implied("second-color", (2, 0, 1), 3),
    Implied("second-shape", (2, 0, 1), 4),
)


def implied(objects: int) -> tuple[Implied, ...]:
    """Returns what an answerer is asked. Among two objects, no relation is needed to find one."""
    return DIRECT if objects == 2 else DIRECT + THROUGH_RELATION


class Question(NamedTuple):
    """A question about a scene: what it asks for, and the words that it names."""

    kind: QuestionKind
    names: tuple[str, ...]

    def __str__(self) -> str:
        if self.kind in _ENGLISH:
            return _ENGLISH[self.kind].format(*self.names)
        _, color, shape = self.names
        return f"What {self.kind.partition('-')[2]} is the thing {self._side} the {color} {shape}?"

    @property
    def _side(self) -> str:
        """On which side of the named object a question through a relation looks."""
        relation = self.names[0]
        return relation if self.kind.startswith("first") else OPPOSITES[RELATIONS.index(relation)]

    @property
    def slots(self) -> list[str]:
        """The five words that an answerer reads for this question."""
        return [self.names[s] if isinstance(s, int) else s for s in FORMS[self.kind]]

    @property
    def tokens(self) -> list[int]:
        return [QUESTION_INPUTS.index(slot) for slot in self.slots]

    def answer(self, scene: Scene) -> str | None:
        """Returns the true answer, or None if there is no single one, as for an absent object."""
        if self.kind not in _ENGLISH:
            anchors = [thing for thing in scene if (thing.color, thing.shape) == self.names[1:]]
            found = [t for t in scene for anchor in anchors if _side_of(t, anchor) == self._side]
            if len(anchors) != 1 or len(found) != 1:
                return None
            return found[0].color if self.kind.endswith("color") else found[0].shape
        named = [[t for t in scene if name in (t.color, t.shape)] for name in self.names]
        if any(len(things) != 1 for things in named):
            return None
        first, last = named[0][0], named[-1][0]
        if self.kind == "relation":
            return _side_of(first, last)
        return first.color if self.kind == "color" else first.shape


def _side_of(thing: Thing, anchor: Thing) -> str | None:
    """Returns where `thing` is, seen from `anchor`, or None unless they share a row or column."""
    offsets = anchor.column - thing.column, anchor.row - thing.row
    holding = [
        RELATIONS[axis] if offset > 0 else OPPOSITES[axis]
        for axis, offset in enumerate(offsets)
        if offset
    ]
    return holding[0] if len(holding) == 1 else None


def questions_about(caption: Caption, asked: Iterable[Implied] = DIRECT) -> list[Question]:
    """Returns questions that the caption answers, with its words filled in."""
    return [Question(each.kind, tuple(caption[slot] for slot in each.named)) for each in asked]


QUESTIONS = (
    *(Question("color", (shape,)) for shape in SHAPES),
    *(Question("shape", (color,)) for color in COLORS),
    *(Question("relation", pair) for pair in permutations(SHAPES, 2)),
)
QUESTIONS_THROUGH_RELATION = tuple(
    Question(each.kind, names)
    for names in product(RELATIONS, COLORS, SHAPES)
    for each in THROUGH_RELATION
)
