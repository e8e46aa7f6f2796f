"""The update step, for a stack of runs that share an architecture."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from critperiod.curriculum import batch, learning_rate, schedule
from critperiod.model.inputs import example_arrays, stack_inputs
from critperiod.model.model import Model
from critperiod.model.transformer import Inputs
from critperiod.spec.study import StudySpec
from critperiod.store.records import RunId


class Trainer:
    """Every tensor has a row per run and no operation crosses rows, so not even a NaN spreads."""

    def __init__(
        self,
        spec: StudySpec,
        runs: Sequence[RunId],
        arrays: Mapping[str, np.ndarray],
        step: int,
        device: str,
    ) -> None:
        self.spec = spec
        self.runs = runs
        self.step = step
        self.model = spec.model_of(runs[0].arm)
        self.weights, self.first_moment, self.second_moment = (
            torch.tensor(arrays[name], device=device)
            for name in ("weights", "first_moment", "second_moment")
        )
        self._schedules = {arm: schedule(spec.arms[arm]) for arm in {run.arm for run in runs}}

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            "weights": self.weights.cpu().numpy(),
            "first_moment": self.first_moment.cpu().numpy(),
            "second_moment": self.second_moment.cpu().numpy(),
        }

    def next_batches(self) -> tuple[Inputs, list[bytes]]:
        """Each run's next batch, and the SHA-256 of the very arrays that the model will get."""
        wanted = [(run.seed, self._schedules[run.arm][self.step]) for run in self.runs]
        made = {key: example_arrays(batch(self.spec, *key)) for key in set(wanted)}
        digests = [
            hashlib.sha256(b"".join(array.tobytes() for array in made[key])).digest()
            for key in wanted
        ]
        return stack_inputs([made[key] for key in wanted], self.weights.device), digests

    def update(self, inputs: Inputs) -> Tensor:
        """One update of every run. Returns their losses, and moves nothing off the device."""
        weights = self.weights.detach().requires_grad_()
        model = Model(self.model, weights)
        losses = model.task.losses(model.scores(inputs))
        (gradient,) = torch.autograd.grad(losses.sum(), weights)
        norms = torch.linalg.vector_norm(gradient, dim=1, keepdim=True)
        self._adamw(gradient.mul_((self.spec.training.clip / (norms + 1e-6)).clamp(max=1)))
        return losses.detach()

    def _adamw(self, gradient: Tensor) -> None:
        # Written out because torch.optim imports the compiler, which doubles a worker's start-up.
        rate, (beta1, beta2) = learning_rate(self.spec, self.step), self.spec.training.betas
        self.step += 1
        self.first_moment.lerp_(gradient, 1 - beta1)
        self.second_moment.lerp_(gradient.square_(), 1 - beta2)
        scale = torch.div(self.second_moment, 1 - beta2**self.step, out=gradient).sqrt_().add_(1e-8)
        self.weights.mul_(1 - rate * self.spec.training.decay)
        self.weights.addcdiv_(self.first_moment, scale, value=-rate / (1 - beta1**self.step))
