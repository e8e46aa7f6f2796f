"""The weights of a stack of runs by name, and the simple layers that apply them.

Weights are a matrix with a row per run, and every product is batched over runs. So runs train side
by side without ever mixing.

Axes: R runs, D width, N tokens, H heads, d head width.
"""

import torch
from torch import Tensor
from torch.nn import functional

from critperiod.model.layers import Memory, attend, standardize
from critperiod.spec.model import ModelSpec, layout


class Weights:
    """Named views of a (runs, parameters) matrix. Each layer takes tokens as (R, D, N).

    A bias or another vector is a column, (R, D, 1), so that it applies to tokens as it is.
    """

    def __init__(self, spec: ModelSpec, matrix: Tensor) -> None:
        shapes = layout(spec)
        pieces = matrix.unsqueeze(2).split([weight.size for weight in shapes.values()], 1)
        self.named: dict[str, Tensor] = {
            name: piece if len(weight.shape) == 1 else piece.view(-1, *weight.shape)
            for (name, weight), piece in zip(shapes.items(), pieces, strict=True)
        }
        self._heads, self._dtype = spec.heads, matrix.dtype

    def linear(self, name: str, tokens: Tensor) -> Tensor:
        product = torch.bmm(self.named[f"{name}.weight"], tokens)
        bias = self.named.get(f"{name}.bias")
        return product if bias is None else product.add_(bias)

    def layer_norm(self, name: str, tokens: Tensor) -> Tensor:
        gain, shift = self.named[f"{name}.gain"], self.named[f"{name}.shift"]
        return (standardize(tokens) * gain).add_(shift)

    def queries(self, attention: str, tokens: Tensor) -> Tensor:
        """Returns an attention's queries as (R, H, d, N), already divided by √d."""
        queries = self._by_head(f"{attention}.query", tokens)
        return queries * queries.shape[2] ** -0.5

    def keys_and_values(self, attention: str, tokens: Tensor) -> Memory:
        """Returns an attention's keys and values, each as (R, H, d, N)."""
        keys = self._by_head(f"{attention}.key", tokens)
        values = self._by_head(f"{attention}.value", tokens)
        return Memory(keys, values)

    def self_attention(
        self,
        name: str,
        tokens: Tensor,
        length: int,
        source: Tensor | None = None,
        source_is_shared: bool = False,
        causal: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """Normalizes `tokens`, and lets them attend to each other within sequences of `length`.

        CATT's second branch takes the keys and values from a `source` instead: from sequences like
        those of `tokens`, or if `source_is_shared` from a dictionary that serves them all.

        Returns the heads' values as (R, D, N), before the output map, and the attention weights.
        """
        normalized = self.layer_norm(f"{name}.norm", tokens)
        attended = normalized if source is None else self.layer_norm(f"{name}.norm", source)
        by_position = (length, -1)  # (R, H, d, N) → (R, H, d, position, sequence)
        queries = self.queries(name, normalized).unflatten(3, by_position)
        memory = self.keys_and_values(name, attended)
        if source_is_shared:
            values, pattern = attend(queries, shared=memory)
        else:
            values, pattern = attend(
                queries, per_example=memory.split_as(by_position), causal=causal
            )
        return values.reshape(tokens.shape), pattern

    def mlp_hidden(self, block: str, tokens: Tensor) -> Tensor:
        """Normalizes `tokens`, and returns the hidden activations of a block's MLP."""
        normalized = self.layer_norm(f"{block}.mlp.norm", tokens)
        return functional.gelu(self.linear(f"{block}.mlp.up", normalized))

    def one_hot(self, indices: Tensor, size: int) -> Tensor:
        """Turns (R, N) indices into (R, size, N).

        An embedding is looked up by a product with this, whose backward pass is quick and is
        deterministic on any device.
        """
        options = torch.arange(size, device=indices.device)
        return (indices.unsqueeze(1) == options.unsqueeze(1)).to(self._dtype)

    def _by_head(self, name: str, tokens: Tensor) -> Tensor:
        return self.linear(name, tokens).unflatten(1, (self._heads, -1))
