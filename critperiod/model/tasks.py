"""Tasks: what a model makes of its backbone's words, learns from, and is measured on."""

import numpy as np
from torch import Tensor
from torch.nn import functional

from critperiod.analysis.scores import group_metrics
from critperiod.spec.task import MATCH


class Matching:
    """Give a caption a higher score than its foil."""

    spec = MATCH

    def head(self, words: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """From words (runs, width, word, caption, image) to scores (runs, image, caption)."""
        # A product and a sum treat every row alike, so equal inputs tie exactly.
        return ((words.mean(2) * weight.mT.unsqueeze(3)).sum(1) + bias.unsqueeze(2)).mT

    def losses(self, scores: Tensor) -> Tensor:
        """One for each run."""
        caption, foil = scores.unbind(2)
        return functional.softplus(foil - caption).mean(1)

    def fisher_target(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """For each example a value d and a weight w, such that its Fisher information is w ∇d ∇dᵀ.

        The model picks the caption with chance p = σ(d), where d is its score less the foil's. So
        w = p(1 − p), and no label is needed.
        """
        caption, foil = scores.unbind(2)
        lead = caption - foil
        return lead, (lead.sigmoid() * (-lead).sigmoid()).detach()

    def metrics(self, scores: np.ndarray) -> np.ndarray:
        """From (..., group, image, caption) to the means of `spec.metrics`, on a last axis."""
        return np.stack([values.mean(-1) for values in group_metrics(scores).values()], -1)


TASKS = {task.spec: task for task in (Matching(),)}
