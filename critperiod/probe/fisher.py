"""How much each section of a model matters to its choices, and how far it has moved."""

import torch
from torch import Tensor

from critperiod.model.transformer import Inputs, Transformer
from critperiod.spec.layout import sections
from critperiod.spec.model import ModelSpec

_GRADIENT_VALUES = 6_000_000  # held at once


def sum_by_section(model: ModelSpec, values: Tensor) -> Tensor:
    """(..., parameters) → (..., sections)."""
    parts = values.split_with_sizes(list(sections(model).values()), -1)
    return torch.stack([part.sum(-1) for part in parts], -1)


def fisher_trace(model: ModelSpec, weights: Tensor, examples: Inputs) -> Tensor:
    """The trace of one run's Fisher information, per section.

    The model picks the caption over the foil with chance p = σ(d), where d is the difference of
    their scores. An example's Fisher information is then p(1 − p) ∇d ∇dᵀ, and needs no label.
    A stack of copies, each shown one example, yields all the ∇d in one backward pass.
    """
    size = max(1, _GRADIENT_VALUES // len(weights))
    traces = []
    for part in zip(*(tensor.transpose(0, 1).split(size) for tensor in examples), strict=True):
        copies = weights.detach().expand(len(part[0]), -1).requires_grad_()
        caption, foil = Transformer(model, copies).forward(Inputs(*part))[:, 0].T
        difference = caption - foil
        (gradients,) = torch.autograd.grad(difference.sum(), copies)
        variance = (difference.sigmoid() * (-difference).sigmoid()).detach()
        traces.append(variance[:, None] * sum_by_section(model, gradients.square_()))
    return torch.cat(traces).mean(0)
