"""Layer normalization over axis 1. PyTorch's own works on the last axis, where our batch lies."""

from typing import Any, cast

import torch
from torch import Tensor


def standardize(tokens: Tensor) -> Tensor:
    if not tokens.requires_grad:
        return _forward(tokens)[0]
    return cast(Tensor, _Standardize.apply(tokens))  # type: ignore[no-untyped-call]


def _forward(tokens: Tensor) -> tuple[Tensor, Tensor]:
    width = tokens.shape[1]
    centered = torch.sub(tokens, tokens.sum(1, keepdim=True), alpha=1 / width)
    scale = (centered * centered).sum(1, keepdim=True).div_(width).add_(1e-5).rsqrt_()
    return centered.mul_(scale), scale


class _Standardize(torch.autograd.Function):
    """The gradient is written out, as autograd would take twice as many passes over the tokens."""

    @staticmethod
    def forward(context: Any, tokens: Tensor) -> Tensor:
        normal, scale = _forward(tokens)
        context.save_for_backward(normal, scale)
        return normal

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        (normal, scale), share = context.saved_tensors, 1 / gradient.shape[1]
        along = (gradient * normal).sum(1, keepdim=True)
        centered = torch.sub(gradient, gradient.sum(1, keepdim=True), alpha=share)
        return centered.addcmul_(normal, along, value=-share).mul_(scale)
