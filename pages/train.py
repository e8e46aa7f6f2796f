"""Design a study or a sweep, train it in the background, and keep, share or delete the result."""

import streamlit as st

from critperiod.spec.study import StudySpec
from critperiod.store.catalog import study_folders
from critperiod.training.jobs import list_jobs
from critperiod.training.removal import user_study_names
from critperiod.ui.server.hosting import is_hosted, is_locked, is_shared_server
from critperiod.ui.shared import url
from critperiod.ui.shared.loading import load_study
from critperiod.ui.shared.page import as_is, errors_shown, heading
from critperiod.ui.shared.pickers import more_settings, pick_metric, pick_set
from critperiod.ui.shared.study_menu import label_of_user_study
from critperiod.ui.shared.unlocking import offer_to_unlock
from critperiod.ui.train.actions import NEW, SWEEP, YOURS
from critperiod.ui.train.controls import DEVICES, chosen_device, chosen_preset, pick_design
from critperiod.ui.train.new_sweep import offer_sweep, pick_sweep_design, sweep_command
from critperiod.ui.train.progress import is_sweep, show_sweep_training, show_training, spec_of
from critperiod.ui.train.sharing import (
    confirm_delete,
    offer_delete,
    offer_import,
    offer_study_file,
)
from critperiod.ui.train.start import (
    can_reach_verdict,
    offer_spec,
    offer_training,
    quote_power_for,
    show_curriculum,
    show_title,
)
from critperiod.ui.train.trash import offer_trash

VIEWS = {NEW: "New study", SWEEP: "Vary a setting", YOURS: "Your studies"}


def show_new_study() -> None:
    if is_shared_server():
        st.info(
            "This server is shared, so training, imports and deletion are off. You can still "
            "design a study here, download it and train it on your own computer.",
            icon=":material/lock:",
        )
    offer_to_unlock("train")
    spec = pick_design_or_wait()
    show_title(spec)
    show_curriculum(spec)
    if not is_shared_server():
        with errors_shown():
            offer_training(spec, chosen_device())
    if not is_hosted():
        mention_the_queue()
    if can_reach_verdict(spec):
        quote_power_for(spec, chosen_preset())
    offer_spec(spec)


def show_new_sweep() -> None:
    spec = pick_design_or_wait()
    st.markdown(
        "Does the result depend on a setting? A sweep repeats the study for each value that you "
        "list, and draws a map of the outcomes. Choose what to vary, then start it."
    )
    sweep = pick_sweep_design(spec)
    with errors_shown():
        offer_sweep(sweep, chosen_device())
    mention_the_queue()
    show_curriculum(spec)
    offer_spec(spec, sweep_command(sweep, spec))


def pick_design_or_wait() -> StudySpec:
    """Returns the design in the sidebar, or stops the page until its file is uploaded."""
    spec = pick_design()
    if spec is None:
        st.info(
            "Upload a design's file in the sidebar. To get one that you can edit, start from "
            "any study and press *Save the design as a file*."
        )
        st.stop()
    return spec


def mention_the_queue() -> None:
    if busy := dict.fromkeys(job.study for job in list_jobs() if job.active):
        st.caption(f"A new job waits for {as_is(', '.join(busy))}; see *{VIEWS[YOURS]}*.")


def show_user_study(name: str) -> None:
    """Shows one of the user's studies or sweeps, with its pickers in the sidebar."""
    if is_sweep(name):
        with st.sidebar:
            url.select("Train on", "device", DEVICES)
        show_sweep_training(name)
        return
    spec = spec_of(name)
    if spec.parent:
        st.subheader(as_is(spec.title), anchor=False)
    with st.sidebar:
        metrics = load_study(name).outcomes if name in study_folders() else spec.outcomes
        metric = pick_metric(spec, metrics, spec.plotted_metric)
        with more_settings():
            split, foil = pick_set(spec)
            url.select("Train on", "device", DEVICES)
    show_training(name, spec, metric, split, foil)


def show_user_studies() -> None:
    offer_trash()
    if names := user_study_names():
        with st.sidebar:
            name = url.select("Study", "study", names, show=label_of_user_study)
        with errors_shown():  # a damaged study can still be deleted
            show_user_study(name)
    else:
        st.info(f"You have no studies yet. Train one under *{VIEWS[NEW]}*, or import one.")
    with st.sidebar:
        if names:
            offer_study_file(name)
        with st.container(horizontal=True):
            offer_import()
            if names:
                offer_delete(name)
    confirm_delete()


heading(
    "Train your own",
    "Run the experiment yourself: train twins (arms) on the same examples in different orders, "
    "and watch whether their curves meet.",
)
view = NEW if is_shared_server() else url.view(VIEWS)
if view != NEW and is_locked():
    offer_to_unlock("train a sweep" if view == SWEEP else "see, import or delete your studies")
elif view == NEW:
    show_new_study()
elif view == SWEEP:
    show_new_sweep()
else:
    show_user_studies()
