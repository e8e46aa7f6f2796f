"""2 × 2 groups in a notebook: a lab's, or one made from a caption and a foil."""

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
from critperiod.foils.families.composing import compose_group, read_caption, true_caption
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
    """A group of one's own. Get one from `compose`."""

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
    """Image A is `scene`, or else one that makes the caption true. Image B makes the foil true."""
    true, false = _read("caption", caption), _read("foil", foil)
    beside = true.relation == RELATIONS[0]
    usual = (true.color1, true.shape1, 1, 1), (true.color2, true.shape2, 2 - beside, 1 + beside)
    with about("scene"):
        return Composed(compose_group(_read_scene(usual if scene is None else scene), true, false))


def _read_scene(given: Sequence[Sequence[Any]]) -> Scene:
    every = {each: Thing(*each) for each in product(COLORS, SHAPES, range(GRID), range(GRID))}
    try:
        first, second = (every[tuple(each)] for each in given)
    except (KeyError, TypeError, ValueError):
        raise CritperiodError(
            'give two objects such as ("red", "circle", 1, 0): a color, a shape, and a row and a '
            f"column from 0 to {GRID - 1}"
        ) from None
    true_caption((first, second))  # it refuses two objects in one cell
    return first, second


def _read(name: str, text: str) -> Caption:
    with about(name):
        if not isinstance(text, str):
            raise CritperiodError(f"give text, not {text!r}")
        return read_caption(text)


def plot_group(
    labs: "Lab | Iterable[Lab]", group: int | Composed = 0, edits: Sequence[Edit] = ()
) -> Plot:
    """One group with its four scores, in a panel for each lab."""
    labs = list(labs) if isinstance(labs, Iterable) else [labs]
    if not labs or not all(isinstance(lab, probe.lab.Lab) for lab in labs):
        raise CritperiodError("labs: give a Lab, or several")
    edits = as_edits(edits)
    if isinstance(group, Composed):
        labs, source, group = [lab.on(group) for lab in labs], group.judgment, 0
    else:
        sets = dict.fromkeys(
            "composed groups"
            if lab.has_user_groups
            else f"{lab.split} groups with {lab.foil} foils"
            for lab in labs
        )
        source = f"Number {group} of the {', and of the '.join(sets)}."
    scores = np.array([lab.sweep([[], edits] if edits else [[]], [group])[:, 0] for lab in labs])
    shown = [lab.groups.take([group]) for lab in labs]
    names = [str(lab.checkpoint._replace(arm=arm_label(lab.checkpoint.arm))) for lab in labs]
    panels = [
        titled(
            name,
            group_picture(groups, 0, table[-1], table[0] if edits else None),
            arm_styles(lab.study.spec.arms)[lab.checkpoint.arm].color,
        )
        for lab, name, groups, table in zip(labs, names, shown, scores, strict=True)
    ]
    studies = ", ".join(dict.fromkeys(lab.study.name for lab in labs))
    caption = f"{source} Each image picks the caption with the higher score. Study {studies}."
    return Plot(Panels(panels, 2, gap=48), GroupScores(names, scores[:, -1]).table(), caption)
