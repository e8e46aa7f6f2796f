"""What captioners and answerers say of one scene, and where their words look."""

from collections.abc import Mapping, Sequence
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
    with model_turn():
        models = {each: cached(probe.checkpoints.load_model, study, each) for each in checkpoints}
        return {c: probe.talking.utter(m, scene, question, ablated) for c, m in models.items()}


def speech_table(speech: Speech, scene: Scene, question: Question | None) -> str:
    """As HTML, a row for each model: its words, whether they are true, and how sure it is."""
    rows = ""
    for checkpoint, said in speech.items():
        words = f"<b>{said.text}</b>" if said.chance >= 0 else "nothing: it has diverged"
        mark = _MARKS[_is_true(said, scene, question)]
        sure = "over 99%" if said.chance > 0.99 else percent(said.chance)
        rows += (
            f"<tr><td>{arm_label(checkpoint.arm)}</td><td>{mark}{words}</td><td>{sure}</td></tr>"
        )
    head = "<thead><tr><th>Model</th><th>Says</th><th>Sure</th></tr></thead>"
    return f'<table class="speech">{head}<tbody>{rows}</tbody></table>'


def _is_true(said: "Utterance", scene: Scene, question: Question | None) -> bool | None:
    if question:
        return answer == said.text if (answer := question.answer(scene)) else None
    caption = Caption(*said.words)
    return caption.relation in RELATIONS and truth(caption, scene).spatial


def pick_speaker_and_layer(*speeches: Speech) -> tuple[str, str]:
    """Whose attention to show, and of which layer."""
    arms = list(dict.fromkeys(checkpoint.arm for speech in speeches for checkpoint in speech))
    layers = max(said.attention.shape[1] for speech in speeches for said in speech.values())
    with st.container(horizontal=True):
        arm = url.segments("Model", "speaker", arms, show=arm_label)
        return arm, url.segments("Layer", "layer", ["mean", *map(str, range(layers))])


def speech_attention_figure(
    study: Study, speech: Speech, scene: Scene, arm: str, layer: str
) -> LiveFigure[Panels]:
    """Of `arm`, or of the first model if this study has no such arm."""
    checkpoint = next((each for each in speech if each.arm == arm), next(iter(speech)))
    said, task = speech[checkpoint], study.spec.task
    by_layer = {str(n): weights for n, weights in enumerate(said.attention.swapaxes(0, 1))}
    weights = by_layer.get(layer, said.attention.mean(1))
    figure = word_attention_panels(scene, said.words, weights)
    which = f"layer {layer}" if layer in by_layer else "the mean of the layers"
    source = provenance(study, [checkpoint.seed], checkpoint.step, arm=checkpoint.arm)

    def numbers() -> pd.DataFrame:
        table = pd.DataFrame(weights, pd.Index(said.words, name="word")).add_prefix("cell_")
        return sourced(table.reset_index(), study, **checkpoint._asdict(), layer=which)

    about = f"Where each word of the {task} looked, in percent, in {which}. {source}"
    return LiveFigure(figure, numbers, about)
