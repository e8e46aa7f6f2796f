"""One study's answer to whether causal attention resists a biased world."""

from collections.abc import Iterable

import pandas as pd
import streamlit as st

from critperiod.findings.bias import RARE_SCENES
from critperiod.findings.curves import trajectory_figure
from critperiod.findings.finding import table
from critperiod.findings.report import main_findings
from critperiod.store.study import Checkpoint, Study
from critperiod.ui.server.hosting import study_folders, sweep_folders
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import show_figure, show_finding
from critperiod.ui.shared.loading import load_sweep, readable_studies
from critperiod.ui.shared.page import as_is, link, say
from critperiod.ui.shared.study_menu import Requirement
from critperiod.ui.shared.turns import model_turn

CATT = Requirement(
    "finished run with CATT",
    lambda study: any(study.spec.model_of(run.arm).catt for run in study.runs),
)


def catt_studies(names: Iterable[str]) -> dict[str, Study]:
    """Those about a bias come first. One that is damaged is named and passed over."""
    studies = sorted(readable_studies(names), key=lambda study: study.spec.question != "bias")
    return {study.name: study for study in studies}


def catt_checkpoints(study: Study) -> list[Checkpoint]:
    return [each for each in study.checkpoints if study.spec.model_of(each.arm).catt]


def show_results(study: Study) -> None:
    spec, primary = study.spec, study.spec.primary
    show_finding(cached(main_findings, study)[0])
    rare = primary.split == "rare" and RARE_SCENES.get(primary.foil)
    say(
        f"In a rare scene, {rare}. " * bool(rare)
        + "The curves show whether the models were still learning when training stopped."
    )
    show_figure(*cached(trajectory_figure, study, primary.metric, primary.split, primary.foil))
    if st.toggle("Time an update on this machine"):
        st.markdown(cached(_costs, study))
    links, studies, sweeps = st.container(horizontal=True), study_folders(), sweep_folders()
    for name, remark in spec.related.items():
        if name in studies:
            with links:
                link("evidence", as_is(remark or name), study=name)
        elif name in sweeps:
            finding = cached(main_findings, load_sweep(name))[0]
            st.subheader(finding.title, anchor=False)
            show_finding(finding)


def _costs(study: Study) -> str:
    from critperiod.bench.speed import update_costs  # only now: torch loads slowly

    with model_turn():
        costs = update_costs(study.spec)
    first = next(iter(costs))
    rows = [(arm, f"{ms:.1f} ms", f"{ms / costs[first]:.1f}") for arm, ms in costs.items()]
    return table(
        pd.DataFrame(rows, columns=["arm", "one update, not compiled", f"against {first}"])
    )
