"""Trying a ready treatment from a moment of the timeline. It trains as a job."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import streamlit as st

from critperiod.charts.names import arm_label
from critperiod.curriculum import learning_rate
from critperiod.findings.comparison import Comparison
from critperiod.findings.curves import LeaderOverTime
from critperiod.findings.finding import bullets
from critperiod.findings.provenance import describe_parent
from critperiod.spec.fork import fork_title
from critperiod.spec.overrides import with_fields
from critperiod.spec.study import StudySpec
from critperiod.spec.treatment import TREATED, UNTREATED, treats_alike
from critperiod.store.progress import take_snapshot
from critperiod.store.study import Study
from critperiod.training import jobs
from critperiod.training.forks import fork_spec
from critperiod.ui.server.hosting import (
    is_locked,
    is_shared_server,
    refuse_if_hosted,
    study_folders,
)
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import cached_parts, lead_with, show_figure
from critperiod.ui.shared.loading import load_study
from critperiod.ui.shared.page import as_is, errors_shown, link
from critperiod.ui.shared.terms import FOIL_NAMES
from critperiod.ui.shared.unlocking import offer_to_unlock
from critperiod.ui.shared.watching import rerun_when

UPDATES = 100


class ReadyTreatment(NamedTuple):
    """A treatment that the page offers. `changes` are the fields that its fork sets."""

    label: str
    meaning: str
    changes: dict[str, object]


TREATMENTS = {
    "color": ReadyTreatment(
        "Demand color",
        "Therapy: pictures are in color, and each foil swaps the two colors.",
        {"foils": ["color"], "color_loss": 0},
    ),
    "shape": ReadyTreatment(
        "Demand shape", "Each foil swaps the two shapes.", {"foils": ["shape"]}
    ),
    "gray": ReadyTreatment("Take color away", "Pictures turn gray.", {"color_loss": 1}),
    "shake": ReadyTreatment(
        "Shrink and perturb",
        "The weights become 0.3 of theirs plus 0.7 of fresh random ones.",
        {"shrink": 0.3, "perturb": 0.7},
    ),
    "faster": ReadyTreatment(
        "Learn faster", "The same data at a constant rate of 0.003.", {"rate": 0.003}
    ),
}


def offer_treatments(arm: str) -> None:
    """Shows the button that opens or closes the treatments of `arm`."""
    shared = is_shared_server()
    st.button(
        "Try a treatment from here",
        icon=":material/healing:",
        disabled=shared,
        help="This server is shared, so training is off." if shared else None,
        on_click=url.write,
        kwargs={"treat": None if url.read("treat") else arm},
    )


def show_treatments(
    study: Study, arms: Sequence[str], seed: int, step: int, split: str, foil: str
) -> None:
    """Lets the owner pick a treatment, and shows its start button, progress or result."""
    if not url.read("treat") or is_shared_server():
        return
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            arm = url.segments("Treat", "treat", arms, arms[-1], show=arm_label)
            forks = _forks_that_act(study, arm, seed, step)
            if not forks:
                st.info("None of the ready treatments can change this twin here.")
                return
            key = url.segments("Treatment", "treatment", {k: TREATMENTS[k].label for k in forks})
        st.markdown(TREATMENTS[key].meaning)
        if is_locked():
            offer_to_unlock("train this treatment")
            return
        spec = with_fields(
            forks[key], {"title": fork_title(forks[key].parent, TREATMENTS[key].label)}
        )
        # The job is read before the study, so that one that ends in between has its runs found.
        job = jobs.current_job(spec.name)
        fork = load_study(spec.name) if spec.name in study_folders() else None
        if job and job.active:
            _show_progress(spec.name)
            rerun_when(lambda: not _active_job(spec.name))
        elif fork and all((twin, seed) in fork.runs for twin in spec.arms):
            _show_result(fork, seed, split, foil)
        else:
            _offer_training(spec, job)


def _forks_that_act(study: Study, arm: str, seed: int, step: int) -> dict[str, StudySpec]:
    """Returns a fork for each treatment that would change how this arm trains from here."""
    forks = {
        key: fork_spec(study, arm, step, UPDATES, None, seed, ready.changes)
        for key, ready in TREATMENTS.items()
        if not (study.spec.task.talks and "foils" in ready.changes)
    }
    faster = forks["faster"]
    treated, usual = (
        learning_rate(faster, step, faster.trained_spans(a)[0].phase) for a in faster.arms
    )
    if treated < usual:
        del forks["faster"]
    return {key: fork for key, fork in forks.items() if not treats_alike(fork)}


def _offer_training(spec: StudySpec, earlier: jobs.Job | None) -> None:
    """Shows the button that starts the fork, and why an earlier try failed."""
    if earlier and earlier.state == "failed":
        st.error(as_is(earlier.message), icon=":material/error:")
    label = f"Train both twins for {UPDATES} updates from step {spec.start}"
    if st.button(label, key=f"treat_{spec.name}", type="primary", icon=":material/play_arrow:"):
        refuse_if_hosted()
        jobs.submit(spec, spec.seeds, "cpu")
        st.rerun()


def _active_job(name: str) -> jobs.Job | None:
    job = jobs.current_job(name)
    return job if job and job.active else None


@st.fragment(run_every=1)
@errors_shown()
def _show_progress(name: str) -> None:
    """Shows a running job's progress."""
    job, folder = _active_job(name), study_folders().get(name)
    if not job:
        st.rerun()
    saved = take_snapshot(folder) if folder else None
    text = f"**{job.state.capitalize()}** seed {job.seeds}. It goes on if you leave this page."
    st.progress(saved.done / max(saved.total, 1) if saved else 0.0, text)
    link("train", "Follow or stop it among your studies", view="yours", study=name)


def _show_result(fork: Study, seed: int, split: str, foil: str) -> None:
    spec = fork.spec
    end = Comparison(fork, (TREATED, UNTREATED), spec.share_metric, split, foil, spec.steps)
    race = cached(LeaderOverTime, end)
    lead_with(race.sentence, *race.notes)
    lines = (
        f"{FOIL_NAMES[each.foil]}: from {each.at(spec.start).score(TREATED)} to "
        f"**{each.score(TREATED)} treated**, and {each.score(UNTREATED)} untreated."
        for each in (replace(end, foil=f) for f in dict.fromkeys((foil, *spec.evaluation.foils)))
    )
    st.markdown(bullets(lines))
    ((chart, numbers, _, caption),) = cached_parts(race.figures)
    show_figure(chart, numbers, "treatment", f"{describe_parent(spec)} {caption}")
    kept = "It is kept among your studies"
    shown = {"seed": seed, "split": split, "foil": foil, "metric": end.metric}
    link("trajectories", kept, study=fork.name, **shown)
