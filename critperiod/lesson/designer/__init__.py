"""The part in which a student designs the experiment, from the cells of the sweep `designs`.

`data()` has every word and chart that she can meet, and designer.js chooses among them.
"""

from dataclasses import replace
from html import escape
from typing import Any

import pandas as pd

from critperiod.analysis.notation import listed
from critperiod.findings.finding import plain
from critperiod.findings.outcome import Outcome
from critperiod.lesson.designer.challenges import challenges
from critperiod.lesson.designer.designs import CHOICES, FIRST_DESIGN, SWEEP, Design, designs
from critperiod.lesson.drawing import AxisSection, in_points, line_chart
from critperiod.lesson.twins import MEANS_NOTE, ORDER_STYLES, PAIR
from critperiod.spec.arm import Phase
from critperiod.tables.writing import to_csv

PREDICTIONS = {"early": "Early", "late": "Late", "neither": "Neither"}
# What the two kinds of block are called, for each experience.
_BLOCK_NAMES = {
    "order": {"experience": "in order", "control": "shuffled"},
    "color": {"experience": "color", "control": "gray"},
}
_PRACTICE_NAMES = {"demanding": "color is needed", "lenient": "shape is enough"}


def data() -> dict[str, Any]:
    """Returns the choices, every design with its results, and the challenges, for JSON."""
    every = designs()
    study = every[0].twins.study
    pairs, smallest = len(study.seeds), study.spec.smallest_gap
    return {
        "choices": CHOICES,
        "first": FIRST_DESIGN,
        "prompt": f"Predict: who will end clearly ahead, by {in_points(smallest)} points or more?",
        "predictions": PREDICTIONS,
        "beforehand": f"All {len(every)} designs were trained beforehand, {pairs} pairs of each.",
        "caption": MEANS_NOTE,
        "designs": [_describe(design) for design in every],
        "challenges": [challenge._asdict() for challenge in challenges(every)],
    }


def _describe(design: Design) -> dict[str, Any]:
    study = design.twins.study
    numbers = pd.DataFrame(
        {"step": stop.step, "early": stop.early, "late": stop.late}
        | {"gap": stop.gap.delta, "gap_low": stop.gap.low, "gap_high": stop.gap.high}
        for stop in design.stops
    )
    return {
        "number": design.number,
        "values": design.values,
        "timelines": _timelines(design),
        "chart": _chart(design),
        "stops": [
            {"step": stop.step, "leader": stop.leader, "words": stop.conclusion}
            for stop in design.stops
        ],
        "verdict": _verdict(design),
        "numbers": to_csv(numbers.round(3).assign(sweep=SWEEP, design=design.number)),
        "study": study.name,
    }


def _chart(design: Design) -> str:
    """Returns both twins' whole curves. The browser cuts them where the student stops."""
    twins = design.twins
    rows = twins.curves(PAIR, range(twins.study.spec.steps + 1))
    curves = {style: rows[rows["arm"] == arm] for arm, style in ORDER_STYLES.items()}
    ends = [0, *twins.readings.values()]
    sections = list(map(AxisSection, twins.readings, ends, ends[1:]))
    return line_chart("Color swaps passed", curves, sections, marked_step=0)


def _timelines(design: Design) -> str:
    """Returns a row for each twin, with what it practices and for how long, and their key."""
    spec = design.twins.study.spec
    names = _BLOCK_NAMES[design.values["experience"]]
    later = f"later, {_PRACTICE_NAMES[design.values['practice']]}"

    def segment(kind: str, name: str, steps: int) -> str:
        return f'<li class="{kind}" style="flex:{steps}"><span>{name}</span></li>'

    def row(arm: str, blocks: list[Phase]) -> str:
        style = ORDER_STYLES[arm]
        parts = [(phase.name, names[phase.name], phase.steps) for phase in blocks]
        parts.append(("later", later, spec.steps - spec.readings["blocks"]))
        said = listed(f"{steps} steps {name}" for _, name, steps in parts)
        return (
            f'<div role="img" aria-label="{style.name}: {said}" style="--twin:{style.color}">'
            f"<b>{style.name}</b><ul>{''.join(segment(*part) for part in parts)}</ul></div>"
        )

    key = "".join(f'<li><i class="{kind}"></i>{name}</li>' for kind, name in names.items())
    rows = "".join(row(arm, list(spec.arms[arm].phases[:2])) for arm in PAIR)
    heading = f'<h2>Design {design.number}</h2><ul class="key" aria-hidden="true">{key}</ul>'
    return f'<div class="heading">{heading}</div><div class="timelines">{rows}</div>'


def _verdict(design: Design) -> str:
    """Returns the product's verdict on the whole design, with what speaks against it."""
    outcome = Outcome(design.twins.study)
    found = outcome.verdict
    story = plain(outcome.sentence).removeprefix(f"{found.title}. ")
    caveat = _caveat(design) or next(
        (note for note in map(plain, outcome.notes) if note.startswith("But on")), ""
    )
    return f"<p><b>Verdict: {escape(found.title.lower())}.</b> {escape(f'{story} {caveat}')}</p>"


def _caveat(design: Design) -> str:
    """Says where the verdict makes more of a gap than the chart shows, or less than there is."""
    twins = design.twins
    smallest = twins.study.spec.smallest_gap
    tail = twins.lead("tail").delta
    if design.kind == "head-start" and tail < smallest:
        before = " After the blocks, Late led." if twins.leader("blocks") == "late" else ""
        return f"That lead was small: {100 * tail:.1f} points after the tail.{before}"
    harder = replace(twins, metric="group").lead("extension")
    if design.stops[-1].leader == "neither" and harder.clearly_above and harder.delta >= smallest:
        return (
            "In a harder test, where each caption must also find its picture, Early still leads "
            f"by {in_points(harder.delta)} points."
        )
    return ""
