"""What a part of the lesson is made of. The deck gets it as JSON, and computes nothing."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True)
class Choice:
    label: str
    why_not: str = ""  # for whoever guessed it, if it is wrong


@dataclass(frozen=True)
class Quiz:
    name: str  # the address holds its guess as guess_NAME
    prompt: str
    choices: Mapping[str, Choice]
    right: str
    picture: str = ""  # HTML, as is the next
    covered: str = ""


@dataclass(frozen=True)
class FilmFrame:
    step: int
    label: str
    html: str


@dataclass(frozen=True)
class Stop:
    """One screen: HTML, but for the figure's plain caption and its numbers as CSV."""

    words: str
    figure: str = ""
    caption: str = ""
    numbers: str = ""
    frames: Sequence[FilmFrame] = ()  # for a slider, in place of the figure


@dataclass(frozen=True)
class Slide:
    """A study's name can give its outcome away, so only the caption of `tell` has it."""

    ask: Stop
    questions: Sequence[Quiz]
    tell: Stop
    links: Sequence[tuple[str, str]] = ()  # a label, and an address in the app


def words(*paragraphs: str) -> str:
    """With **bold**, and a *term* marked where it is explained."""
    html = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
    return re.sub(r"\*(.+?)\*", r"<dfn>\1</dfn>", re.sub(r"\*\*(.+?)\*\*", r"<b>\1</b>", html))
