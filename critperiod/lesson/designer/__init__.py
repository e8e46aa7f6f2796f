"""The part in which a student designs the experiment, from the cells of the sweep `designs`.

`data()` has every word and chart that she can meet, and designer.js chooses among them.
"""

from html import escape
from typing import Any

import pandas as pd

from critperiod.analysis.notation import listed
from critperiod.findings.finding import plain
from critperiod.findings.outcome import Outcome
from critperiod.findings.provenance import name_seeds
from critperiod.lesson.designer.challenges import challenges
from critperiod.lesson.designer.designs import (
    CHOICES,
    FIRST_DESIGN,
    PRACTICE_NAMES,
    SWEEP,
    Design,
    designs,
)
from critperiod.lesson.drawing import AxisSection, in_points
from critperiod.lesson.twins import MEANS_NOTE, ORDER_STYLES, PAIR
from critperiod.spec.arm import Phase
from critperiod.tables.writing import to_csv

PREDICTIONS = {"early": "Early", "late": "Late", "neither": "Neither"}
# What the two kinds of block are called, for each experience.
_BLOCK_NAMES = {
    "order": {"experience": "in order", "control": "shuffled"},
    "color": {"experience": "color", "control": "gray"},
}


def data() -> dict[str, Any]:
    """Returns the choices, every design with its results, and the challenges, for JSON."""
    every = designs()
    study = every[0].twins.study
    pairs, smallest = len(study.seeds), study.spec.smallest_gap
    source = f"Sweep “{SWEEP}”, {name_seeds(study.seeds)}"
    return {
        "choices": CHOICES,
        "first": FIRST_DESIGN,
        "prompt": f"Predict: who will end clearly ahead, by {in_points(smallest)} points or more?",
        "predictions": PREDICTIONS,
        "beforehand": f"All {len(every)} designs were trained beforehand, {pairs} pairs of each.",
        "caption": f"{source}. Held-out color swaps. {MEANS_NOTE}",
        "designs": [_describe(design) for design in every],
        "challenges": [
            {"task": task, "solutions": [solution._asdict() for solution in solutions]}
            for task, solutions in challenges(every)
        ],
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
        "verdict": _verdict(design.outcome),
        "numbers": to_csv(numbers.round(3).assign(sweep=SWEEP, design=design.number)),
        "study": study.name,
    }


def _chart(design: Design) -> str:
    """Returns both twins' whole curves. The browser cuts them where the student stops."""
    twins = design.twins
    ends = [0, *twins.readings.values()]
    sections = list(map(AxisSection, twins.readings, ends, ends[1:]))
    return twins.training_chart(
        ORDER_STYLES, "extension", title="Color swaps passed", sections=sections, marked_step=0
    ).html


def _timelines(design: Design) -> str:
    """Returns a row for each twin, with what it practices and for how long, and their key."""
    spec = design.twins.study.spec
    names = _BLOCK_NAMES[design.values["experience"]]
    later = f"later, {PRACTICE_NAMES[design.values['practice']]}"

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


def _verdict(outcome: Outcome) -> str:
    """Returns the product's verdict on the whole design, with its caveats."""
    title = outcome.verdict.title
    story = plain(" ".join([outcome.sentence, *outcome.caveats])).removeprefix(f"{title}. ")
    return f"<p><b>Verdict: {escape(title.lower())}.</b> {escape(story)}</p>"
