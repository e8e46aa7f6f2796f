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
from critperiod.pretrained.sources import question_about
from critperiod.spec.task import METRICS
from critperiod.spec.world import World
from critperiod.store.study import Checkpoint, Study
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import lead_with, offer_files, show_figure, show_picture
from critperiod.ui.shared.loading import score_sets
from critperiod.ui.shared.page import say
from critperiod.ui.shared.pickers import pick_moment, pick_study
from critperiod.ui.shared.study_menu import WEIGHTS
from critperiod.ui.shared.terms import FOIL_HELP, FOIL_NAMES, METRIC_HELP

_STYLES = {
    "SigLIP": ArmStyle(ACCENT, (1, 0), "diamond"),
    ANSWERER: ArmStyle(MUTED, (1, 0), "cross"),
}
_GROUPS = SCORERS["SigLIP"].groups
_SHARES = {metric: METRIC_TITLES[metric] for metric in METRICS if metric != "margin"}


def show_shipped() -> None:
    study = pick_study(needs=WEIGHTS)
    with st.sidebar:
        ours = _pick_checkpoints(study)
        metric = url.select("Metric", "metric", _SHARES, "group", help=METRIC_HELP)
    shipped = {name: [shipped_results(name)[its.name] for its in SETS.values()] for name in SCORERS}
    # Each model's scores, as (family, group, image, caption).
    scores = {name: np.array([each.scored.scores for each in its]) for name, its in shipped.items()}
    scores |= {arm_label(each.arm): cached(_own_scores, study, each) for each in ours}
    styles = {arm_label(arm): style for arm, style in arm_styles(study.spec.arms).items()}
    styles = {name: (_STYLES | styles)[name] for name in scores}
    table = pd.concat(
        summarize_scores(its_scores).assign(model=name, foil=family)
        for name, by_family in scores.items()
        for family, its_scores in zip(SETS, by_family, strict=True)
    )

    sentence, *notes = describe_scorers(table)
    lead_with(sentence)
    say(bullets(notes))
    source = " ".join(
        f"{its.name}, revision {its.revision[:7]}, at {SCORERS[name].size} pixels."
        for name, (its, *_) in shipped.items()
    )
    source += f" {ANSWERER}'s score is yes less no to “{question_about('…')}”"
    if ours:
        source += f" Ours: study {study.name}, seed {ours[0].seed}, step {ours[0].step}."
    if study.spec.world.held_out != World().held_out:
        source += " These groups are held out in the study paper, and not in this one."
    rows = table[table["metric"] == metric].assign(foil=lambda rows: rows["foil"].map(FOIL_NAMES))
    about = (
        f"The same {_GROUPS} held-out groups, and for {ANSWERER} their first "
        f"{SCORERS[ANSWERER].groups}. Bars are 95% intervals; the line is chance."
    )
    show_figure(models_chart(rows, styles, _SHARES[metric]), table, "siglip", f"{about} {source}")

    st.subheader("SigLIP's failures first", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = {family: FOIL_NAMES[family] for family in SETS}
        family = url.select("Foils", "foil", names, resets=["place"], help=FOIL_HELP, width=260)
        places = range(1, _GROUPS + 1)
        place = url.number(f"Place, of {_GROUPS}", "place", places, width=150)
    number, groups = list(SETS).index(family), SETS[family].groups(_GROUPS)
    group = int(narrowest_lead(scores["SigLIP"][number]).argsort(kind="stable")[place - 1])
    panels = [
        titled(name, group_picture(groups, group, its[number, group]), styles[name].color)
        for name, its in scores.items()
        if group < its.shape[1]
    ]
    about = f"Group {group}. Each model scores on a scale of its own. {source}"
    show_picture(Panels(panels, 3, gap=32), about, zoom=1.1)
    offer_files(Panels(panels, 3, gap=32), shipped["SigLIP"][number].table, "siglip-scores", about)


def _pick_checkpoints(study: Study) -> list[Checkpoint]:
    """Every arm at one seed and step: by default, the end of the first seed."""
    if not study.checkpoints:
        return []
    last = max(study.checkpoints, key=lambda each: (-each.seed, each.step))
    moment = pick_moment(study, study.checkpoints, like=last)
    return [each for each in study.checkpoints if (each.seed, each.step) == moment]


def _own_scores(study: Study, checkpoint: Checkpoint) -> np.ndarray:
    return score_sets(study, checkpoint, [its.groups(_GROUPS) for its in SETS.values()])
