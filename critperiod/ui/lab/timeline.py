"""The timeline: one group, as two arms score it and look at it, at every kept step."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, cast

import altair as alt
import numpy as np
import pandas as pd
import streamlit as st

from critperiod import probe
from critperiod.analysis.scores import score_table, typical_first
from critperiod.charts.attention import attention_panels
from critperiod.charts.groups import group_picture
from critperiod.charts.names import arm_label
from critperiod.charts.picture import SMALLEST, Panels, arrange, beside, titled
from critperiod.charts.style import Chart, arm_styles
from critperiod.charts.trajectories import for_page
from critperiod.errors import CritperiodError
from critperiod.findings.curves import trajectory_figure
from critperiod.findings.provenance import provenance, sourced
from critperiod.spec.vocabulary import Family, Split
from critperiod.store.study import Checkpoint, Study
from critperiod.ui.lab.treating import offer_treatments, show_treatments
from critperiod.ui.live.scrubber import Frame, Pane, frame_links_row, show_scrubber
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached, cached_for_tab, memoized
from critperiod.ui.shared.figures import offer_files
from critperiod.ui.shared.loading import load_lab, load_study
from critperiod.ui.shared.page import as_is, errors_shown, link
from critperiod.ui.shared.pickers import MANY_STEPS, default_step, pick_word, step_label
from critperiod.ui.shared.turns import model_turn
from critperiod.world.groups import Groups, shown_groups

if TYPE_CHECKING:
    from critperiod.model.model import Model
    from critperiod.probe.scoring import Frames

MAX_FRAMES = 60


def frame_steps(moments: Sequence[Checkpoint], seed: int) -> tuple[int, ...]:
    """Returns a seed's steps, evenly thinned if too many, and always the one in the address."""
    steps = sorted({moment.step for moment in moments if moment.seed == seed})
    kept = {steps[i] for i in np.linspace(0, len(steps) - 1, MAX_FRAMES).round().astype(int)}
    return tuple(step for step in steps if step in kept or str(step) == url.read("step"))


def offer_longer_films(study: Study) -> None:
    """Shows links to the related studies that have weights at many steps."""
    view = {key: url.read(key) for key in ("metric", "split", "foil", "singly", "group", "word")}
    for name, remark in study.spec.related.items():
        with suppress(CritperiodError):  # it may be a sweep, or not be here
            if len({each.step for each in load_study(name).checkpoints}) > MANY_STEPS:
                link("trajectories", as_is(remark or name), study=name, **view)


def page_chart(
    study: Study, metric: str, split: str, foil: str, each_seed: bool, steps: tuple[int, ...]
) -> Chart:
    """Returns the chart of trajectories, with a marker for each of a slider's `steps`."""
    chart = cached(trajectory_figure, study, metric, split, foil, each_seed).chart
    return for_page(cast(alt.LayerChart, chart), steps)


@st.fragment
@errors_shown()
def show_timeline(
    study: Study, arms: Sequence[str], seed: int, steps: tuple[int, ...], split: Split, foil: Family
) -> None:
    """Shows one group at each of `steps` under a slider, with links for the chosen step."""
    groups = shown_groups(study.spec, split, foil)
    step = url.chosen("step", steps, default_step(study.spec, steps))
    film = st.container()
    typical = _typical_group(study, arms, seed, default_step(study.spec, steps), split, foil)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        group = url.number("Puzzle", "group", range(len(groups)), typical, width=130)
        words = groups.captions(group)[0]
        slot = pick_word("The small pictures show where this word looks", words)
    key = study, *arms, seed, steps, split, foil, group
    passes = cached_for_tab(
        "timeline",
        key,
        lambda: {arm: _run_frames(study, arm, seed, steps, groups.take([group])) for arm in arms},
    )
    styles = arm_styles(study.spec.arms)

    def draw(arm: str, index: int) -> Pane:
        scores, attention = (array[index] for array in passes[arm])
        title = f"{arm_label(arm)} · {study.spec.arms[arm].phase_at(steps[index])}"
        grid = titled(title, group_picture(groups, group, scores), styles[arm].color, 15)
        first, *others = attention_panels(groups.a[group], attention[0, 0, slot], 88)
        return Pane(grid, [titled("% of attention", first, size=SMALLEST), *others])

    frames = [
        Frame(at, f"Step {step_label(study.spec, at)}", [draw(arm, index) for arm in arms])
        for index, at in enumerate(steps)
    ]
    with film:
        show_scrubber("Step", "step", frames, step)
    moment = {"study": study.name, "seed": seed, "step": step, "split": split, "foil": foil}
    with frame_links_row(step):
        contrast = ",".join(arms) if study.spec.contrasts else ""
        link("groups", "Open in Puzzles", place=group + 1, contrast=contrast, **moment)
        for arm in arms:
            link(
                "interventions",
                f"Switch off layers of {as_is(arm_label(arm))}",
                arm=arm,
                group=group,
                **moment,
            )
        offer_treatments(arms[-1])

    def numbers() -> pd.DataFrame:
        tables = [score_table(passes[arm].scores).assign(arm=arm, step=steps) for arm in arms]
        return sourced(pd.concat(tables), study, number=group, seed=seed, split=split, foil=foil)

    show_treatments(study, arms, seed, step, split, foil)
    source = provenance(study, [seed], step, split=split, foil=foil)
    caption = (
        f"Puzzle {group}, and where “{words[slot]}” of caption a looks in picture A, in percent. "
        f"{source} Each of the {len(steps)} frames runs the model as it was at that step."
    )
    panes = frames[steps.index(step)].panes
    saved = Panels([beside(pane.picture, arrange(pane.insets, 1, 2)) for pane in panes], 2)
    offer_files(saved, numbers, "timeline", caption)


def _typical_group(
    study: Study, arms: Sequence[str], seed: int, step: int, split: Split, foil: Family
) -> int:
    """Returns the number of the group that is most typical of these arms at one step."""
    labs = (load_lab(study, Checkpoint(arm, seed, step), split, foil) for arm in arms)
    return int(typical_first(lab.scores() for lab in labs)[0])


@model_turn()
def _run_frames(
    study: Study, arm: str, seed: int, steps: tuple[int, ...], group: Groups
) -> "Frames":
    """Runs one group through the kept steps of a run."""
    return probe.scoring.run_frames(_load_stack(study, arm, seed, steps), group)


@memoized(size=6)
def _load_stack(study: Study, arm: str, seed: int, steps: tuple[int, ...]) -> "Model":
    return probe.checkpoints.load_stack(study, [Checkpoint(arm, seed, step) for step in steps])
