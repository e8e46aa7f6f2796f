"""Showing that arms which should have seen the same batches really did."""

import pandas as pd
import streamlit as st

from critperiod.findings.provenance import describe_proof, multiset_proof, sourced
from critperiod.store.study import Study
from critperiod.ui.figures import offer_files


def show_proof(study: Study) -> None:
    proof = multiset_proof(study)
    if proof.empty:
        return
    icon = ":material/verified:" if proof["same_batches"].all() else ":material/error:"
    with st.expander(describe_proof(proof), icon=icon):
        hashes = pd.DataFrame(
            {
                "seed": run.seed,
                "arm": run.arm,
                "initial weights": record.initial_hash,
                "batches, in any order": record.multiset_hash,
                "batches, in order": record.order_hash,
            }
            for run, record in sorted(study.runs.items(), key=lambda item: item[0].seed)
        )
        widths = {name: st.column_config.TextColumn(width="medium") for name in hashes.columns[2:]}
        st.dataframe(hashes, hide_index=True, height=260, column_config=widths)
        caption = (
            "Each run took SHA-256 hashes of its initial weights and of every batch it consumed."
        )
        offer_files(None, sourced(hashes, study), "hashes", caption)
