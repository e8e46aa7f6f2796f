"""Results that are kept between runs, and the limit on what hosted visitors' tables may take."""

import ctypes
import gc
import platform
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast
from weakref import WeakSet

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from critperiod.errors import CritperiodError

Result = TypeVar("Result")

TABLE_BYTES = 800_000_000  # for all hosted visitors together
VISITORS = "visitors_results"  # in a session's state


@dataclass
class _Entry:
    key: Hashable
    lock: threading.Lock = field(default_factory=threading.Lock)
    is_ready: bool = False
    value: object = None


class Results:
    """One result for each slot. Any of them can be computed again."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._reserved: dict[str, int] = {}  # bytes, by table
        self._sessions: set[str] = set()  # whose buttons may hold on to the results

    def get(self, slot: str, key: Hashable, compute: Callable[[], Result]) -> Result:
        """The slot's result, computed if `key` is new. A second asker waits for the first."""
        entry = self._entries.get(slot)
        if entry is None or entry.key != key:
            entry = self._entries[slot] = _Entry(key)
        with entry.lock:
            if not entry.is_ready:
                entry.value, entry.is_ready = compute(), True
        return cast(Result, entry.value)

    def use_here(self) -> None:
        """Makes these the results of this session, so that a reloaded page finds them again."""
        st.session_state[VISITORS] = self
        if context := get_script_run_ctx():
            self._sessions.add(context.session_id)

    def reserve(self, table: str, size: int) -> None:
        """Sets `size` bytes aside for a hosted visitor's table, or refuses it."""
        with _lock:
            self._reserved.pop(table, None)
            if sum(self._reserved.values()) + size > TABLE_BYTES:
                raise CritperiodError(
                    "this server has too little memory to work on so large a table. Upload fewer "
                    "rows or columns, or run critperiod on your own computer."
                )
            if reserved_bytes() + size > TABLE_BYTES:
                raise CritperiodError(
                    "other visitors' tables fill the server's memory. Reload this page once "
                    "someone has left, or upload a smaller table."
                )
            self._reserved[table] = size
            _reserving.add(self)

    def clear(self) -> None:
        """Forgets all results, and gives up the memory that was set aside."""
        with _lock:
            had_tables = bool(self._reserved)
            self._entries, self._reserved = {}, {}
            left = set(filter(_has_left, list(self._sessions)))
            self._sessions -= left
        if had_tables and runtime.exists():
            _free_memory(left)

    def clear_if_unused(self) -> None:
        """Clears them if every tab that used them is closed."""
        if self._sessions and all(map(_has_left, list(self._sessions))):
            self.clear()


_reserving = WeakSet[Results]()
_lock = threading.RLock()


def session_results(name: str) -> Results:
    results: Results = st.session_state.setdefault(name, Results())
    return results


def reserved_bytes() -> int:
    with _lock:
        return sum(sum(results._reserved.values()) for results in _reserving)


def _has_left(session: str) -> bool:
    return runtime.exists() and not runtime.get_instance().is_active_session(session)


def _free_memory(sessions: set[str]) -> None:
    """Ends these sessions, and returns to the system what only they referred to.

    Streamlit would keep them in case their tabs come back.
    """
    server: Any = runtime.get_instance()

    def free() -> None:
        for session in filter(_has_left, sessions):
            server.close_session(session)
        gc.collect()  # a session is full of cycles
        if platform.libc_ver()[0] == "glibc":  # which holds freed memory for the thread that had it
            ctypes.CDLL(None).malloc_trim(0)

    server.stopped.get_loop().call_soon_threadsafe(free)  # only that thread may close a session
