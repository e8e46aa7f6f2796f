"""How many pairs a verdict needs, as plain data and in words."""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack, cast

import pandas as pd

from critperiod.analysis.notation import listed, percent
from critperiod.analysis.paired import MIN_PAIRS
from critperiod.analysis.verdict import DRAWS, SIZES, verdict_shares
from critperiod.curves.choices import CurveChoices, CurveOptions
from critperiod.curves.reading import Runs, as_runs
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.findings.finding import bullets, escape_markup, plain, table
from critperiod.findings.user_curves import Judgment
from critperiod.findings.verdict import Verdict, verdict
from critperiod.store.catalog import open_study
from critperiod.store.study import Study

MAX_PAIRS, MAX_SIZES = 200, 12

Power = dict[str, Any]


def power(
    study: Study | Runs,
    pairs: int | Iterable[int] = SIZES,
    *,
    arms: str | Sequence[str] | None = None,
    metric: str | None = None,
    **options: Unpack[CurveOptions],
) -> Power:
    """Estimate how often an experiment with so many seed pairs would give each verdict.

    It draws that many of the observed pairs again and again, and judges each draw.

    Args:
        study: A study, by its name or folder or as a `Study`; or your own curves, in any form
            that `judge` takes.
        pairs: The number of pairs to try, or up to 12 such numbers, each from 6 to 200.
        arms: For your own curves, the two that are compared.
        metric: For your own curves, the measure, if there are several.
        **options: For your own curves, the other keywords of `judge`, which explains them.
            `readings` and `smallest_gap` are needed. The rest are `start`, `lower_is_better`,
            `higher_is_better`, `tolerance`, `pattern`, `where`, `arm_column`, `seed_column`,
            `step_column`, `sheet`, `header`, `header_row`, `encoding`, `delimiter` and `totals`.

    Returns:
        What `critperiod power --json` prints. `verdict` is the observed one. `power` has a row
        for each number of `pairs`, with the `share` of draws that repeat that verdict, and in
        `verdicts` the share of each. `limits` says what the shares cannot tell.

    Raises:
        CritperiodError: If there is no verdict to repeat, if a study is given the keywords of
            curves, or for any reason for which `judge` raises it.

    Example:
        >>> import critperiod as cp
        >>> [row["pairs"] for row in cp.power("paper", pairs=[6, 12])["power"]]
        [6, 12]
    """
    given = {"arms": arms, "metric": metric, **options}
    choices = {name: its for name, its in given.items() if its is not None}
    sizes = list(dict.fromkeys(pairs if isinstance(pairs, Iterable) else [pairs]))
    if not 1 <= len(sizes) <= MAX_SIZES or not set(sizes) <= set(range(MIN_PAIRS, MAX_PAIRS + 1)):
        raise CritperiodError(
            f"pairs: give 1 to {MAX_SIZES} whole numbers, each from {MIN_PAIRS} to {MAX_PAIRS}"
        )
    name, found, smallest, left_out = _judged(study, choices)
    if found.kind is None or (observed := found.paired) is None:
        why = f"{found.story}. {found.reason}" if found.story else found.reason
        raise CritperiodError(f"{name} has no verdict to repeat. {plain(why)}")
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


def _judged(study: Study | Runs, choices: dict[str, Any]) -> tuple[str, Verdict, float, list[str]]:
    """Its name, its verdict, the smallest gap that counts, and sentences on unpaired seeds."""
    if (runs := as_runs(study)) is not None:
        if not (chosen := CurveChoices.of(**choices)).smallest_gap:
            raise AmbiguousInput(
                "what is the smallest gap that counts? Other draws need it.", "smallest_gap"
            )
        own = Judgment.of(runs, chosen)
        return own.name, own.verdict, own.smallest, own.left_out
    study = open_study(cast(Study | str, study))
    if choices:
        raise CritperiodError(f"only your own curves take {listed(choices)}; a study has its own")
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
