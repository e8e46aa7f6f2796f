"""Attention and layer normalization, laid out for many tiny sequences.

With 5 words and heads 12 wide, a matrix product per sequence is nearly all overhead. So tensors
keep the batch on the last axis, where plain multiplication and sums run along it at full speed.
Keys that all examples share (blank cells, dictionary entries) do go through one matrix product.

Axes: R runs, H heads, d head width, Q queries, S keys, B examples.
"""

from typing import Any, NamedTuple, cast

import torch
from torch import Tensor


class Memory(NamedTuple):
    """Keys and values: (R, H, d, S, B) if each example has its own, else (R, H, d, S)."""

    keys: Tensor
    values: Tensor

    def split_as(self, sizes: tuple[int, int]) -> "Memory":
        """Splits the last axis, which holds all examples' tokens, into (S, B)."""
        return Memory(self.keys.unflatten(3, sizes), self.values.unflatten(3, sizes))


def attend(
    queries: Tensor,
    shared: Memory | None = None,
    per_example: Memory | None = None,
    mask: Tensor | None = None,
    causal: bool = False,
) -> tuple[Tensor, Tensor]:
    """Computes softmax(q·k) v, with one softmax over the shared keys and each example's keys.

    `queries` is (R, H, d, Q, B), and already scaled. `mask` (R, S, B) is −∞ at the shared keys that
    an example lacks. If `causal`, a query sees none of its example's keys after its own position;
    further queries go through the positions again.
    Returns the result, shaped as `queries`, and the attention weights (R, H, S, Q, B).
    """
    logits = []
    if shared:
        products = (shared.keys.mT @ queries.flatten(3)).unflatten(3, queries.shape[3:])
        logits.append(products if mask is None else products + mask[:, None, :, None])
    if per_example:
        products = (per_example.keys.unsqueeze(4) * queries.unsqueeze(3)).sum(2)
        if causal:
            keys, places = (torch.arange(n, device=queries.device) for n in products.shape[2:4])
            is_later = keys[:, None, None] > places[:, None] % len(keys)
            products = products.masked_fill(is_later, -torch.inf)
        logits.append(products)

    if shared and per_example:
        pattern = torch.cat(logits, 2).softmax(2)
        on_shared, on_example = pattern.split([part.shape[2] for part in logits], 2)
    else:
        pattern = on_shared = on_example = logits[0].softmax(2)

    results = []
    if shared:
        results.append((shared.values @ on_shared.flatten(3)).view(queries.shape))
    if per_example:
        results.append((per_example.values.unsqueeze(4) * on_example.unsqueeze(2)).sum(3))
    return results[0] if len(results) == 1 else results[0] + results[1], pattern


def standardize(tokens: Tensor) -> Tensor:
    """Gives each token a mean of 0 and a variance of 1, over axis 1.

    PyTorch's layer normalization works on the last axis, where our batch lies.
    """
    if not tokens.requires_grad:
        return _standardized(tokens)[0]
    return cast(Tensor, _Standardize.apply(tokens))  # type: ignore[no-untyped-call]


def _standardized(tokens: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the standardized tokens, and 1 over each token's standard deviation."""
    width = tokens.shape[1]
    centered = torch.sub(tokens, tokens.sum(1, keepdim=True), alpha=1 / width)
    scale = (centered * centered).sum(1, keepdim=True).div_(width).add_(1e-5).rsqrt_()
    return centered.mul_(scale), scale


class _Standardize(torch.autograd.Function):
    """`standardize` with its gradient written out, for which autograd takes twice the passes."""

    @staticmethod
    def forward(context: Any, tokens: Tensor) -> Tensor:
        normal, scale = _standardized(tokens)
        context.save_for_backward(normal, scale)
        return normal

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        normal, scale = context.saved_tensors
        share = 1 / gradient.shape[1]
        along = (gradient * normal).sum(1, keepdim=True)
        centered = torch.sub(gradient, gradient.sum(1, keepdim=True), alpha=share)
        return centered.addcmul_(normal, along, value=-share).mul_(scale)
