"""A contact sheet of a user's pairs, with keep and reject marks."""

from functools import partial
from pathlib import PurePath

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.foils.pairs.audit import PairAudit
from critperiod.foils.pairs.exports import (
    export_warnings,
    fitting_pairs,
    kept_file,
    kept_name,
    pairs_json,
)
from critperiod.foils.pairs.images import JoinedImages
from critperiod.foils.pairs.marks import Review
from critperiod.foils.pairs.marks_file import load_marks, saved_marks
from critperiod.foils.pairs.reading import Pair, PairFile
from critperiod.foils.pairs.report import describe_subset
from critperiod.foils.pairs.subset import balanced_subset
from critperiod.foils.pairs.suspicion import rank_pairs
from critperiod.pretrained.architectures import DEFAULT_ANSWERER
from critperiod.pretrained.sources import question_about
from critperiod.store.catalog import APP_FOLDER
from critperiod.ui.foils.user_pairs import CARDS_PER_PAGE, cards, show_pair
from critperiod.ui.server.hosting import offers_picture_lab
from critperiod.ui.shared.page import as_is, download
from critperiod.ui.shared.pickers import pick_page
from critperiod.ui.workspace.storage import Upload, current_workspace
from critperiod.ui.workspace.uploads import PAIR_PICTURES, receive


def show_review(review: Review, audit: PairAudit, images: JoinedImages | None, name: str) -> None:
    """Shows the buttons that mark and export pairs, and a page of cards."""
    file = review.file
    rejected, kept = review.rejected, review.kept
    with st.container(horizontal=True, vertical_alignment="center"):
        _mark_many(review, audit, name)
        _save_and_load(review)
    remarks = st.container()  # always there, so that the buttons below stay the same ones
    if remark := st.session_state.pop("marks_remark", ""):
        remarks.info(as_is(remark))
    if unplaced := review.unplaced:
        remarks.warning(
            f"Earlier marks that were not applied: {unplaced:,}. Their texts are here with "
            "another image name, or another number of times. If these are the same pairs, save "
            "the marks with the earlier file, and load them here."
        )
    fitting = sorted(fitting_pairs(file, kept))
    if left_out := len(kept) - len(fitting):
        remarks.warning(
            f"Kept pairs that an export in your own layout leaves out: {left_out:,}. A row pairs "
            "each caption with each foil, so a rejected pair takes its caption or its foil with "
            "it. **As SugarCrepe JSON** has all that you kept."
        )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        indices = audit.flagged_first[pick_page(len(file.pairs), CARDS_PER_PAGE)]
        st.space("stretch")
        _export(file, kept, fitting, name)
    if warnings := export_warnings(file):
        st.warning(as_is(" ".join(warnings)), icon=":material/warning:")
    for index in cards(indices):
        show_pair(file.pairs[index], images)
        _show_findings(audit, index)
        _mark_one(review, index, index in rejected)
        if images and offers_picture_lab():
            _offer_picture_lab(file.pairs[index], images, index)


def _offer_picture_lab(pair: Pair, images: JoinedImages, index: int) -> None:
    names = [name for name in (pair.image, pair.foil_image) if name]
    if not names or any(name in images.missing for name in names):
        return
    if st.button(
        "Open in Interventions", f"intervene_{index}", icon=":material/tune:", type="tertiary"
    ):
        pictures = [Upload.of(name, images.as_file(name)) for name in names]
        current_workspace().files[PAIR_PICTURES] = pictures
        question = {"ask": question_about(pair.caption), "answer_a": "yes", "answer_b": "no"}
        state = {"model": DEFAULT_ANSWERER.address, "pictures": "pair"} | question
        st.switch_page(APP_FOLDER / "pages" / "interventions.py", query_params=state)


def _mark_many(review: Review, audit: PairAudit, name: str) -> None:
    """Shows the buttons that change many marks at once."""
    everything = range(len(audit.pairs))
    faulty = (audit.table["fault"] != "").to_numpy().nonzero()[0].tolist()

    def balance() -> None:
        with st.spinner("Balancing…"):
            subset = balanced_subset(audit, review.kept)
        if subset:
            review.reject(set(everything) - set(subset))
            st.session_state["balanced"] = name, subset
        st.session_state["marks_remark"] = describe_subset(
            len(subset), rank_pairs(audit).count(subset)
        )

    if faulty:
        st.button(f"Reject {len(faulty):,} faulty", on_click=review.reject, args=[faulty])
    if any(found.flagged for found in audit.blind.values()):
        hint = "Rejects more pairs, until the flagged rules are at chance on the rest."
        st.button("Keep a balanced subset", on_click=balance, help=hint)
    st.button("Keep all", on_click=review.keep, args=[everything], disabled=not review.rejected)
    marks = review.marks
    st.button("Undo", on_click=marks.undo, disabled=not marks.changes, icon=":material/undo:")


def _save_and_load(review: Review) -> None:
    """Shows the buttons that save the marks to a file, and load them from one."""

    def load(files: list[Upload]) -> None:
        try:
            unmatched = load_marks(review, files[0].data, files[0].name)
        except CritperiodError as error:
            st.session_state["marks_remark"] = str(error)
        else:
            others = f" Marks that fit none of these pairs: {unmatched:,}." if unmatched else ""
            st.session_state["marks_remark"] = f"Loaded {files[0].name}.{others}"

    st.space("stretch")
    options = {"key": "save_marks", "disabled": not review.rejected}
    download("Save marks", lambda: saved_marks(review), "marks.json", **options)
    with st.popover("Load marks", icon=":material/upload:"):
        receive("Saved marks, to add to these", "marks", load)


def _export(file: PairFile, kept: list[int], fitting: list[int], name: str) -> None:
    """Shows the downloads: the `fitting` pairs in the user's layout, and all `kept` as JSON."""

    def kind(indices: list[int]) -> str:
        return "balanced" if st.session_state.get("balanced") == (name, indices) else "kept"

    download_button = partial(download, disabled=not kept)
    download_button(
        f"Export {len(fitting):,} {kind(fitting)}",
        lambda: kept_file(file, fitting),
        kept_name(file, name, kind(fitting)),
        key="export_own",
        help="Your own file, less the rejected pairs.",
    )
    download_button(
        "As SugarCrepe JSON",
        lambda: pairs_json(file, kept),
        f"{PurePath(name).stem}-{kind(kept)}-sugarcrepe.json",
        key="export_pairs",
        type="tertiary",
    )


def _show_findings(audit: PairAudit, index: int) -> None:
    row = audit.table.iloc[index]
    notes = [as_is(f"Id {row['id']}, words {row['change']}.")]
    if row["fault"]:
        notes.append(f":red[**⚑ {row['fault'].capitalize()}.**]")
    if rules := row["given_away_by"].split():
        notes.append(f"Given away by: {', '.join(rules).replace('_', ' ')}.")
    st.caption(" ".join(notes))


def _mark_one(review: Review, index: int, is_rejected: bool) -> None:
    """Shows one pair's choice between Keep and Reject."""
    key = f"mark_{review.fingerprints[index]}"

    def change() -> None:
        (review.reject if st.session_state[key] == "Reject" else review.keep)([index])

    st.session_state[key] = "Reject" if is_rejected else "Keep"
    st.radio(
        "Mark",
        ["Keep", "Reject"],
        key=key,
        on_change=change,
        horizontal=True,
        label_visibility="collapsed",
    )
