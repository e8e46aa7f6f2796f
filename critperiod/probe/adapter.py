"""What a lab needs of a model.

Cross-attention is the only way from the image to the score. *Ablating* it (source `zero`, `mean`
or `resample`) shows whether a layer's reading of the image is needed. *Patching* it (`partner`,
`question`, `donor`, `aligned`) shows whether another reading is enough to change the answer. Edits
are arguments of a pass: the model itself never changes.
"""

from collections.abc import Collection, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from critperiod.errors import CritperiodError
from critperiod.spec.edit import Edit, EditSource
from critperiod.spec.model import Part, Site

Variants = Sequence[Sequence[Edit]]  # each is a list of edits, which apply together


@dataclass
class Recording:
    """What an adapter records of a pass, for the parts in `watch`.

    Each array is (group, image, text, token, head, ...), after the edits. The texts are those that
    read the image: a group's two captions, or its one question.
    """

    watch: Collection[Part]
    outputs: dict[Part, dict[Site, np.ndarray]] = field(default_factory=dict)  # ..., width
    attention: dict[Site, np.ndarray] = field(default_factory=dict)  # ..., what it can look at
    self_attention: dict[Site, np.ndarray] = field(default_factory=dict)  # likewise, if watched


class ModelAdapter(Protocol):
    """A model with the groups that it is shown. `str` names it, and threads may share it."""

    @property
    def groups(self) -> Sized: ...
    @property
    def sites(self) -> Sequence[Site]: ...
    @property
    def heads(self) -> range: ...
    @property
    def tokens(self) -> Sequence[str]:
        """A name for each position to which an edit can be narrowed."""

    @property
    def grid(self) -> tuple[int, int]:
        """The rows and columns of the places that the model reads a picture as."""

    @property
    def sources(self) -> Mapping[EditSource, str]:
        """The sources that this model has, each with its meaning in words."""

    def check(self, edit: Edit) -> None:
        """Refuses an edit for any further reason. All that it names does exist."""

    def scores(
        self, variants: Variants, groups: Sequence[int], recording: Recording | None = None
    ) -> np.ndarray:
        """Returns scores as (variant, group, image, caption or answer).

        A `recording` is given only with a single variant.
        """

    def slopes(self, edits: Sequence[Edit], groups: Sequence[int]) -> list[tuple[Edit, np.ndarray]]:
        """Returns each edit with its first-order change in each image's lead, averaged over groups.

        That is split as (image, word, head, place), with one place unless the edit has a region.
        There is at least one edit, and none has a strength of 0.
        """


def check_site(edit: Edit, model: object, sites: Collection[Site]) -> None:
    """Refuses an edit of a layer or branch that is not among the `sites` of `model`."""
    if edit.site in sites:
        return
    last = max(site.layer for site in sites)
    if edit.layer > last:
        raise CritperiodError(f"{model} has no layer {edit.layer}, only 0 to {last}")
    raise CritperiodError(f"{model} has no {edit.stream} branch; CATT has")
