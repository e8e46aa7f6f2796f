"""One update as a function of tensors alone, so that it can run eagerly or be compiled whole."""

import torch
from torch import Tensor

from critperiod.model.model import Model
from critperiod.model.transformer import Inputs
from critperiod.spec.model import ModelSpec
from critperiod.spec.study import Training


def update_settings(training: Training, rate: float, count: int) -> list[float]:
    """One run's row of `settings`, for its optimizer's update number `count`, counting from 1."""
    beta1, beta2 = training.betas
    unbias, size = 1 / (1 - beta2**count), rate / (1 - beta1**count)
    return [training.clip, 1 - beta1, 1 - beta2, unbias, rate, size]


def update(
    spec: ModelSpec,
    weights: Tensor,
    first: Tensor,
    second: Tensor,
    settings: Tensor,
    decay: Tensor,
    free: Tensor,
    emphasis: Tensor,
    *inputs: Tensor,
) -> Tensor:
    """AdamW with clipping, in place, on weights and their two moments. Returns each run's loss.

    `decay` is each weight's own. Where `free` is 0, a weight and its moments stay as they are.
    `emphasis` is how much each example counts.
    Every tensor has a row per run and no operation crosses rows, so not even a NaN spreads.
    It is written out because torch.optim imports the compiler, which doubles a worker's start-up.
    """
    clip, fresh1, fresh2, unbias, rate, size = settings[:, :, None].unbind(1)
    model = Model(spec, weights.detach().requires_grad_())
    losses = (model.losses(Inputs(*inputs)) * emphasis).mean(1)
    (gradient,) = torch.autograd.grad(losses.sum(), model.weights)
    norms = torch.linalg.vector_norm(gradient.mul_(free), dim=1, keepdim=True)
    gradient.mul_((clip / (norms + 1e-6)).clamp(max=1))
    first.lerp_(gradient, fresh1 * free)
    second.lerp_(gradient.square_(), fresh2 * free)
    scale = gradient.copy_(second).mul_(unbias).sqrt_().add_(1e-8).div_(size * free)
    weights.mul_(1 - rate * decay).addcdiv_(first, scale, value=-1)
    return losses.detach()


def scores(spec: ModelSpec, weights: Tensor, *inputs: Tensor) -> Tensor:
    return Model(spec, weights).scores(Inputs(*inputs)).contiguous()
