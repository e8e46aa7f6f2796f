"""Choosing a study, a checkpoint and a set of groups. Only what exists is offered."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar, cast

import streamlit as st

from critperiod.charts.names import METRIC_TITLES, arm_label, minus
from critperiod.errors import CritperiodError
from critperiod.findings.provenance import describe_flags, describe_parent, describe_unfinished
from critperiod.spec.study import StudySpec
from critperiod.spec.vocabulary import Family, Split
from critperiod.store.study import Checkpoint, Study
from critperiod.ui.shared import url
from critperiod.ui.shared.loading import load_study
from critperiod.ui.shared.page import as_is
from critperiod.ui.shared.study_menu import (
    ANYTHING,
    RUNS,
    WEIGHTS,
    YOURS,
    Requirement,
    question_of,
    study_menu,
)
from critperiod.ui.shared.terms import (
    FOIL_HELP,
    FOIL_NAMES,
    METRIC_HELP,
    SPLIT_HELP,
    define,
    definitions,
)
from critperiod.ui.shared.url import current_address

Kind = TypeVar("Kind", bound=str)

MANY_STEPS = 8  # more get a slider
HALF = "Its weights are stored as float16, so a live score can differ a little from the curves."
ENCODED = "In an image encoder cells read each other, so a word can learn of one from another."


def pick_study(needs: Requirement = RUNS, default: str = "", described: bool = True) -> Study:
    """In the sidebar, among the studies that have what the page needs; by default the first."""
    is_untrained = needs is WEIGHTS and url.read("step") == "0"  # and so rebuilt from the seed
    need = RUNS if is_untrained else needs
    offers = study_menu(need, url.read("study"))
    if not offers:
        raise CritperiodError("No study fits this page. `critperiod run paper` trains one.")
    name = _chosen_study(offers, need, default)
    with st.sidebar:
        question = question_of(name)
        _pick_question(offers, question)
        hint = None if need in (ANYTHING, RUNS) else f"Studies with no {need.what} are left out."
        study = load_study(url.select("Study", "study", offers[question], name, help=hint))
        if described and study.spec.description:
            st.caption(as_is(study.spec.description), help=definitions(study.spec.description))
        encodes = any(study.spec.model_of(arm).image_layers for arm in study.spec.arms)
        notes = describe_parent(study.spec), ENCODED * encodes, HALF * study.manifest.half
        if any(notes):
            st.caption(as_is(" ".join(filter(None, notes))))
    if study.flagged:
        st.warning(as_is(describe_flags(study.flagged)), icon=":material/flag:")
    if unfinished := describe_unfinished(study):
        st.info(
            f"{unfinished} Each finding names the seeds that it covers.", icon=":material/pending:"
        )
    return study


def _chosen_study(offers: Mapping[str, Mapping[str, str]], need: Requirement, default: str) -> str:
    """A study that the page cannot show gives way to one that asks the same question."""
    labels = {name: label for group in offers.values() for name, label in group.items()}
    asked = url.read("study")
    if asked not in labels and asked in study_menu(ANYTHING, asked).get(question_of(asked), ()):
        akin = offers.get(question_of(asked), labels) if question_of(asked) != YOURS else labels
        instead = default if default in akin else next(iter(akin))
        reason = f"It has no {need.what}, so the page shows “{labels[instead]}”."
        if not current_address().from_outside:  # or the visitor would take it for her study
            st.info(as_is(f"{asked} has no {need.what}, so this page shows “{labels[instead]}”."))
        url.reject("study", reason, instead)
    return url.chosen("study", list(labels), default)


def _pick_question(offers: Mapping[str, Mapping[str, str]], question: str) -> None:
    """The address has no key for it, as it follows from the study."""
    first_of = {each: next(iter(labels)) for each, labels in offers.items()}
    binding = url.bound("question", question, options=list(offers))
    binding["on_change"] = lambda: url.write(study=first_of[st.session_state[binding["key"]]])
    st.selectbox("Question", list(offers), **binding)


def require_weights(study: Study) -> None:
    if not available_checkpoints(study):
        st.info(f"{as_is(study.name)} has scores but no weights. {study.how_to_get_weights()}")
        st.stop()


def available_checkpoints(study: Study, prefix: str = "") -> list[Checkpoint]:
    """Stored checkpoints and the starts of their runs; at step 0, the start of every run."""
    stored = study.checkpoints
    runs, at_start = {each[:2] for each in stored}, url.read(f"{prefix}step") == "0"
    return [start for start in study.starts if at_start or start[:2] in runs] + stored


def step_label(spec: StudySpec, step: int) -> str:
    readings = [name for name, at in spec.readings.items() if at == step]
    if readings:
        return f"{step} · end of {readings[0]}"
    if step and step == spec.task_start:
        return f"{step} · new head"
    return str(step or "0 · untrained")


def default_step(spec: StudySpec, steps: Sequence[int]) -> int:
    """The first reading on offer, and never the untrained model if there is another."""
    return next(at for at in (*sorted(spec.readings.values()), *steps[1:], *steps) if at in steps)


def weights_help(study: Study, *terms: str) -> str:
    return f"{define(*terms)}\n\n{study.how_to_get_weights()}"


def pick_step(
    study: Study, steps: Sequence[int], prefix: str = "", default: int | None = None
) -> int:
    return url.select(
        "Step",
        f"{prefix}step",
        {step: step_label(study.spec, step) for step in steps},
        default if default in steps else default_step(study.spec, steps),
        widget=st.select_slider if len(steps) > MANY_STEPS else st.selectbox,
        help=weights_help(study, "step", "block", "tail", "extension"),
    )


def pick_moment(
    study: Study, among: Sequence[Checkpoint], prefix: str = "", like: Checkpoint | None = None
) -> tuple[int, int]:
    """A seed and a step with weights; by default those of `like`, or the first reading."""
    seeds = sorted({checkpoint.seed for checkpoint in among})
    hint = weights_help(study, "seed")
    seed = url.select("Seed", f"{prefix}seed", seeds, like and like.seed, help=hint)
    steps = sorted({checkpoint.step for checkpoint in among if checkpoint.seed == seed})
    return seed, pick_step(study, steps, prefix, like.step if like else None)


def pick_shared_moment(study: Study, arms: Sequence[str]) -> tuple[int, int]:
    """A seed and a step at which all of `arms` have weights."""
    if not (shared := shared_moments(study, arms)):
        raise CritperiodError(f"These arms have no weights in common. {study.how_to_get_weights()}")
    return pick_moment(study, shared)


def shared_moments(study: Study, arms: Sequence[str]) -> list[Checkpoint]:
    have = set(available_checkpoints(study))
    return [each for each in have if all(each._replace(arm=arm) in have for arm in arms)]


def pick_checkpoint(
    study: Study, prefix: str = "", like: Checkpoint | None = None, only: Collection[str] = ()
) -> Checkpoint:
    """`only` narrows the arms."""
    checkpoints = [
        each
        for each in available_checkpoints(study, prefix)
        if each.arm in (only or study.spec.arms)
    ]
    arms = list(dict.fromkeys(checkpoint.arm for checkpoint in checkpoints))
    usual = like.arm if like else "late"
    arm = url.select("Arm", f"{prefix}arm", arms, usual, show=arm_label, help=define("arm"))
    among = [checkpoint for checkpoint in checkpoints if checkpoint.arm == arm]
    return Checkpoint(arm, *pick_moment(study, among, prefix, like))


def pick_set(spec: StudySpec) -> tuple[Split, Family]:
    foils = {foil: FOIL_NAMES[foil] for foil in spec.evaluation.foils}
    return pick_among(spec, lambda _: spec.evaluation.splits, foils)


def pick_among(
    spec: StudySpec, splits_for: Callable[[Kind], Sequence[Split]], foils: Mapping[Kind, str]
) -> tuple[Split, Kind]:
    foil = url.select("Foils", "foil", foils, cast(Kind, spec.primary.foil), help=FOIL_HELP)
    names = {split: split.capitalize() for split in splits_for(foil)}
    return url.select("Split", "split", names, spec.primary.split, help=SPLIT_HELP), foil


def pick_metric(spec: StudySpec, metrics: Sequence[str], default: str = "", **more: Any) -> str:
    titles = {metric: METRIC_TITLES[metric] for metric in metrics}
    usual = default or spec.primary.metric
    metric = url.select("Metric", "metric", titles, usual, help=METRIC_HELP, **more)
    if "group_match" not in metrics:
        st.caption("These curves are older than the metric “group match”, and lack it.")
    return metric


def contrast_with_weights(study: Study) -> Sequence[str]:
    """The first whose arms have weights in common, if any has."""
    return next((pair for pair in study.spec.contrasts if shared_moments(study, pair)), ())


def pick_contrast(spec: StudySpec, default: Sequence[str] = ()) -> tuple[str, str] | None:
    """One of the study's declared pairs of arms; it asks only if there are several."""
    pairs = {",".join(pair): pair for pair in spec.contrasts}
    if len(pairs) < 2:
        return pairs.get(url.chosen("contrast", [*pairs] or ["none"]))
    labels = {key: minus(pair) for key, pair in pairs.items()}
    hint = define("contrast", "arm")
    return pairs[url.select("Contrast", "contrast", labels, ",".join(default), help=hint)]


def pick_pair(spec: StudySpec, default: Sequence[str] = ()) -> tuple[str, ...]:
    """Two arms to show side by side, even if the study compares none."""
    return pick_contrast(spec, default) or tuple(spec.arms)[:2]


def pick_word(label: str, words: Sequence[str]) -> int:
    """A place in a caption, whichever word stands there."""
    labels = dict(enumerate(map(as_is, distinct_labels(words))))
    return url.segments(label, "word", labels, variant="-".join(words))


def distinct_labels(words: Sequence[str]) -> list[str]:
    """Widgets and charts know a choice by its label, so a repeated word gets unseen spaces."""
    return [word + "\u200b" * words[:place].count(word) for place, word in enumerate(words)]


def pick_place(label: str, orders: Mapping[str, str], count: int) -> tuple[str, int]:
    """One of the named orders, and an index into it. Another order starts from its first place."""
    order = url.segments(label, "order", orders, resets=["place"])
    return order, url.number(f"Place, of {count:,}", "place", range(1, count + 1), width=150) - 1


def pick_page(count: int, size: int) -> slice:
    sheets = range(1, -(-count // size) + 1)
    end = size * url.number(f"Page, of {len(sheets):,}", "sheet", sheets, width=140)
    return slice(end - size, end)
