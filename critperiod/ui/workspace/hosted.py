"""Keeps a hosted visitor's workspace in the server's memory, and her marks in her browser.

Streamlit drops a session two minutes after its browser disconnects. A workspace outlasts that, as
it is filed under a secret that the tab keeps. `hosted.js` is the browser's side.
"""

import re
import threading
import time
from pathlib import Path

import streamlit as st

from critperiod.foils.layouts import PAIRS
from critperiod.foils.pairs.marks import MARK
from critperiod.ui.shared.page import run_script
from critperiod.ui.workspace.memory import reserved_bytes
from critperiod.ui.workspace.storage import (
    HOSTED_WORKSPACE,
    WITH_EXAMPLES,
    Workspace,
    current_workspace,
)

HOURS_KEPT = 12
# Beyond these limits, the longest unused workspaces go first.
_MOST_WORKSPACES = 1000
_MOST_BYTES = 900_000_000  # including those that are reserved for tables

_JS = Path(__file__).with_suffix(".js").read_text("utf-8")
_SECRET = re.compile(r"[0-9a-f]{32}")

_visitors: dict[str, Workspace] = {}  # by secret, the longest unused first
_lock = threading.Lock()


def sync_with_browser() -> None:
    """Finds this tab's workspace, and exchanges marks with the browser.

    The page stops until the browser has answered, or the example could stand in for her files.
    """
    answer = st.session_state.get("storage", {}).get("answer") or {}
    if _SECRET.fullmatch(str(answer.get("secret"))):
        _use_workspace(answer["secret"])
    workspace = current_workspace()
    workspace.cache.use_in_this_session()
    has_answered = answer.get("name") == workspace.name
    if has_answered and answer["at"] > workspace.last_answer:  # a browser repeats its last answer
        workspace.last_answer = answer["at"]
        _apply_changes(workspace, set(answer["add"]), set(answer["remove"]))
    is_full = bool(answer.get("full"))
    data = browser_entries(workspace) | {"answered": has_answered, "full": is_full}
    run_script("storage", _JS, data, reports="answer")
    if st.context.url and not has_answered:
        st.stop()
    if is_full:
        st.warning("This browser cannot store your marks. Use **Save marks** before you leave.")


def browser_entries(workspace: Workspace) -> dict[str, object]:
    """Returns what the browser stores of a workspace: marks, and the names of uploaders."""
    marks = workspace.marks
    with marks.lock:
        entries = sorted(marks.rejected | workspace.expected)
        return {"name": workspace.name, "entries": entries, "version": marks.version}


def _apply_changes(workspace: Workspace, add: set[str], remove: set[str]) -> None:
    """Adds and removes the browser's entries, which are marks and names of uploaders."""
    marks = workspace.marks
    new_marks = [entry for entry in add if MARK.fullmatch(entry)]
    with marks.lock:
        room = max(0, PAIRS.max_rows - len(marks.rejected))
        rejected = marks.rejected.union(new_marks[:room]) - remove
        if rejected != marks.rejected:
            marks.rejected, marks.version = rejected, marks.version + 1
    workspace.expected = (workspace.expected | add.intersection(WITH_EXAMPLES)) - remove


def _use_workspace(secret: str) -> None:
    """Gives this session the workspace that has this secret, or files a new one under it."""
    with _lock:
        _drop_unused(returning=secret)
        workspace = _visitors.pop(secret, None) or current_workspace()
        st.session_state[HOSTED_WORKSPACE] = _visitors[secret] = workspace
        workspace.last_used = time.time()


def _drop_unused(returning: str) -> None:
    """Drops the results of closed tabs, and the workspaces that are too old or too many.

    `returning` is the secret of a tab that is reloading, whose results stay.
    """
    for secret, workspace in _visitors.items():
        if secret != returning:
            workspace.cache.clear_if_unused()
    size = sum(workspace.size for workspace in _visitors.values()) + reserved_bytes()
    for secret, workspace in list(_visitors.items()):
        is_fresh = time.time() - workspace.last_used < HOURS_KEPT * 3600
        if is_fresh and size <= _MOST_BYTES and len(_visitors) <= _MOST_WORKSPACES:
            return
        size -= _visitors.pop(secret).size
        workspace.drop_files()  # a tab that is still open holds on to the workspace itself
