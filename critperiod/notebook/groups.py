"""Composes and draws 2 × 2 groups for a notebook."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from critperiod import probe
from critperiod.charts.export import to_svg
from critperiod.charts.groups import group_picture
from critperiod.charts.names import arm_label
from critperiod.charts.picture import Panels, titled
from critperiod.charts.style import arm_styles
from critperiod.errors import CritperiodError, about
from critperiod.foils.families.composing import check_scene, compose_group, read_caption
from critperiod.foils.families.report import judge_group
from critperiod.foils.families.shortcuts import shortcuts_passing
from critperiod.foils.scores.reading import GroupScores
from critperiod.notebook.figures import Plot
from critperiod.probe.base_lab import as_edits
from critperiod.spec.edit import Edit
from critperiod.spec.vocabulary import COLORS, GRID, RELATIONS, SHAPES
from critperiod.world.groups import Groups
from critperiod.world.language import Caption
from critperiod.world.scenes import Scene, Thing

if TYPE_CHECKING:
    from critperiod.probe.lab import Lab


class Composed:
    """A 2 × 2 group that was made from a caption and a foil. `compose` returns one.

    A notebook displays it, and `plot_group` and `Lab` take it.

    Attributes:
        valid: Whether the foil is false where the caption is true.
        passed_without: What a model could skip and still pass the group, such as `"seeing shape"`.
        judgment: Both of those, in words.

    Example:
        >>> import critperiod as cp
        >>> cp.compose("red circle above blue square", "blue circle above red square").valid
        True
    """

    def __init__(self, groups: Groups) -> None:
        self.groups = groups
        self.valid, self.judgment = judge_group(groups)
        self.passed_without = [solver.without for solver in shortcuts_passing(groups)]

    def __repr__(self) -> str:
        caption, foil = self.groups.captions(0)
        return f"<“{caption}” against “{foil}”. {self.judgment}>"

    def _repr_svg_(self) -> str:
        return to_svg(group_picture(self.groups, 0), self.judgment)


def compose(caption: str, foil: str, scene: Sequence[Sequence[Any]] | None = None) -> Composed:
    """Makes a group of two images and two texts, and checks it for shortcuts.

    Args:
        caption: The text that is true of image A, such as `"red circle above blue square"`.
        foil: The text that should be false of image A. Image B is made so that it is true there.
        scene: The two to four objects of image A, each as a color, a shape, a row and a column.
            Rows and columns run from 0 to 3. By default, two objects that make the caption true.

    Returns:
        The group, which a notebook displays. `valid`, `passed_without` and `judgment` say how
        good a test it is.

    Raises:
        CritperiodError: If a text is no caption of our scenes, or the scene is impossible.

    Example:
        >>> import critperiod as cp
        >>> group = cp.compose("red circle above blue square", "red square above blue circle")
        >>> group.valid
        True
    """
    true_text = _parse_caption("caption", caption)
    foil_text = _parse_caption("foil", foil)
    if scene is None:
        scene = _default_scene(true_text)
    with about("scene"):
        return Composed(compose_group(_parse_scene(scene), true_text, foil_text))


def _default_scene(caption: Caption) -> Sequence[Sequence[Any]]:
    """Places a caption's objects in neighboring cells, so that the caption is true."""
    is_side_by_side = caption.relation == RELATIONS[0]
    row, column = (1, 2) if is_side_by_side else (2, 1)
    return (caption.color1, caption.shape1, 1, 1), (caption.color2, caption.shape2, row, column)


def _parse_scene(given: Sequence[Sequence[Any]]) -> Scene:
    things = {key: Thing(*key) for key in product(COLORS, SHAPES, range(GRID), range(GRID))}
    try:
        scene = tuple(things[tuple(thing)] for thing in given)
    except (KeyError, TypeError, ValueError):
        raise CritperiodError(
            'give objects such as ("red", "circle", 1, 0): a color, a shape, and a row and a '
            f"column from 0 to {GRID - 1}"
        ) from None
    check_scene(scene)
    return scene


def _parse_caption(name: str, text: str) -> Caption:
    with about(name):
        if not isinstance(text, str):
            raise CritperiodError(f"give text, not {text!r}")
        return read_caption(text)


def plot_group(
    labs: "Lab | Iterable[Lab]", group: int | Composed = 0, edits: Sequence[Edit] = ()
) -> Plot:
    """Draws one group with its four scores, in a panel for each lab.

    Args:
        labs: A `Lab`, or several to compare.
        group: The number of one of each lab's groups, or a group from `compose`.
        edits: Edits to make while the group is scored. The scores from before them are shown too.

    Returns:
        A plot that a notebook displays. Its `numbers` have a row of four scores for each lab.

    Raises:
        CritperiodError: If `labs` has no lab, there is no such group, or an edit does not fit.

    Example:
        >>> import critperiod as cp
        >>> labs = [cp.Lab("paper", arm, seed=0, step=600) for arm in ("early", "late")]
        >>> len(cp.plot_group(labs, group=3).numbers)
        2
    """
    labs = list(labs) if isinstance(labs, Iterable) else [labs]
    if not labs or not all(isinstance(lab, probe.lab.Lab) for lab in labs):
        raise CritperiodError("labs: give a Lab, or several")
    edits = as_edits(edits)
    if isinstance(group, Composed):
        labs = [lab.on(group) for lab in labs]
        source = group.judgment
        group = 0
    else:
        sets = dict.fromkeys(
            "composed puzzles"
            if lab.has_user_groups
            else f"{lab.split} puzzles with {lab.foil} foils"
            for lab in labs
        )
        source = f"Number {group} of the {', and of the '.join(sets)}."
    edit_lists = [[], edits] if edits else [[]]
    # As (lab, edit list, ...): the first are the original scores, and the last those to show.
    scores = np.array([lab.sweep(edit_lists, [group])[:, 0] for lab in labs])
    lab_groups = [lab.groups.take([group]) for lab in labs]
    names = [str(lab.checkpoint._replace(arm=arm_label(lab.checkpoint.arm))) for lab in labs]
    panels = [
        titled(
            name,
            group_picture(groups, 0, table[-1], table[0] if edits else None),
            arm_styles(lab.study.spec.arms)[lab.checkpoint.arm].color,
        )
        for lab, name, groups, table in zip(labs, names, lab_groups, scores, strict=True)
    ]
    studies = ", ".join(dict.fromkeys(f"“{lab.study.name}”" for lab in labs))
    caption = f"{source} Each picture picks the caption that scores higher. Study {studies}."
    return Plot(Panels(panels, 2, gap=48), GroupScores(names, scores[:, -1]).table(), caption)
