"""Do a few heads of BLIP carry a color, or a shape? From `probe/shipped_heads.py`."""

import json
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from critperiod import charts
from critperiod.analysis.notation import counted, decimal, listed, percent
from critperiod.analysis.paired import estimate, p_text
from critperiod.findings.finding import Figure, Finding
from critperiod.findings.head_shares import (
    HeadShares,
    head_name,
    share_map_rows,
    share_table,
    share_text,
)
from critperiod.pretrained.architectures import DEFAULT_ANSWERER
from critperiod.spec.edit import Edit
from critperiod.spec.vocabulary import Family


class Demonstration(NamedTuple):
    """A group and an edit that show the finding on one example."""

    family: Family
    group: int
    word: int  # of the question, whose attention is worth seeing
    edit: Edit


MODEL = DEFAULT_ANSWERER.label
FILE = Path(__file__).with_suffix(".json")
# On this held-out color swap, the edited model calls each circle by the other's color.
DEMONSTRATION = Demonstration("color", 0, 5, Edit(layer=10, heads=(3,), source="partner"))

_EDITS = {"partner": "Patching", "zero": "Switching off"}
_SETS = {
    "chosen": "chosen",
    "other": "chosen for {other}",
    "random": "at random",
    "beside": "at random in the same layers",
}


class Heads(Finding):
    """The finding on the shipped search for heads. A set of heads is labeled by its size."""

    title = f"The heads that carry color and shape in {MODEL}"

    def __init__(self, file: Path = FILE) -> None:
        self._results = results = json.loads(file.read_bytes())
        self._families: dict[str, dict[str, Any]] = results["families"]
        self.chosen = {
            name: [*map(tuple, result["chosen"])] for name, result in self._families.items()
        }
        self._shares = {name: HeadShares(each["leads"]) for name, each in self._families.items()}
        self._groups = len(self._shares["color"].margins())
        heads = np.size(self._families["color"]["map"]["patched"])

        def share(family: str, source: str, size: int, name: str = "chosen") -> str:
            return share_text(self._shares[family].of(f"{source} {size} {name}").mean())

        self.sentence = (
            f"In our drawn scenes, a single head of {MODEL} carries {share('color', 'partner', 1)} "
            f"of a color answer. The best for a shape carries {share('shape', 'partner', 1)}."
        )

        def right(key: str) -> str:
            return listed(percent(shares.right(key)) for shares in self._shares.values())

        self.notes = [
            f"Of {heads} heads, these are {self._best_head('color')} and "
            f"{self._best_head('shape')}. A random head carries "
            f"{share('color', 'partner', 1, 'random')} of a color.",
            f"The heads were chosen on {results['discovery']} held-out puzzles, and tested on "
            f"{self._groups} others. The best six carry {share('color', 'partner', 6)} for color "
            f"and {share('shape', 'partner', 6)} for shape.",
            f"Neither head is the only way: switching it off takes "
            f"{share('color', 'zero', 1)} of the margin for color and {share('shape', 'zero', 1)} "
            "for shape, and the true answer still leads for "
            f"{right('zero 1 chosen')} of the pictures, against "
            f"{right('intact')} unedited and 50% blind.",
            "This is one checkpoint, asked one question for each, about drawn shapes that are "
            "foreign to it. Photographs are not measured. Our own model's map is that of one seed.",
        ]

    def figures(self) -> Iterable[Figure]:
        ours = "Ours: study “{study}”, twin {arm}, seed {seed}, step {step}".format(
            **self._results["ours"]
        )
        for family in self._families:
            maps = {MODEL: self.head_map(family), "Our model": self.head_map(family, "our_map")}
            maps_drawn = (
                charts.heatmaps.share_map(shares, f"{name}: {family}")
                for name, shares in maps.items()
            )
            numbers = pd.concat(cells.assign(model=name) for name, cells in maps.items())
            caption = (
                f"What patching one head does, in percent of what patching all does, on the "
                f"{self._results['discovery']} {family} swaps that chose the heads. {self._credit} "
                f"{ours}, which scores the puzzles' captions."
            )
            yield Figure(charts.arms.side_by_side(*maps_drawn), numbers, f"heads-{family}", caption)
        for source, edit in _EDITS.items():
            rows = self.tests[self.tests["source"] == source]
            chart = charts.rows.forest_chart(rows, f"{edit}: share of the effect of all heads")
            caption = f"{edit} on {self._groups} other puzzles. {self._credit} {charts.rows.LEGEND}"
            yield Figure(chart, rows.drop(columns="primary"), f"heads-{source}", caption)

    def details(self) -> Iterable[str]:
        yield (
            f'{MODEL} is asked "what color is the circle?" of both pictures of a color swap, and '
            '"what shape is the red object?" of a shape swap. The margin is the mean lead of each '
            "picture's true answer over the other's, in log-probability: "
            + listed(
                f"{decimal(shares.margins().mean())} for {family}"
                for family, shares in self._shares.items()
            )
            + ". No puzzle is left out, and each draws its own random heads from those not chosen. "
            "A share of 100% is what the same edit does in all heads: patching them reverses the "
            "margin, and switching them off makes it 0."
        )
        color, shape = (
            [f"{layer}.{head}" for layer, head in heads] for heads in self.chosen.values()
        )
        yield (
            f"As layer.head from 0, patching chose {', '.join(color)} for color, and "
            f"{', '.join(shape)} for shape. The two sets share "
            f"{counted(len({*color} & {*shape}), 'head')}, so neither is a clean control."
        )
        for source, edit in _EDITS.items():
            rows = self.tests[self.tests["source"] == source]
            against = {"Against the chosen": list(map(p_text, rows["p_against_chosen"]))}
            yield share_table(rows, edit, **against)
        yield (
            "Photographs, other questions and other checkpoints are not measured. Heads were "
            "ranked by patching alone, so others may be needed more. Golovanevsky and others "
            "(*What Do VLMs NOTICE?*, NAACL 2025) patch BLIP's heads on other pictures and "
            "questions. The tasks differ, so this neither repeats nor refutes their result."
        )

    def head_map(self, family: str, which: str = "map") -> pd.DataFrame:
        """Returns rows of layer, head and share, on the discovery groups."""
        margins = self._families[family][which]
        patched = np.array(margins["patched"])
        by_head = {(layer, head): float(each) for (layer, head), each in np.ndenumerate(patched)}
        return share_map_rows(margins["intact"], by_head)

    @cached_property
    def tests(self) -> pd.DataFrame:
        """A row for each set of heads, with its share and an interval over the groups."""
        rows = []
        for family, other in zip(self._families, reversed(self._families), strict=True):
            shares = self._shares[family]
            for key in shares.edits:
                source, size, name = key.split()
                behind = shares.of(f"{source} {size} chosen") - shares.of(key)
                heads = f"{counted(int(size), 'head')} {_SETS[name].format(other=other)}"
                row = {"family": family, "source": source, "size": int(size), "heads": name}
                row |= shares.row(key) | {
                    "p_against_chosen": np.nan if name == "chosen" else estimate(behind).p,
                    "label": f"{family.capitalize()}: {heads}",
                    "primary": (size, name) == ("1", "chosen"),
                }
                rows.append(row)
        return pd.DataFrame(rows)

    @property
    def _credit(self) -> str:
        return f"{self._results['model']}, revision {self._results['revision'][:7]}."

    def _best_head(self, family: str) -> str:
        return head_name(*self.chosen[family][0])
