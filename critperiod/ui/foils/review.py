"""The buttons around a contact sheet: they export the kept pairs, and change or pass on marks."""

from functools import partial
from pathlib import PurePath

import pandas as pd
import streamlit as st

from critperiod.analysis.notation import counted
from critperiod.errors import CritperiodError
from critperiod.foils.pairs.audit import PairAudit
from critperiod.foils.pairs.exports import (
    export_warnings,
    fitting_pairs,
    kept_file,
    kept_name,
    pairs_json,
)
from critperiod.foils.pairs.marks import Review
from critperiod.foils.pairs.marks_file import load_marks, saved_marks
from critperiod.foils.pairs.report import describe_subset, describe_unchecked, rows_csv
from critperiod.foils.pairs.sheet_file import MAX_PICTURES, sheet_file
from critperiod.foils.pairs.subset import balanced_subset
from critperiod.ui.foils.live_sheet import LiveSheet
from critperiod.ui.shared.page import as_is, download
from critperiod.ui.workspace.storage import Upload
from critperiod.ui.workspace.uploads import receive

_HOSTED_PICTURES = 2000  # in a sheet's file, which is made in the memory that a class shares
_MOST_NAMED = 20  # pairs, in a button's help


def offer_exports(sheet: LiveSheet, audit: PairAudit, name: str) -> None:
    """Shows the downloads: the kept pairs, the sheet as one file, all pairs' reasons, the marks."""
    review = sheet.review
    file, kept, stem = review.file, review.kept, PurePath(name).stem
    fitting = sorted(fitting_pairs(file, kept))

    def kind(indices: list[int]) -> str:
        return "balanced" if st.session_state.get("balanced") == (name, indices) else "kept"

    def whole_sheet() -> bytes:
        _, suspicions, evidence = sheet.ranking()
        return sheet_file(name, review, suspicions, sheet.images, evidence.picture_scores)

    def every_pair() -> str:
        _, suspicions, evidence = sheet.ranking()
        return rows_csv(audit, evidence, suspicions)

    download(
        f"Export {len(fitting):,} {kind(fitting)}, in your file's layout",
        lambda: kept_file(file, fitting),
        kept_name(file, name, kind(fitting)),
        key="export_own",
        type="primary",
        disabled=not kept,
    )
    if left_out := len(kept) - len(fitting):
        st.warning(
            f"Kept pairs that an export in your own layout leaves out: {left_out:,}. A row pairs "
            "each caption with each foil, so a rejected pair takes its caption or its foil with "
            "it. **As SugarCrepe JSON** has all that you kept."
        )
    if warnings := export_warnings(file):
        st.warning(as_is(" ".join(warnings)), icon=":material/warning:")
    other = partial(download, type="tertiary")
    with st.container(gap=None):
        other(
            "As SugarCrepe JSON",
            lambda: pairs_json(file, kept),
            f"{stem}-{kind(kept)}-sugarcrepe.json",
            key="export_pairs",
            disabled=not kept,
        )
        most = _HOSTED_PICTURES if sheet.hosted else MAX_PICTURES
        images = sheet.images
        is_large = images is not None and len(images.files) + len(images.missing) > most
        other(
            "The sheet as one HTML file, for a co-author",
            whole_sheet,
            f"{stem}-sheet.html",
            key="export_sheet",
            disabled=is_large,
            help=f"One file holds up to {most:,} pictures." if is_large else None,
        )
        other(
            "Every pair with its rank and reasons, CSV",
            every_pair,
            f"{stem}-reasons.csv",
            key="all_pairs",
        )
        other("Save marks", lambda: saved_marks(review), "marks.json", key="save_marks")


def offer_many_marks(sheet: LiveSheet, audit: PairAudit, name: str) -> None:
    """Shows the buttons that change many marks at once, and what came of the last one."""
    review = sheet.review
    everything = range(len(audit.pairs))

    def balance() -> None:
        suspicions = sheet.ranking().suspicions
        with st.spinner("Balancing…"):
            subset = balanced_subset(audit, review.kept, suspicions)
        remarks = [describe_subset(len(subset), suspicions.count(subset))]
        if subset:
            remarks += describe_unchecked(suspicions, sheet.images is not None)
            review.reject(set(everything) - set(subset))
            st.session_state["balanced"] = name, subset
        st.session_state["marks_remark"] = " ".join(remarks)

    with st.container(horizontal=True, vertical_alignment="center"):
        _offer_to_reject_faulty(review, audit)
        if any(found.flagged for found in audit.blind.values()):
            hint = "What stays is called a balanced subset. It may still have bad foils."
            label = "Reject pairs until no rule below beats guessing"
            st.button(label, on_click=balance, help=hint)
        st.button("Keep all", on_click=review.keep, args=[everything])
        with st.popover("Load marks", icon=":material/upload:"):
            receive("Saved marks, to add to these", "marks", partial(_load_marks, review))
    remarks = st.container()  # always there, so that what follows stays in its place
    if remark := st.session_state.pop("marks_remark", ""):
        remarks.info(as_is(remark))


def _offer_to_reject_faulty(review: Review, audit: PairAudit) -> None:
    """Shows the button that rejects the kept pairs with a certain fault, if there are any."""

    def kept_faulty() -> pd.DataFrame:
        table = audit.table_within(review.kept)
        return table[table["fault"] != ""]

    faulty = kept_faulty()
    if faulty.empty:
        return
    duplicates = int((faulty["fault"] == "duplicate").sum())
    kinds = [counted(duplicates, "duplicate")] if duplicates else []
    if equal := len(faulty) - duplicates:
        kinds.append(f"{counted(equal, 'foil')} equal to a caption")
    ids = ", ".join(f"#{each}" for each in faulty["id"].head(_MOST_NAMED))
    st.button(
        f"Reject {' and '.join(kinds)}",
        "reject_faulty",
        on_click=lambda: review.reject(kept_faulty().index.tolist()),  # the page may lag the marks
        help=as_is(ids + (" and more" if len(faulty) > _MOST_NAMED else "")),
    )


def warn_of_unplaced_marks(review: Review) -> None:
    """Says how many earlier marks are in doubt, if any are."""
    if unplaced := review.unplaced:
        st.warning(
            f"Earlier marks that were not applied: {unplaced:,}. Their texts are here with "
            "another image name, or another number of times. If these are the same pairs, save "
            "the marks with the earlier file, and load them here."
        )


def _load_marks(review: Review, files: list[Upload]) -> None:
    before = len(review.rejected)
    try:
        unmatched = load_marks(review, files[0].data, files[0].name)
    except CritperiodError as error:
        st.session_state["marks_remark"] = str(error)
    else:
        others = f" Marks that fit none of these pairs: {unmatched:,}." if unmatched else ""
        added = counted(len(review.rejected) - before, "more pair")
        st.session_state["marks_remark"] = (
            f"Loaded {files[0].name}: it rejects {added}. Your own rejections stay.{others}"
        )
