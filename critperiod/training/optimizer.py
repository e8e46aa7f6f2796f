"""The optimizer of a stack: each run's weights and moments, and the knobs of its phase."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from critperiod.curriculum import learning_rate
from critperiod.model.initial import random_weights
from critperiod.spec.layout import by_weight
from critperiod.spec.study import Phase, Span, StudySpec
from critperiod.store.records import RunId
from critperiod.training.step import update_settings

_STATE = ("weights", "first_moment", "second_moment")


class Optimizer:
    """All but its three arrays follows from the spec and the step, so only those are saved."""

    def __init__(
        self, spec: StudySpec, runs: Sequence[RunId], arrays: Mapping[str, np.ndarray], device: str
    ) -> None:
        self._spec, self._runs, self._model = spec, runs, spec.model_of(runs[0].arm)
        self._state = {name: torch.tensor(arrays[name], device=device) for name in _STATE}
        self.weights = self._state["weights"]
        self._decay, self._free = torch.empty_like(self.weights), torch.empty_like(self.weights)
        self._spans = {run.arm: spec.arms[run.arm].spans for run in runs}
        self._entered: dict[RunId, Span] = {}

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: tensor.cpu().numpy() for name, tensor in self._state.items()}

    def arguments(self, finished: int) -> tuple[Tensor, ...]:
        """The tensors that `step.update` takes before its inputs, after `finished` updates."""
        settings = []
        for row, run in enumerate(self._runs):
            begun = [span for span in self._spans[run.arm] if span.start <= finished]
            phase, start, _ = span = begun[-1]
            if self._entered.get(run) is not span:
                self._entered[run] = span
                self._set_parts(row, phase)
                if start == finished:
                    self._begin(row, span)
            # A fork has no optimizer state to inherit, so its start is a reset too.
            reset = max([self._spec.start, *(s.start for s in begun if s.phase.reset_optimizer)])
            rate = learning_rate(self._spec, finished, phase)
            settings.append(update_settings(self._spec.training, rate, finished - reset + 1))
        return *self._state.values(), self.weights.new_tensor(settings), self._decay, self._free

    def phase_of(self, run: RunId) -> Phase:
        """That of the update whose arguments were taken last."""
        return self._entered[run].phase

    def _set_parts(self, row: int, phase: Phase) -> None:
        free = by_weight(self._model, dict.fromkeys(phase.frozen or (), 0), 1)
        decay = by_weight(self._model, phase.decay or {}, self._spec.training.decay)
        self._free[row], self._decay[row] = map(self.weights.new_tensor, (free, decay * free))

    def _begin(self, row: int, span: Span) -> None:
        phase, weights = span.phase, self.weights[row]
        if phase.reset_optimizer:
            self._state["first_moment"][row] = self._state["second_moment"][row] = 0
        if phase.shrink is not None or phase.perturb:
            fresh = random_weights(self._model, "perturbation", self._runs[row].seed, span.start)
            kept = weights * (1 if phase.shrink is None else phase.shrink)
            mixed = kept + (phase.perturb or 0) * weights.new_tensor(fresh)
            weights.copy_(torch.where(self._free[row] > 0, mixed, weights))
