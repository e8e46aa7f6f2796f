"""What models that talk say of a composed scene, and where their words look."""

from operator import attrgetter
from typing import NamedTuple

import streamlit as st

from critperiod.charts.picture import Panels
from critperiod.findings.provenance import provenance
from critperiod.spec.task import Task
from critperiod.store.study import Checkpoint, Study
from critperiod.ui.foils.board import BoardState, novelty_note, show_board
from critperiod.ui.live.parts import LiveFigure
from critperiod.ui.live.speech import (
    Speech,
    pick_speaker_and_layer,
    speak_about,
    speech_attention_figure,
    speech_table,
)
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import memoized
from critperiod.ui.shared.loading import load_study
from critperiod.ui.shared.page import as_is
from critperiod.ui.shared.pickers import pick_moment
from critperiod.ui.shared.study_menu import first_with, talkers_of
from critperiod.world.language import QUESTIONS, Question
from critperiod.world.scenes import Scene


class Speakers(NamedTuple):
    """The models of one study that caption or answer: its arms at one seed and step."""

    study: Study
    checkpoints: list[Checkpoint]

    @property
    def layers(self) -> int:
        """The number of layers of the deepest model."""
        return max(self.study.spec.model_of(each.arm).layers for each in self.checkpoints)

    @property
    def source(self) -> str:
        """The study, seed and step, as a sentence."""
        return provenance(self.study, [self.checkpoints[0].seed], self.checkpoints[0].step)


def show_conversation(study: Study) -> None:
    """Shows a board, and the captions and answers that models give for its scene.

    `study` supplies the models for its task, and a shipped study those for the other task.
    """
    with st.sidebar:
        seed, step = pick_moment(
            study, study.checkpoints, like=max(study.checkpoints, key=attrgetter("step"))
        )
    progress = step / study.spec.steps
    studies = (
        study if task == study.spec.task else load_study(first_with(talkers_of(task)))
        for task in Task
        if task.talks
    )
    captioners, answerers = (_nearest_speakers(each, seed, progress) for each in studies)
    controls, tables = st.columns([2, 3], gap="large")
    with controls:
        live = show_board(max(captioners.layers, answerers.layers))
        live.show_note("novelties", lambda state: novelty_note(state.scene))

    @memoized(size=2)
    def speech(state: BoardState, question: Question | None) -> Speech:
        speakers = answerers if question else captioners
        return speak_about(*speakers, state.scene, question, state.ablated)

    def show_table(name: str, question: Question | None) -> None:
        def html(state: BoardState) -> str:
            return speech_table(speech(state, question), state.scene, question)

        live.show(name, html, quick=True)

    with tables:
        st.caption("Each model describes the scene")
        show_table("captions", None)
        question = _pick_question(live.state.scene)
        show_table("answers", question)
    st.caption(
        "A caption is said word by word, each time with the likeliest word. *Sure* is the chance "
        f"that the model gives to all of it. Captions: {as_is(captioners.source)} Answers: "
        f"{as_is(answerers.source)}"
    )
    st.subheader("Where each word looked", anchor=False)
    arm, layer = pick_speaker_and_layer(speech(live.state, None), speech(live.state, question))
    if any(live.state.ablated):
        st.caption("A layer that is switched off still looks, but what it sees is thrown away.")

    def show_attention(study: Study, question: Question | None) -> None:
        def figure(state: BoardState) -> LiveFigure[Panels]:
            return speech_attention_figure(study, speech(state, question), state.scene, arm, layer)

        live.show_figure(f"gaze-{study.spec.task}", figure)

    show_attention(captioners.study, None)
    show_attention(answerers.study, question)


def _nearest_speakers(study: Study, seed: int, progress: float) -> Speakers:
    """Returns the arms that are nearest to `progress` through training, of `seed` if it is kept."""

    def distance(each: Checkpoint) -> tuple[bool, float]:
        return each.seed != seed, abs(each.step / study.spec.steps - progress)

    nearest = min(study.checkpoints, key=distance)
    moment = nearest.seed, nearest.step
    return Speakers(study, [each for each in study.checkpoints if (each.seed, each.step) == moment])


def _pick_question(scene: Scene) -> Question:
    """Shows the list of questions, and returns the chosen one."""
    by_key = {".".join([each.kind, *each.names]): each for each in QUESTIONS}
    # Those that the scene answers come first.
    keys = sorted(by_key, key=lambda key: by_key[key].answer(scene) is None)
    default = f"color.{scene[1].shape}"
    question = by_key[url.select("Ask", "ask", {key: str(by_key[key]) for key in keys}, default)]
    if question.answer(scene) is None:
        st.caption(
            "This scene has no single answer to that, and training never asked such a thing."
        )
    return question
