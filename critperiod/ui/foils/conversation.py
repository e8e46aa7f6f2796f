"""What models that talk say of a composed scene, and where their words look."""

from operator import attrgetter
from typing import NamedTuple

import streamlit as st

from critperiod.findings.provenance import provenance
from critperiod.spec.task import Task
from critperiod.store.study import Checkpoint, Study
from critperiod.ui.foils.composer import Setting, show_board, untrained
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
    study: Study
    checkpoints: list[Checkpoint]

    @property
    def layers(self) -> int:
        return max(self.study.spec.model_of(each.arm).layers for each in self.checkpoints)

    @property
    def source(self) -> str:
        return provenance(self.study, [self.checkpoints[0].seed], self.checkpoints[0].step)


def show_conversation(study: Study) -> None:
    """`study` supplies the models of its own task, and a shipped one those of the other."""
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
    captioners, answerers = (_speakers(each, seed, progress) for each in studies)
    controls, said = st.columns([2, 3], gap="large")
    with controls:
        live = show_board(max(captioners.layers, answerers.layers))
        live.show_note("novelties", lambda setting: untrained(setting.scene))

    @memoized(size=2)
    def speech(setting: Setting, question: Question | None) -> Speech:
        speakers = answerers if question else captioners
        return speak_about(*speakers, setting.scene, question, setting.ablated)

    with said:
        live.show("captions", lambda s: speech_table(speech(s, None), s.scene, None), quick=True)
        asked = _pick_question(live.state.scene)
        live.show("answers", lambda s: speech_table(speech(s, asked), s.scene, asked), quick=True)
    st.caption(
        "A caption is said word by word, each time with the likeliest word. *Sure* is the chance "
        f"that the model gives to all of it. Captions: {as_is(captioners.source)} Answers: "
        f"{as_is(answerers.source)}"
    )
    st.subheader("Where each word looked", anchor=False)
    gaze = pick_speaker_and_layer(speech(live.state, None), speech(live.state, asked))
    if any(live.state.ablated):
        st.caption("An ablated layer still looks, but what it sees is thrown away.")

    def show_gaze(study: Study, question: Question | None) -> None:
        name = f"gaze-{study.spec.task}"
        live.show_figure(
            name, lambda s: speech_attention_figure(study, speech(s, question), s.scene, *gaze)
        )

    show_gaze(captioners.study, None)
    show_gaze(answerers.study, asked)


def _speakers(study: Study, seed: int, progress: float) -> Speakers:
    """Every arm of that seed, if it has weights, and about as far through its training."""

    def distance(each: Checkpoint) -> tuple[bool, float]:
        return each.seed != seed, abs(each.step / study.spec.steps - progress)

    nearest = min(study.checkpoints, key=distance)
    return Speakers(study, [each for each in study.checkpoints if each[1:] == nearest[1:]])


def _pick_question(scene: Scene) -> Question:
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
