"""What a study needs to know of a task without torch. `model/tasks.py` computes the rest."""

from enum import StrEnum
from typing import Annotated, Literal, get_args

from pydantic import PlainSerializer

from critperiod.spec.vocabulary import (
    ANSWERS,
    CAPTION_INPUTS,
    CAPTION_LENGTH,
    QUESTION_INPUTS,
    SLOTS,
    WORDS,
)

Metric = Literal["margin", "text", "image", "group", "one_sided", "group_match"]
METRICS: tuple[Metric, ...] = get_args(Metric)  # of a 2 × 2 group, so every task has them

# Shares of what a talking model says: wholly right; wrong about an object; and wrong about it in
# the way that the bias suggests.
ACCURACY = ("exact", "errors", "usual_errors")
USUAL_RELATIONS = "usual_relations"  # the usual arrangement is said, and the scene shows another
RELATION_EXACT = "through_relation"  # right answers, of those that are asked through a relation


class Task(StrEnum):
    """What a model learns to do. Other code asks a task what it does, never which one it is."""

    match = "match"
    caption = "caption"
    answer = "answer"

    @property
    def label(self) -> str:
        return f"{self.capitalize()}ing"

    @property
    def reads(self) -> tuple[str, ...]:
        """The words and marks that the model can read."""
        return {"match": WORDS, "caption": CAPTION_INPUTS, "answer": QUESTION_INPUTS}[self]

    @property
    def says(self) -> tuple[str, ...]:
        """The words that the model can say."""
        return {"match": (), "caption": WORDS, "answer": ANSWERS}[self]

    @property
    def talks(self) -> bool:
        """Whether the model says words. If not, it only scores captions, and trains on foils."""
        return bool(self.says)

    @property
    def takes_questions(self) -> bool:
        return self == Task.answer

    @property
    def reads_own_words(self) -> bool:
        """Whether it says one word after another, so that no word may see a later one."""
        return self == Task.caption

    @property
    def slots(self) -> tuple[str, ...]:
        """What it reads at each position. Its own words come one slot late, after a start mark."""
        return ("opening", *SLOTS[:-1]) if self.reads_own_words else SLOTS

    @property
    def prompts(self) -> int:
        """The number of five-slot texts that it reads to score one caption."""
        return CAPTION_LENGTH if self.takes_questions else 1

    def least_batch(self, objects: int) -> int:
        """Returns the smallest batch that it can train on, in scenes of so many objects.

        Each place in an answerer's batch asks one of the questions of `world/language.py`. This
        part cannot import them, so a test checks the counts.
        """
        if not self.takes_questions:
            return 1
        return 6 if objects == 2 else 10

    @property
    def head(self) -> str:
        """The name of its linear map from the backbone."""
        return "readout.words" if self.talks else "readout.score"

    @property
    def exact_unit(self) -> str:
        """What `exact` is a share of."""
        return f"{self}s"

    @property
    def errors_unit(self) -> str:
        """What `errors` is a share of."""
        return "answers about colors and shapes" if self.takes_questions else "phrases"


TaskField = Annotated[Task, PlainSerializer(str, str)]  # so that a dump is plain data
