"""How much each section of a model matters to its choices, and how far it has moved."""

import torch
from torch import Tensor

from critperiod.model.model import Model
from critperiod.model.transformer import Inputs
from critperiod.spec.model import ModelSpec, sections

_CPU_VALUES, _GPU_VALUES = 6_000_000, 180_000_000  # gradients held at once


def sum_by_section(model: ModelSpec, values: Tensor) -> Tensor:
    """Sums (..., parameters) within each section of the model, giving (..., sections)."""
    parts = values.split_with_sizes(list(sections(model).values()), -1)
    return torch.stack([part.sum(-1) for part in parts], -1)


def fisher_traces(model: Model, examples: Inputs) -> Tensor:
    """Returns the trace of each run's Fisher information on `examples`, as (runs, sections).

    A model picks the caption over its foil with chance p = σ(d), where d is the difference of their
    scores. So an example's information is p(1 − p) ∇d ∇dᵀ, and no label is needed.

    A stack of copies, each a run shown one example, yields all their gradients in one backward
    pass. Nothing is read back from the device.
    """
    runs, count = len(model.weights), examples.words.shape[1]
    budget = _CPU_VALUES if model.weights.is_cpu else _GPU_VALUES
    cases = torch.arange(runs * count, device=model.weights.device)
    traces = []
    for part in cases.split(max(1, budget // model.weights.shape[1])):
        stack = Model(model.spec, model.weights.index_select(0, part // count).requires_grad_())
        inputs = Inputs(*(tensor[0, part % count].unsqueeze(1) for tensor in examples))
        caption, foil = stack.scores(inputs).unbind(2)
        lead = caption - foil
        (gradients,) = torch.autograd.grad(lead.sum(), stack.weights)
        weight = (lead.sigmoid() * (-lead).sigmoid()).detach()
        traces.append(weight * sum_by_section(model.spec, gradients.square_()))
    return torch.cat(traces).view(runs, count, -1).mean(1)
