"""The slides that sum up: the end of the main route, and how to tell all five gaps apart."""

from collections.abc import Sequence
from typing import NamedTuple

from critperiod.analysis.paired import Estimate
from critperiod.charts.style import ACCENT
from critperiod.findings.provenance import provenance
from critperiod.findings.treatments import Therapy, therapy_span
from critperiod.lesson.drawing import LineStyle, bar_chart, in_points, table
from critperiod.lesson.slide import Choice, Quiz, Screen, Slide, paragraphs
from critperiod.lesson.twins import (
    COLOR_STYLES,
    MEANS_NOTE,
    ORDER_STYLES,
    Twins,
    answer_screen,
)

_LATE_FIRST = ("late", "early")  # for the gaps in Late's favor
_LINKS = [
    ("Check the evidence", "evidence?study=deprivation"),
    ("Look inside a model", "interventions?study=paper"),
    ("Write your own foil", "compose"),
]


def end() -> Slide:
    """Returns the main route's last slide, with the gap that closed beside the one that lasted."""
    words = paragraphs(
        "**One measurement cannot tell a critical period from recency.** After the blocks, both "
        "of these experiments showed a large gap.",
        "So give both twins more of the same practice, and measure again. Only a gap that stays "
        "is a critical period. Whether one stays can depend on what that practice demands.",
        "Our tiny models were set up to show both cases, and say nothing about kittens or "
        "children.",
    )
    charts = [
        Twins("paper").training_chart(ORDER_STYLES, "extension", title="Recency: the gap closes"),
        Twins("deprivation").training_chart(
            COLOR_STYLES, "extension", title="Critical period: it stays"
        ),
    ]
    return Slide(answer_screen(words, *charts), links=_LINKS)


def moral() -> Slide:
    """Returns the slide that puts the two questions to every gap of the lesson."""
    orders = Twins("paper")
    no_shortcut = Twins("head-start")
    gray = Twins("deprivation")
    decaying = Twins("paper-cosine")
    frozen = Twins("closed-window")
    orders_gap = orders.lead("blocks", _LATE_FIRST)
    no_shortcut_gap = no_shortcut.lead("tail")
    gray_gap = gray.lead("tail")
    decaying_gap = decaying.lead("tail", _LATE_FIRST)
    frozen_gap = frozen.lead("therapy")
    gaps = {
        "Two orders: Late leads": orders_gap,
        "No shortcut: Early leads": no_shortcut_gap,
        "Color or gray: Color-first leads": gray_gap,
        "Decaying rate: Late leads": decaying_gap,
        "Frozen connections: Color-first leads": frozen_gap,
    }
    ask = paragraphs(
        "We have met five gaps, and each could have made a headline. A gap of 10 points is, "
        "say, 90% against 80%.",
        "Now a newspaper reports that children who began a language early do better in a test.",
    )
    figure = bar_chart(
        "The gap between the twins, in points",
        [(LineStyle(name, ACCENT), gap.delta, gap.low, gap.high) for name, gap in gaps.items()],
        are_gaps=True,
    )
    choices = {
        "size": Choice("A bigger gap", "One of our biggest gaps was mere recency."),
        "count": Choice("More learners", "They show that a gap is real, but not why it is there."),
        "course": Choice("A gap that outlasts more training"),
    }
    tell = paragraphs(
        "**First ask whether more of the same training closes the gap.** If it does not, you have "
        "a critical period. Then ask whether therapy cures it. That can depend on the test: in "
        "a harder one, both our critical periods keep a large gap.",
        "Our tiny models were set up to show each case, and say nothing about kittens or children.",
    )
    after_tail = orders.lead("tail", _LATE_FIRST)
    lasts = _checks_table(
        "1. Is it a critical period?",
        "Gap, in points",
        _Check("Two orders, after the same tail", [orders_gap, after_tail], "No: recency"),
        _Check(
            "No shortcut, trained longer",
            [no_shortcut_gap, no_shortcut.lead("extension")],
            "No: a head start",
        ),
        _Check(
            "Decaying rate, kept steady instead", [decaying_gap, after_tail], "No: a decaying rate"
        ),
        _Check("Color or gray, trained longer", [gray_gap, gray.lead("extension")], "Yes"),
        _Check("Frozen connections, trained longer", [frozen_gap, frozen.lead("extension")], "Yes"),
    )
    cured = _checks_table(
        "2. If so, can therapy cure it?",
        "Gap before, halfway, after",
        _Check("Color or gray", _gaps_under_therapy(gray), "Yes: curable"),
        _Check(
            f"Frozen connections: Gray-first rises from {frozen.passed('late', 'blocks')} to "
            f"{frozen.passed('late', 'therapy')}, then stalls",
            _gaps_under_therapy(frozen),
            "No: resists therapy",
        ),
    )
    later = in_points(gray.lead("extension", ("early", "therapy")).delta)
    prompt = "What would you ask for, before you call that a critical period?"
    about = f"Held-out color swaps. {MEANS_NOTE}"
    studies = orders, no_shortcut, gray, decaying, frozen
    sources = " ".join(provenance(twins.study) for twins in studies)
    return Slide(
        Screen(ask, figure, about),
        [Quiz("moral", prompt, choices, "course")],
        Screen(
            tell,
            f'<div class="summary">{lasts}{cured}</div>',
            f"{sources} Held-out color swaps. Back in ordinary practice, the cured gap widens to "
            f"{later}.",
        ),
        links=_LINKS,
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


def _checks_table(question: str, gaps_heading: str, *checks: _Check) -> str:
    """Returns a table of the checks that answer one question."""
    rows = [
        [done, " → ".join(in_points(gap.delta) for gap in gaps), f"<b>{answer}</b>"]
        for done, gaps, answer in checks
    ]
    return table([question, gaps_heading, "Answer"], rows, "checks")
