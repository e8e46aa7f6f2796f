"""Explains the terms of terms.toml, each where a page first uses it."""

import re
import tomllib
from html import escape
from pathlib import Path

import streamlit as st

_FILE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
GLOSSARY: dict[str, dict[str, str]] = _FILE["meanings"]
TERMS = {name: meaning for section in GLOSSARY.values() for name, meaning in section.items()}
FOIL_NAMES = {
    "color": "Color swap",
    "shape": "Shape swap",
    "role": "Role swap",
    "order-free": "Order-free color swap",
    "color-word": "Color replaced",
    "shape-word": "Shape replaced",
    "relation": "Relation changed",
}

_NAMES = [name for name in TERMS if name not in _FILE["unmarked"]["names"]]
_SPELLINGS = "|".join(f"({_FILE['spelled'].get(name, name + 's?')})" for name in _NAMES)
_CODE_OR_TERM = re.compile(rf"`[^`]*`|(?<![\w-])(?:{_SPELLINGS})(?![\w-])", re.IGNORECASE)
_FIRST_TEXTS = "first_texts"  # in a session's state: the text in which the page first used a term


def define(*names: str) -> str:
    """Returns the definitions of the named terms as Markdown, for a control's help."""
    return "\n\n".join(f"**{name[0].upper()}{name[1:]}.** {TERMS[name]}" for name in names)


FOIL_HELP = define("foil", "color swap", "shape swap", "role swap", "order-free")
SPLIT_HELP = define("held-out", "split", "common and rare")
METRIC_HELP = define(
    "puzzles passed",
    "margin",
    "image score",
    "group score",
    "group match",
    "one-sided accuracy",
    "exact score",
)


def start_page() -> None:
    """Makes every term count as new again. The router calls it before each page."""
    st.session_state[_FIRST_TEXTS] = {}


def mark_terms(markdown: str) -> str:
    """Puts HTML around each term that is new on this page, for style.css to show its meaning."""
    for name, use in reversed(_new_terms(markdown).items()):
        tag = f'<dfn tabindex="0" aria-description="{escape(TERMS[name])}">'
        markdown = f"{markdown[: use.start()]}{tag}{use[0]}</dfn>{markdown[use.end() :]}"
    return markdown


def new_definitions(text: str) -> str | None:
    """Defines the terms in `text` that are new on this page, for help beside a plain text."""
    return define(*_new_terms(text)) or None


def definitions(text: str) -> str | None:
    """Defines all terms in `text`, which stay new. It is for the sidebar, which a phone hides."""
    return define(*_first_uses(text)) or None


def _new_terms(text: str) -> dict[str, re.Match[str]]:
    """Returns the first use in `text` of each term that no other text on this page had before."""
    # A term stays with the text that had it first, so a fragment that reruns alone keeps its own.
    first_texts: dict[str, str] = st.session_state.setdefault(_FIRST_TEXTS, {})
    uses = _first_uses(text)
    return {name: use for name, use in uses.items() if first_texts.setdefault(name, text) == text}


def _first_uses(text: str) -> dict[str, re.Match[str]]:
    """Returns the first use in `text` of each term, outside code."""
    found: dict[str, re.Match[str]] = {}
    for use in _CODE_OR_TERM.finditer(text):
        if use.lastindex:  # each term has a group in the pattern, and code has none
            found.setdefault(_NAMES[use.lastindex - 1], use)
    return found
