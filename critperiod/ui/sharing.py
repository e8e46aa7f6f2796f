"""Saving a study as one file, importing such a file, and deleting a study."""

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.store.archive import SUFFIX, check_shareable, pack_study
from critperiod.ui import actions
from critperiod.ui.loading import load_study
from critperiod.ui.words import errors_shown, plain


def offer_study_file(name: str) -> None:
    try:
        size = check_shareable(load_study(name))
        hint, refused = f"Its finished runs with their weights, about {size / 1e6:.1f} MB.", False
    except CritperiodError as error:
        hint, refused = plain(error), True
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


@st.dialog("Delete this study?")
def ask_delete(name: str) -> None:
    st.markdown(f"All runs and weights of **{plain(name)}** will be gone. This cannot be undone.")
    with st.container(horizontal=True):
        if st.button("Keep it"):
            st.rerun()
        confirmed = st.button("Delete for good", type="primary", icon=":material/delete:")
    if confirmed:
        with errors_shown():
            actions.delete(name)
