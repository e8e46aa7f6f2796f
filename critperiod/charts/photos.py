"""Photographs in a drawing: the 2 × 2 of a question, and where a word looks."""

import io
import textwrap
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from math import isqrt

import numpy as np
from PIL import Image

from critperiod.analysis.notation import percent
from critperiod.charts.groups import IMAGE, grid_picture
from critperiod.charts.picture import Picture, arrange, printable, text, titled

_SHARPNESS = 2  # pixels to a unit of the drawing
_SIZE, _COLUMNS, _DIM = 116, 3, 0.7
_GLOW = np.array([255, 190, 40])


def photo_picture(photo: Image.Image, width: int = IMAGE, height: int = IMAGE) -> Picture:
    """In the middle of its frame, and as a JPEG within the drawing."""
    _fitted(photo, max(width, height)).save(file := io.BytesIO(), "JPEG", quality=85)
    address = f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"
    return Picture(f'<image width="{width}" height="{height}" href="{address}"/>', width, height)


def question_picture(
    photos: Sequence[Picture],
    question: str,
    answers: Sequence[str],
    scores: np.ndarray,
    before: np.ndarray,
) -> Picture:
    headings = [[escape(line) for line in _lines(answer, 14, 3)] for answer in answers]
    body, width, height = grid_picture(photos, headings, scores, before, "answer")
    for number, line in enumerate(_lines(question, 17, 4)):
        body += text(0, 12 + 15 * number, line, attributes='font-weight="700"')
    return Picture(body, width, height)


def photo_attention_picture(
    title: str, photo: Image.Image, layers: Sequence[np.ndarray]
) -> Picture:
    """A layer's weights lie on a grid over the whole photograph. Its largest glows fully."""
    small = _fitted(photo, _SIZE).convert("L")
    height, panels = -(-small.height // _SHARPNESS), []
    for number, weights in enumerate(layers):
        square = weights.reshape(isqrt(weights.size), -1)
        relative = Image.fromarray(square / max(square.max(), 1e-9))
        light = np.asarray(relative.resize(small.size, Image.Resampling.BILINEAR))[..., None]
        lit = np.asarray(small)[..., None] * _DIM * (1 - light) + _GLOW * light
        body = photo_picture(Image.fromarray(lit.astype(np.uint8)), _SIZE, height).body
        label = text(0, height + 14, f"layer {number}: {percent(float(weights.max()))}")
        panels.append(Picture(body + label, _SIZE, height + 18))
    return titled(title, arrange(panels, _COLUMNS, 5))


def _fitted(photo: Image.Image, size: int) -> Image.Image:
    width, height = (max(1, _SHARPNESS * size * side // max(photo.size)) for side in photo.size)
    return photo.resize((width, height))


def _lines(words: str, width: int, most: int) -> list[str]:
    return textwrap.wrap(printable(words), width, max_lines=most, placeholder="…")
