"""The app's terms, each defined once. A page explains a term where it first uses it."""

import re
from html import escape
from typing import NamedTuple

import streamlit as st


class Term(NamedTuple):
    meaning: str
    spelled: str = ""  # a pattern, unless it is the term's name with or without an s


TERMS = {
    "arm": Term("One training plan of a study, such as Early or Late."),
    "seed": Term(
        "The number that fixes a run's random start and examples. Each seed repeats the experiment."
    ),
    "twins": Term("Two arms of one seed. They start from the same weights.", "twins?"),
    "step": Term("One update of the weights, from one batch of examples."),
    "block": Term("A stretch of training on one kind of example. Arms differ in their order."),
    "tail": Term("The training after the blocks, which is the same for every arm."),
    "extension": Term("More training like the tail, to see whether a gap lasts."),
    "relational": Term("Practice with captions that name the left or upper object first."),
    "therapy": Term("Training that demands the skill that a model lacks."),
    "recency": Term("A lead that belongs to whichever arm practiced last, and soon vanishes."),
    "head start": Term("A lead from early practice that more training mostly wears away."),
    "critical period": Term("A lead from early practice that more training does not wear away."),
    "late lead": Term("A lead of the second arm that more training does not wear away."),
    "verdict": Term("What a fixed rule calls a gap, such as recency or a critical period."),
    "foil": Term("A false caption made from a true one, as by swapping its two colors."),
    "group": Term(
        "One test: two images and two captions, where each caption is true of just one image.",
        "groups?(?! score| match)",
    ),
    "held-out": Term(
        "Has a color and shape pairing, such as red circle, that relational practice never shows."
    ),
    "conjunction": Term("A pairing of a color and a shape, such as red circle."),
    "shortcut": Term("A simple rule that passes a test without the skill that it is meant for."),
    "margin": Term("How far true captions outscore their foils, on average. 0 is no preference."),
    "text score": Term(
        "The share of groups in which both images prefer their own caption. Guessing gives 25%."
    ),
    "image score": Term(
        "The share of groups in which both captions prefer their own image. Guessing gives 25%."
    ),
    "group score": Term("The share of groups that pass both of those. Guessing gives 17%."),
    "group match": Term(
        "The share of groups whose margin is above 0. A liking for one caption does not lower it. "
        "Guessing gives 50%."
    ),
    "one-sided accuracy": Term(
        "The share of groups whose first image prefers its own caption. Guessing gives 50%."
    ),
    "exact score": Term(
        "For a model that talks: the share of its captions or answers that are true."
    ),
    "clear": Term(
        "Too large to put down to the luck of the seeds: the 95% interval excludes 0.",
        "clear(?:ly)?",
    ),
    "interval": Term("The range of values that fit the data. A narrow one is a precise result."),
    "contrast": Term("Two arms that the study compares, seed by seed."),
    "checkpoint": Term("A model's weights, as they were at one step of one run."),
    "layer": Term("One of the stages that a caption passes through. They are counted from 0."),
    "cross-attention": Term("The part of a layer in which each word looks at the image."),
    "embedding": Term("The weights that turn pixels and words into a model's first vectors."),
    "read-out": Term(
        "The last weights, which turn a layer into a score. A refitted one is learned afresh."
    ),
    "probe": Term("A simple map that is fitted to a layer, to see what can be read from it."),
    "likeness": Term(
        "The linear CKA of two layers: 1 if they differ only in rotation and scale, and near 0 if "
        "they are unrelated."
    ),
    "ablate": Term(
        "Wipe out a part's output, to see whether the model needs it.", "ablat(?:e|ions?|ing)"
    ),
    "patch": Term(
        "Replace a part's output by one from another model or image.",
        "patch(?:es|ing)?(?! weights)",
    ),
    "donor": Term("The model that a patch or a transplant is taken from."),
    "transplant": Term("Copy some of the donor's weights into another model."),
    "CATT": Term("Causal attention: a model that also attends to a summary of its training set."),
    "sweep": Term("One study trained again for each value of one or two settings."),
    "Fisher trace": Term("How sensitive a model's choices are to the weights of a layer."),
}
FOIL_NAMES = {
    "color": "Color swap",
    "shape": "Shape swap",
    "role": "Role swap",
    "order-free": "Order-free color swap",
    "color-word": "Color replaced",
    "shape-word": "Shape replaced",
    "relation": "Relation changed",
}

_NAMES = list(TERMS)
_SPELLINGS = "|".join(f"({term.spelled or name + 's?'})" for name, term in TERMS.items())
_CODE_OR_TERM = re.compile(rf"`[^`]*`|(?<![\w-])(?:{_SPELLINGS})(?![\w-])", re.IGNORECASE)
_OWNERS = "term_owners"


def define(*names: str) -> str:
    """As Markdown, for a control's help."""
    return "\n\n".join(f"**{n[0].upper()}{n[1:]}.** {TERMS[n].meaning}" for n in names)


FOIL_HELP = (
    f"{define('foil')}\n\n**Color swap**: the two colors change places. **Shape swap**: the shapes "
    "do. **Role swap**: the whole phrases do. **Order-free**: a color swap with the phrases in "
    "random order, which only real binding of color to shape passes."
)
SPLIT_HELP = (
    f"{define('held-out')}\n\n**Seen** groups have none. In a biased world, **common** and "
    "**rare** say whether the first image's objects have their usual colors."
)
METRIC_HELP = define(
    "margin",
    "text score",
    "image score",
    "group score",
    "group match",
    "one-sided accuracy",
    "exact score",
)


def start_page() -> None:
    st.session_state[_OWNERS] = {}


def marked(markdown: str) -> str:
    """With HTML around each term that is new on this page; style.css shows its meaning."""
    for name, use in reversed(_new_terms(markdown).items()):
        tag = f'<dfn tabindex="0" aria-description="{escape(TERMS[name].meaning)}">'
        markdown = f"{markdown[: use.start()]}{tag}{use[0]}</dfn>{markdown[use.end() :]}"
    return markdown


def new_definitions(text: str) -> str | None:
    """Of the terms that are new on this page, for the help beside a text that must stay plain."""
    return define(*_new_terms(text)) or None


def definitions(text: str) -> str | None:
    """Of all its terms. For the sidebar, whose words do not count as seen: a phone hides them."""
    return define(*_first_uses(text)) or None


def _new_terms(text: str) -> dict[str, re.Match[str]]:
    # A term stays with the text that had it first, so a fragment that reruns alone keeps its own.
    owners: dict[str, str] = st.session_state.setdefault(_OWNERS, {})
    return {n: use for n, use in _first_uses(text).items() if owners.setdefault(n, text) == text}


def _first_uses(text: str) -> dict[str, re.Match[str]]:
    found: dict[str, re.Match[str]] = {}
    for use in _CODE_OR_TERM.finditer(text):
        if use.lastindex:
            found.setdefault(_NAMES[use.lastindex - 1], use)
    return found
