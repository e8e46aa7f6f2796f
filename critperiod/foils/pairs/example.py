"""Made-up pairs and their drawn pictures, which Your foils shows until a visitor uploads some."""

import io
import json
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from PIL import Image, ImageDraw

from critperiod.foils.pairs.images import ImageFiles

_COUNT = 60
_PAINTS = {
    "red": "#d9382f",
    "blue": "#2f6fd9",
    "green": "#2e9e4f",
    "yellow": "#f5cd21",
    "purple": "#8a45c4",
    "pink": "#f58fbb",
}
_SKIES = ("#d5e9f7", "#f7e8d5", "#e6e3f5", "#dcf0ec")
_GROUNDS = ("#cdbb98", "#b7bec7", "#dcd0ae")
_DARK, _LIGHT = "#3b3430", "#ffffff"
_SIZE = 480, 346  # pixels
_OVERSAMPLING = 2  # Pillow draws jagged edges, which shrinking smooths
# Each thing's parts: Pillow's method, its points in a square of side 100, and a fixed color if any.
_THINGS: dict[str, list[tuple[str, tuple[int, ...], str]]] = {
    "house": [
        ("rectangle", (15, 48, 85, 100), ""),
        ("polygon", (3, 50, 50, 8, 97, 50), ""),
        ("rectangle", (26, 66, 46, 100), _DARK),
        ("rectangle", (57, 60, 75, 78), _LIGHT),
    ],
    "car": [
        ("rectangle", (0, 64, 100, 88), ""),
        ("polygon", (16, 65, 30, 40, 68, 40, 84, 65), ""),
        ("polygon", (27, 62, 35, 46, 64, 46, 73, 62), _LIGHT),
        ("ellipse", (12, 76, 36, 100), _DARK),
        ("ellipse", (64, 76, 88, 100), _DARK),
    ],
    "balloon": [
        ("rectangle", (49, 66, 51, 100), _DARK),
        ("ellipse", (20, -8, 80, 62), ""),
        ("polygon", (50, 56, 43, 69, 57, 69), ""),
        ("ellipse", (32, 5, 42, 21), _LIGHT),
    ],
    "boat": [
        ("rectangle", (48, 4, 51, 80), _DARK),
        ("polygon", (0, 76, 100, 76, 82, 100, 18, 100), ""),
        ("polygon", (54, 6, 54, 70, 94, 70), ""),
        ("polygon", (45, 20, 45, 70, 12, 70), ""),
    ],
    "flag": [
        ("rectangle", (14, 0, 19, 100), _DARK),
        ("polygon", (19, 3, 94, 3, 78, 27, 94, 51, 19, 51), ""),
    ],
}
# The planted faults, by the pair's id. The text checks find the first three kinds.
_LONGER = (3, 10, 16, 24, 31, 37, 45, 52, 58)
_EQUAL = 7
_REPEATED = 20
_SCRAMBLED = (5, 41)  # for a language model to find
_WRONG_PICTURE = (2, 33)  # for a model that sees
_ALSO_TRUE = (1, 27)  # for the eye alone


class _Thing(NamedTuple):
    color: str
    name: str

    def __str__(self) -> str:
        return f"a {self.color} {self.name}"


def example_file() -> bytes:
    """Returns color swaps with planted faults, in SugarCrepe's layout."""
    pairs = []
    for index, (left, right) in enumerate(_scenes()):
        caption = f"{left} and {right}"
        foil = "{} and {}".format(*_with_colors_swapped(left, right))
        if index in _LONGER:
            foil += " on a sunny day" if index % 2 else " far away"
        elif index == _EQUAL:
            foil = caption
        elif index in _SCRAMBLED:
            foil = f"{left.name} a {right.color} a and {right.name} {left.color}"
        elif index in _ALSO_TRUE:
            foil = f"{right} and {left}"
        pairs.append({"filename": f"{index}.png", "caption": caption, "negative_caption": foil})
    pairs[_REPEATED] = pairs[0]
    return json.dumps(dict(enumerate(pairs)), indent=4).encode()


def example_images() -> ImageFiles:
    """Returns the pictures that `example_file` names."""
    return ImageFiles(_picture_files())


def _scenes() -> list[tuple[_Thing, _Thing]]:
    dice = Random("example")
    scenes = []
    for _ in range(_COUNT):
        colors, names = dice.sample(list(_PAINTS), 2), dice.sample(list(_THINGS), 2)
        left, right = map(_Thing, colors, names)
        scenes.append((left, right))
    return scenes


def _with_colors_swapped(left: _Thing, right: _Thing) -> tuple[_Thing, _Thing]:
    return left._replace(color=right.color), right._replace(color=left.color)


def _picture_files() -> Iterator[tuple[str, bytes]]:
    for index, things in enumerate(_scenes()):
        drawn = _with_colors_swapped(*things) if index in _WRONG_PICTURE else things
        _draw(drawn, Random(index)).save(file := io.BytesIO(), "PNG", compress_level=1)
        yield f"{index}.png", file.getvalue()


def _draw(things: tuple[_Thing, _Thing], dice: Random) -> Image.Image:
    """Draws two things side by side, on the ground under a plain sky."""
    width, height = (side * _OVERSAMPLING for side in _SIZE)
    image = Image.new("RGB", (width, height), dice.choice(_SKIES))
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, height * dice.uniform(0.62, 0.74), width, height), dice.choice(_GROUNDS))
    for thing, middle in zip(things, (0.27, 0.73), strict=True):
        side = width * dice.uniform(0.34, 0.42)
        corner = width * middle - side / 2, height * dice.uniform(0.8, 0.9) - side
        for method, points, color in _THINGS[thing.name]:
            placed = [corner[place % 2] + side * value / 100 for place, value in enumerate(points)]
            getattr(pen, method)(placed, color or _PAINTS[thing.color])
    return image.reduce(_OVERSAMPLING)
