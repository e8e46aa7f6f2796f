"""Three gaps that stay: two critical periods and a look-alike. Then how to tell all five apart."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from critperiod.analysis.curves import BAND
from critperiod.analysis.notation import percent
from critperiod.analysis.paired import Estimate
from critperiod.charts.style import ACCENT
from critperiod.curriculum import BatchId, batch, learning_rate
from critperiod.findings.provenance import provenance
from critperiod.findings.treatments import Therapy, therapy_span
from critperiod.lesson.basics import examples
from critperiod.lesson.drawing import LineStyle, bars, in_points, lines, table
from critperiod.lesson.slide import Choice, Quiz, Slide, Stop, words
from critperiod.lesson.twins import BY_COLOR, BY_ORDER, MEANS, PAIR, TREATED, Twins, asking, telling


def gray() -> Slide:
    color, shape = Twins("deprivation"), Twins("deprivation", "shape")
    spec = color.study.spec
    first = color.stretches("blocks")[0].end
    ask = words(
        "Now new twins, with one block in color and one in gray, our kitten's eye patch. "
        f"*Color-first* begins in color. *Gray-first* begins with {first} updates in gray, then "
        f"has {spec.steps - first:,} in color.",
        "A *cue* is something in a picture that can give the answer away. Here every foil swaps "
        "the two whole objects, so there are two cues: color and shape.",
    )
    streams = {"Color: either cue works": "color", "Gray: only shape works": "grayscale"}
    shown = {title: batch(spec, 0, BatchId(name, 0)).take([0]) for title, name in streams.items()}
    choices = {
        "yes": Choice("Yes", "Seeing colors is not enough to learn to use them."),
        "no": Choice("No"),
    }
    tell = words(
        f"Color-first ends at **{color.passed('early', 'extension')}** and Gray-first at "
        f"**{color.passed('late', 'extension')}**. Gray-first is not catching up: its line stays "
        "flat. More of the same training does not close this gap, so **this is a critical "
        "period**.",
        "Each twin mostly sticks to the cue that it used first. Ignoring color, Gray-first usually "
        "picks one caption for both pictures, so it does worse than guessing. On shape swaps it "
        f"leads, with {shape.passed('late', 'extension')} against "
        f"{shape.passed('early', 'extension')}.",
    )
    right = "no" if color.leader("extension") == "early" else "yes"
    sides = [
        t.course(BY_COLOR, "extension", title=f"{t.foil.title()} swaps passed")
        for t in (color, shape)
    ]
    return Slide(
        Stop(ask, *examples(shown)),
        [Quiz("gray", "Does Gray-first catch up on color swaps?", choices, right)],
        telling(tell, *sides),
    )


def therapy() -> Slide:
    twins, shape = Twins("deprivation"), Twins("deprivation", "shape")
    strict, both = Twins("deprivation", metric="group"), Twins("deprivation-both")
    ask = words(
        "We have found a critical period. Now comes a second question: can **different** training "
        "close the gap?",
        "Gray-first passes its practice by shape alone, so for it color is *a cue that is never "
        "needed*. After the tail we give a copy of it *therapy*: practice that demands the missing "
        "skill. Here that means color swaps.",
    )
    choices = {
        "yes": Choice("Yes"),
        "no": Choice("No", "It had not lost the ability. It had lacked a reason."),
    }
    tell = words(
        f"With therapy it ends at **{twins.passed('therapy', 'extension')}**, and without at "
        f"**{twins.passed('late', 'extension')}**. Therapy removes most of the gap, and keeps "
        "helping until only a small one is left. So this critical period is *curable*.",
        f"The cure has limits. Shape swaps drop to {shape.passed('therapy', 'extension')}. Color "
        f"swaps reach only {strict.passed('therapy', 'extension')} by a *stricter score*, for "
        "which each caption must also pick its picture.",
        "The gap can also be prevented. Other twins had color swaps and shape swaps in all their "
        f"color practice, and there Gray-first caught up: {both.passed('late', 'extension')} "
        f"against {both.passed('early', 'extension')}.",
    )
    right = "yes" if twins.lead("extension", ("therapy", "late")).clearly_above else "no"
    figure = twins.course(BY_COLOR | {"therapy": TREATED}, "extension")
    return Slide(
        asking(ask, twins, twins.course(BY_COLOR, "extension")),
        [Quiz("therapy", "Can Gray-first still learn color?", choices, right)],
        telling(tell, figure, also=f"The other twins: {provenance(both.study)}"),
    )


def rate() -> Slide:
    steady, decaying = Twins("paper"), Twins("paper-cosine")
    spec = decaying.study.spec
    rates = pd.Series(
        learning_rate(spec, step, phase) / spec.training.rate
        for phase, start, end in spec.scheduled("late")
        for step in range(start, end)
    )
    curve = pd.DataFrame({"step": rates.index} | dict.fromkeys(BAND, rates))[::10]
    curves = {LineStyle("Decaying rate", ACCENT): curve}
    figure = lines(
        "Learning rate, as a share of the first", curves, decaying.stretches("tail"), guessing=False
    )
    ask = words(
        "Is every gap that stays a critical period? To see, we go back to Early and Late, and our "
        "first experiment, where the tail closed the gap.",
        "The *learning rate* is the size of each nudge. So far it was steady. People who train "
        "models often let it *decay*: shrink toward zero. We do that now, and change nothing else.",
    )
    choices = {
        "early": Choice("Early", "Its skill is knocked down as before, and now recovers less."),
        "late": Choice("Late"),
        "neither": Choice("Neither", "They drew level at a steady rate, but not at this one."),
    }
    tell = words(
        f"Late passes **{decaying.passed('late', 'tail')}** and Early "
        f"**{decaying.passed('early', 'tail')}**. The gap outlasts the tail, whose nudges are on "
        f"average only {percent(rates[decaying.at['blocks'] :].mean())} of the first ones.",
        "That does not show a critical period. The twins did not get more of the same training: "
        "their training had almost stopped. Our third look-alike is *a decaying rate*.",
    )
    prompt = "Who is clearly ahead after the tail?"
    sides = {"Passed, at a steady rate": steady, "Passed, at a decaying rate": decaying}
    return Slide(
        Stop(ask, figure, "Both twins have the same rate."),
        [Quiz("rate", prompt, choices, decaying.leader("tail"))],
        telling(tell, *(twins.course(BY_ORDER, "tail", title=t) for t, twins in sides.items())),
    )


def window() -> Slide:
    twins = Twins("closed-window")
    ask = words(
        "Therapy cured our first critical period. Can it cure them all? We take new Color-first "
        "and Gray-first twins, and build in a window for learning that closes.",
        "During block 1 we weaken their connections from the pixels at every update, so the unused "
        "ones wither. Then we freeze those connections for good. The rest of each model goes on "
        "learning at a steady rate. After the blocks, both get therapy.",
    )
    choices = {
        "yes": Choice("Yes", "Frozen connections cannot regrow."),
        "no": Choice("No"),
    }
    colors = twins.study.colors
    last = colors[(colors["arm"] == "late") & (colors["step"] == twins.at["extension"])]
    pairs = last["text"].groupby(last["color"] + " and " + last["other"]).mean()
    moments = ("blocks", "therapy", "extension")
    before, halfway, end = (in_points(twins.lead(moment).delta) for moment in moments)
    tell = words(
        f"**Therapy helps at first:** Gray-first rises from {twins.passed('late', 'blocks')} to "
        f"{twins.passed('late', 'therapy')}. But Color-first rises too, so the gap only goes from "
        f"{before} to {halfway} percentage points.",
        f"**Then it stalls:** after as much therapy again, the gap is still {end}. The stall is "
        "what counts. If a large gap stalls, the critical period *resists therapy*, however much "
        "therapy helped before.",
        f"Gray-first still confuses equally bright colors, like {pairs.idxmin()}, but leads on "
        "shapes.",
        "**We built this window in**, by weakening and then freezing connections.",
    )
    dips = "The end of each phase is scored on more puzzles, hence the two small dips."
    right = "no" if twins.leader("extension") == "early" else "yes"
    return Slide(
        asking(ask, twins, twins.course(BY_COLOR, "extension", known="blocks")),
        [Quiz("window", "With therapy, does Gray-first catch up?", choices, right)],
        telling(tell, twins.course(BY_COLOR, "extension"), also=dips),
    )


def moral() -> Slide:
    names = ("paper", "head-start", "deprivation", "paper-cosine", "closed-window")
    first, harder, deprived, decaying, closed = studies = [Twins(name) for name in names]
    met = {
        "Two orders: Late leads": first.lead("blocks", PAIR[::-1]),
        "No shortcut: Early leads": harder.lead("tail"),
        "Color or gray: Color-first leads": deprived.lead("tail"),
        "Decaying rate: Late leads": decaying.lead("tail", PAIR[::-1]),
        "Frozen connections: Color-first leads": closed.lead("therapy"),
    }
    ask = words(
        "We have met five gaps, and each could have made a headline. A gap of 10 points is, "
        "say, 90% against 80%.",
        "Now a newspaper reports that children who began a language early do better in a test.",
    )
    figure = bars(
        "The gap between the twins, in points",
        [(LineStyle(name, ACCENT), gap.delta, gap.low, gap.high) for name, gap in met.items()],
        points=True,
    )
    choices = {
        "size": Choice("A bigger gap", "One of our biggest gaps was mere recency."),
        "count": Choice("More learners", "They show that a gap is real, but not why it is there."),
        "course": Choice("A gap that outlasts more training"),
    }
    tell = words(
        "**First ask whether more of the same training closes the gap.** If it does not, you have "
        "a critical period. Then ask whether therapy cures it. That answer can depend on the test: "
        "by the stricter score, both our critical periods keep a large gap.",
        "Our tiny models were set up to show each case, and say nothing about kittens or children.",
    )
    orders, no_shortcut, gray_gap, rate_gap, frozen = met.values()
    steady = first.lead("tail", PAIR[::-1])
    lasts = _checks(
        "1. Is it a critical period?",
        "Gap, in points",
        _Check("Two orders, after the same tail", [orders, steady], "No: recency"),
        _Check(
            "No shortcut, trained longer",
            [no_shortcut, harder.lead("extension")],
            "No: a head start",
        ),
        _Check("Decaying rate, kept steady instead", [rate_gap, steady], "No: a decaying rate"),
        _Check("Color or gray, trained longer", [gray_gap, deprived.lead("extension")], "Yes"),
        _Check("Frozen connections, trained longer", [frozen, closed.lead("extension")], "Yes"),
    )
    cured = _checks(
        "2. If so, can therapy cure it?",
        "Gap before, halfway, after",
        _Check("Color or gray", _gaps_under_therapy(deprived), "Yes: curable"),
        _Check(
            f"Frozen connections: Gray-first rises from {closed.passed('late', 'blocks')} to "
            f"{closed.passed('late', 'therapy')}, then stalls",
            _gaps_under_therapy(closed),
            "No: resists therapy",
        ),
    )
    later = in_points(deprived.lead("extension", ("early", "therapy")).delta)
    prompt = "What would you ask for, before you call that a critical period?"
    about = f"Held-out color swaps. {MEANS}"
    sources = " ".join(provenance(twins.study) for twins in studies)
    return Slide(
        Stop(ask, figure, about),
        [Quiz("moral", prompt, choices, "course")],
        Stop(
            tell,
            f'<div class="summary">{lasts}{cured}</div>',
            f"{sources} Held-out color swaps. After therapy ends, the cured gap widens to {later}.",
        ),
        links=[
            ("Check the evidence", "evidence?study=deprivation"),
            ("Look inside a model", "interventions?study=paper"),
            ("Write your own foil", "compose"),
        ],
    )


def _gaps_under_therapy(twins: Twins) -> list[Estimate]:
    """Returns the gaps by which the report judges a therapy: before, halfway and at its end."""
    span = therapy_span(twins.study.spec)
    assert span is not None
    response = Therapy(twins.study, *span).response
    return [response.before, response.halfway, response.after]


class _Check(NamedTuple):
    """What was done to a gap, how the gap went, and what this shows."""

    done: str
    gaps: Sequence[Estimate]
    answer: str


def _checks(question: str, gaps_heading: str, *checks: _Check) -> str:
    """Returns a table of the checks that answer one question."""
    rows = [
        [done, " → ".join(in_points(gap.delta) for gap in gaps), f"<b>{answer}</b>"]
        for done, gaps, answer in checks
    ]
    return table([question, gaps_heading, "Answer"], rows, "checks")
