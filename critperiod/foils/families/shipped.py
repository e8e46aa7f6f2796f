"""Pretrained models' scores on held-out groups. They ship with the package, and need no extra."""

import json
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from critperiod.analysis.notation import listed, percent
from critperiod.analysis.scores import CHANCE
from critperiod.charts.names import METRIC_TITLES
from critperiod.foils.families.sets import GroupSet
from critperiod.foils.families.winoground import exported_pairs
from critperiod.foils.pairs.scoring import ModelScores, score_pairs
from critperiod.foils.scores.reading import GroupScores
from critperiod.pretrained.architectures import DEFAULT_ANSWERER
from critperiod.pretrained.pictures import DRAWN_SIZE
from critperiod.pretrained.sources import fetch
from critperiod.spec.task import Metric
from critperiod.spec.vocabulary import Family
from critperiod.spec.world import World
from critperiod.store.files import write_atomically


class Scorer(NamedTuple):
    """A model whose scores ship, and what it was shown."""

    model: str
    groups: int  # the first of each set
    size: int  # of their images
    file: Path


ANSWERER = DEFAULT_ANSWERER.label
SCORERS = {
    "SigLIP": Scorer(
        "google/siglip-base-patch16-224", 128, 224, Path(__file__).with_name("siglip.json")
    ),
    ANSWERER: Scorer(
        DEFAULT_ANSWERER.hub_name,
        64,
        DRAWN_SIZE,
        Path(__file__).with_name(f"{DEFAULT_ANSWERER.address}.json"),
    ),
}
SETS = {family: GroupSet(World(), "held-out", family) for family in get_args(Family)}


@cache
def shipped_results(scorer: str) -> dict[str, ModelScores]:
    """Returns a scorer's shipped results, by the name of their set."""
    shipped = json.loads(SCORERS[scorer].file.read_bytes())
    ids = [str(index) for index in range(SCORERS[scorer].groups)]
    return {
        name: ModelScores(
            shipped["model"], GroupScores(ids, np.array(scores), name), shipped["revision"]
        )
        for name, scores in shipped["scores"].items()
    }


def describe_scorers(table: pd.DataFrame, metric: Metric) -> list[str]:
    """Returns a headline on `metric`, then its notes, from rows of model, foil, metric, value."""
    shares = table.set_index(["metric", "foil", "model"])["value"].map(percent)
    swapped, matched = shares[metric]["color"], shares["group_match"]["color"]
    replaced = shares[metric]["color-word"]["SigLIP"]
    others = listed(f"{name} {share}" for name, share in swapped.drop("SigLIP").items())
    opening = (
        "SigLIP passes" if metric == "text" else f"By {METRIC_TITLES[metric].lower()}, SigLIP gets"
    )
    return [
        f"{opening} {replaced} of puzzles whose foil replaces a color, and {swapped['SigLIP']} of "
        "those whose foil swaps two colors.",
        f"This is no test on photographs: SigLIP and {ANSWERER} learned from the web, so these "
        "tiny shapes are foreign to them. Our own models saw nothing else.",
        f"**The others on those swaps:** {others}. Guessing gets {percent(CHANCE[metric])}.",
        "**A milder test:** a model that likes one caption for both pictures fails the puzzle. By "
        f"group match, which forgives that, SigLIP gets {matched['SigLIP']} of the swaps and "
        f"{ANSWERER} {matched[ANSWERER]}. Guessing gets {percent(CHANCE['group_match'])}.",
    ]


def main(name: str) -> None:
    """Scores the sets again with one of `SCORERS`, for the Makefile. A second run resumes."""
    model, groups, size, file = SCORERS[name]

    def show(stage: str, done: int, total: int) -> None:
        print(f"{stage}: {done:,} of {total:,}".ljust(79), end="\r")

    source = fetch(model, show)
    scores = {}
    for chosen in SETS.values():
        result = score_pairs(source, exported_pairs(chosen, groups, size), "auto", show)
        scores[chosen.name] = result.scored.scores.tolist()
        print(f"Scored {chosen.name}".ljust(79))
    shipped = {"model": source.name, "revision": source.revision, "scores": scores}
    write_atomically(file, json.dumps(shipped, separators=(",", ":")).encode() + b"\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
