"""From a spec and a seed to an ordered list of indexed batches.

Batch *i* of a stream depends only on (seed, stream, *i*), and each phase takes its streams' next
indices. Two arms that take equally many batches from each stream therefore see the same multiset
of batches, whatever their order.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from critperiod.spec.arm import Phase
from critperiod.spec.study import StudySpec
from critperiod.world.bias import blind_loss
from critperiod.world.groups import Groups, draw_groups, evaluation_groups
from critperiod.world.randomness import generator

FISHER_EXAMPLES = 64


class BatchId(NamedTuple):
    """A batch, named by its stream and its place in that stream, counting from 0."""

    stream: str
    number: int


def schedule(spec: StudySpec, arm: str) -> list[BatchId]:
    """Returns the batch of each of the arm's updates."""
    cursors: dict[str, count[int]] = defaultdict(count)
    batches: list[BatchId] = []
    for phase in spec.arms[arm].phases:
        block = [BatchId(name, next(cursors[spec.source_of(name)])) for name in phase.turns]
        batches += reversed(block) if phase.reverse else block
    return batches


def _draw(spec: StudySpec, name: str, size: int, random: Generator | list[Generator]) -> Groups:
    stream = spec.streams[name]
    return draw_groups(
        random,
        size,
        spec.world,
        stream.foils,
        stream.conjunctions,
        random_order=stream.clause_order == "random",
        bias=stream.bias,
        relation_bias=stream.relation_bias,
        view=stream.view,
    )


def batch(spec: StudySpec, seed: int, which: BatchId) -> Groups:
    """Returns a training batch: each A image, with caption a and foil b."""
    return batches(spec, [seed], which)[0]


def batches(spec: StudySpec, seeds: Sequence[int], which: BatchId) -> list[Groups]:
    """Returns each seed's `batch`. Drawing them together takes hardly longer than drawing one."""
    size = spec.training.batch
    generators = [each for seed in seeds for each in _generators(spec, seed, which)]
    drawn = _draw(spec, which.stream, size * len(seeds), generators)
    return [drawn.take(slice(start, start + size)) for start in range(0, len(drawn), size)]


def _generators(spec: StudySpec, seed: int, which: BatchId) -> list[Generator]:
    """Returns a generator for the whole batch, or one for each example if the stream is finite."""
    size = spec.training.batch
    source = spec.source_of(which.stream)
    examples = spec.streams[which.stream].examples
    if not examples:
        return [generator("batch", seed, source, which.number)]
    first = which.number * size
    places = (divmod(place, examples) for place in range(first, first + size))
    return [
        generator("example", seed, source, _epoch_order(seed, source, examples, epoch)[index])
        for epoch, index in places
    ]


@lru_cache(maxsize=256)
def _epoch_order(seed: int, stream: str, count: int, epoch: int) -> np.ndarray:
    """Returns the order of a finite stream's examples, which is new in each epoch."""
    return generator("epoch", seed, stream, epoch).permutation(np.arange(count, dtype=np.int32))


def sample(spec: StudySpec, streams: Sequence[str], size: int, *key: str | int) -> list[Groups]:
    """Draws about `size` examples, evenly from `streams`, apart from any batch and any order."""
    each = math.ceil(size / len(streams))
    return [_draw(spec, name, each, generator("sample", name, *key)) for name in streams]


def fisher_examples(spec: StudySpec, streams: Sequence[str]) -> list[Groups]:
    """Returns the examples for Fisher traces: of `streams`, or else like the primary set.

    No arm affects those of the primary set's kind.
    """
    if streams:
        return sample(spec, streams, FISHER_EXAMPLES, "fisher")
    split, foil = spec.primary.split, spec.primary.foil
    return [evaluation_groups(spec.world, split, foil, FISHER_EXAMPLES, "reference")]


def learning_rate(spec: StudySpec, finished: int, phase: Phase) -> float:
    """Returns the rate of the update after `finished` others, in a phase of `spec.scheduled`."""
    rate = spec.training.rate if phase.rate is None else phase.rate
    if end := phase.cosine_until:
        done, length = min(finished, end) - phase.cosine_from, end - phase.cosine_from
        return rate * (1 + math.cos(math.pi * done / length)) / 2
    return rate


def learned_below(spec: StudySpec, arm: str) -> float:
    """Returns the loss that a run must get under to show that it uses the image."""
    if not spec.task.talks:
        return 0.65  # chance is ln 2 ≈ 0.69
    unbiased = {"bias": 0, "relation_bias": 0}
    streams = {
        spec.streams[name].changed(**unbiased if span.phase.reweight else {})
        for span in spec.task_spans(arm)
        for name in span.phase.streams
    }
    return 0.9 * min(blind_loss(spec.world, stream, spec.task) for stream in streams)
