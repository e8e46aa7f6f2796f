"""Do a few heads of a real model carry a color, or a shape? From the numbers of `probe/heads.py`.

A *share* is how far an edit lowers the mean margin, over how far the same edit of all heads does.
That is known without a pass: with all heads patched the two pictures change places, so the margin
changes its sign, and with all zeroed they look alike, so it is 0.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from critperiod import charts
from critperiod.analysis.notation import counted, decimal, listed, percent, share_with_interval
from critperiod.analysis.paired import estimate, p_text
from critperiod.findings.finding import Figure, Finding, table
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

_FULL_EFFECT = {
    "partner": 2,
    "zero": 1,
}  # how far the edit of all heads lowers the margin, in margins
_EDITS = {"partner": "Patching", "zero": "Zeroing"}
_SETS = {
    "chosen": "chosen",
    "other": "chosen for {other}",
    "random": "at random",
    "beside": "at random in the same layers",
}


class Heads(Finding):
    """The finding on the shipped search for heads.

    A `key` of its numbers is "intact", or "SOURCE SIZE SET" for an edited set of heads.
    """

    title = f"The heads that carry color and shape in {MODEL}"

    def __init__(self, file: Path = FILE) -> None:
        self._results = results = json.loads(file.read_bytes())
        self._families: dict[str, dict[str, Any]] = results["families"]
        self.chosen = {
            name: [*map(tuple, result["chosen"])] for name, result in self._families.items()
        }
        self._groups = len(self._families["color"]["leads"]["intact"])
        heads = np.size(self._families["color"]["map"]["patched"])

        def share(family: str, source: str, size: int, name: str = "chosen") -> str:
            return _percent(self._shares(family, f"{source} {size} {name}").mean())

        self.sentence = (
            f"Asked for a color in our drawn scenes, {MODEL} leans on {self._best_head('color')}: "
            f"patching it does {share('color', 'partner', 1)} of what patching all {heads} heads "
            f"does, and a random head {share('color', 'partner', 1, 'random')}. For a shape the "
            f"best, {self._best_head('shape')}, does {share('shape', 'partner', 1)}."
        )

        def right(key: str) -> str:
            return listed(percent(self._share_correct(family, key)) for family in self._families)

        self.notes = [
            f"The heads were chosen on {results['discovery']} held-out groups, and tested on "
            f"{self._groups} others. The best six do {share('color', 'partner', 6)} for color and "
            f"{share('shape', 'partner', 6)} for shape.",
            f"Neither head is the only way: zeroing it takes {share('color', 'zero', 1)} of the "
            f"margin for color and {share('shape', 'zero', 1)} for shape, and the true answer "
            f"still leads for {right('zero 1 chosen')} of the pictures, against "
            f"{right('intact')} unedited and 50% blind.",
            "This is one checkpoint, asked one question for each, about drawn shapes that are "
            "foreign to it. Photographs are not measured. Our own model's map is that of one seed.",
        ]

    def figures(self) -> Iterable[Figure]:
        ours = "Ours: study {study}, arm {arm}, seed {seed}, step {step}".format(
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
                f"{ours}, which scores the groups' captions."
            )
            yield Figure(charts.arms.side_by_side(*maps_drawn), numbers, f"heads-{family}", caption)
        for source, edit in _EDITS.items():
            rows = self.tests[self.tests["source"] == source]
            chart = charts.rows.forest_chart(rows, f"{edit}: share of the effect of all heads")
            caption = f"{edit} on {self._groups} other groups. {self._credit} {charts.rows.LEGEND}"
            yield Figure(chart, rows.drop(columns="primary"), f"heads-{source}", caption)

    def details(self) -> Iterable[str]:
        yield (
            f'{MODEL} is asked "what color is the circle?" of both images of a color swap, and '
            '"what shape is the red object?" of a shape swap. The margin is the mean lead of each '
            "image's true answer over the other's, in log-probability: "
            + listed(
                f"{decimal(self._margins(f, 'intact').mean())} for {f}" for f in self._families
            )
            + ". No group is left out, and each draws its own random heads from those not chosen. "
            "A share of 100% is what the same edit does in all heads: patching them reverses the "
            "margin, and zeroing them makes it 0."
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
            lines = [
                (
                    row["label"],
                    share_with_interval(row["delta"], row["low"], row["high"]).replace("-", "−"),
                    p_text(row["p_against_chosen"]),
                    percent(row["right"]),
                )
                for row in self.tests[self.tests["source"] == source].to_dict("records")
            ]
            columns = [edit, "Share", "Against the chosen", "True answer still leads"]
            yield table(pd.DataFrame(lines, columns=columns))
        yield (
            "Photographs, other questions and other checkpoints are not measured. Heads were "
            "ranked by patching alone, so others may be needed more. Golovanevsky and others "
            "(*What Do VLMs NOTICE?*, NAACL 2025) patch BLIP's heads on other pictures and "
            "questions. The tasks differ, so this neither repeats nor refutes their result."
        )

    def head_map(self, family: str, which: str = "map") -> pd.DataFrame:
        """Returns rows of layer, head and share, on the discovery groups."""
        margins = self._families[family][which]
        shares = (1 - np.array(margins["patched"]) / margins["intact"]) / _FULL_EFFECT["partner"]
        rows = [(*place, share) for place, share in np.ndenumerate(shares)]
        return pd.DataFrame(rows, columns=["layer", "head", "share"])

    @cached_property
    def tests(self) -> pd.DataFrame:
        """A row for each set of heads, with its share and an interval over the groups."""
        rows = []
        for family, other in zip(self._families, reversed(self._families), strict=True):
            for key in self._families[family]["leads"]:
                if key == "intact":
                    continue
                source, size, name = key.split()
                shares = self._shares(family, key)
                chosen = self._shares(family, f"{source} {size} chosen")
                heads = f"{counted(int(size), 'head')} {_SETS[name].format(other=other)}"
                row = {"family": family, "source": source, "size": int(size), "heads": name}
                row |= asdict(estimate(shares)) | {
                    "p_against_chosen": np.nan if name == "chosen" else estimate(chosen - shares).p,
                    "right": self._share_correct(family, key),
                    "label": f"{family.capitalize()}: {heads}",
                    "primary": (size, name) == ("1", "chosen"),
                }
                rows.append(row)
        return pd.DataFrame(rows)

    @property
    def _credit(self) -> str:
        return f"{self._results['model']}, revision {self._results['revision'][:7]}."

    def _best_head(self, family: str) -> str:
        return "head {1} of layer {0}".format(*self.chosen[family][0])

    def _margins(self, family: str, key: str) -> np.ndarray:
        return np.asarray(np.mean(self._families[family]["leads"][key], 1))

    def _share_correct(self, family: str, key: str) -> float:
        return float(np.mean(np.array(self._families[family]["leads"][key]) > 0))

    def _shares(self, family: str, key: str) -> np.ndarray:
        """Returns a value for each group, with the mean and spread of the share (delta method)."""
        intact = self._margins(family, "intact")
        source = key.split()[0]
        fall = intact - self._margins(family, key)
        whole = _FULL_EFFECT[source] * intact
        share = fall.mean() / whole.mean()
        return np.asarray(share + (fall - share * whole) / whole.mean())


def _percent(share: float) -> str:
    """Writes a share in percent. It is negative if the edit raises the margin."""
    return percent(share) if share >= 0 else f"−{percent(-share)}"
