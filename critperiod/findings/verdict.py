"""The verdict on a study or on any curves, with its reasons in words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from critperiod.analysis.curves import gaps
from critperiod.analysis.notation import listed
from critperiod.analysis.paired import MIN_PAIRS, Estimate, estimate
from critperiod.analysis.run_scores import Timeline, pair_scores, reading_gaps
from critperiod.analysis.scores import Floats
from critperiod.analysis.verdict import GapHistory, VerdictKind
from critperiod.charts.names import minus
from critperiod.findings.comparison import (
    leader_first,
    measure_of,
    select,
)
from critperiod.findings.finding import escape_markup, headline_about, moment, named
from critperiod.findings.measure import Claim, Measure
from critperiod.spec.roles import roles_of, stage_ends
from critperiod.spec.study import StudySpec
from critperiod.store.study import Study

# What each verdict means, in a few words about the first and the second arm.
STORIES: dict[VerdictKind, str] = {
    "critical-period": "{second} stays behind",
    "late-lead": "{first} stays behind",
    "head-start": "{first} leads only for a while",
    "recency": "{second} leads only briefly",
    "no-gap": "Any gap left is too small to count",
    "inconclusive": "These runs do not show whether a gap lasts or fades",
}
LASTING = ("critical-period", "late-lead")
# What a model must perceive to reject each kind of foil.
_CUES = {"color": "color", "color-word": "color", "shape": "shape", "shape-word": "shape"}
_GONE = 1 / 10  # a lead is called gone if no gap is clear, and the mean is down to this share of it
_ABOUT_BIAS = "This study does not vary the order of training. It asks about a bias."


class Verdict(NamedTuple):
    """What the rule calls a gap, and why."""

    kind: VerdictKind | None  # None: the rule does not apply
    reason: str
    paired: Floats | None = None  # the scores that the rule read, from `pair_scores`
    story: str = ""  # what it means, in a clause
    train_longer: bool = False  # it is inconclusive, because the gap may be a mere delay

    @property
    def title(self) -> str:
        return (self.kind or "no verdict").replace("-", " ").capitalize()


def judge_measure(
    measure: Measure, arms: tuple[str, str], timeline: Timeline, smallest: float, sign: int = 1
) -> Verdict:
    """Applies the rule to two arms of any curves, and explains the result.

    `sign` is −1 where lower is better. The reason gives the gaps in the measure's units, without
    that sign.
    """
    paired = pair_scores(measure.values, arms, timeline, sign)
    found = GapHistory.of(paired, smallest)
    if found.kind is None:
        return Verdict(None, f"A verdict needs {MIN_PAIRS} seed pairs, and this has {len(paired)}.")
    estimates = map(estimate, sign * reading_gaps(paired))
    blocks, tail, end = (gap.in_digits(measure.digits) for gap in estimates)
    foil = measure.about.get("foil")
    opening = f"On {foil} foils the" if foil else "The"
    reason = (
        f"{opening} gap in {measure.name}, {escape_markup(minus(arms))}, is {blocks} after the "
        f"blocks; {tail} after the tail; and {end} after the extension. "
        f"{explain_kind(found, *map(named, arms))}."
    )
    story = tell_story(found.kind, arms)
    train_longer = found.needs_more_training
    if train_longer or found.kind in LASTING:
        leader, behind = map(named, leader_first(arms, found.standing_side))
        logged = not np.isnan(paired).any()
        reason += f" {_explain_delay(found, timeline, leader, behind, logged)}"
        if train_longer:
            _, before, after = reading_gaps(paired)
            closing = estimate(before - after).side == found.standing_side
            state = f"{behind} is still catching up" if closing else f"{behind} may only be delayed"
            story = f"{state}, so train longer"
    return Verdict(found.kind, reason, paired, story, train_longer)


def tell_story(kind: VerdictKind, arms: Sequence[str]) -> str:
    """Says in a few words what a verdict means for two arms."""
    first, second = map(named, arms)
    return STORIES[kind].format(first=first, second=second)


def verdict_headline(
    found: Verdict, measure: Measure, arms: tuple[str, str], end: int, condition: str = ""
) -> str:
    """Returns the sentence for a verdict. `condition` is what lets a gap last, as a clause."""
    first, second = map(named, arms)
    story = found.story
    if found.paired is None:
        return headline_about(arms, f"**{found.title}.** {story}.")
    blocks, tail, last = map(estimate, reading_gaps(found.paired))
    if found.kind == "recency":
        left = _what_is_left(blocks, tail, last)
        story = f"{second} leads right after the blocks"
        stories = [f"{story}. Once both get the same practice, {left}"]
    elif found.kind == "head-start":
        left = _what_is_left(tail, last)
        stories = [f"{first} is ahead of {second} for a while. With more practice, {left}"]
    elif found.kind == "no-gap":
        stories = [
            f"Once {first} and {second} get the same practice, {gap} is too small to count"
            for gap in (f"any gap in {measure.name}", "any gap")
        ]
    elif found.kind in LASTING or found.train_longer:
        if found.kind in LASTING:
            story += condition or " despite more of the same practice"
        scores = measure.scores(leader_first(arms, last.side), end)
        stories = [f"{story}. In the end, {scores}", story]
    else:
        stories = [_describe_inconclusive(arms, blocks, last) or story]
    return headline_about(arms, *(f"**{found.title}.** {story}." for story in stories))


def head_start_caveats(
    measure: Measure, arms: tuple[str, str], steps: Sequence[int], smallest: float
) -> Iterator[Claim]:
    """Says if a head start is too small to count, and if the other arm had a lead before it.

    The rule names a head start of any size, and does so before it looks for recency.
    """
    blocks_end, tail_end, _ = steps
    blocks, tail = (estimate(gaps(measure.values, arms, step)) for step in (blocks_end, tail_end))
    if abs(tail.delta) < smallest:
        size = f"{measure.written_gap(tail.delta)} {moment(measure.readings, tail_end)}"
        yield Claim(f"The head start is small: {size}.", is_caveat=True)
    if blocks.side == -tail.side and abs(blocks.delta) >= smallest:
        _, second = arms  # a head start is always the first arm's
        size = f"{measure.written_gap(blocks.delta)} {moment(measure.readings, blocks_end)}"
        yield Claim(f"Before that, {named(second)} leads by {size}.", is_caveat=True)


def _describe_inconclusive(arms: tuple[str, str], blocks: Estimate, last: Estimate) -> str:
    """Says what a reader can see of a gap that has no verdict; empty if nothing is clear."""
    if blocks.clear and last.largest_magnitude <= abs(blocks.delta) / 4:
        leader, _ = map(named, leader_first(arms, blocks.side))
        rest = "a small gap is left" if last.clear else "these runs cannot rule out a small gap"
        return f"{leader} leads at first. In the end the two are close, but {rest}"
    if last.clear:
        leader, _ = map(named, leader_first(arms, last.side))
        return f"{leader} leads in the end, but these runs do not show whether that lead lasts"
    return ""


def _what_is_left(lead: Estimate, *later: Estimate) -> str:
    """Says what has become of a lead that the rule found to fade."""
    is_gone = all(not gap.clear and abs(gap.delta) <= _GONE * abs(lead.delta) for gap in later)
    return "the gap is gone" if is_gone else "most of the gap is gone"


def _explain_delay(
    found: GapHistory, timeline: Timeline, leader: str, behind: str, logged: bool
) -> str:
    """Says why a gap that stands at the end is, or is not, more than a delay."""
    if found.delay_sign == "speeding-up":
        return f"{behind} is speeding up: it gains clearly faster in the extension than before."
    if found.delay_sign == "closing-in":
        return (
            "The gap is shrinking. At the extension's pace, as much training again would take one "
            "twin to the other's last score."
        )
    step = f"step {timeline.look_back_step:.12g}"
    delay = f"a delay of {timeline.blocks - timeline.start:.12g} steps, the length of the blocks"
    if found.beyond_delay.clearly_above:
        return (
            f"{behind} is neither speeding up nor closing in. It ends clearly short of what "
            f"{leader} had reached by {step} ({found.beyond_delay.p_text}), so the gap is more "
            f"than {delay}."
        )
    if found.delay_sign is None:
        return (
            f"{behind} has clearly slowed down ({found.speedup.p_text}), and yet the gap has held "
            "since the blocks. A mere delay would have made it shrink."
        )
    if logged:
        return (
            f"{behind} does not end clearly short of what {leader} had reached by {step}, so the "
            f"gap may be no more than {delay}."
        )
    return (
        f"Ruling it out takes every run's score at or before {step}. Add earlier steps, or train "
        "longer."
    )


def verdict(study: Study, foil: str | None = None) -> Verdict:
    """Judges the first contrast of a study, by default on the primary foil.

    It reads the text score, as the margin keeps growing after accuracy has saturated.
    """
    spec = study.spec
    foil = foil or spec.primary.foil
    if not stage_ends(spec):
        if spec.question == "bias":
            return Verdict(None, _ABOUT_BIAS)
        lacking = (
            role for role in ("blocks", "tail", "extension") if not getattr(roles_of(spec), role)
        )
        return Verdict(
            None,
            f"To tell whether a gap lasts, a study must compare its twins after the "
            f"{listed(lacking)}. This one does not.",
        )
    if not spec.contrasts or foil not in spec.evaluation.foils:
        return Verdict(None, f"A verdict takes two twins that are compared on {foil} foils.")
    if faults := {why for run, why in study.flagged.items() if run.arm in spec.contrasts[0]}:
        return Verdict(
            None, f"A run {listed(sorted(faults), 'or')}, so a gap says nothing about order."
        )
    measure = measure_of(study, "text", spec.primary.split, foil)
    return judge_measure(measure, spec.contrasts[0], _timeline(spec), spec.smallest_gap)


def _timeline(spec: StudySpec) -> Timeline:
    return Timeline(spec.task_start, *stage_ends(spec))


def explain_kind(found: GapHistory, first: str, second: str) -> str:
    """Says which condition of the rule decided. `first` and `second` are the arms' labels."""
    tail, end = found.tail, found.extension
    half = found.beyond_half.p_text
    leader = first if tail.clearly_above else second
    if found.kind in LASTING:
        return f"Clearly over half of the lead of {leader} lasts ({half})"
    if found.kind == "head-start":
        return f"Clearly under half of the lead of {first} lasts ({half})"
    if found.kind == "recency":
        return f"The tail cut the lead of {second} to under a quarter"
    if found.kind == "no-gap":
        return (
            f"The last two intervals lie within ±{found.smallest:g}, the smallest gap that counts"
        )
    if found.may_be_delay:
        return f"{leader} leads at the end, but a mere delay is not ruled out"
    if end.clear and abs(end.delta) >= found.smallest and not found.standing_side:
        ahead = first if end.clearly_above else second
        return f"{ahead} leads at the end, but had no such lead after the tail"
    if tail.clear and abs(tail.delta) < found.smallest:
        return f"After the tail {leader} leads by under {found.smallest:g}, too little to count"
    if tail.clear and tail.side == found.beyond_half.side == end.side:
        return f"At the end {leader} leads by under {found.smallest:g}, too little to count"
    if tail.clear:
        return f"After the tail {leader} leads, but half of that is not shown to last"
    if found.blocks.clearly_below:
        return f"The lead of {second} is not shown to shrink to a quarter and stay there"
    return f"No lead is clear after the tail, but one of {found.smallest:g} is not ruled out"


def other_lasting_gaps(study: Study) -> dict[str, GapHistory]:
    """Returns the other foils whose gap stands at the end, unless it sides with the primary's."""
    spec = study.spec
    others = {}
    for foil in spec.evaluation.foils:
        values = select(study, "text", spec.primary.split, foil)
        paired = pair_scores(values, spec.contrasts[0], _timeline(spec))
        others[foil] = GapHistory.of(paired, spec.smallest_gap)
    side = others.pop(spec.primary.foil).tail.side
    return {foil: found for foil, found in others.items() if found.standing_side not in (0, side)}


def describe_condition(spec: StudySpec) -> str:
    """Returns a closing clause on what in the design lets a gap last; empty if nothing does."""
    names = spec.contrasts[0] if spec.contrasts else spec.arms
    phases = [span.phase for name in names for span in spec.arms[name].spans]
    if any(phase.frozen for phase in phases):
        return " when some weights are frozen by design"
    foils = {
        foil for phase in phases for name in phase.streams for foil in spec.streams[name].foils
    }
    cue = _CUES.get(spec.primary.foil)
    if spec.task.talks or not cue or cue in map(_CUES.get, foils):
        return ""
    return f" as long as no practice demands {cue}"
