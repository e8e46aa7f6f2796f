"""One update as a function of tensors alone, so that it can run eagerly or be compiled whole."""

import torch
from torch import Tensor

from critperiod.model.model import Model
from critperiod.model.transformer import Inputs
from critperiod.spec.model import ModelSpec
from critperiod.spec.study import Training


def update_settings(training: Training, rate: float, count: int) -> list[float]:
    """Returns a run's row of `settings` for its optimizer's update `count`, counting from 1."""
    beta1, beta2 = training.betas
    second_correction = 1 / (1 - beta2**count)
    step_size = rate / (1 - beta1**count)
    return [training.clip, 1 - beta1, 1 - beta2, second_correction, rate, step_size]


def update(
    spec: ModelSpec,
    weights: Tensor,
    first_moment: Tensor,
    second_moment: Tensor,
    settings: Tensor,
    decay: Tensor,
    free: Tensor,
    emphasis: Tensor,
    *inputs: Tensor,
) -> Tensor:
    """Makes one AdamW update with clipping, in place, and returns each run's loss.

    `decay` has an entry per weight. Where `free` is 0, a weight and its moments stay as they are.
    `emphasis` is how much each example counts.
    Every tensor has a row per run and no operation crosses rows, so not even a NaN spreads.
    It is written out because torch.optim imports the compiler, which doubles a worker's start-up.
    """
    columns = settings[:, :, None].unbind(1)
    clip, one_minus_beta1, one_minus_beta2, second_correction, rate, step_size = columns
    model = Model(spec, weights.detach().requires_grad_())
    losses = (model.losses(Inputs(*inputs)) * emphasis).mean(1)
    (gradient,) = torch.autograd.grad(losses.sum(), model.weights)
    norms = torch.linalg.vector_norm(gradient.mul_(free), dim=1, keepdim=True)
    gradient.mul_((clip / (norms + 1e-6)).clamp(max=1))
    first_moment.lerp_(gradient, one_minus_beta1 * free)
    second_moment.lerp_(gradient.square_(), one_minus_beta2 * free)
    # The gradient's memory is reused. A frozen weight gets an infinite scale, and so no step.
    scale = gradient.copy_(second_moment).mul_(second_correction).sqrt_().add_(1e-8)
    scale.div_(step_size * free)
    weights.mul_(1 - rate * decay).addcdiv_(first_moment, scale, value=-1)
    return losses.detach()


def scores(spec: ModelSpec, weights: Tensor, *inputs: Tensor) -> Tensor:
    """Returns each run's scores of the inputs, as a function of tensors alone."""
    return Model(spec, weights).scores(Inputs(*inputs)).contiguous()
