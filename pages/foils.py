"""The visitor's own caption and foil pairs: what does the text alone give away?"""

import pandas as pd
import streamlit as st

from critperiod.foils import pair_report as report
from critperiod.foils.examples import example_file, example_images
from critperiod.foils.marks import Marks
from critperiod.foils.pair_audit import audit_pairs, texts_of
from critperiod.foils.pair_files import read_pairs
from critperiod.foils.pair_scores import join_images
from critperiod.pretrained.scoring import likelihoods
from critperiod.ui.figures import offer_files, show_figure
from critperiod.ui.foils import own_pairs
from critperiod.ui.foils.charts import rules_chart
from critperiod.ui.foils.columns import choices_for
from critperiod.ui.foils.desk import Upload, current_desk, open_desk
from critperiod.ui.foils.models import run_models
from critperiod.ui.foils.results import show_table
from critperiod.ui.foils.review import review
from critperiod.ui.foils.uploads import PRIVACY, stop_if_lost
from critperiod.ui.loading import cached, kept_for_visitor
from critperiod.ui.page import as_is, errors_shown, heading, link

FIGURES = {
    "pairs": ("Pairs", None),
    "same_words": ("Same words", "In lower case, split at spaces and punctuation, in any order."),
    "identical": ("Foil equals caption", "The same words in the same order."),
    "duplicates": ("Duplicates", "Repeats of an earlier pair's caption, foil and image."),
    "repeated_text": ("Repeated text", "Repeats of an earlier caption and foil, on any image."),
}

heading(
    "Your foils",
    "Upload captions and their foils, and look for a rule that tells them apart without an image.",
)
open_desk()
with st.sidebar:
    own = own_pairs.upload_pairs("Captions and foils")
    images = own_pairs.upload_images("Images (optional)")
    st.caption(PRIVACY)
    st.download_button(
        "Example file", example_file, "example.json", on_click="ignore", icon=":material/download:"
    )
stop_if_lost("pairs")
upload = own or Upload.of("Example", cached(example_file))
file = own_pairs.read_own_pairs(upload) if own else cached(read_pairs, upload.data, upload.name)
key = own_pairs.pairs_key(upload)

findings, model_place = st.container(), st.container(border=True)
with model_place:
    judged = run_models(
        "A language model can tell which text sounds likelier. Add one as a rule:",
        "distilbert/distilgpt2",
        "Add",
        key,
        lambda source, show: likelihoods(source, texts_of(file.pairs), "auto", show),
    )
model = next(reversed(judged), "")
with findings:
    with st.spinner("Auditing…"):
        audit = kept_for_visitor(
            "audit", (key, model), lambda: audit_pairs(file.pairs, file.rows, judged.get(model))
        )
    counts = audit.counts()
    example = "" if own else "**This is a made-up example**, with faults planted in it. "
    st.info(example + as_is(report.judge_pairs(audit)), icon=":material/search:")
    for column, (name, (label, hint)) in zip(
        st.columns(len(FIGURES)), FIGURES.items(), strict=True
    ):
        column.metric(label, f"{counts[name]:,}", help=hint)

    rules = report.rules_table(audit)
    legend = (
        f"{upload.name}, {counts['pairs']:,} pairs. Ties count half; bars are 95% intervals. A "
        "rule is flagged when it is 5 points or more from chance, with p < 0.01. Which words are "
        "likelier in captions is learned from other pairs only, and counts only above chance."
        + f" The language model is {model}."
        * bool(model)
    )
    show_figure(rules_chart(rules), rules, "rules", legend)
    st.markdown(report.unchecked(audit))
    if file.labels:
        by = choices_for(upload).by
        parts = kept_for_visitor("parts", (key, model, by), lambda: report.breakdown(file, audit))
        rows = [(name, f"{p['pairs']:,}", report.describe_flagged(p)) for name, p in parts.items()]
        show_table(pd.DataFrame(rows, columns=["Part", "Pairs", "Flagged rules"]))
        offer_files(None, report.breakdown_table(parts), "parts", f"{upload.name}, by {by}.")

st.subheader("Review the pairs, flagged ones first", anchor=False)
st.caption("Words that differ are underlined, and ␣ marks a stray space.")
pictured = None
if not own:
    pictured = kept_for_visitor("example", key, lambda: join_images(file, example_images()))
elif images:
    with errors_shown():
        pictured = own_pairs.join_own_images(upload, file, images)
marks = current_desk().marks.setdefault(own_pairs.marks_key(upload), Marks())
review(file, audit, pictured.images if pictured else None, marks, "kept" if own else "example-kept")
offer_files(None, audit.table, "pairs", "Every pair, with its word differences and flags.")
if own:
    link("score", "Score these pairs with a model that sees the images", view="images")
