"""What a stream of training batches contains."""

import numpy as np
import pandas as pd

from critperiod.curriculum import BatchId, batch
from critperiod.spec.task import Task
from critperiod.spec.vocabulary import COLORS, OPPOSITES, RELATIONS, SHAPES
from critperiod.store.study import Study
from critperiod.world.groups import Groups
from critperiod.world.language import implied, questions_about


def conjunction_counts(study: Study, seed: int, stream: str, batches: int) -> pd.DataFrame:
    """Counts how often each color and shape occur together in a stream's first batches."""
    counts = np.zeros((len(COLORS), len(SHAPES)), np.int64)
    for number in range(batches):
        scenes = batch(study.spec, seed, BatchId(stream, number)).a
        np.add.at(counts, (scenes.color, scenes.shape), 1)
    index = pd.MultiIndex.from_product([COLORS, SHAPES], names=["color", "shape"])
    return pd.DataFrame({"objects": counts.ravel()}, index).reset_index()


def trained_words(task: Task, examples: Groups, index: int) -> dict[str, object]:
    """Returns the words that training takes from one example of a batch.

    For a task with questions, the examples of a batch ask them in turn.
    """
    caption, foil = examples.captions(index)
    if not task.talks:
        return {"caption": caption, "foil": foil}
    if not task.takes_questions:
        return {"caption": caption}
    objects = len(examples.a[index])
    questions = questions_about(caption, implied(objects))
    turn = index % len(questions)
    asked = implied(objects)[turn]
    word = caption[asked.answer]
    answer = OPPOSITES[RELATIONS.index(word)] if asked.opposite else word
    return {"asked": questions[turn], "answer": answer}
