"""Scenes as drawings for people, and as the pixels that a model sees."""

import base64
import io
from collections.abc import Collection, Mapping, Sequence

from PIL import Image

from critperiod.charts.picture import SMALLEST, Picture, text
from critperiod.spec.view import CLEAR, View
from critperiod.spec.vocabulary import GRID
from critperiod.world.groups import Groups
from critperiod.world.language import Caption, truth
from critperiod.world.render import Pixels, render
from critperiod.world.scenes import POSES, Scene, Thing

# Brighter than the model's inks: pure blue and purple vanish on a projector's black.
PAINTS = {
    "red": "#ff4d4d",
    "green": "#35d04f",
    "blue": "#4285ff",
    "yellow": "#ffe033",
    "purple": "#c263ff",
    "cyan": "#3ce8e8",
}
OUTLINES = {  # SVG paths, each from -3 to 3 on both axes
    "circle": "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
    "square": "M-3-3h6v6h-6z",
    "triangle": "M0-3l3 6h-6z",
    "cross": "M-1-3h2v2h2v2h-2v2h-2v-2h-2v-2h2z",
}
_FAINT = 'opacity=".7"'
_FRAME = 'stroke="#848a96" stroke-width="1"'


def scene_picture(scene: Scene, size: float = 120, view: View = CLEAR) -> Picture:
    """Draws a scene's objects as sharp outlines on its grid, in gray if `view` hides color."""
    cell_size = size / GRID
    lines = "".join(
        f"M{i * cell_size:g} 0v{size:g}M0 {i * cell_size:g}h{size:g}" for i in range(1, GRID)
    )
    body = f'<rect width="{size:g}" height="{size:g}" rx="3" fill="#14161c" {_FRAME}/>'
    body += f'<path d="{lines}" stroke="#343945"/>'
    for thing in scene:
        scale, right, down = POSES[thing.pose]
        x, y = (thing.column + 0.5 + right) * cell_size, (thing.row + 0.5 + down) * cell_size
        paint = PAINTS[thing.color] if view.shows_color else "#e6e6e6"
        body += thing_svg(thing, x, y, scale * cell_size, paint)
    return Picture(body, size, size)


def thing_svg(thing: Thing, x: float, y: float, size: float, paint: str) -> str:
    """Returns an object's outline as an SVG path, with its middle at (x, y)."""
    return (
        f'<path d="{OUTLINES[thing.shape]}" fill="{paint}" '
        f'transform="translate({x:g} {y:g}) scale({size / 6:g})"><title>{thing.name}</title></path>'
    )


def covered_picture(size: float = 120) -> Picture:
    """Draws a question mark in place of a scene that must not be seen."""
    body = f'<rect width="{size:g}" height="{size:g}" rx="3" fill="#343945" {_FRAME}/>'
    body += text(size / 2, size * 0.64, "?", size * 0.4, 'text-anchor="middle" fill="#e6e6e6"')
    return Picture(body, size, size)


def pixel_picture(image: Pixels, size: float = 120) -> Picture:
    """Draws the pixels that a model sees, enlarged first so that no viewer smooths them away."""
    file = io.BytesIO()
    Image.fromarray(image.repeat(8, 0).repeat(8, 1)).save(file, "PNG")
    source = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    square = f'width="{size:g}" height="{size:g}"'
    body = f'<image href="{source}" {square}/><rect {square} fill="none" {_FRAME}/>'
    return Picture(body, size, size)


def marked_words(caption: Caption, other: Caption, slots: Sequence[int] = range(5)) -> str:
    """Returns a caption as SVG text content, and marks the words that differ from `other`."""
    mark = '<tspan font-weight="700" text-decoration="underline">{}</tspan>'
    return " ".join(
        caption[slot] if caption[slot] == other[slot] else mark.format(caption[slot])
        for slot in slots
    )


def example_card(
    groups: Groups,
    index: int,
    held_out: Collection[str],
    lines: Mapping[str, object],
    recorded: Pixels | None = None,
) -> Picture:
    """Draws a training example: its scene, the model's pixels, and two `lines` of text by label."""
    scene = groups.a[index]
    caption, foil = groups.captions(index)
    # Only a recording can show what a user's function made of the pixels.
    pixels = recorded if groups.view.deficit else render(groups.a.take([index]), groups.view)[0]
    model_view = covered_picture() if pixels is None else pixel_picture(pixels)
    body = scene_picture(scene, 120, groups.view).at(1, 1) + model_view.at(129, 1)
    if "foil" in lines:
        lines = {"caption": marked_words(caption, foil), "foil": marked_words(foil, caption)}
    for y, (label, words) in zip((140, 158), lines.items(), strict=False):
        body += text(0, y, label, SMALLEST, _FAINT)
        body += f'<text x="48" y="{y}" font-size="{SMALLEST}">{words}</text>'
    remarks = []
    if "asked" not in lines and not truth(caption, scene).spatial:
        remarks.append("⇄ named in the wrong order, on purpose")
    if held_out_names := [thing.name for thing in scene if thing.name in held_out]:
        remarks.append(f"★ also in tests: {', '.join(held_out_names)}")
    for y, remark in zip((176, 192), remarks, strict=False):
        body += text(0, y, remark, SMALLEST, 'font-weight="700"')
    titles = text(1, 11, "the scene", SMALLEST, _FAINT)
    titles += text(129, 11, "what the model sees", SMALLEST, _FAINT)
    question_width = 310 if len(scene) == 2 else 380  # one through a relation is longer
    card = Picture(body, question_width if "asked" in lines else 266, 180)
    return Picture(titles + card.at(0, 16), card.width, card.height + 16 * max(1, len(remarks)))
