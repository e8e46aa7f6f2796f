"""A stack of runs that share an architecture, with its optimizer and its place in the data."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from critperiod.curriculum import BatchId, batches, learning_rate, schedule
from critperiod.model.initial import random_weights
from critperiod.model.inputs import example_arrays, stack_inputs
from critperiod.model.model import Model
from critperiod.model.transformer import Inputs
from critperiod.probe.scoring import score_inputs
from critperiod.spec.arm import Phase, Span
from critperiod.spec.model import by_weight
from critperiod.spec.study import StudySpec
from critperiod.store.records import RunId
from critperiod.training.cuda_graph import CudaGraph
from critperiod.training.kernels import Compiled
from critperiod.training.step import update, update_settings
from critperiod.world.bias import unbiasing_weights
from critperiod.world.render import Deficit, apply_user_deficit

_STATE = ("weights", "first_moment", "second_moment")


class Optimizer:
    """The weights and moments of a stack, and the arguments of its next update.

    All but those three arrays follows from the spec and the step, so only they are saved.
    """

    def __init__(
        self, spec: StudySpec, runs: Sequence[RunId], arrays: Mapping[str, np.ndarray], device: str
    ) -> None:
        self._spec = spec
        self._runs = runs
        self._model = spec.model_of(runs[0].arm)
        self._state = {name: torch.tensor(arrays[name], device=device) for name in _STATE}
        self.weights = self._state["weights"]
        self._decay, self._free = torch.empty_like(self.weights), torch.empty_like(self.weights)
        self._spans = {arm: spec.scheduled(arm) for arm in {run.arm for run in runs}}
        self._entered: dict[RunId, Span] = {}

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: tensor.cpu().numpy() for name, tensor in self._state.items()}

    def arguments(self, finished: int) -> tuple[Tensor, ...]:
        """Returns what `step.update` takes before its inputs, after `finished` updates."""
        settings = []
        for row, run in enumerate(self._runs):
            begun = [span for span in self._spans[run.arm] if span.start <= finished]
            span = begun[-1]
            phase = span.phase
            if self._entered.get(run) is not span:
                self._entered[run] = span
                self._set_parts(row, phase)
                if span.start == finished:
                    self._begin(row, span)
            # A fork has no optimizer state to inherit, so its start is a reset too.
            reset = max([self._spec.start, *(s.start for s in begun if s.phase.reset_optimizer)])
            rate = learning_rate(self._spec, finished, phase)
            settings.append(update_settings(self._spec.training, rate, finished - reset + 1))
        return *self._state.values(), self.weights.new_tensor(settings), self._decay, self._free

    def phase_of(self, run: RunId) -> Phase:
        """Returns the phase of the update whose arguments were taken last."""
        return self._entered[run].phase

    def _set_parts(self, row: int, phase: Phase) -> None:
        """Sets which of a run's weights are frozen in a phase, and how each decays."""
        free = by_weight(self._model, dict.fromkeys(phase.frozen or (), 0), 1)
        decay = by_weight(self._model, phase.decay or {}, self._spec.training.decay)
        self._free[row], self._decay[row] = map(self.weights.new_tensor, (free, decay * free))

    def _begin(self, row: int, span: Span) -> None:
        """Applies the knobs that act once, as a phase starts."""
        phase, weights = span.phase, self.weights[row]
        if phase.reset_optimizer:
            self._state["first_moment"][row] = self._state["second_moment"][row] = 0
        if phase.shrink is not None or phase.perturb:
            fresh = random_weights(self._model, "perturbation", self._runs[row].seed, span.start)
            kept = weights * (1 if phase.shrink is None else phase.shrink)
            mixed = kept + (phase.perturb or 0) * weights.new_tensor(fresh)
            weights.copy_(torch.where(self._free[row] > 0, mixed, weights))


StackBatch = tuple[Inputs, list[bytes]]


class Trainer:
    """Makes the batches and the updates of a stack, from `step` on."""

    def __init__(
        self,
        spec: StudySpec,
        runs: Sequence[RunId],
        arrays: Mapping[str, np.ndarray],
        step: int,
        device: str,
        compiled: bool = False,
        deficits: Mapping[str, Deficit] | None = None,
    ) -> None:
        self.spec = spec
        self.runs = runs
        self.step = step
        self.device = device
        self.compiled = compiled
        self._deficits = deficits or {}
        self._optimizer = Optimizer(spec, runs, arrays, device)
        self.weights = self._optimizer.weights
        self.arrays = self._optimizer.arrays
        self.model = Model(spec.model_of(runs[0].arm), self.weights)
        kernels = Compiled(self.model.spec, spec.training.batch) if compiled else None
        self._update = kernels.update if kernels else _uncompiled_update(self.model)
        self.score = kernels.score if kernels else score_inputs
        self._schedules = {arm: schedule(spec, arm) for arm in {run.arm for run in runs}}

    def batches_at(self, step: int) -> StackBatch:
        """Returns each run's batch after `step` updates, and the SHA-256 of the arrays in it."""
        wanted = [(self._schedules[run.arm][step], run.seed) for run in self.runs]
        seeds_of = defaultdict(list)
        for which, seed in dict.fromkeys(wanted):
            seeds_of[which].append(seed)
        made = {
            (which, seed): arrays
            for which, seeds in seeds_of.items()
            for seed, arrays in zip(seeds, self._examples(seeds, which), strict=True)
        }
        digests = {
            key: hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest()
            for key, arrays in made.items()
        }
        return stack_inputs([made[key] for key in wanted], "cpu"), [digests[key] for key in wanted]

    def update(self, inputs: Inputs) -> Tensor:
        """Updates every run once. Returns their losses, and moves nothing off the device.

        A GPU is still at work when this returns, so the next batches are made meanwhile.
        """
        arguments = self._optimizer.arguments(self.step)  # first: `_emphasis` needs its phases
        examples = (self._emphasis(inputs), *inputs)
        self.step += 1
        return self._update(*arguments, *(tensor.to(self.weights.device) for tensor in examples))

    def _emphasis(self, inputs: Inputs) -> Tensor:
        """Returns how much each example counts: 1, unless its run's phase reweights."""
        emphasis = torch.ones(inputs.words.shape[:2])
        for row, run in enumerate(self.runs):
            if self._optimizer.phase_of(run).reweight:
                stream = self.spec.streams[self._schedules[run.arm][self.step].stream]
                weights = unbiasing_weights(
                    self.spec.world, stream, inputs.words[row, :, 0].numpy()
                )
                emphasis[row] = torch.from_numpy(weights)
        return emphasis

    def _examples(self, seeds: list[int], which: BatchId) -> Iterator[tuple[np.ndarray, ...]]:
        # Rendered seed by seed, so that neither a blur's rounding nor a deficit sees the stack.
        for groups in batches(self.spec, seeds, which):
            pixels, *rest = example_arrays(groups)
            if name := self.spec.streams[which.stream].deficit:
                pixels = apply_user_deficit(name, self._deficits[name], pixels)
            yield pixels, *rest


def _uncompiled_update(model: Model) -> Callable[..., Tensor]:
    eager = partial(update, model.spec)
    return CudaGraph(eager, model.weights.device) if model.weights.is_cuda else eager
