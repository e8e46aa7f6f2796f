"""The lesson's opening: the puzzle, how a model answers it, and how a model practices."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from critperiod import probe
from critperiod.analysis.curves import by_seed
from critperiod.analysis.notation import decimal, percent
from critperiod.analysis.scores import score_table
from critperiod.charts.groups import group_picture, picks_picture
from critperiod.charts.picture import beside
from critperiod.charts.scenes import covered_picture, pixel_picture, scene_picture
from critperiod.curriculum import BatchId, batch
from critperiod.findings.provenance import provenance, sourced
from critperiod.lesson.drawing import GUESSING, described, drawn, panel
from critperiod.lesson.slide import Choice, Quiz, Slide, Stop, words
from critperiod.lesson.twins import PAIR, Twins, shipped
from critperiod.tables.writing import to_csv
from critperiod.world.groups import Groups, shown_groups
from critperiod.world.language import truth
from critperiod.world.render import render


def puzzle() -> Slide:
    groups = Twins("paper").puzzle()
    captions = dict(zip("ab", groups.captions(0), strict=True))
    questions = []
    for name, scene in zip(captions, (groups.a[0], groups.b[0]), strict=True):
        choices = {}
        for key, caption in reversed(captions.items()):  # or the first would be the first answer
            reason = truth(caption, scene).reason
            choices[key] = Choice(" ".join(caption), reason and f"In this picture {reason}.")
        title = f"Picture {name.upper()}"
        picture = drawn(scene_picture(scene, 260), f"{title}: {described(scene)}")
        covered = drawn(covered_picture(260), f"{title}, covered")
        questions.append(Quiz(name, title, choices, name, picture, covered))
    ask = words(
        "A kitten whose eye is covered for its first months still sees poorly with it after years "
        "of use. That is a *critical period*: an early difference leaves **a gap that more of the "
        "same training does not close**.",
        "Do machines have them too? We test a tiny *model*, a program that learns from examples, "
        "on puzzles like this one.",
        "**Which caption belongs to each picture?** Choose, then press Reveal or the → key.",
    )
    tell = words(
        "Each caption is true of one picture. For the other it is a *foil*: a false caption made "
        "from the true one.",
        "This puzzle is a *color swap*. Both captions have the very same words, so whoever solves "
        "many such puzzles must be looking.",
    )
    return Slide(Stop(ask), questions, Stop(tell, solved(groups)))


def solved(groups: Groups) -> str:
    told = (
        f"Picture {name}: {described(scenes[0])}. Its true caption: {' '.join(caption)}."
        for name, scenes, caption in zip(
            "AB", (groups.a, groups.b), groups.captions(0), strict=True
        )
    )
    return drawn(group_picture(groups, 0), " ".join(told))


def scored(title: str, groups: Groups, index: int, scores: np.ndarray, marked: bool = True) -> str:
    told = (
        f"Picture {name} gives its true caption {decimal(row[true])}, and its foil "
        f"{decimal(row[1 - true])}."
        for true, (name, row) in enumerate(zip("AB", scores, strict=True))
    )
    return panel(title, drawn(picks_picture(groups, index, scores, marked), " ".join(told)))


def scoring() -> Slide:
    study = shipped("paper")
    step, groups = study.spec.steps, shown_groups(study.spec, "held-out", "color")
    first, second = (probe.lab.Lab(study, arm, 0, step).scores() for arm in PAIR[::-1])
    # The puzzle on which it is plainest that the first picks caption a twice, and
    # that the second passes. The first's numbers, which a student must compare, have no minus.
    leads = [first[:, 0, 0] - first[:, 0, 1], first[:, 1, 0] - first[:, 1, 1]]
    leads += [second[:, 0, 0] - second[:, 0, 1], second[:, 1, 1] - second[:, 1, 0]]
    index = int((np.min(leads, axis=0) * (first > 0).all((1, 2))).argmax())
    models = {"Model 1": first[index], "Model 2": second[index]}
    unmarked, marked = (
        "".join(scored(name, groups, index, scores, picks) for name, scores in models.items())
        for picks in (False, True)
    )
    ask = words(
        "A model gives every picture and caption a number. Along each row, the picture *picks* the "
        "caption with the higher number.",
        "The model *passes* the puzzle if both pictures pick their true caption.",
    )
    foil, true = map(decimal, first[index, 1])
    choices = {
        "1": Choice("Model 1", f"For picture B, the foil's {foil} beats the true {true}."),
        "2": Choice("Model 2"),
    }
    untrained = by_seed(Twins("paper").values, "early", 0).mean()
    tell = words(
        "Model 1 picks the same caption for both pictures, so one pick must be wrong.",
        f"Tossing a coin for each picture would pass **{percent(GUESSING)}** of puzzles. A model "
        "that ignores the pictures does **worse than guessing**, as it always picks one caption "
        f"twice. Untrained models pass {percent(untrained)}.",
    )
    rows = pd.concat(score_table(s[None]).assign(model=n, number=index) for n, s in models.items())
    source = provenance(study, [0], step, split="held-out", foil="color")
    return Slide(
        Stop(ask, unmarked, "Real numbers of two trained models."),
        [Quiz("scoring", "Which model passes?", choices, "2")],
        Stop(tell, marked, source, to_csv(sourced(rows, study, seed=0, step=step))),
    )


def examples(titled: Mapping[str, Groups]) -> tuple[str, str]:
    """A figure and its caption, of training examples that are each a group of one."""
    cards = ""
    for title, one in titled.items():
        caption, foil = map(" ".join, one.captions(0))
        pictures = beside(
            scene_picture(one.a[0], view=one.view), pixel_picture(render(one.a, one.view)[0]), 6
        )
        picture = drawn(pictures, described(one.a[0], one.view.shows_color))
        cards += panel(title, picture + words(f"**Caption:** {caption}", f"**Foil:** {foil}"))
    return cards, "Each picture is drawn crisply, and as the 32 × 32 pixels that the model gets."


def practice() -> Slide:
    spec = shipped("paper").spec
    relational, control = (batch(spec, 0, BatchId(kind, 0)) for kind in ("relational", "control"))
    truths = [truth(control.captions(n)[0], control.a[n]) for n in range(len(control))]
    misleading = [each.spatial for each in truths].index(False)
    figure, caption = examples(
        {"Relational": relational.take([0]), "Control": control.take([misleading])}
    )
    ask = words(
        "A model is trained by practice. It sees a picture, and is nudged to prefer the caption to "
        "the foil. One such nudge, on a handful of examples, is an *update*.",
        "We have two kinds of practice, named *relational* and *control*.",
    )
    why_not = f"“{' '.join(relational.captions(0)[0])}” is true of its picture."
    choices = {"relational": Choice("Relational", why_not), "control": Choice("Control")}
    tell = words(
        f"In the control picture, {truths[misleading].reason}. Control captions get the colors "
        "right, but name the objects in random order. Relational captions always name the left or "
        "upper one first.",
        f"We test on *held-out* puzzles. Each has an object, such as a {spec.world.held_out[0]}, "
        "that relational practice never shows, so remembering that practice is not enough.",
    )
    return Slide(
        Stop(ask, figure, caption),
        [Quiz("practice", "Whose caption is wrong about its picture?", choices, "control")],
        Stop(tell, figure, f"Study paper, seed 0. {caption}"),
    )
