"""The backbone: a transformer in which a caption reads an image. A task makes scores of that.

One definition serves one run or many. The weights are a matrix with a row per run and every
product is batched over runs, so runs train side by side without ever mixing.

Most cells of an image are blank, and a blank cell's token depends only on its place. Those 16
tokens are computed once a run; an image adds its filled cells and hides the blanks they cover.
The result is exactly that of attending to all 16 patches.

With causal attention (CATT) a cross-sample branch runs beside the ordinary, in-sample one. It
takes its queries from the in-sample branch, which never reads it, and attends to dictionaries.

Axes: R runs, B images, C captions per image, T words, K filled cells, H heads, D width.
Text is held as (R, T·C·B, D), the image index changing fastest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from critperiod.model.attention import Memory, attend
from critperiod.model.sites import Patch, Trace
from critperiod.spec.layout import block_name, layout
from critperiod.spec.model import ModelSpec, Site
from critperiod.spec.vocabulary import CAPTION_LENGTH, GRID


class Inputs(NamedTuple):
    """R may be 1, to show every run the same examples."""

    pixels: Tensor  # (R, B, K, 192), 0 to 255
    cells: Tensor  # (R, B, K)
    words: Tensor  # (R, B, C, T)


class _Context(NamedTuple):
    """What cross-attention reads."""

    tokens: Tensor  # (R, shared + K·B, D)
    shared: int
    places: Tensor | None = None  # (R, K, B, 16), one-hot cell of each image's own tokens


class Transformer:
    """A view of `weights` (runs, parameters). It holds no other state, so threads can share it."""

    def __init__(self, spec: ModelSpec, weights: Tensor) -> None:
        self.spec = spec
        self.weights = weights
        shapes = layout(spec)
        pieces = weights.split([weight.size for weight in shapes.values()], 1)
        self.named = {
            name: piece.view(-1, *weight.shape)
            for (name, weight), piece in zip(shapes.items(), pieces, strict=True)
        }

    def read(
        self, inputs: Inputs, patches: Sequence[Patch] = (), trace: Trace | None = None
    ) -> Tensor:
        """Each word once it has read its caption and image, as (R, T, C, B, D)."""
        _, images, captions, _ = inputs.words.shape

        def look(site: Site, text: Tensor, context: _Context) -> Tensor:
            block = block_name(self.spec, *site)
            ours = [patch for patch in patches if patch.site == site]
            text = text + self._cross_attention(site, text, context, images, ours, trace)
            return text + self._mlp(f"{block}.mlp", text)

        text = self.embed_words(inputs.words)
        image = self.embed_image(inputs.pixels, inputs.cells)
        other = self.named.get("embedding.word_dictionary")  # starts the cross-sample branch
        for layer in range(self.spec.layers):
            if other is not None:
                site = Site(layer, "cross-sample")
                entries = self.named["embedding.image_dictionary"]
                name = f"{block_name(self.spec, *site)}.self"
                other = text + self._self_attention(name, text, other, is_dictionary=layer == 0)
                other = look(site, other, _Context(entries, entries.shape[1]))
            text = text + self._self_attention(f"layer{layer}.self", text)
            text = look(Site(layer), text, image)

        if other is not None:
            text = self._linear("readout.merge", torch.cat([text, other], 2))
        return self._norm("readout.norm", text).unflatten(1, (-1, captions, images))

    def embed_words(self, words: Tensor) -> Tensor:
        table = self.named["embedding.word"]
        tokens = self._one_hot(words.permute(0, 3, 2, 1).flatten(1), table.shape[1]) @ table
        by_slot = tokens.unflatten(1, (CAPTION_LENGTH, -1))  # (R, T, C·B, D)
        return (by_slot + self.named["embedding.position"].unsqueeze(2)).flatten(1, 2)

    def embed_image(self, pixels: Tensor, cells: Tensor) -> _Context:
        rows, columns = self.named["embedding.row"], self.named["embedding.column"]
        grid = (rows.unsqueeze(2) + columns.unsqueeze(1)).flatten(1, 2)  # (R, 16, D)
        blank = grid + self.named["embedding.patch.bias"].unsqueeze(1)
        places = self._one_hot(cells.mT, GRID * GRID)
        patches = pixels.transpose(1, 2).flatten(1, 2) / 255  # (R, K·B, 192)
        filled = patches @ self.named["embedding.patch.weight"].mT + places.flatten(1, 2) @ blank
        tokens = functional.layer_norm(torch.cat([blank, filled], 1), (self.spec.width,))
        return _Context(tokens, GRID * GRID, places)

    def _self_attention(
        self, name: str, text: Tensor, source: Tensor | None = None, is_dictionary: bool = False
    ) -> Tensor:
        asking = self._norm(f"{name}.norm", text)
        asked = asking if source is None else self._norm(f"{name}.norm", source)
        by_word = (CAPTION_LENGTH, -1)  # (R, H, d, T·C·B) → (R, H, d, T, C·B)
        queries = self._heads(f"{name}.query", asking).unflatten(3, by_word)
        keys, values = self._heads(f"{name}.key", asked), self._heads(f"{name}.value", asked)
        if is_dictionary:
            result, _ = attend(queries, Memory(keys, values), None)
        else:
            own = Memory(keys.unflatten(3, by_word), values.unflatten(3, by_word))
            result, _ = attend(queries, None, own)
        return self._linear(f"{name}.out", result.flatten(3).flatten(1, 2).mT)

    def _cross_attention(
        self,
        site: Site,
        text: Tensor,
        context: _Context,
        images: int,
        patches: Sequence[Patch],
        trace: Trace | None,
    ) -> Tensor:
        name = f"{block_name(self.spec, *site)}.cross"
        by_image = (-1, images)  # (R, H, d, T·C·B) → (R, H, d, T·C, B)
        queries = self._heads(f"{name}.query", self._norm(f"{name}.norm", text))
        keys, own_keys = self._split(f"{name}.key", context)
        values, own_values = self._split(f"{name}.value", context)
        own, hidden = None, None
        if context.places is not None:
            own = Memory(own_keys.unflatten(3, by_image), own_values.unflatten(3, by_image))
            hidden = context.places.any(1).mT
        result, weights = attend(queries.unflatten(3, by_image), Memory(keys, values), own, hidden)
        if not patches and trace is None:
            return self._linear(f"{name}.out", result.flatten(3).flatten(1, 2).mT)

        out = self.named[f"{name}.out.weight"].unflatten(2, (self.spec.heads, -1))  # (R, D, H, d)
        by_word = result.unflatten(3, (CAPTION_LENGTH, -1))
        share = self.named[f"{name}.out.bias"][:, None, None, None, None] / self.spec.heads
        heads = torch.einsum("rhdtcb,rehd->rbcthe", by_word, out).contiguous().add_(share)
        for patch in patches:
            heads.lerp_(patch.source, patch.strength)
        if trace is not None:
            trace.heads[site] = heads
            trace.attention[site] = _by_cell(weights, context)
        return heads.permute(0, 4, 3, 2, 1, 5).sum(1).flatten(1, 3)

    def _mlp(self, name: str, text: Tensor) -> Tensor:
        hidden = functional.gelu(self._linear(f"{name}.up", self._norm(f"{name}.norm", text)))
        return self._linear(f"{name}.down", hidden)

    def _linear(self, name: str, tokens: Tensor) -> Tensor:
        weight, bias = self.named[f"{name}.weight"], self.named[f"{name}.bias"]
        return torch.baddbmm(bias.unsqueeze(1), tokens, weight.mT)

    def _heads(self, name: str, tokens: Tensor) -> Tensor:
        """A linear map straight into attention's layout: (R, N, D) → (R, H, d, N)."""
        weight, bias = self.named[f"{name}.weight"], self.named.get(f"{name}.bias")
        if bias is None:
            mapped = torch.bmm(weight, tokens.mT)
        else:
            mapped = torch.baddbmm(bias.unsqueeze(2), weight, tokens.mT)
        return mapped.unflatten(1, (self.spec.heads, -1))

    def _split(self, name: str, context: _Context) -> Sequence[Tensor]:
        """`_heads` of the shared tokens, and of the images' own."""
        sizes = [context.shared, context.tokens.shape[1] - context.shared]
        return self._heads(name, context.tokens).split_with_sizes(sizes, 3)

    def _norm(self, name: str, tokens: Tensor) -> Tensor:
        gain, shift = self.named[f"{name}.gain"], self.named[f"{name}.shift"]
        normal = functional.layer_norm(tokens, (self.spec.width,))
        return torch.addcmul(shift.unsqueeze(1), normal, gain.unsqueeze(1))

    def _one_hot(self, indices: Tensor, size: int) -> Tensor:
        """A lookup as a product has a quick backward pass that is deterministic on any device."""
        options = torch.arange(size, device=indices.device)
        return (indices.unsqueeze(-1) == options).to(self.weights.dtype)


def _by_cell(weights: Tensor, context: _Context) -> Tensor:
    """Attention weights (R, H, S, T·C, B) as (R, B, C, T, H, cells or entries)."""
    tidy = weights.unflatten(3, (CAPTION_LENGTH, -1)).permute(0, 5, 4, 3, 1, 2)
    shared, own = tidy[..., : context.shared], tidy[..., context.shared :]
    if context.places is None:
        return shared
    return shared + torch.einsum("rbcthk,rkbs->rbcths", own, context.places)
