"""Hosted mode: visitors may look and probe, but change nothing on the server."""

import os
import re
from collections.abc import Mapping

import streamlit as st

from critperiod.errors import CritperiodError

HOSTED_VARIABLE = "CRITPERIOD_HOSTED"
TRUST_VARIABLE = "CRITPERIOD_TRUST_PROXY"

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_LOCAL_ADDRESS = re.compile(r"(https?://)?(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_FORWARDING = re.compile(r".*forwarded.*|via|.*-(real|client|connecting)-ip", re.IGNORECASE)


def is_hosted() -> bool:
    """On by request, when the server listens beyond this machine, and for a proxy's visitors."""
    return is_shared_server() or (os.environ.get(TRUST_VARIABLE) != "1" and _came_by_proxy())


def is_shared_server() -> bool:
    return bool(os.environ.get(HOSTED_VARIABLE)) or st.get_option("server.address") not in _LOOPBACK


def shows_proxy(headers: Mapping[str, str]) -> bool:
    """A proxy that adds no header and rewrites Host still passes on the browser's Origin."""
    addresses = (headers[name] for name in ("Host", "Origin") if name in headers)
    is_local = all(map(_LOCAL_ADDRESS.fullmatch, addresses))
    return not is_local or any(map(_FORWARDING.fullmatch, headers))


def _came_by_proxy() -> bool:
    # Remembered, because Streamlit gives no headers once the visitor's connection has closed.
    if shows_proxy(st.context.headers):
        st.session_state["came_by_proxy"] = True
    return "came_by_proxy" in st.session_state


def refuse_if_hosted() -> None:
    """Call this before anything that writes to the server's disk or starts a process."""
    if is_hosted():
        raise CritperiodError("This server is shared, so training, imports and deletion are off.")
