"""The figures of probes, likeness and transplants, each with its numbers and caption."""

import pandas as pd

from critperiod.analysis.inside import last_layer, likeness_bands, probe_values, with_baselines
from critperiod.analysis.notation import percent
from critperiod.charts.forest import LEGEND, forest_chart
from critperiod.charts.inside import color_chart, likeness_chart, probe_chart
from critperiod.charts.names import arm_label
from critperiod.findings.causal import causal_source
from critperiod.findings.figures import Figure
from critperiod.findings.inside import color_means, transplant_rows
from critperiod.findings.provenance import BANDS, provenance, sourced
from critperiod.store.records import CausalResult, Likeness, Transplants
from critperiod.store.study import Study


def probe_figure(
    study: Study, means: pd.DataFrame, seeds: list[int], over: str, split: str, foil: str
) -> Figure:
    """`means` holds one step if the figure is `over` layers, and one layer if it is over steps."""
    step = int(means["step"].iloc[0]) if over == "layer" else None
    where = "" if over == "layer" else f"Layer {means['layer'].max()}. "
    caption = (
        f"{where}{provenance(study, seeds, step, split=split, foil=foil)} Color is read on color "
        f"swaps, and shape on shape swaps. {BANDS * (len(seeds) > 1)}"
    )
    numbers = sourced(means, study, split=split, foil=foil)
    return Figure(probe_chart(study.spec, means, over), numbers, f"probes-by-{over}", caption)


def likeness_figure(study: Study, likeness: Likeness, arms: tuple[str, str]) -> Figure:
    means, split, foil = likeness_bands(likeness), study.spec.primary.split, study.spec.primary.foil
    first, second = map(arm_label, arms)
    caption = (
        f"Twins are {first} and {second} of one seed, and the two seeds are both {first}. "
        f"{provenance(study, likeness.seeds, split=split, foil=foil)} {BANDS} Each point "
        "takes the seeds that had weights there."
    )
    numbers = sourced(means, study, arms=", ".join(arms), split=split, foil=foil)
    return Figure(likeness_chart(means), numbers, "likeness", caption)


def color_figure(study: Study, colors: pd.DataFrame) -> Figure:
    """`colors` has the rows of one step."""
    means, step = color_means(colors), int(colors["step"].iloc[0])
    source = provenance(study, colors["seed"].unique(), step)
    caption = f"The mean text score on swaps of each two colors, over all conjunctions. {source}"
    return Figure(color_chart(means), sourced(means, study), "colors", caption)


def transplant_figure(study: Study, result: CausalResult, found: Transplants) -> Figure:
    rows, test = transplant_rows(found), result.test
    notes = " · passes " + rows["text"].map(percent)
    chart = forest_chart(
        rows.assign(note=notes), f"Change in {arm_label(test.recipient)}'s text score"
    )
    step, source = study.spec.readings[test.reading], causal_source(study, result)
    numbers = sourced(rows, study, donor=test.donor, recipient=test.recipient, step=step)
    name = f"transplants-{test.reading}-{test.donor}-into-{test.recipient}"
    return Figure(chart, numbers, name, f"{source} Other seeds chose the parts. {LEGEND}")


def stored_probe_figure(study: Study) -> Figure:
    """The last layer along training, from the probes that the study keeps."""
    values, primary = last_layer(probe_values(study.probes)), study.spec.primary
    means = with_baselines(values, values)
    return probe_figure(study, means, study.seeds, "step", primary.split, primary.foil)
