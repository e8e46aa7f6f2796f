"""One of the user's studies or sweeps as it trains: its state, and its results so far."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import altair as alt
import pandas as pd
import streamlit as st

from critperiod.analysis.curves import BAND, bands, select_rows
from critperiod.analysis.paired import MIN_PAIRS
from critperiod.charts.export import chart_spec
from critperiod.charts.names import METRIC_TITLES, arm_label
from critperiod.charts.trajectories import curves_chart, scored_phases
from critperiod.findings.provenance import BANDS, describe_flags, provenance, sourced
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
from critperiod.store.writer import is_being_written
from critperiod.training.jobs import Job, current_job, list_jobs
from critperiod.training.rate import time_for
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import cached_parts, offer_files, show_figure, show_finding
from critperiod.ui.shared.loading import load_study, load_sweep
from critperiod.ui.shared.page import as_is, errors_shown, link
from critperiod.ui.train import actions
from critperiod.ui.train.controls import chosen_device
from critperiod.ui.train.start import quote_power, show_timeline, unit_of

REFRESH_SECONDS = 2  # redrawing more often takes a core from training on a small laptop
WAITING_SECONDS = 0.25
IN_PART = "finished in part"

_LINKS = {
    "trajectories": "Trajectories",
    "evidence": "Evidence",
    "groups": "Groups",
    "interventions": "Interventions",
    "inside": "Inside",
}


def is_under_way(name: str, job: Job | None) -> bool:
    folder = folder_named(name)
    return bool(job and job.active) or bool(folder and is_being_written(folder))


def show_status(
    name: str, job: Job | None, done: int, total: int, state: str, growth: str = ""
) -> bool:
    """Whether the visitor asks to go on. `state` is what the folder shows; a job may know better.

    `growth` labels the button of something that has finished, and could take more seeds.
    """
    if job and job.state != "finished":
        state = job.state
    text = f"**{state.capitalize()}**: {done:,} of {total:,} updates are saved."
    in_terminal, clicked = not (job and job.active) and is_under_way(name, None), False
    # The keys name the study, so that a click in a stale tab cannot land on another.
    with st.container(horizontal=True, vertical_alignment="center"):
        slot = st.empty()  # or the bar would move when the button goes, and show twice for a moment
        if in_terminal:
            text = (
                f"**Training in a terminal**: {done:,} of {total:,} updates. Ctrl+C there stops it."
            )
        elif job and job.active:
            text = _describe_active(job, done, total)
            if slot.button("Stop", key=f"stop_{name}", icon=":material/stop:"):
                actions.stop(name)
        elif state != "finished":
            clicked = slot.button(
                "Resume", key=f"resume_{name}", type="primary", icon=":material/resume:"
            )
        elif growth:
            clicked = slot.button(growth, key=f"grow_{name}", type="primary", icon=":material/add:")
        st.progress(min(1.0, done / max(total, 1)), f"{as_is(name)} · {text}")
    if job and job.active and job.note:
        st.caption(as_is(job.note))
    if job and job.state == "failed" and not in_terminal:
        st.error(as_is(job.message), icon=":material/error:")
    return clicked


def _describe_active(job: Job, done: int, total: int) -> str:
    if job.state == "queued":
        ahead = [other.study for other in list_jobs() if other.active and other.number < job.number]
        return f"**Queued** behind {as_is(', '.join(ahead))}." if ahead else "**Starting** …"
    if done == total:
        return "**Finishing** …"
    left = (time := time_for(total - done)) and f", about {time} left"
    progress = f"**Training**: {done:,} of {total:,} updates{left or ''}." if done else ""
    return f"{progress or '**Starting** …'} It goes on if you close this tab."


def show_curves(snapshot: Snapshot, metric: str, split: str, foil: str, live: bool) -> None:
    study = snapshot.study
    curves = bands(select_rows(snapshot.metrics, metric, split, foil), ["arm", "step"])
    numbers = sourced(curves, study, metric=metric, split=split, foil=foil)
    caption = provenance(study, snapshot.seeds, split=split, foil=foil)
    if len(snapshot.seeds) > 1:
        caption += f" {BANDS}"
        if snapshot.done < snapshot.total:
            caption += " Each point takes the seeds that have come that far."
    if not live:
        show_figure(_chart(study, metric, curves), numbers, "training", caption)
        return
    # Building a chart every second would take a fifth of a core from training. Swap its rows.
    frame, dataset = deepcopy(cached(_empty_frame, study, metric))
    frame["datasets"][dataset] = curves.assign(Arm=curves["arm"].map(arm_label))
    st.vega_lite_chart(spec=frame, width="stretch", alt=caption)
    offer_files(None, numbers, "training", caption)


def _chart(study: Study, metric: str, curves: pd.DataFrame) -> alt.LayerChart:
    scale = None if metric == "margin" else alt.Scale(domain=[0, 1])
    return curves_chart(
        scored_phases(study.spec), curves, METRIC_TITLES[metric], scale=scale, height=340
    )


def _empty_frame(study: Study, metric: str) -> tuple[dict[str, Any], str]:
    """The chart as Vega-Lite, and the name of the dataset that holds its curves."""
    starts = pd.DataFrame({"arm": list(study.spec.arms), "step": 0} | dict.fromkeys(BAND, 0.0))
    frame: dict[str, Any] = chart_spec(_chart(study, metric, starts))
    return frame, next(n for n, rows in frame["datasets"].items() if rows and "mean" in rows[0])


def spec_of(name: str) -> StudySpec:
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


def show_training(name: str, spec: StudySpec, view: tuple[str, str, str]) -> None:
    """`view` is a metric, a split and a foil."""

    def show(job: Job | None, live: bool) -> None:
        folder = study_folders().get(name)
        snapshot = take_snapshot(folder, lambda _: load_study(name)) if folder else None
        _show_state(name, spec, job, snapshot)
        if snapshot and snapshot.flagged:
            st.warning(as_is(describe_flags(snapshot.flagged)), icon=":material/flag:")
        if snapshot and snapshot.done:
            show_curves(snapshot, *view, live=live)
        else:
            show_timeline(spec)
        if snapshot and snapshot.study.runs and not live:
            _show_outcome(snapshot.study)

    @st.fragment(run_every=WAITING_SECONDS)
    def await_first_points() -> None:
        if _has_points(name):
            st.rerun()

    waiting = is_under_way(name, current_job(name)) and not _has_points(name)
    _follow(name, show)
    if waiting:
        await_first_points()


def _has_points(name: str) -> bool:
    folder = study_folders().get(name)
    return bool(folder and (state_paths(folder) or load_study(name).runs))


def _show_state(name: str, spec: StudySpec, job: Job | None, snapshot: Snapshot | None) -> None:
    seeds = {*(snapshot.seeds if snapshot else ()), *(parse_numbers(job.seeds) if job else ())}
    done, total = snapshot.done if snapshot else 0, len(seeds) * len(spec.arms) * spec.updates
    whole = done == total and not (snapshot and snapshot.study.unprobed)
    # Other seeds were stopped, and fewer were asked for since.
    short = IN_PART if snapshot and snapshot.study.runs else "interrupted"
    state, growth = "finished" if whole else short, ""
    ended_well = whole and not (job and job.state != "finished")
    if (
        ended_well
        and snapshot
        and not snapshot.study.manifest.pruned
        and (more := _to_six(spec, seeds))
    ):
        growth = f"Go on to six {unit_of(spec)}s"
        seeds.update(more)
    if show_status(name, job, done, total, state, growth):
        actions.train(spec, format_numbers(seeds), chosen_device(), name)


def _to_six(spec: StudySpec, seeds: set[int]) -> list[int]:
    """The seeds that a verdict still needs; none if the app could not train them all."""
    candidates, lacking = list(range(MIN_PAIRS)), MIN_PAIRS - len(seeds)
    if (parent := spec.parent) and not parent.train:
        study = load_study(parent.study) if parent.study in study_folders() else None
        have, arms = study.loadable if study else set(), parent.arms.values()
        every = sorted({checkpoint.seed for checkpoint in have})
        candidates = [s for s in every if all((arm, s, parent.step) in have for arm in arms)]
    more = [seed for seed in candidates if seed not in seeds][:lacking]
    return more if len(more) == lacking and not spec.user_deficits else []


def _show_outcome(study: Study) -> None:
    pages = _LINKS | ({"mechanism": "Causal test"} if study.mechanism else {})
    pages |= {"compose": "Compose"} if study.spec.task.talks and study.checkpoints else {}
    with st.container(horizontal=True):
        for page, title in pages.items():
            link(page, title, study=study.name)
    for finding in cached(main_findings, study):
        show_finding(finding)
    if cached(verdict, study).kind:
        quote_power(study)


def is_sweep(name: str) -> bool:
    return name in sweep_folders() or bool((job := current_job(name)) and job.sweep)


def show_sweep_training(name: str) -> None:
    def show(job: Job | None, _: bool) -> None:
        sweep = load_sweep(name) if name in sweep_folders() else None
        if spec := sweep.spec if sweep else job and job.sweep:
            _show_sweep_state(name, spec, job, sweep)
        if sweep:
            _show_map(sweep)

    _follow(name, show)


def _show_sweep_state(name: str, spec: SweepSpec, job: Job | None, sweep: Sweep | None) -> None:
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
        show_figure(*cached_parts(found.figures)[0])
    st.markdown(found.problems())
    link("evidence", "The map with each cell's curves", view="map", sweep=sweep.name)
