"""How many pairs a verdict needs, as plain data and in words."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from critperiod.analysis.notation import listed, percent
from critperiod.analysis.paired import MIN_PAIRS
from critperiod.analysis.verdict import DRAWS, SIZES, verdict_shares
from critperiod.errors import CritperiodError, Question
from critperiod.findings.finding import bullets, escape_markup, plain, table
from critperiod.findings.own import Judgment
from critperiod.findings.own_curves import CurveChoices
from critperiod.findings.verdict import Verdict, verdict
from critperiod.store.catalog import open_study
from critperiod.store.study import Study

MAX_PAIRS, MAX_SIZES = 200, 12

Power = dict[str, Any]


def power(
    study: str | Path | Study | pd.DataFrame, pairs: int | Iterable[int] = SIZES, **choices: Any
) -> Power:
    """What `critperiod power --json` prints: how often so many pairs would give each verdict.

    A data frame of curves takes the `choices` of `judge`.
    """
    sizes = list(dict.fromkeys(pairs if isinstance(pairs, Iterable) else [pairs]))
    if not 1 <= len(sizes) <= MAX_SIZES or not set(sizes) <= set(range(MIN_PAIRS, MAX_PAIRS + 1)):
        raise CritperiodError(
            f"pairs: give 1 to {MAX_SIZES} whole numbers, each from {MIN_PAIRS} to {MAX_PAIRS}"
        )
    name, found, smallest, left_out = _judged(study, choices)
    if found.kind is None or (observed := found.paired) is None:
        raise CritperiodError(f"{name} has no verdict to repeat. {plain(found.reason)}")
    shares = {size: verdict_shares(observed, size, smallest) for size in sorted(map(int, sizes))}
    return {
        "study": name,
        "verdict": found.kind,
        "observed_pairs": len(observed),
        "draws": DRAWS,
        "power": [
            {"pairs": size, "share": each[found.kind], "verdicts": each}
            for size, each in shares.items()
        ],
        "limits": [*map(plain, left_out), *_limits(len(observed), found)],
    }


def _judged(
    study: str | Path | Study | pd.DataFrame, choices: dict[str, Any]
) -> tuple[str, Verdict, float, list[str]]:
    """Its name, its verdict, the smallest gap that counts, and sentences on unpaired seeds."""
    if isinstance(study, pd.DataFrame):
        if not (chosen := CurveChoices.of(**choices)).smallest_gap:
            raise Question(
                "what is the smallest gap that counts? Other draws need it.", "smallest_gap"
            )
        own = Judgment.of(study, chosen)
        return own.name, own.verdict, own.smallest, own.left_out
    if choices:
        raise CritperiodError(f"only a data frame takes {listed(choices)}; a study has its own")
    study = open_study(study)
    return study.name, verdict(study), study.spec.smallest_gap, []


def _limits(observed: int, found: Verdict) -> list[str]:
    limits = [
        f"The draws take the {observed} observed pairs for all that can happen. A rare kind of "
        "seed that the study did not meet is never drawn, and another study would give other "
        "shares.",
        "A verdict that was reached with luck looks easier to repeat than it is. That matters "
        f"most far beyond {observed} pairs, where the draws only grow surer of the observed means.",
        "A share says how often the verdict would recur, not whether it is right. It holds for "
        "this design, and leaves out the chance that a flagged run withholds the verdict.",
        f"With {DRAWS} draws, chance moves a share by up to about {100 * DRAWS**-0.5:.0f} points.",
    ]
    if found.train_longer:
        limits.insert(
            0, "This gap may be a mere delay. Longer training tells more than more pairs."
        )
    elif found.kind == "inconclusive":
        limits.insert(0, "This study is inconclusive, so look at how often another verdict comes.")
    return limits


def power_sentence(found: Power) -> str:
    """One sentence, as plain text."""
    first, *others = found["power"]
    shares = [f"{percent(first['share'])} of draws with {first['pairs']} pairs"]
    shares += [f"{percent(row['share'])} with {row['pairs']}" for row in others]
    return (
        f"Resampling the {found['observed_pairs']} pairs of the study {found['study']} gives its "
        f"verdict, {found['verdict'].replace('-', ' ')}, in {listed(shares)}."
    )


def power_table(found: Power) -> str:
    rows = [
        {"pairs": row["pairs"]}
        | {
            kind.replace("-", " "): f"**{percent(share)}**"
            if kind == found["verdict"]
            else percent(share)
            for kind, share in row["verdicts"].items()
        }
        for row in found["power"]
    ]
    return table(pd.DataFrame(rows))


def power_markdown(found: Power) -> str:
    sentence = escape_markup(power_sentence(found))
    return "\n\n".join([sentence, power_table(found), "Limits:", bullets(found["limits"])])
