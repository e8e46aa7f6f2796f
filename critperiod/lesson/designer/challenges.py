"""The three things that a student is asked to bring about, each with every way to do it."""

from collections.abc import Sequence
from typing import NamedTuple

from critperiod.analysis.notation import points
from critperiod.lesson.designer.designs import Design, Stop


class Solution(NamedTuple):
    """One way to meet a challenge, and the `words` that tell a student what she has done.

    An entry is a design's number, such as "9", or that with a stop, such as "9at600".
    """

    entries: list[str]
    words: str


class Challenge(NamedTuple):
    """A task, which is met once the student has tried all the entries of one of its solutions."""

    task: str
    solutions: list[Solution]


def challenges(designs: Sequence[Design]) -> list[Challenge]:
    """Returns the challenges, with the solutions that the designs' results give."""
    misleading = [
        Solution(
            [f"{design.number}at{stop.step}"],
            f"this lead of {points(stop.gap.delta)} fades, and leaves {_rest(design.stops[-1])}.",
        )
        for design in designs
        for stop in design.stops
        if stop.step >= design.twins.readings["blocks"]
        and stop.leader != "neither"
        and design.stops[-1].has_no_lead
    ]
    critical = [design for design in designs if design.kind == "critical-period"]
    made = [Solution([str(design.number)], "you made a critical period.") for design in critical]
    # A verdict can also be lost while the gap stays, so that gap must be gone too.
    removed = [
        Solution(
            [str(before.number), str(after.number)],
            f"design {before.number} leaves a gap of {points(before.stops[-1].gap.delta)}, "
            f"design {after.number} {_rest(after.stops[-1])}.",
        )
        for before in critical
        for after in designs
        if after.changes_from(before) == 1 and after.stops[-1].has_no_lead
    ]
    return [
        Challenge("Stop after the blocks, at a lead that later vanishes.", misleading),
        Challenge("Make a critical period.", made),
        Challenge("Remove it with one change.", removed),
    ]


def _rest(end: Stop) -> str:
    """Names what is left of a gap. A rest that is not clear gets no figure."""
    return f"only {points(end.gap.delta)}" if end.gap.clear else "no clear gap"
