"""Showing a figure, with its caption and a way to save it and its numbers."""

from collections.abc import Callable
from html import escape

import pandas as pd
import streamlit as st

from critperiod.charts.export import chart_spec, to_png, to_svg
from critperiod.charts.picture import Picture
from critperiod.charts.style import Chart
from critperiod.store.spreadsheet import to_csv
from critperiod.ui.words import plain

Numbers = pd.DataFrame | Callable[[], pd.DataFrame]


def show_picture(picture: Picture, description: str, zoom: float = 1.25) -> None:
    """Inline, so that its text follows the theme. It shrinks to fit, and grows up to `zoom`."""
    size = f'style="display:block;width:100%;max-width:{picture.width * zoom:g}px"'
    svg = picture.svg(f'role="img" aria-label="{escape(" ".join(description.split()))}" {size}')
    st.markdown(f'<div style="margin-bottom:1rem">{svg}</div>', unsafe_allow_html=True)


def show_figure(figure: Chart | Picture, numbers: Numbers, name: str, caption: str) -> None:
    """`name` names the saved files and is unique on its page; `caption` is plain text."""
    if isinstance(figure, Picture):
        show_picture(figure, caption)
    else:
        st.vega_lite_chart(spec=chart_spec(figure), width="stretch", alt=caption)
    offer_files(figure, numbers, name, caption)


def offer_files(figure: Chart | Picture | None, numbers: Numbers, name: str, caption: str) -> None:
    """The caption, with download buttons. Files are made only when someone asks."""
    makers: dict[str, Callable[[], str | bytes]] = {
        "csv": lambda: to_csv(numbers if isinstance(numbers, pd.DataFrame) else numbers())
    }
    if figure is not None:
        makers |= {"svg": lambda: to_svg(figure, caption), "png": lambda: to_png(figure, caption)}
    kinds = {"csv": "text/csv", "svg": "image/svg+xml", "png": "image/png"}
    with st.container(horizontal=True, vertical_alignment="top", key=f"files_{name}"):
        st.caption(plain(caption))
        buttons = st.container(horizontal=True, width="content", wrap=False)
        for suffix, make in makers.items():
            buttons.download_button(
                suffix.upper(),
                make,
                f"{name}.{suffix}",
                kinds[suffix],
                key=f"save_{name}_{suffix}",
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
                size="small",
            )
