"""Interventions with BLIP in place of a study. The finding on its heads needs no download."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING
from weakref import WeakSet

import numpy as np
import pandas as pd
import streamlit as st

from critperiod.charts.photos import photo_attention_picture, photo_picture, question_picture
from critperiod.charts.picture import Picture
from critperiod.errors import CritperiodError
from critperiod.findings.heads import DEMONSTRATION, Heads
from critperiod.spec.edit import Edit
from critperiod.ui.lab.effects import show_large_map
from critperiod.ui.lab.photos import TEXTS, Shown, pick_lab, pick_model, pick_pictures
from critperiod.ui.lab.reproduce import python_for_pictures
from critperiod.ui.live.attention import show_attention
from critperiod.ui.live.edits import Edits, encode
from critperiod.ui.live.lab_view import GroupPass, LabView
from critperiod.ui.live.parts import lagging_container
from critperiod.ui.live.sliders import show_preset_buttons, show_sliders
from critperiod.ui.server.hosting import is_hosted
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import show_finding
from critperiod.ui.shared.page import as_is
from critperiod.ui.workspace.storage import open_workspace

if TYPE_CHECKING:
    from critperiod.probe.picture_lab import PictureLab

MOST_OPEN = 32  # tabs of a hosted app; each holds its pictures' passes, about 25 to 100 MB

_VIEWS = {
    "attention": "Attention",
    "effects": "Effect map",
    "finding": "Color and shape heads",
    "code": "Python",
}


class PictureLabView(LabView):
    lab: "PictureLab"
    large = True

    def __init__(self, lab: "PictureLab", shown: Shown) -> None:
        super().__init__(lab, (lab.source, shown.key, lab.question, *lab.answers))
        self._name, self._photos = shown.name, list(map(photo_picture, lab.pictures))
        self.shows, self.value_lengths = (lab, shown.name), lab.adapter.value_lengths

    def texts(self, group: int) -> Sequence[Sequence[str]]:
        return [self.lab.tokens]

    def score_picture(self, group: int, scores: np.ndarray, before: np.ndarray) -> Picture:
        return question_picture(self._photos, self.lab.question, self.lab.answers, scores, before)

    def gaze(self, title: str, group: int, image: int, layers: Sequence[np.ndarray]) -> Picture:
        return photo_attention_picture(title, self.lab.pictures[image], layers)

    def credit(self, edits: Sequence[Edit] = (), alone: bool = True) -> str:
        source = self.lab.source
        return f"{source.name}, revision {source.revision[:7]}. {self._name}"

    def sourced(self, table: pd.DataFrame, edits: Sequence[Edit]) -> pd.DataFrame:
        lab, (a, b) = self.lab, self.lab.answers
        model = {"model": lab.source.name, "revision": lab.source.revision}
        asked = {"pictures": self._name, "question": lab.question, "answer_a": a, "answer_b": b}
        return table.assign(**model, **asked, edits=encode(edits))

    def _look(self, edits: Edits, group: int) -> GroupPass:
        scores, said, attention = self.lab.ask(edits)
        places = attention.reshape(*attention.shape[:-2], -1)
        return GroupPass(scores, [places[:, layer, None] for layer in self.lab.layers], said)


_OPEN = WeakSet[PictureLabView]()


def show_blip() -> None:
    open_workspace()
    if not (source := pick_model()):
        st.subheader(Heads.title, anchor=False)
        show_finding(cached(Heads))
    elif shown := pick_pictures(top := st.sidebar.container()):
        kept = url.current_address().page_state  # so leaving the page frees the place
        if is_hosted() and "pictures" not in kept and len(_OPEN) >= MOST_OPEN:
            raise CritperiodError(
                f"The server has room for {MOST_OPEN} visitors at BLIP, and is full. Reload this "
                "page once someone has left."
            )
        lab = pick_lab(top, source, shown)
        if "pictures" not in kept or kept["pictures"].shows != (lab, shown.name):
            kept["pictures"] = PictureLabView(lab, shown)
            _OPEN.add(kept["pictures"])
        _experiment(kept["pictures"], shown)


def _remarks(lab_view: PictureLabView, shown: Shown) -> Iterator[str]:
    """Where the 2 × 2 could mislead."""
    lab, (said_a, said_b) = lab_view.lab, lab_view.group_pass((), 0).said
    if shown.truth and lab.question == shown.question and lab.answers != shown.truth:
        yield "In this scene, the true answers are “{}” and “{}”.".format(*shown.truth)
    if said_a == said_b:
        yield f"Unedited, it says “{said_a}” of both, so a patch may have little to carry."
    short, long = sorted(lab.adapter.answers, key=len)
    if long[: len(short)] == short:
        yield "One answer begins with the other, so the longer can never score higher."


def _experiment(lab_view: PictureLabView, shown: Shown) -> None:
    lab = lab_view.lab
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Try this**", width="content")
        family, group, word, edit = DEMONSTRATION
        if not lab.refusal(edit):
            scene = {"pictures": None, "foil": family, "group": group, **dict.fromkeys(TEXTS)}
            hint = "On a drawn scene, the head that carries color in blip-vqa-base."
            looked_at = {"head": (edit.heads or [None])[0], "word": word}
            setting = scene | looked_at | {"edits": encode([edit])}
            st.button("Patch the color head", help=hint, on_click=url.write, kwargs=setting)
        show_preset_buttons(lab)
    live = show_sliders(lab_view, 0, reruns=url.chosen("view", list(_VIEWS)) in ("effects", "code"))
    st.caption(
        "A score is an answer's log-probability. Answer a counts as true of A, and b of B, even "
        "where they are the model's own."
    )
    for remark in _remarks(lab_view, shown):
        st.caption(f"**Note:** {as_is(remark)}")
    view = url.view(_VIEWS)
    if view == "attention":
        show_attention({"BLIP": lab_view}, 0, live)
        st.caption("The brightest patch of each layer has the share that is written below it.")
    elif view == "effects":
        show_large_map(lab_view, live.state)
    elif view == "finding":
        show_finding(cached(Heads))
    else:
        code = python_for_pictures(lab, shown.code, shown.partner, live.state)
        lagging_container("view").code(code, wrap_lines=True)
