"""The second half of the lesson: what happened, and how to tell the three outcomes apart."""

import pandas as pd
import streamlit as st

from critperiod.analysis.contrasts import bands, by_seed, gap_curves, select
from critperiod.analysis.notation import signed
from critperiod.analysis.paired import Estimate, mean_interval
from critperiod.analysis.verdict import contrary_courses, therapy_gain
from critperiod.charts.arms import share_bars
from critperiod.charts.export import chart_spec
from critperiod.charts.style import arm_styles
from critperiod.charts.trajectories import study_gaps_chart
from critperiod.report.figures import sourced
from critperiod.report.provenance import BANDS, provenance
from critperiod.report.treatments import reversibility
from critperiod.report.verdicts import MEANINGS, verdict
from critperiod.ui import url
from critperiod.ui.figures import offer_files, show_figure
from critperiod.ui.lesson.setting import GUESSES
from critperiod.ui.lesson.stage import PAIR, PASSED, course, lead, leader, legible, passed, say
from critperiod.ui.loading import cached, load_study
from critperiod.ui.page import link

STUDIES = {
    "paper": "The experiment so far",
    "head-start": "Practice that swaps shapes too",
    "deprivation": "Color first or gray first",
}


def _judged(reading: str, gap: Estimate) -> str:
    guess = GUESSES.get(url.read(f"guess_{reading}"))
    if not guess:
        return ""
    return "You guessed right. " if guess == leader(gap) else f"You guessed “{guess}”. "


def after_blocks() -> None:
    study = load_study("paper")
    gap = lead(study, "blocks")
    early, late = (passed(study, arm, "blocks") for arm in ("early", "late"))
    tempting = (
        f"It is tempting to stop here and announce that order matters, and {leader(gap).lower()} "
        "is better. But look at what each twin practiced last."
        if gap.clear
        else "It is tempting to stop here and announce that order does not matter."
    )
    say(f"{_judged('blocks', gap)}Late passes **{late:.0%}** and Early **{early:.0%}**. {tempting}")
    show_figure(*cached(course, study, "blocks"))


def after_tail() -> None:
    study = load_study("paper")
    gap, kind = lead(study, "tail"), verdict(study).kind
    early, late = (passed(study, arm, "tail") for arm in ("early", "late"))
    ahead = f"{leader(gap)} is clearly ahead ({gap.p_text})."
    moral = (
        "The big gap only showed who had relational practice last. That is **recency**, and no "
        "critical period."
        if kind == "recency"
        else MEANINGS[kind or "inconclusive"]
    )
    say(
        f"{_judged('tail', gap)}After the same short tail, Early passes **{early:.0%}** and Late "
        f"**{late:.0%}**. {ahead} {moral}"
    )
    show_figure(*cached(course, study, "tail"))


def shortcut() -> None:
    study = load_study("paper")
    color, shape = (passed(study, "late", "blocks", foil) for foil in ("color", "shape"))
    later = passed(study, "late", "extension", "shape")
    finding = (
        "It had found a **shortcut**: check which color is where, and ignore the shapes."
        if shape < color / 2
        else "So it does attend to shapes."
    )
    say(
        f"Did Late really understand? After the blocks it passes {color:.0%} of puzzles that swap "
        f"the colors, and **{shape:.0%}** of those that swap the shapes. {finding} After much more "
        f"mixed practice, the **extension**, it passes {later:.0%} of those. A test shows only "
        "what its foils demand."
    )
    rows = pd.DataFrame(
        [
            (
                f"{reading.capitalize()}: {foil} swaps",
                arm_styles(study.spec.arms)["late"].color,
                *mean_interval(by_seed(select(study, "text", "held-out", foil), "late", step)),
            )
            for reading, step in study.spec.readings.items()
            if reading != "tail"
            for foil in ("color", "shape")
        ],
        columns=["label", "color", "mean", "low", "high"],
    )
    caption = f"{provenance(study, step='600 and 1400', arm='late')} Held-out text score. {BANDS}"
    numbers = sourced(
        rows.drop(columns="color"), study, metric="text", split="held-out", arm="late"
    )
    show_figure(legible(share_bars(rows, PASSED, size=18)), numbers, "shortcut", caption)


def three_answers() -> None:
    deprivation = load_study("deprivation")
    text = "Three studies, one method. Compare the twins after the tail (800) and at the very end."
    if "shape" in contrary_courses(deprivation):
        early, late = (passed(deprivation, arm, "extension", "shape") for arm in PAIR)
        text += (
            " The last has two sides: on puzzles that swap *shapes*, Late leads just as lastingly, "
            f"**{late:.0%}** to **{early:.0%}**. The first useful cue shuts out the other."
        )
    say(text)
    for column, name in zip(st.columns(3, gap="medium"), STUDIES, strict=True):
        study = load_study(name)
        found = verdict(study)
        with column:
            st.subheader(found.title, anchor=False)
            st.markdown(STUDIES[name])
            figure = cached(course, study, "extension", PAIR, True)
            st.vega_lite_chart(spec=chart_spec(figure.chart), width="stretch", alt=figure.caption)
            tail, end = (signed(100 * lead(study, at).delta, 0) for at in ("tail", "extension"))
            st.markdown(
                f"Early's lead is **{tail}** points after the tail and **{end}** at the end. "
                + (MEANINGS[found.kind] if found.kind else found.reason)
            )
            offer_files(*figure)
    if verdict(deprivation).kind == "critical-period":
        st.caption(reversibility(deprivation))


def therapy() -> None:
    study = load_study("deprivation")
    late, treated = (passed(study, arm, "extension") for arm in ("late", "therapy"))
    before, after = (passed(study, arm, "extension", "shape") for arm in ("late", "therapy"))
    helps = (gain := therapy_gain(study)) and gain.clearly_above
    moral = "**Lasting is not irreversible.**" if helps else "That is no clear gain."
    say(
        "The twin that began in gray learned to get by on shapes, and ordinary practice in color "
        f"gives it no reason to change: it ends at **{late:.0%}**. A copy of it gets **therapy**, "
        f"foils that only color can reject, and ends at **{treated:.0%}**. {moral} On puzzles that "
        f"swap the shapes, therapy takes it from {before:.0%} to {after:.0%}."
    )
    show_figure(*cached(course, study, "extension", ("early", "late", "therapy")))


def moral() -> None:
    words, picture = st.columns([2, 3], gap="large")
    with words:
        say(
            "A gap right after training tells you little. **Give both twins the same further "
            "experience, and watch the gap.**\n\n"
            "**Recency** favors whoever practiced last, then vanishes.\n\n"
            "A **head start** favors the early twin, then fades.\n\n"
            "A **critical period** favors each twin at what it learned first, and stays.\n\n"
            "These tiny models were set up to show each case. They teach the method, and say "
            "nothing about kittens or children."
        )
    curves, sources = [], []
    for study in map(load_study, STUDIES):
        paired = gap_curves(select(study, "text", "held-out", "color"), PAIR)
        after = paired[paired["step"] >= study.spec.readings["blocks"]]
        curves.append(bands(after, ["step"]).assign(study=study.name, name=verdict(study).title))
        sources.append(provenance(study, step="600-1400"))
    with picture:
        about = {"metric": "text", "split": "held-out", "foil": "color", "arms": "Early − Late"}
        table = pd.concat(curves).assign(**about)
        caption = " ".join(["Text score on held-out color swaps, Early − Late.", *sources, BANDS])
        show_figure(legible(study_gaps_chart(table, 18), 15), table, "gaps", caption)
    with st.container(horizontal=True, gap="large"):
        link("evidence", "Check the evidence", study="deprivation")
        link("interventions", "Look inside a model", study="paper")
        link("compose", "Write your own foil")
