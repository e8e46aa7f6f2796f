"""What each part of some edits does, to first order, from one backward pass of any model."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from critperiod.probe.masks import Mask


def lead_slopes(
    masks: Sequence[Mask], score: Callable[[list[Tensor]], Tensor], device: torch.device | str
) -> list[np.ndarray]:
    """Returns, for each mask, its strengths times the gradient of the leads at strength 0.

    A lead is an image's true score less its other one, summed over the groups. `score` takes each
    mask's strengths and gives scores as (..., image, caption). Strengths and results are
    (image, word, head, place): the images do not see each other, so each has a result of its own.
    """
    with torch.enable_grad():
        wanted = [torch.tensor(mask.strengths, device=device) for mask in masks]
        shares = [each.new_zeros((2, *each.shape[1:])).requires_grad_() for each in wanted]
        scores = score([share * each for share, each in zip(shares, wanted, strict=True)])
        signs = scores.new_tensor([[1, -1], [-1, 1]])
        slopes = torch.autograd.grad((scores * signs).sum(), shares, materialize_grads=True)
    return [slope.cpu().numpy() for slope in slopes]
