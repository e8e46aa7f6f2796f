"""Hosted mode: visitors may look and probe, but change nothing on the server."""

import os

import streamlit as st

from critperiod.errors import CritperiodError

HOSTED_VARIABLE = "CRITPERIOD_HOSTED"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def is_hosted() -> bool:
    """On by request, and whenever the server listens beyond this machine."""
    return bool(os.environ.get(HOSTED_VARIABLE)) or st.get_option("server.address") not in _LOOPBACK


def refuse_if_hosted() -> None:
    """Call this before anything that writes to the server's disk or starts a process."""
    if is_hosted():
        raise CritperiodError("This server is shared, so training, imports and deletion are off.")
