"""One of the user's studies or sweeps as it trains: its state, and its results so far."""

from collections.abc import Callable

import streamlit as st

from critperiod.analysis.paired import MIN_PAIRS
from critperiod.findings.provenance import describe_flags
from critperiod.findings.report import main_findings
from critperiod.findings.sweep import VerdictMap
from critperiod.findings.verdict import verdict
from critperiod.spec.study import StudySpec
from critperiod.spec.sweep import SweepSpec
from critperiod.spec.typed import format_numbers, parse_numbers
from critperiod.store.catalog import folder_named, study_folders, sweep_folders
from critperiod.store.progress import Snapshot, state_paths, take_snapshot
from critperiod.store.study import Study
from critperiod.store.sweeps import Sweep
from critperiod.training.jobs import Job, current_job
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import cached_parts, show_figure, show_finding
from critperiod.ui.shared.loading import load_study, load_sweep
from critperiod.ui.shared.page import as_is, errors_shown, link
from critperiod.ui.shared.watching import rerun_when
from critperiod.ui.train import actions
from critperiod.ui.train.controls import chosen_device
from critperiod.ui.train.curves import show_curves, show_empty_curves
from critperiod.ui.train.start import quote_power, seed_noun, show_curriculum
from critperiod.ui.train.status import is_under_way, show_status

REFRESH_SECONDS = 2  # redrawing more often takes a core from training on a small laptop
ENDING_SECONDS = 0.75  # between looks at whether training has ended, which draw nothing
FINISHED_IN_PART = "finished in part"

_LINKS = {
    "trajectories": "Trajectories",
    "evidence": "Evidence",
    "groups": "Puzzles",
    "interventions": "Interventions",
    "inside": "Inside",
}


def spec_of(name: str) -> StudySpec:
    """Returns a study's spec, from its job if it has no folder yet."""
    job = current_job(name)
    return job.spec if job and name not in study_folders() else load_study(name).spec


def _follow(name: str, show: Callable[[Job | None, bool], None]) -> None:
    """Redraws `show` for as long as the study or sweep trains, and tells it whether it does."""
    polling = is_under_way(name, current_job(name))

    @st.fragment(run_every=REFRESH_SECONDS if polling else None)
    @errors_shown()
    def panel() -> None:
        job = current_job(name)
        if is_under_way(name, job) != polling or not (job or folder_named(name)):
            st.rerun()
        show(job, polling)

    panel()


def show_training(name: str, spec: StudySpec, metric: str, split: str, foil: str) -> None:
    """Shows a study's state and curves, and its findings once it has stopped training."""

    def show(job: Job | None, live: bool) -> None:
        folder = study_folders().get(name)
        snapshot = take_snapshot(folder, lambda _: load_study(name)) if folder else None
        _show_state(name, spec, job, snapshot)
        if snapshot and snapshot.flagged:
            st.warning(as_is(describe_flags(snapshot.flagged)), icon=":material/flag:")
        if snapshot and snapshot.done:
            show_curves(snapshot, metric, split, foil, live=live)
        elif live:
            show_empty_curves(spec, metric)
        else:
            show_curriculum(spec)
        if snapshot and snapshot.study.runs and not live:
            _show_outcome(snapshot.study)

    def has_ended() -> bool:
        return not is_under_way(name, current_job(name))

    under_way = not has_ended()
    waiting = under_way and not _has_points(name)
    _follow(name, show)
    if waiting:
        rerun_when(lambda: _has_points(name))
    elif under_way:
        rerun_when(has_ended, every=ENDING_SECONDS)


def _has_points(name: str) -> bool:
    folder = study_folders().get(name)
    return bool(folder and (state_paths(folder) or load_study(name).runs))


def _show_state(name: str, spec: StudySpec, job: Job | None, snapshot: Snapshot | None) -> None:
    """Shows a study's status, and trains more if the visitor asks."""
    seeds = {*(snapshot.seeds if snapshot else ()), *(parse_numbers(job.seeds) if job else ())}
    done = snapshot.done if snapshot else 0
    total = len(seeds) * len(spec.arms) * spec.updates
    study = snapshot.study if snapshot else None
    if done == total and not (study and study.unprobed):
        state = "finished"
    elif study and study.runs:  # other seeds were stopped, and fewer were asked for since
        state = FINISHED_IN_PART
    else:
        state = "interrupted"
    ended_well = state == "finished" and (job is None or job.state == "finished")
    can_grow = ended_well and study and not study.manifest.pruned
    grow_label = ""
    if can_grow and (more := _seeds_for_a_verdict(spec, seeds)):
        grow_label = f"Go on to six {seed_noun(spec)}s"
        seeds.update(more)
    if show_status(name, job, done, total, state, grow_label):
        actions.train(spec, format_numbers(seeds), chosen_device(), name)


def _seeds_for_a_verdict(spec: StudySpec, seeds: set[int]) -> list[int]:
    """Returns the seeds that a verdict still needs, or none if the app cannot train them all."""
    lacking = MIN_PAIRS - len(seeds)
    candidates = list(range(MIN_PAIRS))
    if (parent := spec.parent) and not parent.train:
        study = load_study(parent.study) if parent.study in study_folders() else None
        loadable = study.loadable if study else set()
        candidates = [
            seed
            for seed in sorted({checkpoint.seed for checkpoint in loadable})
            if all((arm, seed, parent.step) in loadable for arm in parent.arms.values())
        ]
    more = [seed for seed in candidates if seed not in seeds][:lacking]
    return more if len(more) == lacking and not spec.user_deficits else []


def _show_outcome(study: Study) -> None:
    """Shows links to the pages that can open a study, and its findings."""
    pages = dict(_LINKS)
    if study.mechanism:
        pages["mechanism"] = "Causal test"
    if study.spec.task.talks and study.checkpoints:
        pages["compose"] = "Compose"
    with st.container(horizontal=True):
        for page, title in pages.items():
            link(page, title, study=study.name)
    for finding in cached(main_findings, study):
        show_finding(finding)
    if cached(verdict, study).kind:
        quote_power(study)


def is_sweep(name: str) -> bool:
    """Whether this name is that of a sweep, also of one that is only queued."""
    return name in sweep_folders() or bool((job := current_job(name)) and job.sweep)


def show_sweep_training(name: str) -> None:
    """Shows a sweep's state, and the map of its verdicts so far."""

    def show(job: Job | None, _: bool) -> None:
        sweep = load_sweep(name) if name in sweep_folders() else None
        if sweep:
            _show_sweep_state(name, sweep.spec, job, sweep)
            _show_map(sweep)
        elif job and job.sweep:
            _show_sweep_state(name, job.sweep, job, None)

    _follow(name, show)


def _show_sweep_state(name: str, spec: SweepSpec, job: Job | None, sweep: Sweep | None) -> None:
    cells = sweep.cells if sweep else []
    cell_specs = [cell.spec for cell in cells] or spec.cells()
    total = sum(cell_spec.updates for cell_spec in cell_specs)
    done = sum(cell.saved_updates() for cell in cells)
    if any(cell.error and cell.spec.study for cell in cells):
        state = "failed"
    elif done == total:
        state = "finished"
    else:
        state = FINISHED_IN_PART if job else "interrupted"
    if show_status(name, job, done, total, state):
        # If the job never began, the folder does not know its values yet.
        queued = job.sweep if job else None
        actions.train_sweep(spec.joined(queued or spec), chosen_device(), name)


def _show_map(sweep: Sweep) -> None:
    verdict_map = cached(VerdictMap, sweep)
    st.markdown(str(verdict_map))
    with st.container(width=640):
        show_figure(*cached_parts(verdict_map.figures)[0])
    st.markdown(verdict_map.problems())
    link("evidence", "The map with each cell's curves", view="map", sweep=sweep.name)
