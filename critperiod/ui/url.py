"""A page's state lives in its URL. The widgets here read it, check it and write it back.

Streamlit's own binding stores labels and drops defaults. These store plain values, so links outlast
rewording. A value that cannot be honored gives way to the default. The page names it if it came
in a link; after a click it is only left over from the state before.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from critperiod.ui.address import current_address

Value = TypeVar("Value")


def read(key: str, default: str = "") -> str:
    return current_address().values.get(key, default)


def write(**values: object) -> None:
    """None or an empty text removes a key. All of them change in one step of the history."""
    current_address().go_to(values)


def redirect(**values: object) -> None:
    """Like `write`, for an old address that has a new form. It adds no step to the history."""
    current_address().redirect(values)


def set_aside(key: str, reason: str, instead: str = "") -> None:
    """Take a value that cannot be honored out of the address. A link's visitor is told why."""
    current_address().amend(
        key, instead, f"This address asked for {key}={read(key)[:60]}. {reason}"
    )


def chosen(key: str, options: Sequence[Value], default: Value | None = None) -> Value:
    """The option that the URL names, else `default` if it is on offer, else the first."""
    by_name = {str(option): option for option in options}
    if read(key) in by_name:
        return by_name[read(key)]
    fallback = options[options.index(default)] if default in options else options[0]
    if read(key):
        shown = "" if fallback is None else f", so the page shows {fallback}"
        set_aside(key, f"That is not on offer here{shown}.")
    return fallback


def several(key: str, options: Sequence[str], most: int | None = None) -> list[str]:
    """The options that the URL lists, separated by commas."""
    asked = list(dict.fromkeys(filter(None, read(key).split(","))))
    known = [name for name in asked if name in options][:most]
    if known != asked:
        set_aside(key, "Not all of that is on offer here.", ",".join(known))
    return known


def text(key: str, longest: int) -> str:
    if len(read(key)) > longest:
        set_aside(key, f"That is longer than {longest} characters.")
    return read(key)


def bound(
    key: str,
    value: object,
    encode: Callable[[Any], object] = str,
    offer: object = None,
    resets: Iterable[str] = (),
    edition: str = "",
) -> dict[str, Any]:
    """Arguments that make any Streamlit widget show `value` and write its changes to the URL.

    A browser shows a widget's default unless it is sent a value, and takes a widget for a new one
    on another page or with another `offer` of choices. A value sent on every run, though, would
    overwrite a visitor who is quicker than the server.

    It also reports a choice by its label. Where labels can change places, each `edition` of them is
    another widget, or a late report would name another option.
    """
    name, state, offers = f"url_{key}{edition}", st.session_state, current_address().offers
    if name not in state or state[name] != value or offers.get(key, ()) != offer:
        state[name], offers[key] = value, offer
    cleared = dict.fromkeys(resets)
    return {"key": name, "on_change": lambda: write(**cleared, **{key: encode(state[name])})}


def select(
    label: str,
    key: str,
    options: Sequence[Value] | Mapping[Value, str],
    default: Value | None = None,
    *,
    show: Callable[[Value], str] = str,
    resets: Iterable[str] = (),
    widget: Any = st.selectbox,
    edition: str = "",
    **more: Any,
) -> Value:
    """`options` may map each to its label. A new choice removes the keys in `resets`."""
    labels = options if isinstance(options, Mapping) else {each: show(each) for each in options}
    value = chosen(key, list(labels), default)
    binding = bound(key, value, offer=list(labels.values()), resets=resets, edition=edition)
    widget(label, list(labels), format_func=labels.get, **binding, **more)
    return value


def segments(
    label: str, key: str, options: Sequence[Value] | Mapping[Value, str], *rest: Any, **more: Any
) -> Value:
    return select(
        label, key, options, *rest, widget=partial(st.segmented_control, required=True), **more
    )


def view(views: Mapping[Value, str], key: str = "view", **more: Any) -> Value:
    """As pills, which wrap on a phone."""
    pills = partial(st.pills, required=True, label_visibility="collapsed")
    return select(key.capitalize(), key, views, widget=pills, **more)


def toggle(label: str, key: str, default: bool = False, **more: Any) -> bool:
    value = bool(chosen(key, [0, 1], int(default)))
    st.toggle(label, **bound(key, value, int), **more)
    return value


def number(label: str, key: str, options: range, default: int = 0, **more: Any) -> int:
    value = chosen(key, options, default)
    st.number_input(label, options[0], options[-1], **bound(key, value, offer=options), **more)
    return value
