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
PictureType = TypeVar("PictureType", bound=Picture | Panels, covariant=True)
Task = Callable[[Mapping[str, Any]], Mapping[str, object]]  # from a question to a reply, for JSON

_PART_JS = "export default ({ parentElement, data }) => live.showPart(parentElement, data);"
_ADDRESS_JS = "export default ({ data, setTriggerValue }) => live.connect(data, setTriggerValue);"


class LiveFigure(NamedTuple, Generic[PictureType]):
    """A picture with its caption. Its numbers are computed only if someone saves them."""

    picture: PictureType
    numbers: Callable[[], pd.DataFrame]
    caption: str


class Live(Generic[State]):
    """The controls and live parts of a page, which has one `Live` at most.

    Letting go of a control writes its position into the address.

    Args:
        state: What the controls stand for, as the address has them now.
        read: Turns the controls' positions into a state, and into values for the address. It
            raises `CritperiodError` for a position that no control has.
        reruns: Whether letting go also runs the rest of the page, or of its fragment, again.
        large: Whether the parts run a large model, which has a separate queue.
    """

    def __init__(
        self,
        state: State,
        read: Callable[[Mapping[str, Any]], tuple[State, Mapping[str, object]]],
        reruns: bool,
        large: bool = False,
    ) -> None:
        self.state = state
        self.large = large
        self.hosted = is_hosted()
        self._read = read
        self._parts: dict[str, Callable[[State], str]] = {}
        self._tasks: dict[str, Task] = {}
        address = url.current_address()
        address.newer_keys.clear()
        earlier = address.page_state.get("live")
        self._token: str = earlier._token if earlier else token_urlsafe()
        self._written_move: int = earlier._written_move if earlier else 0  # the address holds it
        self._newest_move = self._written_move
        self._run_id = token_urlsafe(4)
        address.page_state["live"] = LIVE_PAGES[self._token] = self
        with st.container(key="unseen_live"):
            if reruns:
                self._listen()
            else:
                st.fragment(self._listen)()

    def show_control(self, name: str, data: Mapping[str, object], *, js: str, css: str) -> None:
        """Shows a control. Its script reports its position under `name`; see parts.js."""
        self._mount(name, name, data, js=js, css=css)

    def add_part(self, name: str, draw: Callable[[State], str]) -> str:
        """Registers a part without showing it, and returns its HTML for the current state."""
        self._parts[name] = draw
        return draw(self.state)

    def add_task(self, name: str, task: Task) -> None:
        """Registers work that a control may ask for in the background, without delaying any part.

        The browser asks again until the reply `isDone`, so a call should do a short step.
        """
        self._tasks[name] = task

    def show(self, name: str, draw: Callable[[State], str], quick: bool = False) -> None:
        """Shows a part. Unless it is `quick`, it may skip some positions of a drag."""
        data = {"name": name, "html": self.add_part(name, draw), "quick": quick}
        self._mount("part", f"live_{name}", data, js=_PART_JS, isolate_styles=False)

    def show_note(self, name: str, words: Callable[[State], str]) -> None:
        """Shows a part that is a line of plain text."""
        self.show(name, lambda state: f'<p class="note">{escape(words(state))}</p>')

    def show_figure(
        self,
        name: str,
        draw: Callable[[State], LiveFigure[PictureType]],
        zoom: float = ZOOM,
        quick: bool = False,
    ) -> None:
        """Shows a part that is a figure, with its caption and buttons that save it."""
        draw_once = memoized(size=1)(draw)

        def html(state: State) -> str:
            figure = draw_once(state)
            return picture_html(figure.picture, figure.caption, zoom)

        self.show(name, html, quick)
        self.offer_files(name, draw_once)

    def offer_files(self, name: str, draw: Callable[[State], LiveFigure[PictureType]]) -> None:
        """Shows a figure's caption, and buttons that save the figure as it is at the click."""

        def export(convert: Callable[[Picture | Panels, str], str | bytes]) -> str | bytes:
            picture, _, caption = draw(self.state)
            return convert(picture, caption)

        with files_row(name):
            self.show_note(f"{name}_caption", lambda state: draw(state).caption)
            offer_downloads(
                name,
                csv=lambda: to_csv(draw(self.state).numbers()),
                svg=lambda: export(to_svg),
                png=lambda: export(to_png),
            )

    def redraw(self, move: Move, parts: Sequence[str]) -> dict[str, str]:
        """Returns the HTML of the named parts for a move's position."""
        state, _ = self._accept(move)
        return {name: draw(state) for name, draw in list(self._parts.items()) if name in parts}

    def run_tasks(self, move: Move, parts: Sequence[str]) -> dict[str, object]:
        """Returns the replies of the named tasks to the question that is the move's position."""
        tasks = list(self._tasks.items())
        return {name: task(move.position) for name, task in tasks if name in parts}

    def _accept(self, move: Move) -> tuple[State, Mapping[str, object]]:
        """Returns a move's state and its values for the address, and keeps the newest state."""
        state, values = self._read(move.position)
        if move.number > self._newest_move:
            self.state = state
            self._newest_move = move.number
        return state, values

    def _listen(self) -> None:
        """Mounts the unseen component by which the browser reports a release."""
        # A click that came in one message with the release gets no run of its own.
        if url.current_address().newer_keys:
            st.rerun()
        self._mount("address", "live", {}, self._write_address, js=_ADDRESS_JS)

    @staticmethod
    def _write_address() -> None:
        """Writes the released position into the address.

        It is static, since Streamlit keeps a callback and all that it holds after its page is left.
        """
        if live := url.current_address().page_state.get("live"):
            with suppress(CritperiodError):  # the route has told the visitor
                move = Move.parse(st.session_state["live"].get("moved"))
                _, values = live._accept(move)
                url.write_unless_newer(values)
                live._written_move = move.number  # only now, as a newer run can stop this one

    def _mount(
        self,
        kind: str,
        key: str,
        data: Mapping[str, object],
        on_move: Callable[[], None] | None = None,
        *,
        js: str,
        **options: Any,
    ) -> None:
        """Shows a component whose script is parts.js followed by `js`."""
        # Registering is cheap, and a registry belongs to a running server, not to this module.
        script = read_joined(Path(__file__).with_suffix(".js")) + js
        component = st.components.v2.component(f"critperiod_{kind}", js=script, **options)
        common = {"token": self._token, "writtenMove": self._written_move, "run": self._run_id}
        component(key=key, data={**common, **data}, on_moved_change=on_move)


def lagging_container(name: str) -> DeltaGenerator:
    """Returns a container for what follows the controls only on a rerun.

    Between a move and that rerun it fades, and its links cannot be clicked.
    """
    return st.container(key=f"lagging_{name}")
