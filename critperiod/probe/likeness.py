"""How alike two twins' residuals are, beside those of two seeds with the same training."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from critperiod.analysis.inside import linear_cka
from critperiod.model.device import one_thread
from critperiod.probe.checkpoints import load_model
from critperiod.probe.linear import read_residuals
from critperiod.store.records import Likeness
from critperiod.store.study import Checkpoint, Study
from critperiod.world.groups import evaluation_groups

GROUPS = 128


@one_thread()
def measure_likeness(
    study: Study,
    arms: tuple[str, str],
    seeds: Sequence[int],
    steps: Sequence[int],
    device: str = "cpu",
) -> Likeness:
    """Compares the first arm with the second, and with its next seed, where weights exist."""
    primary = study.spec.primary
    loadable = study.loadable
    groups = evaluation_groups(study.spec.world, primary.split, primary.foil, GROUPS)

    @lru_cache(maxsize=4)
    def features(checkpoint: Checkpoint) -> np.ndarray:
        return read_residuals(load_model(study, checkpoint, device), groups).features

    def compare(ours: Checkpoint, theirs: Checkpoint, layer: int) -> float:
        if theirs == ours or theirs not in loadable or layer >= len(features(theirs)):
            return math.nan
        return round(linear_cka(features(ours)[layer], features(theirs)[layer]), 4)

    rows = []
    for step in steps:
        wanted = [Checkpoint(arms[0], seed, step) for seed in seeds]
        present = [each for each in wanted if each in loadable]
        for first, next_seed in zip(present, [*present[1:], *present[:1]], strict=True):
            twin = first._replace(arm=arms[1])
            rows += [
                (
                    first.seed,
                    step,
                    layer,
                    compare(first, twin, layer),
                    compare(first, next_seed, layer),
                )
                for layer in range(len(features(first)))
            ]
    return Likeness(seeds=list(seeds), rows=rows)
