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
_OWNERS = "term_owners"


def define(*names: str) -> str:
    """As Markdown, for a control's help."""
    return "\n\n".join(f"**{n[0].upper()}{n[1:]}.** {TERMS[n]}" for n in names)


FOIL_HELP = define("foil", "color swap", "shape swap", "role swap", "order-free")
SPLIT_HELP = define("held-out", "split", "common and rare")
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
        tag = f'<dfn tabindex="0" aria-description="{escape(TERMS[name])}">'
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
