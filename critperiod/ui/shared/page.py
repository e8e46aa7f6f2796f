"""What every page is made of: a heading, links, errors, and other people's words as text."""

import mimetypes
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import streamlit as st

from critperiod.errors import CritperiodError, Unmeasured
from critperiod.store.catalog import APP_FOLDER
from critperiod.ui.server.hosting import for_visitor
from critperiod.ui.shared.terms import mark_terms, new_definitions

# Streamlit reads the escapes first, and then makes links, icons and arrows of the plain text.
# This matches the start of each such pattern, up to where `unlinked` breaks it.
_BEFORE_A_BREAK = re.compile(
    r"www(?=\\?\.)|https?(?=\\?:)|[\w.+-](?=\\?@[\w\\-]+\.)"  # www.x.org, http://x, a@x.org
    r"|:(?=streamlit|material\\?_)"  # its logo and icons; an escape does stop an emoji
    r"|(?<!\S)\\?[<>~-](?=\\?[=>-](\\?>)?(?!\S))",  # -> and >=
    re.IGNORECASE,
)


def as_is(text: object) -> str:
    """Escapes text so that Markdown shows it as it is. Use it on all that comes from a user."""
    return unlinked(re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", str(text)))


def unlinked(markdown: str) -> str:
    """Keeps Streamlit from turning parts of `markdown` into links, icons and arrows.

    An empty element breaks up each such pattern. Unlike a hidden character, it is not copied.
    """
    return _BEFORE_A_BREAK.sub(r"\g<0>:small[]", markdown)


@contextmanager
def errors_shown() -> Iterator[None]:
    """Shows our own errors as messages, without a traceback.

    Put it around a page, and around each fragment, which reruns on its own.
    """
    try:
        yield
    except Unmeasured as error:
        st.info(as_is(error))
    except CritperiodError as error:
        st.error(as_is(for_visitor(error)), icon=":material/error:")


def heading(title: str, introduction: str = "") -> None:
    """Shows a page's title, and what to look at, which a page that opens with a finding omits."""
    st.title(title, anchor=False)
    if introduction:
        say(introduction)


def say(markdown: str) -> None:
    """Shows the app's own words, with new terms explained. Pass others' words through `as_is`."""
    st.markdown(mark_terms(markdown), unsafe_allow_html=True)


def note(text: str) -> None:
    """Shows plain text in small type, with a help mark beside it if it has new terms."""
    st.caption(as_is(text), help=new_definitions(text))


def link(page: str, label: str, **query: object) -> None:
    """Shows a link to another page of the app, with `query` as its address."""
    script = APP_FOLDER / "pages" / f"{page}.py"
    values = {key: str(value) for key, value in query.items() if value != ""}
    st.page_link(script, label=label, icon=":material/arrow_forward:", query_params=values)


def download(label: str, data: Callable[[], str | bytes], name: str, **keywords: Any) -> None:
    """Shows a download button. `data` makes the file only when someone clicks."""
    mime_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
    icon = ":material/download:"
    st.download_button(label, data, name, mime_type, on_click="ignore", icon=icon, **keywords)


def run_script(name: str, js: str, data: Mapping[str, object], reports: str) -> Any:
    """Runs JavaScript on `data` in the browser, unseen, and returns what it last reported.

    The script reports a value with `setStateValue(reports, value)`, which reruns the page. Before
    this call, that value is at `st.session_state[name][reports]`.
    """
    component = st.components.v2.component(f"critperiod_{name}", js=js)
    callback: dict[str, Any] = {f"on_{reports}_change": lambda: None}  # which declares the value
    with st.container(key=f"unseen_{name}"):
        return component(key=name, data=data, **callback).get(reports)
