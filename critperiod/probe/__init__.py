"""Models on groups: labs, probes, blends, speech, Fisher information and the causal test.

A module is imported when it is first named, as in `probe.scoring`, because torch loads slowly.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import (
        checkpoints,
        every_seed,
        lab,
        likeness,
        linear,
        picture_lab,
        scoring,
        talking,
        zeroing,
    )

    __all__ = [
        "checkpoints",
        "every_seed",
        "lab",
        "likeness",
        "linear",
        "picture_lab",
        "scoring",
        "talking",
        "zeroing",
    ]


def __getattr__(name: str) -> object:
    module = f"{__name__}.{name}"
    if not find_spec(module):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(module)
