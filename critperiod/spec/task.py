"""What a study needs to know of a task without torch. `model/tasks.py` computes the rest."""

from dataclasses import dataclass
from typing import Literal, get_args

Metric = Literal["margin", "text", "image", "group", "one_sided"]
METRICS: tuple[Metric, ...] = get_args(Metric)  # of a 2 × 2 group, so every task has them


@dataclass(frozen=True)
class TaskSpec:
    head: str  # the name of its linear map from the backbone
    outputs: int
    learned_below: float  # a run whose loss never got under this stayed at chance
    metrics: tuple[str, ...] = METRICS  # what training records for each set of groups


MATCH = TaskSpec("readout.score", 1, learned_below=0.65)  # chance is ln 2 ≈ 0.69
