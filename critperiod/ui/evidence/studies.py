"""The views of the Evidence page: one study's findings, its Fisher trace, and the paper's."""

from collections.abc import Hashable
from functools import partial

import streamlit as st

from critperiod.findings import curves
from critperiod.findings.by_setting import varies_onset
from critperiod.findings.comparison import plain_metric
from critperiod.findings.layers import LayerPeaks, fisher_note
from critperiod.findings.outcome import Outcome
from critperiod.findings.paper import TITLE, BesideThePaper
from critperiod.findings.report import main_findings, markdown
from critperiod.store.study import Study
from critperiod.ui.evidence.answer import introduce, show_figures_and_notes, show_notes
from critperiod.ui.server.hosting import for_visitor, study_folders
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import (
    cached_parts,
    intervals,
    lead_with,
    offer_files,
    show_details,
    show_dictionary_cost,
    show_figure,
    show_finding,
)
from critperiod.ui.shared.loading import load_study, readable_studies, study_version
from critperiod.ui.shared.page import download, link, say
from critperiod.ui.shared.pickers import pick_metric, pick_study
from critperiod.ui.shared.terms import new_definitions

_MOST_CURVES = 3  # more would hide the two that the headline is about


def show_study() -> Study:
    """Shows the findings of the study that the visitor picks, and returns that study."""
    study = pick_study(with_description=False)
    spec = study.spec
    with st.sidebar:
        download("This study as Markdown", partial(markdown, study), "report.md")
    metric = url.chosen("metric", study.outcomes, spec.primary.metric)
    first, *others = cached(main_findings, study, metric)
    introduce(spec.title or study.name, spec.description)
    assert isinstance(first, Outcome)  # a study's first finding
    notes = list(first.other_notes)
    why_no_verdict = [] if first.verdict.kind else [notes.pop(0)]
    lead_with(first.sentence, *first.caveats, *why_no_verdict)
    figures = cached_parts(first.figures)
    if first.compared.seeds and not varies_onset(spec):  # or its first figure is scores by onset
        drawn = first.compared.measure if len(spec.arms) <= _MOST_CURVES else first.told_curves
        figures = [cached(drawn.trajectories), *figures]
    with st.container(horizontal=True):
        link("trajectories", "Watch it happen", study=study.name, metric=first.compared.metric)
        if study.causal_results:
            link("mechanism", "Which layer makes the gap?", study=study.name)
    show_figures_and_notes(figures, notes)
    picker = partial(pick_metric, spec, study.outcomes, width=260)
    show_details(first, picker if spec.contrasts else None)
    for finding in others:
        st.subheader(finding.title, anchor=False)
        show_finding(finding)
    show_dictionary_cost(study)
    if spec.onset_of:
        _show_other_onsets(study)
    return study


def _show_other_onsets(study: Study) -> None:
    """Shows the other studies that move a block: a window stands out beside a flat curve."""
    for other in readable_studies():
        if varies_onset(other.spec) and other.name != study.name:
            st.subheader(f"For comparison: moving the {other.spec.onset_of} block", anchor=False)
            show_figure(*cached(curves.onset_figure, other, plain_metric(other.spec)))


def show_fisher() -> None:
    """Shows each layer's Fisher trace, or its distance from the initial weights."""
    study = pick_study()
    answer = st.container()
    titles = {"fisher": "Sensitivity (Fisher trace)", "distance": "Distance moved"}
    measure = url.segments("Measure", "measure", titles, label_visibility="collapsed")
    finding = cached(LayerPeaks, study, measure)
    with answer:
        lead_with(finding.sentence, *finding.notes)
    for figure in cached_parts(finding.figures):
        show_figure(*figure)
    show_notes(cached_parts(finding.details))
    if measure == "fisher":
        say(fisher_note(study))


def show_beside_paper() -> None:
    """Shows the paper's results in a table beside ours."""
    versions = tuple((folder, study_version(folder)) for folder in study_folders().values())
    finding = cached(_beside_paper, versions)
    if not finding.is_complete:  # a file that could not be read may be back
        finding = BesideThePaper(load_study)
    introduce(TITLE, "This paper asked whether it matters when a model gets its practice.")
    lead_with(finding.sentence)
    table = finding.rows.map(for_visitor)
    st.table(finding.answers, hide_index=True)
    claims = " ".join(finding.answers.iloc[:, 0])
    st.caption("Do our results agree? Only directions are compared.", help=new_definitions(claims))
    show_notes(finding.notes)
    with intervals():
        for figure in cached_parts(finding.detail_figures):
            show_figure(*figure)
        st.table(table.iloc[:, :3], hide_index=True)
        caption = "From the shipped studies, with all of their seeds."
        offer_files(None, table, "findings", caption)


def _beside_paper(_versions: Hashable) -> BesideThePaper:
    return BesideThePaper(load_study)
