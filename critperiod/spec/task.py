"""What a study needs to know of a task without torch. `model/tasks.py` computes the rest."""

from typing import Literal, NamedTuple, get_args

from critperiod.spec.vocabulary import ANSWERS, CAPTION_INPUTS, QUESTION_INPUTS, WORDS

Task = Literal["match", "caption", "answer"]

Metric = Literal["margin", "text", "image", "group", "one_sided", "group_match"]
METRICS: tuple[Metric, ...] = get_args(Metric)  # of a 2 × 2 group, so every task has them

# Shares of what a talking model says: wholly right; wrong about an object; and wrong about it in
# the way that the bias suggests.
ACCURACY = ("exact", "errors", "usual_errors")


class TaskSpec(NamedTuple):
    reads: tuple[str, ...]
    says: tuple[str, ...]  # nothing, if it only scores
    prompts: int = 1  # the five-slot texts that it reads to score one caption

    @property
    def head(self) -> str:
        """The name of its linear map from the backbone."""
        return "readout.words" if self.says else "readout.score"

    @property
    def metrics(self) -> tuple[str, ...]:
        """What training records for each set of groups, in the order of `metrics.csv`."""
        return (*METRICS[:-1], *(ACCURACY if self.says else ()), "group_match")


TASKS: dict[Task, TaskSpec] = {
    "match": TaskSpec(WORDS, ()),
    "caption": TaskSpec(CAPTION_INPUTS, WORDS),
    "answer": TaskSpec(QUESTION_INPUTS, ANSWERS, prompts=5),
}
