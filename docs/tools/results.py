"""Rewrite docs/results.md from the shipped studies: `make results`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from critperiod import open_study, open_sweep
from critperiod.analysis.curves import gaps as gaps_at
from critperiod.analysis.notation import listed, percent
from critperiod.analysis.paired import estimate, estimates_in
from critperiod.analysis.verdict import courses
from critperiod.charts.names import minus
from critperiod.findings.catt import CattClaims, Shipped
from critperiod.findings.finding import table
from critperiod.findings.own import EXAMPLE, EXAMPLE_CONTRASTS, READINGS, example
from critperiod.findings.paper import BesideThePaper
from critperiod.findings.provenance import name_seeds
from critperiod.findings.report import body, section
from critperiod.store.catalog import find_sweep
from critperiod.ui.shelf import shipped

PAGE = Path(__file__).parents[1] / "results.md"
INTRODUCTION = """\
`make results` writes this page from the shipped studies; [Method](method.md) defines the terms.
It holds what `critperiod report STUDY` prints of each, and `--out DIR` adds the figures."""

DRAWS = 2000
SIMULATION = f"""\
Each row has {DRAWS:,} simulated studies, whose true gaps after the blocks, tail and extension are
those given. A seed's gaps are normal around them, and half of their variance stays with the seed.
The smallest gap that counts is 0.1. A cell is the share of studies that get a verdict which those
true gaps make false, with 6, 12 and 20 pairs."""
# The true gaps, their deviation over seeds, and the verdicts that would be errors.
ERRORS = [
    ((0, 0, 0), 0.4, ["critical-period", "head-start"]),
    ((0, 0, 0), 0.4, ["late-lead"]),
    ((-0.8, 0, 0), 0.2, ["late-lead"]),
    ((-0.8, -0.6, -0.3), 0.2, ["late-lead"]),
    ((0, 0.1, 0.1), 0.05, ["no-gap"]),
    ((0, 0, 0.1), 0.05, ["no-gap"]),
]


def error_rates() -> pd.DataFrame:
    rows = []
    for gaps, deviation, wrong in ERRORS:
        row = {"true gaps": ", ".join(map(str, gaps)).replace("-", "−"), "deviation": deviation}
        row["false verdict"] = " or ".join(f"`{kind}`" for kind in wrong)
        for pairs in (6, 12, 20):
            luck = np.random.default_rng([1000, pairs]).normal(size=(DRAWS, pairs, 4))
            drawn = gaps + deviation * (luck[..., :3] + luck[..., 3:]) / 2**0.5
            first = drawn[..., [0, 1, 2, 2, 2]]  # its earlier best and its projection are its last
            scores = np.stack([first, np.zeros_like(first)], -2)
            kinds = Counter(course.kind for course in courses(scores, 0.1))
            row[f"{pairs} pairs"] = f"{sum(kinds[kind] for kind in wrong) / DRAWS:.1%}"
        rows.append(row)
    return pd.DataFrame(rows)


def early_blur() -> Iterator[str]:
    rows, costs, leads = [], [], []
    for found in map(example, EXAMPLE_CONTRASTS):
        gaps = [gap.in_digits(3) for gap in estimates_in(found.contrasts)]
        if found.arms[0].startswith("sharp"):
            costs.append(found.contrasts["high"].iloc[-1])
        later = zip(READINGS[1:], estimates_in(found.contrasts)[1:], strict=True)
        if when := [f"the {reading}" for reading, gap in later if gap.clear]:
            leads.append(f"{minus(found.arms)} after {listed(when)}")
        ends = (percent(found.measure.mean(arm, found.steps[-1]), 1) for arm in found.arms)
        rows.append((minus(found.arms), *gaps, " : ".join(ends), found.verdict.title.lower()))
    yield (
        f"The verdict on {rows[0][0]}, the main contrast, is {rows[0][-1]}. "
        "By the intervals, the most that blur or the flip can cost at the end of training, with or "
        f"without a restart, is {100 * max(costs):.1f} points of accuracy. "
        f"A gap counts from 1 point. Smaller ones are clear for {'; '.join(leads)}."
    )
    values, step = pd.read_csv(EXAMPLE).rename(columns={"accuracy": "value"}), 1600
    plain, restarted = (
        estimate(gaps_at(values, (f"sharp{rate}", f"blur{rate}"), step)).in_digits(3)
        for rate in ("", "-restart")
    )
    yield (
        f"The harm is larger at first. At step {step}, the first test after the deficit, "
        f"Sharp − Blur is {plain}, and with a restart {restarted}. That step is no reading, and "
        "was picked after the results were seen."
    )
    yield (
        f"Gaps in test accuracy on Fashion-MNIST, {name_seeds(found.seeds)}, with 95% "
        "intervals; see the [method](method.md#early-blur-on-real-pictures). The first row is the "
        "main one, and the others are uncorrected."
    )
    columns = ["contrast", *READINGS, "accuracies at the end", "verdict"]
    yield table(pd.DataFrame(rows, columns=columns))


def sections() -> Iterator[str]:
    yield from ("# Results", INTRODUCTION, *section(BesideThePaper(open_study), "##"))
    yield from section(CattClaims(Shipped(open_study, open_sweep)), "##")
    for name in shipped():
        yield f"## `{name}`"
        yield from body(open_sweep(name) if find_sweep(name) else open_study(name), "###")
    yield from ("## Early blur on real pictures", *early_blur())
    yield from ("## How often the verdict errs", SIMULATION, table(error_rates()))


def page() -> str:
    return "\n\n".join(filter(None, sections())) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
