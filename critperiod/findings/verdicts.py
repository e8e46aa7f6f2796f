"""A study's verdict, in words."""

from dataclasses import dataclass

from critperiod.analysis.contrasts import by_seed, gaps, select
from critperiod.analysis.notation import percent, signed
from critperiod.analysis.paired import MIN_PAIRS, estimate
from critperiod.analysis.verdict import (
    MIN_LASTING_GAP,
    Course,
    Kind,
    contrary_courses,
    course,
    course_steps,
)
from critperiod.findings.provenance import describe_flags
from critperiod.findings.treatments import reversibility
from critperiod.store.study import Study

MEANINGS: dict[Kind, str] = {
    "critical-period": "What came first decided the outcome, and more of the same training did "
    "not undo it.",
    "head-start": "What came first gave a lead, and further training wore most of it away.",
    "recency": "Performance followed whatever was trained last.",
    "inconclusive": "The gaps fit none of the three patterns. That is not evidence of no gap.",
}
_CUES = {"color": "color", "color-word": "color", "shape": "shape", "shape-word": "shape"}


@dataclass(frozen=True)
class Verdict:
    kind: Kind | None  # None: the rule does not apply
    reason: str

    @property
    def title(self) -> str:
        return (self.kind or "no verdict").replace("-", " ").capitalize()


def verdict(study: Study, foil: str | None = None) -> Verdict:
    """By default on the foil of the study's primary outcome, with what other foils contradict."""
    spec = study.spec
    foil = foil or spec.primary.foil
    if missing := [role for role, step in course_steps(spec).items() if not step]:
        return Verdict(
            None, f"A verdict needs readings that this study lacks: {', '.join(missing)}."
        )
    if not spec.contrasts or foil not in spec.evaluation.foils:
        return Verdict(None, f"A verdict needs a contrast of two arms, measured on {foil} foils.")
    arms = spec.contrasts[0]
    if flagged := {run: why for run, why in study.flagged.items() if run.arm in arms}:
        return Verdict(None, f"{describe_flags(flagged)} A gap would say nothing about order.")
    found = course(study, foil)
    sentences = [explain(found, arms, foil)]
    if found.kind and foil == spec.primary.foil:
        sentences += _other_sides(study, found)
    return Verdict(found.kind, " ".join(sentences))


def explain(found: Course, arms: tuple[str, str], foil: str) -> str:
    if found.kind is None:
        return f"A verdict needs {MIN_PAIRS} seed pairs, and there are {found.pairs}."
    tail, extension = found.tail.with_p, found.extension.with_p
    lead = f"On {foil} foils, the {arms[0]} arm's text score leads after the tail by {tail}."
    if found.kind == "critical-period":
        return (
            f"{lead} After the extension it still leads by {extension}: clearly over half of that "
            f"({found.beyond_half.p_text})."
        )
    if found.kind == "head-start":
        return (
            f"{lead} After the extension the gap is {extension}: clearly less than half of that "
            f"({found.beyond_half.p_text})."
        )
    readings = (
        f"On {foil} foils, the text-score gap, {arms[0]} minus {arms[1]}, is "
        f"{found.blocks.with_p} after the blocks; {tail} after the tail; and {extension} after "
        "the extension."
    )
    if found.kind == "recency":
        shrunk = "The arm that met the experience last was clearly ahead, and the tail cut its lead"
        return f"{readings} {shrunk} to under a quarter."
    return f"{readings} {_obstacle(found, *arms)}"


def _obstacle(found: Course, first: str, second: str) -> str:
    if found.tail.clearly_above:
        if found.tail.delta < MIN_LASTING_GAP:
            return f"The {first} lead is below {MIN_LASTING_GAP}, and does not clearly halve."
        return f"The {first} arm leads, but whether half of that lasts is unclear."
    if found.tail.clearly_below and found.extension.clearly_below:
        return (
            f"The second arm, {second}, leads, and lastingly. The rule looks only for a lead of "
            "the first, so list the arm that should be favored first in the contrast."
        )
    if not found.blocks.clearly_below:
        return f"No {first} lead is clear after the tail, and no {second} lead after the blocks."
    if found.extension.clearly_above:
        return f"The {second} lead is lost, but one of {first} appears in the extension."
    quarter = signed(found.small)
    return f"The {second} lead is not shown to shrink to a quarter ({quarter}) and stay there."


def _other_sides(study: Study, main: Course) -> list[str]:
    spec, contrary = study.spec, contrary_courses(study)
    sentences = [
        f"But on {foil} foils the {spec.contrasts[0][found.lasting_side < 0]} arm leads, and "
        f"lastingly: the gap is {found.tail.with_p} after the tail, and {found.extension.with_p} "
        f"after the extension. {_ending(study, foil)}"
        for foil, found in contrary.items()
    ]
    cues = [{_CUES.get(spec.primary.foil), _CUES.get(foil)} for foil in contrary]
    if main.lasting_side and {"color", "shape"} in cues:
        sentences.append(
            "Each arm keeps a cue of its own: the first useful cue shuts out the other."
        )
    return sentences


def verdict_text(study: Study) -> str:
    """As Markdown."""
    main, order_free = verdict(study), verdict(study, "order-free")
    if main.kind is None:
        return f"**{main.title}.** {main.reason}"
    parts = [f"**{main.title}.** {MEANINGS[main.kind]} {main.reason}"]
    if main.kind == "critical-period":
        parts.append(reversibility(study))
    if main.kind == "head-start":
        parts.append(f"{_ending(study, study.spec.primary.foil)} {_margin_left(study)}")
    if order_free.kind and study.spec.primary.foil != "order-free":
        parts.append(
            f"On order-free groups the same rule gives **{order_free.title.lower()}**. "
            f"{order_free.reason} {_ending(study, 'order-free')} Color and position alone pass "
            "half of these groups, so only a score well above 50% shows binding of color to shape."
        )
    return "\n\n".join(parts)


def _last_step(study: Study) -> int:
    return course_steps(study.spec)["extension"] or study.spec.steps


def _ending(study: Study, foil: str) -> str:
    spec = study.spec
    values, step = select(study, "text", spec.primary.split, foil), _last_step(study)
    ends = [f"{a} passes {percent(by_seed(values, a, step).mean())}" for a in spec.contrasts[0]]
    return f"At the end, {' and '.join(ends)}."


def _margin_left(study: Study) -> str:
    spec = study.spec
    values = select(study, "margin", spec.primary.split, spec.primary.foil)
    gap = estimate(gaps(values, spec.contrasts[0], _last_step(study)))
    return f"A ceiling can hide a lead; the margin, which has none, then differs by {gap.with_p}."
