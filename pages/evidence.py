"""A study's verdict, the numbers behind it, and how they stand beside the paper's."""

import streamlit as st

from critperiod.analysis.recovery import timed_from
from critperiod.report import figures
from critperiod.report.findings import findings
from critperiod.report.markdown import FISHER_NOTE, markdown, means_table, recovery_text
from critperiod.report.paper import LIMITS, is_papers_design
from critperiod.report.verdicts import verdict_text
from critperiod.store.study import Study
from critperiod.ui import url
from critperiod.ui.figures import offer_files, show_figure
from critperiod.ui.loading import cached, load_study, readable_studies
from critperiod.ui.page import heading
from critperiod.ui.pickers import pick_metric, pick_study
from critperiod.ui.sweeps import pick_sweep, show_sweep

VIEWS = {
    "verdict": "Verdict",
    "all": "Every contrast",
    "map": "Sweep maps",
    "onsets": "Onsets",
    "fisher": "Fisher trace",
    "paper": "Beside the paper",
}


def measuring(metric: str) -> list[Study]:
    return [study for study in readable_studies() if metric in study.spec.outcomes]


def show_study(view: str) -> None:
    study = pick_study()
    with st.sidebar:
        metric = pick_metric(study.spec)
        st.download_button(
            "This study as Markdown",
            lambda: markdown(study),
            "report.md",
            icon=":material/download:",
        )

    if view == "verdict":
        with st.container(border=True):
            st.markdown(cached(verdict_text, study))
        if timed_from(study.spec):
            st.subheader("How soon each arm recovers", anchor=False)
            st.markdown(cached(recovery_text, study))
        if study.spec.contrasts:
            show_figure(*cached(figures.contrast_figure, (study,), metric))
        if is_papers_design(study):
            show_figure(*figures.published_figure())
        st.subheader("What each arm can do", anchor=False)
        st.markdown(
            f"Mean margin / text score on {study.spec.primary.split} groups, by kind of foil."
        )
        st.markdown(cached(means_table, study))
    elif view == "all":
        st.markdown(
            "Only a study's primary result was declared beforehand. The rest are uncorrected."
        )
        show_figure(*figures.published_figure())
        if compared := tuple(each for each in measuring(metric) if each.spec.contrasts):
            show_figure(*cached(figures.contrast_figure, compared, metric))
    elif view == "onsets":
        st.markdown("If there is a sensitive window, the outcome depends on when a block starts.")
        columns = st.columns(2, gap="large")
        for index, moved in enumerate(each for each in measuring(metric) if each.spec.onset_of):
            with columns[index % 2]:
                st.subheader(f"Moving the {moved.spec.onset_of} block", anchor=False)
                show_figure(*cached(figures.onset_figure, moved, metric))
    elif view == "fisher":
        st.markdown(FISHER_NOTE)
        titles = {"fisher": "Fisher trace", "distance": "Distance from the initial weights"}
        measure = url.segments("Measure", "measure", titles)
        show_figure(*cached(figures.layer_figure, study, measure))
    else:
        st.markdown("Where the recipe was chosen for a finding, agreeing with it is no evidence.")
        table = findings(load_study)
        st.table(table, hide_index=True)
        offer_files(
            None, table, "findings", "From the shipped paper studies, with all of their seeds."
        )


heading(
    "Evidence",
    "Start with the verdict, then check it: a gap counts only where its 95% interval stays clear "
    "of 0, which is the same as p < 0.05.",
)
if (view := url.view(VIEWS)) != "map":
    show_study(view)
elif sweep := pick_sweep():
    show_sweep(sweep)
else:
    st.info("There are no sweeps yet. The Train page starts one.")

st.subheader("What this cannot claim", anchor=False)
st.markdown("\n".join(f"- {limit}" for limit in LIMITS))
