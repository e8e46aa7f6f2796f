"""How alike the twins are: a study's stored likeness, or a fresh one of its weights."""

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.report.figures import Figure
from critperiod.report.inside_figures import likeness_figure
from critperiod.store.records import Likeness
from critperiod.store.study import Study
from critperiod.ui.figures import show_figure
from critperiod.ui.loading import PASS_LIMIT, cached, use_one_thread
from critperiod.ui.pickers import pick_contrast, require_weights

MAX_SEEDS, MAX_STEPS = 6, 30  # of a fresh one


def show_likeness(study: Study) -> None:
    with st.sidebar:
        arms = pick_contrast(study.spec)
    if not arms:
        raise CritperiodError(f"{study.name} contrasts no two arms, so it has no twins.")
    st.markdown(
        "*Twins* share a seed, and so their first weights. Their **likeness** is the linear CKA of "
        "a layer's activations on the same groups: 1 if they differ only by a rotation and a "
        "scale, and near 0 if they are unrelated. All models read the same words, so compare it "
        "with the likeness of two seeds that had the same training."
    )
    if not (stored := bool(study.likeness) and arms == study.spec.contrasts[0]):
        require_weights(study)
        st.caption(f"Only steps with weights are compared. {study.how_to_get_weights()}")
    with st.spinner("Comparing the checkpoints"):
        show_figure(*cached(_figure, study, arms, stored))


def _figure(study: Study, arms: tuple[str, str], stored: bool) -> Figure:
    return likeness_figure(study, (stored and study.likeness) or _fresh(study, arms), arms)


def _fresh(study: Study, arms: tuple[str, str]) -> Likeness:
    from critperiod.probe.likeness import measure_likeness  # only now: torch loads slowly

    use_one_thread()
    own = [each for each in study.checkpoints if each.arm == arms[0]]
    seeds = (sorted({each.seed for each in own}) or study.seeds)[:MAX_SEEDS]
    steps = sorted({0, *(each.step for each in own)})
    with PASS_LIMIT:
        return measure_likeness(study, arms, seeds, steps[:: -(-len(steps) // MAX_STEPS)])
