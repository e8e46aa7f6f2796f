"""What probes, likeness and transplants found, in words and tables."""

from typing import Any

import pandas as pd

from critperiod.analysis.contrasts import bands
from critperiod.analysis.inside import (
    MEASURE_TITLES,
    PAIR_TITLES,
    last_layer,
    likeness_bands,
    probe_values,
    shortfall,
    transplant_table,
    with_baselines,
)
from critperiod.analysis.notation import decimal, percent
from critperiod.analysis.paired import estimate, mean_interval
from critperiod.spec.layout import EVERY_PART
from critperiod.store.records import CausalResult, Transplants
from critperiod.store.study import Study
from critperiod.store.tables import FITTED

PROBE_NOTE = (
    "A probe is a linear map that is fitted to a layer's activations on separate groups. It shows "
    "what can be read from them, not that the model reads it. The caption alone lets a probe name "
    "half of the colors or shapes."
)
_KINDS = {
    "hidden": "The skill is hidden: the refit removes clearly over half of the gap",
    "missing": "The skill is missing, not hidden: clearly over half of the gap remains",
    "unclear": "Whether the refit removes half of the gap is unclear",
}


def refit_caveat(study: Study) -> str:
    """A sentence to append, for the one task that a linear read-out cannot do."""
    return (study.spec.task == "answer") * (
        " For an answerer the refit says little: a linear map cannot compare its answers with the "
        "caption's words."
    )


def describe_shortfall(probes: pd.DataFrame, arms: tuple[str, str], step: int) -> str:
    """Empty where neither arm is clearly behind."""
    if not (found := shortfall(probes, arms, step)):
        return ""
    rows = last_layer(probes)
    means = rows[(rows["arm"] == found.behind) & (rows["step"] == step)][["own", "refit"]].mean()
    return (
        f"At step {step}, {found.behind} passes {percent(means['own'])} by itself and "
        f"{percent(means['refit'])} with a refitted read-out. The lead of {found.ahead} is "
        f"{found.own} as they are, and {found.refit} with both refitted. {_KINDS[found.kind]} "
        f"({found.beyond_half.p_text})."
    )


def probe_findings(study: Study) -> list[str]:
    spec = study.spec
    if study.probes.empty or not spec.contrasts:
        return []
    steps = sorted(set(spec.readings.values()))
    return [
        text for at in steps if (text := describe_shortfall(study.probes, spec.contrasts[0], at))
    ]


def probe_means(study: Study) -> pd.DataFrame:
    """The last layer at each reading, with both baselines."""
    values = last_layer(probe_values(study.probes))
    return with_baselines(values, values[values["step"].isin(study.spec.readings.values())])


def _brief_share(mean: float, low: float, high: float) -> str:
    """A share's interval is cut at the ends of the scale."""
    if pd.isna(low):
        return percent(mean)
    return f"{percent(mean)} [{percent(max(low, 0))[:-1]}, {percent(min(high, 1))[:-1]}]"


def probe_rows(means: pd.DataFrame, by: str) -> pd.DataFrame:
    """A row for each value of `by` and each arm or baseline, and a column for each measure."""
    cells = list(map(_brief_share, means["mean"], means["low"], means["high"]))
    named = means.assign(cell=cells, measure=means["measure"].map(MEASURE_TITLES))
    wide = named.pivot_table("cell", [by, "arm"], "measure", aggfunc="first", sort=False)
    return wide.fillna("").reset_index().sort_values(by, kind="stable")


def likeness_rows(study: Study) -> pd.DataFrame:
    """Mean CKA at the readings, with a column for each layer."""
    if not study.likeness:
        return pd.DataFrame()
    rows = likeness_bands(study.likeness)
    rows = rows[rows["step"].isin([0, *study.spec.readings.values()])]
    named = rows.assign(cell=rows["mean"].map(decimal), pair=rows["pair"].map(PAIR_TITLES))
    wide = named.pivot_table("cell", ["step", "pair"], "layer", aggfunc="first")
    return wide.add_prefix("layer ").reset_index()


def color_means(colors: pd.DataFrame) -> pd.DataFrame:
    return bands(colors.rename(columns={"text": "value"}), ["arm", "step", "color", "other"])


def color_rows(study: Study) -> pd.DataFrame:
    """The color × color table at the last reading, of the arm that passes the fewest swaps."""
    rows = color_means(study.colors)
    rows = rows[rows["step"] == rows["step"].max()]
    arm = str(rows.groupby("arm")["mean"].mean().fillna(0).idxmin())
    rows = rows[rows["arm"] == arm]
    cells = rows.assign(cell=rows["mean"].map(percent))
    wide = cells.pivot_table("cell", "color", "other", aggfunc="first", sort=False)
    return pd.DataFrame(wide).fillna("").reset_index(names=arm)


def part_label(part: str) -> str:
    return {"readout": "read-out"}.get(part, part.replace("layer", "layer "))


def transplant_labels(found: Transplants) -> dict[str, str]:
    both = " and ".join(map(part_label, found.parts))
    return {part: f"The donor's {part_label(part)}" for part in found.parts} | {
        "+".join(found.parts): f"The donor's {both}",
        "other-seed": "Control: the same from another seed",
        EVERY_PART: "The whole donor",
    }


def transplant_rows(found: Transplants) -> pd.DataFrame:
    """For each condition the recipient's mean text score, and its change with an interval."""
    scores = transplant_table(found)
    rows = [
        {"label": label, "text": scores[name].mean(), "primary": name == "+".join(found.parts)}
        | vars(estimate(scores[name] - scores["intact"]))
        for name, label in transplant_labels(found).items()
    ]
    return pd.DataFrame(rows)


def describe_transplants(result: CausalResult) -> str:
    if not (found := result.transplants):
        return ""
    scores, test = transplant_table(found), result.test
    chosen, both = scores["+".join(found.parts)], " and ".join(map(part_label, found.parts))
    alone = [f"{part_label(p)} alone gives {percent(scores[p].mean())}" for p in found.parts]
    return (
        f"With the {both} of {test.donor.capitalize()}, the text score of "
        f"{test.recipient.capitalize()} goes from {percent(scores['intact'].mean())} to "
        f"{percent(chosen.mean())}, by {estimate(chosen - scores['intact']).with_p}; the donor's "
        f"own is {percent(scores[EVERY_PART].mean())}. "
        + f"The {', and '.join(alone)}. "
        * (len(alone) > 1)
        + f"The same transplant from another seed gives {percent(scores['other-seed'].mean())}, "
        f"and the twin's differs from that by {estimate(chosen - scores['other-seed']).with_p}."
    )


def inside_summary(study: Study) -> dict[str, Any] | None:
    if study.probes.empty:
        return None
    likeness = likeness_bands(study.likeness).to_dict("records") if study.likeness else []
    return {
        "findings": probe_findings(study),
        "probes": probe_means(study).to_dict("records"),
        "likeness": [row for row in likeness if row["step"] in study.spec.readings.values()],
        "colors": color_means(study.colors).to_dict("records"),
    }


def probe_summary(probes: pd.DataFrame, step: int) -> dict[str, Any]:
    """What `critperiod probe --json` prints, from one arm's probes at `step` and at step 0."""
    trained, untrained = (
        probes[probes["step"] == at].set_index(["seed", "layer"]) for at in (step, 0)
    )
    both = trained.join(untrained[[*FITTED, "own"]].add_suffix("_untrained")).drop(
        columns=["arm", "step"]
    )
    last = both.xs(probes["layer"].max(), level="layer")
    headline = last[["own", "refit"]].assign(untrained=last["refit_untrained"])
    return {
        **{str(name): values.mean(skipna=False) for name, values in headline.items()},
        "intervals": {name: mean_interval(values)[1:] for name, values in headline.items()},
        "layers": both.groupby("layer").mean().reset_index().to_dict("records"),
        "seeds": headline.reset_index().to_dict("records"),
    }
