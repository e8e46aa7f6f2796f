"""Uploaders, which put a visitor's files into her workspace, each in a named slot.

An uploader only receives. The page lists what the workspace holds, so the two cannot disagree.
"""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from critperiod.foils.pairs.images import SUFFIXES
from critperiod.pretrained import pictures
from critperiod.pretrained.decoding import HOSTED_MEGAPIXELS, MAX_MEGAPIXELS
from critperiod.tables.reading import MAX_MEGABYTES
from critperiod.tables.text import FORMATS
from critperiod.ui.server.hosting import HOSTED_MEGABYTES, is_hosted
from critperiod.ui.shared import url
from critperiod.ui.shared.page import as_is
from critperiod.ui.workspace.storage import WITH_EXAMPLES, Upload, current_workspace

MEGABYTES = 1000  # of all the files that one uploader holds
PAIR_PICTURES = "pair_pictures"  # the slot in which Your foils hands a pair to Interventions
_MOST_LISTED = 3


def receive(label: str, slot: str, take: Callable[[list[Upload]], None], **options: Any) -> None:
    """Shows an uploader that hands its files to `take`, and is then empty again."""
    workspace = current_workspace()
    key = f"{slot}_{workspace.upload_counts[slot]}"
    if is_hosted():  # a whole class shares the server's memory
        options |= {"max_upload_size": HOSTED_MEGABYTES, "accept_multiple_files": False}

    def hand_over() -> None:
        chosen = st.session_state[key]
        listed = chosen if isinstance(chosen, list) else [chosen]
        # Until a run ends, the browser goes on naming the files that were handed over and removed.
        files = [file for file in listed if isinstance(file, UploadedFile)]
        if files:
            workspace.upload_counts[slot] += 1
            take([Upload.of(file.name, file.getvalue()) for file in files])
        # Streamlit would keep each file while the tab is open, whatever the workspace forgets.
        context: Any = get_script_run_ctx()
        for file in files:
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)

    st.file_uploader(label, key=key, on_change=hand_over, **options)


def upload_tables(
    label: str,
    slot: str,
    hint: str,
    several: bool = False,
    on_change: Callable[[], object] = lambda: None,
    join: Callable[[list[Upload], list[Upload]], list[Upload]] | None = None,
) -> list[Upload]:
    """Shows an uploader of tables, and returns those that its slot holds.

    With `several`, a file joins the earlier ones, or `join` says which old and new ones stay.
    """

    def changed(files: list[Upload]) -> None:
        on_change()
        current_workspace().latest = files[-1].name if files else ""
        _set_expected(slot, bool(files), place=None)  # another table starts from its top

    options = {"max_upload_size": MAX_MEGABYTES, "help": f"{FORMATS}; {hint}"}
    join = join or _join_tables
    return _upload(label, slot, join, changed, accept_multiple_files=several, **options)


def upload_images(label: str, slot: str, hint: str) -> list[Upload]:
    """Shows an uploader of many images, and returns the files that its slot holds."""
    options = {"type": [*SUFFIXES, "zip"], "help": f"Loose or in ZIP files. {hint}"}
    return _upload(label, slot, _join_images, lambda _: None, accept_multiple_files=True, **options)


def max_table_megabytes() -> int:
    """Returns the limit on this visitor's tables, which also holds for what they unpack to."""
    return HOSTED_MEGABYTES if is_hosted() else MAX_MEGABYTES


def max_megapixels() -> int:
    """Returns the limit on this visitor's pictures. A small file can unpack to a gigabyte."""
    return HOSTED_MEGAPIXELS if is_hosted() else MAX_MEGAPIXELS


def upload_picture(label: str, slot: str) -> Upload | None:
    """Shows an uploader of one picture, and returns the one that its slot holds."""
    options = {"type": SUFFIXES, "max_upload_size": pictures.MAX_MEGABYTES}
    files = _upload(
        label, slot, _join_images, lambda _: None, accept_multiple_files=False, **options
    )
    return next(iter(files), None)


def _upload(
    label: str,
    slot: str,
    join: Callable[[list[Upload], list[Upload]], list[Upload]],
    changed: Callable[[list[Upload]], None],
    **options: Any,
) -> list[Upload]:
    """Shows an uploader and its slot's files, and returns them.

    `join` makes one list of the old and the new files, and `changed` is called with each new list.
    """
    workspace = current_workspace()
    megabytes = HOSTED_MEGABYTES if is_hosted() else MEGABYTES

    def store(files: list[Upload]) -> None:
        if any(file not in files for file in workspace.files.get(slot, [])):
            workspace.cache.clear()  # or what was read from it would stay in memory
        workspace.files[slot] = files
        changed(files)

    def take(new: list[Upload]) -> None:
        old = workspace.files.get(slot, []) if options["accept_multiple_files"] else []
        files = join(old, new)
        if sum(len(file.data) for file in files) > megabytes * 2**20:
            remark = f"Not added: these files may have {megabytes:,} MB in all."
        else:
            store(files)
            gone = ", ".join(file.name for file in old if file not in files)
            remark = f"The new upload replaces the earlier {gone[:200]}." if gone else ""
        st.session_state[f"{slot}_remark"] = remark

    receive(label, slot, take, **options)
    if remark := st.session_state.pop(f"{slot}_remark", ""):
        st.warning(as_is(remark))
    files = workspace.files.get(slot, [])
    _offer_to_forget(slot, files, store)
    return files


def _offer_to_forget(slot: str, files: list[Upload], store: Callable[[list[Upload]], None]) -> None:
    """Shows a button for each file, or one for all if they are many. `store` gets what remains."""
    button = partial(st.button, on_click=store, icon=":material/close:", size="small")
    if len(files) > _MOST_LISTED:
        button(f"Forget {len(files):,} files", f"{slot}_forget_0", args=[[]])
        return
    for number, file in enumerate(files):
        others = [other for other in files if other != file]
        button(f"Forget {as_is(file.name)}", f"{slot}_forget_{number}", args=[others])


def stop_if_lost(slot: str) -> None:
    """Stops the page and asks for the files again, if the server has lost what was uploaded.

    The address or the browser still knows of them, and an example must not take their place.
    """
    workspace = current_workspace()
    if (url.read(f"own_{slot}") or slot in workspace.expected) and not workspace.files.get(slot):
        has_marks = slot == "pairs" and workspace.marks.rejected
        marks = ", and your marks will return" if has_marks else ""
        st.warning(
            f"The server does not have the {slot} that were uploaded. Upload them again{marks}.",
            icon=":material/upload_file:",
        )
        st.button("Show the example instead", on_click=_set_expected, args=[slot, False])
        st.stop()


def _set_expected(slot: str, is_expected: bool, **address: object) -> None:
    """Notes in the address and the workspace whether the visitor's files replace the example."""
    if slot in WITH_EXAMPLES:
        address[f"own_{slot}"] = 1 if is_expected else None
        if is_expected:
            current_workspace().expected.add(slot)
        else:
            current_workspace().expected.discard(slot)
    url.write(**address)


def _join_images(old: list[Upload], new: list[Upload]) -> list[Upload]:
    """Adds images, which replace those of the same name, as pairs find an image by its name."""
    names = {file.name for file in new}
    return [file for file in old if file.name not in names] + new


def _join_tables(files: list[Upload], new: list[Upload]) -> list[Upload]:
    """Adds tables. A second `scores.csv` becomes `scores (2).csv`, unless it is the same file."""
    for file in new:
        taken = {other.name for other in files if other.digest != file.digest}
        path = PurePath(file.name)
        number = 1
        while file.name in taken:
            number += 1
            file = file._replace(name=f"{path.stem} ({number}){path.suffix}")
        files = [other for other in files if other != file] + [file]
    return files
