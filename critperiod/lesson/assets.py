"""The lesson's scripts and style sheets, in the order in which they are joined."""

from pathlib import Path

from critperiod.widgets import (
    BOARD_CSS,
    BOARD_JS,
    DRAWING_CSS,
    DRAWING_JS,
    ELEMENTS_JS,
    FILM_PLAYER_JS,
    read_joined,
)

_HERE = Path(__file__).parent
_PLAYGROUND = ("matcher.js", "puzzle.js", "tasks.js", "markup.js", "playground.js")
_DESIGNER = ("challenges.js", "designer.js")
_DECK = ("guesses.js", "work.js", "address.js", "slide_view.js", "deck_view.js", "deck.js")


def script() -> str:
    """Returns the JavaScript that defines the class `Deck`, with all that it needs."""
    return read_joined(
        ELEMENTS_JS,
        FILM_PLAYER_JS,
        BOARD_JS,
        DRAWING_JS,
        *(_HERE / "playground" / name for name in _PLAYGROUND),
        *(_HERE / "designer" / name for name in _DESIGNER),
        *(_HERE / name for name in _DECK),
    )


def style() -> str:
    """Returns the deck's style sheet."""
    return read_joined(_HERE / "deck.css", _HERE / "designer" / "designer.css")


def playground_style() -> str:
    """Returns the playground's style sheet, which a shadow root keeps apart from the deck's."""
    return read_joined(_HERE / "playground" / "playground.css", BOARD_CSS, DRAWING_CSS)
