"""What can be changed and watched in a layer: the outputs of its parts, and the residual.

An attention's output is the sum of its heads' contributions, each as wide as the residual
and each carrying an equal share of the bias. Patches and traces both work on those contributions.
Anything else counts as a single head. A cross-attention's contributions can be split further, by
the cell that they come from (see `reading.py`).

Axes: R runs, B images, C captions per image, T words, H heads, D width, N cells.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from torch import Tensor

from critperiod.model.reading import HeadPatch, Reading, patch_heads
from critperiod.spec.model import Part, Site

_AS_READING = 4, 3, 2, 0, 1  # from (H, any, T, C, B) to (B, C, T, H, any)


class Patch(NamedTuple):
    """Replaces contributions by (1 − strength) · original + strength · source.

    Where any patch of a site has a strength for each cell, a source may be a `Reading`.
    """

    site: Site
    part: Part
    strength: Tensor  # broadcasts to (H, 1, T, C, B), or is (H, N, T, C or 1, B or 1)
    source: Tensor | Reading | None  # broadcasts to (H, D, T, C, B); None stands for zeros

    @property
    def by_cell(self) -> bool:
        return self.strength.dim() > 1 and self.strength.shape[1] > 1

    def for_reading(self) -> HeadPatch:
        """Returns it with the axes of a `Reading`, whose variants are the captions."""
        strength, source = self.strength.permute(_AS_READING), self.source
        if isinstance(source, Tensor):
            return HeadPatch(self.site.layer, strength, source.permute(_AS_READING))
        return HeadPatch(self.site.layer, strength, [source] if source else [])


class ResumePoint(NamedTuple):
    """A branch just before a cross-attention's output map. A pass can go on from a layer's."""

    residual: Tensor  # (R, D, T, C, B)
    head_values: Tensor  # (R, D, T, C, B), what the heads have read from the image


@dataclass
class Trace:
    """The activations of a forward pass. A model fills the one that it is given."""

    watch: Collection[Part] = ()  # the parts whose outputs are recorded
    by_cell: Collection[Site] = ()  # the sites whose readings are recorded, in a single run
    # (R, H, D, T, C, B), after patches
    outputs: dict[Part, dict[Site, Tensor]] = field(default_factory=lambda: defaultdict(dict))
    attention: dict[Site, Tensor] = field(default_factory=dict)  # (R, H, cells or entries, T, C, B)
    self_attention: dict[Site, Tensor] = field(default_factory=dict)  # likewise, if watched
    readings: dict[Site, Reading] = field(default_factory=dict)  # of the sites in `by_cell`
    resume_points: dict[Site, ResumePoint] = field(default_factory=dict)


class PassContext(NamedTuple):
    """What holds for a whole forward pass: its sizes, its patches, and the trace that it fills."""

    shape: Sequence[int]  # T, C, B
    patches: Sequence[Patch]
    trace: Trace | None

    def touches(self, site: Site, part: Part) -> bool:
        """Whether that output is patched or watched."""
        return bool(self._patches_of(site, part) or (self.trace and part in self.trace.watch))

    def needs_cells(self, site: Site) -> bool:
        """Whether that cross-attention is patched or watched cell by cell."""
        watched = self.trace is not None and site in self.trace.by_cell
        return watched or any(patch.by_cell for patch in self._patches_of(site, "cross"))

    def edit_heads(self, site: Site, part: Part, heads: Tensor) -> Tensor:
        """Patches and records (R, H, D, T·C·B) in place, and returns the sum of the heads."""
        heads = heads.unflatten(3, self.shape)
        for patch in self._patches_of(site, part):
            if isinstance(patch.source, Tensor):
                heads.lerp_(patch.source, patch.strength)
            else:
                heads.mul_(1 - patch.strength)
        return self._record_and_sum(site, part, heads)

    def edit_cells(self, site: Site, reading: Reading) -> Tensor:
        """Patches and records a reading whose values are contributions, and returns their sum."""
        if self.trace and site in self.trace.by_cell:
            self.trace.readings[site] = reading
        patches = [patch.for_reading() for patch in self._patches_of(site, "cross")]
        heads, _, added = patch_heads(reading, patches)
        heads = heads if added is None else heads + added
        return self._record_and_sum(site, "cross", heads.permute(3, 4, 2, 1, 0)[None])

    def edit_residual(self, site: Site, residual: Tensor) -> Tensor:
        """Patches and records the residual stream after a layer, which counts as one head."""
        if not self.touches(site, "residual"):
            return residual
        return self.edit_heads(site, "residual", residual[:, None])

    def _record_and_sum(self, site: Site, part: Part, heads: Tensor) -> Tensor:
        if self.trace and part in self.trace.watch:
            self.trace.outputs[part][site] = heads
        return heads.sum(1).flatten(2)

    def _patches_of(self, site: Site, part: Part) -> list[Patch]:
        return [patch for patch in self.patches if (patch.site, patch.part) == (site, part)]
