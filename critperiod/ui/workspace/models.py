"""Naming a pretrained model, agreeing to its download, and watching it work."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import streamlit as st

from critperiod.analysis.notation import megabytes
from critperiod.errors import CritperiodError
from critperiod.pretrained import sources
from critperiod.pretrained.architectures import Architecture
from critperiod.pretrained.sources import Download, ModelFiles, Progress
from critperiod.ui.server.hosting import MODEL_VARIABLE, is_locked, is_shared_server
from critperiod.ui.shared.cache import memoized
from critperiod.ui.shared.page import as_is
from critperiod.ui.shared.unlocking import offer_to_unlock
from critperiod.ui.workspace.storage import current_workspace

Outcome = TypeVar("Outcome")
Work = Callable[[ModelFiles, Progress], Outcome]

# Keys in a session's state.
_REQUEST = "model_request"
_PROBLEMS = "model_problems"  # why a model could not run again, by job and name

MODEL_HINT = (
    "A name on the Hugging Face hub, or a folder on this computer. Only safetensors weights are "
    "loaded, and none of a model's own code is run."
)


class _ModelRequest(NamedTuple):
    """Models that the visitor has asked for, and that have not yet begun their job."""

    job: str
    models: list[str]  # if empty, whichever the page's fields name
    to_download: int | None  # bytes that she has not yet agreed to; None until they are looked up


def why_no_models() -> str:
    """Returns why no pretrained model can be named here.

    The text is empty where a visitor can name one, if need be after giving the owner's key.
    """
    if is_shared_server():
        return "This server is shared, so visitors cannot name a pretrained model."
    return "" if sources.is_installed() else sources.HOW_TO_INSTALL


def server_models() -> dict[Architecture, ModelFiles]:
    """Returns the models that the server was started with. Their names hide where a folder is."""
    return _fetch_server_models(os.environ.get(MODEL_VARIABLE, ""))


@memoized(size=1)
def _fetch_server_models(names: str) -> dict[Architecture, ModelFiles]:
    models = {}
    for name in names.splitlines():
        architecture = sources.check_answerer(name)
        source = sources.fetch(name, lambda stage, done, total: None)
        is_folder = Path(name).expanduser().is_dir()
        models[architecture] = source._replace(name=Path(name).name) if is_folder else source
    return models


def run_models(
    label: str,
    default: str,
    action: str,
    job: str,
    work: Work[Outcome],
    check: Callable[[str], object] = lambda name: None,
    several: bool = False,
) -> dict[str, Outcome]:
    """Offers to run a model, and returns what each model made of this `job`, the latest last.

    The workspace saves which models have done the job. After a restart they do it again unasked,
    from the cache. Unless there may be `several`, a model replaces the earlier one. `check` may
    refuse a name before its download is offered.
    """
    if reason := why_no_models():
        st.caption(as_is(reason))
        return {}
    if is_locked():
        offer_to_unlock("load a pretrained model")
        return {}
    workspace = current_workspace()
    state = st.session_state
    with (
        st.form(f"model_{action}", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        name = st.text_input(label, default, help=MODEL_HINT).strip()
        icon = ":material/play_arrow:"
        if st.form_submit_button(action, icon=icon, on_click=note_press, args=[job]):
            state[_REQUEST] = _ModelRequest(job, [name], None)  # a hidden form forgets the name
    try:
        for model in models_to_fetch(job, [name], check):
            state[_REQUEST] = _ModelRequest(job, [model], 0)  # so it resumes if a click ends this
            outcome = _run_with_progress(model, work, "stop_request", _cancel)
            others = [each for each in workspace.models.get(job, []) if each != model]
            workspace.models[job] = [*others, model] if several else [model]
            workspace.outcomes.setdefault(job, {})[model] = outcome
            workspace.latest = model
            del state[_REQUEST]
            state.pop(_PROBLEMS, None)
            st.rerun()
    except CritperiodError as error:
        state.pop(_REQUEST, None)
        st.error(as_is(error), icon=":material/error:")
    return _saved_outcomes(job, work)


def note_press(job: str) -> None:
    """Records that the visitor has pressed the button of `job`, for `models_to_fetch`.

    A button is true for only one run, and any other change may cut that run short.
    """
    st.session_state[_REQUEST] = _ModelRequest(job, [], None)


def models_to_fetch(job: str, names: list[str], check: Callable[[str], object]) -> list[str]:
    """Returns the models that were asked to do `job`, once any download of them is agreed to.

    It returns them only once. `names` are those that now stand in the page's fields.
    """
    state = st.session_state
    request: _ModelRequest | None = state.get(_REQUEST)
    if not (request and request.job == job):
        return []
    if request.to_download is None:
        request = _look_up(job, request.models or names, check)
    if not _confirm_download(request):
        return []
    del state[_REQUEST]
    return request.models


def request_models(job: str, names: list[str]) -> _ModelRequest:
    """Asks for models to do `job`. `models_to_fetch` takes the request up."""
    request = _ModelRequest(job, names, sum(map(sources.download_size, names)))
    st.session_state[_REQUEST] = request
    return request


def offer_to_forget(job: str, name: str) -> None:
    """Shows the button that drops a model from those that the workspace saves for `job`."""
    label, key = f"Forget {as_is(name)}", f"forget {name} for {job}"
    st.button(label, key, on_click=_forget, args=[job, name], icon=":material/close:", size="small")


def _saved_outcomes(job: str, work: Work[Outcome]) -> dict[str, Outcome]:
    """Lists the models that have done the job, and brings their outcomes up to date."""
    workspace = current_workspace()
    names = workspace.models.get(job, [])
    done = workspace.outcomes.setdefault(job, {})
    for name in done.keys() - names:
        del done[name]
    was_empty = not done
    for name in names:
        if name not in done:
            _run_again(job, name, work)
        offer_to_forget(job, name)
    if was_empty and done:  # what the page drew above may depend on whether there is a model
        st.rerun()
    return {name: done[name] for name in names if name in done}


def _run_again(job: str, name: str, work: Work[Outcome]) -> None:
    """Runs a model again, with no download. One that fails or is stopped is not tried twice."""
    problems = st.session_state.setdefault(_PROBLEMS, {})
    attempt = job, name
    if attempt not in problems:
        try:
            if sources.download_size(name):
                raise CritperiodError("it has to be downloaded again")
            stop = partial(problems.update, {attempt: "you stopped it"})
            outcome = _run_with_progress(name, work, f"stop_repeating_{name}", stop)
            current_workspace().outcomes[job][name] = outcome
            return
        except CritperiodError as error:
            problems[attempt] = str(error).rstrip(".")
    message = (
        f"The results of {name} are not shown: {problems[attempt]}. Name it above to try again."
    )
    st.warning(as_is(message))


def _forget(job: str, name: str) -> None:
    workspace = current_workspace()
    workspace.models[job] = [each for each in workspace.models.get(job, []) if each != name]
    workspace.outcomes.get(job, {}).pop(name, None)


def _look_up(job: str, names: list[str], check: Callable[[str], object]) -> _ModelRequest:
    """Checks the named models, and requests them. An error cancels the press."""
    try:
        with st.spinner("Looking for the model…"):
            for name in names:
                check(name)
            return request_models(job, names)
    except Exception:  # a rerun is not caught, so the next run searches again
        _cancel()
        raise


def _confirm_download(request: _ModelRequest) -> bool:
    """Asks before a download. Returns whether the models may be fetched now."""
    if request.to_download:
        size = megabytes(request.to_download)
        agreed = {_REQUEST: request._replace(to_download=0)}
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(as_is(f"To run {' and '.join(request.models)}, download {size}, once."))
            st.button(
                f"Download {size}", type="primary", on_click=lambda: st.session_state.update(agreed)
            )
            st.button("Cancel", on_click=_cancel)
    return not request.to_download


def _run_with_progress(
    name: str, work: Work[Outcome], key: str, on_stop: Callable[[], None]
) -> Outcome:
    """Fetches a model and runs `work` with it, under a progress bar with a Stop button.

    Any click interrupts the work. The next run goes on from the cache, unless the click was Stop.
    """
    place = st.empty()
    with place.container(horizontal=True, vertical_alignment="center"):
        bar = st.progress(0.0, as_is(f"Loading {name}"))
        st.button("Stop", key, on_click=on_stop, help="What is done so far is kept.")

    def show(stage: str, done: int, total: int) -> None:
        counted = "" if isinstance(stage, Download) else f": {done:,} of {total:,}"
        bar.progress(done / total, as_is(stage + counted))

    try:
        outcome = work(sources.fetch(name, show), show)
    except CritperiodError:
        place.empty()
        raise
    place.empty()
    return outcome


def _cancel() -> None:
    st.session_state.pop(_REQUEST, None)
