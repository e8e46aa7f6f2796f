"""The visitor's own caption and foil pairs: what does the text alone give away?"""

import hashlib

import streamlit as st

from critperiod.foils.examples import example_groups, example_pairs
from critperiod.foils.images import SUFFIXES, ImageFiles
from critperiod.foils.pair_audit import UNCHECKED, PairAudit, audit_pairs
from critperiod.foils.pair_files import PAIRS, pairs_json, read_pairs
from critperiod.foils.rows import MAX_MEGABYTES, quote
from critperiod.foils.winoground import group_files
from critperiod.report.foils import judge_pairs
from critperiod.ui.figures import offer_files, show_figure
from critperiod.ui.foils.charts import rules_chart
from critperiod.ui.foils.review import review
from critperiod.ui.foils.uploads import read_once, upload
from critperiod.ui.page import as_is, heading

heading(
    "Your foils",
    "Upload captions and their foils, and look for a rule that tells them apart without an image.",
)
with st.sidebar:
    files = upload(
        "Captions and foils",
        "pairs",
        max_upload_size=MAX_MEGABYTES,
        help=f"SugarCrepe's JSON, JSON Lines or CSV; up to {PAIRS.max_rows:,} rows. {PAIRS.advice}",
    )
    images = upload(
        "Images (optional)",
        "images",
        type=[*SUFFIXES, "zip"],
        accept_multiple_files=True,
        help="Loose or in ZIP files. They join the pairs by file name.",
    )
    st.caption("Your files stay in memory, for you alone, until you close or reload this tab.")
    st.download_button(
        "Example file",
        lambda: pairs_json(example_pairs()),
        "example.json",
        on_click="ignore",
        icon=":material/download:",
    )
name, data = files[0] if files else ("Example", b"")


def read() -> tuple[PairAudit, str]:
    pairs = read_pairs(data, name) if files else example_pairs()
    return audit_pairs(pairs), hashlib.sha256(data).hexdigest()


audit, identity = read_once("pairs", read)
counts = audit.counts
example = "" if files else "**This is a made-up example**, with faults planted in it. "
st.info(example + as_is(judge_pairs(audit)), icon=":material/search:")
figures = {
    "pairs": ("Pairs", None),
    "same_words": ("Same words", "In lower case, with punctuation dropped, in any order."),
    "identical": ("Foil equals caption", "The same words in the same order."),
    "duplicates": ("Duplicates", "Repeats of an earlier pair's caption, foil and image."),
    "repeated_text": ("Repeated text", "Repeats of an earlier caption and foil, on any image."),
}
for column, (key, (label, hint)) in zip(st.columns(len(figures)), figures.items(), strict=True):
    column.metric(label, f"{counts[key]:,}", help=hint)

rules = audit.rules_table()
legend = (
    f"{name}, {counts['pairs']:,} pairs. Ties count half; bars are 95% intervals. A rule is "
    "flagged when it is 5 points or more from chance, either way, with p < 0.01. Which "
    "words are likelier in captions is learned from other pairs only."
)
show_figure(rules_chart(rules), rules, "rules", legend)
st.markdown(UNCHECKED)

st.subheader("Review the pairs, flagged ones first", anchor=False)
st.caption("Words that differ are underlined, and ␣ marks a stray space.")
pictures = None
if images:
    pictures = read_once("images", lambda: ImageFiles(images))
    if lacking := [pair for pair in audit.pairs if pair.image not in pictures]:
        first = f"id {quote(lacking[0].id)}, which names {quote(lacking[0].image)}"
        st.warning(as_is(f"Pairs with no image: {len(lacking):,}. The first is {first}."))
elif not files:
    pictures = read_once(
        "example", lambda: ImageFiles(group_files(example_groups(), 160, "example"))
    )
review(audit, pictures, identity)
offer_files(None, audit.table, "pairs", "Every pair, with its word differences and flags.")
