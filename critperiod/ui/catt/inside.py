"""A look inside CATT: a scene that misleads the plain model, and what the dictionaries hold."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from critperiod.analysis.notation import percent
from critperiod.analysis.scores import group_metrics
from critperiod.charts.catt import image_entries
from critperiod.charts.names import arm_label
from critperiod.charts.scenes import scene_picture
from critperiod.findings.finding import headline, named
from critperiod.findings.provenance import provenance, sourced
from critperiod.probe.dictionaries import nearest_patches, nearest_words
from critperiod.probe.lab import Lab
from critperiod.probe.talking import questions_asked
from critperiod.store.study import Checkpoint, Study
from critperiod.ui.live.attention import show_attention
from critperiod.ui.live.lab_view import StudyLabView
from critperiod.ui.live.speech import (
    pick_speaker_and_layer,
    speak_about,
    speech_attention_figure,
    speech_table,
)
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import lead_with, offer_files, show_figure, show_picture
from critperiod.ui.shared.page import link
from critperiod.ui.shared.turns import model_turn
from critperiod.world.language import Caption


def checkpoints_beside(study: Study, checkpoint: Checkpoint) -> list[Checkpoint]:
    """Returns every arm's stored checkpoint at the seed and step of `checkpoint`."""
    return [
        each
        for each in study.checkpoints
        if each.seed == checkpoint.seed and each.step == checkpoint.step
    ]


def show_mismatched(labs: list[Lab]) -> None:
    """Shows where matching models look in a group that the first of them gets wrong.

    The first lab is the plain model's, if the study has one.
    """
    right = [group_metrics(lab.scores())["one_sided"] for lab in labs]
    with st.sidebar:
        group, how_chosen = _pick_group(labs[0], np.flatnonzero(right[0] == 0).tolist())
    true, false = labs[0].groups.captions(group)
    picks = {1: "picked the true caption", 0: "fell for the foil"}
    outcomes = {
        lab.checkpoint.arm: picks.get(passes[group], "got no score")
        for lab, passes in zip(labs, right, strict=True)
    }
    shows = f"Picture A shows a **{true}**, and the foil is “{false}”."
    lead_with(_headline(outcomes), shows, how_chosen)
    panels = {}
    for lab, passes in zip(labs, right, strict=True):
        mark = {1: "✓ right", 0: "✗ misled"}.get(passes[group], "no score")
        title = f"{arm_label(lab.checkpoint.arm)}: {mark} (right overall: {percent(passes.mean())})"
        panels[title] = StudyLabView(lab)
    show_attention(panels, group)
    st.caption(
        "For CATT this is the in-sample branch. The other branch starts from the dictionaries."
    )


def _headline(outcomes: Mapping[str, str]) -> str:
    """Says what one or two arms do on one scene. `outcomes` has the words for each."""
    if len(outcomes) == 2 and len(set(outcomes.values())) == 1:
        return f"On this scene, both models {next(iter(outcomes.values()))}."
    wordings = (
        ", and ".join(map("{} {}".format, names, outcomes.values()))
        for names in (map(named, outcomes), ("one model", "the other"))
    )
    return headline(*(f"On this scene, {wording}." for wording in wordings))


def show_misdescribed(lab: Lab, speakers: Sequence[Checkpoint]) -> None:
    """Shows what the `speakers` say about a scene that the model of `lab` gets wrong."""
    study = lab.study
    transcript = cached(_transcript, lab)
    wrong = transcript[~transcript["exact"]]
    answer = st.container()
    picture, words = st.columns([1, 3], gap="large")
    group, how_chosen = _pick_group(lab, wrong["group"].tolist())
    scene = lab.groups.a[group]
    true = Caption.from_tokens(lab.groups.descriptions[group])
    question = None
    if study.spec.task.takes_questions:
        questions = questions_asked(lab.groups.take([group]))
        missed = set(wrong[wrong["group"] == group]["question"])
        question = next((each for each in questions if str(each) in missed), questions[0])
    speech = speak_about(study, speakers, scene, question)
    with answer:
        when = "After" if lab.checkpoint.step == study.spec.steps else "Before the end of"
        how = "wrong" if group in set(wrong["group"]) else "right"
        names = named(lab.checkpoint.arm), "the model"
        lead_with(headline(*(f"{when} training, {name} gets this scene {how}." for name in names)))
    with picture:
        show_picture(scene_picture(scene), str(true), zoom=2)
    with words:
        asked = f" The question is: **{question}**" if question else ""
        share_exact = f"{percent(transcript['exact'].mean())} of its {study.spec.task.exact_unit}"
        usually = "".join(
            f" The usual arrangement is *{each}*."
            for each in study.spec.world.arrangements
            if true.shape1 in each and true.shape2 in each
        )
        opening = "This is" if len(scene) == 2 else "Among the objects is"
        st.markdown(f"{opening} a **{true}**.{usually}{asked}")
        st.html(speech_table(speech, scene, question))
        when = f"At step {lab.checkpoint.step:,} of {study.spec.steps:,}"
        st.caption(f"{how_chosen} {when}, {share_exact} on {lab.split} scenes are right.")
    figure, numbers, caption = speech_attention_figure(
        study, speech, scene, *pick_speaker_and_layer(speech)
    )
    show_figure(figure, numbers, f"gaze-{study.spec.task}", caption)
    _, seed, step = lab.checkpoint
    link("compose", "Build a scene for these models", study=study.name, seed=seed, step=step)


@model_turn()
def _transcript(lab: Lab) -> pd.DataFrame:
    return lab.say()


def _pick_group(lab: Lab, misses: Sequence[int]) -> tuple[int, str]:
    """Picks a group, by default the first of `misses`, and says how it was chosen."""
    first_miss = misses[0] if misses else 0
    arm = arm_label(lab.checkpoint.arm)
    group = url.number("Puzzle (group)", "group", range(len(lab.groups)), first_miss, width=150)
    if not misses:
        return group, f"{arm} gets none of these puzzles wrong."
    if group == first_miss:
        return group, f"This is the first puzzle that {arm} gets wrong, so it is no fair sample."
    if group in misses:
        return group, f"{arm} gets this puzzle wrong."
    return group, f"To see {arm} misled, try puzzle {first_miss}."


def show_dictionaries(lab: Lab) -> None:
    """Shows each entry of CATT's two dictionaries by the patches or words nearest to it."""
    arm, seed, step = lab.checkpoint
    source = provenance(lab.study, [seed], step, arm=arm)
    patches = nearest_patches(lab.model)
    blanks = sum(nearest[0].thing is None for nearest in patches)
    stand = f"{blanks} of the {len(patches)} entries stand for an empty place, not for an object"
    entries = stand if blanks else "every entry stands for an object"
    lead_with(
        f"In CATT's dictionary of pictures, {entries}.",
        "The dictionary is meant to sum up the training set. Each entry is drawn as the three "
        "cells that are most like it, and a dashed cell is empty.",
    )
    rows = [
        (entry, near.thing.name if near.thing else "blank", near.cell, near.similarity)
        for entry, nearest in enumerate(patches)
        for near in nearest
    ]
    numbers = pd.DataFrame(rows, columns=["entry", "patch", "cell", "similarity"])
    with_source = partial(sourced, study=lab.study, arm=arm, seed=seed, step=step)
    show_figure(
        image_entries(patches),
        with_source(numbers),
        "image-dictionary",
        f"Dictionary of pictures. The numbers are cosine similarities. {source}",
    )
    words = pd.DataFrame(
        [
            [f"{near.word} as {near.slot} ({near.similarity:.2f})" for near in row]
            for row in nearest_words(lab.model)
        ],
        columns=["nearest", "second", "third"],
    ).reset_index(names="entry")
    st.subheader("The dictionary of words", anchor=False)
    st.dataframe(words, hide_index=True)
    offer_files(None, with_source(words), "word-dictionary", f"Word dictionary. {source}")
