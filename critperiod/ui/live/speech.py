"""What captioners and answerers say of one scene, and where their words look."""

from collections.abc import Mapping, Sequence
from math import isnan
from typing import TYPE_CHECKING

import pandas as pd
import streamlit as st

from critperiod import probe
from critperiod.analysis.notation import percent
from critperiod.charts.attention import word_attention_panels
from critperiod.charts.names import arm_label
from critperiod.charts.picture import Panels
from critperiod.charts.style import FAIL, PASS
from critperiod.findings.provenance import provenance, sourced
from critperiod.spec.vocabulary import RELATIONS
from critperiod.store.study import Checkpoint, Study
from critperiod.ui.live.parts import LiveFigure
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.turns import model_turn
from critperiod.world.language import Caption, Question, truth
from critperiod.world.scenes import Scene

if TYPE_CHECKING:
    from critperiod.probe.talking import Utterance

Speech = Mapping[Checkpoint, "Utterance"]

_MARKS = {
    True: f'<span style="color:{PASS}">✓</span> ',
    False: f'<span style="color:{FAIL}">✗</span> ',
    None: "",
}


def speak_about(
    study: Study,
    checkpoints: Sequence[Checkpoint],
    scene: Scene,
    question: Question | None,
    ablated: Sequence[float] = (),
) -> Speech:
    """Lets each checkpoint caption the scene, or answer `question` about it."""
    with model_turn():
        models = {each: cached(probe.checkpoints.load_model, study, each) for each in checkpoints}
        return {c: probe.talking.utter(m, scene, question, ablated) for c, m in models.items()}


def speech_table(speech: Speech, scene: Scene, question: Question | None) -> str:
    """Returns an HTML table of what each model says, whether that is true, and how sure it is."""
    rows = ""
    for checkpoint, utterance in speech.items():
        chance = utterance.chance
        words = "nothing: it has diverged" if isnan(chance) else f"<b>{utterance.text}</b>"
        mark = _MARKS[_is_true(utterance, scene, question)]
        confidence = "over 99%" if chance > 0.99 else percent(chance)
        cells = arm_label(checkpoint.arm), mark + words, confidence
        rows += "<tr><td>{}</td><td>{}</td><td>{}</td></tr>".format(*cells)
    head = "<thead><tr><th>Model</th><th>Says</th><th>Sure</th></tr></thead>"
    return f'<table class="speech">{head}<tbody>{rows}</tbody></table>'


def _is_true(utterance: "Utterance", scene: Scene, question: Question | None) -> bool | None:
    """Judges an utterance. None means that the scene gives the question no answer."""
    if question:
        answer = question.answer(scene)
        return answer == utterance.text if answer else None
    caption = Caption(*utterance.words)
    return caption.relation in RELATIONS and truth(caption, scene).spatial


def pick_speaker_and_layer(*speeches: Speech) -> tuple[str, str]:
    """Lets the visitor choose whose attention to show, and of which layer."""
    arms = list(dict.fromkeys(checkpoint.arm for speech in speeches for checkpoint in speech))
    layers = max(
        utterance.attention.shape[1] for speech in speeches for utterance in speech.values()
    )
    with st.container(horizontal=True):
        arm = url.segments("Model", "speaker", arms, show=arm_label)
        return arm, url.segments("Layer", "layer", ["mean", *map(str, range(layers))])


def speech_attention_figure(
    study: Study, speech: Speech, scene: Scene, arm: str, layer: str
) -> LiveFigure[Panels]:
    """Draws where each word of `arm` looked, or of the first model if there is no such arm."""
    checkpoint = next((each for each in speech if each.arm == arm), next(iter(speech)))
    utterance = speech[checkpoint]
    task = study.spec.task
    by_layer = {str(n): weights for n, weights in enumerate(utterance.attention.swapaxes(0, 1))}
    weights = by_layer.get(layer, utterance.attention.mean(1))
    figure = word_attention_panels(scene, utterance.words, weights)
    which = f"layer {layer}" if layer in by_layer else "the mean of the layers"
    source = provenance(study, [checkpoint.seed], checkpoint.step, arm=checkpoint.arm)

    def numbers() -> pd.DataFrame:
        table = pd.DataFrame(weights, pd.Index(utterance.words, name="word")).add_prefix("cell_")
        return sourced(table.reset_index(), study, **checkpoint._asdict(), layer=which)

    about = f"Where each word of the {task} looked, in percent, in {which}. {source}"
    return LiveFigure(figure, numbers, about)
