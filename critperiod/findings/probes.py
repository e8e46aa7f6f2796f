"""Is a skill that an arm lacks hidden, or missing? What probes read, and which colors fail."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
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
from critperiod.charts.names import METRIC_TITLES
from critperiod.errors import Unmeasured
from critperiod.findings.comparison import Comparison, name_puzzles
from critperiod.findings.curves import contrary_notes
from critperiod.findings.finding import (
    Figure,
    Finding,
    bullets,
    capitalized,
    cross_table,
    headline,
    moment,
    named,
    plain,
)
from critperiod.findings.provenance import BANDS, provenance, sourced
from critperiod.spec.model import ModelSpec
from critperiod.spec.vocabulary import CAPTION_LENGTH, Split
from critperiod.store.encoding import FITTED
from critperiod.store.study import Study
from critperiod.world.groups import probed_split

PROBE_NOTE = (
    "A probe is a linear map that is fitted to a layer's activations on separate puzzles. It shows "
    "what can be read from them, not that the model reads it. The caption alone lets a probe name "
    "half of the colors or shapes. Both baselines are means over the twins."
)
_STORIES = {
    "hidden": "The skill is hidden in {}, as a probe removes clearly over half of the gap",
    "missing": "The skill is missing in {}, as far as a probe can tell",
    "unclear": "Whether the skill is hidden or missing in {} is unclear",
}
# The headline for each of those, or for no gap. A twin passes {own} by itself, and a probe {probe}.
_WORDINGS = {
    "hidden": "The skill is hidden in {arm}: {when} it passes {own} of {puzzles}, but a probe of "
    "its last layer passes {probe}.",
    "missing": "The skill seems missing in {arm}: {when} it passes {own} of {puzzles}, and even a "
    "probe passes just {probe}.",
    "unclear": "The skill may be hidden or missing in {arm}: {when} it passes {own} of {puzzles}, "
    "and a probe {probe}.",
    None: "{when}, {arm} passes {own} of {puzzles} by itself, and a probe of its last layer "
    "passes {probe}.",
}
_READERS = {"own": "By itself", "refit": "With a probe", "refit_readout": "With a new read-out"}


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
        self.shown = [found.behind, found.ahead] if found else [a for a in arms if a in means.index]
        arm = self.shown[0]
        own, probe, refitted = (float(means[measure][arm]) for measure in _READERS)
        wording = partial(
            _WORDINGS[found.kind if found else None].format,
            own=percent(own),
            probe=percent(probe),
            puzzles=name_puzzles(*on),
        )
        when = moment(study.spec.readings, step)
        fillings = (named(arm), when), (named(arm), "here"), ("one twin", "here")
        self.sentence = headline(*(capitalized(wording(arm=a, when=w)) for a, w in fillings))
        self.notes = [*_notes_on_probe(study.spec.model_of(arm), refitted)]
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
            f"shape swaps. Both baselines pool the twins. {BANDS}"
        )
        numbers = sourced(means, self.study, split=split, foil=foil)
        chart = charts.inside.probe_chart(self.study.spec, means, over)
        return Figure(chart, numbers, f"probes-by-{over}", caption)

    def figures(self) -> Iterable[Figure]:
        yield self._last_layer_figure()
        yield self.figure("layer", self.step)

    def _last_layer_figure(self) -> Figure:
        """Draws what each arm passes by itself, beside what probes of its last layer pass."""
        last = last_layer(self.values[self.values["step"] == self.step])
        means = bands(last, ["arm", "step", "layer", "measure"]).set_index(["arm", "measure"])
        wanted = [(arm, measure) for arm in self.shown for measure in _READERS]
        rows = means.loc[[each for each in wanted if each in means.index]].reset_index()
        drawn = charts.arms.with_labels_and_colors(rows, self.study.spec.arms)
        drawn = drawn.assign(panel=drawn["label"], label=rows["measure"].map(_READERS))
        chart = charts.arms.mean_panels(drawn, METRIC_TITLES["text"], share=True)
        about = {"split": self.split, "foil": self.foil}
        caption = (
            "A probe reads what the last layer makes of each of the caption's five words. "
            f"{provenance(self.study, self.seeds, self.step, **about)} {BANDS}"
        )
        return Figure(chart, sourced(rows, self.study, **about), "probes", caption)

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


def _notes_on_probe(model: ModelSpec, refitted: float) -> Iterable[str]:
    """Yields a note on how the probe differs from the model's read-out.

    `refitted` is the score of a new read-out of the same shape, or NaN if none was fitted.
    """
    if model.task.takes_questions:
        yield "For an answerer this says little, as a probe cannot compare answers with a caption."
    elif not model.task.talks:
        inputs = model.width * CAPTION_LENGTH * len(model.branches)
        outcome = "might pass far fewer" if math.isnan(refitted) else f"passes {percent(refitted)}"
        yield (
            f"The probe is a simple reader that we fit afterwards. It has {inputs} inputs and the "
            f"model's own read-out only {model.width}; a new read-out of that size {outcome}."
        )


def _complete_seeds(rows: pd.DataFrame) -> list[int]:
    """Returns the seeds that have all arms. An unfinished one lacks some."""
    counts = rows.groupby("seed")["arm"].nunique()
    return counts.index[counts == counts.max()].tolist()


def probe_table(means: pd.DataFrame, by: str) -> str:
    """Returns a Markdown table of each measure, by `by` and by arm or baseline."""
    rows = means.assign(measure=means["measure"].map(MEASURE_TITLES)).sort_values(by, kind="stable")
    cells = (share_in_band(*band) for band in rows[BAND].to_numpy())
    return cross_table(rows.rename(columns={"arm": "twin"}), cells, [by, "twin"], "measure")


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
        self.notes = []
        by_score = self.means.dropna(subset="mean").sort_values("mean", kind="stable")
        if by_score.empty:
            raise Unmeasured(
                f"There are no colors to compare at step {step}, as the runs diverged."
            )
        (arm, color, other, share), *others = by_score.drop_duplicates("arm")[
            ["arm", "color", "other", "mean"]
        ].to_numpy()
        when = moment(study.spec.readings, step)
        self.sentence = headline(
            *(
                f"The hardest colors to tell apart are {color} and {other}, for {name}: {at} it "
                f"passes {percent(share)} of puzzles that swap them."
                for name, at in ((named(arm), when), (named(arm), "here"), ("one twin", "here"))
            )
        )
        if others:
            scores = listed(f"{percent(worst)} for {named(each)}" for each, _, _, worst in others)
            self.notes = [f"The hardest two colors give {scores}."]

    def figures(self) -> Iterable[Figure]:
        source = provenance(self.study, self.seeds, self.step)
        caption = f"Puzzles passed when two colors are swapped, over all shapes. {source}"
        chart = charts.heatmaps.color_chart(self.means)
        yield Figure(chart, sourced(self.means, self.study), "colors", caption)

    def details(self) -> Iterable[str]:
        rows = self.means.rename(columns={"arm": "twin"})
        yield cross_table(rows, rows["mean"].map(percent), ["twin", "color"], "other")

    def numbers(self) -> dict[str, Any]:
        return {"inside": {"colors": self.all}}
