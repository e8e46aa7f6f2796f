"""The lesson's opening: the puzzle, how a model answers it, and how a model practices."""

import numpy as np
import pandas as pd

from critperiod import probe
from critperiod.analysis.curves import by_seed
from critperiod.analysis.notation import decimal, percent
from critperiod.analysis.scores import score_table
from critperiod.charts.scenes import covered_picture, scene_picture
from critperiod.curriculum import BatchId, batch
from critperiod.findings.provenance import provenance, sourced
from critperiod.lesson.drawing import GUESSING
from critperiod.lesson.pictures import (
    EXAMPLES_CAPTION,
    describe_scene,
    example_panels,
    picture_svg,
    scores_panel,
    solved_puzzle_svg,
)
from critperiod.lesson.slide import Choice, Quiz, Screen, Slide, paragraphs
from critperiod.lesson.twins import Twins, shipped_study
from critperiod.tables.writing import to_csv
from critperiod.world.groups import shown_groups
from critperiod.world.language import truth


def puzzle() -> Slide:
    """Returns the slide that defines a critical period, and has the student solve a puzzle."""
    groups = Twins("paper").puzzle()
    captions = dict(zip("ab", groups.captions(0), strict=True))
    questions = []
    for name, scene in zip(captions, (groups.a[0], groups.b[0]), strict=True):
        choices = {}
        # Reversed, or the first choice under the first picture would be the right one.
        for key, caption in reversed(captions.items()):
            reason = truth(caption, scene).reason
            why_not = f"In this picture {reason}." if reason else ""
            choices[key] = Choice(" ".join(caption), why_not)
        title = f"Picture {name.upper()}"
        picture = picture_svg(scene_picture(scene, 260), f"{title}: {describe_scene(scene)}")
        covered = picture_svg(covered_picture(260), f"{title}, covered")
        questions.append(Quiz(name, title, choices, name, picture, covered))
    ask = paragraphs(
        "A kitten whose eye is covered for its first months still sees poorly with it after years "
        "of use. That is a *critical period*: an early difference leaves **a gap that more of the "
        "same training does not close**.",
        "Do machines have them too? We test a tiny *model*, a program that learns from examples, "
        "on puzzles like this one. It *passes* if it gets both pictures right.",
        "**Which caption belongs to each picture?** Choose, then press Reveal or the → key.",
    )
    tell = paragraphs(
        "Each caption is true of one picture. For the other it is a *foil*: a false caption made "
        "from the true one.",
        "This puzzle is a *color swap*. Both captions have the very same words, so only looking "
        "can solve it.",
    )
    return Slide(Screen(ask), questions, Screen(tell, solved_puzzle_svg(groups)))


def scoring() -> Slide:
    """Returns the slide on how a model's four scores pass or fail a puzzle."""
    study = shipped_study("paper")
    step = study.spec.steps
    groups = shown_groups(study.spec, "held-out", "color")
    failing = probe.lab.Lab(study, "late", 0, step).scores()
    passing = probe.lab.Lab(study, "early", 0, step).scores()
    index = _clearest_puzzle(failing, passing)
    models = {"Model 1": failing[index], "Model 2": passing[index]}

    def panels(marks_picks: bool) -> str:
        return "".join(
            scores_panel(name, groups, index, scores, marks_picks)
            for name, scores in models.items()
        )

    ask = paragraphs(
        "A model gives a number for how well each caption fits each picture. Along each row, the "
        "picture *picks* the caption with the higher number.",
        "The model passes the puzzle if both pictures pick their true caption.",
    )
    foil, true = map(decimal, failing[index, 1])
    choices = {
        "1": Choice("Model 1", f"For picture B, the foil's {foil} beats the true {true}."),
        "2": Choice("Model 2"),
    }
    untrained = by_seed(Twins("paper").values, "early", 0).mean()
    tell = paragraphs(
        "Model 1 picks the same caption for both pictures, so one pick must be wrong.",
        f"Tossing a coin for each picture would pass **{percent(GUESSING)}** of puzzles. A model "
        "that ignores the pictures does **worse than guessing**, as it always picks one caption "
        f"twice. Untrained models pass {percent(untrained)}.",
    )
    rows = pd.concat(
        score_table(scores[None]).assign(model=name, number=index)
        for name, scores in models.items()
    )
    source = provenance(study, [0], step, split="held-out", foil="color")
    return Slide(
        Screen(ask, panels(marks_picks=False), "Real numbers of two trained models."),
        [Quiz("scoring", "Which model passes?", choices, "2")],
        Screen(
            tell, panels(marks_picks=True), source, to_csv(sourced(rows, study, seed=0, step=step))
        ),
    )


def _clearest_puzzle(failing: np.ndarray, passing: np.ndarray) -> int:
    """Returns the group where most plainly `failing` picks caption a twice, and `passing` passes.

    Both are scores by group, picture and caption.
    """
    leads = [
        failing[:, 0, 0] - failing[:, 0, 1],
        failing[:, 1, 0] - failing[:, 1, 1],
        passing[:, 0, 0] - passing[:, 0, 1],
        passing[:, 1, 1] - passing[:, 1, 0],
    ]
    # A student must compare the failing model's numbers, which is easier without a minus.
    is_positive = (failing > 0).all((1, 2))
    return int(np.where(is_positive, np.min(leads, axis=0), 0).argmax())


def practice() -> Slide:
    """Returns the slide on relational and control training."""
    spec = shipped_study("paper").spec
    relational, control = (batch(spec, 0, BatchId(kind, 0)) for kind in ("relational", "control"))
    truths = [truth(control.captions(n)[0], control.a[n]) for n in range(len(control))]
    misleading = [each.spatial for each in truths].index(False)
    examples = relational.take([0]), control.take([misleading])
    unnamed, named = (
        example_panels(dict(zip(titles, examples, strict=True)))
        for titles in (("Example 1", "Example 2"), ("Relational", "Control"))
    )
    ask = paragraphs(
        "In each step of practice, a model sees a handful of pictures, and is nudged to prefer "
        "each one's caption to its foil.",
        "**Relational** captions always name the left or upper object first, so they are true. "
        "**Control** captions get the colors right, but name the objects in random order. So half "
        "of them are wrong about which is where.",
    )
    why_not = f"“{' '.join(relational.captions(0)[0])}” is true of its picture."
    choices = {"relational": Choice("Example 1", why_not), "control": Choice("Example 2")}
    tell = paragraphs(
        f"In that picture, {truths[misleading].reason}. Only a control caption can be wrong in "
        "this way.",
        f"We test on *held-out* puzzles. Each has an object, such as a {spec.world.held_out[0]}, "
        "that relational practice never shows, so remembering that practice is not enough.",
    )
    return Slide(
        Screen(ask, unnamed, EXAMPLES_CAPTION),
        [Quiz("practice", "Which must be from control practice?", choices, "control")],
        Screen(tell, named, f"Study “paper”, seed 0. {EXAMPLES_CAPTION}"),
    )
