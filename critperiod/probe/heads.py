"""Which of BLIP's heads carry a color or a shape: chosen on some groups, and tested on others.

`make blip` runs this, and `findings/heads.py` reads the file that it writes. A second run resumes.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from critperiod.pretrained.blip import Blip, load_blip
from critperiod.pretrained.cache import ResultBatches, remembered
from critperiod.pretrained.pictures import pose
from critperiod.pretrained.sources import BLIP, fetch
from critperiod.probe.lab import Lab
from critperiod.probe.picture_lab import Asked
from critperiod.spec.edit import Edit, EditSource
from critperiod.spec.vocabulary import Family
from critperiod.spec.world import World
from critperiod.store.files import write_atomically
from critperiod.store.study import Checkpoint
from critperiod.world.groups import Groups, Purpose, evaluation_groups
from critperiod.world.randomness import generator
from critperiod.world.render import paste

Head = tuple[int, int]  # its layer, and its number there

DISCOVERY, TEST = 16, 64  # groups
SIZES = (1, 6)  # of the sets of heads; at most half a layer, so that each has others beside it
FAMILIES: tuple[Family, ...] = ("color", "shape")
SOURCES: tuple[EditSource, ...] = ("partner", "zero")
STUDY, OURS = "paper", Checkpoint("late", 0, 1400)


def search(blip: Blip, discovery: int = DISCOVERY, test: int = TEST) -> dict[str, Any]:
    """Heads are ranked by how far the partner's output, in that head alone, lowers the margin."""
    every = list(product(blip.layers, blip.heads))
    found: dict[str, dict[str, Any]] = {}
    for family in FAMILIES:
        groups = _groups(family, discovery, "discovery")
        leads = [_leads(blip, groups, n, _each_alone(every)) for n in range(discovery)]
        margins = np.mean(leads, (0, 2))
        ranked = [every[index] for index in margins[1:].argsort(kind="stable")]
        found[family] = {"map": _as_map(margins, len(blip.layers)), "chosen": ranked[: max(SIZES)]}
    for family, other in zip(FAMILIES, reversed(FAMILIES), strict=True):
        groups, leads = _groups(family, test, "test"), []
        for number in range(test):
            random, variants = generator("heads", family, number), {"intact": list[Edit]()}
            for size in SIZES:
                chosen = found[family]["chosen"][:size]
                sets = {"chosen": chosen, "other": found[other]["chosen"][:size]}
                for name, heads in (sets | _controls(chosen, every, random)).items():
                    variants |= {f"{s} {size} {name}": _edits(heads, s) for s in SOURCES}
            leads.append(_leads(blip, groups, number, list(variants.values())))
        by_variant = np.swapaxes(leads, 0, 1).round(3).tolist()
        found[family]["leads"] = dict(zip(variants, by_variant, strict=True))
    return found


def our_map(family: Family) -> dict[str, Any]:
    """The same map of our own model, on the same groups, which it judges by their captions."""
    lab = Lab(STUDY, *OURS, groups=_groups(family, DISCOVERY, "discovery"))
    every = list(product(lab.model.layers, lab.model.heads))
    leads = _own_less_other(lab.sweep(_each_alone(every)))
    return _as_map(leads.mean((1, 2)), len(lab.model.layers))


def _groups(family: Family, count: int, purpose: Purpose) -> Groups:
    return evaluation_groups(World(), "held-out", family, count, purpose)


def _controls(
    chosen: list[Head], every: list[Head], random: np.random.Generator
) -> dict[str, list[Head]]:
    """As many other heads: from anywhere, and from the same layers. Each group draws its own."""
    others = [
        every[index] for index in random.permutation(len(every)) if every[index] not in chosen
    ]
    beside = [
        head
        for layer, count in Counter(layer for layer, _ in chosen).items()
        for head in [each for each in reversed(others) if each[0] == layer][:count]
    ]
    return {"random": others[: len(chosen)], "beside": beside}


def _edits(heads: Iterable[Head], source: EditSource) -> list[Edit]:
    return [Edit(layer=layer, heads=(head,), source=source) for layer, head in heads]


def _each_alone(heads: Iterable[Head]) -> list[list[Edit]]:
    return [[], *(_edits([head], "partner") for head in heads)]


def _as_map(margins: np.ndarray, layers: int) -> dict[str, Any]:
    intact, *patched = margins.round(4).tolist()
    return {"intact": intact, "patched": np.reshape(patched, (layers, -1)).tolist()}


def _leads(blip: Blip, groups: Groups, number: int, variants: Sequence[list[Edit]]) -> np.ndarray:
    """How far each picture's own answer leads the other, as (variant, picture)."""
    _, question, answers = posed = pose(groups, number)

    def ask(new: list[int]) -> ResultBatches:
        yield new, Asked(blip, *posed).scores(variants, [0]).reshape(1, -1)

    pixels = paste(groups.tiles())[number]
    content = pixels.tobytes() + repr((question, answers, _plainly(variants))).encode()
    scores = remembered(blip.source, blip.device, "edits", [content], ask)
    return _own_less_other(scores.reshape(-1, 2, 2))


def _plainly(variants: Sequence[list[Edit]]) -> list[list[object]]:
    return [[(edit.layer, edit.heads, edit.source) for edit in edits] for edits in variants]


def _own_less_other(scores: np.ndarray) -> np.ndarray:
    return np.asarray((scores[..., 0] - scores[..., 1]) * [1, -1], np.float64)


def main(file: str) -> None:
    source = fetch(BLIP, lambda stage, done, total: print(f"{stage}: {done / total:.0%}", end="\r"))
    families = search(load_blip(source, "cpu"))
    for family in FAMILIES:
        families[family]["our_map"] = our_map(family)
    about = {
        "model": source.name,
        "revision": source.revision,
        "ours": {"study": STUDY, **OURS._asdict()},
        "discovery": DISCOVERY,
    }
    text = json.dumps(about | {"families": families}, separators=(",", ":"))
    write_atomically(Path(file), f"{text}\n".encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
