"""Choosing a study, a checkpoint and a set of groups. Only what exists is offered."""

from collections.abc import Sequence

import streamlit as st

from critperiod.analysis.verdict import describe_flags
from critperiod.charts.style import METRIC_TITLES, arm_label
from critperiod.errors import CritperiodError
from critperiod.spec.contents import Family, Split
from critperiod.spec.study import Metric, StudySpec
from critperiod.store.catalog import study_folders
from critperiod.store.study import Checkpoint, Study
from critperiod.ui import url
from critperiod.ui.loading import load_study
from critperiod.ui.words import FOIL_HELP, FOIL_NAMES, METRIC_HELP, SPLIT_HELP, plain


def pick_study(needs_runs: bool = True, needs_weights: bool = False) -> Study:
    """In the sidebar. A study that lacks what the page needs ends the page with the reason."""
    names = list(study_folders())
    if not names:
        raise CritperiodError("There are no studies yet. `critperiod run paper` trains one.")
    with st.sidebar:
        study = load_study(url.select("Study", "study", names, "paper"))
        st.caption(plain(study.spec.description or study.spec.title))
    if study.flagged:
        st.warning(plain(describe_flags(study.flagged)), icon=":material/flag:")
    if (needs_runs or needs_weights) and not study.runs:
        st.info(f"No run of {plain(study.name)} has finished yet.")
        st.stop()
    if needs_weights and not study.checkpoints:
        st.info(f"{plain(study.name)} has scores but no weights. {study.how_to_get_weights()}")
        st.stop()
    return study


def step_label(spec: StudySpec, step: int) -> str:
    readings = [name for name, at in spec.readings.items() if at == step]
    return f"{step} · end of {readings[0]}" if readings else str(step)


def pick_moment(
    study: Study, among: Sequence[Checkpoint], prefix: str = "", like: Checkpoint | None = None
) -> tuple[int, int]:
    """A seed and a step with weights; by default those of `like`, or the first reading."""
    seeds = sorted({checkpoint.seed for checkpoint in among})
    hint = study.how_to_get_weights()
    seed = url.select("Seed", f"{prefix}seed", seeds, like and like.seed, help=hint)
    steps = sorted({checkpoint.step for checkpoint in among if checkpoint.seed == seed})
    default = like.step if like else min(study.spec.readings.values())
    step = url.select(
        "Step", f"{prefix}step", steps, default, show=lambda s: step_label(study.spec, s), help=hint
    )
    return seed, step


def pick_checkpoint(study: Study, prefix: str = "", like: Checkpoint | None = None) -> Checkpoint:
    checkpoints = study.checkpoints
    arms = list(dict.fromkeys(checkpoint.arm for checkpoint in checkpoints))
    arm = url.select("Arm", f"{prefix}arm", arms, like.arm if like else "late", show=arm_label)
    among = [checkpoint for checkpoint in checkpoints if checkpoint.arm == arm]
    return Checkpoint(arm, *pick_moment(study, among, prefix, like))


def pick_set(spec: StudySpec) -> tuple[Split, Family]:
    splits, foils, primary = spec.evaluation.splits, spec.evaluation.foils, spec.primary
    foil = url.select(
        "Foils", "foil", foils, primary.foil, show=FOIL_NAMES.__getitem__, help=FOIL_HELP
    )
    split = url.select(
        "Split", "split", splits, primary.split, show=str.capitalize, help=SPLIT_HELP
    )
    return split, foil


def pick_metric(default: Metric) -> str:
    names = list(METRIC_TITLES)
    return url.select(
        "Metric", "metric", names, default, show=METRIC_TITLES.__getitem__, help=METRIC_HELP
    )


def pick_contrast(spec: StudySpec) -> tuple[str, str] | None:
    """One of the study's declared pairs of arms; it asks only if there are several."""
    pairs = {",".join(pair): pair for pair in spec.contrasts}
    if len(pairs) < 2:
        return pairs.get(url.chosen("contrast", [*pairs] or ["none"]))

    def show(key: str) -> str:
        return " − ".join(map(arm_label, pairs[key]))

    return pairs[url.select("Contrast", "contrast", list(pairs), show=show)]
