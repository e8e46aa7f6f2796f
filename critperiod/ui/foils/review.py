"""A contact sheet of someone's own pairs, with keep and reject marks."""

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.foils.images import JoinedImages
from critperiod.foils.marks import Marks
from critperiod.foils.pair_audit import PairAudit
from critperiod.foils.pair_exports import pairs_json, pairs_table
from critperiod.foils.pair_files import PairFile
from critperiod.foils.pair_report import describe_subset
from critperiod.foils.subsets import balanced_subset
from critperiod.tables.spreadsheet import to_csv
from critperiod.ui.foils.cards import SHEET, cards, show_pair
from critperiod.ui.foils.desk import Upload
from critperiod.ui.foils.uploads import receive
from critperiod.ui.page import as_is
from critperiod.ui.pickers import pick_sheet

_DOWNLOAD = ":material/download:"


def review(
    file: PairFile, audit: PairAudit, images: JoinedImages | None, marks: Marks, save_as: str
) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        _mark_many(audit, marks)
        _save_and_load(file, marks)
    if remark := st.session_state.pop("marks_remark", ""):
        st.info(as_is(remark))
    kept = [index for index, pair in enumerate(file.pairs) if pair.id not in marks.rejected]
    makers = {
        "json": lambda: pairs_json(file, kept),
        "csv": lambda: to_csv(pairs_table(file, kept)),
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        shown = audit.flagged_first[pick_sheet(len(file.pairs), SHEET)]
        st.space("stretch")
        for suffix, make in makers.items():
            label = f"{len(kept):,} kept, {suffix.upper()}"
            st.download_button(
                label, make, f"{save_as}.{suffix}", on_click="ignore", icon=_DOWNLOAD
            )
    for index in cards(shown):
        show_pair(file.pairs[index], images)
        _findings(audit, index)
        _mark_one(file.pairs[index].id, marks)


def _mark_many(audit: PairAudit, marks: Marks) -> None:
    ids = audit.table["id"].tolist()
    faulty = audit.table.loc[audit.table["fault"] != "", "id"].tolist()

    def balance() -> None:
        among = [index for index, pair_id in enumerate(ids) if pair_id not in marks.rejected]
        with st.spinner("Balancing…"):
            subset = balanced_subset(audit, among).indices
        if subset:
            marks.reject(set(ids) - {ids[index] for index in subset})
        st.session_state["marks_remark"] = describe_subset(len(subset), len(ids))

    if faulty:
        st.button(f"Reject {len(faulty):,} faulty", on_click=marks.reject, args=[faulty])
    if any(found.flagged for found in audit.blind.values()):
        hint = "Rejects more pairs, until the flagged rules are at chance on the rest."
        st.button("Keep a balanced subset", on_click=balance, help=hint)
    st.button("Keep all", on_click=marks.keep, args=[ids], disabled=marks.rejected.isdisjoint(ids))
    st.button("Undo", on_click=marks.undo, disabled=not marks.changes, icon=":material/undo:")


def _save_and_load(file: PairFile, marks: Marks) -> None:
    def load(files: list[Upload]) -> None:
        try:
            strange = marks.load(files[0].data, files[0].name, file.pairs)
        except CritperiodError as error:
            st.session_state["marks_remark"] = str(error)
        else:
            others = f" Marks that fit none of these pairs: {strange:,}." * (strange > 0)
            st.session_state["marks_remark"] = f"Loaded {files[0].name}.{others}"

    st.space("stretch")
    st.download_button(
        "Save marks",
        lambda: marks.saved(file.pairs),
        "marks.json",
        on_click="ignore",
        disabled=not marks.rejected,
        icon=_DOWNLOAD,
    )
    with st.popover("Load marks", icon=":material/upload:"):
        receive("Saved marks, to add to these", "marks", load)


def _findings(audit: PairAudit, index: int) -> None:
    row = audit.table.iloc[index]
    notes = [as_is(f"Id {row['id']}, words {row['change']}.")]
    if row["fault"]:
        notes.append(f":red[**⚑ {row['fault'].capitalize()}.**]")
    if rules := row["given_away_by"].split():
        notes.append(f"Given away by: {', '.join(rules).replace('_', ' ')}.")
    st.caption(" ".join(notes))


def _mark_one(pair_id: str, marks: Marks) -> None:
    key = f"mark_{pair_id}"

    def change() -> None:
        (marks.reject if st.session_state[key] == "Reject" else marks.keep)([pair_id])

    st.session_state[key] = "Reject" if pair_id in marks.rejected else "Keep"
    st.radio(
        "Mark",
        ["Keep", "Reject"],
        key=key,
        on_change=change,
        horizontal=True,
        label_visibility="collapsed",
    )
