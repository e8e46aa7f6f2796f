"""Who is the owner, and who is a hosted visitor: one who may look and probe, but change nothing.

On a shared server everyone is hosted. On any other, the owner is whoever has the key, or everyone
if a proxy is trusted to keep others out.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from critperiod.errors import CritperiodError
from critperiod.store import catalog
from critperiod.store.owner_key import is_owner_key

HOSTED_VARIABLE = "CRITPERIOD_HOSTED"
MODEL_VARIABLE = "CRITPERIOD_MODEL"  # the models that the server offers, one to a line
TRUST_VARIABLE = "CRITPERIOD_TRUST_PROXY"
HAS_KEY = "has_key"  # in a session's state, once its browser has answered
HOSTED_MEGABYTES = 10  # of an upload

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_FOLDERS = re.compile(r"(?<![^\s'\"(])(?:[A-Za-z]:\\|/)(?:[^\s/\\]+[/\\])+")  # of a full path

_owners_sessions: set[str] = set()


def is_shared_server() -> bool:
    """Whether the server is for a class: started with `--hosted`, or open to other machines."""
    return bool(os.environ.get(HOSTED_VARIABLE)) or st.get_option("server.address") not in _LOOPBACK


def uses_key() -> bool:
    """Whether it is the key that tells the owner from visitors on this server."""
    return not is_shared_server() and os.environ.get(TRUST_VARIABLE) != "1"


def is_locked() -> bool:
    """Whether this visitor is hosted only for want of the key."""
    return uses_key() and not st.session_state.get(HAS_KEY)


def is_hosted() -> bool:
    """Whether this visitor may only look and probe."""
    return is_shared_server() or is_locked()


def is_owners_request(key: str | None) -> bool:
    """Whether a request to a route is the owner's. Having no session, each brings the key."""
    return is_owner_key(key) if uses_key() else not is_shared_server()


def note_owners_session() -> None:
    """Remembers whose session this is for Streamlit's upload route, which knows only its id."""
    if (context := get_script_run_ctx()) and not is_hosted():
        _owners_sessions.add(context.session_id)


def is_owners_session(session: str) -> bool:
    """Whether `note_owners_session` has seen the session with this id."""
    return session in _owners_sessions


def study_folders() -> dict[str, Path]:
    """Returns the studies that this visitor may see. Pages ask here, and never the catalog."""
    return catalog.study_folders(_is_owner())


def sweep_folders() -> dict[str, Path]:
    """Returns the sweeps that this visitor may see."""
    return catalog.sweep_folders(_is_owner())


def folder_named(name: str) -> Path | None:
    """Returns the folder of a study, a sweep or a sweep's cell, if this visitor may see it."""
    return catalog.folder_named(name, _is_owner())


def _is_owner() -> bool:
    """Whether the owner's studies may be read. The server's own threads, with no visitor, may."""
    has_visitor = get_script_run_ctx(suppress_warning=True) is not None
    return not (has_visitor and is_hosted())


def offers_picture_lab() -> bool:
    """Whether the lab on pictures is on offer. A shared server needs `--model` for it."""
    return not is_shared_server() or bool(os.environ.get(MODEL_VARIABLE))


def refuse_if_hosted() -> None:
    """Raises for a hosted visitor. Call it before writing to the disk or starting a process."""
    if is_locked():
        raise CritperiodError("Training, imports and deletion need the owner's key.")
    if is_hosted():
        raise CritperiodError("This server is shared, so training, imports and deletion are off.")


def for_visitor(message: object) -> str:
    """Returns an error's message, without the server's paths unless this is its owner."""
    return without_paths(str(message)) if is_hosted() else str(message)


def without_paths(message: str) -> str:
    """Hides the server's folders in a message.

    A study's file keeps its path from the study on, and any other file only its name.
    """
    folders = {catalog.home()}
    with suppress(CritperiodError):  # the message may be about just that
        folders |= {each.parent for each in (study_folders() | sweep_folders()).values()}
    for folder in sorted(map(str, folders), key=len, reverse=True):
        message = re.sub(rf"(?<!\w){re.escape(folder)}(?![\w-])", "…", message)
    return _FOLDERS.sub("…/", message)
