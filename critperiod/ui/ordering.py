"""Walking through a set of groups in a chosen order."""

from collections.abc import Mapping

import streamlit as st

from critperiod.ui import url


def pick_place(label: str, orders: Mapping[str, str], count: int) -> tuple[str, int]:
    """One of the named orders, and an index into it. Another order starts from its first place."""
    keys = list(orders)
    order = url.chosen("order", keys)
    binding = url.bound("order", order, offer=keys)
    binding["on_change"] = lambda: url.write(order=st.session_state[binding["key"]], place=None)
    st.segmented_control(label, keys, format_func=orders.__getitem__, required=True, **binding)
    return order, url.number(f"Place, of {count:,}", "place", range(1, count + 1), width=150) - 1
