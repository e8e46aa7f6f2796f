"""How much each section of a model matters to its choices, and how far it has moved."""

import torch
from torch import Tensor

from critperiod.model.model import Model
from critperiod.model.transformer import Inputs
from critperiod.spec.layout import sections
from critperiod.spec.model import ModelSpec

_GRADIENT_VALUES = 6_000_000  # held at once


def sum_by_section(model: ModelSpec, values: Tensor) -> Tensor:
    """(..., parameters) → (..., sections)."""
    parts = values.split_with_sizes(list(sections(model).values()), -1)
    return torch.stack([part.sum(-1) for part in parts], -1)


def fisher_trace(model: ModelSpec, weights: Tensor, examples: Inputs) -> Tensor:
    """The trace of one run's Fisher information, per section.

    A stack of copies, each shown one example, yields all their gradients in one backward pass.
    """
    size = max(1, _GRADIENT_VALUES // len(weights))
    traces = []
    for part in zip(*(tensor.transpose(0, 1).split(size) for tensor in examples), strict=True):
        copies = weights.detach().expand(len(part[0]), -1).requires_grad_()
        stack = Model(model, copies)
        target, weight = stack.task.fisher_target(stack.scores(Inputs(*part)))
        (gradients,) = torch.autograd.grad(target.sum(), copies)
        traces.append(weight * sum_by_section(model, gradients.square_()))
    return torch.cat(traces).mean(0)
