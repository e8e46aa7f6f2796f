"""Two gaps that go away with more practice: recency, and a head start."""

import math
from dataclasses import replace

import pandas as pd

from critperiod import probe
from critperiod.analysis.inside import last_layer
from critperiod.analysis.notation import percent
from critperiod.lesson.basics import scored, solved
from critperiod.lesson.drawing import PASSED, Stretch, bars, lines, table
from critperiod.lesson.slide import Choice, FilmFrame, Quiz, Slide, Stop, words
from critperiod.lesson.twins import BY_ORDER, PAIR, Twins, asking, telling
from critperiod.store.study import Checkpoint

FILMED = 50  # updates of the control block that the slow motion shows


def blocks() -> Slide:
    twins = Twins("paper")
    spec, count = twins.study.spec, len(twins.study.seeds)
    ask = words(
        "Take *twins*: two copies of one untrained model. Both get the very same examples, in two "
        "*blocks*. Only the order differs: *Early* has relational practice first, and *Late* has "
        "it second.",
        f"One pair could be luck, so we trained {count}. Each has its own *seed*, a number that "
        "fixes its random start and its examples.",
    )
    heads = [
        f"Block {n}: {s.end - s.start} updates" for n, s in enumerate(twins.stretches("blocks"), 1)
    ]
    orders = [
        [look.name, *(f'<b class="{p.name}">{p.name}</b>' for p in spec.arms[arm].phases[:2])]
        for arm, look in BY_ORDER.items()
    ]
    choices = {
        "early": Choice("Early", "Early learned the skill first, but did not keep it."),
        "late": Choice("Late"),
        "neither": Choice("Neither", "The examples were the same, yet their order mattered."),
    }
    tell = words(
        f"Late passes **{twins.passed('late', 'blocks')}**, and Early only "
        f"**{twins.passed('early', 'blocks')}**, which is worse than guessing.",
        f"Each bar is the mean of {count} seeds, and its thin line shows how uncertain that is. A "
        "lead is *clear* if it is too large to be the luck of the seeds.",
        "It is tempting to stop here, and announce that **late is better**.",
    )
    # Bars, since the curves would answer the next part's question.
    figure = bars(
        f"{PASSED} after both blocks",
        [(look, *twins.band(arm, "blocks")) for arm, look in BY_ORDER.items()],
    )
    prompt = "Who passes more puzzles after both blocks?"
    return Slide(
        Stop(ask, table(["Twin", *heads], orders, "orders")),
        [Quiz("blocks", prompt, choices, twins.leader("blocks"))],
        telling(tell, (figure, twins.curves(PAIR, [twins.at["blocks"]]))),
    )


def collapse() -> Slide:
    twins = Twins("paper-film")
    study, groups, seed = twins.study, twins.puzzle(), twins.study.seeds[0]
    _, start, end = twins.stretches("blocks")[1]
    curve = twins.curves(["early"], range(start, start + FILMED + 1))
    means = curve.set_index("step")["mean"]
    took = int((means < means[start] / 2).idxmax()) - start
    stack = probe.checkpoints.load_stack(study, [Checkpoint("early", seed, s) for s in means.index])
    film = dict(zip(means.index, probe.scoring.run_frames(stack, groups).scores, strict=True))

    def frame(step: int, known: pd.DataFrame, until: int) -> str:
        stretch = Stretch("control practice", start, until)
        chart = lines(PASSED, {BY_ORDER["early"]: known}, [stretch], marked=step)
        return chart + scored("One Early, on one puzzle", groups, 0, film[step])

    ask = words(
        f"We filmed the experiment on {len(study.seeds)} new seeds. After its relational block, "
        f"Early passes {percent(means[start])}. Now come {end - start} updates of control practice."
    )
    choices = {
        "10": Choice("About 10"),
        "50": Choice("About 50", "By then the fall is long over."),
        "200": Choice("About 200", "Building the score was slow, but losing it is not."),
    }
    right = min(choices, key=lambda updates: abs(math.log(int(updates) / took)))
    probes = last_layer(study.probes).groupby(["arm", "step"])["refit"].mean()
    tell = words(
        f"After **{took} updates** it passes {percent(means[start + took])}. Why? Early relied on "
        "the left or upper object being named first. Control captions break that rule half the "
        "time, and the quickest way to avoid big mistakes is to give all captions nearly the same "
        "number.",
        "Much of the skill is only *hidden*. Given a new, larger last stage, trained to read its "
        f"inner activity, Early passes {percent(probes['early', end])} after the block, and an "
        f"untrained model {percent(probes['early', 0])}.",
    )
    frames = [
        FilmFrame(step, f"Update {step}: {percent(mean)}", frame(step, curve, start + FILMED))
        for step, mean in zip(curve["step"], curve["mean"], strict=True)
    ]
    return Slide(
        asking(ask, twins, (frame(start, curve[:1], end), curve)),  # a shorter axis would tell
        [Quiz("collapse", "How many updates until half of that is lost?", choices, right)],
        replace(telling(tell, ("", curve), also=f"The one Early is seed {seed}."), frames=frames),
    )


def tail() -> Slide:
    twins = Twins("paper")
    ask = words(
        "Was that a fair test? Late had only just practiced what we tested, and Early had not.",
        f"So now both twins get the same *tail*: {twins.at['tail'] - twins.at['blocks']} more "
        "updates, on a mix of both kinds of practice.",
        "Each line is a mean over the seeds, and its band shows how uncertain that is.",
    )
    choices = {
        "early": Choice("Early", "Early recovers, but learning first gives it no clear edge."),
        "late": Choice("Late", "Late's lead is gone once both have just practiced."),
        "neither": Choice("Neither"),
    }
    tell = words(
        f"Early passes **{twins.passed('early', 'tail')}** and Late "
        f"**{twins.passed('late', 'tail')}**.",
        "The big gap only showed who had relational practice last. That is *recency*, our first "
        "look-alike of a critical period.",
    )
    return Slide(
        asking(ask, twins, twins.course(BY_ORDER, "tail", known="blocks")),
        [Quiz("tail", "Who is clearly ahead after the tail?", choices, twins.leader("tail"))],
        telling(tell, twins.course(BY_ORDER, "tail")),
    )


def shortcut() -> Slide:
    color, shape = Twins("paper"), Twins("paper", "shape")
    ask = words(
        f"After the blocks, Late passes {color.passed('late', 'blocks')} of our puzzles, which are "
        "all color swaps.",
        "In a *shape swap*, the colors stay where they are and the two shapes change places.",
    )
    choices = {
        "yes": Choice("Yes", "Relational practice only swaps colors, so it needs no shapes."),
        "no": Choice("No"),
    }
    longer = shape.at["extension"] - shape.at["tail"]
    tell = words(
        f"It passes **{shape.passed('late', 'blocks')}**. It had found a *shortcut*: check which "
        "color is where, and ignore the shapes.",
        f"Shapes come later. After an *extension* of the tail, {longer} more updates of the mix, "
        f"it passes {shape.passed('late', 'extension')}. Why? The random order of control "
        "captions defeats the shortcut. Only tying each color to its shape gets them right.",
    )
    shown = [(twins, moment) for moment in ("blocks", "extension") for twins in (color, shape)]
    rows = [
        (
            BY_ORDER["late"]._replace(name=f"{t.foil.title()} swaps, after the {m}"),
            *t.band("late", m),
        )
        for t, m in shown
    ]
    numbers = pd.concat(twins.curves(["late"], [twins.at[moment]]) for twins, moment in shown)
    right = "yes" if shape.band("late", "blocks")[0] > 0.5 else "no"
    return Slide(
        Stop(ask, solved(shape.puzzle()), "A held-out shape swap."),
        [Quiz("shortcut", "Does Late pass most shape swaps too?", choices, right)],
        telling(tell, (bars("Puzzles that Late passes", rows), numbers)),
    )


def three() -> Slide:
    twins = Twins("head-start")
    ask = words(
        "We repeat the experiment with shape swaps in the practice too, so that the shortcut is "
        "never enough.",
        f"This time a gap survives the tail: Early passes {twins.passed('early', 'tail')} and Late "
        f"{twins.passed('late', 'tail')}. That was our second measurement. Now comes the third.",
    )
    choices = {
        "yes": Choice("Yes", "Late was behind, but its line was still rising."),
        "no": Choice("No"),
    }
    margins = Twins("head-start", metric="margin")
    before, after = (f"{margins.lead(moment).delta:.1f}" for moment in ("tail", "extension"))
    tell = words(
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
        asking(ask, twins, twins.course(BY_ORDER, "extension", known="tail")),
        [Quiz("three", prompt, choices, right)],
        telling(tell, twins.course(BY_ORDER, "extension")),
    )
