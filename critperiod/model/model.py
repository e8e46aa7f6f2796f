"""A model: a backbone with a task on top. This is what training, probes and pages talk to."""

from collections.abc import Mapping, Sequence

from torch import Tensor

from critperiod.model.sites import Patch, Pause, Trace
from critperiod.model.tasks import TASKS
from critperiod.model.transformer import Inputs, Transformer
from critperiod.spec.model import ModelSpec, Site
from critperiod.spec.vocabulary import SLOTS


class Model:
    """A view of `weights` (runs, parameters). It holds no other state, so threads can share it."""

    tokens = SLOTS  # the names of the positions that it reads

    def __init__(self, spec: ModelSpec, weights: Tensor) -> None:
        self.spec, self.weights = spec, weights
        self.backbone, self.task = Transformer(spec, weights), TASKS[spec.task]
        self.named = self.backbone.named
        self.width, self.heads = spec.width, range(spec.heads)
        self.layers, self.branches = range(spec.layers), spec.branches
        self.sites = [Site(layer, branch) for branch in self.branches for layer in self.layers]

    def scores(
        self,
        inputs: Inputs,
        patches: Sequence[Patch] = (),
        trace: Trace | None = None,
        resume: Mapping[Site, Pause] | None = None,
    ) -> Tensor:
        """As (runs, images, captions)."""
        return self._head(self.backbone.read(inputs, patches, trace, resume))

    def scores_after(self, layer: int, residuals: Mapping[Site, Tensor]) -> Tensor:
        """What the model would say if it ended with `layer`, given a trace's residual streams."""
        streams = [residuals[Site(layer, branch)][:, 0] for branch in self.branches]
        words = self.backbone.finish([stream.flatten(2) for stream in streams])
        return self._head(words.view(streams[0].shape))

    def _head(self, words: Tensor) -> Tensor:
        head = (self.named[f"{self.task.spec.head}.{part}"] for part in ("weight", "bias"))
        return self.task.head(words, *head)
