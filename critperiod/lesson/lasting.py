"""Three gaps that stay: two critical periods and a look-alike."""

import pandas as pd

from critperiod.analysis.curves import BAND, by_seed
from critperiod.analysis.notation import percent
from critperiod.charts.style import ACCENT
from critperiod.curriculum import BatchId, batch, learning_rate
from critperiod.findings.provenance import provenance
from critperiod.lesson.drawing import LineStyle, in_points, line_chart
from critperiod.lesson.pictures import EXAMPLES_CAPTION, example_panels
from critperiod.lesson.slide import Choice, Quiz, Screen, Slide, paragraphs
from critperiod.lesson.twins import (
    COLOR_STYLES,
    ORDER_STYLES,
    THERAPY_STYLE,
    Twins,
    answer_screen,
    question_screen,
)


def gray() -> Slide:
    """Returns the slide on which a first block in gray leaves a critical period."""
    color, shape = Twins("deprivation"), Twins("deprivation", "shape")
    spec = color.study.spec
    gray_steps = color.sections("blocks")[0].end
    ask = paragraphs(
        "Now new twins, with one block in color and one in gray, our kitten's eye patch. "
        f"*Color-first* begins in color. *Gray-first* begins with {gray_steps} steps in gray, "
        f"then has {spec.steps - gray_steps:,} in color. A long *extension* of the tail "
        "gives it time to catch up.",
        "A *cue* is something in a picture that can give the answer away. Here every foil swaps "
        "the two whole objects, so there are two cues: color and shape.",
    )
    streams = {"Color: either cue works": "color", "Gray: only shape works": "grayscale"}
    examples = {
        title: batch(spec, 0, BatchId(name, 0)).take([0]) for title, name in streams.items()
    }
    choices = {
        "yes": Choice("Yes", "Seeing colors is not enough to learn to use them."),
        "no": Choice("No"),
    }
    tell = paragraphs(
        f"Color-first dips in its gray block, but ends at "
        f"**{color.passed('early', 'extension')}**. Gray-first stays flat, at "
        f"**{color.passed('late', 'extension')}**. More of the same training does not close this "
        "gap, so **this is a critical period**.",
        "Each twin mostly sticks to the cue that it used first. Gray-first ignores color, so it "
        "does worse than guessing. Where the shapes are swapped instead, it leads: "
        f"{shape.passed('late', 'extension')} against {shape.passed('early', 'extension')}.",
    )
    right = "no" if color.leader("extension") == "early" else "yes"
    charts = [
        twins.training_chart(COLOR_STYLES, "extension", title=f"{twins.foil.title()} swaps passed")
        for twins in (color, shape)
    ]
    return Slide(
        Screen(ask, example_panels(examples), EXAMPLES_CAPTION),
        [Quiz("gray", "Does Gray-first catch up on color swaps?", choices, right)],
        answer_screen(tell, *charts),
    )


def therapy() -> Slide:
    """Returns the slide on which therapy cures that critical period."""
    twins = Twins("deprivation")
    shape = Twins("deprivation", "shape")
    strict = Twins("deprivation", metric="group")
    both = Twins("deprivation-both")  # whose practice demands both cues
    ask = paragraphs(
        "Gray-first has a critical period for color. Can **different** training close the gap? "
        "(Color-first dips in block 2 only because that is its turn in gray.)",
        "Gray-first passes its practice by shape alone, so for it color is *a cue that is never "
        "needed*. After the tail we give a copy of it *therapy*: practice that demands the missing "
        "skill. Here that means color swaps.",
    )
    choices = {
        "yes": Choice("Yes"),
        "no": Choice("No", "It had not lost the ability. It had lacked a reason."),
    }
    treated = by_seed(
        twins.values, "therapy", twins.sections("extension", "therapy")[-2].end
    ).mean()
    tell = paragraphs(
        f"Therapy lifts it to **{percent(treated)}**. Back in ordinary practice it slips to "
        f"**{twins.passed('therapy', 'extension')}**, against {twins.passed('late', 'extension')} "
        "with no therapy. Most of the gap is gone, so this critical period is *curable*.",
        "The cure has a price: Gray-first now passes only "
        f"{shape.passed('therapy', 'extension')} of shape swaps, where it had "
        f"{shape.passed('late', 'extension')}.",
        "The gap can also be prevented. Other twins had color swaps and shape swaps in all their "
        f"color practice, and there Gray-first caught up: {both.passed('late', 'extension')} "
        f"against {both.passed('early', 'extension')}.",
    )
    right = "yes" if twins.lead("extension", ("therapy", "late")).clearly_above else "no"
    figure = twins.training_chart(COLOR_STYLES | {"therapy": THERAPY_STYLE}, "extension")
    note = (
        f"The other twins: {provenance(both.study)} In a harder test, where each caption must also "
        f"pick its picture, the treated twin ends at {strict.passed('therapy', 'extension')}."
    )
    return Slide(
        question_screen(ask, twins, twins.training_chart(COLOR_STYLES, "extension")),
        [Quiz("therapy", "Can Gray-first still learn color?", choices, right)],
        answer_screen(tell, figure, note=note),
    )


def rate() -> Slide:
    """Returns the slide on which a decaying learning rate keeps a gap open."""
    steady, decaying = Twins("paper"), Twins("paper-cosine")
    spec = decaying.study.spec
    rates = pd.Series(
        learning_rate(spec, step, phase) / spec.training.rate
        for phase, start, end in spec.scheduled("late")
        for step in range(start, end)
    )
    # The rate is known exactly, so its band has no width.
    curve = pd.DataFrame({"step": rates.index} | dict.fromkeys(BAND, rates))[::10]
    curves = {LineStyle("Decaying rate", ACCENT): curve}
    figure = line_chart(
        "Learning rate, as a share of the first", curves, decaying.sections("tail"), guessing=False
    )
    ask = paragraphs(
        "Is every gap that stays a critical period? To see, we go back to Early and Late, and our "
        "first experiment, where the tail closed the gap.",
        "The *learning rate* is the size of the nudge in each step. There it was steady. People "
        "who train models often let it *decay*: shrink toward zero. We do that now, and change "
        "nothing else.",
    )
    choices = {
        "early": Choice("Early", "Its skill is knocked down as before, and now recovers less."),
        "late": Choice("Late"),
        "neither": Choice("Neither", "They drew level at a steady rate, but not at this one."),
    }
    tell = paragraphs(
        f"Late passes **{decaying.passed('late', 'tail')}** and Early "
        f"**{decaying.passed('early', 'tail')}**. The gap outlasts the tail, whose nudges are on "
        f"average only {percent(rates[decaying.readings['blocks'] :].mean())} of the first ones.",
        "That does not show a critical period. The twins did not get more of the same training: "
        "their training had almost stopped. Our third look-alike is *a decaying rate*.",
    )
    prompt = "Who is clearly ahead after the tail?"
    charts = [
        steady.training_chart(ORDER_STYLES, "tail", title="Passed, at a steady rate"),
        decaying.training_chart(ORDER_STYLES, "tail", title="Passed, at a decaying rate"),
    ]
    return Slide(
        Screen(ask, figure, "Both twins have the same rate."),
        [Quiz("rate", prompt, choices, decaying.leader("tail"))],
        answer_screen(tell, *charts),
    )


def window() -> Slide:
    """Returns the slide on which a built-in window makes a critical period resist therapy."""
    twins = Twins("closed-window")
    ask = paragraphs(
        "Therapy cured our first critical period. Can it cure them all? We take new Color-first "
        "and Gray-first twins, and build in a window for learning that closes.",
        "During block 1 we weaken their connections from the pixels at every step, so the unused "
        "ones wither. Then we freeze those connections for good. The rest of each model goes on "
        "learning at a steady rate. After the blocks, both get therapy.",
    )
    choices = {
        "yes": Choice("Yes", "Frozen connections cannot regrow."),
        "no": Choice("No"),
    }
    colors = twins.study.colors
    last = colors[(colors["arm"] == "late") & (colors["step"] == twins.readings["extension"])]
    by_color_pair = last["text"].groupby(last["color"] + " and " + last["other"]).mean()
    readings = ("blocks", "therapy", "extension")
    before, halfway, end = (in_points(twins.lead(reading).delta) for reading in readings)
    tell = paragraphs(
        f"**Therapy helps at first:** Gray-first rises from {twins.passed('late', 'blocks')} to "
        f"{twins.passed('late', 'therapy')}. But Color-first rises too, so the gap only goes from "
        f"{before} to {halfway} percentage points.",
        f"**Then it stalls:** after as much therapy again, the gap is still {end}. The stall is "
        "what counts. If a large gap stalls, the critical period *resists therapy*, however much "
        "therapy helped before.",
        f"Gray-first still confuses equally bright colors, like {by_color_pair.idxmin()}, but "
        "leads on shapes.",
        "**We built this window in**, by weakening and then freezing connections.",
    )
    dips = "The end of each phase is scored on more puzzles, hence the two small dips."
    right = "no" if twins.leader("extension") == "early" else "yes"
    return Slide(
        question_screen(
            ask, twins, twins.training_chart(COLOR_STYLES, "extension", curves_until="blocks")
        ),
        [Quiz("window", "With therapy, does Gray-first catch up?", choices, right)],
        answer_screen(tell, twins.training_chart(COLOR_STYLES, "extension"), note=dips),
    )
