"""The views of the Evidence page: one study's findings, all of them, and the paper's."""

from functools import partial

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.findings import curves
from critperiod.findings.comparison import plain_metric
from critperiod.findings.paper import BesideThePaper
from critperiod.findings.report import main_findings, markdown
from critperiod.store.study import Study
from critperiod.ui import url
from critperiod.ui.figures import offer_files, show_figure
from critperiod.ui.finding import intervals, lead_with, show_finding
from critperiod.ui.hosting import for_visitor, sweep_folders
from critperiod.ui.loading import cached, load_study, load_sweep, readable_studies
from critperiod.ui.page import as_is, link, say
from critperiod.ui.pickers import pick_metric, pick_study
from critperiod.ui.shelf import QUESTIONS, RUNS, YOURS, label_of, question_of, shelf
from critperiod.ui.terms import new_definitions


def show_study() -> Study:
    study = pick_study(described=False)
    spec = study.spec
    st.sidebar.download_button(
        "This study as Markdown", lambda: markdown(study), "report.md", icon=":material/download:"
    )
    metric = url.chosen("metric", study.outcomes, spec.primary.metric)
    first, *others = cached(main_findings, study, metric)
    picker = partial(pick_metric, spec, study.outcomes, width=260)
    show_finding(first, picker if spec.contrasts else tuple)
    if spec.description:
        say(f"**{as_is(spec.title or study.name)}**  \n{as_is(spec.description)}")
    with st.container(horizontal=True):
        link("trajectories", "Watch it happen", study=study.name)
        if study.causal_results:
            link("mechanism", "Its causal test", study=study.name)
    for finding in others:
        st.subheader(finding.title, anchor=False)
        show_finding(finding)
    # A window shows by contrast with a block whose timing does not matter.
    for other in readable_studies() if spec.onset_of else ():
        if other.spec.onset_of and other.name != study.name:
            st.subheader(f"For comparison: moving the {other.spec.onset_of} block", anchor=False)
            show_figure(*cached(curves.onset_figure, other, plain_metric(other.spec)))
    return study


def show_all() -> None:
    studies, labels = {study.name: study for study in readable_studies()}, shelf(RUNS)
    for question in (*QUESTIONS, YOURS):
        names = [name for name in labels.get(question, ()) if name in studies]
        sweeps = [name for name in sweep_folders() if question_of(name) == question]
        if names or sweeps:
            st.subheader(question, anchor=False)
        for name in names:
            with st.container(gap="xxsmall"):
                link("evidence", as_is(labels[question][name]), study=name)
                say(" ".join(map(str, cached(main_findings, studies[name]))))
        for name in sweeps:
            _show_sweep(name)
    if compared := [study for study in studies.values() if study.spec.contrasts]:
        with intervals("Every contrast, with its interval"):
            st.markdown("Only a study's primary result was declared beforehand.")
            outcomes = list(dict.fromkeys(m for study in compared for m in study.outcomes))
            metric = pick_metric(compared[0].spec, outcomes, "margin", width=260)
            measuring = tuple(study for study in compared if metric in study.outcomes)
            show_figure(*cached(curves.contrast_figure, measuring, metric))


def _show_sweep(name: str) -> None:
    try:
        sweep = load_sweep(name)
    except CritperiodError as error:
        st.warning(as_is(for_visitor(error)))
        return
    with st.container(gap="xxsmall"):
        link("evidence", as_is(label_of(name, sweep.spec.study.title)), view="map", sweep=name)
        say(str(cached(main_findings, sweep)[0]))


def show_fisher() -> None:
    study = pick_study()
    say(curves.fisher_note(study))
    titles = {"fisher": "Fisher trace", "distance": "Distance from the initial weights"}
    measure = url.segments("Measure", "measure", titles)
    show_figure(*cached(curves.layer_figure, study, measure))


def show_beside_paper() -> None:
    finding = BesideThePaper(load_study)
    lead_with(finding.sentence, *finding.notes)
    table = finding.rows.map(for_visitor)
    theirs, ours = table.columns[:2]
    st.table(table.drop(columns=ours), hide_index=True)
    st.caption("Only directions are compared.", help=new_definitions(" ".join(table[theirs])))
    with intervals():
        for figure in finding.detail_figures():
            show_figure(*figure)
        st.table(table[[theirs, ours]], hide_index=True)
        caption = "From the shipped paper studies, with all of their seeds."
        offer_files(None, table, "findings", caption)
