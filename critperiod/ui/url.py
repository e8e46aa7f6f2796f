"""A page's state lives in its URL. The widgets here read it, check it and write it back.

Streamlit's own binding stores labels and drops defaults. These store plain values, so links outlast
rewording, and a value that is stale or wrong falls back to the default.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import streamlit as st

Value = TypeVar("Value")

FOLLOWS = ("study", "seed", "step", "split", "foil")  # from page to page


def arrive(page: str) -> None:
    """A plain change of page clears the URL: refill it. A link's own values are left alone."""
    state = st.session_state
    memory = state.setdefault("url_by_page", {})
    following = state.setdefault("url_following", {})
    if state.get("url_page", page) != page and not st.query_params:
        kept = {key: value for key, value in memory.get(page, {}).items() if key not in FOLLOWS}
        if kept or following:
            st.query_params.from_dict(following | kept)
    state["url_page"] = page
    _remember()


def _remember() -> None:
    state, now = st.session_state, st.query_params.to_dict()
    state["url_by_page"][state["url_page"]] = now
    state["url_following"] = {key: now[key] for key in FOLLOWS if key in now}


def read(key: str, default: str = "") -> str:
    return st.query_params.get(key, default)


def write(**values: object) -> None:
    """None or an empty text removes a key. All of them change in one step of the history."""
    merged = st.query_params.to_dict() | values
    st.query_params.from_dict({k: str(v) for k, v in merged.items() if v not in (None, "")})
    _remember()


def chosen(key: str, options: Sequence[Value], default: Value | None = None) -> Value:
    """The option that the URL names, else `default` if it is on offer, else the first."""
    fallback = options[options.index(default)] if default in options else options[0]
    return {str(option): option for option in options}.get(read(key), fallback)


def bound(key: str, value: object, encode: Callable[[Any], object] = str) -> dict[str, Any]:
    """Arguments that make any Streamlit widget show `value` and write its changes to the URL."""
    name = f"url_{key}"
    if name not in st.session_state or st.session_state[name] != value:
        st.session_state[name] = value
    return {"key": name, "on_change": lambda: write(**{key: encode(st.session_state[name])})}


def select(
    label: str,
    key: str,
    options: Sequence[Value],
    default: Value | None = None,
    *,
    show: Callable[[Value], str] = str,
    **more: Any,
) -> Value:
    value = chosen(key, options, default)
    st.selectbox(label, options, format_func=show, **bound(key, value), **more)
    return value


def segments(
    label: str,
    key: str,
    options: Sequence[Value],
    default: Value | None = None,
    *,
    show: Callable[[Value], str] = str,
    **more: Any,
) -> Value:
    value = chosen(key, options, default)
    st.segmented_control(
        label, options, format_func=show, required=True, **bound(key, value), **more
    )
    return value


def toggle(label: str, key: str, default: bool = False, **more: Any) -> bool:
    value = bool(chosen(key, [0, 1], int(default)))
    st.toggle(label, **bound(key, value, int), **more)
    return value


def number(label: str, key: str, options: range, default: int = 0, **more: Any) -> int:
    value = chosen(key, options, default)
    st.number_input(label, options[0], options[-1], **bound(key, value), **more)
    return value
