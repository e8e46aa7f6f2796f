"""The lesson's pictures of scenes and puzzles, each described for screen readers."""

from collections.abc import Mapping
from html import escape

import numpy as np

from critperiod.analysis.notation import decimal
from critperiod.analysis.scores import NEAR_TIE
from critperiod.charts.groups import group_picture
from critperiod.charts.picture import Picture, beside
from critperiod.charts.scenes import pixel_picture, scene_picture
from critperiod.lesson.drawing import panel
from critperiod.lesson.slide import paragraphs
from critperiod.world.groups import Groups
from critperiod.world.language import Caption
from critperiod.world.render import render
from critperiod.world.scenes import Scene

EXAMPLES_CAPTION = "Each picture is drawn crisply, and as the 32 × 32 pixels that the model gets."


def picture_svg(picture: Picture, description: str) -> str:
    """Returns a picture as an SVG image, with the description that a screen reader says."""
    return picture.svg(f'class="picture" role="img" aria-label="{escape(description)}"')


def describe_scene(scene: Scene, in_color: bool = True) -> str:
    """Returns the name and place of each object, in words."""
    phrases = []
    for thing in scene:
        name = thing.name if in_color else f"gray {thing.shape}"
        phrases.append(f"{name} in row {thing.row + 1}, column {thing.column + 1}")
    return "; ".join(phrases)


def solved_puzzle_svg(groups: Groups) -> str:
    """Returns the first group's two pictures, with the true caption of each marked."""
    scenes = groups.a[0], groups.b[0]
    description = " ".join(
        f"Picture {name}: {describe_scene(scene)}. Its true caption: {' '.join(caption)}."
        for name, scene, caption in zip("AB", scenes, groups.captions(0), strict=True)
    )
    return picture_svg(group_picture(groups, 0), description)


def scores_panel(
    title: str, groups: Groups, index: int, scores: np.ndarray, marks_picks: bool = True
) -> str:
    """Returns a panel with a model's four `scores` for one group, by picture and caption."""
    captions = groups.captions(index)
    headings = ["", *map(_caption_html, captions, captions[::-1])]
    rows = ""
    for picture, scene in enumerate((groups.a[index], groups.b[index])):
        drawn = picture_svg(
            scene_picture(scene), f"Picture {'AB'[picture]}: {describe_scene(scene)}"
        )
        row = scores[picture]
        leads = row - row[::-1] if marks_picks else np.zeros(2)
        cells = "".join(_score_cell(row[n], leads[n], is_true=n == picture) for n in range(2))
        rows += f'<tr><th scope="row"><span>{"AB"[picture]}</span>{drawn}</th>{cells}</tr>'
    head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    return panel(title, f'<table class="scores"><thead><tr>{head}</tr></thead>{rows}</table>')


def _score_cell(score: float, lead: float, is_true: bool) -> str:
    """Returns a score's cell. It is marked as picked if it leads the other caption's score."""
    words, css_class = "true" if is_true else "foil", ""
    if lead > 0:
        words = f"picks {words}"
        css_class = "near-tie" if lead < NEAR_TIE else str(is_true).lower()
    return f'<td class="{css_class}"><b>{decimal(score)}</b><small>{words}</small></td>'


def _caption_html(caption: Caption, other: Caption) -> str:
    """Returns a caption in three lines, with the words that differ from `other` in bold."""
    words = [a if a == b else f"<b>{a}</b>" for a, b in zip(caption, other, strict=True)]
    return "{} {}<br> {}<br> {} {}".format(*words)


def example_panels(examples: Mapping[str, Groups]) -> str:
    """Returns a panel for each title and training example, which is a set of one group."""
    panels = ""
    for title, example in examples.items():
        caption, foil = map(" ".join, example.captions(0))
        scene, view = example.a[0], example.view
        pixels = pixel_picture(render(example.a, view)[0])
        pictures = beside(scene_picture(scene, view=view), pixels, 6)
        svg = picture_svg(pictures, describe_scene(scene, view.shows_color))
        panels += panel(title, svg + paragraphs(f"**Caption:** {caption}", f"**Foil:** {foil}"))
    return panels
