"""Asking a browser for the owner's key, and asking a visitor whose browser has none.

The browser keeps the key in its local storage, which belongs to one host and port. A cookie would
also go to every other server on this computer, whichever account runs it.
"""

from pathlib import Path

import streamlit as st

from critperiod.store.owner_key import is_owner_key, owner_key, public_name
from critperiod.ui.server.hosting import HAS_KEY, folder_named, is_locked, uses_key
from critperiod.ui.shared import url
from critperiod.ui.shared.page import run_script

_JS = Path(__file__).with_suffix(".js").read_text("utf-8")

_TYPED_KEY = "typed_key"  # in a session's state, for the browser to store
_STUDY_KEYS = ("study", "sweep", "catt_study")  # the keys of an address that name a study
_LOCKED_LINK = "locked link"  # in the page's state: the address to return to with the key
# The same words whether or not the study exists, as a visitor must not learn which.
_MAY_BE_LOCKED = (
    "If that is one of the owner's studies, it is locked. Until you give the key, this page shows "
    "a public study in its place."
)


def identify_browser() -> bool:
    """Asks the browser for the key. Returns False until it has answered, which reruns the page."""
    state = st.session_state
    if not uses_key() or not st.context.url:  # a client that is no browser would never answer
        return True
    data = {
        "name": public_name(owner_key()),
        "hasKey": state.get(HAS_KEY),
        "typed": state.get(_TYPED_KEY),
    }
    answer = run_script("stored_key", _JS, data, reports="key")
    if answer is not None and not state.get(HAS_KEY):
        state[HAS_KEY] = is_owner_key(answer)
    return HAS_KEY in state


def offer_to_unlock(purpose: str) -> None:
    """Shows a field for the key, if that would help. `purpose` is such as "train a study"."""
    if not is_locked():
        return
    with st.form(f"unlock to {purpose}"):
        st.markdown(
            f":material/lock: **To {purpose}, you need the owner's key.** It is in the link that "
            "the app printed when it was started."
        )
        with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
            typed = st.text_input(
                "The owner's key",
                type="password",
                placeholder="The key, or the whole link",
                autocomplete="off",
                label_visibility="collapsed",
            )
            if not st.form_submit_button("Unlock"):
                return
        key = typed.rpartition("key=")[2].strip()
        if is_owner_key(key):
            st.session_state.update({HAS_KEY: True, _TYPED_KEY: key})
            st.rerun()
        st.error("That is not this app's key. In the link, it is the 48 characters after `?key=`.")


def unlock_linked_study() -> None:
    """Asks for the key if a link may name a study of the owner's, then returns to that link."""
    address = url.current_address()
    unknown = [key for key in _STUDY_KEYS if url.read(key) and not folder_named(url.read(key))]
    if is_locked() and unknown:
        address.page_state[_LOCKED_LINK] = dict(address.values)
        for key in unknown:
            url.reject(key, _MAY_BE_LOCKED)
    if _LOCKED_LINK not in address.page_state:
        return
    if is_locked():
        offer_to_unlock("see the owner's studies")
    else:
        address.change(address.page_state.pop(_LOCKED_LINK))
        address.replace()
