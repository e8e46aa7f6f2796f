"""Rewrite docs/results.md from the shipped studies: `make results`."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from critperiod import open_study, open_sweep
from critperiod.analysis.curves import gaps as gaps_at
from critperiod.analysis.notation import listed, percent
from critperiod.analysis.paired import estimate, estimates_in
from critperiod.analysis.scores import Floats
from critperiod.analysis.verdict import Timeline, courses, summarize_curves
from critperiod.charts.names import minus
from critperiod.curves.choices import READINGS
from critperiod.findings.catt import CattClaims, Shipped
from critperiod.findings.finding import table
from critperiod.findings.paper import BesideThePaper
from critperiod.findings.provenance import name_seeds
from critperiod.findings.report import body, section
from critperiod.findings.user_curves import EXAMPLE, EXAMPLE_CONTRASTS, example
from critperiod.store.catalog import find_sweep
from critperiod.ui.shared.study_menu import shipped

PAGE = Path(__file__).parents[1] / "results.md"
INTRODUCTION = """\
`make results` writes this page from the shipped studies; [Method](method.md) defines the terms.
It holds what `critperiod report STUDY` prints of each, and `--out DIR` adds the figures."""

DRAWS = 2000
SIMULATION = f"""\
Each row has {DRAWS:,} simulated studies, whose true gaps after the blocks, tail and extension are
those given. A seed's gaps are normal around them, and half of their variance stays with the seed.
The smallest gap that counts is 0.1, and the tests for a delay are taken to find none. A cell is
the share of studies that get a verdict which those true gaps make false."""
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


CURVE_DRAWS = 500
CURVE_SIMULATION = f"""\
Each row has {CURVE_DRAWS} simulated studies of whole curves, which rise from 0 toward 0.9 and are
logged every 50 steps. τ is the time constant of an exponential. The noise is the deviation of each
logged score, and each run is also shifted by half as much. The smallest gap that counts is 0.02.
A cell is the share of studies called `critical-period`, and in brackets the share told to train
longer. With the arms swapped, the same holds for `late-lead`. The rule was fixed beforehand, after
trying it only on the curves marked †, with other random numbers."""

Curve = Callable[[Floats], Floats]


def exponential(constant: float, ceiling: float = 0.9) -> Curve:
    return lambda steps: ceiling * (1 - np.exp(-steps / constant))


def power_law(ceiling: float = 0.9) -> Curve:
    return lambda steps: ceiling * (1 - (1 + steps / 100) ** -0.5)


def sigmoid(middle: float, width: float, ceiling: float = 0.9) -> Curve:
    return lambda steps: ceiling / (1 + np.exp((middle - steps) / width))


def delayed(curve: Curve, delay: float) -> tuple[Curve, Curve]:
    return curve, lambda steps: curve(np.maximum(steps - delay, 0))


SHORT, LONG, HASTY = (400, 700, 1000), (600, 800, 1400), (600, 700, 800)
# What differs between the arms, their true curves, the readings and the noise.
NO_CRITICAL_PERIOD = [
    ("Exponential, τ = 600; 300 later †", delayed(exponential(600), 300), SHORT, 0.01),
    ("Exponential, τ = 2,000; 300 later †", delayed(exponential(2000), 300), LONG, 0.01),
    ("Power law; 300 later †", delayed(power_law(), 300), SHORT, 0.01),
    ("Exponential, τ = 600; 300 later", delayed(exponential(600), 300), SHORT, 0.05),
    ("Exponential, τ = 600; 300 later", delayed(exponential(600), 300), HASTY, 0.01),
    ("Exponential, τ = 2,000; 400 later", delayed(exponential(2000), 400), SHORT, 0.01),
    ("Exponential, τ = 2,000; 650 later", delayed(exponential(2000), 650), SHORT, 0.01),
    ("Power law; 650 later", delayed(power_law(), 650), SHORT, 0.01),
    ("Exponential, τ = 300 against 900", (exponential(300), exponential(900)), SHORT, 0.01),
    ("Sigmoid around step 700; 300 later", delayed(sigmoid(700, 100), 300), SHORT, 0.01),
    ("Sudden rise at step 650; 400 later", delayed(sigmoid(650, 20), 400), SHORT, 0.05),
    ("Sudden rise at step 500; 650 later", delayed(sigmoid(500, 20), 650), SHORT, 0.01),
]
LOWER_CEILING = [
    ("Exponential, τ = 100 †", (exponential(100), exponential(100, 0.7)), SHORT, 0.02),
    ("Exponential, τ = 100 †", (exponential(100), exponential(100, 0.7)), LONG, 0.02),
    ("Exponential, τ = 100", (exponential(100), exponential(100, 0.7)), LONG, 0.05),
    ("Exponential, τ = 100", (exponential(100), exponential(100, 0.7)), HASTY, 0.01),
    ("Sigmoid around step 300", (sigmoid(300, 50), sigmoid(300, 50, 0.7)), SHORT, 0.02),
    ("Exponential, τ = 300", (exponential(300), exponential(300, 0.7)), LONG, 0.02),
    ("Power law", (power_law(), power_law(0.7)), LONG, 0.01),
    ("Exponential, τ = 600", (exponential(600), exponential(600, 0.7)), SHORT, 0.01),
]


def curve_rates(
    cases: list[tuple[str, tuple[Curve, Curve], tuple[int, ...], float]],
) -> pd.DataFrame:
    rows = []
    for name, curves, readings, noise in cases:
        row = {"curves": name, "readings": ", ".join(map(str, readings)), "noise": noise}
        steps = np.arange(0, readings[-1] + 1, 50)
        for pairs in (6, 12):
            luck = np.random.default_rng([0, pairs]).normal
            drawn = np.stack([curve(steps) for curve in curves])
            drawn = drawn + luck(0, noise, (CURVE_DRAWS, pairs, 2, len(steps)))
            drawn += luck(0, noise / 2, (CURVE_DRAWS, pairs, 2, 1))
            found = courses(summarize_curves(drawn, steps, Timeline(0, *readings)), 0.02)
            called = np.mean([course.kind == "critical-period" for course in found])
            longer = np.mean([course.needs_more_training for course in found])
            row[f"{pairs} pairs"] = f"{called:.1%} ({longer:.0%})"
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
    yield from ("### A delay or a lower ceiling", CURVE_SIMULATION)
    yield "Here the second arm is only later or slower, so every `critical-period` is an error:"
    yield table(curve_rates(NO_CRITICAL_PERIOD))
    yield "Here it rises toward 0.7 instead, so `critical-period` is right:"
    yield table(curve_rates(LOWER_CEILING))


def page() -> str:
    return "\n\n".join(filter(None, sections())) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
