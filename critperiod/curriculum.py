"""From a spec and a seed to an ordered list of indexed batches.

Batch *i* of a stream depends only on (seed, stream, *i*), and each phase takes its streams' next
indices. Two arms that take equally many batches from each stream therefore see the same multiset
of batches, whatever their order.
"""

import math
from collections import defaultdict
from itertools import count
from typing import NamedTuple

from critperiod.spec.study import Arm, StudySpec
from critperiod.world.groups import Groups, draw_groups
from critperiod.world.randomness import generator


class BatchId(NamedTuple):
    stream: str
    number: int


def schedule(arm: Arm) -> list[BatchId]:
    """The batch of each update."""
    cursors: dict[str, count[int]] = defaultdict(count)
    batches: list[BatchId] = []
    for phase in arm.phases:
        block = [BatchId(stream, next(cursors[stream])) for stream in phase.turns]
        batches += reversed(block) if phase.reverse else block
    return batches


def _draw(spec: StudySpec, name: str, size: int, *key: str | int) -> Groups:
    stream = spec.streams[name]
    return draw_groups(
        generator(*key),
        size,
        spec.world,
        stream.foils,
        stream.conjunctions,
        random_order=stream.clause_order == "random",
        bias=stream.bias,
        view=stream.view,
    )


def batch(spec: StudySpec, seed: int, which: BatchId) -> Groups:
    """A training batch: each A image, with caption a and foil b."""
    return _draw(spec, which.stream, spec.training.batch, "batch", seed, *which)


def sample(spec: StudySpec, size: int, *key: str | int) -> list[Groups]:
    """About `size` examples, apart from any batch and any order.

    They come evenly from the streams that all arms take, or from every stream if there are none.
    """
    taken = [set(arm.batch_counts) for arm in spec.arms.values()]
    names = sorted(set.intersection(*taken) or spec.streams)
    return [_draw(spec, name, math.ceil(size / len(names)), "sample", name, *key) for name in names]


def learning_rate(spec: StudySpec, finished: int) -> float:
    """The rate of the update that follows `finished` others. Cosine reaches 0 at the run's end."""
    if spec.training.schedule == "cosine":
        return spec.training.rate * (1 + math.cos(math.pi * finished / spec.steps)) / 2
    return spec.training.rate
