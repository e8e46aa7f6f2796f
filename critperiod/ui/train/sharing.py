"""Saving a study as one file, importing such a file, and deleting a study."""

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.store.archive import SUFFIX, check_shareable, pack_study
from critperiod.training.removal import fingerprint, own_studies
from critperiod.ui import url
from critperiod.ui.loading import load_study
from critperiod.ui.page import as_is, errors_shown
from critperiod.ui.shelf import label_of_own
from critperiod.ui.train import actions

_TO_DELETE = "to_delete"


def offer_study_file(name: str) -> None:
    try:
        size = check_shareable(load_study(name))
        hint, refused = f"Its finished runs with their weights, about {size / 1e6:.1f} MB.", False
    except CritperiodError as error:
        hint, refused = as_is(error), True
    st.download_button(
        "Save as one file",
        lambda: pack_study(load_study(name)),
        name + SUFFIX,
        "application/zip",
        help=hint,
        on_click="ignore",
        icon=":material/download:",
        disabled=refused,
        width="stretch",
    )


@st.dialog("Import a study")
def ask_import() -> None:
    file = st.file_uploader(f"A {SUFFIX} file", "zip")
    name = st.text_input("Name", placeholder="the study's own")
    st.caption("An import is checked in full, runs no code and never replaces a study.")
    if st.button("Import", type="primary", disabled=not file) and file:
        with errors_shown():
            actions.import_study(file, file.name, name.strip())


def offer_delete(name: str) -> None:
    """A click means the study that the tab showed, though the rerun may come to show another."""
    shown = name, fingerprint(name)

    def remember() -> None:
        st.session_state[_TO_DELETE] = shown
        url.write(study=name)

    key = f"delete_{shown}"
    if st.button("Delete", key=key, on_click=remember, icon=":material/delete:", width="stretch"):
        st.session_state[_TO_DELETE] = shown  # a session that has just begun had no callback yet


def confirm_delete() -> None:
    """Call it whether or not a study is left to offer."""
    if shown := st.session_state.pop(_TO_DELETE, None):
        _ask_delete(*shown)


@st.dialog("Delete this study?")
def _ask_delete(name: str, as_shown: str) -> None:
    gone = name not in own_studies()
    if gone or fingerprint(name) != as_shown:
        fate = "is gone already" if gone else "has changed since this tab showed it"
        st.info(f"**{as_is(name)}** {fate}. Nothing was deleted.")
        if st.button("Back to your studies"):
            actions.show_study(None if gone else name)
        return
    label = as_is(label_of_own(name))
    st.markdown(f"All runs and weights of **{label}** will be gone. This cannot be undone.")
    with st.container(horizontal=True):
        if st.button("Keep it"):
            st.rerun()
        confirmed = st.button(
            "Delete for good", key=f"confirm_{name}", type="primary", icon=":material/delete:"
        )
    if confirmed:
        with errors_shown():
            actions.delete(name)
