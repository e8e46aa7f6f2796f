"""Paired gaps with their intervals, for those who want more than a headline."""

import pandas as pd

from critperiod.analysis.contrasts import primary_estimate
from critperiod.charts.names import METRIC_TITLES, minus
from critperiod.findings.comparison import Comparison, after
from critperiod.findings.markdown import table
from critperiod.store.study import Study


def gap_table(compared: Comparison) -> str:
    """A row for each reading, as Markdown."""
    study, primary = compared.study, compared.study.spec.primary
    declared = compared == Comparison.primary(study, primary.metric)
    title, rows = f"{METRIC_TITLES[compared.metric]}, {minus(compared.arms)}", []
    for reading, step in study.spec.readings.items():
        gap = compared.gap(step)
        kind = "**primary**" if declared and reading == primary.reading else "secondary"
        rows.append((f"{reading}, step {step}", str(gap), gap.evidence, kind))
    return table(pd.DataFrame(rows, columns=["End of", title, "Test", "Outcome"]))


def primary_text(study: Study) -> str:
    primary, gap = study.spec.primary, primary_estimate(study)
    return (
        f"**The primary outcome**, declared beforehand, is {minus(study.spec.contrasts[0])} in "
        f"“{METRIC_TITLES[primary.metric]}” {after(primary.reading)}: {gap}, {gap.evidence}. "
        "All other tests are uncorrected."
    )
