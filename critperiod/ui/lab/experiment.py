"""The body of Interventions for any model: the presets, the sliders, and the views below them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping

import streamlit as st

from critperiod.ui.lab.effects import show_effects
from critperiod.ui.live.attention import show_attention
from critperiod.ui.live.edits import Edits
from critperiod.ui.live.lab_view import LabView
from critperiod.ui.live.parts import Live, lagging_container
from critperiod.ui.live.sliders import show_sliders
from critperiod.ui.shared import url


class Experiment(ABC):
    """Lays out the page. A subclass supplies what depends on the kind of lab."""

    # Labels by address: "attention", "effects", a key for `show_evidence`, and "code".
    views: Mapping[str, str]
    views_without_rerun: Collection[str] = ("attention",)  # when a slider moves
    attention_note = ""
    code_introduction = ""

    def __init__(self, lab_view: LabView) -> None:
        self.lab_view = lab_view

    @abstractmethod
    def show_controls(self) -> int:
        """Fills the row above the sliders, and returns the number of the group to show."""

    @abstractmethod
    def show_notes(self, live: Live[Edits]) -> None:
        """Tells, below the sliders, how to read their result."""

    @abstractmethod
    def compared_views(self) -> Mapping[str, LabView]:
        """Returns the models whose attention is shown side by side, by title."""

    @abstractmethod
    def show_evidence(self, edits: Edits) -> None:
        """Shows the view that goes beyond this one example."""

    @abstractmethod
    def python(self, edits: Edits, group: int) -> str:
        """Returns a program that repeats the experiment."""

    def show(self) -> None:
        reruns = url.chosen("view", list(self.views)) not in self.views_without_rerun
        with st.container(key="presets", horizontal=True, vertical_alignment="center"):
            st.markdown("**Try this**", width="content")
            group = self.show_controls()
        live = show_sliders(self.lab_view, group, reruns=reruns)
        self.show_notes(live)
        edits = live.state
        match url.view(self.views):
            case "attention":
                show_attention(self.compared_views(), group, live)
                if self.attention_note:
                    st.caption(self.attention_note)
            case "effects":
                show_effects(self.lab_view, edits, group)
            case "code":
                if self.code_introduction:
                    st.markdown(self.code_introduction)
                lagging_container("view").code(self.python(edits, group), wrap_lines=True)
            case _:
                self.show_evidence(edits)
