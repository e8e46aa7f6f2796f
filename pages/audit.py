"""Is a family of generated foils fair, and which shortcuts pass it?"""

from functools import partial

import streamlit as st

from critperiod.charts.foils import balance_chart, contact_sheet
from critperiod.findings.provenance import sourced
from critperiod.foils.families.audit import audit_family, audit_negatives
from critperiod.foils.families.report import judge_family
from critperiod.foils.families.shortcuts import PASSES_FROM
from critperiod.ui.foils.families import (
    FAMILY_NAMES,
    PLANTED_FAULTS,
    pick_family,
    show_checks,
    show_solvers,
)
from critperiod.ui.shared import url
from critperiod.ui.shared.figures import offer_files, show_figure
from critperiod.ui.shared.page import as_is, heading
from critperiod.ui.shared.pickers import pick_page, pick_study
from critperiod.ui.shared.study_menu import ANYTHING
from critperiod.ui.shared.terms import define

GROUPS_PER_PAGE = 12
SOURCES = {"family": "Test groups", "training": "Training foils"}

heading(
    "Audit a family",
    "Look at which shortcuts pass a family of foils: whatever they ignore, it does not test.",
)
study = pick_study(needs=ANYTHING)
spec = study.spec
planted_fault = None
with st.sidebar:
    # A model that talks trains on no foils.
    sources = {"family": SOURCES["family"]} if spec.task.talks else SOURCES
    if url.segments("Audit", "source", sources) == "family":
        split, family = pick_family(spec)
        audit = audit_family(spec.world, split, family)
        planted_fault = PLANTED_FAULTS.get(family)
        source = (
            f"Study {study.name}. {FAMILY_NAMES[family]}, {len(audit.groups):,} {split} groups."
        )
        with_provenance = partial(sourced, study=study, split=split, family=family)
    else:
        hint = "A stream is one source of training batches. Each has its own rule for foils."
        stream = url.select("Stream", "stream", list(spec.streams), show=str.capitalize, help=hint)
        seed = url.select("Seed", "seed", study.seeds or [0], help=define("seed"))
        audit = audit_negatives(study, seed, stream)
        source = (
            f"Study {study.name}, seed {seed}, the first {len(audit.groups):,} examples of stream "
            f"{stream}. Training shows image A alone."
        )
        with_provenance = partial(sourced, study=study, seed=seed, stream=stream)

finding = as_is(judge_family(audit))
st.info(
    f"**Broken on purpose.** {planted_fault} {finding}" if planted_fault else finding,
    icon=":material/search:",
)
show_checks(audit)
show_solvers(audit)
passing = (
    "of examples, with ties failing"
    if audit.one_sided
    else "of groups, by matching both images and both captions with no tie"
)
legend = (
    "A shortcut sees only what its name says; a conjunction is a color and shape pairing. Picking "
    f"has a chance level of 50%, with ties counting half. It passes at {PASSES_FROM:.0%} {passing}."
)
offer_files(None, with_provenance(audit.solvers), "shortcuts", f"{source} {legend}")

flagged = int(audit.flags.any(axis=1).sum())
with st.container(horizontal=True, vertical_alignment="bottom"):
    count = f"{flagged:,} flagged, shown first" if flagged else "none flagged"
    st.subheader(f"Examples: {count}", anchor=False)
    page = pick_page(len(audit.groups), GROUPS_PER_PAGE)
faults = {index: audit.faults(index) for index in audit.flagged_first[page]}
aside = ", position aside" if audit.groups.valid_by == "binding" else ""
caption = f"Caption a should be true of image A alone, and b of B{aside}."
cards = contact_sheet(audit.groups, faults)
show_figure(cards, lambda: with_provenance(audit.table()), "examples", f"{caption} {source}")

st.subheader("Balance", anchor=False)
caption = "A phrase marked ⚑ is clearly more common on one side than its split explains."
if audit.tilted_by_design:
    caption += " The gaps here are the split's own: it decides which image of a group is called A."
show_figure(
    balance_chart(audit.balance), with_provenance(audit.balance), "balance", f"{caption} {source}"
)
