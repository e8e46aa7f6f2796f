"""The finding on a user's set of pairs: which heads carry the answers?"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import pandas as pd

from critperiod import charts
from critperiod.analysis.notation import counted, decimal
from critperiod.analysis.paired import MIN_PAIRS, estimate
from critperiod.findings.finding import Figure, Finding, escape_markup, table
from critperiod.findings.head_shares import (
    HeadShares,
    head_name,
    share_map_rows,
    share_table,
    share_text,
)
from critperiod.foils.heads.search import TOGETHER, SetResult
from critperiod.tables.table import quote_all

_CONTROLS = {"random": "at random", "beside": "at random in the same layers"}


class SetHeads(Finding):
    """The heads that were chosen on some of a user's pairs, as the other pairs tested them."""

    title = "The heads that carry the answers of your pairs"

    def __init__(self, result: SetResult) -> None:
        self.result = result
        self._shares = HeadShares(result.leads)
        self._tested = sum(pair.used_to == "test" for pair in result.pairs)
        self._failed = [pair.row.id for pair in result.pairs if not pair.is_passed]
        self.sentence = self._headline()
        self.warnings = list(self._warnings())  # the notes on pairs that were of little or no use
        self.notes = [*self._notes(), *self.warnings]

    @cached_property
    def heads(self) -> pd.DataFrame:
        """A row for each tested head, with the largest share first. `rank` is its place before."""
        rows = [
            {"layer": layer, "head": head, "rank": rank}
            | self._shares.row(f"partner {rank} chosen")
            | {"label": head_name(layer, head).capitalize(), "primary": rank == 1}
            for rank, (layer, head) in enumerate(self.result.chosen, 1)
        ]
        return pd.DataFrame(rows).sort_values("delta", ascending=False, ignore_index=True)

    @cached_property
    def sets(self) -> pd.DataFrame:
        """A row for the first heads together, and for each control."""
        together = min(TOGETHER, len(self.result.chosen))
        sets = [("1", 1, name) for name in _CONTROLS]
        sets += [("together", together, name) for name in ("chosen", *_CONTROLS)]
        rows = [
            {"size": size, "heads": name}
            | self._shares.row(f"partner {label} {name}")
            | {"label": f"{counted(size, 'head')} {_CONTROLS.get(name, 'chosen first, together')}"}
            for label, size, name in sets
        ]
        return pd.DataFrame(rows).assign(primary=False)

    def figures(self) -> Iterable[Figure]:
        rows = pd.concat([self.heads, self.sets], ignore_index=True)
        chart = charts.rows.forest_chart(rows, "Share of the answer that a patch carries over")
        caption = (
            f"Patching from the other picture, on {counted(self._tested, 'pair')} that had no part "
            f"in the choice. {self._credit} {charts.rows.MARKS}; ◆ was chosen first."
        )
        yield Figure(chart, rows.drop(columns="primary"), "heads", caption)

    def details(self) -> Iterable[str]:
        result = self.result
        yield (
            "A picture's lead is the log-probability of its true answer less that of the other "
            f"answer. Its mean on the test pairs is {decimal(self._shares.margins().mean())}. "
            "Exchanging the two pictures would reverse it, and a head's share is the part of that "
            "change which patching the head from the other picture makes. Shares do not add up, "
            "and can pass 100%. Intervals are over pairs; rows with the same two pictures count as "
            "one, and each draws its own random heads."
        )
        if len(result.shortlist) < result.head_count:
            yield (
                f"A gradient shortlisted {len(result.shortlist)} of the {result.head_count} heads, "
                "so a head whose effect it misjudges can be missed. Every number here is from an "
                "edited pass, and none from the gradient."
            )
        yield share_table(pd.concat([self.heads, self.sets]), "Patched")
        if self._failed:
            yield escape_markup(f"The pairs that it fails unedited: {quote_all(self._failed)}.")
        if result.unreadable:
            lines = [map(escape_markup, (row.id, why)) for row, why in result.unreadable]
            yield table(pd.DataFrame(map(list, lines), columns=["Left out", "Why"]))

    def detail_figures(self) -> Iterable[Figure]:
        cells = share_map_rows(self.result.intact, self.result.shortlist)
        choosing = counted(len(self.result.pairs) - self._tested, "pair")
        caption = (
            f"What patching one head does, in percent, on the {choosing} that chose the heads. "
            f"Heads without a tile were not measured. {self._credit}"
        )
        chart = charts.arms.side_by_side(charts.heatmaps.share_map(cells, "The shortlist"))
        yield Figure(chart, cells, "shortlist", caption)

    def numbers(self) -> dict[str, Any]:
        result = self.result

        def records(rows: pd.DataFrame, *columns: str) -> list[Any]:
            named = rows.rename(columns={"delta": "share"})[list(columns)]
            return named.astype(object).where(named.notna(), None).to_dict("records")

        shortlist = share_map_rows(result.intact, result.shortlist)
        return {
            "sentence": self.sentence,
            "heads": records(self.heads, "layer", "head", "share", "low", "high", "p", "rank"),
            "sets": records(self.sets, "size", "heads", "share", "low", "high", "p"),
            "shortlist": records(shortlist, "layer", "head", "share"),
            "pairs": len(result.pairs),
            "chosen_on": len(result.pairs) - self._tested,
            "tested_on": self._tested,
            "failed": len(self._failed),
            "unreadable": [{"id": row.id, "reason": why} for row, why in result.unreadable],
            "margin": float(self._shares.margins().mean()),
            "by_pair": [
                {"id": row.id, "used_to": used_to, "leads": leads, "patched": patched}
                for row, used_to, leads, patched in result.pairs
            ],
            "model": {"name": result.source.name, "revision": result.source.revision},
        }

    def _headline(self) -> str:
        first, random = (self._shares.of(f"partner 1 {name}") for name in ("chosen", "random"))
        share, chance = share_text(first.mean()), share_text(random.mean())
        margin = estimate(self._shares.margins())
        has_intervals = margin.pairs >= MIN_PAIRS
        if not (margin.clearly_above if has_intervals else margin.delta > 0):
            return (
                "The model does not clearly prefer the true answers of your pairs, so what its "
                "heads carry says little."
            )
        if not has_intervals:
            return (
                f"On too few pairs to be sure, one head carries {share} of the answer, and a "
                f"random head {chance}."
            )
        if not estimate(first - random).clearly_above:
            return (
                f"No head stands out: the one chosen first carries {share} of the answer, and a "
                f"random head {chance}."
            )
        return (
            f"One head carries {share} of the answer in your pairs. A random head carries {chance}."
        )

    def _notes(self) -> Iterator[str]:
        result = self.result
        yield (
            f"{head_name(*result.chosen[0]).capitalize()} did best of {result.head_count} heads on "
            f"{counted(len(result.pairs) - self._tested, 'pair')}, and was then tested on "
            f"{self._tested:,} more."
        )
        if len(result.leads["intact"]) < MIN_PAIRS:
            yield "An interval takes 8 different pairs of pictures in all."

    def _warnings(self) -> Iterator[str]:
        result = self.result
        if self._failed:
            yield (
                f"Unedited, the model fails {len(self._failed):,} of the {len(result.pairs):,} "
                "pairs on at least one picture. These count like the others."
            )
        if result.unreadable:
            names = quote_all([row.id for row, _ in result.unreadable])
            yield escape_markup(f"Left out as unreadable: {names}.")

    @property
    def _credit(self) -> str:
        return f"{self.result.source.name}, revision {self.result.source.revision[:7]}."
