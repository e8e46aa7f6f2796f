"""The intervention lab: ablate and patch cross-attention on a real model."""

from contextlib import suppress

import streamlit as st

from critperiod.analysis.notation import decimal
from critperiod.charts.names import arm_label
from critperiod.errors import CritperiodError
from critperiod.foils.families.composing import Draft, read_draft
from critperiod.probe.lab import donor_of
from critperiod.spec.edit import Donor
from critperiod.store.study import Checkpoint
from critperiod.ui.lab.blip import show_blip
from critperiod.ui.lab.effects import show_effects
from critperiod.ui.lab.reproduce import python_for, show_every_seed
from critperiod.ui.live.attention import show_attention
from critperiod.ui.live.edits import Edits
from critperiod.ui.live.lab_view import StudyLabView, following_donor
from critperiod.ui.live.parts import lagging_container
from critperiod.ui.live.sliders import show_preset_buttons, show_sliders
from critperiod.ui.shared import url
from critperiod.ui.shared.loading import load_lab
from critperiod.ui.shared.page import errors_shown, heading
from critperiod.ui.shared.pickers import pick_checkpoint, pick_set, pick_study
from critperiod.ui.shared.study_menu import WEIGHTS
from critperiod.ui.shared.terms import METRIC_HELP, define
from critperiod.ui.shared.turns import model_turn

MODELS = {"ours": "Ours", "blip": "BLIP"}
MODEL_HELP = "BLIP is a pretrained model of the same design at full size, and takes photographs."
OF_ONE_MODEL = ("edits", "view", "group", "cell", "word", "head", "map_source")
VIEWS = {
    "attention": "Attention",
    "effects": "Effect maps",
    "seeds": "Every seed",
    "code": "Python",
}


def composed() -> Draft | None:
    try:
        return read_draft(text) if (text := url.read("composed")) else None
    except CritperiodError as error:
        url.reject("composed", str(error))
        return None


with st.sidebar:
    model = url.segments("Model", "model", MODELS, resets=OF_ONE_MODEL, help=MODEL_HELP)
# BLIP has no sliders until it is loaded.
how = "An intervention can" if model == "blip" else "Drag a slider to"
heading(
    "Interventions",
    f"Cross-attention is the model's only view of the image. {how} ablate or patch it.",
)
if model == "blip":
    show_blip()
    st.stop()
study, draft = pick_study(needs=WEIGHTS), composed()
with st.sidebar:
    own = pick_checkpoint(study)
    primary = study.spec.primary
    split, foil = (primary.split, primary.foil) if draft else pick_set(study.spec)
    with st.expander("Donor"):
        st.caption("The model that the sources donor and aligned patch from.")
        given = pick_checkpoint(study, "donor_", like=donor_of(study, own, None))
        swapped = given._asdict() | {
            f"donor_{key}": None if value == getattr(donor_of(study, given, None), key) else value
            for key, value in own._asdict().items()  # what is not pinned keeps following the model
        }
        reverse = "Patch the other way: rescue becomes damage."
        st.button("Swap with the model", on_click=url.write, kwargs=swapped, help=reverse)


def lab_view_of(checkpoint: Checkpoint, donor: Donor) -> StudyLabView:
    return StudyLabView(load_lab(study, checkpoint, split, foil, donor, draft), draft)


lab_view = lab_view_of(own, following_donor(own, given))
lab = lab_view.lab


def twins() -> dict[str, StudyLabView]:
    found, other = {own.arm: lab_view}, own._replace(arm=study.spec.other_arm(own.arm))
    with suppress(CritperiodError):  # it may lack weights
        found.setdefault(other.arm, lab_view_of(other, Donor(arm=own.arm)))
    return {arm_label(arm): found[arm] for arm in study.spec.arms if arm in found}


def alignment(edits: Edits) -> str:
    if not (aligned := [edit.site for edit in edits if edit.source == "aligned"]):
        return ""
    with model_turn():
        r2 = lab.alignment_r2()
    fits = ", ".join(f"layer {site.layer}: {decimal(r2[site])}" for site in aligned)
    return f"The alignment's R² on these groups, which it was not fitted to, is {fits}."


@st.fragment
@errors_shown()
def experiment() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Try this**", width="content")
        show_preset_buttons(lab)
        st.space("stretch")
        if draft:
            group, leave = 0, "Use the study's groups"
            if st.button(leave, on_click=url.write, kwargs={"composed": None}, type="tertiary"):
                st.rerun()
        else:
            with st.container(
                horizontal=True, wrap=False, width="content", vertical_alignment="center"
            ):
                st.markdown("Group", width="content")
                every = lab.group_numbers
                group = url.number("Group", "group", every, width=130, label_visibility="collapsed")
    live = show_sliders(lab_view, group, reruns=url.chosen("view", list(VIEWS)) != "attention")
    live.show_note("alignment", alignment)
    st.caption(
        "**A flat response** means that this model does not rely on that layer for these groups, "
        "or that the source tells it nothing new. A flat donor patch proves little: two models can "
        "hold the same knowledge in different forms.",
        help=f"{define('layer', 'donor')}\n\n{METRIC_HELP}",
    )
    view, edits = url.view(VIEWS), live.state
    if view == "attention":
        show_attention(twins(), group, live)
    elif view == "effects":
        show_effects(lab_view, edits, group)
    elif view == "seeds":
        with lagging_container("view"):
            show_every_seed(lab_view, edits)
    else:
        st.markdown("This page's address holds the whole experiment, and so do these lines.")
        lagging_container("view").code(python_for(lab, edits, group, draft), wrap_lines=True)


experiment()
