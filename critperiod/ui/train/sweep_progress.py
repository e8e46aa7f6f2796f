"""One of the user's sweeps as it trains: its state, and its map so far."""

import streamlit as st

from critperiod.findings.sweep import VerdictMap
from critperiod.spec.sweep import SweepSpec
from critperiod.store.catalog import sweep_folders
from critperiod.store.sweeps import Sweep
from critperiod.training.jobs import Job, current_job
from critperiod.ui.figures import show_figure
from critperiod.ui.finding import parts
from critperiod.ui.loading import cached, load_sweep
from critperiod.ui.page import errors_shown, link
from critperiod.ui.train import actions
from critperiod.ui.train.controls import chosen_device
from critperiod.ui.train.status import IN_PART, REFRESH_SECONDS, is_under_way, show_status


def is_sweep(name: str) -> bool:
    return name in sweep_folders() or bool((job := current_job(name)) and job.sweep)


def show_sweep_training(name: str) -> None:
    """It redraws itself for as long as the sweep trains."""
    polling = is_under_way(name, current_job(name))

    @st.fragment(run_every=REFRESH_SECONDS if polling else None)
    def panel() -> None:
        with errors_shown():
            job = current_job(name)
            sweep = load_sweep(name) if name in sweep_folders() else None
            spec = sweep.spec if sweep else job and job.sweep
            if is_under_way(name, job) != polling or not spec:
                st.rerun()
            _show_state(name, spec, job, sweep)
            if sweep:
                _show_map(sweep)

    panel()


def _show_state(name: str, spec: SweepSpec, job: Job | None, sweep: Sweep | None) -> None:
    cells = sweep.cells if sweep else []
    total = sum(cell.updates for cell in ([c.spec for c in cells] or spec.cells()))
    done = sum(cell.saved_updates() for cell in cells)
    failed = any(cell.error and cell.spec.study for cell in cells)
    short = IN_PART if job else "interrupted"
    state = "failed" if failed else "finished" if done == total else short
    if show_status(name, job, done, total, state):
        queued = job and job.sweep  # if it never began, the folder does not know its values yet
        actions.train_sweep(spec.joined(queued or spec), chosen_device(), name)


def _show_map(sweep: Sweep) -> None:
    found = cached(VerdictMap, sweep)
    st.markdown(str(found))
    with st.container(width=640):
        show_figure(*parts(found.figures)[0])
    st.markdown(found.problems())
    link("evidence", "The map with each cell's curves", view="map", sweep=sweep.name)
