"""Which heads of SmolVLM choose an object, and which carry its color?

From the numbers of `probe/shipped_heads.py`.
"""

import json
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import pandas as pd

from critperiod import charts
from critperiod.analysis.notation import decimal, listed, percent
from critperiod.findings.finding import Figure, Finding
from critperiod.findings.head_shares import (
    HeadShares,
    head_name,
    share_map_rows,
    share_table,
    share_text,
)
from critperiod.pretrained.architectures import SMOLVLM

MODEL = SMOLVLM.label
FILE = Path(__file__).with_suffix(".json")

_SOURCES = {"question": "Other question", "partner": "Other picture"}
_SETS = {
    "choose chosen": "the choosers",
    "carry chosen": "the carriers",
    "held chosen": "the choosers, carriers held",
    "choose random": "random heads",
    "choose beside": "beside the choosers",
    "carry beside": "beside the carriers",
}
_PRIMARY = ("question choose chosen", "partner carry chosen")


class HeadRoles(Finding):
    """The finding on the shipped search for the heads that choose and those that carry."""

    title = f"The heads that choose an object and carry its color in {MODEL}"

    def __init__(self, file: Path = FILE) -> None:
        self._results = results = json.loads(file.read_bytes())
        self._shares = {family: HeadShares(leads) for family, leads in results["leads"].items()}
        self.chosen = {role: [*map(tuple, heads)] for role, heads in results["chosen"].items()}
        color = self._shares["color"]

        def share(key: str, family: str = "color") -> str:
            return share_text(self._shares[family].of(key).mean())

        self.passed = sum(min(leads) > 0 for leads in results["leads"]["color"]["intact"])
        self.sentence = (
            f"In drawn scenes that {MODEL} finds hard, three heads choose which object is meant, "
            "and three later heads carry its color."
        )
        self.notes = [
            "Patched from the question about the other object, the choosers move "
            f"{share('question choose chosen')} of what that question does to the margin. "
            "Patched from the picture with the "
            f"colors exchanged, they move only {share('partner choose chosen')}, and the carriers "
            f"{share('partner carry chosen')}.",
            f"Unedited, the true color leads in {percent(color.right())} of the answers, where "
            f"guessing gives 50%, and in all four answers of only {self.passed} of the "
            f"{self._count('color')} puzzles. So a patch often moves the margin without flipping "
            "an answer.",
            "Asked for shapes, the same heads do less: the choosers "
            f"{share('question choose chosen', 'shape')}, and the carriers "
            f"{share('partner carry chosen', 'shape')}.",
        ]

    @cached_property
    def tests(self) -> pd.DataFrame:
        """A row for each set of heads under each patch, with its share and an interval."""
        rows = [
            {"family": family, "source": source, "heads": heads}
            | shares.row(key)
            | {"label": f"{origin}: {name}", "primary": family == "color" and key in _PRIMARY}
            for family, shares in self._shares.items()
            for source, origin in _SOURCES.items()
            for heads, name in _SETS.items()
            if (key := f"{source} {heads}") in shares.edits
        ]
        return pd.DataFrame(rows)

    def figures(self) -> Iterable[Figure]:
        rows = self.tests[self.tests["family"] == "color"]
        chart = charts.rows.forest_chart(rows, "Share of the answer that a patch moves")
        caption = (
            f"Three heads patched from the question about the other object, or from the other "
            f"picture, on {self._count('color')} color puzzles that had no part in the choice. "
            f"{self._credit} {charts.rows.MARKS}; ◆ is what each set was chosen for."
        )
        yield Figure(chart, rows.drop(columns="primary"), "head-roles", caption)

    def details(self) -> Iterable[str]:
        choosers, carriers = (
            listed(head_name(*head) for head in self.chosen[role]) for role in ("choose", "carry")
        )
        yield (
            f'{MODEL} is asked "what color is the circle?" of both pictures of a color swap, and '
            "the same about the other object. The margin is the mean lead of the true color over "
            f"the other, in log-probability: {decimal(self._shares['color'].margins().mean())}. "
            "Exchanging the pictures or the questions would reverse it, and a share is the part of "
            "that change which a patch makes. No puzzle is left out."
        )
        yield (
            f"The heads were chosen on {self._results['discovery']} other puzzles. For each kind "
            f"of patch, a gradient shortlisted {len(self._shortlist('partner'))} of the "
            f"{self._results['heads']} heads, and exact patches ranked them. The carriers did most "
            f"when patched from the other picture: {carriers}. Among the rest, the choosers did "
            f"most when patched from the other question: {choosers}. Each test puzzle draws its "
            "own random heads, from neither set: from anywhere, and beside each set in its layers. "
            "Heads that are held keep their unedited output."
        )
        yield share_table(self.tests[self.tests["family"] == "color"], "Color, patched from")
        yield (
            f'The first {self._count("shape")} test puzzles were also asked "what shape is the red '
            f'object?", with a margin of {decimal(self._shares["shape"].margins().mean())}. There '
            "the red object is another one in the other picture, so both kinds of patch change "
            "which object is meant. The heads are still those that were chosen for color."
        )
        yield share_table(self.tests[self.tests["family"] == "shape"], "Shape, patched from")
        yield "Photographs, other wordings and other checkpoints are not measured."

    def detail_figures(self) -> Iterable[Figure]:
        maps = {origin: self._shortlist(source) for source, origin in _SOURCES.items()}
        drawn = (charts.heatmaps.share_map(cells, origin) for origin, cells in maps.items())
        numbers = pd.concat(cells.assign(source=origin) for origin, cells in maps.items())
        caption = (
            f"What patching one head does, in percent, on the {self._results['discovery']} puzzles "
            f"that chose the heads. Heads without a tile were not measured. {self._credit}"
        )
        yield Figure(charts.arms.side_by_side(*drawn), numbers, "head-roles-shortlists", caption)

    def _shortlist(self, source: str) -> pd.DataFrame:
        found = self._results["shortlists"][source]
        patched = {(layer, head): margin for layer, head, margin in found["patched"]}
        return share_map_rows(found["intact"], patched)

    def _count(self, family: str) -> int:
        return len(self._shares[family].margins())

    @property
    def _credit(self) -> str:
        return f"{self._results['model']}, revision {self._results['revision'][:7]}."
