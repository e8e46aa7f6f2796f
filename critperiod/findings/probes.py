"""Is a skill that an arm lacks hidden, or missing? What probes read, and which colors fail."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

import pandas as pd

from critperiod import charts
from critperiod.analysis.curves import BAND, bands
from critperiod.analysis.inside import (
    MEASURE_TITLES,
    Shortfall,
    last_layer,
    probe_values,
    shortfall,
    with_baselines,
)
from critperiod.analysis.notation import listed, percent, share_in_band
from critperiod.analysis.paired import mean_interval
from critperiod.errors import Unmeasured
from critperiod.findings.comparison import Comparison, scope
from critperiod.findings.curves import contrary_notes
from critperiod.findings.finding import Figure, Finding, bullets, cross_table, moment, named, plain
from critperiod.findings.provenance import BANDS, name_seeds, provenance, sourced
from critperiod.spec.model import ModelSpec
from critperiod.spec.vocabulary import CAPTION_LENGTH, Split
from critperiod.store.encoding import FITTED
from critperiod.store.study import Study
from critperiod.world.groups import probed_split

PROBE_NOTE = (
    "A probe is a linear map that is fitted to a layer's activations on separate groups. It shows "
    "what can be read from them, not that the model reads it. The caption alone lets a probe name "
    "half of the colors or shapes. Both baselines are means over the arms."
)
_STORIES = {
    "hidden": "The skill is hidden in {}, as a probe removes clearly over half of the gap",
    "missing": "The skill is missing in {}, as far as a probe can tell",
    "unclear": "Whether the skill is hidden or missing in {} is unclear",
}


class Probes(Finding):
    """What probes read from the arms' layers at one step.

    `probes` has rows like a study's, stored or fresh. `on` is their split and foil. `objects` are
    those of a scene whose color and shape the figures show.
    """

    title = "What do the models see, know and use?"

    def __init__(
        self,
        study: Study,
        probes: pd.DataFrame,
        arms: Sequence[str],
        step: int,
        on: tuple[str, str],
        objects: tuple[int, ...] = (1, 2),
    ) -> None:
        at_step = probes[(probes["step"] == step) & probes["arm"].isin(arms)].dropna(subset="own")
        if at_step.empty:
            raise Unmeasured(f"There is nothing to probe at step {step}, as the runs diverged.")
        self.seeds = _complete_seeds(at_step)
        self.study, self.arms, self.step = study, arms, step
        self.split, self.foil = on
        self.probes = probes[probes["seed"].isin(self.seeds)]
        self.values = probe_values(self.probes, objects)
        last = last_layer(at_step[at_step["seed"].isin(self.seeds)])
        means = last.groupby("arm")[["own", "refit", "refit_readout"]].mean()
        found = self._shortfall(step)
        shown = [found.behind, found.ahead] if found else [a for a in arms if a in means.index]

        def scores(measure: str) -> str:
            return listed(percent(means[measure][arm]) for arm in shown)

        spec = study.spec
        when = moment(spec.readings, step)
        verb = "score" if len(shown) > 1 else "scores"
        opening = f"{_story(found)}: {when}" if found else when.capitalize()
        self.sentence = (
            f"{opening} {listed(map(named, shown))} {verb} "
            f"{scores('own')} unaided, and {scores('refit')} with a probe on all five words of the "
            f"last layer ({scope('text', *on, self.seeds)})."
        )
        refitted = scores("refit_readout") if means["refit_readout"].notna().any() else ""
        self.notes = [*_notes_on_probe(spec.model_of(shown[0]), refitted)]
        if len(arms) == 2:
            compared = Comparison(study, (arms[0], arms[1]), "text", *on, step)
            if compared.seeds == self.seeds:
                self.notes += contrary_notes(compared)

    @classmethod
    def stored(cls, study: Study) -> "Probes":
        """Makes the finding from a study's stored probes, at the reading with the widest gap."""
        spec = study.spec
        first = Comparison.primary(study, "text")
        scored = study.probes.dropna(subset="own")
        steps = sorted({*spec.readings.values()} & {*scored["step"]}) or [0]
        step = max(steps, key=lambda step: abs(first.at(step).gap.delta))
        arms = tuple(scored["arm"][scored["step"] == step].unique())
        arms = first.arms if spec.contrasts and {*first.arms} <= {*arms} else arms
        return cls(study, study.probes, arms, step, (first.split, first.foil))

    def _shortfall(self, step: int) -> Shortfall | None:
        spec, arms = self.study.spec, self.arms
        if spec.task.takes_questions or len(arms) != 2:
            return None
        return shortfall(self.probes, (arms[0], arms[1]), step, spec.smallest_gap)

    def means(self, over: str, at: int | None) -> pd.DataFrame:
        """Returns the means and baselines that `figure` draws."""
        values = self.values
        by = "step" if over == "layer" else "layer"
        shown = last_layer(values) if at is None else values[values[by] == at]
        return with_baselines(values, shown, over)

    def figure(self, over: str, at: int | None) -> Figure:
        """Draws the probes `over` "layer" at the step `at`, or over "step" at the layer `at`.

        Over steps, None stands for each arm's last layer.
        """
        means = self.means(over, at)
        split, foil = self.split, self.foil
        step = at if over == "layer" else None
        where = ""
        if over != "layer":
            where = "The last layer. " if at is None else f"Layer {at}. "
        same = probed_split(self.study.spec.world, cast(Split, split), "color") == split
        caption = (
            f"{where}{provenance(self.study, self.seeds, step, split=split, foil=foil)} Color is "
            f"read on color swaps{'' if same else f', of which none is {split}'}, and shape on "
            f"shape swaps. Both baselines pool the arms. {BANDS}"
        )
        numbers = sourced(means, self.study, split=split, foil=foil)
        chart = charts.inside.probe_chart(self.study.spec, means, over)
        return Figure(chart, numbers, f"probes-by-{over}", caption)

    def figures(self) -> Iterable[Figure]:
        yield self.figure("layer", self.step)

    def details(self) -> Iterable[str]:
        yield bullets(self._shortfalls())
        yield f"The last layer. {BANDS} {PROBE_NOTE}"
        yield probe_table(self._at_readings(), "step")

    def _shortfalls(self) -> Iterable[str]:
        for step in sorted({self.step, *self.study.spec.readings.values()}):
            if found := self._shortfall(step):
                yield (
                    f"At step {step}, {named(found.ahead)} leads by {found.unaided} unaided, and "
                    f"by {found.refit} with a probe on all words of each. {_story(found)} "
                    f"({found.beyond_half.p_text})."
                )

    def _at_readings(self) -> pd.DataFrame:
        last = last_layer(self.values)
        steps = [self.step, *self.study.spec.readings.values()]
        return with_baselines(self.values, last[last["step"].isin(steps)], "step")

    def numbers(self) -> dict[str, Any]:
        findings = list(map(plain, self._shortfalls()))
        found = {"seeds": self.seeds, "findings": findings, "probes": self._at_readings()}
        return {"inside": found | {"likeness": [], "colors": []}}


def _story(found: Shortfall) -> str:
    return _STORIES[found.kind].format(named(found.behind))


def _notes_on_probe(model: ModelSpec, refitted: str) -> Iterable[str]:
    """Yields notes on how the probe differs from the model's read-out.

    `refitted` has the scores of a new read-out of the same shape, if there are any.
    """
    if model.task.takes_questions:
        yield "For an answerer this says little, as no linear map compares answers with a caption."
    elif not model.task.talks:
        inputs = model.width * CAPTION_LENGTH * len(model.branches)
        yield f"That probe has {inputs} inputs, and the model's own read-out {model.width}."
        if refitted:
            yield f"Refitting just that read-out gives {refitted}."
        else:
            yield "These older probes lack a refit of it, which may give much less."


def _complete_seeds(rows: pd.DataFrame) -> list[int]:
    """Returns the seeds that have all arms. An unfinished one lacks some."""
    counts = rows.groupby("seed")["arm"].nunique()
    return counts.index[counts == counts.max()].tolist()


def probe_table(means: pd.DataFrame, by: str) -> str:
    """Returns a Markdown table of each measure, by `by` and by arm or baseline."""
    rows = means.assign(measure=means["measure"].map(MEASURE_TITLES)).sort_values(by, kind="stable")
    cells = (share_in_band(*band) for band in rows[BAND].to_numpy())
    return cross_table(rows, cells, [by, "arm"], "measure")


def probe_summary(probes: pd.DataFrame, step: int) -> dict[str, Any]:
    """Returns what `critperiod probe --json` prints, from an arm's probes at `step` and at 0."""
    trained, untrained = (
        probes[probes["step"] == at].set_index(["seed", "layer"]) for at in (step, 0)
    )
    baselines = untrained[[*FITTED, "refit_readout", "own"]].add_suffix("_untrained")
    both = trained.join(baselines).drop(columns=["arm", "step"])
    last = both.xs(probes["layer"].max(), level="layer")
    headline = last[["own", "refit", "refit_readout"]].assign(untrained=last["refit_untrained"])
    return {
        **{str(name): values.mean(skipna=False) for name, values in headline.items()},
        "intervals": {name: mean_interval(values)[1:] for name, values in headline.items()},
        "layers": both.groupby("layer").mean().reset_index().to_dict("records"),
        "seeds": headline.reset_index().to_dict("records"),
    }


class Colors(Finding):
    """How well each arm tells each two colors apart, from rows like a study's `colors`."""

    title = "Which colors do they tell apart?"

    def __init__(self, study: Study, colors: pd.DataFrame, step: int) -> None:
        self.study, self.step = study, step
        self.seeds = _complete_seeds(colors[colors["step"] == step].dropna())
        colors = colors[colors["seed"].isin(self.seeds)]
        self.all = bands(
            colors.rename(columns={"text": "value"}), ["arm", "step", "color", "other"]
        )
        self.means = self.all[self.all["step"] == step]
        worst = self.means.groupby("arm", sort=False)["mean"].min()
        scores = listed(f"{percent(share)} for {named(str(arm))}" for arm, share in worst.items())
        when = moment(study.spec.readings, step).capitalize()
        self.sentence = (
            f"{when}, the worst score on any two colors is {scores} "
            f"(text score on color foils, {name_seeds(self.seeds)})."
        )

    def figures(self) -> Iterable[Figure]:
        source = provenance(self.study, self.seeds, self.step)
        caption = (
            f"The mean text score on swaps of each two colors, over all conjunctions. {source}"
        )
        chart = charts.heatmaps.color_chart(self.means)
        yield Figure(chart, sourced(self.means, self.study), "colors", caption)

    def details(self) -> Iterable[str]:
        yield cross_table(self.means, self.means["mean"].map(percent), ["arm", "color"], "other")

    def numbers(self) -> dict[str, Any]:
        return {"inside": {"colors": self.all}}
