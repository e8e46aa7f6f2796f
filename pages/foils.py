"""The visitor's own caption and foil pairs on a contact sheet, the most suspicious first."""

import streamlit as st

from critperiod.foils.pairs.audit import audit_pairs
from critperiod.foils.pairs.example import example_file, example_images
from critperiod.foils.pairs.reading import read_pairs
from critperiod.foils.pairs.scoring import join_images
from critperiod.ui.foils import user_pairs
from critperiod.ui.foils.audit_view import show_audit
from critperiod.ui.foils.live_sheet import LiveSheet
from critperiod.ui.foils.model_checks import check_with_models
from critperiod.ui.foils.pair_scores import show_pair_scores
from critperiod.ui.foils.review import offer_exports, offer_many_marks, warn_of_unplaced_marks
from critperiod.ui.foils.sheet_view import refresh_scores, show_sheet
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached, cached_for_workspace
from critperiod.ui.shared.page import download, errors_shown, heading
from critperiod.ui.workspace.saving import explain_storage, open_workspace
from critperiod.ui.workspace.storage import Upload, current_workspace
from critperiod.ui.workspace.uploads import stop_if_lost

bar = st.container(horizontal=True, vertical_alignment="center", key="foils_bar")
with bar.container(width="content"):
    heading("Your foils")
with st.container(key="notices"):  # always there, so that the sheet stays the same element
    open_workspace()
    with st.sidebar:
        user_file = user_pairs.upload_pairs("Your captions and foils")
        images = user_pairs.upload_images("Their pictures (optional)")
        explain_storage()
        download("Example file", example_file, "example.json")
    stop_if_lost("pairs")
    notices = st.container()
sheet_place, marks_place = st.container(), st.container()
workspace, page_state = current_workspace(), url.current_address().page_state
page_state.pop("sheet", None)

upload = user_file or Upload.of("Example", cached(example_file))
file = (
    user_pairs.read_user_pairs(upload)
    if user_file
    else cached(read_pairs, upload.data, upload.name)
)
bar.caption(
    "A foil is a false caption, made to test a model. Reject the bad ones, and export the rest."
    if user_file
    else "A foil is a false caption. Reject the bad ones in this **made-up example**, or upload "
    "your own."
)
key = user_pairs.pairs_key(upload, file)
pictures_key = user_pairs.images_key(images) if user_file else ()
with notices:
    with_images = None
    if not user_file:
        with_images = cached_for_workspace(
            "example", key, lambda: join_images(file, cached(example_images))
        )
    elif images or file.has_images_inside:
        with errors_shown():
            with_images = user_pairs.join_user_images(upload, file, images)
    marks = workspace.marks if user_file else workspace.example_marks
    review = user_pairs.review_of(upload, file, marks)
    warn_of_unplaced_marks(review)
    if user_file:
        user_pairs.tell_of_earlier_marks(review)
    runs = check_with_models(bar, upload.digest, file, with_images, key, pictures_key)
    is_working = any(run.is_running for run in runs.all)

with sheet_place:
    audit = cached_for_workspace(
        "audit", key, lambda: audit_pairs(file.pairs, file.rows, None, file.other_fields)
    )
    sheet = cached_for_workspace(
        "sheet", (review, pictures_key), lambda: LiveSheet(review, audit, with_images)
    )
    page_state["sheet"] = sheet  # it goes on taking this tab's marks if another tab replaces it
    sheet.runs = runs
    show_sheet(sheet, key, pictures_key, is_working)

model = ""
if runs.language and runs.language.is_done:
    model, likelihoods = runs.language.model, runs.language.evidence.likelihoods
    audit = cached_for_workspace(
        "audit with a model",
        (key, model),
        lambda: audit_pairs(file.pairs, file.rows, likelihoods, file.other_fields),
    )
with bar.popover("Export", icon=":material/download:", key="exports"):
    offer_exports(sheet, audit, upload.name)
with marks_place:
    offer_many_marks(sheet, audit, upload.name)
st.subheader("What the texts alone give away", anchor=False)
show_audit(review, audit, (key, model, file.choices.by), upload.name, model)
show_pair_scores(sheet, upload, takes_files=bool(user_file))
refresh_scores(sheet)
