"""Pretrained models' shipped scores, beside those of a study's own models on the same groups."""

import numpy as np
import pandas as pd
import streamlit as st

from critperiod.charts.foils import models_chart
from critperiod.charts.groups import group_picture
from critperiod.charts.names import METRIC_TITLES, arm_label
from critperiod.charts.picture import Panels, titled
from critperiod.charts.style import ACCENT, MUTED, ArmStyle, arm_styles
from critperiod.findings.finding import bullets
from critperiod.foils.families.shipped import (
    ANSWERER,
    SCORERS,
    SETS,
    describe_scorers,
    shipped_results,
)
from critperiod.foils.scores.metrics import narrowest_lead, summarize_scores
from critperiod.pretrained.architectures import BLIP
from critperiod.pretrained.sources import question_about
from critperiod.spec.task import METRICS
from critperiod.spec.world import World
from critperiod.store.study import Checkpoint, Study
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import lead_with, offer_files, show_figure, show_picture
from critperiod.ui.shared.loading import score_sets
from critperiod.ui.shared.page import say
from critperiod.ui.shared.pickers import more_settings, pick_moment, pick_study
from critperiod.ui.shared.study_menu import WEIGHTS
from critperiod.ui.shared.terms import FOIL_HELP, FOIL_NAMES, METRIC_HELP

_STYLES = {
    "SigLIP": ArmStyle(ACCENT, (1, 0), "diamond"),
    ANSWERER: ArmStyle(MUTED, (1, 0), "cross"),
}
_GROUPS = SCORERS["SigLIP"].groups
_SHARES = {metric: METRIC_TITLES[metric] for metric in METRICS if metric != "margin"}


def show_shipped() -> None:
    """Shows the view of the page Your model that sets shipped scores beside a study's."""
    study = pick_study(needs=WEIGHTS)
    with st.sidebar:
        checkpoints = _pick_checkpoints(study)
        with more_settings():
            metric = url.select("Metric", "metric", _SHARES, "text", help=METRIC_HELP)
    shipped = {
        name: [shipped_results(name)[group_set.name] for group_set in SETS.values()]
        for name in SCORERS
    }
    # Each model's scores, as (family, group, image, caption).
    scores = {
        name: np.array([result.scored.scores for result in by_family])
        for name, by_family in shipped.items()
    }
    for checkpoint in checkpoints:
        scores[arm_label(checkpoint.arm)] = cached(_study_scores, study, checkpoint)
    styles = {arm_label(arm): style for arm, style in arm_styles(study.spec.arms).items()}
    styles = {name: (_STYLES | styles)[name] for name in scores}
    table = pd.concat(
        summarize_scores(family_scores).assign(model=name, foil=family)
        for name, by_family in scores.items()
        for family, family_scores in zip(SETS, by_family, strict=True)
    )

    sentence, caveat, *notes = describe_scorers(table, metric)
    lead_with(sentence, caveat)
    source = " ".join(
        f"{result.name}, revision {result.revision[:7]}, at {SCORERS[name].size} pixels."
        for name, (result, *_) in shipped.items()
    )
    source += f" {ANSWERER}'s score is yes less no to “{question_about('…', BLIP)}”"
    if checkpoints:
        source += (
            f" Ours: study “{study.name}”, seed {checkpoints[0].seed}, step {checkpoints[0].step}."
        )
    if study.spec.world.held_out != World().held_out:
        source += " These puzzles are held out in the study paper, and not in this one."
    rows = table[table["metric"] == metric].assign(foil=lambda rows: rows["foil"].map(FOIL_NAMES))
    caption = (
        f"The same {_GROUPS} held-out puzzles, and for {ANSWERER} their first "
        f"{SCORERS[ANSWERER].groups}. Bars are 95% intervals; the line is chance."
    )
    show_figure(models_chart(rows, styles, _SHARES[metric]), table, "siglip", f"{caption} {source}")
    say(bullets(notes))

    st.subheader("SigLIP's failures first", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = {family: FOIL_NAMES[family] for family in SETS}
        family = url.select("Foils", "foil", names, resets=["place"], help=FOIL_HELP, width=260)
        places = range(1, _GROUPS + 1)
        place = url.number(f"Which of the {_GROUPS}", "place", places, width=150)
    family_index = list(SETS).index(family)
    groups = SETS[family].groups(_GROUPS)
    group = int(narrowest_lead(scores["SigLIP"][family_index]).argsort(kind="stable")[place - 1])
    panels = [
        titled(
            name, group_picture(groups, group, by_family[family_index, group]), styles[name].color
        )
        for name, by_family in scores.items()
        if group < by_family.shape[1]
    ]
    caption = f"Puzzle {group}. Each model scores on a scale of its own. {source}"
    show_picture(Panels(panels, 3, gap=32), caption, zoom=1.1)
    offer_files(
        Panels(panels, 3, gap=32), shipped["SigLIP"][family_index].table, "siglip-scores", caption
    )


def _pick_checkpoints(study: Study) -> list[Checkpoint]:
    """Returns every arm at a picked seed and step: by default, the end of the first seed."""
    if not study.checkpoints:
        return []
    last = max(study.checkpoints, key=lambda each: (-each.seed, each.step))
    moment = pick_moment(study, study.checkpoints, like=last)
    return [each for each in study.checkpoints if (each.seed, each.step) == moment]


def _study_scores(study: Study, checkpoint: Checkpoint) -> np.ndarray:
    """Returns a checkpoint's scores on the shipped sets, as (family, group, image, caption)."""
    return score_sets(study, checkpoint, [group_set.groups(_GROUPS) for group_set in SETS.values()])
