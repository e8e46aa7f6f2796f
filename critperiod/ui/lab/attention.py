"""The attention view: several models, or one before and after an edit, on the same scene."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from critperiod.charts.attention import attention_strip
from critperiod.charts.picture import Panels
from critperiod.charts.style import arm_styles
from critperiod.findings.provenance import provenance
from critperiod.probe.lab import Lab
from critperiod.spec.edit import Edit
from critperiod.spec.model import Site
from critperiod.ui import url
from critperiod.ui.figures import show_figure
from critperiod.ui.lab.origin import describe_edits, lab_key, lab_table
from critperiod.ui.loading import PASS_LIMIT, kept_for_visitor
from critperiod.ui.pickers import pick_word


def show_attention(panels: Mapping[str, tuple[Lab, Sequence[Edit]]], group: int) -> None:
    """`panels` gives a lab and its edits for each title; two stand side by side."""
    first, _ = next(iter(panels.values()))
    _, seed, step = first.checkpoint
    heads = min(len(lab.model.heads) for lab, _ in panels.values())
    with st.container(horizontal=True):
        cell = url.segments("Image and caption", "cell", ["Aa", "Ab", "Ba", "Bb"], show=" ".join)
        image, caption = "AB".index(cell[0]), "ab".index(cell[1])
        words = first.groups.captions(group)[caption]
        slot = pick_word("Word", words)
        head = url.segments("Head", "head", ["mean", *map(str, range(heads))])

    scene = (first.groups.a, first.groups.b)[image][group]
    styles, strips, rows = arm_styles(first.study.spec.arms), [], {}
    for title, (lab, edits) in panels.items():
        key = lab_key(lab), tuple(edits), group
        attention = kept_for_visitor(title, key, partial(_attention, lab, edits, group))
        by_head = [w[image, caption, slot] for s, w in attention.items() if s.branch == "in-sample"]
        layers = [w.mean(0) if head == "mean" else w[int(head)] for w in by_head]
        strips.append(attention_strip(title, styles[lab.checkpoint.arm].color, scene, layers))
        rows[title] = np.array(layers)

    def numbers() -> pd.DataFrame:
        tables = {
            title: lab_table(pd.DataFrame(rows[title]).add_prefix("cell_"), lab, edits)
            for title, (lab, edits) in panels.items()
        }
        table = pd.concat(tables, names=["panel", "layer"]).reset_index()
        return table.assign(group=group, cell=cell, word=words[slot], slot=slot, head=head)

    which = "the mean of the heads" if head == "mean" else f"head {head}"
    source = provenance(first.study, [seed], step, split=first.split, foil=first.foil)
    about = f"Where “{words[slot]}” in “{words}” looks, in percent, for {which}. Group {group}."
    if edited := next((edits for _, edits in panels.values() if edits), None):
        source += f" {describe_edits(edited)}"
    show_figure(Panels(strips, 2, gap=20), numbers, "attention", f"{about} {source}")


def _attention(lab: Lab, edits: Sequence[Edit], group: int) -> dict[Site, np.ndarray]:
    with PASS_LIMIT:
        return lab.inspect(edits, group).attention
