"""Where does the verdict hold? The map of a sweep's cells."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from critperiod import charts
from critperiod.analysis.curves import gaps
from critperiod.analysis.notation import counted, listed, percent, signed
from critperiod.analysis.paired import estimate, estimates_in
from critperiod.charts.names import METRIC_TITLES, minus
from critperiod.findings.comparison import Comparison, leader_first
from critperiod.findings.finding import (
    Figure,
    Finding,
    bullets,
    escape_markup,
    headline_about,
    named,
    plain,
    table,
)
from critperiod.findings.outcome import Outcome
from critperiod.findings.verdict import (
    LASTING,
    Verdict,
    describe_condition,
    other_lasting_gaps,
    tell_story,
    verdict,
)
from critperiod.spec.typed import format_value
from critperiod.store.sweeps import Sweep, SweepCell


def cell_verdict(cell: SweepCell) -> Verdict:
    """Returns the verdict of a sweep's cell, but none before all of its seeds are in.

    Looking early and often would favor a finding.
    """
    if cell.error:
        return Verdict(None, f"This cell failed: {cell.error.rstrip('.')}.")
    if missing := cell.missing_runs():
        return Verdict(None, f"{len(missing)} of its {len(cell.spec.runs)} runs are unfinished.")
    assert cell.study  # it has finished runs
    return verdict(cell.study)


def cell_gap(cell: SweepCell, reading: str, foil: str) -> dict[str, float]:
    """Returns a cell's gap, both arms' means, and in how many pairs each leads by enough.

    Near the edge of an effect each seed tends to go one way or the other, and a mean of 0.5 may
    describe no seed. The counts tell that apart from a gap of 0.5 in all of them.
    """
    paired = pd.Series(dtype=float)
    means = [math.nan, math.nan]
    smallest = math.inf
    study = cell.study
    if study and study.spec.contrasts:
        spec = study.spec
        smallest = spec.smallest_gap
        if reading in spec.readings and foil in spec.evaluation.foils:
            at = replace(
                Comparison.primary(study, spec.share_metric), foil=foil, step=spec.readings[reading]
            )
            paired = gaps(at.curves, at.arms, at.step)
            means = [at.mean(arm) for arm in at.arms]
    rounded = paired.round(6)  # so that 0.3 − 0.2 counts as 0.1
    return asdict(estimate(paired)) | {
        "first_ahead": int((rounded >= smallest).sum()),
        "second_ahead": int((-rounded >= smallest).sum()),
        "first_score": means[0],
        "second_score": means[1],
    }


class VerdictMap(Finding):
    """How many cells have each verdict, and where another foil tells the opposite."""

    title = "The map"

    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self.base = base = sweep.spec.study
        self.arms = base.contrasts[0] if base.contrasts else ()
        self.verdicts = {cell.name: cell_verdict(cell) for cell in sweep.cells}
        self.titles = {
            cell.name: self.verdicts[cell.name].title
            if cell.state == "finished"
            else cell.state.capitalize()
            for cell in sweep.cells
        }
        judged = [c.study for c in sweep.cells if c.study and self.verdicts[c.name].kind]
        kinds = Counter(found.kind for found in self.verdicts.values() if found.kind)
        # The commonest first, but any that decides something comes before inconclusive.
        self._kinds = sorted(kinds, key=lambda kind: (kind == "inconclusive", -kinds[kind]))
        self._agreeing = [
            cell for cell in sweep.cells if self.verdicts[cell.name].kind in self._kinds[:1]
        ]
        self.typical_cell = (self._agreeing or sweep.cells)[0].name
        self.sentence = self._headline()
        contrary = Counter(
            (foil, leader_first(study.spec.contrasts[0], history.standing_side)[0])
            for study in judged
            for foil, history in other_lasting_gaps(study).items()
        )
        counts = Counter(self.titles.values()).most_common()
        tally = listed(f"{title.lower()} in {count}" for title, count in counts)
        self.notes = (
            [f"Of {counted(len(sweep.cells), 'cell')}: {tally}."] if len(counts) > 1 else []
        )
        self.notes += [
            f"But on {foil} foils {named(arm)} still leads at the end in {counted(count, 'cell')}."
            for (foil, arm), count in contrary.items()
        ]
        if judged:
            self.notes.append(
                "The cells share their seeds, and each is judged alone, so trust a region of the "
                "map more than a single cell."
            )

    def _headline(self) -> str:
        """Tells the leading verdict, and in how many cells it holds."""
        cells, agreeing = self.sweep.cells, self._agreeing
        if not agreeing:
            yet = " yet" if any(cell.state == "unfinished" for cell in cells) else ""
            return f"No setting of this sweep has a verdict{yet}."
        kind, *others = self._kinds
        settings = "the one setting" if len(cells) == 1 else f"all {len(cells):,} settings"
        if len(agreeing) < len(cells):
            settings = f"{len(agreeing):,} of the {len(cells):,} settings"
        conditions = {describe_condition(cell.study.spec) for cell in agreeing if cell.study}
        condition = conditions.pop() if len(conditions) == 1 and kind in LASTING else ""
        story = f"{tell_story(kind, self.arms)} in {settings} tried"
        if condition:
            story += f",{condition}"
        sentence = f"**{self.titles[self.typical_cell]}.** {story}."
        if set(others) - {"inconclusive"}:
            return headline_about(self.arms, f"{sentence} Others disagree.")
        if others and all(found.kind for found in self.verdicts.values()):
            return headline_about(self.arms, f"{sentence} The rest are inconclusive.", sentence)
        return headline_about(self.arms, sentence)

    def figure(self, reading: str, foil: str, chosen: str = "") -> Figure:
        """Draws the gap of each cell at a reading. `chosen` names a cell to highlight."""
        sweep, base, arms = self.sweep, self.base, self.arms
        rows = pd.DataFrame(
            cell.columns
            | {"cell": cell.name, "verdict": self.titles[cell.name]}
            | cell_gap(cell, reading, foil)
            for cell in sweep.cells
        )
        found = estimates_in(rows)
        ahead = rows["first_ahead"].mask(rows["delta"] < 0, rows["second_ahead"])
        drawn = rows[["cell", "verdict", "delta"]].assign(
            title=[cell.spec.title for cell in sweep.cells],
            detail=[gap.with_p for gap in found],
            gap=[signed(round(gap.delta, 2)) if gap.pairs else "" for gap in found],
            share=[
                f"{n} of {gap.pairs}" if gap.pairs else ""
                for n, gap in zip(ahead, found, strict=True)
            ],
        )
        for index, field in enumerate(sweep.spec.fields):
            drawn[f"axis{index}"] = [format_value(cell.values[field]) for cell in sweep.cells]
        about = "Its study declares no contrast of two twins, so there is no gap to show."
        if arms:
            about = (
                f"Color and number: the mean gap in {METRIC_TITLES[base.share_metric].lower()}, "
                f"{minus(arms)}, at the end of {reading}, on {base.primary.split} puzzles with "
                f"{foil} foils. Below it: the seeds whose own gap is at least {base.smallest_gap} "
                "on that side. Mark: the verdict, which reads the gaps after the blocks, tail and "
                "extension on "
                f"{base.primary.foil} foils."
            )
        on = {
            "split": base.primary.split,
            "foil": foil,
            "metric": base.share_metric,
            "arms": minus(arms),
        }
        numbers = rows.assign(sweep=sweep.name, reading=reading, **on)
        chart = charts.heatmaps.verdict_map(drawn, sweep.spec.axes, base, chosen)
        caption = f"Sweep “{sweep.name}”, seeds {base.seeds}. {about}"
        return Figure(chart, numbers, f"map-{reading}-{foil}", caption)

    def figures(self) -> Iterable[Figure]:
        yield self.figure(self.base.primary.reading, self.base.primary.foil)

    def detail_figures(self) -> Iterable[Figure]:
        return (self.figure(self.base.primary.reading, foil) for foil in self._foils()[1:])

    def details(self) -> Iterable[str]:
        base = self.base
        yield self.problems()
        if self.arms:
            yield (
                f"The gap in {METRIC_TITLES[base.share_metric].lower()}, {minus(self.arms)}, on "
                f"{base.primary.split} puzzles, with 95% intervals. The last two columns give both "
                f"twins at the last reading; one is ahead in a seed if it leads by "
                f"{base.smallest_gap} or more."
            )
        for foil in self._foils():
            rows = pd.DataFrame(self._rows(foil))
            if len(rows.columns) > len(self.sweep.spec.axes):  # it has more than the settings
                yield from (f"On {foil} foils:", table(rows))

    def _foils(self) -> list[str]:
        """Returns the foils to report, with the primary one first."""
        others = self.base.evaluation.foils if self.arms else ()
        return list(dict.fromkeys([self.base.primary.foil, *others]))

    def _rows(self, foil: str) -> Iterable[dict[str, str]]:
        """Yields a row of the table for each cell."""
        readings = (
            sorted(self.base.readings, key=self.base.readings.__getitem__) if self.arms else []
        )
        for cell in self.sweep.cells:
            row = {
                escape_markup(axis.title.capitalize()): escape_markup(
                    format_value(cell.values[axis.field])
                )
                for axis in self.sweep.spec.axes
            }
            if foil == self.base.primary.foil:
                row["verdict"] = self.titles[cell.name].lower()
            found = [cell_gap(cell, reading, foil) for reading in readings]
            if found and (last := found[-1])["pairs"]:
                headings = (f"after {reading}" for reading in readings)
                row |= zip(headings, map(str, estimates_in(pd.DataFrame(found))), strict=True)
                row["scores at the end"] = (
                    f"{percent(last['first_score'])} : {percent(last['second_score'])}"
                )
                row["seeds ahead"] = "{first_ahead} : {second_ahead} of {pairs}".format(**last)
            yield row

    def problems(self) -> str:
        """Returns a Markdown list of why cells that are no longer training have no verdict."""
        cells: dict[str, list[str]] = {}
        for cell in self.sweep.cells:
            found = self.verdicts[cell.name]
            if cell.state != "unfinished" and not found.kind:
                cells.setdefault(found.reason, []).append(cell.spec.title)
        return bullets(
            escape_markup(
                f"{'; '.join(titles) if len(titles) < len(self.titles) else 'Every cell'}: {why}"
            )
            for why, titles in cells.items()
        )

    def numbers(self) -> dict[str, Any]:
        return {"cells": [self._summary(cell) for cell in self.sweep.cells]}

    def _summary(self, cell: SweepCell) -> dict[str, Any]:
        study = cell.study
        found = self.verdicts[cell.name]
        spec = study.spec if study and study.spec.contrasts else None
        return {
            "values": cell.values,
            "verdict": found.kind,
            "train_longer": found.train_longer,
            "reason": Outcome(study).reason if study and found.kind else plain(found.reason),
            "state": cell.state,
            "error": cell.error or None,
            "study": study.name if study else None,
            "folder": cell.folder,
            "gaps": [
                {"reading": reading, "foil": foil} | cell_gap(cell, reading, foil)
                for foil in (spec.evaluation.foils if spec else ())
                for reading in (spec.readings if spec else ())
            ],
        }
