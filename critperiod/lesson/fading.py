"""Two gaps that go away with more practice: recency, and a head start."""

import math
from dataclasses import replace

import pandas as pd

from critperiod import probe
from critperiod.analysis.inside import last_layer
from critperiod.analysis.notation import percent
from critperiod.lesson.drawing import (
    GUESSING,
    PASSED_TITLE,
    AxisSection,
    bar_chart,
    line_chart,
    table,
)
from critperiod.lesson.pictures import scores_panel, solved_puzzle_svg
from critperiod.lesson.slide import Choice, FilmFrame, Quiz, Screen, Slide, paragraphs
from critperiod.lesson.twins import (
    ORDER_STYLES,
    PAIR,
    SlideFigure,
    Twins,
    answer_screen,
    question_screen,
)
from critperiod.store.study import Checkpoint

FILMED_STEPS = 50  # steps of the control block that the slow motion shows


def blocks() -> Slide:
    """Returns the slide on which Late leads after the two blocks."""
    twins = Twins("paper")
    count = len(twins.study.seeds)
    ask = paragraphs(
        "A model learns from practice, in small *steps*. In *relational* practice, captions name "
        "the left or upper object first, as our puzzles do. In *control* practice, they name the "
        "objects in random order.",
        "Take *twins*: two copies of one untrained model. Both get the very same examples, in two "
        "*blocks*. Only the order differs: *Early* has the relational block first, and *Late* has "
        "it second.",
    )
    headings = ["Twin"]
    for number, block in enumerate(twins.sections("blocks"), 1):
        headings.append(f"Block {number}: {block.end - block.start}\N{NO-BREAK SPACE}steps")
    orders = []
    for arm, style in ORDER_STYLES.items():
        names = [phase.name for phase in twins.study.spec.arms[arm].phases[:2]]
        orders.append([style.name, *map(_block_html, names)])
    choices = {
        "early": Choice("Early", "Early learned the skill first, but did not keep it."),
        "late": Choice("Late"),
        "neither": Choice("Neither", "The examples were the same, yet their order mattered."),
    }
    tell = paragraphs(
        f"Late passes **{twins.passed('late', 'blocks')}**, and Early only "
        f"**{twins.passed('early', 'blocks')}**. Guessing would pass {percent(GUESSING)}, but "
        "Early mostly chooses one caption for both pictures.",
        f"One pair could be luck, so each bar is the mean of {count} pairs. Each pair has its own "
        "*seed*, a number that fixes its random start. A lead is *clear* if it is too large to be "
        "the luck of the seeds.",
        "It is tempting to stop here, and announce that **late is better**.",
    )
    # Bars, since the curves would answer the next part's question.
    figure = bar_chart(
        f"{PASSED_TITLE} after both blocks",
        [(style, *twins.mean_and_interval(arm, "blocks")) for arm, style in ORDER_STYLES.items()],
    )
    prompt = "Who passes more puzzles after both blocks?"
    return Slide(
        Screen(ask, table(headings, orders, "orders")),
        [Quiz("blocks", prompt, choices, twins.leader("blocks"))],
        answer_screen(tell, SlideFigure(figure, twins.curves(PAIR, [twins.readings["blocks"]]))),
    )


def _block_html(name: str) -> str:
    meaning = {"relational": "captions in order", "control": "objects in shuffled order"}[name]
    return f'<b class="{name}">{name} <small>{meaning}</small></b>'


def collapse() -> Slide:
    """Returns the slide that films how quickly Early's score falls in its control block."""
    twins = Twins("paper-film")
    study = twins.study
    seed = study.seeds[0]
    groups = twins.puzzle()
    _, start, end = twins.sections("blocks")[1]
    curve = twins.curves(["early"], range(start, start + FILMED_STEPS + 1))
    means = curve.set_index("step")["mean"]
    half_life = int((means < means[start] / 2).idxmax()) - start
    checkpoints = [Checkpoint("early", seed, step) for step in means.index]
    stack = probe.checkpoints.load_stack(study, checkpoints)
    scores = dict(zip(means.index, probe.scoring.run_frames(stack, groups).scores, strict=True))

    def frame_html(step: int, shown_curve: pd.DataFrame, axis_end: int) -> str:
        section = AxisSection("control practice", start, axis_end)
        curves = {ORDER_STYLES["early"]: shown_curve}
        chart = line_chart(PASSED_TITLE, curves, [section], marked_step=step)
        return chart + scores_panel("One such twin, on one puzzle", groups, 0, scores[step])

    ask = paragraphs(
        f"We filmed the first experiment on {len(study.seeds)} new seeds. After its relational "
        f"block, Early passes {percent(means[start])}. Now come {end - start} steps of control "
        "practice."
    )
    choices = {
        "10": Choice("About 10"),
        "50": Choice("About 50", "By then the fall is long over."),
        "200": Choice("About 200", "Building the score was slow, but losing it is not."),
    }
    right = min(choices, key=lambda steps: abs(math.log(int(steps) / half_life)))
    probes = last_layer(study.probes).groupby(["arm", "step"])["refit"].mean()
    tell = paragraphs(
        f"After **{half_life} steps** it passes {percent(means[start + half_life])}. Why? Early "
        "relied on the left or upper object being named first. Control captions break that rule "
        "half the time, and the quickest way to avoid big mistakes is to give all captions nearly "
        "the same number.",
        "Much of the skill is only *hidden*. A small helper program, trained to read what goes on "
        f"inside Early after the block, passes {percent(probes['early', end])}. Reading an "
        f"untrained model, it passes {percent(probes['early', 0])}.",
    )
    frames = [
        FilmFrame(
            step, f"Step {step}: {percent(mean)}", frame_html(step, curve, start + FILMED_STEPS)
        )
        for step, mean in zip(curve["step"], curve["mean"], strict=True)
    ]
    # The question shows the whole block, since the film's short axis would give the answer away.
    first_frame = SlideFigure(frame_html(start, curve[:1], end), curve)
    answer = answer_screen(
        tell, SlideFigure("", curve), note=f"The one twin is Early of seed {seed}."
    )
    return Slide(
        question_screen(ask, twins, first_frame),
        [
            Quiz(
                "collapse",
                "How many steps until Early has lost over half of its score?",
                choices,
                right,
            )
        ],
        replace(answer, frames=frames),
    )


def tail() -> Slide:
    """Returns the slide on which the same tail closes the gap: recency."""
    twins = Twins("paper")
    tail_steps = twins.readings["tail"] - twins.readings["blocks"]
    ask = paragraphs(
        "Was that a fair test? Late had only just practiced what we tested, and Early had not.",
        f"So now both twins get the same *tail*: {tail_steps} more steps, on a mix of both "
        "kinds of practice.",
        "Each line is a mean over the seeds, and its band shows how uncertain that is.",
    )
    choices = {
        "early": Choice("Early", "Early recovers, but learning first gives it no clear edge."),
        "late": Choice("Late", "Late's lead is gone once both have just practiced."),
        "neither": Choice("Neither"),
    }
    tell = paragraphs(
        f"Early passes **{twins.passed('early', 'tail')}** and Late "
        f"**{twins.passed('late', 'tail')}**.",
        "The big gap only showed who had relational practice last. That is *recency*: a "
        "look-alike of a critical period, which more practice removes.",
    )
    return Slide(
        question_screen(
            ask, twins, twins.training_chart(ORDER_STYLES, "tail", curves_until="blocks")
        ),
        [Quiz("tail", "Who is clearly ahead after the tail?", choices, twins.leader("tail"))],
        answer_screen(tell, twins.training_chart(ORDER_STYLES, "tail")),
    )


def shortcut() -> Slide:
    """Returns the slide on which Late turns out to have ignored the shapes."""
    color, shape = Twins("paper"), Twins("paper", "shape")
    ask = paragraphs(
        f"After the blocks, Late passes {color.passed('late', 'blocks')} of our puzzles, which are "
        "all color swaps.",
        "In a *shape swap*, the colors stay where they are and the two shapes change places.",
    )
    choices = {
        "yes": Choice("Yes", "Relational practice only swaps colors, so it needs no shapes."),
        "no": Choice("No"),
    }
    longer = shape.readings["extension"] - shape.readings["tail"]
    tell = paragraphs(
        f"It passes **{shape.passed('late', 'blocks')}**. It had found a *shortcut*: check which "
        "color is where, and ignore the shapes.",
        f"Shapes come later. After an extension of {longer} more steps of the mix, "
        f"it passes {shape.passed('late', 'extension')}. Why? The random order of control "
        "captions defeats the shortcut. Only tying each color to its shape gets them right.",
    )
    bars = []
    numbers = []
    for reading in ("blocks", "extension"):
        for twins in (color, shape):
            name = f"{twins.foil.title()} swaps, after the {reading}"
            style = ORDER_STYLES["late"]._replace(name=name)
            bars.append((style, *twins.mean_and_interval("late", reading)))
            numbers.append(twins.curves(["late"], [twins.readings[reading]]))
    figure = SlideFigure(bar_chart("Puzzles that Late passes", bars), pd.concat(numbers))
    right = "yes" if shape.mean_and_interval("late", "blocks")[0] > 0.5 else "no"
    return Slide(
        Screen(ask, solved_puzzle_svg(shape.puzzle()), "A held-out shape swap."),
        [Quiz("shortcut", "Does Late pass most shape swaps too?", choices, right)],
        answer_screen(tell, figure),
    )


def three() -> Slide:
    """Returns the slide on which a third measurement shows a gap closing: a head start."""
    twins = Twins("head-start")
    ask = paragraphs(
        "We repeat the first experiment with shape swaps in the practice too, so that the "
        "shortcut is never enough.",
        f"This time a gap survives the tail: Early passes {twins.passed('early', 'tail')} and Late "
        f"{twins.passed('late', 'tail')}. That was our second measurement. Now comes the third.",
    )
    choices = {
        "yes": Choice("Yes", "Late was behind, but its line was still rising."),
        "no": Choice("No"),
    }
    margins = Twins("head-start", metric="margin")
    before, after = (f"{margins.lead(reading).delta:.1f}" for reading in ("tail", "extension"))
    tell = paragraphs(
        f"Early ends at **{twins.passed('early', 'extension')}** and Late at "
        f"**{twins.passed('late', 'extension')}**. Late was only delayed, and still catching up. "
        "That is a *head start*, our second look-alike: more of the same training closes the gap.",
        "Both are now near the top of this test, so we also checked how far true captions outscore "
        f"foils. That shows a head start too: Early's lead shrinks from {before} to {after}, "
        "though it is not gone yet.",
    )
    right = "yes" if twins.leader("extension") == "early" else "no"
    prompt = "Does Early still pass clearly more after the extension?"
    return Slide(
        question_screen(
            ask, twins, twins.training_chart(ORDER_STYLES, "extension", curves_until="tail")
        ),
        [Quiz("three", prompt, choices, right)],
        answer_screen(tell, twins.training_chart(ORDER_STYLES, "extension")),
    )
