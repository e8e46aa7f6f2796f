"""Photographs in a drawing: the 2 × 2 of a question, and a word's attention."""

import io
import textwrap
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from math import ceil

import numpy as np
from PIL import Image

from critperiod.analysis.notation import percent
from critperiod.charts.groups import IMAGE, grid_picture
from critperiod.charts.picture import Picture, arrange, printable, text, titled

_SHARPNESS = 2  # pixels to a unit of the drawing
_SIZE = 116  # the longer side of a photograph that shows attention
_COLUMNS = 3
_BRIGHTNESS = 0.7  # of the photograph under the glow
_GLOW = np.array([255, 190, 40])  # the color of full attention


def photo_picture(photo: Image.Image, width: int = IMAGE, height: int = IMAGE) -> Picture:
    """Draws a photograph in the middle of its frame, as a JPEG within the drawing."""
    file = io.BytesIO()
    _resized(photo, max(width, height)).save(file, "JPEG", quality=85)
    address = f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"
    return Picture(f'<image width="{width}" height="{height}" href="{address}"/>', width, height)


def whole_photo_picture(photo: Image.Image, size: int = 140) -> Picture:
    """Draws a photograph in a frame of its own shape, whose longer side is `size`."""
    width, height = (max(1, size * side // max(photo.size)) for side in photo.size)
    return photo_picture(photo, width, height)


def question_picture(
    photos: Sequence[Picture],
    question: str,
    answers: Sequence[str],
    scores: np.ndarray,
    before: np.ndarray | None,
) -> Picture:
    """Draws the 2 × 2 grid of two photographs and two answers, with the question in its corner."""
    headings = [[escape(line) for line in _wrapped(answer, 14, 3)] for answer in answers]
    body, width, height = grid_picture(photos, headings, scores, before, "answer")
    for number, line in enumerate(_wrapped(question, 17, 4)):
        body += text(0, 12 + 15 * number, line, attributes='font-weight="700"')
    return Picture(body, width, height)


def photo_attention_picture(
    title: str, photo: Image.Image, layers: Sequence[np.ndarray]
) -> Picture:
    """Draws a photograph once for each layer, and makes it glow where that layer attends.

    A layer's weights are (row, column), over the whole photograph. Its largest glows fully.
    """
    small = _resized(photo, _SIZE).convert("L")
    height = ceil(small.height / _SHARPNESS)
    panels = []
    for number, weights in enumerate(layers):
        relative = Image.fromarray(weights / max(weights.max(), 1e-9))
        light = np.asarray(relative.resize(small.size, Image.Resampling.BILINEAR))[..., None]
        lit = np.asarray(small)[..., None] * _BRIGHTNESS * (1 - light) + _GLOW * light
        body = photo_picture(Image.fromarray(lit.astype(np.uint8)), _SIZE, height).body
        label = text(0, height + 14, f"layer {number}: {percent(float(weights.max()))}")
        panels.append(Picture(body + label, _SIZE, height + 18))
    return titled(title, arrange(panels, _COLUMNS, 5))


def _resized(photo: Image.Image, size: int) -> Image.Image:
    width, height = (max(1, _SHARPNESS * size * side // max(photo.size)) for side in photo.size)
    return photo.resize((width, height))


def _wrapped(words: str, width: int, max_lines: int) -> list[str]:
    return textwrap.wrap(printable(words), width, max_lines=max_lines, placeholder="…")
