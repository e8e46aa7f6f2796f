"""What a part of the lesson is made of. The browser gets it as JSON, and computes nothing."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True)
class Choice:
    """One answer to a quiz. A student who wrongly guesses it is shown `why_not`."""

    label: str
    why_not: str = ""


@dataclass(frozen=True)
class Quiz:
    """A question with a few answers to choose from."""

    name: str  # the address holds the guess as guess_NAME
    prompt: str
    choices: Mapping[str, Choice]
    right: str  # a key of `choices`
    picture: str = ""  # HTML
    covered: str = ""  # HTML that replaces the picture while the pictures are covered


@dataclass(frozen=True)
class FilmFrame:
    """A figure as it stands at `step`."""

    step: int
    label: str
    html: str


@dataclass(frozen=True)
class Screen:
    """What is shown at one time: words on one side, and a figure or a film on the other."""

    words: str  # HTML
    figure: str = ""  # HTML
    caption: str = ""  # plain text
    numbers: str = ""  # the figure's values, as CSV
    frames: Sequence[FilmFrame] = ()  # a film, in place of the figure


@dataclass(frozen=True)
class Slide:
    """A part of the lesson: the screen that asks its questions, and the one that tells the answer.

    A study's name can give its outcome away, so only the caption of `tell` has it. A part without
    questions has only its first screen.
    """

    ask: Screen
    questions: Sequence[Quiz] = ()
    tell: Screen | None = None
    links: Sequence[tuple[str, str]] = ()  # each a label, and an address in the app


def paragraphs(*texts: str) -> str:
    """Returns the texts as HTML paragraphs, with **bold** words and each *term* being defined."""
    html = "".join(f"<p>{escape(text)}</p>" for text in texts)
    html = re.sub(r"\*\*(.+?)\*\*", r"<b>\1</b>", html)
    return re.sub(r"\*(.+?)\*", r"<dfn>\1</dfn>", html)
