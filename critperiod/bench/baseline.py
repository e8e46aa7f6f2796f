"""The same model in plain PyTorch: the baseline for speed, and the reference for correctness."""

import torch
from torch import Tensor, nn

from critperiod.spec.model import ModelSpec
from critperiod.spec.vocabulary import CAPTION_LENGTH, CELL, GRID, PATCH_VALUES, WORDS


class PlainModel(nn.Module):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.patch = nn.Linear(PATCH_VALUES, spec.width)
        self.row = nn.Parameter(0.5 * torch.randn(GRID, spec.width))
        self.column = nn.Parameter(0.5 * torch.randn(GRID, spec.width))
        self.word = nn.Embedding(len(WORDS), spec.width)
        self.position = nn.Parameter(torch.randn(CAPTION_LENGTH, spec.width))
        layer = nn.TransformerDecoderLayer(
            spec.width, spec.heads, spec.mlp, 0.0, "gelu", batch_first=True, norm_first=True
        )
        self.decoder = nn.TransformerDecoder(layer, spec.layers, nn.LayerNorm(spec.width))
        self.score = nn.Linear(spec.width, 1)

    def forward(self, images: Tensor, words: Tensor) -> Tensor:
        """Images (B, 32, 32, 3) and their captions (B, C, T) → scores (B, C)."""
        repeated = (images / 255).repeat_interleave(words.shape[1], 0)
        cells = repeated.view(-1, GRID, CELL, GRID, CELL, 3).transpose(2, 3).flatten(3)
        tokens = (self.patch(cells) + self.row[:, None] + self.column).flatten(1, 2)
        memory = nn.functional.layer_norm(tokens, tokens.shape[-1:])
        text = self.decoder(self.word(words.flatten(0, 1)) + self.position, memory)
        scores: Tensor = self.score(text.mean(1))
        return scores.view(words.shape[:2])
