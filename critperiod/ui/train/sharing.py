"""Saving a study or a sweep as one file, importing such a file, and deleting."""

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.store.archive import SUFFIX, check_shareable, pack_study
from critperiod.training.removal import fingerprint, user_study_names
from critperiod.ui.shared import url
from critperiod.ui.shared.loading import load_study, load_sweep
from critperiod.ui.shared.page import as_is, download, errors_shown
from critperiod.ui.shared.study_menu import label_of_user_study
from critperiod.ui.train import actions
from critperiod.ui.train.progress import is_sweep
from critperiod.ui.train.trash import remember_deleted

# Keys in a session's state.
_TO_DELETE = "to_delete"
_IMPORT_NAME = "import_name"


def offer_study_file(name: str) -> None:
    """Shows the button that saves a study or a sweep as one file, or why it cannot."""
    load = load_sweep if is_sweep(name) else load_study
    try:
        size = check_shareable(load(name))
        hint = f"Its finished runs with their weights, about {size / 1e6:.1f} MB."
        is_refused = False
    except CritperiodError as error:
        hint = as_is(error)
        is_refused = True
    download(
        "Save as one file",
        lambda: pack_study(load(name)),
        name + SUFFIX,
        help=hint,
        disabled=is_refused,
        width="stretch",
    )


def offer_import() -> None:
    """Shows the Import button and its dialog.

    A job's end reruns the page, so the dialog is drawn again for as long as its field exists.
    """
    clicked = st.button("Import", icon=":material/upload:", width="stretch")
    if clicked or _IMPORT_NAME in st.session_state:
        _ask_import()


def _close_import() -> None:
    st.session_state.pop(_IMPORT_NAME, None)


@st.dialog("Import a study or a sweep", on_dismiss=_close_import)
def _ask_import() -> None:
    file = st.file_uploader(f"A {SUFFIX} file", "zip")
    name = st.text_input("Name", key=_IMPORT_NAME, placeholder="its own")
    st.caption("An import is checked in full, runs no code and never replaces a study.")
    if st.button("Import", type="primary", disabled=not file) and file:
        with errors_shown():
            imported = actions.import_study(file, file.name, name.strip())
            _close_import()
            actions.go_to_study(imported)


def offer_delete(name: str) -> None:
    """Shows the Delete button.

    A click means the study that the tab showed, though the rerun may come to show another.
    """
    shown = name, fingerprint(name)

    def remember() -> None:
        st.session_state[_TO_DELETE] = shown
        url.write(study=name)

    key = f"delete_{shown}"
    if st.button("Delete", key=key, on_click=remember, icon=":material/delete:", width="stretch"):
        st.session_state[_TO_DELETE] = shown  # a session that has just begun had no callback yet


def confirm_delete() -> None:
    """Shows the dialog that follows a click on Delete. Call it even if no study is left."""
    if shown := st.session_state.pop(_TO_DELETE, None):
        _ask_delete(*shown)


@st.dialog("Delete this study?")
def _ask_delete(name: str, shown_fingerprint: str) -> None:
    gone = name not in user_study_names()
    if gone or fingerprint(name) != shown_fingerprint:
        fate = "is gone already" if gone else "has changed since this tab showed it"
        st.info(f"**{as_is(name)}** {fate}. Nothing was deleted.")
        if st.button("Back to your studies"):
            actions.go_to_study(None if gone else name)
        return
    label = as_is(label_of_user_study(name))
    st.markdown(f"All runs and weights of **{label}** go to the trash.")
    with st.container(horizontal=True):
        if st.button("Keep it"):
            st.rerun()
        confirmed = st.button(
            "Move to the trash", key=f"confirm_{name}", type="primary", icon=":material/delete:"
        )
    if confirmed:
        with errors_shown():
            remember_deleted(actions.delete(name), label)
            actions.go_to_study(None)
