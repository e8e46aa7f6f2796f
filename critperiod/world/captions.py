"""Five-word captions, and whether they are true of a scene."""

from collections.abc import Iterable
from itertools import permutations
from typing import NamedTuple, Self

from critperiod.spec.vocabulary import WORDS
from critperiod.world.scenes import Scene, Thing


class Caption(NamedTuple):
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
    binding: bool  # both named objects are there
    spatial: bool  # and the relation holds
    reason: str  # why not, or empty


def _holds(relation: str, first: Thing, second: Thing) -> bool:
    return first.column < second.column if relation == "left of" else first.row < second.row


def truth(caption: Caption, scene: Scene) -> Truth:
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
