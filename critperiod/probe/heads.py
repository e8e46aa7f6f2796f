"""The search for the heads of a pretrained model that carry a color or a shape.

They are chosen on some groups, and tested on others. The Makefile runs this, and
`findings/heads.py` reads the file that it writes. A second run resumes.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from critperiod.pretrained.answerer import Answerer, load_answerer
from critperiod.pretrained.architectures import DEFAULT_ANSWERER
from critperiod.pretrained.cache import ResultBatches, cached_rows
from critperiod.pretrained.pictures import question_for_group
from critperiod.pretrained.sources import fetch
from critperiod.probe.lab import Lab
from critperiod.probe.picture_adapter import PictureAdapter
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
STUDY, CHECKPOINT = "paper", Checkpoint("late", 0, 1400)


def search(model: Answerer, discovery: int = DISCOVERY, test: int = TEST) -> dict[str, Any]:
    """Chooses heads for each family on `discovery` groups, and tests them on `test` others."""
    found: dict[str, Any] = {family: _discover(model, family, discovery) for family in FAMILIES}
    for family, other in zip(FAMILIES, reversed(FAMILIES), strict=True):
        chosen, other_chosen = found[family]["chosen"], found[other]["chosen"]
        found[family]["leads"] = _test(model, family, test, chosen, other_chosen)
    return found


def _discover(model: Answerer, family: Family, count: int) -> dict[str, Any]:
    """Ranks the heads by how far the partner's output, in that head alone, lowers the margin."""
    all_heads = list(product(model.layers, model.heads))
    groups = _groups(family, count, "discovery")
    variants = _single_head_variants(all_heads)
    margins = np.mean([_leads(model, groups, n, variants) for n in range(count)], (0, 2))
    patched = margins[1:]  # the first variant is unedited
    ranked = [all_heads[index] for index in patched.argsort(kind="stable")]
    return {"map": _as_map(margins, len(model.layers)), "chosen": ranked[: max(SIZES)]}


def _test(
    model: Answerer, family: Family, count: int, chosen: list[Head], other_chosen: list[Head]
) -> dict[str, list[list[float]]]:
    """Returns leads as (group, picture) for "intact", and for each "SOURCE SIZE SET" of heads."""
    all_heads = list(product(model.layers, model.heads))
    groups = _groups(family, count, "test")
    leads = []
    for number in range(count):
        random = generator("heads", family, number)
        variants: dict[str, list[Edit]] = {"intact": []}
        for size in SIZES:
            sets = {"chosen": chosen[:size], "other": other_chosen[:size]}
            sets |= _controls(chosen[:size], all_heads, random)
            for (name, heads), source in product(sets.items(), SOURCES):
                variants[f"{source} {size} {name}"] = _edits(heads, source)
        leads.append(_leads(model, groups, number, list(variants.values())))
    return dict(zip(variants, np.swapaxes(leads, 0, 1).round(3).tolist(), strict=True))


def study_map(family: Family) -> dict[str, Any]:
    """Returns the same map for our own model, which judges the same groups by their captions."""
    lab = Lab(STUDY, *CHECKPOINT, groups=_groups(family, DISCOVERY, "discovery"))
    all_heads = list(product(lab.model.layers, lab.model.heads))
    leads = _true_answer_leads(lab.sweep(_single_head_variants(all_heads)))
    return _as_map(leads.mean((1, 2)), len(lab.model.layers))


def _groups(family: Family, count: int, purpose: Purpose) -> Groups:
    return evaluation_groups(World(), "held-out", family, count, purpose)


def _controls(
    chosen: list[Head], all_heads: list[Head], random: np.random.Generator
) -> dict[str, list[Head]]:
    """Draws as many other heads as were chosen: from anywhere, and from the same layers."""
    others = [
        all_heads[index]
        for index in random.permutation(len(all_heads))
        if all_heads[index] not in chosen
    ]
    beside = []
    for layer, count in Counter(layer for layer, _ in chosen).items():
        beside += [head for head in reversed(others) if head[0] == layer][:count]
    return {"random": others[: len(chosen)], "beside": beside}


def _edits(heads: Iterable[Head], source: EditSource) -> list[Edit]:
    return [Edit(layer=layer, heads=(head,), source=source) for layer, head in heads]


def _single_head_variants(heads: Iterable[Head]) -> list[list[Edit]]:
    """Returns the unedited variant, and then one for each head that patches it alone."""
    return [[], *(_edits([head], "partner") for head in heads)]


def _as_map(margins: np.ndarray, layers: int) -> dict[str, Any]:
    intact, *patched = margins.round(4).tolist()
    return {"intact": intact, "patched": np.reshape(patched, (layers, -1)).tolist()}


def _leads(
    model: Answerer, groups: Groups, number: int, variants: Sequence[list[Edit]]
) -> np.ndarray:
    """Returns how far each picture's true answer leads the other, as (variant, picture)."""
    pictures, question, answers = question_for_group(groups, number)

    def ask(new: list[int]) -> ResultBatches:
        adapter = PictureAdapter(model, pictures, question, answers)
        yield new, adapter.scores(variants, [0]).reshape(1, -1)

    pixels = paste(groups.tiles())[number]
    content = pixels.tobytes() + repr((question, answers, _cache_key(variants))).encode()
    scores = cached_rows(model.source, model.device, "edits", [content], ask)
    return _true_answer_leads(scores.reshape(-1, 2, 2))


def _cache_key(variants: Sequence[list[Edit]]) -> list[list[object]]:
    return [[(edit.layer, edit.heads, edit.source) for edit in edits] for edits in variants]


def _true_answer_leads(scores: np.ndarray) -> np.ndarray:
    return np.asarray((scores[..., 0] - scores[..., 1]) * [1, -1], np.float64)


def main(file: str) -> None:
    """Searches the default model, and writes the numbers to `file`."""

    def show(stage: str, done: int, total: int) -> None:
        print(f"{stage}: {done / total:.0%}", end="\r")

    source = fetch(DEFAULT_ANSWERER.hub_name, show)
    families = search(load_answerer(source, "cpu"))
    for family in FAMILIES:
        families[family]["our_map"] = study_map(family)
    about = {
        "model": source.name,
        "revision": source.revision,
        "ours": {"study": STUDY, **CHECKPOINT._asdict()},
        "discovery": DISCOVERY,
    }
    text = json.dumps(about | {"families": families}, separators=(",", ":"))
    write_atomically(Path(file), f"{text}\n".encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
