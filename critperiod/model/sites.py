"""What can be changed and watched in a layer: the outputs of its parts, and the residual.

An attention's output is the sum of its heads' contributions, each as wide as the residual
and each carrying an equal share of the bias. Patches and traces both work on those contributions.
Anything else counts as a single head.

Axes: R runs, B images, C captions per image, T words, H heads, D width.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from torch import Tensor

from critperiod.spec.model import Part, Site


class Patch(NamedTuple):
    """Replaces contributions by (1 − strength) · original + strength · source."""

    site: Site
    part: Part
    strength: Tensor  # broadcasts to (H, 1, T, C, B)
    source: Tensor | None  # broadcasts to (H, D, T, C, B); None stands for zeros


class ResumePoint(NamedTuple):
    """A branch just before a cross-attention's output map. A pass can go on from a layer's."""

    residual: Tensor  # (R, D, T, C, B)
    head_values: Tensor  # (R, D, T, C, B), what the heads have read from the image


@dataclass
class Trace:
    """The activations of a forward pass. A model fills the one that it is given."""

    watch: Collection[Part] = ()  # the parts whose outputs are recorded
    # (R, H, D, T, C, B), after patches
    outputs: dict[Part, dict[Site, Tensor]] = field(default_factory=lambda: defaultdict(dict))
    attention: dict[Site, Tensor] = field(default_factory=dict)  # (R, H, cells or entries, T, C, B)
    self_attention: dict[Site, Tensor] = field(default_factory=dict)  # likewise, if watched
    resume_points: dict[Site, ResumePoint] = field(default_factory=dict)


class PassContext(NamedTuple):
    """What holds for a whole forward pass: its sizes, its patches, and the trace that it fills."""

    shape: Sequence[int]  # T, C, B
    patches: Sequence[Patch]
    trace: Trace | None

    def touches(self, site: Site, part: Part) -> bool:
        """Whether that output is patched or watched."""
        return bool(self._patches_of(site, part) or (self.trace and part in self.trace.watch))

    def edit_heads(self, site: Site, part: Part, heads: Tensor) -> Tensor:
        """Patches and records (R, H, D, T·C·B) in place, and returns the sum of the heads."""
        heads = heads.unflatten(3, self.shape)
        for patch in self._patches_of(site, part):
            if patch.source is None:
                heads.mul_(1 - patch.strength)
            else:
                heads.lerp_(patch.source, patch.strength)
        if self.trace and part in self.trace.watch:
            self.trace.outputs[part][site] = heads
        return heads.sum(1).flatten(2)

    def edit_residual(self, site: Site, residual: Tensor) -> Tensor:
        """Patches and records the residual stream after a layer, which counts as one head."""
        if not self.touches(site, "residual"):
            return residual
        return self.edit_heads(site, "residual", residual[:, None])

    def _patches_of(self, site: Site, part: Part) -> list[Patch]:
        return [patch for patch in self.patches if (patch.site, patch.part) == (site, part)]
