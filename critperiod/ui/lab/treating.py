"""Trying a ready treatment from a moment of the timeline. It trains while the visitor waits."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import streamlit as st

from critperiod.analysis.curves import by_seed
from critperiod.analysis.notation import percent
from critperiod.charts.names import METRIC_TITLES, arm_label
from critperiod.findings.comparison import select
from critperiod.findings.curves import trajectory_figure
from critperiod.findings.provenance import describe_parent
from critperiod.spec.fork import TREATED, UNTREATED, treats_alike
from critperiod.store.catalog import study_folders, user_folder
from critperiod.store.study import Study
from critperiod.training.forks import fork_spec
from critperiod.training.runner import run
from critperiod.ui import url
from critperiod.ui.figures import show_figure
from critperiod.ui.hosting import is_hosted, refuse_if_hosted
from critperiod.ui.loading import load_study
from critperiod.ui.page import as_is, link
from critperiod.ui.terms import FOIL_NAMES

UPDATES = 100


class Ready(NamedTuple):
    label: str
    meaning: str
    changes: dict[str, object]


READY = {
    "color": Ready(
        "Demand color",
        "Therapy: images are in color, and each foil swaps the two colors.",
        {"foils": ["color"], "color_loss": 0},
    ),
    "shape": Ready("Demand shape", "Each foil swaps the two shapes.", {"foils": ["shape"]}),
    "gray": Ready("Take color away", "Images turn gray.", {"color_loss": 1}),
    "shake": Ready(
        "Shrink and perturb",
        "The weights become 0.3 of theirs plus 0.7 of fresh random ones.",
        {"shrink": 0.3, "perturb": 0.7},
    ),
    "faster": Ready("Learn faster", "The same data at a rate of 0.003.", {"rate": 0.003}),
}


def offer_treatments(arm: str) -> None:
    hosted = is_hosted()
    st.button(
        "Try a treatment from here",
        icon=":material/healing:",
        disabled=hosted,
        help="This server is shared, so training is off." if hosted else None,
        on_click=url.write,
        kwargs={"treat": None if url.read("treat") else arm},
    )


def show_treatments(
    study: Study, arms: Sequence[str], seed: int, step: int, split: str, foil: str
) -> None:
    if not url.read("treat") or is_hosted():
        return
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            arm = url.segments("Treat", "treat", arms, arms[-1], show=arm_label)
            labels = {key: ready.label for key, ready in READY.items()}
            plan = partial(fork_spec, study, arm, step, UPDATES, None, seed)
            news = (key for key in READY if not treats_alike(plan(READY[key].changes)))
            ready = READY[url.segments("Treatment", "treatment", labels, next(news), wrap=True)]
        spec = plan(ready.changes)
        name = user_folder(spec.name).name
        st.markdown(ready.meaning)
        if treats_alike(spec):
            st.info(f"{arm_label(arm)} gets this anyway for the next {UPDATES} updates.")
            return
        if not _has_seed(name, seed):
            slot = st.empty()
            label = f"Train both twins for {UPDATES} updates from step {step}"
            if not slot.button(label, type="primary", icon=":material/play_arrow:"):
                return
            refuse_if_hosted()
            # In this thread: PyTorch is loaded here, and workers would take longer to start.
            run(
                spec, device="cpu", workers=1, on_progress=lambda done, of: slot.progress(done / of)
            )
            slot.empty()
        _show_result(load_study(name), seed, split, foil)


def _has_seed(name: str, seed: int) -> bool:
    return name in study_folders() and (UNTREATED, seed) in load_study(name).runs


def _show_result(fork: Study, seed: int, split: str, foil: str) -> None:
    def passes(family: str, arm: str, step: int) -> str:
        return percent(by_seed(select(fork, fork.spec.share, split, family), arm, step)[seed])

    start, end = fork.spec.start, fork.spec.steps
    lines = [
        f"- {FOIL_NAMES[family]}: from {passes(family, TREATED, start)} to "
        f"**{passes(family, TREATED, end)} treated**, "
        f"and {passes(family, UNTREATED, end)} untreated."
        for family in dict.fromkeys((foil, *fork.spec.evaluation.foils))
    ]
    title = f"{METRIC_TITLES[fork.spec.share]}s of seed {seed}, which may be a fluke:"
    st.markdown("\n".join([title, "", *lines]))
    chart, numbers, _, caption = trajectory_figure(fork, fork.spec.share, split, foil)
    show_figure(chart, numbers, "treatment", f"{describe_parent(fork.spec)} {caption}")
    kept = f"It is kept among your studies: open {as_is(fork.name)}"
    link("trajectories", kept, study=fork.name, seed=seed, split=split, foil=foil)
