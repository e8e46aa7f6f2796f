"""One update as a function of tensors alone, so that it can run eagerly or be compiled whole."""

import torch
from torch import Tensor

from critperiod.model.model import Model
from critperiod.model.transformer import Inputs
from critperiod.spec.model import ModelSpec
from critperiod.spec.study import Training


def update_settings(training: Training, rate: float, step: int) -> Tensor:
    """What `update` needs for update number `step`, counting from 1."""
    beta1, beta2 = training.betas
    size, shrink = rate / (1 - beta1**step), 1 - rate * training.decay
    return torch.tensor([training.clip, 1 - beta1, 1 - beta2, 1 / (1 - beta2**step), shrink, size])


def update(
    spec: ModelSpec,
    weights: Tensor,
    first: Tensor,
    second: Tensor,
    settings: Tensor,
    *inputs: Tensor,
) -> Tensor:
    """AdamW with clipping, in place, on weights and their two moments. Returns each run's loss.

    Every tensor has a row per run and no operation crosses rows, so not even a NaN spreads.
    It is written out because torch.optim imports the compiler, which doubles a worker's start-up.
    """
    clip, fresh1, fresh2, unbias, shrink, size = settings.unbind()
    model = Model(spec, weights.detach().requires_grad_())
    losses = model.task.losses(model.scores(Inputs(*inputs)))
    (gradient,) = torch.autograd.grad(losses.sum(), model.weights)
    norms = torch.linalg.vector_norm(gradient, dim=1, keepdim=True)
    gradient.mul_((clip / (norms + 1e-6)).clamp(max=1))
    first.lerp_(gradient, fresh1)
    second.lerp_(gradient.square_(), fresh2)
    scale = gradient.copy_(second).mul_(unbias).sqrt_().add_(1e-8).div_(size)
    weights.mul_(shrink).addcdiv_(first, scale, value=-1)
    return losses.detach()


def scores(spec: ModelSpec, weights: Tensor, *inputs: Tensor) -> Tensor:
    return Model(spec, weights).scores(Inputs(*inputs)).contiguous()
