"""The controls that choose a pretrained model's pictures and its question.

The address holds all but the uploads, which are in the visitor's workspace.
"""

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakValueDictionary

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from critperiod import probe
from critperiod.foils.families.shipped import SETS
from critperiod.pretrained.architectures import Architecture
from critperiod.pretrained.pictures import (
    DRAWN_SIZE,
    PictureInput,
    open_pair,
    picture_questions,
    question_for_group,
)
from critperiod.pretrained.sources import ModelFiles
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import Cache
from critperiod.ui.shared.terms import FOIL_HELP, FOIL_NAMES
from critperiod.ui.shared.turns import model_turn
from critperiod.ui.workspace.saving import explain_storage
from critperiod.ui.workspace.storage import Upload, current_workspace
from critperiod.ui.workspace.uploads import PAIR_PICTURES, max_megapixels, upload_picture
from critperiod.world.groups import MAX_SHOWN

if TYPE_CHECKING:
    from critperiod.probe.picture_lab import PictureLab

TEXT_KEYS = ("ask", "other_ask", "answer_a", "answer_b")  # keys of the address
_ORIGINS = {
    "group": "One of our puzzles",
    "uploads": "Your pictures",
    "set": "Your set of pairs",
    "pair": "Your foils' pair",
}
_PARTNERS = {"colors": "A, red and blue exchanged", "gray": "A in gray", "mirrored": "A mirrored"}
_MAX_CHARACTERS = 300
_ANSWER_HELP = (
    "The two answers that are scored: a is true of picture A, and b of picture B. Unless you or "
    "your table give them, they are what the unedited model says."
)
_DEFAULT_QUESTION = "what is in the picture?"
_COLOR_QUESTION = "what color is it?"


class PicturePair(NamedTuple):
    """The pictures that the visitor has chosen, before they are opened."""

    pictures: list[PictureInput]
    partner: str | None
    question: str  # unless the visitor types another
    name: str  # for captions
    key: Hashable  # stands for the pictures in caches
    code: str  # a Python expression for the pictures
    truth: list[str] | None = None  # the answers to `question`, where they are known
    other_question: str = ""  # about the other object, where that is known
    answers: tuple[str, ...] | None = None  # to `question`, unless the visitor types others


def pick_origin(top: DeltaGenerator) -> str:
    """Lets the visitor choose, in the sidebar's `top`, where the pictures come from."""
    files = current_workspace().files
    origins = {
        key: label for key, label in _ORIGINS.items() if key != "pair" or files.get(PAIR_PICTURES)
    }
    with top:
        resets = [*TEXT_KEYS, "partner", "word", "region", "row"]
        return url.select("Pictures", "pictures", origins, resets=resets)


def pick_pictures(
    top: DeltaGenerator, origin: str, architecture: Architecture
) -> PicturePair | None:
    """Lets the visitor choose one pair of pictures, and returns None while an upload is missing.

    The controls go in the sidebar's `top`, but for the uploaders, which would hide the question.
    """
    files = current_workspace().files
    with top:
        if origin == "group":
            return _pick_group(architecture)
        if origin == "pair":
            from_review = files[PAIR_PICTURES]
            return pair_of_uploads(
                from_review, None if len(from_review) > 1 else _pick_partner(_PARTNERS)
            )
    is_complete = files.get("picture_a") and (files.get("picture_b") or url.read("partner"))
    with st.sidebar if is_complete else st.container(border=True):
        first = upload_picture("Picture A", "picture_a")
        partner = _pick_partner({"": "Another upload"} | _PARTNERS)
        given = [first] if partner else [first, upload_picture("Picture B", "picture_b")]
        explain_storage()
    return pair_of_uploads([*filter(None, given)], partner) if all(given) else None


def pick_lab(top: DeltaGenerator, source: ModelFiles, pair: PicturePair) -> "PictureLab":
    """Lets the visitor type a question and answers, and returns the lab for them."""
    typed = partial(url.typed, longest=_MAX_CHARACTERS)
    with top:
        question = typed("Question", "ask", placeholder=pair.question) or pair.question
        usual_other = pair.other_question if question == pair.question else ""
        hint = "About the same pictures. A slider can patch from it, to find what picks the object."
        other = typed("Other question", "other_ask", placeholder=usual_other, help=hint)
        usual = pair.answers if question == pair.question else None
        with st.container(horizontal=True, wrap=False):
            answers = [
                typed(f"Answer {n}", f"answer_{n}", placeholder=answer, help=_ANSWER_HELP)
                for n, answer in zip("ab", usual or ["optional"] * 2, strict=True)
            ]
        if any(answers) and not all(answers):
            whose = "the table's" if usual else "the model's own"
            st.caption(f"Until both answers are given, they are {whose}.")
    with st.spinner("The model is looking at the pictures…"):
        given = tuple(answers) if all(answers) else usual
        return _cached_lab(source, question, other or usual_other or None, given, pair)


def _pick_group(architecture: Architecture) -> PicturePair:
    names = {family: FOIL_NAMES[family] for family in SETS}
    family = url.select("Foils", "foil", names, help=FOIL_HELP, resets=TEXT_KEYS)
    number = url.number("Puzzle", "group", range(MAX_SHOWN))
    groups = SETS[family].groups(MAX_SHOWN)
    pictures, question, truth = question_for_group(groups, number, architecture)
    other = next((asked for asked, _ in picture_questions(groups, number) if asked != question), "")
    name = f"Held-out {family} puzzle {number}."
    files = [f"groups/images/ex_{number}_img_{side}.png" for side in (0, 1)]
    export = f"critperiod export-groups paper --foil {family} --size {DRAWN_SIZE} --out groups"
    code = f"{files}  # from: {export}"
    return PicturePair([*pictures], None, question, name, (family, number), code, truth, other)


def _pick_partner(options: dict[str, str]) -> str | None:
    return url.select("Picture B is", "partner", options) or None


def pair_of_uploads(files: list[Upload], partner: str | None) -> PicturePair:
    """Returns the pair of two files, or of one and its partner."""
    names = [file.name[-40:] for file in files]
    if partner:
        names.append(_PARTNERS[partner])
    key = partner, *(file.digest for file in files)
    code = repr([file.name for file in files])
    name = f"Pictures: {'; '.join(names)}."
    question = _COLOR_QUESTION if partner in ("colors", "gray") else _DEFAULT_QUESTION
    return PicturePair([file.data for file in files], partner, question, name, key, code)


_labs = Cache(size=8, seconds=3600, most_bytes=400_000_000, bytes_of=lambda lab: lab.adapter.size)
_labs_in_use = WeakValueDictionary[Hashable, "PictureLab"]()  # a tab may hold one for longer


def _cached_lab(
    source: ModelFiles,
    question: str,
    other: str | None,
    answers: tuple[str, ...] | None,
    pair: PicturePair,
) -> "PictureLab":
    """Returns the lab, cached by the pictures' content so that only who has them finds it."""
    key = source, pair.key, question, other, answers

    def open_lab() -> "PictureLab":
        if lab := _labs_in_use.get(key):
            return lab
        pictures = open_pair(pair.pictures, pair.partner, max_megapixels())
        with model_turn(large=True):
            lab = _labs_in_use[key] = probe.picture_lab.PictureLab(
                source, pictures, question, answers, other_question=other
            )
        return lab

    return _labs.get(key, open_lab)
