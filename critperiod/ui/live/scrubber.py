"""A slider that shows another picture at each notch, during the drag, and moves a chart's marker.

Python draws every frame beforehand. The browser only swaps them, and reports where it stops.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from critperiod.charts.picture import Picture
from critperiod.charts.style import marker_name
from critperiod.ui.shared import url
from critperiod.widgets import ELEMENTS_JS, FILM_PLAYER_JS, read_joined

_JS = read_joined(ELEMENTS_JS, FILM_PLAYER_JS, Path(__file__).with_suffix(".js"))
_CSS = read_joined(Path(__file__).with_suffix(".css"))


class Pane(NamedTuple):
    """A picture of scores, with small pictures of attention."""

    picture: Picture
    insets: Sequence[Picture] = ()  # beside it, or below on a phone

    def html(self) -> str:
        """Returns the pane as HTML, in which each picture asks for its full width."""

        def svg(picture: Picture, name: str) -> str:
            return picture.svg(
                f'role="img" aria-label="{name}" style="--width:{picture.width:g}px"'
            )

        insets = "".join(svg(inset, "Attention") for inset in self.insets)
        return f'<div class="pane">{svg(self.picture, "Scores")}<div>{insets}</div></div>'


class Frame(NamedTuple):
    """What the scrubber shows at one notch of its slider."""

    place: float  # on the chart's axis, and in the address
    label: str
    panes: Sequence[Pane]


def frame_links_row(place: int) -> DeltaGenerator:
    """Returns a row for the links and buttons of the frame at `place`.

    If the visitor has moved to another frame, her click waits for that frame's row.
    """
    return st.container(horizontal=True, vertical_alignment="center", key=f"frame_links_{place}")


def show_scrubber(name: str, key: str, frames: Sequence[Frame], place: float) -> None:
    """Shows the frames at `place`, and writes where the visitor stops to the address's `key`."""

    def write_place() -> None:
        if moved := st.session_state[f"scrubber_{key}"].get("moved"):
            st.session_state["scrubber_move"] = moved.get("number")
            url.write(**{key: moved.get("place")})

    st.components.v2.component("critperiod_scrubber", css=_CSS, js=_JS)(
        key=f"scrubber_{key}",
        data={
            "name": name,
            "index": [frame.place for frame in frames].index(place),
            # The browser ignores the index if it has made a newer move than this one.
            "answeredMove": st.session_state.pop("scrubber_move", None),
            "frames": [
                {
                    "place": frame.place,
                    "label": frame.label,
                    "marker": marker_name(frame.place),
                    "html": "".join(map(Pane.html, frame.panes)),
                }
                for frame in frames
            ],
        },
        on_moved_change=write_place,
    )
