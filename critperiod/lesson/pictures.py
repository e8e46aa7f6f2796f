"""The lesson's pictures of scenes and puzzles, each described for screen readers."""

from collections.abc import Mapping
from html import escape

import numpy as np

from critperiod.analysis.notation import decimal
from critperiod.charts.groups import group_picture, picks_picture
from critperiod.charts.picture import Picture, beside
from critperiod.charts.scenes import pixel_picture, scene_picture
from critperiod.lesson.drawing import panel
from critperiod.lesson.slide import paragraphs
from critperiod.world.groups import Groups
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
    description = " ".join(
        f"Picture {name} gives its true caption {decimal(row[true])}, and its foil "
        f"{decimal(row[1 - true])}."
        for true, (name, row) in enumerate(zip("AB", scores, strict=True))
    )
    return panel(title, picture_svg(picks_picture(groups, index, scores, marks_picks), description))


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
