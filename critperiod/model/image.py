"""The image as tokens for cross-attention: one for each of its 16 cells.

Most cells are blank, and a blank cell's token depends only on its place. Those 16 tokens are
computed once a run; an image adds its filled cells and hides the blanks that they cover. The
result is exactly that of attending to all 16 patches. With an image encoder, cells read each other
before any word reads them, so each image has 16 tokens of its own.

Axes: R runs, B images, K filled cells, D width, H heads, d head width, Q queries.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from critperiod.model.dictionaries import image_entries
from critperiod.model.layers import Memory, attend, standardize
from critperiod.model.weights import Weights
from critperiod.spec.model import Branch, ModelSpec, encoder_name
from critperiod.spec.vocabulary import GRID

CELLS = GRID * GRID


class ImageTokens(NamedTuple):
    """What cross-attention reads: tokens that serve all images, and then each image's own."""

    tokens: Tensor  # (R, D, shared + K·B)
    shared: int  # how many come first, and serve all images
    places: Tensor | None = None  # (R, 16, K, B), the one-hot cell of each image's tokens
    mask: Tensor | None = None  # (R, 16, B), −∞ at the blanks that those cover
    copies: int = 0  # with two-way attention, the sets of tokens that take the place of B

    @property
    def is_dictionary(self) -> bool:
        return bool(self.shared) and self.places is None

    def attend(self, queries: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """Attends from (R, H, d, Q, B) `queries` to `memory`, these tokens' keys and values."""
        by_image = (-1, queries.shape[4])
        if not self.shared:  # encoded images
            return attend(queries, per_example=memory.split_as(by_image))
        if self.is_dictionary:
            return attend(queries, shared=memory)
        sizes = [self.shared, self.tokens.shape[2] - self.shared]
        blank_keys, filled_keys = memory.keys.split_with_sizes(sizes, 3)
        blank_values, filled_values = memory.values.split_with_sizes(sizes, 3)
        filled = Memory(filled_keys, filled_values).split_as(by_image)
        return attend(queries, Memory(blank_keys, blank_values), filled, self.mask)

    def by_cell(self, pattern: Tensor) -> Tensor:
        """Puts the attention weights (R, H, token, Q, B) of filled cells back in their cells."""
        if self.places is None:
            return pattern
        blank, filled = pattern[:, :, : self.shared], pattern[:, :, self.shared :]
        return blank + (filled.unsqueeze(2) * self.places[:, None, :, :, None]).sum(3)

    def every_cell(self) -> Tensor:
        """Returns each image's 16 tokens, as (R, D, 16·B)."""
        if self.places is None:  # encoded images, or a dictionary
            return self.tokens
        blank, filled = self.tokens[..., : self.shared], self.tokens[..., self.shared :]
        placed = filled.unflatten(2, self.places.shape[2:]).unsqueeze(2) * self.places.unsqueeze(1)
        return (placed.sum(3) + blank.unsqueeze(3) * (1 - self.places.sum(2)).unsqueeze(1)).flatten(
            2
        )


def embed_image(weights: Weights, pixels: Tensor, cells: Tensor) -> ImageTokens:
    """Makes each cell's token: a linear map of its pixels, plus its row and its column."""
    rows, columns = weights.named["embedding.row"], weights.named["embedding.column"]
    grid = (rows.unsqueeze(2) + columns.unsqueeze(1)).flatten(1, 2)  # (R, 16, D)
    blank = grid + weights.named["embedding.patch.bias"].mT
    places = weights.one_hot(cells.mT.flatten(1), CELLS)  # (R, 16, K·B)
    patches = pixels.transpose(1, 2).flatten(1, 2) / 255  # (R, K·B, 192)
    filled = patches @ weights.named["embedding.patch.weight"].mT + places.mT @ blank
    tokens = functional.layer_norm(torch.cat([blank, filled], 1), blank.shape[2:])
    places = places.unflatten(2, cells.mT.shape[1:])
    return ImageTokens(tokens.mT, CELLS, places, torch.where(places.any(2), -torch.inf, 0.0))


def encode_image(
    spec: ModelSpec, weights: Weights, embedded: ImageTokens
) -> dict[Branch, ImageTokens]:
    """Returns the tokens of each branch, after the image encoder if there is one.

    CATT's cross-sample branch has its dictionary in place of the image.
    """
    images: dict[Branch, ImageTokens] = {"in-sample": embedded}
    if spec.catt:
        images["cross-sample"] = ImageTokens(image_entries(spec, weights), spec.catt.dictionary)
    if not spec.image_layers:
        return images
    states = {branch: image.every_cell() for branch, image in images.items()}
    for layer in range(spec.image_layers):
        states = {branch: _encoder_block(spec, weights, layer, branch, states) for branch in states}
    return {branch: ImageTokens(standardize(tokens), 0) for branch, tokens in states.items()}


def _encoder_block(
    spec: ModelSpec, weights: Weights, layer: int, branch: Branch, states: Mapping[Branch, Tensor]
) -> Tensor:
    """Runs one encoder layer in one branch: self-attention among the cells, then an MLP."""
    block = encoder_name(spec, layer, branch)
    x = states["in-sample"]
    source = states[branch] if branch == "cross-sample" else None
    reads_dictionary = branch == "cross-sample" and layer == 0
    values, _ = weights.self_attention(f"{block}.self", x, CELLS, source, reads_dictionary)
    x = x + weights.linear(f"{block}.self.out", values)
    return x + weights.linear(f"{block}.mlp.down", weights.mlp_hidden(block, x))
