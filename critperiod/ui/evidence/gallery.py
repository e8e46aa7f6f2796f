"""The gallery of the Evidence page: a small curve, a verdict and one line for each main study."""

from collections.abc import Sequence

import streamlit as st

from critperiod.charts.picture import Picture
from critperiod.charts.small_curves import small_curves
from critperiod.findings import curves
from critperiod.findings.finding import plain
from critperiod.findings.outcome import Outcome
from critperiod.findings.report import main_findings
from critperiod.store.study import Study
from critperiod.ui.server.hosting import study_folders, sweep_folders
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import show_figure, show_picture
from critperiod.ui.shared.loading import readable_studies
from critperiod.ui.shared.page import as_is, link, say, unlinked
from critperiod.ui.shared.pickers import pick_metric
from critperiod.ui.shared.study_menu import (
    USER_STUDIES,
    label_of,
    main_studies,
    main_study_of,
    shipped,
)

_COLUMNS = 3


def show_gallery() -> None:
    """Shows a card for each main study and for each of the user's own."""
    say("What each main study found. **Click a title** for its evidence.")
    _show_cards(readable_studies(main_studies()))
    own_studies, own_sweeps = (
        [name for name in folders if main_study_of(name) == USER_STUDIES]
        for folders in (study_folders(), sweep_folders())
    )
    if own_studies or own_sweeps:
        st.subheader(USER_STUDIES, anchor=False)
        _show_cards(readable_studies(own_studies))
        for name in own_sweeps:
            link("evidence", f"The map of {as_is(name)}", view="map", sweep=name)
    if url.toggle("Show every study's gaps, with intervals", "gaps", bool(url.read("metric"))):
        _show_every_contrast()


def _show_cards(studies: Sequence[Study]) -> None:
    for start in range(0, len(studies), _COLUMNS):
        row = studies[start : start + _COLUMNS]
        for column, study in zip(st.columns(_COLUMNS), row, strict=False):
            with column.container(border=True, gap="xsmall", height="stretch"):
                _show_card(study)


def _show_card(study: Study) -> None:
    outcome = cached(main_findings, study, study.spec.primary.metric)[0]
    assert isinstance(outcome, Outcome)  # a study's first finding
    link("evidence", f"**{as_is(label_of(study.name, study.spec.title))}**", study=study.name)
    if outcome.compared.seeds:
        show_picture(cached(_draw_curves, outcome), outcome.compared.caption)
    say(unlinked(outcome.sentence))
    if not outcome.verdict.kind:
        st.caption("No verdict on the order of training", help=as_is(plain(outcome.verdict.reason)))
    _offer_variants(study.name)


def _draw_curves(outcome: Outcome) -> Picture:
    """Draws the mean curves of the arms that a study's headline is about."""
    spec, measure = outcome.study.spec, outcome.told_curves
    means = measure.values.groupby(["arm", "step"], sort=False)["value"].mean().reset_index()
    return small_curves(means, list(spec.arms), spec.readings, measure.title)


def _offer_variants(main: str) -> None:
    """Shows a button that lists a main study's variants, if it has any."""
    variants = {
        name: listing.label for name, listing in shipped().items() if name != listing.main == main
    }
    if not variants:
        return
    with st.popover("Variants", type="tertiary"):
        for name, label in variants.items():
            if name in sweep_folders():
                link("evidence", as_is(label), view="map", sweep=name)
            else:
                link("evidence", as_is(label), study=name)


def _show_every_contrast() -> None:
    compared = [study for study in readable_studies() if study.spec.contrasts]
    if not compared:
        return
    st.markdown("Only a study's primary result was declared beforehand.")
    outcomes = list(dict.fromkeys(name for study in compared for name in study.outcomes))
    metric = pick_metric(compared[0].spec, outcomes, "margin", width=260)
    measuring = tuple(study for study in compared if metric in study.outcomes)
    show_figure(*cached(curves.contrast_figure, measuring, metric))
