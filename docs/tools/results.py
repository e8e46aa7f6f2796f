"""Rewrite docs/results.md from the shipped studies: `make results`."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import further_results as further
import numpy as np
import pandas as pd

from critperiod import open_study, open_sweep
from critperiod.analysis.curves import gaps as gaps_at
from critperiod.analysis.notation import listed, percent
from critperiod.analysis.paired import MIN_PAIRS, estimate, estimates_in
from critperiod.analysis.run_scores import RunScores, Timeline, summarize_curves
from critperiod.analysis.scores import Floats
from critperiod.analysis.verdict import gap_histories
from critperiod.charts.names import minus
from critperiod.curves.choices import READINGS
from critperiod.findings.catt import CattClaims, StudyLoader
from critperiod.findings.finding import table
from critperiod.findings.head_roles import HeadRoles
from critperiod.findings.heads import Heads
from critperiod.findings.paper import BesideThePaper
from critperiod.findings.provenance import name_seeds
from critperiod.findings.report import body, section
from critperiod.findings.user_curves import EXAMPLE, EXAMPLE_CONTRASTS, example
from critperiod.store.catalog import find_sweep
from critperiod.ui.shared.study_menu import shipped

PAGE = Path(__file__).parents[1] / "results.md"
INTRODUCTION = """\
This page is for looking up a number. [Findings](findings.md) says in words what the studies show,
and [Method](method.md) defines the terms. In the tables, *text* is the share of puzzles passed.

`make results` writes the page from the shipped studies. A study's section is what
`critperiod report STUDY` prints, and that command's `--out DIR` adds the figures."""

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
    """Returns how often planted gaps get a false verdict, for 6, 12 and 20 pairs."""
    rows = []
    for gaps, deviation, wrong in ERRORS:
        row = {"true gaps": ", ".join(map(str, gaps)).replace("-", "−"), "deviation": deviation}
        row["false verdict"] = " or ".join(f"`{kind}`" for kind in wrong)
        for pairs in (6, 12, 20):
            noise = np.random.default_rng([1000, pairs]).normal(size=(DRAWS, pairs, 4))
            drawn = gaps + deviation * (noise[..., :3] + noise[..., 3:]) / 2**0.5
            blocks, tail, final = np.moveaxis(drawn, -1, 0)
            flat = np.zeros_like(final)  # neither arm rises, so there is no sign of a delay
            first = np.stack(RunScores(blocks, tail, final, final, flat, flat, flat), -1)
            scores = np.stack([first, np.zeros_like(first)], -2)
            kinds = Counter(course.kind for course in gap_histories(scores, 0.1))
            row[f"{pairs} pairs"] = f"{sum(kinds[kind] for kind in wrong) / DRAWS:.1%}"
        rows.append(row)
    return pd.DataFrame(rows)


CURVE_DRAWS = 500
CURVE_SIMULATION = f"""\
Each cell is the share of {CURVE_DRAWS} simulated studies of 6 pairs that are called
`critical-period`; with the arms swapped, the same holds for `late-lead`. The first arm's curve
rises from 0 toward 0.9, and is logged every 50 steps. τ is the time constant of an exponential.
The noise is the deviation of each logged score, and each run is also shifted by half as much. The
smallest gap that counts is 0.02. The rule was designed on curves like these, and fixed before the
random numbers of these tables were drawn. It was not tried on the curves marked †."""

Curve = Callable[[Floats], Floats]


def exponential(constant: float) -> Curve:
    return lambda steps: 0.9 * (1 - np.exp(-steps / constant))


def power_law(exponent: float) -> Curve:
    return lambda steps: 0.9 * (1 - (1 + steps / 100) ** -exponent)


def sigmoid(middle: float, width: float) -> Curve:
    return lambda steps: 0.9 / (1 + np.exp((middle - steps) / width))


def delayed(delay: float) -> Callable[[Curve, Floats], Floats]:
    """Returns a function that reads a curve so many steps late."""
    return lambda curve, steps: curve(np.maximum(steps - delay, 0))


USUAL, LONG, SHORT_EXTENSION = (400, 700, 1000), (600, 800, 1400), (600, 700, 800)
# The first arm's true curve, with its name, the readings and the noise.
CURVES = [
    ("Exponential, τ = 600", exponential(600), USUAL, 0.01),
    ("Exponential, τ = 2,000", exponential(2000), LONG, 0.01),
    ("Power law, exponent 0.5", power_law(0.5), USUAL, 0.01),
    ("Exponential, τ = 100", exponential(100), USUAL, 0.01),
    ("Exponential, τ = 300", exponential(300), LONG, 0.01),
    ("Exponential, τ = 600", exponential(600), LONG, 0.01),
    ("Exponential, τ = 1,000 †", exponential(1000), (500, 1000, 1500), 0.01),
    ("Power law, exponent 0.3 †", power_law(0.3), (300, 600, 1200), 0.01),
    ("Sigmoid around step 500", sigmoid(500, 100), LONG, 0.01),
]
HARD_CURVES = [
    ("Exponential, τ = 600", exponential(600), USUAL, 0.03),
    ("Exponential, τ = 600", exponential(600), SHORT_EXTENSION, 0.01),
    ("Exponential, τ = 2,000", exponential(2000), USUAL, 0.01),
    ("Exponential, τ = 2,000", exponential(2000), (400, 900, 1000), 0.01),
    ("Sigmoid around step 500", sigmoid(500, 100), SHORT_EXTENSION, 0.01),
    ("Sudden rise at step 500 †", sigmoid(500, 20), USUAL, 0.01),
]
# How the second arm's scores follow from the first arm's curve.
SECOND_ARMS: dict[str, Callable[[Curve, Floats], Floats]] = {
    "300 later": delayed(300),
    "650 later": delayed(650),
    "1,000 later": delayed(1000),
    "half as fast": lambda curve, steps: curve(steps / 2),
    "ceiling 0.7": lambda curve, steps: curve(steps) * 0.7 / 0.9,
    "0.2 lower": lambda curve, steps: curve(steps) - 0.2,
}


def critical_period_share(
    true_curves: Floats, steps: Floats, timeline: Timeline, noise: float
) -> float:
    """Adds noise to the (arm, step) curves of many studies, and judges each study."""
    normal = np.random.default_rng(37).normal
    drawn = true_curves + normal(0, noise, (CURVE_DRAWS, MIN_PAIRS, *true_curves.shape))
    drawn += normal(0, noise / 2, (CURVE_DRAWS, MIN_PAIRS, 2, 1))
    found = gap_histories(summarize_curves(drawn, steps, timeline), 0.02)
    return float(np.mean([history.kind == "critical-period" for history in found]))


def curve_rates(cases: Sequence[tuple[str, Curve, tuple[int, ...], float]]) -> pd.DataFrame:
    """Returns a row for each case, with the share of critical periods for each second arm."""
    rows = []
    for name, curve, readings, noise in cases:
        row = {"first arm": name, "readings": ", ".join(map(str, readings)), "noise": noise}
        steps = np.arange(0.0, readings[-1] + 1, 50)
        for difference, second_arm in SECOND_ARMS.items():
            true_curves = np.stack([curve(steps), second_arm(curve, steps)])
            share = critical_period_share(true_curves, steps, Timeline(0, *readings), noise)
            row[difference] = f"{share:.0%}"
        rows.append(row)
    return pd.DataFrame(rows)


def early_blur() -> Iterator[str]:
    """Yields the paragraphs and the table on the example with real pictures."""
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
    values = pd.read_csv(EXAMPLE).rename(columns={"accuracy": "value"})
    step = 1600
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
    """Yields the headings, paragraphs and tables of the page."""
    yield from ("# Results", INTRODUCTION, "## The main studies side by side", *further.overview())
    yield from section(BesideThePaper(open_study), "##")
    yield from section(CattClaims(StudyLoader(open_study, open_sweep)), "##")
    for name in shipped():
        yield f"## `{name}`"
        yield from body(open_sweep(name) if find_sweep(name) else open_study(name), "###")
    yield "## Further measurements"
    for title, paragraphs in further.SECTIONS.items():
        yield from (f"### {title}", *paragraphs())
    yield from (*section(Heads(), "##"), further.more_on_blip())
    yield from (*section(HeadRoles(), "##"), further.more_on_smolvlm())
    yield from ("## SigLIP and BLIP on our puzzles", *further.pretrained_scores())
    yield from ("## Early blur on real pictures", *early_blur())
    yield from ("## How often the verdict errs", SIMULATION, table(error_rates()))
    yield from ("### A delay or a lower ceiling", CURVE_SIMULATION)
    yield (
        "The columns say how the second arm differs. In the first four it is only later or slower, "
        "so `critical-period` is an error. In the last two it is right. Where the delay is as long "
        "as the whole study, the second arm never begins to rise."
    )
    yield table(curve_rates(CURVES))
    yield "The rule does worse with more noise, a short extension, or a study that ends too soon:"
    yield table(curve_rates(HARD_CURVES))


def page() -> str:
    return "\n\n".join(filter(None, sections())) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
