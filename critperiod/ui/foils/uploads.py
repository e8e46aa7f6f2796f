"""A visitor's files. They stay in that visitor's memory, and outlast a change of page."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import streamlit as st

from critperiod.ui.hosting import is_hosted
from critperiod.ui.page import as_is

HOSTED_MEGABYTES = 10

Content = TypeVar("Content")
Files = list[tuple[str, bytes]]


def upload(label: str, key: str, **options: Any) -> Files:
    """Streamlit empties an uploader when its page is left, so the files are kept beside it."""
    state = st.session_state
    if is_hosted():  # a whole class shares the server's memory
        options |= {"max_upload_size": HOSTED_MEGABYTES, "accept_multiple_files": False}

    def keep() -> None:
        chosen = state[key] or []
        files = chosen if isinstance(chosen, list) else [chosen]
        state[f"{key}_files"] = [(file.name, file.getvalue()) for file in files]
        state.pop(f"{key}_content", None)

    showing = st.file_uploader(label, key=key, on_change=keep, **options)
    files: Files = state.get(f"{key}_files", [])
    if files and not showing:
        names = files[0][0] if len(files) == 1 else f"{len(files)} files"
        st.button(f"Forget {as_is(names)}", f"{key}_forget", on_click=keep, icon=":material/close:")
    return files


def read_once(key: str, read: Callable[[], Content]) -> Content:
    """What `read` makes of the files of the uploader `key`, kept until they change."""
    if f"{key}_content" not in st.session_state:
        with st.spinner("Reading…"):
            st.session_state[f"{key}_content"] = read()
    return cast(Content, st.session_state[f"{key}_content"])
