"""When each layer is most sensitive, and when its weights move most."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from critperiod import charts
from critperiod.analysis.notation import counted, listed
from critperiod.charts.names import part_label
from critperiod.findings.finding import Figure, Finding, escape_markup, headline, named
from critperiod.findings.provenance import provenance, sourced
from critperiod.store.study import Study


class _Wording(NamedTuple):
    title: str
    peak: str  # what happens at the peak
    reading: str  # how to read the curves


_WORDINGS = {
    "fisher": _Wording(
        "Fisher trace",
        "Sensitivity peaks",
        "Where a curve is high, a small change to that layer's weights changes the choices most.",
    ),
    "distance": _Wording(
        "Distance moved",
        "The weights move away fastest",
        "Where a curve climbs, that layer's weights are moving away from where they began.",
    ),
}


class LayerPeaks(Finding):
    """The phase in which each compared arm's layers peak. `measure` is "fisher" or "distance".

    The peak is the highest point of any layer's median trace, or the steepest climb of any layer's
    median distance. A flat top makes that a matter of luck, so a note counts the seeds that agree.
    """

    def __init__(self, study: Study, measure: str) -> None:
        self.study, self.measure = study, measure
        spec, wording = study.spec, _WORDINGS[measure]
        self.title = wording.title
        medians = _medians(study, measure)
        phases, places, agreeing = {}, [], []
        doubt = ""
        for arm in spec.contrasts[0] if spec.contrasts else tuple(spec.arms)[:2]:
            if not (peak := self._peak(medians[medians["arm"] == arm])):
                continue
            layer, step = peak
            phase_at = spec.arms[arm].phase_at
            phases[arm] = phase_at(step)
            runs = study.layers[study.layers["arm"] == arm].groupby("seed")
            peaks = [each for _, run in runs if (each := self._peak(run))]
            count = sum(phase_at(at) == phases[arm] for _, at in peaks)
            if 2 * count <= len(peaks):
                doubt = ", but seeds differ widely"
            agreeing.append(f"{count} of {counted(len(peaks), 'seed')} of {named(arm)}")
            places.append(f"{part_label(layer)} at step {step:,} for {named(arm)}")
        if not phases:
            self.sentence = "No run has enough measurements of its layers."
            return
        clauses = [
            f"in the {escape_markup(phase)} phase for "
            + listed(named(arm) for arm in phases if phases[arm] == phase)
            for phase in dict.fromkeys(phases.values())
        ]
        alike = "in the same phase" if len(clauses) == 1 else "in different phases"
        self.sentence = headline(
            f"{wording.peak} {', and '.join(clauses)}{doubt}.",
            f"{wording.peak} {alike} for the twins that are compared{doubt}.",
        )
        self.notes = [f"That holds in {listed(agreeing)}.", wording.reading]
        self._places = f"The peak of the medians is in {listed(places)}."

    def _peak(self, rows: pd.DataFrame) -> tuple[str, int] | None:
        """Returns the layer and step at which one model's curves peak, if any is measured."""
        rows = rows.sort_values("step")
        values = rows[self.measure]
        if self.measure == "distance":
            by_layer = rows.groupby("layer")
            values = by_layer["distance"].diff() / by_layer["step"].diff()
        if not (values > 0).any():
            return None
        top = rows.iloc[int(values.argmax())]
        return str(top["layer"]), int(top["step"])

    def figures(self) -> Iterable[Figure]:
        yield layer_figure(self.study, self.measure)

    def details(self) -> Iterable[str]:
        if self.notes:
            yield self._places


def _medians(study: Study, measure: str) -> pd.DataFrame:
    return (
        study.layers.groupby(["arm", "layer", "step"], sort=False)[measure].median().reset_index()
    )


def fisher_note(study: Study) -> str:
    """Explains the Fisher trace, and on which examples this study took it."""
    streams = study.manifest.fisher_streams
    primary = study.spec.primary
    examples = f"fixed examples of the main test, with {primary.foil} foils"
    if streams:
        examples = (
            f"examples of the streams that all twins take: {listed(streams)}. With other twins "
            "those would be other examples, so compare no trace across studies. A trace is also "
            "high where a twin merely fails examples that it no longer trains on"
        )
        if any(study.spec.streams[name].deficit for name in streams):
            examples += ". Your own deficit was not applied to them"
    return (
        "The Fisher trace proves no critical period, and falls as a model grows sure of itself. It "
        f"says how sensitive a model's choices are to each layer's weights, on {examples}."
    )


def layer_figure(study: Study, measure: str) -> Figure:
    """Draws each layer's median over training. `measure` is "fisher" or "distance"."""
    medians = _medians(study, measure).rename(columns={measure: "value"})
    title = _WORDINGS[measure].title
    chart = charts.inside.layer_chart(study.spec, medians, title, log=measure == "fisher")
    examples = " + ".join(study.manifest.fisher_streams) or "the primary test"
    caption = f"{provenance(study)} Medians over seeds."
    if measure == "fisher":
        caption += f" Traces on examples of {examples}."
    return Figure(chart, sourced(study.layers, study, fisher_examples=examples), measure, caption)
