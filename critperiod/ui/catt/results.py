"""One study's answer to whether causal attention resists a biased world."""

from collections.abc import Iterable

import pandas as pd
import streamlit as st

from critperiod.findings.bias import RARE_SCENES
from critperiod.findings.curves import trajectory_figure
from critperiod.findings.dictionaries import has_catt
from critperiod.findings.finding import table
from critperiod.findings.report import main_findings
from critperiod.store.study import Checkpoint, Study
from critperiod.ui.server.hosting import study_folders, sweep_folders
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import show_dictionary_cost, show_figure, show_finding
from critperiod.ui.shared.loading import load_sweep, readable_studies
from critperiod.ui.shared.page import as_is, link, say
from critperiod.ui.shared.study_menu import Requirement
from critperiod.ui.shared.turns import model_turn

CATT = Requirement("finished run with CATT", has_catt)


def catt_studies(names: Iterable[str]) -> dict[str, Study]:
    """Loads the named studies, those about a bias first. Warns of a damaged one."""
    studies = sorted(readable_studies(names), key=lambda study: study.spec.question != "bias")
    return {study.name: study for study in studies}


def catt_checkpoints(study: Study) -> list[Checkpoint]:
    """Returns the stored checkpoints of the arms that have CATT."""
    return [each for each in study.checkpoints if study.spec.model_of(each.arm).catt]


def show_results(study: Study) -> None:
    """Shows a study's finding, its curves and what relates to it."""
    primary = study.spec.primary
    show_finding(cached(main_findings, study)[0])
    introduction = "The curves show whether the models were still learning when training stopped."
    if primary.split == "rare" and primary.foil in RARE_SCENES:
        introduction = f"In a rare scene, {RARE_SCENES[primary.foil]}. {introduction}"
    say(introduction)
    show_figure(*cached(trajectory_figure, study, primary.metric, primary.split, primary.foil))
    if st.toggle("Time an update on this machine"):
        st.markdown(cached(_update_times, study))
    show_dictionary_cost(study)
    _show_related(study)


def _show_related(study: Study) -> None:
    """Links to the study's related studies, and shows the findings of its related sweeps."""
    links = st.container(horizontal=True)
    studies, sweeps = study_folders(), sweep_folders()
    for name, remark in study.spec.related.items():
        if name in studies:
            with links:
                link("evidence", as_is(remark or name), study=name)
        elif name in sweeps:
            finding = cached(main_findings, load_sweep(name))[0]
            st.subheader(finding.title, anchor=False)
            show_finding(finding, prefix=f"{name}-")


def _update_times(study: Study) -> str:
    """Times one update of each arm, and returns the times as a Markdown table."""
    from critperiod.bench.speed import update_costs  # only now: torch loads slowly

    with model_turn():
        costs = update_costs(study.spec)
    first = next(iter(costs))
    rows = [(arm, f"{ms:.1f} ms", f"{ms / costs[first]:.1f}") for arm, ms in costs.items()]
    return table(
        pd.DataFrame(rows, columns=["model", "one update, not compiled", f"against {first}"])
    )
