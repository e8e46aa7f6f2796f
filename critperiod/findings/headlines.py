"""What a study found, in one plain sentence. The intervals behind it are in `verdicts.py`."""

from dataclasses import replace
from itertools import groupby

from critperiod.analysis.contrasts import by_seed, select
from critperiod.analysis.notation import percent
from critperiod.analysis.paired import MIN_PAIRS
from critperiod.analysis.recovery import RECOVERED, recovery_table, therapy_response
from critperiod.analysis.verdict import contrary_courses
from critperiod.charts.names import METRIC_TITLES
from critperiod.findings import talking
from critperiod.findings.comparison import Comparison, Headline, after, listed, named, plain_metric
from critperiod.findings.verdicts import Verdict, verdict
from critperiod.spec.formats import roles_of
from critperiod.store.study import Study


def headline(study: Study) -> Headline:
    """The one place that chooses what a study leads with."""
    if not study.spec.contrasts:
        return Headline(_each_arm(study))
    if (found := verdict(study)).kind:
        return _of_verdict(study, found)
    return _of_primary_outcome(study)


def shown_tests(study: Study) -> list[tuple[str, str]]:
    """The readings and foils that the headline speaks of."""
    spec, primary = study.spec, study.spec.primary
    if verdict(study).kind:
        roles = roles_of(spec)
        readings = [str(name) for name in (roles.blocks, roles.tail, roles.extension)]
        others = list(contrary_courses(study))
    else:
        readings, step = [primary.reading], spec.readings[primary.reading]
        compared = Comparison.primary(study, plain_metric(spec)) if spec.contrasts else None
        others = compared.contrary_foils(step) if compared else []
    return [(name, primary.foil) for name in readings] + [(readings[-1], foil) for foil in others]


def shown_metric(study: Study) -> str:
    """The verdict rule reads the text score, whatever the study declares."""
    return "text" if verdict(study).kind else plain_metric(study.spec)


def course_headline(compared: Comparison) -> Headline:
    """Who is clearly ahead at each reading."""
    readings = sorted(compared.study.spec.readings.items(), key=lambda item: item[1])
    name, last = readings[-1]
    if compared.gap(last).pairs < MIN_PAIRS:
        return Headline(_too_few(compared, name))
    parts: list[str] = []
    for leader, stretch in groupby(readings, lambda item: compared.leader(item[1])):
        names = (after(reading).removeprefix("after ") for reading, _ in stretch)
        moments = listed(names, "and" if leader else "or")
        who = named(leader) if leader else "neither arm"
        parts.append(f"{who} {'' if parts else 'is clearly ahead '}after {moments}")
    measure = f"{METRIC_TITLES[compared.metric]} on {compared.tests}"
    return Headline(f"{measure}: {', and '.join(parts)}.", (*compared.other_sides(last),))


def _of_verdict(study: Study, found: Verdict) -> Headline:
    spec, roles, compared = study.spec, roles_of(study.spec), Comparison.primary(study, "text")
    blocks, tail, extension = map(str, (roles.blocks, roles.tail, roles.extension))
    first, second = compared.arms

    def fading(arm: str, early: str, late: str) -> str:
        other, step = compared.other(arm), spec.readings[late]
        return (
            f"{after(early)} {compared.scores(spec.readings[early], arm)} on {compared.tests}, but "
            f"{after(late)} they score {compared.score(arm, step)} and "
            f"{compared.score(other, step)}."
        )

    end = spec.readings[extension]
    ending = f"{after(extension)} {compared.scores(end)} on {compared.tests}."
    notes = compared.other_sides(end, contrary_courses(study))
    if found.kind == "recency":
        story = f"The arm that practiced last leads only briefly: {fading(second, blocks, tail)}"
        notes += _by_margin(compared, tail)
    elif found.kind == "head-start":
        story = f"An early lead wears away: {fading(first, tail, extension)}"
        notes += _by_margin(compared, extension)
    elif found.kind == "critical-period":
        story = f"What came first still shows at the end: {ending}"
        notes += _therapy(study)
    else:
        story = f"The gaps fit none of the three patterns: {ending}"
        notes.append("That is not evidence of no gap.")
    return Headline(f"**{found.title}.** {story}", tuple(notes))


def _of_primary_outcome(study: Study) -> Headline:
    """For a study that the verdict rule does not fit, or that has too few seeds for it."""
    spec = study.spec
    compared, reading = Comparison.primary(study, plain_metric(spec)), spec.primary.reading
    step = spec.readings[reading]
    if compared.gap(step).pairs < MIN_PAIRS:
        return Headline(_too_few(compared, reading), tuple(_recovery(study)))
    if spec.primary.metric == "exact" and not (spec.onset_of or study.flagged):
        return talking.headline(study)
    leader = compared.leader(step)
    if stream := spec.onset_of:
        cases = (
            f"{compared.score(arm, step)} if it starts at step {spec.arms[arm].onset(stream)}"
            for arm in compared.arms
        )
        matters = "matters" if leader else "makes no clear difference"
        sentence = (
            f"The timing of the {stream} block {matters}: on {compared.tests} {after(reading)}, "
            f"a model scores {listed(cases)}."
        )
    elif leader:
        other = compared.other(leader)
        sentence = (
            f"{named(leader)} clearly beats {named(other)}: {after(reading)} it scores "
            f"{compared.score(leader, step)} against {compared.score(other, step)} on "
            f"{compared.tests}."
        )
    else:
        sentence = (
            f"The gap is not clear: {after(reading)} {compared.scores(step)} on {compared.tests}."
        )
    notes = [*compared.other_sides(step), *_by_margin(compared, reading), *_recovery(study)]
    if any(run.arm in compared.arms for run in study.flagged):
        notes.append("The flagged runs are included, so a gap may say nothing about the design.")
    return Headline(sentence, tuple(notes))


def _too_few(compared: Comparison, reading: str) -> str:
    step = compared.study.spec.readings[reading]
    if not (pairs := compared.gap(step).pairs):
        return f"No seed has a score for both {listed(map(named, compared.arms))}."
    return (
        f"So far {compared.scores(step)} on {compared.tests} {after(reading)}, but a test takes "
        f"{MIN_PAIRS} seeds and this has {pairs}."
    )


def _each_arm(study: Study) -> str:
    spec, primary = study.spec, study.spec.primary
    values = select(study, plain_metric(spec), primary.split, primary.foil)
    step = spec.readings[primary.reading]
    scores = (f"{named(a)} scores {percent(by_seed(values, a, step).mean())}" for a in spec.arms)
    return f"On {primary.foil} foils, {listed(scores)} {after(primary.reading)}."


def _by_margin(compared: Comparison, reading: str) -> list[str]:
    """A score near 100% can hide a lead."""
    step = compared.study.spec.readings[reading]
    leader = replace(compared, metric="margin").leader(step)
    if compared.metric != "text" or not leader or leader == compared.leader(step):
        return []
    return [f"By the margin, which has no ceiling, {named(leader)} leads {after(reading)}."]


def _therapy(study: Study) -> list[str]:
    if not (response := therapy_response(study)):
        return []
    change = (
        f"it takes the lead of {named(study.spec.contrasts[0][0])} from "
        f"{100 * response.before.delta:z.0f} points to {100 * response.after.delta:z.0f}"
    )
    outcomes = {
        True: f"This therapy does not undo the gap: {change}, and stalls.",
        False: f"Therapy undoes most of the gap: {change}.",
        None: f"Therapy is not shown to undo the gap: {change}.",
    }
    return [outcomes[response.irreversible]]


def _recovery(study: Study) -> list[str]:
    rows = recovery_table(study)
    arms = rows["arm"].map(named)
    reach, miss = arms[rows["updates"].notna()], arms[rows["updates"].isna()]
    goal = f"{RECOVERED:.0%} on {study.spec.primary.foil} foils"
    if reach.empty:
        return [] if miss.empty else [f"No arm reaches {goal} in most of its seeds."]
    but = "" if miss.empty else f", but not in {listed(miss)}"
    return [f"Most seeds reach {goal} at some point in {listed(reach)}{but}."]
