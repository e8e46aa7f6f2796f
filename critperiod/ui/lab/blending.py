"""Where a difference lives: a model that takes parts of another, or moves toward it as a whole."""

import numpy as np
import pandas as pd
import streamlit as st

from critperiod import probe
from critperiod.analysis.notation import percent
from critperiod.analysis.scores import mean_metrics
from critperiod.charts.groups import group_picture, set_picture
from critperiod.charts.inside import blend_chart
from critperiod.charts.names import arm_label, part_label
from critperiod.findings.comparison import name_puzzles
from critperiod.findings.finding import capitalized, headline, named
from critperiod.findings.provenance import provenance, sourced
from critperiod.spec.model import sections
from critperiod.spec.vocabulary import Family, Split
from critperiod.store.study import Checkpoint, Study
from critperiod.ui.live.scrubber import Frame, Pane, show_scrubber
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import lead_with, offer_files, show_drawing
from critperiod.ui.shared.loading import load_lab
from critperiod.ui.shared.page import errors_shown, link
from critperiod.ui.shared.pickers import more_settings, pick_checkpoint, pick_set
from critperiod.ui.shared.turns import model_turn
from critperiod.world.groups import shown_groups

SHARES = [0, *(tenths / 10 for tenths in range(1, 10)), 1]


def show_blending(study: Study) -> None:
    """Lets the visitor pick two models, and shows the scores of mixtures of their weights."""
    spec = study.spec
    default = None
    if spec.causal_tests:  # start where the study itself looks for a gap
        test = spec.causal_tests[-1]
        default = Checkpoint(test.recipient, study.seeds[0], spec.readings[test.reading])
    with st.sidebar:
        recipient = pick_checkpoint(study, like=default)
        other = _pick_other(study, recipient)
        with more_settings():
            split, foil = pick_set(spec)
            count = len(shown_groups(spec, split, foil))
            group = url.number("Puzzle (group)", "group", range(count))
    if other == recipient:
        st.info(f"The other model is this very one. {study.how_to_get_weights()}")
        return
    _show_blend(study, recipient, other, split, foil, group)
    if (split, foil) == (spec.primary.split, spec.primary.foil):
        _link_to_causal_test(study, recipient, other)


def _link_to_causal_test(study: Study, recipient: Checkpoint, other: Checkpoint) -> None:
    """Links to the study's transplant between these arms at this step, if it has one."""
    for index, result in enumerate(study.causal_results):
        test, step = result.test, study.spec.readings[result.test.reading]
        tested = (test.recipient, step, test.donor, step)
        if result.transplants and tested == (recipient.arm, recipient.step, other.arm, other.step):
            label = "See the best transplant, over many seeds"
            link("mechanism", label, study=study.name, test=index, lend="weights")


def _pick_other(study: Study, recipient: Checkpoint) -> Checkpoint:
    """Picks a model of the same shape: by default a twin with weights, or else the run's start."""
    spec = study.spec
    same_shape = [arm for arm in spec.arms if spec.model_of(arm) == spec.model_of(recipient.arm)]
    with_weights = {each.arm for each in study.checkpoints if each.seed == recipient.seed}
    twins = [
        recipient._replace(arm=arm)
        for arm in (spec.other_arm(recipient.arm), *same_shape)
        if arm != recipient.arm and arm in same_shape and arm in with_weights
    ]
    default = twins[0] if twins else recipient._replace(step=spec.task_start)
    with st.expander("The other model"):
        st.caption("Only models of the same shape can be mixed.")
        return pick_checkpoint(study, "donor_", default, same_shape)


@st.fragment
@errors_shown()
def _show_blend(
    study: Study, recipient: Checkpoint, other: Checkpoint, split: Split, foil: Family, group: int
) -> None:
    name = arm_label(other.arm) if other.arm != recipient.arm else "the other model"
    parts = list(sections(study.spec.model_of(recipient.arm)))
    taken = url.several("take", parts)
    groups = shown_groups(study.spec, split, foil)
    finding = st.container()
    st.pills(
        f"Pick parts to copy from {name} into {arm_label(recipient.arm)}",
        parts,
        selection_mode="multi",
        wrap=True,
        format_func=lambda part: part_label(part).capitalize(),
        help="These weights are replaced whole. The slider moves all the others.",
        **url.bound("take", taken, ",".join, options=parts),
    )
    scores = cached(_blend_scores, study, recipient, other, split, foil, frozenset(taken))
    means = list(map(mean_metrics, scores))
    passed = [mean["text"] for mean in means]
    with finding:
        lead_with(_headline(recipient, other, len(taken), passed, name_puzzles(split, foil)))
    frames = [
        Frame(
            share,
            f"{share:.0%} of the way",
            [
                Pane(set_picture(len(groups), mean)),
                Pane(group_picture(groups, group, table[group])),
            ],
        )
        for share, table, mean in zip(SHARES, scores, means, strict=True)
    ]
    chart = blend_chart(SHARES, passed, name)
    source = provenance(
        study, [recipient.seed], recipient.step, arm=recipient.arm, split=split, foil=foil
    )
    whole = f", whose {', '.join(map(part_label, taken))} it takes whole" if taken else ""
    caption = f"{source} The other model is {other}{whole}."
    with st.container(key="with_step_markers"):
        show_drawing(chart, "blend", caption)
    show_scrubber("Share of the way", "share", frames, url.chosen("share", SHARES))
    about = recipient._asdict() | {"other": str(other), "taken": " ".join(taken)}
    numbers = sourced(
        pd.DataFrame(means).assign(share=SHARES), study, split=split, foil=foil, **about
    )
    offer_files(chart, numbers, "blend", caption)


def _headline(
    recipient: Checkpoint, other: Checkpoint, copied: int, passed: list[float], puzzles: str
) -> str:
    """Words what `copied` parts do, or else the halfway mixture. `passed` is by `SHARES`."""
    start, half, end = (percent(passed[SHARES.index(share)]) for share in (0, 0.5, 1))
    if copied:
        parts = "this part" if copied == 1 else "these parts"
        wording = (
            f"with {parts} of {{other}} copied in, {{arm}} passes {start} of {puzzles}. With all "
            f"of it, {end}."
        )
    else:
        wording = (
            f"{{arm}} passes {start} of {puzzles}, and {half} once its weights are moved halfway "
            "to those of {other}."
        )
    is_twin = other == recipient._replace(arm=other.arm)
    donor = named(other.arm) if is_twin else "the other model"
    names = (named(recipient.arm), donor), ("this model", "the other")
    return headline(*(capitalized(wording.format(arm=a, other=b)) for a, b in names))


def _blend_scores(
    study: Study,
    recipient: Checkpoint,
    other: Checkpoint,
    split: Split,
    foil: Family,
    taken: frozenset[str],
) -> np.ndarray:
    """Returns the scores of each blend, as (share, group, image, caption)."""
    ours, theirs = (load_lab(study, each, split, foil) for each in (recipient, other))
    with model_turn():
        blends = probe.checkpoints.blend(ours.model, theirs.model, taken, SHARES)
        return probe.scoring.score_sets(blends, [ours.groups])[:, 0]
