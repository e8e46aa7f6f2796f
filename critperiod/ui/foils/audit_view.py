"""What the text alone gives away in the pairs that a review keeps, or in all of them."""

from collections.abc import Hashable
from functools import partial

import pandas as pd
import streamlit as st

from critperiod.charts.foils import rules_chart
from critperiod.foils.pairs import report
from critperiod.foils.pairs.audit import PairAudit
from critperiod.foils.pairs.marks import Review
from critperiod.ui.foils.results import show_table
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached_for_workspace
from critperiod.ui.shared.figures import offer_files, show_figure
from critperiod.ui.shared.page import as_is

# The counts that stand above the chart, each with its label and its help.
_COUNTS = {
    "pairs": ("Pairs", None),
    "same_words": ("Same words", "In lower case, split at spaces and punctuation, in any order."),
    "identical": ("Foil equals caption", "The same words in the same order."),
    "duplicates": ("Repeats, same picture", "Duplicates: nothing but the id tells them apart."),
    "repeated_text": ("Repeats, any picture", "Pairs with the caption and foil of an earlier one."),
}


def show_audit(review: Review, audit: PairAudit, key: Hashable, name: str, model: str) -> None:
    """Shows an audit's headline, counts and rules, and its breakdown if the pairs have labels.

    `key` is for caching, and must change whenever the audit or its parts do. `name` is the file's,
    and `model` names the language model if there is one.
    """
    labels = review.file.labels
    kept = review.kept
    total = len(audit.pairs)
    source = f"{name}, {total:,} pairs"
    views = {"kept": f"The {len(kept):,} kept", "all": f"All {total:,}"}
    with st.container():
        if 0 < len(kept) < total and url.view(views, "pairs") == "kept":
            source = f"{name}, the {len(kept):,} kept of {total:,} pairs"
            key = key, tuple(kept)
            if labels:
                labels = [labels[index] for index in kept]
            with st.spinner("Auditing…"):
                audit = cached_for_workspace("kept", key, partial(audit.within, kept))
    counts = audit.counts()
    st.info(as_is(report.judge_pairs(audit)), icon=":material/search:")
    for column, (count, (label, hint)) in zip(
        st.columns(len(_COUNTS)), _COUNTS.items(), strict=True
    ):
        column.metric(label, f"{counts[count]:,}", help=hint)

    rules = report.rules_table(audit)
    legend = (
        f"{source}. Ties count half; bars are 95% intervals. A rule is flagged when it is 5 points "
        "or more from chance, with p < 0.01. Which words are typical of captions is learned from "
        "other pairs only, and counts only above chance."
    )
    if model:
        legend += f" The language model is {model}."
    show_figure(rules_chart(rules), rules, "rules", legend)
    st.markdown(report.describe_limits(audit))
    if labels:
        parts = cached_for_workspace("parts", key, lambda: report.breakdown(audit, labels))
        rows = [
            (label, f"{part['pairs']:,}", report.describe_flagged(part))
            for label, part in parts.items()
        ]
        show_table(pd.DataFrame(rows, columns=["Part", "Pairs", "Flagged rules"]))
        offer_files(None, report.breakdown_table(parts), "parts", f"{source}, part by part.")
