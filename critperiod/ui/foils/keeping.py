"""Keeping a desk beyond the server's life: on disk for the owner, in the browser for a visitor."""

import re
from pathlib import Path
from typing import Any

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.foils.marks import MARK
from critperiod.foils.pair_columns import PAIRS
from critperiod.ui.foils.desk import HOURS_KEPT, Desk, current_desk, take_desk
from critperiod.ui.foils.desk_folder import desk_folder, save_and_refresh
from critperiod.ui.hosting import is_hosted
from critperiod.ui.page import as_is

WITH_EXAMPLES = ("pairs", "scores")  # the uploaders that show one while they are empty

_SCRIPTS = {path.stem: path.read_text("utf-8") for path in Path(__file__).parent.glob("*.js")}
_SECRET = re.compile(r"[0-9a-f]{32}")


def open_desk() -> None:
    """At the top of each page that uses it, which is after the callbacks that change it."""
    clicked = st.session_state.get("downloads", {}).get("click")
    _mount("downloads", {"click": clicked}, on_click_change=lambda: None)
    if is_hosted():
        _keep_in_browser()
        return
    try:
        save_and_refresh(current_desk())
    except CritperiodError as error:
        current_desk().on_disk = {}  # so all of it is written once that is possible
        st.warning(as_is(f"Your files and marks are not being saved: {error}"))


def describe_keeping() -> str:
    if not is_hosted():
        return as_is(f"Your files and marks are saved in {desk_folder()}.")
    return (
        f"Your files stay in the server's memory, for this tab alone, until {HOURS_KEPT} hours "
        "pass without use. Your marks stay in this browser, and return with the same pairs."
    )


def _keep_in_browser() -> None:
    answer = st.session_state.get("keeping", {}).get("answer") or {}
    if _SECRET.fullmatch(str(answer.get("secret"))):
        take_desk(answer["secret"])
    desk = current_desk()
    answered = answer.get("name") == desk.name
    if answered and answer["at"] > desk.heard:  # a browser repeats its last answer
        desk.heard = answer["at"]
        _take_entries(desk, set(answer["add"]), set(answer["remove"]))
    entries, full = sorted(desk.marks.rejected | desk.expected), bool(answer.get("full"))
    data = {"name": desk.name, "entries": entries, "answered": answered, "full": full}
    _mount("keeping", data, on_answer_change=lambda: None)
    if st.context.url and not answered:  # until then, the example could stand in for their files
        st.stop()
    if full:
        st.warning("This browser cannot store your marks. Use **Save marks** before you leave.")


def _take_entries(desk: Desk, add: set[str], remove: set[str]) -> None:
    room = max(0, PAIRS.max_rows - len(desk.marks.rejected))
    desk.marks.rejected = desk.marks.rejected.union([*filter(MARK.fullmatch, add)][:room]) - remove
    desk.expected = (desk.expected | add.intersection(WITH_EXAMPLES)) - remove


def _mount(name: str, data: dict[str, Any], **callbacks: Any) -> None:
    component = st.components.v2.component(f"critperiod_{name}", js=_SCRIPTS[name])
    with st.container(key=f"unseen_{name}"):
        hidden = f".st-key-unseen_{name}"
        st.html(f"<style>:has(> {hidden}), {hidden} {{ display: none }}</style>")
        component(key=name, data=data, **callbacks)
