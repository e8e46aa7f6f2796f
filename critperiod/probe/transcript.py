"""What a talking model says of many scenes, as text."""

import numpy as np
import pandas as pd

from critperiod.errors import CritperiodError
from critperiod.model.model import Model
from critperiod.probe.accuracy import speak
from critperiod.spec.vocabulary import ANSWERS
from critperiod.world.captions import Caption
from critperiod.world.groups import Groups
from critperiod.world.questions import questions_about


def transcript(model: Model, groups: Groups) -> pd.DataFrame:
    """A row for each A image's caption, or for each question about it."""
    if model.spec.task == "match":
        raise CritperiodError("this model only scores captions; the tasks caption and answer talk")
    rows = []
    (spoken,), chances = speak(model, [groups])
    if not np.isfinite(chances).all():
        raise CritperiodError("this model has diverged, so it says nothing")
    for index, (tokens, true) in enumerate(zip(spoken, groups.descriptions, strict=True)):
        words, caption = [ANSWERS[token] for token in tokens], Caption.from_tokens(true)
        if model.spec.task == "caption":
            rows.append((index, "", " ".join(words), str(caption)))
        else:
            asked = zip(questions_about(caption), words, strict=True)
            rows += [(index, str(q), word, q.answer(groups.a[index]) or "") for q, word in asked]
    table = pd.DataFrame(rows, columns=["group", "question", "said", "true"])
    return table.assign(exact=table["said"] == table["true"])
