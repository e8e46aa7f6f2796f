"""What models that talk say of a composed scene, and where their words look."""

from operator import attrgetter
from typing import NamedTuple

import streamlit as st

from critperiod.charts.picture import Panels
from critperiod.findings.provenance import provenance
from critperiod.spec.task import Task
from critperiod.spec.vocabulary import RELATIONS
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
from critperiod.world.language import QUESTIONS, QUESTIONS_THROUGH_RELATION, Question
from critperiod.world.scenes import Scene

_ABOUT_CAPTIONS = (
    "A caption is said word by word, each time with the likeliest word. *Sure* is the chance that "
    "the model gives to all of it."
)
_ABOUT_ANSWERS = "*Sure* is the chance that the model gives to its answer."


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
    No captioner can learn scenes of more than two objects, so there only answerers speak.
    """
    with st.sidebar:
        seed, step = pick_moment(
            study, study.checkpoints, like=max(study.checkpoints, key=attrgetter("step"))
        )
    progress = step / study.spec.steps
    objects = study.spec.world.objects

    def speakers_of(task: Task) -> Speakers:
        source = study if task == study.spec.task else load_study(first_with(talkers_of(task)))
        return _nearest_speakers(source, seed, progress)

    tasks = [Task.caption, Task.answer] if objects == 2 else [Task.answer]
    speakers = {task: speakers_of(task) for task in tasks}
    controls, tables = st.columns([2, 3], gap="large")
    with controls:
        live = show_board(objects, max(each.layers for each in speakers.values()))
        live.show_note("novelties", lambda state: novelty_note(state.scene))

    @memoized(size=2)
    def speech(state: BoardState, question: Question | None) -> Speech:
        speaking = speakers[Task.answer if question else Task.caption]
        return speak_about(*speaking, state.scene, question, state.ablated)

    def show_table(name: str, question: Question | None) -> None:
        def html(state: BoardState) -> str:
            return speech_table(speech(state, question), state.scene, question)

        live.show(name, html, quick=True)

    with tables:
        if Task.caption in speakers:
            st.caption("Each model describes the scene")
            show_table("captions", None)
        question = _pick_question(live.state.scene)
        show_table("answers", question)
    sources = (f"{task.capitalize()}s: {as_is(each.source)}" for task, each in speakers.items())
    st.caption(
        f"{_ABOUT_CAPTIONS if Task.caption in speakers else _ABOUT_ANSWERS} {' '.join(sources)}"
    )
    asked = {task: question if task.takes_questions else None for task in tasks}
    st.subheader("Where each word looked", anchor=False)
    arm, layer = pick_speaker_and_layer(*(speech(live.state, each) for each in asked.values()))
    if any(live.state.ablated):
        st.caption("A layer that is switched off still looks, but what it sees is thrown away.")

    def show_attention(study: Study, question: Question | None) -> None:
        def figure(state: BoardState) -> LiveFigure[Panels]:
            return speech_attention_figure(study, speech(state, question), state.scene, arm, layer)

        live.show_figure(f"gaze-{study.spec.task}", figure)

    for task in tasks:
        show_attention(speakers[task].study, asked[task])


def _nearest_speakers(study: Study, seed: int, progress: float) -> Speakers:
    """Returns the arms that are nearest to `progress` through training, of `seed` if it is kept."""

    def distance(each: Checkpoint) -> tuple[bool, float]:
        return each.seed != seed, abs(each.step / study.spec.steps - progress)

    nearest = min(study.checkpoints, key=distance)
    moment = nearest.seed, nearest.step
    return Speakers(study, [each for each in study.checkpoints if (each.seed, each.step) == moment])


def _pick_question(scene: Scene) -> Question:
    """Shows the list of questions, and returns the chosen one."""
    default, questions = Question("color", (scene[1].shape,)), [*QUESTIONS]
    if len(scene) > 2:
        default = Question("first-color", (RELATIONS[0], scene[1].color, scene[1].shape))
        # The chosen question stays on the list when a move takes its answer away.
        kept = url.read("ask"), _key_of(default)
        through = (q for q in QUESTIONS_THROUGH_RELATION if q.answer(scene) or _key_of(q) in kept)
        questions = [*through, *questions]
    # Those that the scene answers come first.
    by_key = {_key_of(q): q for q in sorted(questions, key=lambda q: q.answer(scene) is None)}
    labels = {key: str(each) for key, each in by_key.items()}
    question = by_key[url.select("Ask", "ask", labels, _key_of(default))]
    if question.answer(scene) is None:
        st.caption(
            "This scene has no single answer to that, and training never asked such a thing."
        )
    return question


def _key_of(question: Question) -> str:
    """Returns a question as the address holds it, such as "first-color.above.red.circle"."""
    return ".".join([question.kind, *question.names])
