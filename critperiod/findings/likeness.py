"""How alike are the twins? The two arms of one seed, beside two seeds of one arm."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from critperiod import charts
from critperiod.analysis.curves import bands
from critperiod.analysis.inside import (
    PAIR_TITLES,
)
from critperiod.analysis.notation import decimal, listed
from critperiod.analysis.paired import MIN_PAIRS, estimate
from critperiod.charts.names import arm_label
from critperiod.errors import Unmeasured
from critperiod.findings.finding import (
    Figure,
    Finding,
    capitalized,
    cross_table,
    headline,
    moment,
    named,
)
from critperiod.findings.provenance import BANDS, provenance, sourced
from critperiod.store import records
from critperiod.store.encoding import LIKENESS_COLUMNS
from critperiod.store.study import Study


class TwinLikeness(Finding):
    """How alike the twins are at the last step and layer, with any layer that says otherwise."""

    title = "How alike are the twins?"

    def __init__(self, study: Study, found: records.Likeness, arms: tuple[str, str]) -> None:
        self.study, self.found, self.arms = study, found, arms
        rows = pd.DataFrame(found.rows, columns=LIKENESS_COLUMNS)
        values = rows.melt(["seed", "step", "layer"], var_name="pair").dropna()
        self.means = bands(values, ["pair", "step", "layer"])
        rows = rows.dropna(subset="twin")
        if rows.empty:
            raise Unmeasured("No seed has twins to compare: one is missing, or diverged.")
        if rows["stranger"].notna().any():  # later steps may have the weights of one seed only
            rows = rows[rows["stranger"].notna()]
        step = int(rows["step"].max())
        last = rows["layer"].max()
        final = rows[rows["step"] == step]
        ends = {int(layer): final[final["layer"] == layer] for layer in final["layer"].unique()}
        leads = {layer: estimate(part["twin"] - part["stranger"]) for layer, part in ends.items()}
        means = self.means.query("step == @step and layer == @last").set_index("pair")["mean"]
        words = {1: "more", -1: "less"}
        side = leads[last].side
        twins = listed(map(named, arms))
        if side or leads[last].pairs >= MIN_PAIRS:
            how = f"{words[side]} alike" if side else "not clearly more or less alike"
            wording = (
                f"In their last layer, {{}} are {how} than two models that differ only in seed."
            )
        else:
            wording = "There are too few seeds to judge how alike {} are."
        self.sentence = headline(wording.format(twins), wording.format("the twins"))
        strangers = (
            f", against {decimal(means['stranger'])} for two seeds of {named(arms[0])}"
            if "stranger" in means
            else ""
        )
        when = capitalized(moment(study.spec.readings, step))
        self.notes = [f"{when} their likeness there is {decimal(means['twin'])}{strangers}."]
        self.notes += [
            f"But in layer {layer} the twins are clearly {words[lead.side]} alike than those are."
            for layer, lead in leads.items()
            if lead.side not in (0, side)
        ]

    def figures(self) -> Iterable[Figure]:
        split, foil = self.study.spec.primary.split, self.study.spec.primary.foil
        first, second = map(arm_label, self.arms)
        caption = (
            f"A likeness of 1 means the same, and 0 unrelated. Twins are {first} and {second} of "
            f"one seed, and the other line compares two seeds of {first}. "
            f"{provenance(self.study, self.found.seeds, split=split, foil=foil)} {BANDS} "
            "Each point takes the seeds that had weights there."
        )
        numbers = sourced(self.means, self.study, arms=", ".join(self.arms), split=split, foil=foil)
        yield Figure(charts.inside.likeness_chart(self.means), numbers, "likeness", caption)

    def details(self) -> Iterable[str]:
        rows = self._at([0, *self.study.spec.readings.values()]).sort_values("step", kind="stable")
        rows = rows.assign(
            pair=rows["pair"].map(PAIR_TITLES), layer=rows["layer"].map("layer {}".format)
        )
        yield "Mean likeness of the activations, as linear CKA:"
        yield cross_table(rows, rows["mean"].map(decimal), ["step", "pair"], "layer")

    def numbers(self) -> dict[str, Any]:
        return {"inside": {"likeness": self._at(self.study.spec.readings.values())}}

    def _at(self, steps: Iterable[int]) -> pd.DataFrame:
        return self.means[self.means["step"].isin(list(steps))]
