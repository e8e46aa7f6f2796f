"""Makes visitors take turns at running a model."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Two small models may run at a time. More passes at once would each hold their activations, and
# would queue for the interpreter's lock after each of their many small operations.
_SMALL_MODEL_TURNS = threading.BoundedSemaphore(2)
_LARGE_MODEL_TURN = threading.BoundedSemaphore(1)  # apart, so that it keeps no small one waiting
_LARGE_BACKGROUND_TURN = threading.BoundedSemaphore(1)  # so that long work delays no slider


@contextmanager
def model_turn(large: bool = False, background: bool = False) -> Iterator[None]:
    """Waits for a turn, and holds it. Put it around all that runs a model, or use it to decorate.

    Turns do not nest, so load labs first. Long work that nobody waits for is `background`.
    """
    from critperiod.model.device import keep_to_one_thread  # only now: torch loads slowly

    keep_to_one_thread()  # visitors already have a thread each
    # A pass gives up the interpreter's lock at each operation, and by default waits 5 ms for it.
    sys.setswitchinterval(0.0001)
    large_turn = _LARGE_BACKGROUND_TURN if background else _LARGE_MODEL_TURN
    with large_turn if large else _SMALL_MODEL_TURNS:
        yield
