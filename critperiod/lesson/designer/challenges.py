"""The three things that a student is asked to bring about, each with every way to do it."""

from collections.abc import Sequence
from typing import NamedTuple

from critperiod.lesson.designer.designs import Design


class Challenge(NamedTuple):
    """A task, which is met once the student has tried all the entries of one of its `solutions`.

    An entry is a design's number, such as "9", or that with a stop, such as "9at600".
    """

    task: str
    solutions: list[list[str]]


def challenges(designs: Sequence[Design]) -> list[Challenge]:
    """Returns the challenges, with the solutions that the designs' results give."""
    misleading = [
        [f"{design.number}at{stop.step}"]
        for design in designs
        for stop in design.stops
        if stop.step >= design.twins.readings["blocks"]
        and stop.leader != "neither"
        and design.stops[-1].has_no_lead
    ]
    critical = [design for design in designs if design.kind == "critical-period"]
    # A verdict can also be lost while the gap stays, so that gap must be gone too.
    removed = [
        [str(before.number), str(after.number)]
        for before in critical
        for after in designs
        if after.changes_from(before) == 1 and after.stops[-1].has_no_lead
    ]
    return [
        Challenge("Stop after the blocks, at a lead that later vanishes.", misleading),
        Challenge("Make a critical period.", [[str(design.number)] for design in critical]),
        Challenge("Remove it with one change.", removed),
    ]
