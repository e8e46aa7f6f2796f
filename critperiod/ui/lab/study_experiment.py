"""Interventions on a checkpoint of a study."""

from contextlib import suppress

import streamlit as st

from critperiod.analysis.notation import decimal
from critperiod.charts.names import arm_label
from critperiod.errors import CritperiodError
from critperiod.foils.families.composing import Draft, read_draft
from critperiod.probe.lab import donor_of
from critperiod.spec.edit import Donor
from critperiod.store.study import Checkpoint, Study
from critperiod.ui.lab.experiment import Experiment
from critperiod.ui.lab.reproduce import python_for, show_every_seed
from critperiod.ui.live.edits import Edits
from critperiod.ui.live.lab_view import StudyLabView, following_donor
from critperiod.ui.live.parts import Live, lagging_container
from critperiod.ui.live.sliders import show_preset_buttons
from critperiod.ui.shared import url
from critperiod.ui.shared.loading import load_lab
from critperiod.ui.shared.page import errors_shown
from critperiod.ui.shared.pickers import more_settings, pick_checkpoint, pick_set, pick_study
from critperiod.ui.shared.study_menu import WEIGHTS
from critperiod.ui.shared.terms import METRIC_HELP, define
from critperiod.ui.shared.turns import model_turn

_VIEWS = {
    "attention": "Attention",
    "effects": "Effect maps",
    "seeds": "Every seed",
    "code": "Python",
}


def show_study_experiment() -> None:
    """Lets the visitor pick a checkpoint, its groups and a donor, and shows their experiment."""
    study = pick_study(needs=WEIGHTS)
    draft = _read_draft()
    with st.sidebar:
        recipient = pick_checkpoint(study)
        primary = study.spec.primary
        split, foil = primary.split, primary.foil
        if not draft:
            with more_settings():
                split, foil = pick_set(study.spec)
        donor = following_donor(recipient, _pick_donor(study, recipient))
    _show_as_fragment(StudyLabView(load_lab(study, recipient, split, foil, donor, draft), draft))


def _read_draft() -> Draft | None:
    """Returns the composed group that the address holds, if it has a valid one."""
    text = url.read("composed")
    try:
        return read_draft(text) if text else None
    except CritperiodError as error:
        url.reject("composed", str(error))
        return None


def _pick_donor(study: Study, recipient: Checkpoint) -> Checkpoint:
    with st.expander("Donor"):
        st.caption("The model that a patch from the donor comes from.")
        donor = pick_checkpoint(study, "donor_", like=donor_of(study, recipient, None))
        # After a swap the address omits what is the default, so that it keeps following the model.
        default = donor_of(study, donor, None)._asdict()
        swapped = donor._asdict()
        for key, value in recipient._asdict().items():
            swapped[f"donor_{key}"] = None if value == default[key] else value
        hint = "Patch the other way: rescue becomes damage."
        st.button("Swap with the model", on_click=url.write, kwargs=swapped, help=hint)
    return donor


@st.fragment
@errors_shown()
def _show_as_fragment(lab_view: StudyLabView) -> None:
    StudyExperiment(lab_view).show()


class StudyExperiment(Experiment):
    """Compares the checkpoint with its twin, and can repeat the edits on every seed."""

    lab_view: StudyLabView
    views = _VIEWS
    code_introduction = "This page's address holds the whole experiment, and so do these lines."

    def show_controls(self) -> int:
        lab = self.lab_view.lab
        donor = "the donor" if lab.donor.arm == lab.checkpoint.arm else arm_label(lab.donor.arm)
        show_preset_buttons(lab, "zero", "partner", "donor", donor=donor)
        st.space("stretch")
        if self.lab_view.draft:
            label = "Use the study's puzzles"
            if st.button(label, on_click=url.write, kwargs={"composed": None}, type="tertiary"):
                st.rerun()
            return 0
        with st.container(
            horizontal=True, wrap=False, width="content", vertical_alignment="center"
        ):
            st.markdown("Puzzle", width="content")
            return url.number(
                "Puzzle",
                "group",
                lab.group_numbers,
                self.lab_view.typical_group(),
                width=130,
                label_visibility="collapsed",
            )

    def show_notes(self, live: Live[Edits]) -> None:
        live.show_note("alignment", self._describe_alignment)
        st.caption(
            "**If a slider changes nothing,** the model does not rely on that layer for these "
            "puzzles, or the patch tells it nothing new. With a donor that proves little, since "
            "two models can hold the same knowledge in different forms.",
            help=f"{define('layer', 'donor')}\n\n{METRIC_HELP}",
        )

    def compared_views(self) -> dict[str, StudyLabView]:
        lab, draft = self.lab_view.lab, self.lab_view.draft
        spec, arm = lab.study.spec, lab.checkpoint.arm
        by_arm = {arm: self.lab_view}
        twin = lab.checkpoint._replace(arm=spec.other_arm(arm))
        with suppress(CritperiodError):  # the twin may lack weights
            twin_lab = load_lab(lab.study, twin, lab.split, lab.foil, Donor(arm=arm), draft)
            by_arm.setdefault(twin.arm, StudyLabView(twin_lab, draft))
        return {arm_label(name): by_arm[name] for name in spec.arms if name in by_arm}

    def show_evidence(self, edits: Edits) -> None:
        with lagging_container("view"):
            show_every_seed(self.lab_view, edits)

    def python(self, edits: Edits, group: int) -> str:
        return python_for(self.lab_view.lab, edits, group, self.lab_view.draft)

    def _describe_alignment(self, edits: Edits) -> str:
        """Returns how well each `aligned` edit's map fits, or "" if there is no such edit."""
        sites = [edit.site for edit in edits if edit.source == "aligned"]
        if not sites:
            return ""
        with model_turn():
            r2 = self.lab_view.lab.alignment_r2()
        fits = ", ".join(f"layer {site.layer}: {decimal(r2[site])}" for site in sites)
        return f"The alignment's R² on these puzzles, which it was not fitted to, is {fits}."
