"""Does a CATT model use its dictionaries? What setting them to zero after training costs."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from critperiod import charts, probe
from critperiod.analysis.curves import bands
from critperiod.analysis.notation import decimal, listed, percent
from critperiod.analysis.paired import MIN_PAIRS, estimate
from critperiod.charts.names import METRIC_TITLES
from critperiod.findings.comparison import measure_of, plain_metric
from critperiod.findings.finding import Figure, Finding, headline, named, table
from critperiod.findings.provenance import BANDS, name_seeds, provenance
from critperiod.store.study import Checkpoint, Study

NEGLIGIBLE = 0.01  # a cost below one point

ZEROING_METHOD = (
    "After training, every entry of both dictionaries is set to zero, and the model is scored "
    "again on its study's primary puzzles. The cost is the first score less the second, so a "
    "negative one is a gain. A cost shows that a model reads its dictionaries, not that they "
    "remove a bias. Without one, they may still have mattered during training."
)
_PANELS = {"intact": "With its dictionaries", "zeroed": "With them zeroed"}


def has_catt(study: Study) -> bool:
    """Returns whether a run with CATT has finished."""
    return any(study.spec.model_of(run.arm).catt for run in study.runs)


def in_points(cost: float) -> str:
    """Writes a difference of two shares, such as "4.3 points"."""
    return f"{decimal(100 * cost, 1)} points"


class DictionaryCost(Finding):
    """Each CATT arm's last score with and without its dictionaries. Making this runs the models.

    `rows` has the `intact` and `zeroed` scores and the `cost`, for each arm and seed that has
    weights at the end and did not diverge.
    """

    title = "Does CATT use its dictionaries?"

    def __init__(self, study: Study) -> None:
        spec = study.spec
        self.study, self.metric = study, plain_metric(spec)
        self.arms = [arm for arm in spec.arms if spec.model_of(arm).catt]
        stored = set(study.checkpoints)
        scores = [
            (*run, *probe.zeroing.intact_and_zeroed(study, last, self.metric))
            for run, record in study.runs.items()
            if run.arm in self.arms
            and not record.diverged
            and (last := Checkpoint(*run, spec.steps)) in stored
        ]
        rows = pd.DataFrame(scores, columns=["arm", "seed", *_PANELS])
        self.rows = rows.assign(cost=rows["intact"] - rows["zeroed"])
        self._by_arm = {str(arm): each for arm, each in self.rows.groupby("arm", sort=False)}
        self.sentence = self._sentence()
        self.notes = list(self._notes())

    def cost(self, arm: str) -> float | None:
        """Returns an arm's mean cost over seeds, or None if it is not measured."""
        return float(self._by_arm[arm]["cost"].mean()) if arm in self._by_arm else None

    def _sentence(self) -> str:
        if not self._by_arm:
            return "What zeroing CATT's dictionaries costs is not measured here."
        arm, rows = next(iter(self._by_arm.items()))
        primary = self.study.spec.primary
        action = measure_of(self.study, self.metric, primary.split, primary.foil).action
        zeroed, intact = percent(rows["zeroed"].mean()), percent(rows["intact"].mean())
        return headline(
            *(
                f"With its dictionaries zeroed, {name} {does.format(zeroed)}, against {intact} "
                "with them."
                for name, does in ((named(arm), action), ("the first CATT model", "scores {}"))
            )
        )

    def _notes(self) -> Iterable[str]:
        for number, (arm, rows) in enumerate(self._by_arm.items()):
            seeds = name_seeds(rows["seed"])
            if number == 0:
                which = "the only one" if len(rows) == 1 else "all those"
                yield f"That is on {seeds}, {which} with usable weights at the end."
            else:
                zeroed, intact = percent(rows["zeroed"].mean()), percent(rows["intact"].mean())
                yield f"For {named(arm)} it is {zeroed} against {intact}, on {seeds}."
        if missing := [named(arm) for arm in self.arms if arm not in self._by_arm]:
            yield (
                f"It is not measured for {listed(missing)}: that takes stored weights from the "
                "last step of a run that did not diverge."
            )

    def figures(self) -> Iterable[Figure]:
        if not self._by_arm:
            return
        study, spec = self.study, self.study.spec
        split, foil = spec.primary.split, spec.primary.foil
        values = self.rows.melt(["arm", "seed"], list(_PANELS), var_name="dictionaries")
        rows = bands(values, ["dictionaries", "arm"])
        drawn = charts.arms.with_labels_and_colors(rows, spec.arms)
        drawn["panel"] = rows["dictionaries"].map(_PANELS)
        title = METRIC_TITLES[self.metric]
        chart = charts.arms.mean_panels(drawn, title, share=True)
        source = provenance(study, self.rows["seed"], spec.steps, split=split, foil=foil)
        numbers = rows.assign(study=study.name, metric=self.metric, split=split, foil=foil)
        yield Figure(chart, numbers, "dictionaries", f"{title}. {source} {BANDS}")

    def summary(self) -> pd.DataFrame:
        """Returns a row of texts for each CATT arm."""
        lines = []
        for arm in self.arms:
            line = {"model": arm, "seeds": "", "intact": "", "zeroed": "", "cost": "not measured"}
            if (rows := self._by_arm.get(arm)) is not None:
                line["seeds"] = name_seeds(rows["seed"])
                line |= {state: percent(rows[state].mean(), 1) for state in _PANELS}
                line["cost"] = in_points(rows["cost"].mean())
                if len(rows) >= MIN_PAIRS:
                    line["cost"] = f"{estimate(100 * rows['cost']).with_p}, in points"
            lines.append(line)
        return pd.DataFrame(lines)

    def details(self) -> Iterable[str]:
        if self._by_arm:
            yield from (ZEROING_METHOD, table(self.summary()))

    def numbers(self) -> dict[str, Any]:
        return {"dictionaries": self.rows.assign(step=self.study.spec.steps, metric=self.metric)}
