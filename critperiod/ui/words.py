"""The app's wording for its terms, and safe ways to show other people's words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.store.catalog import APP_FOLDER

FOIL_NAMES = {
    "color": "Color swap",
    "shape": "Shape swap",
    "role": "Role swap",
    "order-free": "Order-free color swap",
    "color-word": "Color replaced",
    "shape-word": "Shape replaced",
    "relation": "Relation changed",
}
FOIL_HELP = (
    "A foil is a false caption made from the true one. **Color swap**: the two colors change "
    "places. **Shape swap**: the shapes do. **Role swap**: the whole phrases do. **Order-free**: a "
    "color swap with the phrases in random order, which only real binding of color to shape passes."
)
SPLIT_HELP = (
    "**Held-out** groups contain a color and shape pairing, such as red circle, that relational "
    "training never shows. **Seen** groups contain none. In a biased world, **common** and "
    "**rare** say whether image A's objects have their usual colors."
)
METRIC_HELP = (
    "**Margin**: how far true pairs outscore foils, on average. **Text**: each image prefers its "
    "own caption. **Image**: each caption prefers its own image. **Group**: both. **One-sided**: "
    "image A alone prefers its caption. Ties fail."
)


def plain(text: object) -> str:
    """Text that Markdown will show as it is."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", str(text))


@contextmanager
def errors_shown() -> Iterator[None]:
    """Around a page, and around each fragment, which reruns on its own."""
    try:
        yield
    except CritperiodError as error:
        st.error(plain(error), icon=":material/error:")


def heading(title: str, look_at: str) -> None:
    """Every page opens with its name and a sentence on what to look at."""
    st.title(title, anchor=False)
    st.markdown(look_at)


def link(page: str, label: str, **query: object) -> None:
    """A link to another page of the app, in the given state."""
    script = APP_FOLDER / "pages" / f"{page}.py"
    values = {key: str(value) for key, value in query.items() if value != ""}
    st.page_link(script, label=label, icon=":material/arrow_forward:", query_params=values)
