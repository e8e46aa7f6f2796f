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
    strength: Tensor  # broadcasts to (B, C, T, H, 1)
    source: Tensor  # broadcasts to (B, C, T, H, D)


@dataclass
class Trace:
    """Pass one to `forward` to have it filled."""

    heads: dict[Site, Tensor] = field(default_factory=dict)  # (R, B, C, T, H, D), after patches
    attention: dict[Site, Tensor] = field(default_factory=dict)  # (R, B, C, T, H, cells or entries)
