"""The views of the causal attention page."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from critperiod.analysis.contrasts import bias_table, primary_estimate
from critperiod.analysis.notation import percent
from critperiod.analysis.scores import group_metrics
from critperiod.charts.arms import share_bars
from critperiod.charts.catt import image_entries
from critperiod.charts.style import arm_label, arm_styles
from critperiod.probe.dictionaries import nearest_patches, nearest_words
from critperiod.probe.lab import Lab
from critperiod.report.figures import contrast_figure, sourced
from critperiod.report.markdown import bias_text
from critperiod.report.provenance import BANDS, provenance
from critperiod.report.verdicts import verdict_text
from critperiod.store.study import Study
from critperiod.ui import url
from critperiod.ui.figures import offer_files, show_figure
from critperiod.ui.lab.attention import show_attention
from critperiod.ui.loading import cached, load_study
from critperiod.ui.page import link


def show_results() -> None:
    study = load_study("confounded")
    gain = primary_estimate(study)
    favored = "CATT" if gain.delta > 0 else "the plain model"
    outcome = "does clearly better" if gain.clear else "is ahead, though not clearly"
    st.subheader("Does it resist a biased world?", anchor=False)
    st.markdown(
        f"**Here {favored} {outcome}.** Shown a rare scene, a model must prefer its true caption "
        f"to a false but common one. On that one-sided test, CATT − Plain is {gain}, "
        f"{gain.evidence}. All are still learning, so this measures how soon they beat the bias."
    )
    _rare_bars(study, "rare", "Rare scenes answered correctly")
    show_figure(*cached(contrast_figure, (study,), "one_sided"))
    with st.expander("Common, rare and their gap; and that the bias is what misleads"):
        st.markdown(bias_text(study))
        _rare_bars(
            load_study("confounded-dial"), "dial", "Plain models, by strength of bias in percent"
        )
    st.subheader("Does it change the order effect?", anchor=False)
    st.markdown(cached(verdict_text, load_study("paper-catt")))
    link("trajectories", "See the paper's experiment with CATT", study="paper-catt")


def _rare_bars(study: Study, name: str, title: str) -> None:
    spec = study.spec
    table, styles = cached(bias_table, study, spec.primary.foil), arm_styles(spec.arms)
    rare = table[table["case"] == "rare"]
    rows = rare.assign(
        label=rare["arm"].map(arm_label), color=[styles[a].color for a in rare["arm"]]
    )
    source = provenance(study, step=spec.steps, split="rare", foil=spec.primary.foil)
    numbers = sourced(table, study, metric="one_sided", foil=spec.primary.foil)
    show_figure(share_bars(rows, title), numbers, name, f"One-sided accuracy. {source} {BANDS}")


def show_same_scene(labs: list[Lab]) -> None:
    """The first lab is the plain model's, if the study has one."""
    right = [group_metrics(lab.scores())["one_sided"] for lab in labs]
    misses = np.flatnonzero(right[0] == 0).tolist()
    first_miss = misses[0] if misses else 0
    group = url.number("Group", "group", range(len(right[0])), first_miss, width=150)
    true, false = labs[0].groups.captions(group)
    arm = arm_label(labs[0].checkpoint.arm)
    if not misses:
        choice = f"{arm} gets none of these groups wrong."
    elif group == first_miss:
        choice = f"This is the first group that {arm} gets wrong, so it is no fair sample."
    else:
        choice = f"To see {arm} misled, try group {first_miss}."
    st.markdown(f"Image A shows a **{true}**, and the foil is “{false}”. {choice}")
    panels = {}
    for lab, passes in zip(labs, right, strict=True):
        mark = {1: "✓ right", 0: "✗ misled"}.get(passes[group], "no score")
        title = f"{arm_label(lab.checkpoint.arm)}: {mark} (right overall: {percent(passes.mean())})"
        panels[title] = lab, ()
    show_attention(panels, group)
    st.caption(
        "For CATT this is the in-sample branch. The other branch attends to the dictionaries."
    )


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
