"""Altair charts and SVG drawings, made from data frames and arrays.

Each module loads when it is first used, so that a finding's words and numbers need no Altair.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from critperiod.charts import arms, export, heatmaps, inside, rows, style, trajectories

__all__ = ["arms", "export", "heatmaps", "inside", "rows", "style", "trajectories"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
