"""A visitor's desk: their files, marks and results, in the server's memory.

Streamlit drops a session two minutes after its browser disconnects. A desk outlasts that: it is
filed under a secret that the browser's tab keeps, and that the tab shows to any new session.
"""

import hashlib
import re
import secrets
import threading
import time
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import streamlit as st

from critperiod.foils.marks import Marks
from critperiod.tables.table import Choices

HOURS_KEPT = 12
_MOST_DESKS, _MOST_BYTES = 1000, 2 * 2**30  # beyond these, the longest unused go first

_JS = Path(__file__).with_suffix(".js").read_text("utf-8")
_TOKEN = re.compile(r"[0-9a-f]{32}")


class Upload(NamedTuple):
    name: str
    data: bytes
    digest: str

    @classmethod
    def of(cls, name: str, data: bytes) -> Self:
        return cls(name, data, hashlib.sha256(data).hexdigest())


@dataclass
class Desk:
    token: str = field(default_factory=lambda: secrets.token_hex(16))
    used: float = 0
    files: dict[str, list[Upload]] = field(default_factory=dict)  # by uploader
    drops: Counter[str] = field(default_factory=Counter)  # how often each uploader was used
    choices: dict[str, Choices] = field(default_factory=dict)  # by a file's digest
    marks: dict[Hashable, Marks] = field(default_factory=dict)
    outcomes: dict[Hashable, dict[str, Any]] = field(default_factory=dict)  # by job, then model
    sets: dict[str, str] = field(default_factory=dict)  # said to be that of a file's plain ids
    latest: str = ""  # the name of the file or model that came last

    @property
    def size(self) -> int:
        return sum(len(file.data) for files in list(self.files.values()) for file in files)


_desks: dict[str, Desk] = {}  # the longest unused first
_lock = threading.Lock()


def current_desk() -> Desk:
    desk: Desk = st.session_state.setdefault("desk", Desk())
    return desk


def open_desk() -> None:
    """At the top of each page that uses it."""
    desk = current_desk()
    with st.sidebar.container(key="desk_token"):
        st.html("<style>:has(> .st-key-desk_token), .st-key-desk_token { display: none }</style>")
        component = st.components.v2.component("critperiod_desk", js=_JS)
        token = component(key="desk_keeper", data=desk.token, on_token_change=lambda: None).token
    returning = isinstance(token, str) and _TOKEN.fullmatch(token) and token != desk.token
    with _lock:
        _clear_out()
        if returning:
            desk.token = token
            st.session_state["desk"] = desk = _desks.get(token, desk)
        _desks.pop(desk.token, None)
        _desks[desk.token], desk.used = desk, time.time()
    if returning:
        st.rerun()


def _clear_out() -> None:
    size = sum(desk.size for desk in _desks.values())
    for token, desk in list(_desks.items()):
        is_fresh = time.time() - desk.used < HOURS_KEPT * 3600
        if is_fresh and size <= _MOST_BYTES and len(_desks) <= _MOST_DESKS:
            return
        size -= _desks.pop(token).size
