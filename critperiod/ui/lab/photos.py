"""Choosing BLIP, and what it is shown and asked.

The address holds all but the model's name and the uploads, which lie on the visitor's workspace.
"""

import os
from collections.abc import Hashable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from critperiod import probe
from critperiod.foils.families.shipped import SETS
from critperiod.pretrained import sources
from critperiod.pretrained.pictures import DRAWN_SIZE, Given, pair, pose
from critperiod.pretrained.sources import BLIP, ModelFiles
from critperiod.ui.server.hosting import MODEL_VARIABLE, is_shared_server
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import Cache, memoized
from critperiod.ui.shared.terms import FOIL_HELP, FOIL_NAMES
from critperiod.ui.shared.turns import model_turn
from critperiod.ui.workspace.models import run_models
from critperiod.ui.workspace.storage import Upload, current_workspace, explain_storage
from critperiod.ui.workspace.uploads import PAIR_PICTURES, max_megapixels, upload_picture
from critperiod.world.groups import MAX_SHOWN

if TYPE_CHECKING:
    from critperiod.probe.picture_lab import PictureLab

TEXTS = ("ask", "answer_a", "answer_b")  # keys of the address
_ORIGINS = {"group": "One of our groups", "uploads": "Your pictures", "pair": "Your foils' pair"}
_PARTNERS = {"colors": "A, red and blue exchanged", "gray": "A in gray", "mirrored": "A mirrored"}
_JOB, _LONGEST = "interventions", 300
_USUAL, _OF_COLOR = "what is in the picture?", "what color is it?"


class Shown(NamedTuple):
    pictures: list[Given]
    partner: str | None
    question: str  # unless the visitor types another
    name: str
    key: Hashable  # stands for the pictures
    code: str  # gives them in Python
    truth: list[str] | None = None  # the answers to `question`, where they are known


def pick_model() -> ModelFiles | None:
    """The one that the server's owner named at the start, or else the one that she loads here."""
    if name := os.environ.get(MODEL_VARIABLE):
        with st.spinner("Looking for the model…"):
            return _named(name)
    if is_shared_server():
        st.caption("BLIP's sliders are off, as this shared server was started without `--model`.")
        return None
    is_loaded = current_workspace().outcomes.get(_JOB)
    with st.sidebar.expander("Another BLIP") if is_loaded else st.container():
        if not is_loaded:
            st.markdown(
                "BLIP is a pretrained model that answers questions about photographs. Once it is "
                "loaded, the sliders work on it, with our scenes or your own pictures."
            )
        loaded = run_models("Name or folder", BLIP, "Load", _JOB, _loaded, sources.check_answerer)
    return next(reversed(loaded.values()), None)


def pick_pictures(top: DeltaGenerator) -> Shown | None:
    """All goes to the sidebar's `top` but the uploaders, which would push the question off it."""
    files = current_workspace().files
    origins = {
        key: label for key, label in _ORIGINS.items() if key != "pair" or files.get(PAIR_PICTURES)
    }
    with top:
        origin = url.select("Pictures", "pictures", origins, resets=[*TEXTS, "partner", "word"])
        if origin == "group":
            return _pick_group()
        if origin == "pair":
            handed = files[PAIR_PICTURES]
            return _of_uploads(handed, None if len(handed) > 1 else _pick_partner(_PARTNERS))
    is_whole = files.get("picture_a") and (files.get("picture_b") or url.read("partner"))
    with st.sidebar if is_whole else st.container(border=True):
        first = upload_picture("Picture A", "picture_a")
        partner = _pick_partner({"": "Another upload"} | _PARTNERS)
        given = [first] if partner else [first, upload_picture("Picture B", "picture_b")]
        explain_storage()
    return _of_uploads([*filter(None, given)], partner) if all(given) else None


def pick_lab(top: DeltaGenerator, source: ModelFiles, shown: Shown) -> "PictureLab":
    typed = partial(url.typed, longest=_LONGEST)
    with top:
        question = typed("Question", "ask", placeholder=shown.question) or shown.question
        with st.container(horizontal=True, wrap=False):
            answers = [typed(f"Answer {n}", f"answer_{n}", placeholder="its own") for n in "ab"]
        if any(answers) and not all(answers):
            st.caption("Until both answers are given, they are the model's own.")
    with st.spinner("The model is looking at the pictures…"):
        return _lab(source, question, tuple(answers) if all(answers) else None, shown)


def _pick_group() -> Shown:
    names = {family: FOIL_NAMES[family] for family in SETS}
    family = url.select("Foils", "foil", names, help=FOIL_HELP, resets=TEXTS)
    number = url.number("Group", "group", range(MAX_SHOWN))
    pictures, question, truth = pose(SETS[family].groups(MAX_SHOWN), number)
    name = f"Held-out {family} group {number}."
    files = [f"groups/images/ex_{number}_img_{side}.png" for side in (0, 1)]
    export = f"critperiod export-groups paper --foil {family} --size {DRAWN_SIZE} --out groups"
    code = f"{files}  # from: {export}"
    return Shown([*pictures], None, question, name, (family, number), code, truth)


def _pick_partner(options: dict[str, str]) -> str | None:
    return url.select("Picture B is", "partner", options) or None


def _of_uploads(files: list[Upload], partner: str | None) -> Shown:
    names = [file.name[-40:] for file in files] + ([_PARTNERS[partner]] if partner else [])
    key, code = (partner, *(file.digest for file in files)), repr([file.name for file in files])
    name = f"Pictures: {'; '.join(names)}."
    question = _OF_COLOR if partner in ("colors", "gray") else _USUAL
    return Shown([file.data for file in files], partner, question, name, key, code)


def _loaded(source: ModelFiles, show: sources.Progress) -> ModelFiles:
    from critperiod.pretrained.blip import load_blip  # only now: transformers loads slowly

    load_blip(source, "cpu")
    return source


@memoized(size=1)
def _named(name: str) -> ModelFiles:
    """Visitors do not learn where a folder lies."""
    sources.check_answerer(name)
    source = sources.fetch(name, lambda stage, done, total: None)
    return source._replace(name=Path(name).name) if Path(name).is_dir() else source


_labs = Cache(size=8, seconds=3600)


def _lab(
    source: ModelFiles, question: str, answers: tuple[str, ...] | None, shown: Shown
) -> "PictureLab":
    """Known by the pictures' content, so that only who has them finds it."""

    def open_lab() -> "PictureLab":
        pictures = pair(shown.pictures, shown.partner, max_megapixels())
        with model_turn(large=True):
            return probe.picture_lab.PictureLab(source, pictures, question, answers)

    return _labs.get((source, shown.key, question, answers), open_lab)
