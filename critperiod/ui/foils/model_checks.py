"""The button that has a language model and a picture model check a visitor's pairs."""

from collections.abc import Hashable
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from critperiod.foils.pairs.checking import describe_time, estimate_seconds
from critperiod.foils.pairs.reading import PairFile
from critperiod.foils.pairs.scoring import PairsWithImages
from critperiod.pretrained.defaults import LANGUAGE_MODEL, PICTURE_MODEL
from critperiod.pretrained.sources import check_scorer
from critperiod.ui.server.hosting import is_locked
from critperiod.ui.shared.page import as_is, errors_shown
from critperiod.ui.shared.unlocking import offer_to_unlock
from critperiod.ui.workspace.model_runs import ModelRun
from critperiod.ui.workspace.models import (
    MODEL_HINT,
    models_to_fetch,
    note_press,
    offer_to_forget,
    why_no_models,
)
from critperiod.ui.workspace.storage import current_workspace

_LABEL = "Check with models"


class ModelRuns(NamedTuple):
    """The runs on the pairs as they are now."""

    language: ModelRun | None = None
    pictures: tuple[ModelRun, ...] = ()  # the latest last

    @property
    def all(self) -> list[ModelRun]:
        return [run for run in (self.language, *self.pictures) if run]


class _Check(NamedTuple):
    """What a model may be asked to do with the pairs."""

    job: str  # the workspace saves its models under this name, so it must not change
    label: str
    default: str
    inputs: Hashable
    file: PairFile
    with_images: PairsWithImages | None = None

    @property
    def pair_count(self) -> int:
        return len(self.with_images.complete if self.with_images else self.file.pairs)

    @property
    def stopped(self) -> list[str]:
        """The models that the visitor has stopped. They go on only when she asks."""
        return current_workspace().models.get(f"stopped {self.job}", [])

    def set_stopped(self, model: str, is_stopped: bool) -> None:
        others = [each for each in self.stopped if each != model]
        current_workspace().models[f"stopped {self.job}"] = others + [model] * is_stopped

    def start(self, model: str, may_download: bool) -> None:
        run = ModelRun(model, self.inputs, self.file.pairs, self.with_images, may_download)
        current_workspace().runs[self.job, model] = run

    def has_done(self, model: str) -> bool:
        run = current_workspace().runs.get((self.job, model))
        return bool(run and run.is_done)


def check_with_models(
    bar: DeltaGenerator,
    digest: str,
    file: PairFile,
    with_images: PairsWithImages | None,
    pairs_key: Hashable,
    images_key: Hashable,
) -> ModelRuns:
    """Shows the models' buttons in `bar`, and returns the runs, which may still be at work.

    The workspace saves which models were asked, by the `digest` of the pairs' file. After a
    restart, or if a key changes, they run again unasked, from the cache, unless she stopped them.
    """
    if why_no_models() or is_locked():
        with bar.popover(_LABEL, icon=":material/lock:"):
            if reason := why_no_models():
                st.caption(as_is(reason))
            else:
                offer_to_unlock("load a pretrained model")
        return ModelRuns()
    label = "Language model, for the texts"
    checks = [_Check(f"likelihoods of {digest}", label, LANGUAGE_MODEL, pairs_key, file)]
    if with_images and with_images.complete:
        label, inputs = "Picture model", (pairs_key, images_key)
        checks.append(
            _Check(f"scores of {digest}", label, PICTURE_MODEL, inputs, file, with_images)
        )
    runs = _follow_saved_models(checks)
    button_place = bar.container(width="content")
    with bar.popover("Models", icon=":material/tune:"):
        named = [(check, _name_model(check)) for check in checks]
    to_do = [(check, name) for check, name in named if name and not check.has_done(name)]
    _show_button(button_place, checks, runs, to_do)

    def check_name(name: str) -> None:
        if any(check.with_images for check, named in to_do if named == name):
            check_scorer(name)

    with errors_shown():
        if agreed := models_to_fetch(checks[0].job, [name for _, name in to_do], check_name):
            for check, name in to_do:
                if name in agreed:  # she may have typed another since
                    _start(check, name)
            st.rerun()
    for run in runs.all:
        if run.problem:
            message = f"{run.model} did not finish: {run.problem}. Press “{_LABEL}” to go on."
            st.warning(as_is(message))
    return runs


def _follow_saved_models(checks: list[_Check]) -> ModelRuns:
    """Starts the saved models that lack a run on these inputs, unless stopped. Drops the rest."""
    workspace = current_workspace()
    wanted = {
        (check.job, model): check
        for check in checks
        for model in workspace.models.get(check.job, [])
    }
    for key, run in list(workspace.runs.items()):
        if key not in wanted or run.inputs != wanted[key].inputs:
            workspace.runs.pop(key).stop()
    language, pictures = None, []
    for (job, model), check in wanted.items():
        if (job, model) not in workspace.runs:
            if model in check.stopped:
                continue
            check.start(model, may_download=False)
        if check.with_images:
            pictures.append(workspace.runs[job, model])
        else:
            language = workspace.runs[job, model]
    return ModelRuns(language, tuple(pictures))


def _name_model(check: _Check) -> str:
    """Shows the field for a check's model, and those that have run. Returns the field's name."""
    saved = current_workspace().models.get(check.job, [])
    name = st.text_input(
        check.label,
        saved[-1] if saved else check.default,
        key=f"model_for_{check.job}",
        help=f"{MODEL_HINT} Leave it empty to skip this check.",
        width=360,
    )
    for model in saved:
        offer_to_forget(check.job, model)
    return name.strip()


def _show_button(
    place: DeltaGenerator, checks: list[_Check], runs: ModelRuns, to_do: list[tuple[_Check, str]]
) -> None:
    """Shows the button that stops the runs, or the one that starts them."""
    if any(run.is_running for run in runs.all):
        place.button(
            "Stop the models",
            on_click=_stop,
            args=[checks],
            icon=":material/stop:",
            help="What is done so far is kept.",
        )
    elif to_do:
        seconds = estimate_seconds([(name, check.pair_count) for check, name in to_do])
        place.button(
            _LABEL if seconds is None else f"{_LABEL}, {describe_time(seconds)}",
            "check_pairs",
            on_click=note_press,
            args=[checks[0].job],
            type="primary",
            icon=":material/play_arrow:",
        )
    else:  # a button stays, or on a phone the cards would move up when the work ends
        label = "The models are done" if runs.all else "No model is named"
        place.button(label, icon=":material/check:" if runs.all else None, disabled=True)


def _start(check: _Check, model: str) -> None:
    """Starts a model and saves its name. Picture models add up, so that they can be compared."""
    workspace = current_workspace()
    others = [each for each in workspace.models.get(check.job, []) if each != model]
    workspace.models[check.job] = [*others, model] if check.with_images else [model]
    if check.with_images:
        workspace.latest = model
    check.set_stopped(model, False)
    check.start(model, may_download=True)


def _stop(checks: list[_Check]) -> None:
    """Stops the models that are at work, and saves that they were stopped."""
    by_job = {check.job: check for check in checks}
    for (job, model), run in list(current_workspace().runs.items()):
        if job in by_job and run.is_running:
            run.stop()
            by_job[job].set_stopped(model, True)
