"""Parts of a page that follow its controls at once, through the route.

A part is a function from the controls' state to HTML. The page draws it first, and the route again
for each new position, on a thread that has no Streamlit: it may use only what it closes over.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from html import escape
from pathlib import Path
from secrets import token_urlsafe
from typing import Any, Generic, NamedTuple, TypeVar

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from critperiod.charts.export import to_png, to_svg
from critperiod.charts.picture import Panels, Picture
from critperiod.errors import CritperiodError
from critperiod.tables.writing import to_csv
from critperiod.ui.live.route import LIVE_PAGES, Move
from critperiod.ui.server.hosting import is_hosted
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import memoized
from critperiod.ui.shared.figures import ZOOM, files_row, offer_downloads, picture_html
from critperiod.widgets import read_joined

State = TypeVar("State")
Shown = TypeVar("Shown", bound=Picture | Panels, covariant=True)

_PART_JS = "export default ({ parentElement, data }) => live.showPart(parentElement, data);"
_ADDRESS_JS = "export default ({ data, setTriggerValue }) => live.connect(data, setTriggerValue);"


class LiveFigure(NamedTuple, Generic[Shown]):
    picture: Shown
    numbers: Callable[[], pd.DataFrame]
    caption: str


class Live(Generic[State]):
    """One to a page. `read` turns the controls' positions into a state and values for the address.

    A release writes the address. The rest of the page (or fragment) runs again only if `reruns`.
    """

    def __init__(
        self,
        state: State,
        read: Callable[[Mapping[str, Any]], tuple[State, Mapping[str, object]]],
        reruns: bool,
        large: bool = False,
    ) -> None:
        self.state, self.large, self.hosted, self._read = state, large, is_hosted(), read
        self._parts: dict[str, Callable[[State], str]] = {}
        address = url.current_address()
        address.newer_keys.clear()
        earlier = address.page_state.get("live")
        self._token: str = earlier._token if earlier else token_urlsafe()
        self._written: int = earlier._written if earlier else 0  # the move that the address holds
        self._newest, self._run = self._written, token_urlsafe(4)
        address.page_state["live"] = LIVE_PAGES[self._token] = self
        with st.container(key="unseen_live"):
            (self._listen if reruns else st.fragment(self._listen))()

    def control(self, name: str, data: Mapping[str, object], *, js: str, css: str) -> None:
        """Shows a control. Its script reports its position under `name`; see parts.js."""
        self._mount(name, name, data, js=js, css=css)

    def part(self, name: str, draw: Callable[[State], str]) -> str:
        """For a control that shows the part itself."""
        self._parts[name] = draw
        return draw(self.state)

    def show(self, name: str, draw: Callable[[State], str], quick: bool = False) -> None:
        """Whatever is not `quick` may skip positions of a drag."""
        data = {"name": name, "html": self.part(name, draw), "quick": quick}
        self._mount("part", f"live_{name}", data, js=_PART_JS, isolate_styles=False)

    def show_note(self, name: str, words: Callable[[State], str]) -> None:
        self.show(name, lambda state: f'<p class="note">{escape(words(state))}</p>')

    def show_figure(
        self,
        name: str,
        draw: Callable[[State], LiveFigure[Shown]],
        zoom: float = ZOOM,
        quick: bool = False,
    ) -> None:
        once = memoized(size=1)(draw)
        self.show(name, lambda s: picture_html(once(s).picture, once(s).caption, zoom), quick)
        self.offer_files(name, once)

    def offer_files(self, name: str, draw: Callable[[State], LiveFigure[Shown]]) -> None:
        """The caption, and files of what is shown at the click."""

        def saved(convert: Callable[[Picture | Panels, str], str | bytes]) -> str | bytes:
            picture, _, caption = draw(self.state)
            return convert(picture, caption)

        with files_row(name):
            self.show_note(f"{name}_caption", lambda state: draw(state).caption)
            offer_downloads(
                name,
                csv=lambda: to_csv(draw(self.state).numbers()),
                svg=lambda: saved(to_svg),
                png=lambda: saved(to_png),
            )

    def redraw(self, move: Move, parts: Sequence[str]) -> dict[str, str]:
        state, _ = self._take(move)
        return {name: draw(state) for name, draw in list(self._parts.items()) if name in parts}

    def _take(self, move: Move) -> tuple[State, Mapping[str, object]]:
        state, values = self._read(move.position)
        if move.number > self._newest:
            self.state, self._newest = state, move.number
        return state, values

    def _listen(self) -> None:
        # A click that came in one message with the release gets no run of its own.
        if url.current_address().newer_keys:
            st.rerun()
        self._mount("address", "live", {}, self._write, js=_ADDRESS_JS)

    @staticmethod
    def _write() -> None:
        """Not bound: Streamlit keeps a callback, and all that it holds, after its page is left."""
        if live := url.current_address().page_state.get("live"):
            with suppress(CritperiodError):  # the route has told the visitor
                move = Move.parse(st.session_state["live"].get("moved"))
                url.write_unless_newer(live._take(move)[1])
                live._written = move.number  # only now, as a newer run can stop this one

    def _mount(
        self,
        kind: str,
        key: str,
        data: Mapping[str, object],
        on_move: Callable[[], None] | None = None,
        *,
        js: str,
        **more: Any,
    ) -> None:
        # Registering is cheap, and a registry belongs to a running server, not to this module.
        script = read_joined(Path(__file__).with_suffix(".js")) + js
        component = st.components.v2.component(f"critperiod_{kind}", js=script, **more)
        common = {"token": self._token, "writtenMove": self._written, "run": self._run}
        component(key=key, data={**common, **data}, on_moved_change=on_move)


def lagging_container(name: str) -> DeltaGenerator:
    """For what follows the controls only on a rerun. Until then it fades, and its links rest."""
    return st.container(key=f"lagging_{name}")
