"""A scene of the visitor's own: who passes a foil on it, and what talking models say of it."""

import numpy as np
import pandas as pd
import streamlit as st

from critperiod.analysis.scores import group_metrics
from critperiod.charts.groups import group_picture
from critperiod.charts.names import arm_label
from critperiod.charts.picture import Panels, titled
from critperiod.charts.style import arm_styles
from critperiod.findings.provenance import sourced
from critperiod.foils.families.composing import Draft, compose_group, make_foil, true_caption
from critperiod.foils.families.report import judge_group
from critperiod.foils.scores.reading import GroupScores
from critperiod.ui.foils import composer
from critperiod.ui.foils.board import BoardState, novelty_note, show_board
from critperiod.ui.foils.conversation import show_conversation
from critperiod.ui.live.parts import LiveFigure, lagging_container
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import memoized
from critperiod.ui.shared.figures import picture_html
from critperiod.ui.shared.loading import score_sets
from critperiod.ui.shared.page import as_is, heading, link
from critperiod.ui.shared.pickers import pick_study
from critperiod.ui.shared.study_menu import ANYTHING, TALKERS, study_menu
from critperiod.world.groups import Groups
from critperiod.world.scenes import Scene

ABOUT = (
    "Picture A is your scene, and picture B is made so that the foil is true of it. Captions are "
    "shown as the models read them, with differing words underlined."
)
VIEWS = {"foil": "Test a foil", "talk": "Let the models talk"}
HEADINGS = {
    "foil": (
        "Compose a foil",
        "Drag the objects, or type a true caption and a false one, its foil. See whether they "
        "make a fair puzzle, and which models pass it.",
    ),
    "talk": (
        "Compose a scene",
        "Drag the objects, ask a question, and read what each model says of the scene.",
    ),
}

study_name = url.read("study")
study_talks = bool(study_name) and any(
    study_name in names for names in study_menu(TALKERS, study_name).values()
)
default_view = "talk" if study_talks else "foil"
heading(*HEADINGS[url.chosen("view", list(VIEWS), default_view)])
# A study whose models do not talk cannot come along to the other view.
resets = [] if study_talks else ["study", "seed", "step"]
if url.view(VIEWS, default=default_view, resets=resets) == "talk":
    study = pick_study(needs=TALKERS)
    if usual := (*study.spec.world.common, *study.spec.world.arrangements):
        st.caption(f"Biased training in this study mostly shows: {', '.join(usual)}.")
    show_conversation(study)
    st.stop()

study = pick_study(needs=ANYTHING)
with st.sidebar:
    checkpoints = composer.pick_checkpoints(study)

objects, texts = st.columns([2, 3], gap="medium")
with objects:
    live = show_board(study.spec.world.objects)
scene = live.state.scene
foil_kind = url.chosen("foil", composer.FOILS)
with texts, lagging_container("captions"):
    caption = composer.caption_input("Caption", "caption", true_caption(scene), scene)
    default_foil = make_foil(caption or true_caption(scene), foil_kind)
    foil = composer.caption_input("Foil", "against", default_foil, scene, is_foil=True)
if caption is None or foil is None:
    st.stop()
draft = Draft(scene, caption, foil)
caption_is_typed = bool(url.read("caption").strip())
foil_is_typed = bool(url.read("against").strip())


@memoized(size=1)
def score_scene(scene: Scene) -> tuple[Groups, np.ndarray]:
    """Returns a scene's group, and each checkpoint's scores. A text not typed follows the scene."""
    caption = draft.caption if caption_is_typed else true_caption(scene)
    foil = draft.foil if foil_is_typed else make_foil(caption, foil_kind)
    group = compose_group(scene, caption, foil)
    return group, np.array([score_sets(study, each, [group])[0, 0] for each in checkpoints])


def unscored_html(state: BoardState) -> str:
    """Returns the picture of the group alone, for a study that has no weights."""
    group, _ = score_scene(state.scene)
    return picture_html(group_picture(group, 0), ABOUT, zoom=1)


def figure(state: BoardState) -> LiveFigure[Panels]:
    """Returns a picture of the group's scores for each checkpoint."""
    group, scores = score_scene(state.scene)
    styles = arm_styles(study.spec.arms)
    names = [composer.checkpoint_label(checkpoint) for checkpoint in checkpoints]
    panels = [
        titled(name, group_picture(group, 0, table), styles[checkpoint.arm].color)
        for name, checkpoint, table in zip(names, checkpoints, scores, strict=True)
    ]

    def numbers() -> pd.DataFrame:
        texts = {f"caption_{n}": str(each) for n, each in enumerate(group.captions(0))}
        composed = str(Draft(state.scene, *group.captions(0)))
        return sourced(GroupScores(names, scores).table(), study, **texts, composed=composed)

    about = filter(None, [ABOUT, novelty_note(state.scene), f"Study “{study.name}”."])
    return LiveFigure(Panels(panels, 2, gap=48), numbers, " ".join(about))


group, scores = score_scene(scene)
valid, verdict = judge_group(group)
with lagging_container("verdict"):
    if valid:
        st.info(verdict, icon=":material/check_circle:")
    else:
        st.warning(f"{verdict} The cells are labeled as you meant them.", icon=":material/cancel:")
if not checkpoints:
    live.show("group", unscored_html)
    st.caption(f"{ABOUT} This study has no weights to score it. {study.how_to_get_weights()}")
    st.stop()

live.show_figure("composed", figure, zoom=1.1, quick=True)
best = checkpoints[group_metrics(scores)["margin"].argmax()]  # it has the most to lose
link_label = f"Switch off layers of {as_is(arm_label(best.arm))} on this puzzle"
with lagging_container("link"):
    link("interventions", link_label, study=study.name, **best._asdict(), composed=draft)
