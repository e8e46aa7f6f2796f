"""What can be changed and watched at a cross-attention output.

The output is the sum of its heads' contributions, each as wide as the residual stream and each
carrying an equal share of the bias. Patches and traces both work on those contributions.

Axes: R runs, B images, C captions per image, T words, H heads, D width.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from torch import Tensor

from critperiod.spec.model import Site


class Patch(NamedTuple):
    """Replaces contributions by (1 − strength) · own + strength · source."""

    site: Site
    strength: Tensor  # broadcasts to (H, 1, T, C, B)
    source: Tensor | None  # broadcasts to (H, D, T, C, B); None stands for zeros


class Pause(NamedTuple):
    """A branch just before a site. A pass can go on from those of all branches in one layer."""

    text: Tensor  # (R, D, T, C, B), the residual stream
    seen: Tensor  # (R, D, T, C, B), what the heads have read from the image


@dataclass
class Trace:
    """Pass one to a model to have it filled."""

    heads: dict[Site, Tensor] = field(default_factory=dict)  # (R, H, D, T, C, B), after patches
    attention: dict[Site, Tensor] = field(default_factory=dict)  # (R, H, cells or entries, T, C, B)
    pauses: dict[Site, Pause] = field(default_factory=dict)
