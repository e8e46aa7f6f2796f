"""One of the user's studies as it trains: its state, its curves so far and what came of it."""

import streamlit as st

from critperiod.analysis.paired import MIN_PAIRS
from critperiod.report.provenance import describe_flags
from critperiod.report.verdicts import verdict_text
from critperiod.spec.numbers import format_numbers, parse_numbers
from critperiod.spec.study import StudySpec
from critperiod.store.catalog import study_folders
from critperiod.store.live import Snapshot, take_snapshot
from critperiod.store.progress import state_paths
from critperiod.store.study import Study
from critperiod.store.writer import is_being_written
from critperiod.training.duration import describe_seconds
from critperiod.training.jobs import Job, current_job, list_jobs
from critperiod.ui.loading import cached, load_study
from critperiod.ui.page import as_is, errors_shown, link
from critperiod.ui.train import actions
from critperiod.ui.train.controls import chosen_device
from critperiod.ui.train.curves import show_curves
from critperiod.ui.train.start import can_reach_verdict, show_timeline, unit_of

# Redrawing curves more often takes a core from training on a small laptop.
WAITING_SECONDS, REFRESH_SECONDS = 0.25, 2

_LINKS = {
    "trajectories": "Trajectories",
    "evidence": "Evidence",
    "groups": "Groups",
    "interventions": "Interventions",
}


def spec_of(name: str) -> StudySpec:
    job = current_job(name)
    return job.spec if job and name not in study_folders() else load_study(name).spec


def show_training(name: str, spec: StudySpec, view: tuple[str, str, str]) -> None:
    """`view` is a metric, a split and a foil. It redraws itself for as long as the study trains."""
    polling = _is_under_way(name, current_job(name))

    @st.fragment(run_every=REFRESH_SECONDS if polling else None)
    def panel() -> None:
        with errors_shown():
            job, folder = current_job(name), study_folders().get(name)
            if _is_under_way(name, job) != polling or not (job or folder):
                st.rerun()
            snapshot = take_snapshot(folder, lambda _: load_study(name)) if folder else None
            if snapshot and polling and not (job and job.active):
                _show_terminal_run(name, snapshot)
            else:
                _show_state(name, spec, job, snapshot)
            if snapshot and snapshot.flagged:
                st.warning(as_is(describe_flags(snapshot.flagged)), icon=":material/flag:")
            if snapshot and snapshot.done:
                show_curves(snapshot, *view, live=polling)
            else:
                show_timeline(spec)
            if snapshot and snapshot.study.runs and not polling:
                _show_outcome(snapshot.study)

    @st.fragment(run_every=WAITING_SECONDS)
    def await_first_points() -> None:
        if _has_points(name):
            st.rerun()

    waiting = polling and not _has_points(name)
    panel()
    if waiting:
        await_first_points()


def _has_points(name: str) -> bool:
    folder = study_folders().get(name)
    return bool(folder and (state_paths(folder) or load_study(name).runs))


def _is_under_way(name: str, job: Job | None) -> bool:
    folder = study_folders().get(name)
    return bool(job and job.active) or bool(folder and is_being_written(folder))


def _show_terminal_run(name: str, snapshot: Snapshot) -> None:
    done, total = snapshot.done, snapshot.total
    text = f"**Training in a terminal**: {done:,} of {total:,} updates. Ctrl+C there stops it."
    st.progress(done / max(total, 1), f"{as_is(name)} · {text}")


def _show_state(name: str, spec: StudySpec, job: Job | None, snapshot: Snapshot | None) -> None:
    seeds = {*(snapshot.seeds if snapshot else ()), *(parse_numbers(job.seeds) if job else ())}
    done, total = snapshot.done if snapshot else 0, len(seeds) * len(spec.arms) * spec.steps
    state: str = "finished" if done == total else "interrupted"
    if job and job.state != "finished":
        state = job.state
    text = f"**{state.capitalize()}**: {done:,} of {total:,} updates are saved."
    clicked = False
    # The keys name the study, so that a click in a stale tab cannot land on another.
    with st.container(horizontal=True, vertical_alignment="center"):
        if job and job.active:
            text = _describe_active(job, done, total)
            if st.button("Stop", key=f"stop_{name}", icon=":material/stop:"):
                actions.stop(name)
        elif state != "finished":
            clicked = st.button(
                "Resume", key=f"resume_{name}", type="primary", icon=":material/resume:"
            )
        elif snapshot and len(seeds) < MIN_PAIRS and not snapshot.study.manifest.pruned:
            label = f"Go on to six {unit_of(spec)}s"
            clicked = st.button(label, key=f"grow_{name}", type="primary", icon=":material/add:")
            unused = sorted(set(range(MIN_PAIRS)) - seeds)
            seeds.update(unused[: MIN_PAIRS - len(seeds)])
        st.progress(min(1.0, done / max(total, 1)), f"{as_is(name)} · {text}")
    if job and job.active and job.note:
        st.caption(as_is(job.note))
    if job and job.state == "failed":
        st.error(as_is(job.message), icon=":material/error:")
    if clicked:
        actions.train(spec, format_numbers(seeds), chosen_device(), name)


def _describe_active(job: Job, done: int, total: int) -> str:
    if job.state == "queued":
        ahead = [other.study for other in list_jobs() if other.active and other.number < job.number]
        return f"**Queued** behind {as_is(', '.join(ahead))}." if ahead else "**Starting** …"
    if done == total:
        return "**Finishing** …"
    left = job.seconds_left and f", about {describe_seconds(job.seconds_left)} left"
    progress = f"**Training**: {done:,} of {total:,} updates{left or ''}." if done else ""
    return f"{progress or '**Starting** …'} It goes on if you close this tab."


def _show_outcome(study: Study) -> None:
    pages = _LINKS | ({"mechanism": "Causal test"} if study.mechanism else {})
    with st.container(horizontal=True):
        for page, title in pages.items():
            link(page, title, study=study.name)
    if can_reach_verdict(study.spec):
        st.markdown(cached(verdict_text, study))
