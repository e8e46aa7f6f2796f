"""Puts a contact sheet on the page. `sheet_view.js` is the browser's side."""

from collections.abc import Hashable
from hashlib import sha256
from pathlib import Path
from secrets import token_urlsafe

import streamlit as st

from critperiod.foils.pairs.sheet import SHEET_CSS, SHEET_JS, picture_names
from critperiod.pretrained.architectures import DEFAULT_ANSWERER
from critperiod.pretrained.sources import question_about
from critperiod.store.catalog import APP_FOLDER
from critperiod.ui.foils.live_sheet import LiveSheet
from critperiod.ui.server.hosting import offers_picture_lab
from critperiod.ui.shared.page import errors_shown, run_script
from critperiod.ui.workspace.models import server_models
from critperiod.ui.workspace.storage import Upload, current_workspace
from critperiod.ui.workspace.uploads import PAIR_PICTURES
from critperiod.widgets import read_joined

_JS = f"{SHEET_JS}\n{read_joined(Path(__file__).with_suffix('.js'))}"
_REFRESH_JS = 'export default () => void dispatchEvent(new Event("critperiod-scores-chosen"));'


def show_sheet(
    sheet: LiveSheet, pairs_key: Hashable, pictures_key: Hashable, is_working: bool
) -> None:
    """Shows the sheet, which fetches its own cards, and opens a pair in Interventions if asked.

    The browser keeps its cards and its place as long as the keys are the same, across restarts too.
    If the page shows that a model `is_working`, the sheet has it rerun when the work ends.
    """
    data = {
        "token": sheet.token,
        "pairs": _digest(pairs_key),
        "identity": _digest((pairs_key, pictures_key, sheet.images is None)),
        "isWorking": is_working,
        "run": token_urlsafe(4),  # which makes it fetch the marks and findings again
        "hasLab": sheet.images is not None and offers_picture_lab(),
    }
    component = st.components.v2.component("critperiod_sheet", js=_JS, css=SHEET_CSS)
    result = component(
        key="contact_sheet", data=data, on_rerun_change=lambda: None, on_open_change=lambda: None
    )
    if result.get("open") in range(len(sheet.review.file.pairs)):
        with errors_shown():
            _open_in_picture_lab(sheet, int(result["open"]))


def refresh_scores(sheet: LiveSheet) -> None:
    """Makes the browser fetch the findings, if the page has put other scores on the cards."""
    run_script(
        "sheet_scores", _REFRESH_JS, {"findings": sheet.ranking().version}, reports="nothing"
    )


def _digest(key: Hashable) -> str:
    return sha256(ascii(key).encode()).hexdigest()


def _open_in_picture_lab(sheet: LiveSheet, index: int) -> None:
    if sheet.images is None:
        return
    pair = sheet.review.file.pairs[index]
    pictures = [Upload.of(name, sheet.images.as_file(name)) for name in picture_names(pair)]
    current_workspace().files[PAIR_PICTURES] = pictures
    architecture = next(iter(server_models()), DEFAULT_ANSWERER)
    asked = question_about(pair.caption, architecture)
    question = {"ask": asked, "answer_a": "yes", "answer_b": "no"}
    state = {"model": architecture.address, "pictures": "pair"} | question
    st.switch_page(APP_FOLDER / "pages" / "interventions.py", query_params=state)
