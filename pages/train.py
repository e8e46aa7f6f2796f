"""Design a study, train it in the background, and keep, share or delete the result."""

import streamlit as st

from critperiod.training.jobs import list_jobs
from critperiod.training.removal import own_studies
from critperiod.ui import url
from critperiod.ui.hosting import is_hosted, is_shared_server
from critperiod.ui.page import as_is, errors_shown, heading
from critperiod.ui.pickers import pick_metric, pick_set
from critperiod.ui.train.actions import NEW, YOURS
from critperiod.ui.train.controls import DEVICES, chosen_device, pick_design
from critperiod.ui.train.progress import show_training, spec_of
from critperiod.ui.train.sharing import ask_import, confirm_delete, offer_delete, offer_study_file
from critperiod.ui.train.start import introduce, offer_spec, offer_training, show_timeline
from critperiod.ui.warm_up import warm_up_training

VIEWS = {NEW: "New study", YOURS: "Your studies"}


def new_study() -> None:
    if is_hosted():
        st.info(
            "This server is shared, so training, imports and deletion are off. You can still "
            "design a study here, download it and train it on your own computer.",
            icon=":material/lock:",
        )
        if not is_shared_server():
            st.caption(
                "You came through a proxy. If only you can reach it, start the app with "
                "`critperiod app --trust-proxy`."
            )
    spec = pick_design()
    if spec is None:
        st.info("Upload a spec in the sidebar. Any preset's *Spec as TOML* is a good start.")
        return
    introduce(spec)
    if not is_hosted():
        with errors_shown():
            offer_training(spec, chosen_device())
        if busy := dict.fromkeys(job.study for job in list_jobs() if job.active):
            st.caption(f"A new job waits for {as_is(', '.join(busy))}; see *{VIEWS[YOURS]}*.")
        else:
            warm_up_training()
    show_timeline(spec)
    offer_spec(spec)


def your_studies() -> None:
    if names := own_studies():
        with st.sidebar:
            name = url.select("Study", "study", names)
        with errors_shown():  # a damaged study can still be deleted
            spec = spec_of(name)
            with st.sidebar:
                view = (pick_metric(spec.primary.metric), *pick_set(spec))
                url.select("Train on", "device", DEVICES)
            show_training(name, spec, view)
    else:
        st.info(f"You have no studies yet. Train one under *{VIEWS[NEW]}*, or import one.")
    with st.sidebar:
        if names:
            offer_study_file(name)
        with st.container(horizontal=True):
            if st.button("Import", icon=":material/upload:", width="stretch"):
                ask_import()
            if names:
                offer_delete(name)
    confirm_delete()


heading(
    "Train your own",
    "Train the same model on the same data in different orders, and watch whether the curves meet.",
)
view = NEW
if not is_hosted():
    with st.sidebar:
        view = url.view(VIEWS, width="stretch")
if view == NEW:
    new_study()
else:
    your_studies()
