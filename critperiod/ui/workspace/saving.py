"""Opens a visitor's workspace on a page, saves it, and tells her where it is kept."""

from pathlib import Path

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.tables.table import quote_all
from critperiod.ui.server.hosting import is_hosted, is_locked
from critperiod.ui.shared.page import as_is, run_script
from critperiod.ui.shared.unlocking import offer_to_unlock
from critperiod.ui.workspace.disk import sync_with_disk, workspace_folder
from critperiod.ui.workspace.hosted import HOURS_KEPT, sync_with_browser
from critperiod.ui.workspace.storage import HOSTED_WORKSPACE, Workspace, current_workspace

_DOWNLOADS_JS = Path(__file__).with_name("downloads.js").read_text("utf-8")


def open_workspace() -> None:
    """Brings this visitor's workspace up to date, and saves what has changed in it.

    Call it at the top of each page that uses the workspace. The callbacks that change it have run
    by then.
    """
    _delay_downloads()
    if is_hosted():
        sync_with_browser()
        return
    workspace = current_workspace()
    workspace.cache.use_in_this_session()
    try:
        sync_with_disk(workspace)
        if HOSTED_WORKSPACE in st.session_state:  # the key came just now
            _take_over(workspace, st.session_state.pop(HOSTED_WORKSPACE))
            sync_with_disk(workspace)
    except CritperiodError as error:
        st.warning(as_is(f"Your files and marks are not being saved: {error}"))


def _delay_downloads() -> None:
    """Makes download buttons wait for one more run, which sees a value that was just typed."""
    click = st.session_state.get("downloads", {}).get("click")
    run_script("downloads", _DOWNLOADS_JS, {"click": click}, reports="click")


def _take_over(workspace: Workspace, earlier: Workspace) -> None:
    """Moves what the owner did without her key to her workspace.

    It replaces no saved file, and names each upload that it leaves behind for that reason.
    """
    workspace.marks.rejected = workspace.marks.rejected | earlier.marks.rejected
    workspace.choices = earlier.choices | workspace.choices
    workspace.set_names = earlier.set_names | workspace.set_names
    workspace.review_states = earlier.review_states | workspace.review_states
    for uploader, files in earlier.files.items():
        saved = workspace.files.get(uploader)
        if not saved:
            workspace.files[uploader] = files
            workspace.expected |= earlier.expected & {uploader}
        elif left_behind := [file.name for file in files if file not in saved]:
            message = (
                f"Your saved {quote_all([file.name for file in saved])} is back. To use "
                f"{quote_all(left_behind)}, which you uploaded without the key, upload it again."
            )
            st.warning(as_is(message))


def explain_storage() -> None:
    """Says where the visitor's files are kept, and offers the key if that would save them."""
    if not is_hosted():
        st.caption(
            f"Your marks and copies of your files are saved in {as_is(workspace_folder())}. "
            "**Forget** deletes only the copy."
        )
        return
    st.caption(
        f"Your files stay in the server's memory, for this tab alone, until {HOURS_KEPT} hours "
        "pass without use. Your marks stay in this browser, and return with the same pairs."
    )
    if is_locked():
        with st.popover("Save them on disk", icon=":material/lock:"):
            offer_to_unlock("save your files and marks on disk")
