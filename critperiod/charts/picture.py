"""Small SVG drawings that can be set beside and below each other."""

import math
import re
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

SMALLEST = 13  # the smallest font size in a picture
SHRINK = 0.86  # how far a page may shrink a picture, which keeps that font above 11 pixels

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


class Picture(NamedTuple):
    """A piece of SVG markup, and the size that it takes up."""

    body: str
    width: float
    height: float

    def at(self, x: float, y: float) -> str:
        """Returns its markup, moved so that its top left corner lies at (x, y)."""
        return f'<g transform="translate({x:g} {y:g})">{self.body}</g>'

    def svg(self, attributes: str = "") -> str:
        """Returns it as a whole SVG document."""
        return (
            '<svg xmlns="http://www.w3.org/2000/svg" fill="currentColor" '
            f'viewBox="0 0 {self.width:g} {self.height:g}" {attributes}>{self.body}</svg>'
        )


class Panels(NamedTuple):
    """Pictures that are one grid in a file, and wrap into fewer columns on a narrow page."""

    pictures: Sequence[Picture]
    columns: int
    gap: float = 16


def printable(words: str) -> str:
    """Replaces each control character by a space, since an SVG file may not hold most of them."""
    return _UNPRINTABLE.sub(" ", words)


def text(x: float, y: float, content: str, size: float = SMALLEST, attributes: str = "") -> str:
    """Returns an SVG text element. `content` is escaped, and `attributes` are not."""
    words = escape(printable(content))
    return f'<text x="{x:g}" y="{y:g}" font-size="{size:g}" {attributes}>{words}</text>'


def arrange(pictures: Sequence[Picture], columns: int, gap: float = 16) -> Picture:
    """Lays pictures out in a grid, row by row."""
    width = max(picture.width for picture in pictures) + gap
    height = max(picture.height for picture in pictures) + gap
    body = "".join(
        picture.at(index % columns * width, index // columns * height)
        for index, picture in enumerate(pictures)
    )
    rows = math.ceil(len(pictures) / columns)
    return Picture(body, min(columns, len(pictures)) * width - gap, rows * height - gap)


def beside(left: Picture, right: Picture, gap: float = 16) -> Picture:
    """Sets two pictures side by side, with their tops aligned."""
    body = left.body + right.at(left.width + gap, 0)
    return Picture(body, left.width + gap + right.width, max(left.height, right.height))


def titled(title: str, picture: Picture, color: str = "currentColor", size: float = 17) -> Picture:
    """Puts a bold title above a picture."""
    heading = text(0, size, title, size, f'font-weight="700" fill="{color}"')
    return Picture(heading + picture.at(0, size + 9), picture.width, picture.height + size + 9)
