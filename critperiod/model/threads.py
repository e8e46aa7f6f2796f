"""Running PyTorch and NumPy on one thread."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import ThreadpoolController

# NumPy's threads spin while they wait for each other, which is slow once another core is busy.
# Importing torch has loaded NumPy, and looking for its library takes too long to repeat.
_BLAS = ThreadpoolController().select(user_api="blas")


def keep_to_one_thread() -> None:
    torch.set_num_threads(1)
    _BLAS.limit(limits=1)


@contextmanager
def one_thread() -> Iterator[None]:
    """The model is too small to gain from more, and rounding would depend on their number."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _BLAS.limit(limits=1):
            yield
    finally:
        torch.set_num_threads(before)
