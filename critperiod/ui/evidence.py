"""The views of the Evidence page: one study's finding, all of them, and the paper's."""

import streamlit as st

from critperiod.analysis.recovery import timed_from
from critperiod.findings import figures
from critperiod.findings.bars import headline_figure
from critperiod.findings.comparison import Headline, plain_metric
from critperiod.findings.findings import agreement, findings
from critperiod.findings.gaps import primary_text
from critperiod.findings.headlines import headline
from critperiod.findings.markdown import (
    FISHER_NOTE,
    markdown,
    means_table,
    records_text,
    recovery_text,
)
from critperiod.findings.verdicts import verdict_text
from critperiod.store.study import Study
from critperiod.ui import url
from critperiod.ui.figures import offer_files, show_figure
from critperiod.ui.finding import intervals, lead_with
from critperiod.ui.hosting import for_visitor
from critperiod.ui.loading import cached, load_study, readable_studies
from critperiod.ui.page import as_is, link, say
from critperiod.ui.pickers import pick_metric, pick_study
from critperiod.ui.shelf import RUNS, shelf
from critperiod.ui.terms import new_definitions


def show_finding() -> None:
    study = pick_study(described=False)
    spec = study.spec
    st.sidebar.download_button(
        "This study as Markdown", lambda: markdown(study), "report.md", icon=":material/download:"
    )
    lead_with(cached(headline, study))
    if spec.onset_of:
        _show_onsets(study, url.chosen("metric", spec.outcomes, plain_metric(spec)))
    else:
        show_figure(*cached(headline_figure, study))
    if spec.description:
        say(f"**{as_is(spec.title or study.name)}**  \n{as_is(spec.description)}")
    link("trajectories", "Watch it happen", study=study.name)
    with intervals():
        _show_numbers(study)


def _show_numbers(study: Study) -> None:
    spec = study.spec
    if spec.contrasts:
        st.markdown(f"{cached(verdict_text, study)}\n\n{cached(primary_text, study)}")
        metric = pick_metric(spec, plain_metric(spec) if spec.onset_of else "", width=260)
        show_figure(*cached(figures.contrast_figure, (study,), metric))
    if spec.talks:
        st.markdown(cached(records_text, study))
    if timed_from(spec):
        st.markdown(f"**How soon each arm recovers.** {cached(recovery_text, study)}")
    st.markdown(
        f"**What each arm can do.** Mean margin / text score on {spec.primary.split} groups, by "
        f"kind of foil.\n\n{cached(means_table, study)}"
    )


def _show_onsets(study: Study, metric: str) -> None:
    """Beside the other studies that move a block: a window shows by contrast with none."""
    others = (s for s in readable_studies() if s.spec.onset_of and s.name != study.name)
    columns = st.container(key="halves").columns(2, gap="large")
    for index, each in enumerate(s for s in (study, *others) if metric in s.spec.outcomes):
        with columns[index % 2]:
            title = f"Moving the {each.spec.onset_of} block"
            st.markdown(f"**{title}**{', for comparison' * bool(index)}")
            show_figure(*cached(figures.onset_figure, each, metric))


def show_all() -> None:
    studies = {study.name: study for study in readable_studies()}
    for question, labels in shelf(RUNS).items():
        st.subheader(question, anchor=False)
        for name in filter(studies.__contains__, labels):
            with st.container(gap="xxsmall"):
                link("evidence", as_is(labels[name]), study=name)
                say(str(cached(headline, studies[name])))
    if compared := [study for study in studies.values() if study.spec.contrasts]:
        with intervals("Every contrast, with its interval"):
            st.markdown("Only a study's primary result was declared beforehand.")
            fullest = max((study.spec for study in compared), key=lambda spec: len(spec.outcomes))
            metric = pick_metric(fullest, "margin", width=260)
            measuring = tuple(study for study in compared if metric in study.spec.outcomes)
            show_figure(*cached(figures.contrast_figure, measuring, metric))


def show_fisher() -> None:
    study = pick_study()
    say(FISHER_NOTE)
    titles = {"fisher": "Fisher trace", "distance": "Distance from the initial weights"}
    measure = url.segments("Measure", "measure", titles)
    show_figure(*cached(figures.layer_figure, study, measure))


def show_beside_paper() -> None:
    table = findings(load_study).map(for_visitor)
    caveat = "Where the recipe was chosen for a finding, agreeing with it is no evidence."
    lead_with(Headline(agreement(table), (caveat,)))
    theirs, ours = table.columns[:2]
    st.table(table.drop(columns=ours), hide_index=True)
    st.caption("Only directions are compared.", help=new_definitions(" ".join(table[theirs])))
    with intervals():
        show_figure(*figures.published_figure())
        st.table(table[[theirs, ours]], hide_index=True)
        caption = "From the shipped paper studies, with all of their seeds."
        offer_files(None, table, "findings", caption)
