"""The visitor's own caption and foil pairs: what does the text alone give away?"""

import streamlit as st

from critperiod.foils.pairs.audit import audit_pairs
from critperiod.foils.pairs.example import example_file, example_images
from critperiod.foils.pairs.reading import read_pairs
from critperiod.foils.pairs.rules import texts_of
from critperiod.foils.pairs.scoring import join_images
from critperiod.pretrained.scoring import likelihoods
from critperiod.ui.foils import user_pairs
from critperiod.ui.foils.audit_view import show_audit
from critperiod.ui.foils.review import show_review
from critperiod.ui.shared.cache import cached, cached_for_workspace
from critperiod.ui.shared.figures import offer_files
from critperiod.ui.shared.page import download, errors_shown, heading, link
from critperiod.ui.workspace.models import run_models
from critperiod.ui.workspace.saving import explain_storage, open_workspace
from critperiod.ui.workspace.storage import Upload, current_workspace
from critperiod.ui.workspace.uploads import stop_if_lost

heading(
    "Your foils",
    "Upload captions and their foils, and look for a rule that tells them apart without an image.",
)
open_workspace()
with st.sidebar:
    user_file = user_pairs.upload_pairs("Captions and foils")
    images = user_pairs.upload_images("Images (optional)")
    explain_storage()
    download("Example file", example_file, "example.json")
stop_if_lost("pairs")
upload = user_file or Upload.of("Example", cached(example_file))
file = (
    user_pairs.read_user_pairs(upload)
    if user_file
    else cached(read_pairs, upload.data, upload.name)
)
key = user_pairs.pairs_key(upload, file)

audit_place, model_place = st.container(), st.container(border=True)
with model_place:
    likelihoods_by_model = run_models(
        "A language model can tell which text sounds likelier. Add one as a rule:",
        "distilbert/distilgpt2",
        "Add",
        f"likelihoods of {upload.digest}",
        lambda source, show: likelihoods(source, texts_of(file.pairs), "auto", show),
        inputs=key,
    )
model = next(reversed(likelihoods_by_model), "")  # the one that was added last
with st.spinner("Auditing…"):
    audit = cached_for_workspace(
        "audit",
        (key, model),
        lambda: audit_pairs(
            file.pairs, file.rows, likelihoods_by_model.get(model), file.other_fields
        ),
    )

st.subheader("Review the pairs, flagged ones first", anchor=False)
st.caption("Words that differ are underlined, and ␣ marks a stray space.")
with_images = None
if not user_file:
    with_images = cached_for_workspace("example", key, lambda: join_images(file, example_images()))
elif images or file.has_images_inside:
    with errors_shown():
        with_images = user_pairs.join_user_images(upload, file, images)
marks = current_workspace().marks if user_file else current_workspace().example_marks
review = user_pairs.review_of(upload, file, marks)
show_review(review, audit, with_images.images if with_images else None, upload.name)
offer_files(None, audit.table, "pairs", "Every pair, with its word differences and flags.")
if user_file:
    link("score", "Score these pairs with a model that sees the images", view="images")
with audit_place:  # last, so that a mark need not wait for the audit of the kept pairs
    preface = "" if user_file else "**This is a made-up example**, with faults planted in it. "
    show_audit(review, audit, (key, model, file.choices.by), upload.name, model, preface)
