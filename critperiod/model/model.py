"""A model: a backbone with a task on top. This is what training, probes and pages talk to."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from critperiod.model.sites import Patch, ResumePoint, Trace
from critperiod.model.tasks import task_head
from critperiod.model.transformer import Inputs, Transformer
from critperiod.spec.model import ModelSpec, Site
from critperiod.spec.vocabulary import SLOTS


class Model:
    """A view of `weights` (runs, parameters). It holds no other state, so threads can share it."""

    tokens = SLOTS  # the words of a caption, to which an edit can be narrowed

    def __init__(self, spec: ModelSpec, weights: Tensor) -> None:
        self.spec, self.weights = spec, weights
        self.backbone = Transformer(spec, weights)
        self.task = task_head(spec)
        self.named = self.backbone.weights.named
        self.width, self.heads = spec.width, range(spec.heads)
        self.layers, self.branches = range(spec.layers), spec.branches
        self.sites = [Site(layer, branch) for branch in self.branches for layer in self.layers]

    def scores(
        self,
        inputs: Inputs,
        patches: Sequence[Patch] = (),
        trace: Trace | None = None,
        resume: Mapping[Site, ResumePoint] | None = None,
    ) -> Tensor:
        """Returns how well each caption fits its image, as (runs, images, captions).

        The other arguments are those of `Transformer.forward`.
        """
        prompts, targets = self.task.scoring_prompts(inputs.words)
        outputs = self.outputs(inputs._replace(words=prompts), patches, trace, resume)
        return self.task.scores(outputs, targets)

    def losses(self, inputs: Inputs) -> Tensor:
        """Returns the training loss of each image in a batch, as (runs, images)."""
        prompts, targets = self.task.training_prompts(inputs.words)
        outputs = self.outputs(inputs._replace(words=prompts))
        return self.task.losses(self.task.scores(outputs, targets))

    def outputs(
        self,
        prompted: Inputs,
        patches: Sequence[Patch] = (),
        trace: Trace | None = None,
        resume: Mapping[Site, ResumePoint] | None = None,
    ) -> Tensor:
        """Runs the backbone and the task's head. The words of `prompted` are the task's prompts."""
        return self._head(self.backbone.forward(prompted, patches, trace, resume))

    def states_after(self, layer: int, residuals: Mapping[Site, Tensor]) -> Tensor:
        """Returns what the head would read if the model ended with `layer`, from a trace."""
        texts = [residuals[Site(layer, branch)][:, 0] for branch in self.branches]
        states = self.backbone.final_norm([text.flatten(2) for text in texts])
        return states.view(texts[0].shape)

    def scores_of(self, states: Tensor, inputs: Inputs) -> Tensor:
        """Returns the scores that the task's head gives to the backbone's `states`."""
        _, targets = self.task.scoring_prompts(inputs.words)
        return self.task.scores(self._head(states), targets)

    def by_word(self, traced: Tensor) -> Tensor:
        """Keeps, of (..., position, caption, image), the position where each word is judged."""
        if traced.shape[-3] == len(self.tokens):  # there are no other positions
            return traced
        return torch.stack([traced.select(-3, place) for place in self.task.position_of], -3)

    def _head(self, states: Tensor) -> Tensor:
        name = self.spec.task.head
        return self.task.head(states, self.named[f"{name}.weight"], self.named[f"{name}.bias"])
