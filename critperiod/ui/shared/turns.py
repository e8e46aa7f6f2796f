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

# A pass gives up the interpreter's lock at each operation, and by default waits 5 ms for it.
# Windows waits in whole milliseconds, and would spin on less.
_SWITCH_SECONDS = 0.001 if sys.platform == "win32" else 0.0001


@contextmanager
def model_turn(large: bool = False, background: bool = False) -> Iterator[None]:
    """Waits for a turn, and holds it. Put it around all that runs a model, or use it to decorate.

    Turns do not nest, so load labs first. Long work that nobody waits for is `background`.
    """
    from critperiod.model.device import keep_to_one_thread  # only now: torch loads slowly

    keep_to_one_thread()  # visitors already have a thread each
    sys.setswitchinterval(_SWITCH_SECONDS)
    large_turn = _LARGE_BACKGROUND_TURN if background else _LARGE_MODEL_TURN
    with large_turn if large else _SMALL_MODEL_TURNS:
        yield
