"""Widgets that choose a study, a checkpoint and a set of groups. They offer only what exists.

A `prefix`, such as "donor_", goes before a widget's key in the address, so a page can have two.
A moment is a seed and a step.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar, cast

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from critperiod.charts.names import METRIC_TITLES, arm_label, minus
from critperiod.errors import CritperiodError
from critperiod.findings.provenance import describe_flags, describe_parent, describe_unfinished
from critperiod.spec.study import StudySpec
from critperiod.spec.vocabulary import Family, Split
from critperiod.store.study import Checkpoint, Study
from critperiod.store.sweeps import CELL_SIGN
from critperiod.ui.shared import url
from critperiod.ui.shared.loading import load_study
from critperiod.ui.shared.page import as_is, link
from critperiod.ui.shared.study_menu import (
    ANYTHING,
    RUNS,
    USER_STUDIES,
    WEIGHTS,
    Requirement,
    heading_of,
    main_study_of,
    shipped,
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

FoilKind = TypeVar("FoilKind", bound=str)

MANY_STEPS = 8  # more get a slider
_ENCODER_NOTE = (
    "In an image encoder cells read each other, so a word can learn of one from another."
)
_TWO_WAY_NOTE = "With two-way attention, cells read the words before the words read them."


def pick_study(
    needs: Requirement = RUNS, default: str = "", with_description: bool = True
) -> Study:
    """Shows the study pickers in the sidebar, and returns the chosen study.

    They list the studies that have what the page `needs`. Without a `default`, the first is chosen.
    """
    is_untrained = needs is WEIGHTS and url.read("step") == "0"  # and so rebuilt from the seed
    requirement = RUNS if is_untrained else needs
    menu = study_menu(requirement, url.read("study"))
    if not menu:
        raise CritperiodError("No study fits this page. `critperiod run paper` trains one.")
    name = _chosen_study(menu, requirement, default)
    with st.sidebar:
        main = main_study_of(name)
        _pick_main_study(menu, main, requirement)
        study = load_study(_pick_variant(main, menu[main], name))
        if with_description and study.spec.description:
            st.caption(as_is(study.spec.description), help=definitions(study.spec.description))
        if notes := _notes_on(study):
            st.caption(as_is(notes))
    sweep, _, cell = study.name.partition(CELL_SIGN)
    if cell:
        back = {"view": "map", "sweep": sweep, "cell": cell, "foil": url.read("foil")}
        link("evidence", "Back to this cell's map", **back)
    if study.flagged:
        st.warning(as_is(describe_flags(study.flagged)), icon=":material/flag:")
    if unfinished := describe_unfinished(study):
        st.info(
            f"{unfinished} Each finding names the seeds that it covers.", icon=":material/pending:"
        )
    return study


def _notes_on(study: Study) -> str:
    """Returns what a visitor should know about a study's models before she reads their scores."""
    notes = [describe_parent(study.spec)]
    if any(study.spec.model_of(arm).image_layers for arm in study.spec.arms):
        notes.append(_ENCODER_NOTE)
    if any(study.spec.model_of(arm).two_way for arm in study.spec.arms):
        notes.append(_TWO_WAY_NOTE)
    return " ".join(filter(None, notes))


def _chosen_study(
    menu: Mapping[str, Mapping[str, str]], requirement: Requirement, default: str
) -> str:
    """Returns the name in the address, or that of a similar study if the page cannot show it."""
    labels = {name: label for group in menu.values() for name, label in group.items()}
    linked = url.read("study")
    main = main_study_of(linked)
    if linked not in labels and linked in study_menu(ANYTHING, linked).get(main, ()):
        similar = labels if main == USER_STUDIES else menu.get(main, labels)
        instead = default if default in similar else next(iter(similar))
        reason = f"It has no {requirement.name}, so the page shows “{labels[instead]}”."
        if not url.current_address().from_outside:  # or the visitor would take it for her study
            st.info(
                as_is(
                    f"{linked} has no {requirement.name}, so this page shows “{labels[instead]}”."
                )
            )
        url.reject("study", reason, instead)
    return url.chosen("study", list(labels), default)


def _pick_main_study(
    menu: Mapping[str, Mapping[str, str]], main: str, requirement: Requirement
) -> None:
    """Shows the main studies. They have no key in the address, as the study tells which it is."""
    first_of = {each: next(iter(labels)) for each, labels in menu.items()}
    binding = url.bound("main_study", main, options=list(menu))
    binding["on_change"] = lambda: url.write(study=first_of[st.session_state[binding["key"]]])
    hint = define("study")
    if requirement not in (ANYTHING, RUNS):
        hint += f"\n\nStudies with no {requirement.name} are left out."
    st.radio("Study", list(menu), format_func=heading_of, help=hint, **binding)


def _pick_variant(main: str, labels: Mapping[str, str], name: str) -> str:
    """Picks among a main study and its variants, if it has any, or among the user's studies."""
    if list(labels) == [main]:
        return name
    listings = shipped()
    short = {each: listings[each].label if each in listings else labels[each] for each in labels}
    return url.select("Your study" if main == USER_STUDIES else "Variant", "study", short, name)


def more_settings() -> DeltaGenerator:
    """Returns a folded box for the settings that few visitors change."""
    # Without a key it would close whenever a picker above it comes or goes.
    return st.expander("More settings", icon=":material/tune:", key="more_settings")


def require_weights(study: Study) -> None:
    """Stops the page with an explanation if the study has no weights."""
    if not available_checkpoints(study):
        st.info(f"{as_is(study.name)} has scores but no weights. {study.how_to_get_weights()}")
        st.stop()


def available_checkpoints(study: Study, prefix: str = "") -> list[Checkpoint]:
    """Returns the stored checkpoints and the untrained starts of their runs.

    If the address asks for step 0, every run's start is included, as its seed rebuilds it.
    """
    stored = study.checkpoints
    if url.read(f"{prefix}step") == "0":
        return [*study.starts, *stored]
    runs = {(each.arm, each.seed) for each in stored}
    return [start for start in study.starts if (start.arm, start.seed) in runs] + stored


def step_label(spec: StudySpec, step: int) -> str:
    """Returns a step's label in pickers, such as "600 · end of blocks"."""
    readings = [name for name, at in spec.readings.items() if at == step]
    if readings:
        return f"{step} · end of {readings[0]}"
    if step and step == spec.task_start:
        return f"{step} · new head"
    return str(step) if step else "0 · untrained"


def default_step(spec: StudySpec, steps: Sequence[int]) -> int:
    """Returns the first of `steps` that is a reading, or else the second if there is one."""
    if readings := [step for step in spec.readings.values() if step in steps]:
        return min(readings)
    return steps[1] if len(steps) > 1 else steps[0]


def weights_help(study: Study, *terms: str) -> str:
    """Returns a picker's help: the definitions of `terms`, and how to get more weights."""
    return f"{define(*terms)}\n\n{study.how_to_get_weights()}"


def pick_step(
    study: Study, steps: Sequence[int], prefix: str = "", default: int | None = None
) -> int:
    """Shows a picker of `steps`, and returns the chosen one."""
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
    """Picks a seed and a step `among` checkpoints. `like` gives the defaults."""
    seeds = sorted({checkpoint.seed for checkpoint in among})
    hint = weights_help(study, "seed")
    seed = url.select("Seed", f"{prefix}seed", seeds, like.seed if like else None, help=hint)
    steps = sorted({checkpoint.step for checkpoint in among if checkpoint.seed == seed})
    return seed, pick_step(study, steps, prefix, like.step if like else None)


def pick_shared_moment(study: Study, arms: Sequence[str]) -> tuple[int, int]:
    """Picks a seed and a step at which all of `arms` have weights."""
    if not (shared := shared_moments(study, arms)):
        raise CritperiodError(
            f"These twins have no weights in common. {study.how_to_get_weights()}"
        )
    return pick_moment(study, shared)


def shared_moments(study: Study, arms: Sequence[str]) -> list[Checkpoint]:
    """Returns the checkpoints at whose seed and step all of `arms` have weights."""
    available = set(available_checkpoints(study))
    return [each for each in available if all(each._replace(arm=arm) in available for arm in arms)]


def pick_checkpoint(
    study: Study, prefix: str = "", like: Checkpoint | None = None, only: Collection[str] = ()
) -> Checkpoint:
    """Picks an arm, a seed and a step. `like` gives the defaults, and `only` narrows the arms."""
    checkpoints = [
        each
        for each in available_checkpoints(study, prefix)
        if each.arm in (only or study.spec.arms)
    ]
    arms = list(dict.fromkeys(checkpoint.arm for checkpoint in checkpoints))
    default = like.arm if like else "late"
    arm = url.select(
        "Twin (arm)", f"{prefix}arm", arms, default, show=arm_label, help=define("twin")
    )
    among = [checkpoint for checkpoint in checkpoints if checkpoint.arm == arm]
    return Checkpoint(arm, *pick_moment(study, among, prefix, like))


def pick_set(spec: StudySpec) -> tuple[Split, Family]:
    """Picks a set of groups that the study was scored on: a split and a family of foils."""
    foils = {foil: FOIL_NAMES[foil] for foil in spec.evaluation.foils}
    return pick_among(spec, lambda _: spec.evaluation.splits, foils)


def pick_among(
    spec: StudySpec,
    splits_for: Callable[[FoilKind], Sequence[Split]],
    foils: Mapping[FoilKind, str],
) -> tuple[Split, FoilKind]:
    """Picks one of the labeled `foils`, and one of the splits that `splits_for` gives for it."""
    foil = url.select("Foils", "foil", foils, cast(FoilKind, spec.primary.foil), help=FOIL_HELP)
    names = {split: split.capitalize() for split in splits_for(foil)}
    return url.select("Puzzles (split)", "split", names, spec.primary.split, help=SPLIT_HELP), foil


def pick_metric(spec: StudySpec, metrics: Sequence[str], default: str = "", **keywords: Any) -> str:
    """Picks one of `metrics`, by default the study's primary one."""
    titles = {metric: METRIC_TITLES[metric] for metric in metrics}
    if "text" in titles:
        titles["text"] += " (text score)"
    default = default or spec.primary.metric
    return url.select("Metric", "metric", titles, default, help=METRIC_HELP, **keywords)


def contrast_with_weights(study: Study) -> Sequence[str]:
    """Returns the first contrast whose arms have weights in common, or no arms."""
    return next((pair for pair in study.spec.contrasts if shared_moments(study, pair)), ())


def pick_contrast(spec: StudySpec, default: Sequence[str] = ()) -> tuple[str, str] | None:
    """Picks one of the study's declared pairs of arms. Shows a menu only if there are several."""
    pairs = {",".join(pair): pair for pair in spec.contrasts}
    if len(pairs) < 2:
        return pairs.get(url.chosen("contrast", [*pairs] or ["none"]))
    labels = {key: minus(pair) for key, pair in pairs.items()}
    hint = define("contrast", "twin")
    return pairs[url.select("Compare", "contrast", labels, ",".join(default), help=hint)]


def pick_pair(spec: StudySpec, default: Sequence[str] = ()) -> tuple[str, ...]:
    """Picks two arms to show side by side, even if the study compares none."""
    return pick_contrast(spec, default) or tuple(spec.arms)[:2]


def pick_word(label: str, words: Sequence[str]) -> int:
    """Picks a word of a caption, and returns its index. The address holds that index too."""
    labels = dict(enumerate(map(as_is, distinct_labels(words))))
    return url.segments(label, "word", labels, variant="-".join(words))


def distinct_labels(words: Sequence[str]) -> list[str]:
    """Adds invisible spaces to repeated words, as widgets and charts go by labels."""
    return [word + "\u200b" * words[:place].count(word) for place, word in enumerate(words)]


def pick_place(label: str, orders: Mapping[str, str], count: int) -> tuple[str, int]:
    """Picks one of the named orders, and an index into it. A new order resets the index."""
    order = url.segments(label, "order", orders, resets=["place"])
    return order, url.number("Place in this order", "place", range(1, count + 1), width=150) - 1


def pick_page(count: int, size: int) -> slice:
    """Picks a page of a list of `count` items, `size` to a page, and returns its slice."""
    pages = range(1, math.ceil(count / size) + 1)
    end = size * url.number(f"Page (1 to {len(pages):,})", "sheet", pages, width=140)
    return slice(end - size, end)
