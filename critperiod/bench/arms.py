"""What an update costs in each arm of a study."""

import statistics
import time

from critperiod.model.initial import random_weights
from critperiod.spec.study import StudySpec
from critperiod.store.records import RunId
from critperiod.training.trainer import Trainer


def update_costs(spec: StudySpec, rounds: int = 7) -> dict[str, float]:
    """Milliseconds for one eager update of a lone run, with the arms taking turns.

    It counts this thread's time alone, so torch must be kept to one thread.
    """
    trainers = {}
    for arm in spec.arms:
        weights = random_weights(spec.model_of(arm), "timing")[None]
        arrays = {"weights": weights, "first_moment": 0 * weights, "second_moment": 0 * weights}
        trainers[arm] = Trainer(spec, [RunId(arm, 1000)], arrays, 0, "cpu")
    times: dict[str, list[float]] = {arm: [] for arm in trainers}
    for step in range(min(rounds, spec.steps)):
        for arm, trainer in trainers.items():
            start = time.thread_time()
            trainer.update(trainer.batches_at(step)[0])
            times[arm].append(1000 * (time.thread_time() - start))
    return {arm: statistics.median(own) for arm, own in times.items()}
