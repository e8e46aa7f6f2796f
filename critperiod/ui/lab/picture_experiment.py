"""Interventions on a pretrained model. The shipped finding on its heads needs no download."""

import textwrap
import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING
from weakref import WeakSet

import numpy as np
import pandas as pd
import streamlit as st

from critperiod.charts.photos import (
    photo_attention_picture,
    photo_picture,
    question_picture,
    whole_photo_picture,
)
from critperiod.charts.picture import Picture
from critperiod.errors import CritperiodError
from critperiod.findings.finding import Finding
from critperiod.findings.head_roles import HeadRoles
from critperiod.findings.heads import DEMONSTRATION, Heads
from critperiod.foils.heads.report import SetHeads
from critperiod.pretrained.architectures import BLIP, SMOLVLM, Architecture
from critperiod.spec.edit import Edit
from critperiod.ui.lab.experiment import Experiment
from critperiod.ui.lab.model_choice import pick_model
from critperiod.ui.lab.pair_set import pick_from_set, show_best_head_button
from critperiod.ui.lab.photos import (
    TEXT_KEYS,
    PicturePair,
    pick_lab,
    pick_origin,
    pick_pictures,
)
from critperiod.ui.lab.reproduce import python_for_pictures
from critperiod.ui.live.edits import Edits, encode
from critperiod.ui.live.lab_view import GroupPass, LabView
from critperiod.ui.live.parts import Live
from critperiod.ui.live.sliders import show_preset_buttons
from critperiod.ui.server.hosting import is_hosted
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import show_finding
from critperiod.ui.shared.page import as_is

if TYPE_CHECKING:
    from critperiod.probe.picture_lab import PictureLab

# The tabs of a hosted app, and what their labs may hold together. One tab is always let in.
MAX_OPEN = 32
OPEN_BYTES = 1_500_000_000

_SHIPPED: dict[Architecture, type[Finding]] = {BLIP: Heads, SMOLVLM: HeadRoles}
_FINDING_VIEWS: dict[type[Finding], str] = {
    Heads: "Color and shape heads",
    HeadRoles: "Heads that choose and carry",
    SetHeads: "The heads of your set",
}


class PictureLabView(LabView):
    """Shows a `PictureLab`: photographs, one question, and what the model says."""

    lab: "PictureLab"
    text_name = "question"
    score_meaning = "A score is a log-probability: 0 is certain, lower is less likely."
    large = True

    def __init__(self, lab: "PictureLab", pair: PicturePair, label: str) -> None:
        super().__init__(
            lab, (lab.source, pair.key, lab.question, lab.other_question, *lab.answers)
        )
        self.name, self.subject = pair.name, label
        self.value_lengths = lab.adapter.value_lengths
        self._photos = [photo_picture(picture) for picture in lab.pictures]
        self._whole_photos = [whole_photo_picture(picture) for picture in lab.pictures]

    def texts(self, group: int) -> Sequence[Sequence[str]]:
        return [self.lab.tokens]

    def wording(self, group: int) -> str:
        return _shortened(self.lab.question)

    def other_wording(self, group: int) -> str:
        return _shortened(self.lab.other_question or "Type another question in the sidebar.")

    def pictures(self, group: int) -> Sequence[Picture]:
        return self._whole_photos

    def score_picture(self, group: int, scores: np.ndarray, before: np.ndarray | None) -> Picture:
        return question_picture(self._photos, self.lab.question, self.lab.answers, scores, before)

    def attention_picture(
        self, title: str, group: int, image: int, layers: Sequence[np.ndarray]
    ) -> Picture:
        grids = [weights.reshape(self.lab.grid) for weights in layers]
        return photo_attention_picture(title, self.lab.pictures[image], grids)

    def credit(self, edits: Sequence[Edit] = (), alone: bool = True) -> str:
        source = self.lab.source
        return f"{source.name}, revision {source.revision[:7]}. {self.name}"

    def sourced(self, table: pd.DataFrame, edits: Sequence[Edit]) -> pd.DataFrame:
        lab = self.lab
        a, b = lab.answers
        model = {"model": lab.source.name, "revision": lab.source.revision}
        inputs = {"pictures": self.name, "question": lab.question, "answer_a": a, "answer_b": b}
        if any(edit.source == "question" for edit in edits):
            inputs["other_question"] = lab.other_question or ""
        return table.assign(**model, **inputs, edits=encode(edits))

    def _run_group(self, edits: Edits, group: int) -> GroupPass:
        scores, said, attention = self.lab.ask(edits)
        places = attention.reshape(*attention.shape[:-2], -1)
        return GroupPass(scores, [places[:, layer, None] for layer in self.lab.layers], said)


def _shortened(question: str) -> str:
    return textwrap.shorten(question, 80, placeholder="…")


_OPEN = WeakSet[PictureLabView]()
_open_lock = threading.Lock()


def _take_place(lab_view: PictureLabView, is_newcomer: bool) -> None:
    """Counts a tab's lab as open. Refuses a hosted newcomer for whom there is no room."""
    with _open_lock:
        # Tabs that share a lab each count it, since any of them may turn to other pictures.
        size = sum(each.lab.adapter.size for each in (*_OPEN, lab_view))
        if is_newcomer and is_hosted() and _OPEN and (len(_OPEN) >= MAX_OPEN or size > OPEN_BYTES):
            raise CritperiodError(
                "The server is full: it has no room for another visitor at a pretrained model. "
                "Reload this page once someone has left."
            )
        _OPEN.add(lab_view)


def show_picture_experiment(architecture: Architecture) -> None:
    """Lets the visitor pick a model, pictures and a question, and shows their experiment."""
    source = pick_model(architecture)
    finding = cached(_SHIPPED[architecture]) if architecture in _SHIPPED else None
    if not source:
        if finding:
            st.subheader(finding.title, anchor=False)
            show_finding(finding)
        return
    sidebar_top = st.sidebar.container()
    if (origin := pick_origin(sidebar_top)) == "set":
        pair, finding = pick_from_set(sidebar_top, source) or (None, None)
    else:
        pair = pick_pictures(sidebar_top, origin, architecture)
    if not pair:
        return
    state = url.current_address().page_state  # it ends with the visit, which frees the place
    lab = pick_lab(sidebar_top, source, pair)
    lab_view = state.get("pictures")
    if lab_view is None or lab_view.lab is not lab or lab_view.name != pair.name:
        lab_view = PictureLabView(lab, pair, architecture.label)
        _take_place(lab_view, is_newcomer="pictures" not in state)
        state["pictures"] = lab_view
    PictureExperiment(lab_view, pair, finding).show()


class PictureExperiment(Experiment):
    """Shows one pair of pictures, beside a finding on many: a shipped one, or the visitor's."""

    lab_view: PictureLabView
    views_without_rerun = ("attention", "finding")
    attention_note = "The brightest place of each layer has the share that is written below it."

    def __init__(
        self, lab_view: PictureLabView, pair: PicturePair, finding: Finding | None
    ) -> None:
        super().__init__(lab_view)
        self._pair, self._finding = pair, finding
        views = {"attention": "Attention", "effects": "Effect map"}
        if finding:
            its_view = {"finding": _FINDING_VIEWS[type(finding)]}
            views = its_view | views if isinstance(finding, SetHeads) else views | its_view
        self.views = views | {"code": "Python"}

    def show_controls(self) -> int:
        lab = self.lab_view.lab
        family, group, word, edit = DEMONSTRATION
        if isinstance(self._finding, SetHeads):
            show_best_head_button(self._finding)
        elif isinstance(self._finding, Heads) and not lab.refusal(edit):
            address: dict[str, object] = {"edits": encode([edit]), "region": None}
            address["head"] = edit.heads[0] if edit.heads else None
            if self._pair.truth:  # one of our scenes, and not the visitor's pictures
                address |= {"foil": family, "group": group, "word": word} | dict.fromkeys(TEXT_KEYS)
            model = BLIP.hub_name.rpartition("/")[2]
            hint = f"The head that carries color in {model}."
            st.button("Patch the color head", help=hint, on_click=url.write, kwargs=address)
        show_preset_buttons(lab, "zero", "partner", "question")
        return 0

    def show_notes(self, live: Live[Edits]) -> None:
        st.caption("Answer a counts as true of A, and b of B, even where they are the model's own.")
        for caveat in self._caveats():
            st.caption(f"**Note:** {as_is(caveat)}")

    def compared_views(self) -> dict[str, LabView]:
        return {self.lab_view.subject: self.lab_view}

    def show_evidence(self, edits: Edits) -> None:
        if self._finding:
            show_finding(self._finding)

    def python(self, edits: Edits, group: int) -> str:
        return python_for_pictures(self.lab_view.lab, self._pair.code, self._pair.partner, edits)

    def _caveats(self) -> Iterator[str]:
        """Yields a sentence for each way in which the four scores could mislead."""
        lab, pair = self.lab_view.lab, self._pair
        if pair.truth and lab.question == pair.question and lab.answers != pair.truth:
            yield "In this scene, the true answers are “{}” and “{}”.".format(*pair.truth)
        about_a, about_b = self.lab_view.group_pass((), 0).said
        if about_a == about_b:
            yield f"Unedited, it says “{about_a}” of both, so a patch may have little to carry."
        short, long = sorted(lab.adapter.answers, key=len)
        if long[: len(short)] == short:
            yield "One answer begins with the other, so the longer can never score higher."
