"""The views of the Evidence page: one study's findings, all of them, and the paper's."""

from functools import partial

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.findings import curves
from critperiod.findings.by_setting import varies_onset
from critperiod.findings.catt import CattClaims, StudyLoader
from critperiod.findings.comparison import plain_metric
from critperiod.findings.paper import BesideThePaper
from critperiod.findings.report import main_findings, markdown
from critperiod.store.study import Study
from critperiod.ui.server.hosting import for_visitor, sweep_folders
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import (
    intervals,
    lead_with,
    offer_files,
    show_figure,
    show_finding,
)
from critperiod.ui.shared.loading import load_study, load_sweep, readable_studies
from critperiod.ui.shared.page import as_is, download, errors_shown, link, say
from critperiod.ui.shared.pickers import pick_metric, pick_study
from critperiod.ui.shared.study_menu import (
    RUNS,
    heading_of,
    label_of,
    main_study_of,
    study_menu,
)
from critperiod.ui.shared.terms import new_definitions


def show_study() -> Study:
    """Shows the findings of the study that the visitor picks, and returns that study."""
    study = pick_study(with_description=False)
    spec = study.spec
    with st.sidebar:
        download("This study as Markdown", partial(markdown, study), "report.md")
    metric = url.chosen("metric", study.outcomes, spec.primary.metric)
    first, *others = cached(main_findings, study, metric)
    picker = partial(pick_metric, spec, study.outcomes, width=260)
    show_finding(first, picker if spec.contrasts else None)
    if spec.description:
        say(f"**{as_is(spec.title or study.name)}**  \n{as_is(spec.description)}")
    with st.container(horizontal=True):
        link("trajectories", "Watch it happen", study=study.name)
        if study.causal_results:
            link("mechanism", "Its causal test", study=study.name)
    for finding in others:
        st.subheader(finding.title, anchor=False)
        show_finding(finding)
    if spec.onset_of:
        _show_other_onsets(study)
    return study


def _show_other_onsets(study: Study) -> None:
    """Shows the other studies that move a block: a window stands out beside a flat curve."""
    for other in readable_studies():
        if varies_onset(other.spec) and other.name != study.name:
            st.subheader(f"For comparison: moving the {other.spec.onset_of} block", anchor=False)
            show_figure(*cached(curves.onset_figure, other, plain_metric(other.spec)))


def show_all() -> None:
    """Shows every study's and sweep's finding in a few sentences, grouped by question."""
    studies = {study.name: study for study in readable_studies()}
    labels = study_menu(RUNS)
    for question in labels:
        names = [name for name in labels.get(question, ()) if name in studies]
        sweeps = [name for name in sweep_folders() if main_study_of(name) == question]
        if names or sweeps:
            st.subheader(heading_of(question), anchor=False)
        if question in studies and studies[question].spec.question == "bias":
            _summarize_catt({name: labels[question][name] for name in names})
        else:
            for name in names:
                with st.container(gap="xxsmall"):
                    link("evidence", as_is(labels[question][name]), study=name)
                    say(" ".join(map(str, cached(main_findings, studies[name]))))
        for name in sweeps:
            _summarize_sweep(name)
    if compared := [study for study in studies.values() if study.spec.contrasts]:
        with intervals("Every contrast, with its interval"):
            st.markdown("Only a study's primary result was declared beforehand.")
            outcomes = list(dict.fromkeys(name for study in compared for name in study.outcomes))
            metric = pick_metric(compared[0].spec, outcomes, "margin", width=260)
            measuring = tuple(study for study in compared if metric in study.outcomes)
            show_figure(*cached(curves.contrast_figure, measuring, metric))


def _summarize_catt(labels: dict[str, str]) -> None:
    """Sums up all studies of bias in one sentence, and links to each."""
    with st.container(gap="xxsmall"), errors_shown():
        link("catt", CattClaims.title)
        say(cached(CattClaims, StudyLoader(load_study, load_sweep)).sentence)
    with st.container(horizontal=True):
        for name, label in labels.items():
            link("evidence", as_is(label), study=name)


def _summarize_sweep(name: str) -> None:
    try:
        sweep = load_sweep(name)
    except CritperiodError as error:
        st.warning(as_is(for_visitor(error)))
        return
    with st.container(gap="xxsmall"):
        link("evidence", as_is(label_of(name, sweep.spec.study.title)), view="map", sweep=name)
        say(str(cached(main_findings, sweep)[0]))


def show_fisher() -> None:
    """Shows each layer's Fisher trace, or its distance from the initial weights."""
    study = pick_study()
    say(curves.fisher_note(study))
    titles = {"fisher": "Fisher trace", "distance": "Distance from the initial weights"}
    measure = url.segments("Measure", "measure", titles)
    show_figure(*cached(curves.layer_figure, study, measure))


def show_beside_paper() -> None:
    """Shows the paper's results in a table beside ours."""
    finding = BesideThePaper(load_study)
    lead_with(finding.sentence, *finding.notes)
    table = finding.rows.map(for_visitor)
    paper_column, our_column = table.columns[:2]
    st.table(table.drop(columns=our_column), hide_index=True)
    st.caption("Only directions are compared.", help=new_definitions(" ".join(table[paper_column])))
    with intervals():
        for figure in finding.detail_figures():
            show_figure(*figure)
        st.table(table[[paper_column, our_column]], hide_index=True)
        caption = "From the shipped paper studies, with all of their seeds."
        offer_files(None, table, "findings", caption)
