"""Choosing any family of groups, broken ones included, and showing its audit."""

import pandas as pd
import streamlit as st

from critperiod.analysis.notation import percent
from critperiod.foils.families.audit import FamilyAudit
from critperiod.foils.families.sets import FAMILIES, AnyFamily, foils_in, splits_of
from critperiod.foils.families.shortcuts import BLIND
from critperiod.spec.study import StudySpec
from critperiod.spec.vocabulary import Split
from critperiod.ui.shared.page import as_is
from critperiod.ui.shared.pickers import pick_among
from critperiod.ui.shared.terms import FOIL_NAMES

FAMILY_NAMES = FOIL_NAMES | {
    "also-true": "Broken: also true",
    "other-words": "Broken: not the same words",
    "frequency": "Broken: frequency",
}
# What is wrong with each broken family.
PLANTED_FAULTS = {
    "also-true": "The relation is changed, but every third picture A lies on a diagonal.",
    "other-words": "These claim to be color swaps, but half of them bring in a new color.",
    "frequency": "Captions mostly give a shape its usual color, so the odder text is the foil.",
}


def pick_family(spec: StudySpec) -> tuple[Split, AnyFamily]:
    """Shows the pickers for a split and a family, which offer only splits that have groups."""

    def splits_for(family: AnyFamily) -> list[Split]:
        cases = spec.world.cases
        foils = foils_in(family)
        return [split for split in splits_of(spec) if all(cases(foil, split) for foil in foils)]

    return pick_among(spec, splits_for, {family: FAMILY_NAMES[family] for family in FAMILIES})


def show_checks(audit: FamilyAudit) -> None:
    """Shows a card for each check, with whether it passed and what it found."""
    for column, check in zip(st.columns(len(audit.checks)), audit.checks, strict=True):
        mark = ":green[:material/check_circle:]" if check.passed else ":red[:material/cancel:]"
        with column.container(border=True, height="stretch", gap=None):
            st.markdown(f"{mark} **{as_is(check.name)}**")
            st.caption(as_is(f"{'Yes' if check.passed else 'No'}: {check.finding}."))


def show_solvers(audit: FamilyAudit) -> None:
    """Shows a table of the shortcuts, and whether each passes the family."""
    solvers = audit.solvers
    shares = {"picks_caption": "Picks the caption"}
    if not audit.one_sided:
        shares |= {"picks_image": "Picks the picture", "group": "Group score"}
    table = solvers[list(shares)].map(percent).rename(columns=shares)
    # A split can tilt only a solver that learns what is usual on each side.
    tilted = [solver.name for solver in BLIND if audit.tilted_by_design]

    def result(name: str, without: str, passes: bool, beats_chance: bool) -> str:
        if passes:
            return f":red[**⚑ Passes**] without {without}"
        why = (
            "; these puzzles tilt its picks on purpose"
            if name in tilted
            else ", but picks far from chance"
        )
        return f"Does not pass{why if beats_chance else ''}"

    facts = solvers[["solver", "without", "passes", "beats_chance"]].to_numpy()
    table["Result"] = [result(*row) for row in facts]
    names = solvers["solver"].str.replace("Image", "Picture").rename("Shortcut")
    st.table(pd.concat([names, table], axis=1), hide_index=True)
