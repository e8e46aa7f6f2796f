"""Is a family of generated foils fair, and which shortcuts pass it?"""

from functools import partial

import streamlit as st

from critperiod.charts.foils import balance_chart, contact_sheet, shortcuts_chart
from critperiod.charts.names import CHART_TITLES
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
from critperiod.ui.shared.figures import (
    intervals,
    lead_with,
    offer_files,
    show_drawing,
    show_figure,
)
from critperiod.ui.shared.page import heading
from critperiod.ui.shared.pickers import pick_page, pick_study
from critperiod.ui.shared.study_menu import ANYTHING
from critperiod.ui.shared.terms import define

GROUPS_PER_PAGE = 12
SOURCES = {"family": "Test puzzles", "training": "Training foils"}

heading(
    "Audit a family",
    "A family is one kind of foil. If a shortcut that ignores something passes its puzzles "
    "(groups), they do not test that thing.",
)
study = pick_study(needs=ANYTHING)
spec = study.spec
planted_fault = None
with st.sidebar:
    # A model that talks trains on no foils.
    sources = {"family": SOURCES["family"]} if spec.task.talks else SOURCES
    audits_family = url.segments("Audit", "source", sources) == "family"
with st.container(horizontal=True, wrap=False, width=560):
    if audits_family:
        split, family = pick_family(spec)
        audit = audit_family(spec.world, split, family)
        planted_fault = PLANTED_FAULTS.get(family)
        source = (
            f"Study “{study.name}”. {FAMILY_NAMES[family]}, {len(audit.groups):,} {split} puzzles."
        )
        with_provenance = partial(sourced, study=study, split=split, family=family)
    else:
        hint = "A stream is one source of training batches. Each has its own rule for foils."
        stream = url.select("Stream", "stream", list(spec.streams), show=str.capitalize, help=hint)
        seed = url.select("Seed", "seed", study.seeds or [0], help=define("seed"))
        audit = audit_negatives(study, seed, stream)
        source = (
            f"Study “{study.name}”, seed {seed}, the first {len(audit.groups):,} examples of "
            f"stream “{stream}”. Training shows picture A alone."
        )
        with_provenance = partial(sourced, study=study, seed=seed, stream=stream)

sentence, *notes = judge_family(audit)
lead_with(sentence, *([f"**Broken on purpose.** {planted_fault}"] if planted_fault else []), *notes)
metric = CHART_TITLES["one_sided"] if audit.one_sided else "Puzzles solved (group score)"
chart = shortcuts_chart(audit.solvers, metric)
passing = (
    "of examples, with ties failing"
    if audit.one_sided
    else "of puzzles, by matching both pictures and both captions with no tie"
)
caption = f"{source} A shortcut passes at {PASSES_FROM:.0%} {passing}."
bars, example = st.columns([2, 1], gap="large")
with bars:
    show_drawing(chart, "shortcuts", caption)
with example:
    first = audit.flagged_first[0]
    st.caption("One of these puzzles. Caption a should fit picture A alone, and b should fit B.")
    show_drawing(contact_sheet(audit.groups, {first: audit.faults(first)}), "example", "A puzzle")
offer_files(chart, with_provenance(audit.solvers), "shortcuts", caption)

st.subheader("Checks", anchor=False)
show_checks(audit)
with intervals():
    show_solvers(audit)
    st.caption(
        "A shortcut sees only what its name says; a conjunction is a color and shape pairing. "
        "Picking has a chance level of 50%, with ties counting half."
    )

flagged = int(audit.flags.any(axis=1).sum())
with st.container(horizontal=True, vertical_alignment="bottom"):
    count = f"{flagged:,} flagged, shown first" if flagged else "none flagged"
    st.subheader(f"Examples: {count}", anchor=False)
    page = pick_page(len(audit.groups), GROUPS_PER_PAGE)
faults = {index: audit.faults(index) for index in audit.flagged_first[page]}
aside = ", position aside" if audit.groups.valid_by == "binding" else ""
caption = f"Caption a should be true of picture A alone, and b of B{aside}."
cards = contact_sheet(audit.groups, faults)
show_figure(cards, lambda: with_provenance(audit.table()), "examples", f"{caption} {source}")

st.subheader("Balance", anchor=False)
caption = "A phrase marked ⚑ is clearly more common on one side than its split explains."
if audit.tilted_by_design:
    caption += (
        " The gaps here are on purpose: the split, such as held-out, says which picture is A."
    )
show_figure(
    balance_chart(audit.balance), with_provenance(audit.balance), "balance", f"{caption} {source}"
)
