"""Calling the functions of `worker` by name, because only workers need to import torch."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any


def on_worker(function: str, *arguments: object) -> Callable[..., Any]:
    return partial(_call, function, *arguments)


def _call(function: str, *arguments: object) -> Any:
    return getattr(import_module("critperiod.training.worker"), function)(*arguments)
