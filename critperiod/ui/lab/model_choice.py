"""The controls that choose the model of Interventions: ours, or a pretrained one.

The address holds a pretrained model's architecture. Its name is in the visitor's workspace.
"""

from functools import partial

import streamlit as st

from critperiod.pretrained import sources
from critperiod.pretrained.architectures import ARCHITECTURES, BLIP, Architecture
from critperiod.pretrained.sources import ModelFiles
from critperiod.ui.server.hosting import is_shared_server
from critperiod.ui.shared import url
from critperiod.ui.workspace.models import request_models, run_models, server_models
from critperiod.ui.workspace.saving import open_workspace
from critperiod.ui.workspace.storage import current_workspace

_PRETRAINED = {each.address: each for each in ARCHITECTURES.values()}
# These keys of the address mean nothing to another model.
_MODEL_KEYS = ("edits", "region", "view", "group", "cell", "word", "head", "map_source")
_JOB = "interventions"


def pick_architecture() -> Architecture | None:
    """Shows the sidebar's list of models, and returns the chosen kind, or None for our own.

    A kind that was never run with real weights is listed only once someone has named such a model.
    """
    linked = _PRETRAINED.get(url.read("model"))
    if linked:
        open_workspace()
    with st.sidebar:
        with st.spinner("Looking for the model…"):
            named = {linked, *server_models()}
        saved = current_workspace().models
        offered = [
            each
            for each in _PRETRAINED.values()
            if each.has_run_with_real_weights or each in named or saved.get(_job_of(each))
        ]
        labels = {"ours": "Ours"} | {each.address: each.label for each in offered}
        hints = [f"{each.label} is {each.description}." for each in offered]
        if others := [each.label for each in _PRETRAINED.values() if each not in offered]:
            hints.append(f"For {' or '.join(others)}, type its name in place of one of theirs.")
        pills = partial(st.pills, required=True, wrap=True)
        address = url.select(
            "Model", "model", labels, widget=pills, resets=_MODEL_KEYS, help=" ".join(hints)
        )
    return _PRETRAINED.get(address)


def pick_model(architecture: Architecture) -> ModelFiles | None:
    """Returns the model that the server was started with, or else the one its owner loads here."""
    with st.spinner("Looking for the model…"):
        if offered := server_models().get(architecture):
            return offered
    label = architecture.label
    if is_shared_server():
        st.caption(f"{label}'s sliders are off, as no `--model` of this shared server names one.")
        return None
    job = _job_of(architecture)
    is_loaded = current_workspace().outcomes.get(job)
    with st.sidebar.expander("Another model") if is_loaded else st.container():
        if not is_loaded:
            st.markdown(
                f"{label} is {architecture.description}. Once it is loaded, the sliders work on "
                "it, with our scenes or your own pictures."
            )
            if not architecture.has_run_with_real_weights:
                st.caption(f"{label} is tested only on tiny models with random weights.")
        loaded = run_models(
            "Name or folder",
            architecture.hub_name,
            "Load",
            job,
            _load_model,
            partial(_follow_model, architecture),
        )
    return next(reversed(loaded.values()), None)


def _load_model(source: ModelFiles, show: sources.Progress) -> ModelFiles:
    from critperiod.pretrained.answerer import load_answerer  # only now: torch loads slowly

    load_answerer(source, "cpu")
    return source


def _job_of(architecture: Architecture) -> str:
    """Returns the name under which the workspace keeps an architecture's model."""
    return _JOB if architecture == BLIP else f"{_JOB} {architecture.address}"


def _follow_model(architecture: Architecture, name: str) -> None:
    """Goes on at the page of the model's own architecture, if that is not the open one."""
    if (found := sources.check_answerer(name)) != architecture:
        request_models(_job_of(found), [name])
        url.write(model=found.address, **dict.fromkeys(_MODEL_KEYS))
        st.rerun()
