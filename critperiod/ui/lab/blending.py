"""Where a difference lives: a model that takes parts of another, or moves toward it as a whole."""

import numpy as np
import pandas as pd
import streamlit as st

from critperiod import probe
from critperiod.analysis.notation import listed, percent
from critperiod.analysis.scores import mean_metrics
from critperiod.charts.groups import group_picture, set_picture
from critperiod.charts.inside import blend_chart
from critperiod.charts.names import arm_label, part_label
from critperiod.findings.comparison import describe_test
from critperiod.findings.finding import named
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
from critperiod.ui.shared.pickers import pick_checkpoint, pick_set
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
        split, foil = pick_set(spec)
        other = _pick_other(study, recipient)
    if other == recipient:
        st.info(f"The other model is this very one. {study.how_to_get_weights()}")
        return
    _show_blend(study, recipient, other, split, foil)
    for index, result in enumerate(study.causal_results):
        if result.transplants and spec.readings[result.test.reading] == recipient.step:
            link("mechanism", "Transplants over many seeds", study=study.name, test=index)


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
    study: Study, recipient: Checkpoint, other: Checkpoint, split: Split, foil: Family
) -> None:
    name = arm_label(other.arm) if other.arm != recipient.arm else "the other model"
    parts = list(sections(study.spec.model_of(recipient.arm)))
    taken = url.several("take", parts)
    groups = shown_groups(study.spec, split, foil)
    finding = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.pills(
            f"{arm_label(recipient.arm)} takes from {name}",
            parts,
            selection_mode="multi",
            wrap=True,
            format_func=lambda part: part_label(part).capitalize(),
            help="These weights are replaced whole. The slider moves all the others.",
            **url.bound("take", taken, ",".join, options=parts),
        )
        group = url.number("Group", "group", range(len(groups)), width=130)
    scores = cached(_blend_scores, study, recipient, other, split, foil, frozenset(taken))
    means = list(map(mean_metrics, scores))
    donor = named(other.arm) if other.arm != recipient.arm else name
    if other.step != recipient.step:
        donor += f" at step {other.step}"
    given = f"with the {listed(map(part_label, taken))} of {donor}" if taken else "as it is"
    start, half, end = (percent(means[at]["text"]) for at in (0, len(means) // 2, -1))
    with finding:
        lead_with(
            f"At step {recipient.step}, {named(recipient.arm)} scores {start} {given}, "
            f"{half} halfway to {donor}, and {end} all the way "
            f"(text score on {describe_test(split, foil)}, seed {recipient.seed})."
        )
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
    chart = blend_chart(SHARES, [mean["text"] for mean in means], name)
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
