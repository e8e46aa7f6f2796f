"""The view of how alike the twins are: stored, or measured afresh."""

import math

import streamlit as st

from critperiod import probe
from critperiod.findings.likeness import TwinLikeness
from critperiod.store import records
from critperiod.store.study import Study
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import show_finding
from critperiod.ui.shared.page import say
from critperiod.ui.shared.pickers import (
    contrast_with_weights,
    pick_contrast,
    require_weights,
)
from critperiod.ui.shared.study_menu import Requirement
from critperiod.ui.shared.turns import model_turn

TWINS = Requirement(
    "twins to compare", lambda study: study.spec.contrasts and (study.checkpoints or study.likeness)
)
MAX_SEEDS, MAX_STEPS = 6, 30  # of a comparison that is not stored


def show_likeness(study: Study) -> None:
    """Shows how alike two twins' layers are along training."""
    with st.sidebar:
        default = () if study.likeness else contrast_with_weights(study)
        arms = pick_contrast(study.spec, default) or study.spec.contrasts[0]
    stored = bool(study.likeness) and arms == study.spec.contrasts[0]
    if not stored:
        require_weights(study)
    with st.spinner("Comparing the checkpoints"):
        finding = cached(_likeness, study, arms, stored)
    show_finding(finding)
    say(
        "All models read the same words, so any two are somewhat alike. That is why the twins "
        "stand beside two seeds that had the same training."
    )
    if not stored:
        st.caption(f"Only steps with weights are compared. {study.how_to_get_weights()}")


def _likeness(study: Study, arms: tuple[str, str], stored: bool) -> TwinLikeness:
    likeness = study.likeness if stored and study.likeness else _measure_likeness(study, arms)
    return TwinLikeness(study, likeness, arms)


@model_turn()
def _measure_likeness(study: Study, arms: tuple[str, str]) -> records.Likeness:
    checkpoints = [each for each in study.checkpoints if each.arm == arms[0]]
    seeds = (sorted({each.seed for each in checkpoints}) or study.seeds)[:MAX_SEEDS]
    steps = sorted({0, *(each.step for each in checkpoints)})
    stride = math.ceil(len(steps) / MAX_STEPS)
    return probe.likeness.measure_likeness(study, arms, seeds, steps[::stride])
