"""A study's curves: who is ahead when, and the tables and figures that findings share."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import pandas as pd

from critperiod import charts
from critperiod.analysis.notation import listed
from critperiod.analysis.paired import MIN_PAIRS
from critperiod.charts.names import METRIC_TITLES, minus
from critperiod.findings.by_setting import timing_figure
from critperiod.findings.comparison import Comparison, measure_of, require_metric
from critperiod.findings.finding import Figure, Finding, capitalized, headline_about, named, table
from critperiod.findings.measure import Claim
from critperiod.findings.provenance import name_seeds, provenance
from critperiod.spec.roles import stage_ends
from critperiod.store.study import Study

# Words for a stretch of readings, where 0 is the blocks' end, 1 the tail's and 2 the extension's.
_STAGE_WORDS: dict[tuple[int | None, ...], str] = {
    (0,): "right after the blocks",
    (1,): "after some shared practice",
    (2,): "in the end",
    (0, 1): "after the blocks and some shared practice",
    (1, 2): "once both get the same practice",
    (0, 1, 2): "after the blocks, and still in the end",
}


class LeaderOverTime(Finding):
    """Who is clearly ahead at each reading, on any metric and set. `each_seed` draws each seed."""

    title = "Trajectories"

    def __init__(self, compared: Comparison, each_seed: bool = False) -> None:
        spec = compared.study.spec
        self.each_seed = each_seed
        self.readings = [compared.at(step) for step in sorted(set(spec.readings.values()))]
        self.last = last = self.readings[-1]
        if not last.seeds:
            self.sentence = last.unmeasured
            return
        if not spec.contrasts:
            self.sentence = last.spread
        elif last.gap.pairs < MIN_PAIRS:
            self.sentence = last.standing
            self.notes = [f"A test takes {MIN_PAIRS} seeds."]
        else:
            self._tell_leaders()

    def _tell_leaders(self) -> None:
        """Sets the sentence and the notes. If the whole story is too long, it becomes a note."""
        last = self.last
        contrary = contrary_notes(last)
        conditions = [f"by the {last.measure.name}"] if last.metric != "text" else []
        if contrary:
            conditions.append(f"on {last.measure.tests}")
        opening = f"{' '.join(conditions)}, " if conditions else ""
        (leader, moments), *later = (
            (leader, _list_moments(stretch))
            for leader, stretch in groupby(self.readings, lambda each: each.leader)
        )
        story = capitalized(f"{opening}{_who_is_ahead(last.arms, leader)} {moments}.")
        for leader, moments in later:
            story += f" {capitalized(moments)}, {named(leader) if leader else 'neither'} is."
        ending = capitalized(f"{opening}{_who_is_ahead(last.arms, last.leader)} at the end.")
        self.sentence = headline_about(last.arms, story, ending)
        whole = [story] if self.sentence.endswith(" at the end.") else []
        self.notes = [*whole, *(claim.text for claim in rank_claims(last)), *contrary]

    def figures(self) -> Iterable[Figure]:
        last = self.last
        yield trajectory_figure(last.study, last.metric, last.split, last.foil, self.each_seed)

    def details(self) -> Iterable[str]:
        study, last = self.last.study, self.last
        declared = Comparison.primary(study, study.spec.primary.metric)
        kinds = ("**primary**" if each == declared else "secondary" for each in self.readings)
        rows = [
            (f"{each.moment}, step {each.step}", str(each.gap), each.gap.evidence, kind)
            for each, kind in zip(self.readings, kinds, strict=True)
        ]
        title = f"{last.measure.title}, {minus(last.arms)}"
        if study.spec.contrasts:
            yield table(pd.DataFrame(rows, columns=["Reading", title, "Test", "Outcome"]))

    def detail_figures(self) -> Iterable[Figure]:
        last = self.last
        if last.study.spec.contrasts:
            measure = measure_of(last.study, last.metric, last.split, last.foil)
            yield measure.gap(last.arms, self.each_seed)


def _who_is_ahead(arms: tuple[str, str], leader: str | None) -> str:
    first, second = map(named, arms if leader != arms[1] else reversed(arms))
    if leader:
        return f"{first} is clearly ahead of {second}"
    return f"neither {first} nor {second} is clearly ahead"


def _list_moments(readings: Iterable[Comparison]) -> str:
    """Names readings in one phrase, in everyday words if they are those that a verdict reads."""
    readings = list(readings)
    spec, arms = readings[0].study.spec, readings[0].arms
    ends = stage_ends(spec) if set(arms) == set(spec.contrasts[0]) else []
    stages = tuple(ends.index(each.step) if each.step in ends else None for each in readings)
    if stages in _STAGE_WORDS:
        return _STAGE_WORDS[stages]
    return f"after {listed(each.moment.removeprefix('after ') for each in readings)}"


def rank_claims(compared: Comparison) -> Iterator[Claim]:
    """Yields a claim if the leader of a comparison is behind another arm of the study."""
    if not (leader := compared.leader):
        return
    arms = compared.curves["arm"].unique()
    if above := [arm for arm in arms if compared.mean(arm) > compared.mean(leader)]:
        best = max(above, key=compared.mean)
        yield compared.claim(
            f"Of all {len(arms)} models, {named(best)} does best, with {compared.score(best)}, and "
            f"{named(leader)} is in place {len(above) + 1}."
        )


def contrary_notes(compared: Comparison) -> list[str]:
    """Returns a note for each other foil with another leader.

    The notes have no numbers, as they stand beside a figure that shows one foil.
    """
    return [
        f"But on {other.measure.tests} {named(str(other.leader))} is clearly ahead {other.moment}."
        for other in compared.contrary()
    ]


def contrasts(study: Study, foil: str | None = None) -> pd.DataFrame:
    """Returns every declared contrast at every reading on every metric.

    By default they are on the primary foil.
    """
    spec, primary = study.spec, study.spec.primary
    split = primary.split
    foil = foil or primary.foil
    declared = (primary.reading, primary.metric, primary.foil)
    measures = {metric: measure_of(study, metric, split, foil) for metric in study.outcomes}
    rows = [
        measures[metric].contrast(arms, reading)
        | {"split": split, "foil": foil}
        | {"primary": index == 0 and (reading, metric, foil) == declared}
        for index, arms in enumerate(spec.contrasts)
        for reading in spec.readings
        for metric in study.outcomes
    ]
    columns = "arms reading step metric delta low high p pairs split foil primary"
    return pd.DataFrame(rows, columns=columns.split())


def arm_means(study: Study) -> pd.DataFrame:
    """Returns each arm's mean metrics on each set at each reading."""
    readings = pd.DataFrame(study.spec.readings.items(), columns=["reading", "step"])
    rows = readings.merge(study.metrics, on="step")
    keys = ["reading", "step", "split", "foil", "arm"]
    return rows.groupby(keys, sort=False)[study.outcomes].mean().reset_index()


def trajectory_figure(
    study: Study, metric: str, split: str, foil: str, each_seed: bool = False
) -> Figure:
    """Draws each arm's mean over training. `each_seed` adds a line for each seed."""
    return measure_of(study, metric, split, foil).trajectories(each_seed)


def contrast_figure(studies: Sequence[Study], metric: str) -> Figure:
    """Draws every contrast of each study, on that study's primary set."""
    sets: dict[str, list[str]] = {}
    for study in studies:
        split, foil = study.spec.primary.split, study.spec.primary.foil
        require_metric(study, metric)
        flags = ", with flagged runs" if study.flagged else ""
        about = f"“{study.name}” ({name_seeds(study.seeds)}{flags})"
        sets.setdefault(f"On {split} puzzles with {foil} foils", []).append(about)
    source = " ".join(f"{on}: {', '.join(names)}." for on, names in sets.items())
    rows = pd.concat(contrasts(study).assign(study=study.name) for study in studies)
    rows = rows[rows["metric"] == metric]
    rows["arms"] = list(map(minus, rows["arms"]))
    prefix = rows["study"] + ": " if len(studies) > 1 else ""
    labeled = rows.assign(label=prefix + rows["arms"] + ", end of " + rows["reading"])
    chart = charts.rows.forest_chart(labeled, f"Paired gap in {METRIC_TITLES[metric].lower()}")
    source = source if len(studies) > 1 else provenance(study, split=split, foil=foil)
    return Figure(chart, rows, "contrasts", f"{source} {charts.rows.LEGEND}")


def onset_figure(study: Study, metric: str) -> Figure:
    """Draws the scores at the primary reading against the onset of the block that arms move."""
    primary = study.spec.primary
    on = metric, primary.split, primary.foil
    return timing_figure(study, on, study.spec.readings[primary.reading], "onset")
