"""The share of an answer that some heads carry, from the leads that `probe/heads.py` measures.

A *share* is how far an edit lowers the mean margin, over a whole effect that is known without a
pass. Exchanging the two pictures, or the two questions, changes the margin's sign, and a model that
sees neither picture has a margin of 0.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from critperiod.analysis.notation import percent, share_with_interval
from critperiod.analysis.paired import estimate
from critperiod.findings.finding import table

_WHOLE_EFFECT = {"partner": 2, "question": 2, "zero": 1}  # by source, in margins


class HeadShares:
    """The shares of one test. A `key` is "intact", or "SOURCE LABEL SET" for edited heads."""

    def __init__(self, leads: Mapping[str, Sequence[Sequence[float]]]) -> None:
        self._leads = leads
        self.edits = [key for key in leads if key != "intact"]

    def margins(self, key: str = "intact") -> np.ndarray:
        """Returns each group's mean lead."""
        return np.array([np.mean(group) for group in self._leads[key]])

    def right(self, key: str = "intact") -> float:
        """Returns the share of the pictures whose true answer leads."""
        return float(np.mean(np.concatenate(self._leads[key]) > 0))

    def of(self, key: str) -> np.ndarray:
        """Returns a value for each group, with the mean and spread of the share (delta method)."""
        intact = self.margins()
        fall = intact - self.margins(key)
        whole = _WHOLE_EFFECT[key.split()[0]] * intact
        share = fall.mean() / whole.mean()
        return np.asarray(share + (fall - share * whole) / whole.mean())

    def row(self, key: str) -> dict[str, Any]:
        """Returns the fields of the share's `Estimate`, and how often the answer stays `right`."""
        return asdict(estimate(self.of(key))) | {"right": self.right(key)}


def share_map_rows(intact: float, patched: Mapping[tuple[int, int], float]) -> pd.DataFrame:
    """Returns rows of layer, head and share, from the mean margins with one head patched."""
    rows = [(*head, (1 - margin / intact) / 2) for head, margin in patched.items()]
    return pd.DataFrame(rows, columns=["layer", "head", "share"])


def share_table(rows: pd.DataFrame, title: str, **more: Sequence[str]) -> str:
    """Returns a Markdown table of labeled rows of `HeadShares.row`, with `more` columns."""
    shares = [
        share_text(share, 1) if isnan(low) else share_with_interval(share, low, high)
        for share, low, high in rows[["delta", "low", "high"]].to_numpy()
    ]
    columns = {title: list(rows["label"]), "Share": [text.replace("-", "−") for text in shares]}
    right = {"True answer still leads": [percent(share) for share in rows["right"]]}
    return table(pd.DataFrame(columns | more | right))


def share_text(share: float, digits: int = 0) -> str:
    """Writes a share in percent. It is negative if the edit raises the margin."""
    return percent(share, digits) if share >= 0 else f"−{percent(-share, digits)}"


def head_name(layer: int, head: int) -> str:
    """Names a head for a sentence."""
    return f"head {head} of layer {layer}"
