"""The views of the Evidence page: one study's findings, all of them, a sweep's, and the paper's."""

from functools import partial
from typing import cast

import streamlit as st

from critperiod.charts.style import Chart
from critperiod.errors import CritperiodError
from critperiod.findings import curves
from critperiod.findings.by_setting import varies_onset
from critperiod.findings.catt import CattClaims, StudyLoader
from critperiod.findings.comparison import plain_metric
from critperiod.findings.curves import trajectory_figure
from critperiod.findings.paper import BesideThePaper
from critperiod.findings.report import main_findings, markdown
from critperiod.findings.sweep import VerdictMap, cell_verdict
from critperiod.spec.study import QUESTIONS
from critperiod.spec.typed import format_value
from critperiod.store.study import Study
from critperiod.store.sweeps import Sweep, SweepCell, read_index
from critperiod.ui.server.hosting import for_visitor, sweep_folders
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached, memoized
from critperiod.ui.shared.figures import (
    cached_parts,
    intervals,
    lead_with,
    offer_files,
    show_clickable,
    show_figure,
    show_finding,
)
from critperiod.ui.shared.loading import load_study, load_sweep, readable_studies
from critperiod.ui.shared.page import as_is, download, errors_shown, link, say
from critperiod.ui.shared.pickers import pick_metric, pick_study
from critperiod.ui.shared.study_menu import MENU, RUNS, label_of, question_of, shipped, study_menu
from critperiod.ui.shared.terms import FOIL_HELP, FOIL_NAMES, new_definitions


def show_study() -> Study:
    study = pick_study(described=False)
    spec = study.spec
    with st.sidebar:
        download("This study as Markdown", partial(markdown, study), "report.md")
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
        if varies_onset(other.spec) and other.name != study.name:
            st.subheader(f"For comparison: moving the {other.spec.onset_of} block", anchor=False)
            show_figure(*cached(curves.onset_figure, other, plain_metric(other.spec)))
    return study


def show_all() -> None:
    studies, labels = {study.name: study for study in readable_studies()}, study_menu(RUNS)
    for question in MENU:
        names = [name for name in labels.get(question, ()) if name in studies]
        sweeps = [name for name in sweep_folders() if question_of(name) == question]
        if names or sweeps:
            st.subheader(question, anchor=False)
        if question == QUESTIONS["bias"]:
            _show_catt_claims({name: labels[question][name] for name in names})
        else:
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


def _show_catt_claims(labels: dict[str, str]) -> None:
    """One table sums up the studies of bias, so each gets only a link."""
    with st.container(gap="xxsmall"), errors_shown():
        link("catt", CattClaims.title)
        say(cached(CattClaims, StudyLoader(load_study, load_sweep)).sentence)
    with st.container(horizontal=True):
        for name, label in labels.items():
            link("evidence", as_is(label), study=name)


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


def pick_sweep() -> Sweep | None:
    """In the sidebar."""
    if not (names := list(sweep_folders())):
        return None
    with st.sidebar:
        resets = ["cell", "reading", "foil"]
        sweep = load_sweep(url.select("Sweep", "sweep", names, _widest(), resets=resets))
        st.caption(as_is(sweep.spec.study.description or sweep.spec.study.title))
    return sweep


@memoized(size=1)
def _widest() -> str | None:
    """The first shipped sweep with the most axes, which makes the best map."""
    folders = {name: folder for name, folder in sweep_folders().items() if name in shipped()}
    return max(folders, key=lambda name: len(read_index(folders[name]).spec.axes), default=None)


def show_sweep(sweep: Sweep) -> None:
    base, cells = sweep.spec.study, {cell.name: cell for cell in sweep.cells}
    with st.sidebar:
        readings = {name: f"End of {name}" for name in base.readings}
        reading = url.select("Gap", "reading", readings, base.primary.reading)
        foils = {foil: FOIL_NAMES[foil] for foil in base.evaluation.foils}
        foil = url.select("Foils", "foil", foils, base.primary.foil, help=FOIL_HELP)
        labels = {
            name: " × ".join(map(format_value, cells[name].values.values())) for name in cells
        }
        cell = cells[url.select("Cell", "cell", labels)]
        download("This sweep as Markdown", partial(markdown, sweep), "report.md")

    *others, found = cached(main_findings, sweep)
    assert isinstance(found, VerdictMap)  # a sweep's last finding
    for finding in others:
        show_finding(finding)
    lead_with(found.sentence, *found.notes)
    say("Each cell is a whole study. **Click a cell** to see its curves.")
    left, right = st.container(key="halves").columns(2, gap="large")
    with left:
        _show_clickable(found, reading, foil, cell)
    with right:
        st.markdown(f"**The cell with {as_is(cell.spec.title)}**")
        _show_curves(cell, foil)
    _show_verdict(cell)
    with st.expander("Every cell as a table"):
        st.markdown("\n\n".join(cached_parts(found.details)))


def _show_clickable(found: VerdictMap, reading: str, foil: str, chosen: SweepCell) -> None:
    figure = cached(found.figure, reading, foil)
    framed = cast(Chart, cached(found.figure, reading, foil, chosen.name).chart)
    show_clickable(framed, "map", figure.caption, lambda mark: url.write(cell=mark["cell"]))
    offer_files(*figure)


def _show_curves(cell: SweepCell, foil: str) -> None:
    study = cell.study
    if not (study and study.runs):
        st.info("No run of this cell has finished.")
    elif foil not in study.spec.evaluation.foils:
        st.info(f"This cell was not scored on {foil} foils.")
    else:
        shown = study.spec.share_metric, study.spec.primary.split, foil
        show_figure(*cached(trajectory_figure, study, *shown, True))


def _show_verdict(cell: SweepCell) -> None:
    with st.container(border=True):
        if cell.study and cell.state == "finished":
            finding = cached(main_findings, cell.study)[0]
            lead_with(finding.sentence, *finding.notes)
            intervals().markdown("\n\n".join(cached_parts(finding.details)))
        else:
            st.markdown(f"**No verdict.** {as_is(cell_verdict(cell).reason)}")
        if cell.study and cell.study.runs:
            with st.container(horizontal=True):
                link("trajectories", "This cell's trajectories", study=cell.study.name)
                link("evidence", "Its contrasts", study=cell.study.name)
