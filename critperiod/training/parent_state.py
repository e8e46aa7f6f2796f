"""What a fork takes from its parent: the weights at one step, and the scores before it.

A fork with another task takes only the backbone, and an arm that is still untrained takes nothing.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from critperiod.errors import CritperiodError
from critperiod.model.initial import initial_weights
from critperiod.probe.weights import weights_at
from critperiod.spec.study import Parent, StudySpec
from critperiod.store.encoding import LAYER_COLUMNS, carry_over, metric_columns
from critperiod.store.progress import RunProgress, StackProgress, StackState
from critperiod.store.records import RunId, RunLog, checksum
from critperiod.store.study import Checkpoint
from critperiod.training.parents import check_fit, check_origin, open_parent, origin_of

if TYPE_CHECKING:
    import pandas as pd


class ParentState:
    """The states that a fork's stacks begin with.

    It refuses at once a parent that does not fit the fork, or lacks weights for one of `runs`.
    """

    def __init__(
        self, folder: Path, spec: StudySpec, parent: Parent, runs: Iterable[RunId]
    ) -> None:
        self._spec = spec
        self._parent = parent
        self._study = open_parent(parent)
        check_fit(spec, parent, self._study.spec)
        check_origin(folder, self._study)
        have = self._study.loadable
        for run in runs:
            if (checkpoint := origin_of(spec, run)) and checkpoint not in have:
                raise CritperiodError(f"parent.step: {self._study.describe_missing(checkpoint)}")

    def state(self, stack: list[RunId]) -> StackState:
        """Returns a stack's state at the parent's step, with a fresh optimizer."""
        runs, initial, weights = zip(*map(self._begin, stack), strict=True)
        arrays = {"initial": np.stack(initial), "weights": np.stack(weights)}
        arrays |= dict.fromkeys(("first_moment", "second_moment"), np.zeros_like(weights))
        return StackState(StackProgress(step=self._parent.step, runs=list(runs)), arrays)

    def _begin(self, run: RunId) -> tuple[RunProgress, np.ndarray, np.ndarray]:
        """Returns a run's history, its untrained weights, and the weights that it goes on from."""
        study = self._study
        origin = origin_of(self._spec, run)
        if origin and not self._parent.task:
            initial = weights_at(study, origin._replace(step=0))
            return self._history(run, origin), initial, weights_at(study, origin)
        weights = initial = initial_weights(self._spec, *run)
        if origin:
            old, new = study.spec.model_of(origin.arm), self._spec.model_of(run.arm)
            weights = carry_over(old, weights_at(study, origin), new, initial)
        log = RunLog(initial_hash=checksum(initial.tobytes()))
        return RunProgress(run=run, log=log), initial, weights

    def _history(self, run: RunId, origin: Checkpoint) -> RunProgress:
        """Returns the scores and losses that the parent recorded before the fork's step."""
        arm, seed, step = origin

        def before(table: "pd.DataFrame", columns: list[str]) -> list[tuple[object, ...]]:
            rows = table[(table["arm"] == arm) & (table["seed"] == seed) & (table["step"] < step)]
            return list(rows.reindex(columns=columns).itertuples(index=False, name=None))

        record = self._study.runs[RunId(arm, seed)]
        sets = self._spec.evaluation.sets
        losses = {at: loss for at, loss in record.losses.items() if at <= step}
        metrics = before(self._study.metrics, metric_columns(self._spec))
        return RunProgress(
            run=run,
            log=RunLog(initial_hash=record.initial_hash, losses=losses),
            metrics=[row for row in metrics if row[1:3] in sets],  # by split and foil
            layers=before(self._study.layers, LAYER_COLUMNS),
        )
