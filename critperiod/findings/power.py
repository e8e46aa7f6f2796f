"""How many pairs a verdict needs, as plain data and in words."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

import pandas as pd

from critperiod.analysis.notation import listed, percent
from critperiod.analysis.paired import MIN_PAIRS
from critperiod.analysis.verdict import DRAWS, SIZES, verdict_shares
from critperiod.curves.choices import CurveChoices
from critperiod.curves.reading import Runs, as_runs
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.findings.finding import bullets, escape_markup, plain, table
from critperiod.findings.user_curves import Judgment
from critperiod.findings.verdict import Verdict, verdict
from critperiod.store.catalog import open_study
from critperiod.store.study import Study

MAX_PAIRS, MAX_SIZES = 200, 12
_ENOUGH = 0.8  # the share of repeats that experiments are usually planned for

Power = dict[str, Any]


def power(
    study: Study | Runs,
    pairs: int | Iterable[int] = SIZES,
    *,
    arms: str | Sequence[str] | None = None,
    readings: str | Sequence[float] | None = None,
    start: float | None = None,
    metric: str | None = None,
    smallest_gap: float | None = None,
    lower_is_better: bool | None = None,
    higher_is_better: bool | None = None,
    tolerance: float | None = None,
    pattern: str | None = None,
    where: str | Sequence[str] | None = None,
    arm_column: str | int | None = None,
    seed_column: str | int | None = None,
    step_column: str | int | None = None,
    sheet: str | Sequence[str] | None = None,
    header: bool | None = None,
    no_header: bool | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    totals: bool | None = None,
    no_totals: bool | None = None,
) -> Power:
    """Estimates how often an experiment with so many seed pairs would give each verdict.

    It draws that many of the observed pairs again and again, and judges each draw.
    The keywords after `pairs` are only for your own curves, and mean what they do in `judge`.
    Your curves need `readings` and `smallest_gap`.

    Args:
        study: A study, by its name or folder or as a `Study`; or your own curves, in any form
            that `judge` takes.
        pairs: The number of pairs to try, or up to 12 such numbers, each from 6 to 200.
        arms: The two that are compared, with the one that an early advantage would favor first.
        readings: The three steps that end the blocks, the tail and the extension.
        start: The step at which the blocks begin, if it is not 0.
        metric: The name of the measure, if there are several.
        smallest_gap: The smallest gap that counts, in the measure's units.
        lower_is_better: True for a loss, and False for a score.
        higher_is_better: The same choice, the other way round.
        tolerance: How many steps a run's nearest step may lie from a reading.
        pattern: Where the arm and the seed stand in odd names or paths.
        where: A test that rows must pass, such as `"split=test"`, or a list of tests.
        arm_column: The column of the arms, by its name or its position from 0.
        seed_column: The column of the seeds, likewise.
        step_column: The column of the steps, likewise.
        sheet: The sheet of a workbook to read, or several.
        header: Whether the table has a row of column names.
        no_header: The same choice, the other way round.
        header_row: Which row has the column names.
        encoding: The encoding of a text file.
        delimiter: The character between the columns of a text file.
        totals: Whether rows with names such as Mean are totals, and so no data.
        no_totals: The same choice, the other way round.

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
    choices = CurveChoices.options_in(locals())
    sizes = list(dict.fromkeys(pairs if isinstance(pairs, Iterable) else [pairs]))
    if not 1 <= len(sizes) <= MAX_SIZES or not set(sizes) <= set(range(MIN_PAIRS, MAX_PAIRS + 1)):
        raise CritperiodError(
            f"pairs: give 1 to {MAX_SIZES} whole numbers, each from {MIN_PAIRS} to {MAX_PAIRS}"
        )
    name, found, smallest, left_out = _find_verdict(study, choices)
    observed = found.paired
    if found.kind is None or observed is None:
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


def _find_verdict(
    study: Study | Runs, choices: dict[str, Any]
) -> tuple[str, Verdict, float, list[str]]:
    """Returns the name, the verdict, the smallest gap that counts, and notes on unpaired seeds."""
    runs = as_runs(study)
    if runs is not None:
        chosen = CurveChoices.of(**choices)
        if not chosen.smallest_gap:
            raise AmbiguousInput(
                "what is the smallest gap that counts? Other draws need it.", "smallest_gap"
            )
        judgment = Judgment.of(runs, chosen)
        return judgment.name, judgment.verdict, judgment.smallest, judgment.left_out
    study = open_study(cast(Study | str, study))
    if choices:
        raise CritperiodError(f"only your own curves take {listed(choices)}; a study has its own")
    return study.name, verdict(study), study.spec.smallest_gap, []


def _limits(observed: int, found: Verdict) -> list[str]:
    """Returns sentences on what the shares cannot tell."""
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
    """Sums up a result of `power` in plain text: the fewest pairs that do, or else the most."""
    rows = found["power"]
    row = next((row for row in rows if row["share"] >= _ENOUGH), rows[-1])
    return (
        f"With {row['pairs']} seed pairs, an estimated {percent(row['share'])} of repeats of this "
        f"study would reach its verdict again: {found['verdict'].replace('-', ' ')}."
    )


def power_table(found: Power) -> str:
    """Returns a Markdown table of each verdict's share, with the observed verdict in bold."""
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
    """Returns the sentence, the table and the limits as Markdown."""
    method = escape_markup(
        f"Resampling the {found['observed_pairs']} pairs of {found['study']} gives each verdict "
        "this often:"
    )
    limits = bullets(found["limits"])
    return "\n\n".join([power_sentence(found), method, power_table(found), "Limits:", limits])
