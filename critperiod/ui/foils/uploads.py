"""Taking a visitor's files onto their desk.

An uploader only receives. What the page lists is what the desk holds, so the two cannot disagree.
"""

from collections.abc import Callable
from typing import Any

import streamlit as st

from critperiod.ui import url
from critperiod.ui.foils.desk import HOURS_KEPT, Upload, current_desk
from critperiod.ui.hosting import is_hosted
from critperiod.ui.page import as_is

HOSTED_MEGABYTES, MEGABYTES = 10, 1000  # of all the files that one uploader holds
PRIVACY = (
    "Your files and marks stay in the server's memory, for this tab alone, and are dropped after "
    f"{HOURS_KEPT} hours without use."
)
_MOST_LISTED = 3
_WITH_EXAMPLES = ("pairs", "scores")  # the slots that show one while they are empty


def receive(label: str, slot: str, take: Callable[[list[Upload]], None], **options: Any) -> None:
    """An uploader that hands its files to `take`, and is then empty again."""
    desk = current_desk()
    key = f"{slot}_{desk.drops[slot]}"
    if is_hosted():  # a whole class shares the server's memory
        options |= {"max_upload_size": HOSTED_MEGABYTES, "accept_multiple_files": False}

    def hand_over() -> None:
        chosen = st.session_state[key]
        files = [file for file in (chosen if isinstance(chosen, list) else [chosen]) if file]
        if files:
            desk.drops[slot] += 1
            take([Upload.of(file.name, file.getvalue()) for file in files])

    st.file_uploader(label, key=key, on_change=hand_over, **options)


def upload(label: str, slot: str, several: bool = False, **options: Any) -> list[Upload]:
    """With `several`, a file joins the earlier ones, and replaces only one of the same name."""
    desk, most = current_desk(), HOSTED_MEGABYTES if is_hosted() else MEGABYTES

    def hold(files: list[Upload]) -> None:
        desk.files[slot] = files
        if slot == "pairs":  # other pairs have the same ids, so the old scores would join them
            desk.files.pop("pair_scores", None)
        if slot != "images":  # another table starts from its first sheet
            named = {f"own_{slot}": 1 if files else None} if slot in _WITH_EXAMPLES else {}
            url.write(sheet=None, place=None, **named)

    def take(new: list[Upload]) -> None:
        names = {file.name for file in new}
        files = [f for f in desk.files.get(slot, []) if several and f.name not in names] + new
        if sum(len(file.data) for file in files) > most * 2**20:
            st.session_state[f"{slot}_refused"] = True
        else:
            desk.latest = new[-1].name if slot != "images" else desk.latest
            hold(files)

    receive(label, slot, take, accept_multiple_files=several, **options)
    if st.session_state.pop(f"{slot}_refused", False):
        st.error(f"Not added: these files may have {most:,} MB in all.")
    files = desk.files.get(slot, [])
    listed = [[file] for file in files] if len(files) <= _MOST_LISTED else [files]
    for number, some in enumerate(listed):
        name = as_is(some[0].name) if len(some) == 1 else f"{len(some):,} files"
        others = [file for file in files if file not in some] if len(listed) > 1 else []
        key, icon = f"{slot}_forget_{number}", ":material/close:"
        st.button(f"Forget {name}", key, on_click=hold, args=[others], icon=icon, size="small")
    return files


def stop_if_lost(slot: str) -> None:
    """Where the address says that the visitor had files, an example must not take their place."""
    if url.read(f"own_{slot}") and not current_desk().files.get(slot):
        st.warning(
            f"This address is for {slot} that were uploaded, and the server does not have them "
            "now. Upload them again.",
            icon=":material/upload_file:",
        )
        st.button("Show the example instead", on_click=url.write, kwargs={f"own_{slot}": None})
        st.stop()
