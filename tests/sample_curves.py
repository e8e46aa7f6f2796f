"""Invented curves with known gaps, and shortcuts for judging them."""

import re

import pandas as pd
import pytest

import critperiod as cp
from critperiod.errors import AmbiguousInput

ASKED = {"arms": ["early", "late"], "readings": [10, 20, 40], "smallest_gap": 1}


def curves(gaps=(9, 4, 4), seeds=8):
    """In points. The mean gaps at steps 10, 20 and 40 are exactly those given."""
    rows = [
        (arm, seed, step, 60 + seed + lead * (gap + (seed - (seeds - 1) / 2) / 16))
        for arm, lead in (("early", 1), ("late", 0))
        for seed in range(seeds)
        for step, gap in zip((0, 10, 20, 30, 40), (0, *gaps[:2], *gaps[1:]), strict=True)
    ]
    return pd.DataFrame(rows, columns=["arm", "seed", "step", "accuracy"])


def wide(name, frame=None):
    """A column for each run, whose name is formatted from its arm and seed."""
    frame = curves() if frame is None else frame
    frame = frame.assign(run=list(map(name.format, frame["arm"], frame["seed"])))
    return frame.pivot(index="step", columns="run", values="accuracy").reset_index()


def run_files(name):
    """A CSV file for each run, by its path."""
    return {
        name.format(arm, seed): run[["step", "accuracy"]].to_csv(index=False)
        for (arm, seed), run in curves().groupby(["arm", "seed"])
    }


def deltas(found):
    return [row["delta"] for row in found["contrasts"]]


def asks(runs, **choices):
    """The first option that would answer the question, and its words."""
    with pytest.raises(AmbiguousInput) as raised:
        cp.judge(runs, **ASKED | choices)
    return raised.value.options[0], str(raised.value)


def refusal(runs, **choices):
    """The words of an error that no option could answer."""
    with pytest.raises(cp.CritperiodError) as raised:
        cp.judge(runs, **ASKED | choices)
    assert not isinstance(raised.value, AmbiguousInput)
    return str(raised.value)


def mentions(text, *parts):
    """Whether one sentence has these words and numbers, whole and in this order."""
    whole = (rf"(?<![\w.]){re.escape(str(part))}(?!\w|\.\d)" for part in parts)
    return bool(re.search(r"(?:(?!\. ).)*?".join(whole), text))
