"""The same model in plain PyTorch: the baseline for speed, and the reference for correctness."""

from itertools import cycle

import numpy as np
import torch
from torch import Tensor, nn

from critperiod.analysis.scores import mean_metrics
from critperiod.curriculum import batch, schedule
from critperiod.spec.model import ModelSpec
from critperiod.spec.study import StudySpec
from critperiod.spec.vocabulary import CAPTION_LENGTH, CELL, GRID, PATCH_VALUES, WORDS
from critperiod.world.groups import evaluation_groups
from critperiod.world.render import paste, render


class PlainModel(nn.Module):
    """The matcher, built from `nn.TransformerDecoder`. It attends to all 16 patches."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.patch = nn.Linear(PATCH_VALUES, spec.width)
        self.row = nn.Parameter(0.5 * torch.randn(GRID, spec.width))
        self.column = nn.Parameter(0.5 * torch.randn(GRID, spec.width))
        self.word = nn.Embedding(len(WORDS), spec.width)
        self.position = nn.Parameter(torch.randn(CAPTION_LENGTH, spec.width))
        sizes = spec.width, spec.heads, spec.mlp, 0.0, "gelu"
        self.encoder: nn.Module = nn.Identity()
        if spec.image_layers:
            cells = nn.TransformerEncoderLayer(*sizes, batch_first=True, norm_first=True)
            norm = nn.LayerNorm(spec.width, elementwise_affine=False)
            self.encoder = nn.TransformerEncoder(cells, spec.image_layers, norm, False)
        layer = nn.TransformerDecoderLayer(*sizes, batch_first=True, norm_first=True)
        self.decoder = nn.TransformerDecoder(layer, spec.layers, nn.LayerNorm(spec.width))
        self.score = nn.Linear(spec.width, 1)

    def forward(self, images: Tensor, words: Tensor) -> Tensor:
        """Scores the captions (B, C, T) of images (B, 32, 32, 3), as (B, C)."""
        repeated = (images / 255).repeat_interleave(words.shape[1], 0)
        cells = repeated.view(-1, GRID, CELL, GRID, CELL, 3).transpose(2, 3).flatten(3)
        tokens = (self.patch(cells) + self.row[:, None] + self.column).flatten(1, 2)
        memory = self.encoder(nn.functional.layer_norm(tokens, tokens.shape[-1:]))
        text = self.decoder(self.word(words.flatten(0, 1)) + self.position, memory)
        scores: Tensor = self.score(text.mean(1))
        return scores.view(words.shape[:2])


class PlainRun:
    """Trains one run with default AdamW, on the batches and groups that the trainer uses."""

    def __init__(self, spec: StudySpec, device: str = "cpu") -> None:
        self.spec, self.device = spec, device
        self.model = PlainModel(spec.model).to(device)
        self.optimizer = torch.optim.AdamW(self.model.parameters())
        self.batches = cycle(schedule(spec, next(iter(spec.arms))))

    def update(self) -> None:
        examples = batch(self.spec, 1000, next(self.batches))
        caption, foil = self._scores(render(examples.a), examples.words).T
        self.optimizer.zero_grad()
        nn.functional.softplus(foil - caption).mean().backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), self.spec.training.clip)
        self.optimizer.step()

    def train(self, updates: int, scored: bool = True) -> None:
        for step in range(1, updates + 1):
            self.update()
            if scored and step % self.spec.evaluation.every == 0:
                self._evaluate()

    @torch.inference_mode()
    def _evaluate(self) -> None:
        evaluation = self.spec.evaluation
        self.model.eval()
        for split, foil in evaluation.sets:
            groups = evaluation_groups(self.spec.world, split, foil, evaluation.curve_groups)
            images = paste(groups.tiles()).reshape(-1, GRID * CELL, GRID * CELL, 3)
            scores = self._scores(images, groups.words.repeat(2, 0))
            mean_metrics(scores.view(-1, 2, 2).cpu().numpy())
        self.model.train()

    def _scores(self, images: np.ndarray, words: np.ndarray) -> Tensor:
        given = (torch.as_tensor(array, device=self.device) for array in (images, words))
        scores: Tensor = self.model(*given)
        return scores
