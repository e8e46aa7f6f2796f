"""How long training will take, at the rate that this machine's last training reached."""

import time
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from critperiod.errors import CritperiodError
from critperiod.store.catalog import home
from critperiod.store.records import Document, read_document
from critperiod.store.writer import write_document

_MEASURE_SECONDS = 3  # a rate from less than this is mostly noise


class Rate(Document):
    per_second: float = Field(gt=0, allow_inf_nan=False)  # updates, over all runs


def _file() -> Path:
    return home() / "rate.json"


class RateMeter:
    """Measures the rate of training, and stores it in the data folder."""

    def __init__(self) -> None:
        self._first: tuple[float, int] | None = None

    def count(self, done: int) -> None:
        """Takes the number of updates saved so far. The first call only starts the clock."""
        now = time.monotonic()
        if self._first is None:
            self._first = now, done
        then, before = self._first
        if now - then >= _MEASURE_SECONDS:
            with suppress(CritperiodError):  # training does not depend on the data folder
                write_document(_file(), Rate(per_second=(done - before) / (now - then)))


def time_for(updates: int) -> str | None:
    """Returns a rounded time, such as "3 min". None until something has been trained here."""
    try:
        seconds = updates / read_document(_file(), Rate).per_second
    except CritperiodError:
        return None
    if seconds < 87.5:
        return f"{max(5, 5 * round(seconds / 5))} s"
    if seconds < 5400:
        return f"{max(2, round(seconds / 60))} min"
    return f"{seconds / 3600:.1f} h"


def describe_time(updates: int) -> str:
    """Returns a sentence on the time that the updates will take, or "" if it is unknown."""
    time = time_for(updates)
    return f" About {time}, at the rate of the last training here." if time else ""
