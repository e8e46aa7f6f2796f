"""The plain pictures that stand under headlines: a bar for each mean that they speak of."""

import pandas as pd

from critperiod.analysis.contrasts import bands, select
from critperiod.analysis.inside import transplant_table
from critperiod.analysis.mechanism import CausalAnalysis
from critperiod.analysis.paired import mean_interval
from critperiod.charts.arms import margin_bars, share_bars, share_panels
from critperiod.charts.names import METRIC_TITLES, arm_label
from critperiod.charts.style import ACCENT, MUTED, arm_styles
from critperiod.findings.causal import causal_source
from critperiod.findings.comparison import after
from critperiod.findings.figures import Figure
from critperiod.findings.headlines import shown_metric, shown_tests
from critperiod.findings.inside import transplant_labels
from critperiod.findings.provenance import BANDS, provenance, sourced
from critperiod.spec.layout import EVERY_PART
from critperiod.store.records import CausalResult, Transplants
from critperiod.store.study import Study


def headline_figure(study: Study) -> Figure:
    spec, metric, split = study.spec, shown_metric(study), study.spec.primary.split
    panels = []
    for reading, foil in shown_tests(study):
        values = select(study, metric, split, foil)
        means = bands(values[values["step"] == spec.readings[reading]], ["arm", "step"])
        panels.append(means.assign(reading=reading, foil=foil))
    rows, styles = pd.concat(panels, ignore_index=True), arm_styles(spec.arms)
    drawn = rows.assign(
        panel=rows["foil"].str.capitalize() + " foils, " + rows["reading"].map(after),
        label=rows["arm"].map(arm_label),
        color=[styles[arm].color for arm in rows["arm"]],
    )
    title, source = METRIC_TITLES[metric], provenance(study)
    caption = f"{title} on {split} groups. {source} {BANDS}"
    numbers = sourced(rows, study, metric=metric, split=split)
    return Figure(share_panels(drawn, title), numbers, "finding", caption)


def rescue_figure(study: Study, index: int) -> Figure:
    """The margins of donor and recipient, and between them the recipient's after each transfer."""
    result = study.causal_results[index]
    found, test, styles = CausalAnalysis(result), result.test, arm_styles(study.spec.arms)
    donor, recipient = arm_label(test.donor), arm_label(test.recipient)
    side = -1 if found.gap.clearly_below else 1
    control = max(found.controls, key=lambda effect: side * effect.change.delta)
    bars = [
        (f"{donor}, the donor", styles[test.donor].color, found.gap.delta),
        (f"{recipient}, untouched", styles[test.recipient].color, 0),
        *((effect.label, ACCENT, effect.change.delta) for effect in found.transfers),
        (f"Best control ({control.label.lower()})", MUTED, control.change.delta),
    ]
    rows = pd.DataFrame(bars, columns=["label", "color", "mean"])
    rows["mean"] += found.intact.mean()
    caption = f"Mean margins. The last six bars are {recipient} after a change. "
    numbers = sourced(rows.drop(columns="color"), study, metric="margin")
    return Figure(margin_bars(rows), numbers, "rescue", caption + causal_source(study, result))


def transplant_bars(study: Study, result: CausalResult, found: Transplants) -> Figure:
    scores, test, styles = transplant_table(found), result.test, arm_styles(study.spec.arms)
    labels = {"intact": f"{arm_label(test.recipient)}, untouched"} | transplant_labels(found)
    colors = {
        "intact": styles[test.recipient].color,
        "other-seed": MUTED,
        EVERY_PART: styles[test.donor].color,
    }
    rows = pd.DataFrame(
        [(label, colors.get(n, ACCENT), *mean_interval(scores[n])) for n, label in labels.items()],
        columns=["label", "color", "mean", "low", "high"],
    )
    numbers = sourced(rows.drop(columns="color"), study, metric="text")
    caption = f"{causal_source(study, result)} {BANDS}"
    return Figure(share_bars(rows, METRIC_TITLES["text"]), numbers, "transplanted", caption)
