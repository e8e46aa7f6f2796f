"""Loading PyTorch and the other pages' code while the first visitor reads the first page."""

import threading
import time
from importlib import import_module

first_page_sent = threading.Event()

_DRAWING_SECONDS = 0.5  # left to the browser, which may share our cores
_MODULES = ("probe.lab", "report.markdown", "report.foils", "foils.examples")


def warm_up_later() -> None:
    threading.Thread(target=_warm_up, daemon=True).start()


def _warm_up() -> None:
    first_page_sent.wait()
    time.sleep(_DRAWING_SECONDS)
    for module in _MODULES:
        import_module(f"critperiod.{module}")
