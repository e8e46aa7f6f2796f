"""The trash on the Train page: undoing the last deletion, and restoring or emptying any other."""

from pathlib import Path

import streamlit as st

from critperiod.analysis.notation import megabytes
from critperiod.training.removal import free_name
from critperiod.training.trash import deleted_at, in_trash, leftovers, size_of
from critperiod.ui.shared.cache import memoized
from critperiod.ui.shared.page import as_is, errors_shown
from critperiod.ui.train import actions

# Keys in a session's state.
_DELETED = "deleted"
_TO_EMPTY = "to_empty"

_MOST_LISTED = 50


def remember_deleted(place: Path | None, label: str) -> None:
    """Notes a study's place in the trash, so that the next run offers to undo its deletion."""
    st.session_state[_DELETED] = place, label


def offer_trash() -> None:
    """Shows the offer to undo the last deletion, and the trash if it holds anything."""
    with st.container(), errors_shown():  # always there, so that nothing below it is drawn anew
        places = in_trash()
        leftover_folders = leftovers()
        _offer_undo(places)
        if places or leftover_folders:
            with st.expander(f"Trash ({len(places)})", icon=":material/delete:"):
                _list_contents(places, leftover_folders)
    if (shown := st.session_state.pop(_TO_EMPTY, None)) is not None:
        _ask_empty(shown)


def _offer_undo(places: list[Path]) -> None:
    place, label = st.session_state.get(_DELETED, (None, ""))
    if place not in places:
        return
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{label}** is in the trash.", width="stretch")
        undo = st.button("Undo", icon=":material/undo:")
        st.button("OK", on_click=st.session_state.pop, args=[_DELETED, None])
    if undo:
        actions.go_to_study(actions.restore(place, free_name(place.name)))


def _list_contents(places: list[Path], leftover_folders: list[Path]) -> None:
    # The callback has the places that the tab showed, though another may have been added since.
    shown = {_TO_EMPTY: places}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Deleted studies stay here, and take up space, until you empty the trash.")
        icon = ":material/delete_forever:"
        st.button("Empty the trash", on_click=st.session_state.update, args=[shown], icon=icon)
    for place in places[:_MOST_LISTED]:
        _offer_restore(place)
    if len(places) > _MOST_LISTED:
        st.caption(f"And {len(places) - _MOST_LISTED:,} more, which `critperiod trash` lists.")
    if leftover_folders:
        size = megabytes(size_of(leftover_folders))
        st.markdown(f"An interrupted deletion or import has left {size}. Emptying removes it.")


def _offer_restore(place: Path) -> None:
    name = free_name(place.name)
    about = f"deleted {deleted_at(place):%Y-%m-%d %H:%M} · {_size(place)}"
    # Columns stack on a phone, so each button stands below its study however long its label is.
    row = st.container(border=True)
    description, action = row.columns([2, 1], vertical_alignment="center", gap="xsmall")
    description.markdown(f"**{as_is(place.name)}**  \n:small[:gray[{about}]]")
    with action:
        label = "Restore" if name == place.name else f"Restore as {as_is(name)}"
        clicked = st.button(label, key=f"restore_{place}", icon=":material/undo:", width="stretch")
    if clicked:
        actions.go_to_study(actions.restore(place, name))


@memoized(size=4 * _MOST_LISTED)  # what lies in the trash does not change
def _size(place: Path) -> str:
    return megabytes(size_of([place]))


@st.dialog("Empty the trash?")
def _ask_empty(places: list[Path]) -> None:
    names = as_is(", ".join(place.name for place in places[:_MOST_LISTED]))
    more = f" and {len(places) - _MOST_LISTED:,} more" if len(places) > _MOST_LISTED else ""
    what = f"**{names}**{more}" if places else "what was left"
    st.markdown(f"This deletes {what} for good. It cannot be undone.")
    with st.container(horizontal=True):
        if st.button("Keep it all"):
            st.rerun()
        confirmed = st.button("Delete for good", type="primary", icon=":material/delete_forever:")
    if confirmed:
        with errors_shown():
            actions.empty_trash(places)
            st.rerun()
