"""How many puzzles the models of one seed pass at one step."""

import math
from collections.abc import Iterable, Mapping

from critperiod.analysis.notation import percent
from critperiod.findings.finding import headline, moment, named
from critperiod.spec.study import StudySpec


def describe_passes(spec: StudySpec, step: int, shares: Mapping[str, float]) -> str:
    """Returns a headline with the share of puzzles that each of one or two arms passes."""

    def claim(opening: str, names: Iterable[str]) -> str:
        parts = (
            f"{name} has no score"
            if math.isnan(share)
            else f"{name} passes {percent(share)}{'' if index else ' of the puzzles'}"
            for index, (name, share) in enumerate(zip(names, shares.values(), strict=False))
        )
        return f"{opening}, {' and '.join(parts)}, with this one seed."

    when = moment(spec.readings, step)
    return headline(
        claim(when[0].upper() + when[1:], map(named, shares)),
        claim("At this step", map(named, shares)),
        claim("At this step", ["the first model", "the second"]),
    )
