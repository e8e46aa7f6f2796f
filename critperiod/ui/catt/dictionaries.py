"""What the entries of CATT's dictionaries stand for."""

from functools import partial

import pandas as pd
import streamlit as st

from critperiod.charts.catt import image_entries
from critperiod.findings.provenance import provenance, sourced
from critperiod.probe.dictionaries import nearest_patches, nearest_words
from critperiod.probe.lab import Lab
from critperiod.ui.figures import offer_files, show_figure


def show_dictionaries(lab: Lab) -> None:
    arm, seed, step = lab.checkpoint
    source = provenance(lab.study, [seed], step, arm=arm)
    st.markdown(
        "The cross-sample branch reads these entries in place of other examples. Each is shown by "
        "its three nearest features, with their cosine similarity. A dashed cell is a blank one."
    )
    patches = nearest_patches(lab.model)
    if blanks := sum(nearest[0].thing is None for nearest in patches):
        st.markdown(
            f"**{blanks} of the {len(patches)} image entries are nearest to a blank cell.** Such "
            "an entry stands for a place, not for an object."
        )
    rows = [
        (entry, near.thing.name if near.thing else "blank", near.cell, near.similarity)
        for entry, nearest in enumerate(patches)
        for near in nearest
    ]
    numbers = pd.DataFrame(rows, columns=["entry", "patch", "cell", "similarity"])
    named = partial(sourced, study=lab.study, arm=arm, seed=seed, step=step)
    show_figure(
        image_entries(patches), named(numbers), "image-dictionary", f"Image dictionary. {source}"
    )
    words = pd.DataFrame(
        [
            [f"{n.word} as {n.slot} ({n.similarity:.2f})" for n in row]
            for row in nearest_words(lab.model)
        ],
        columns=["nearest", "second", "third"],
    ).reset_index(names="entry")
    st.dataframe(words, hide_index=True)
    offer_files(None, named(words), "word-dictionary", f"Word dictionary. {source}")
