"""The two searches for heads whose numbers ship, both on our own scenes.

The Makefile runs this, and `findings/heads.py` and `findings/head_roles.py` read the files that it
writes. A second run resumes.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from itertools import count, product
from pathlib import Path
from typing import Any

import numpy as np

from critperiod.pretrained.architectures import BLIP, SMOLVLM
from critperiod.pretrained.pictures import QUESTIONS, question_for_group
from critperiod.pretrained.sources import fetch
from critperiod.probe.heads import (
    HeadSearch,
    QuestionPair,
    Trial,
    single_head_variants,
    true_answer_leads,
)
from critperiod.probe.lab import Lab
from critperiod.spec.edit import EditSource
from critperiod.spec.vocabulary import Family
from critperiod.spec.world import World
from critperiod.store.files import write_atomically
from critperiod.store.study import Checkpoint
from critperiod.world.groups import Groups, Purpose, evaluation_groups

DISCOVERY, TEST = 16, 64  # groups
SIZES = (1, 6)  # of the sets of heads; at most half a layer, so that each has others beside it
FAMILIES: tuple[Family, ...] = ("color", "shape")
STUDY, CHECKPOINT = "paper", Checkpoint("late", 0, 1400)

ROLE_DISCOVERY, ROLE_SHAPES = 8, 16  # groups; each is asked about both of its objects
ROLE_SIZE, ROLE_SHORTLIST = 3, 12  # heads
PATCHES: tuple[EditSource, ...] = ("question", "partner")


def color_and_shape(
    search: HeadSearch, discovery: int = DISCOVERY, test: int = TEST
) -> dict[str, Any]:
    """Chooses heads for each family on `discovery` groups, and tests them on `test` others."""
    found: dict[str, Any] = {}
    for family in FAMILIES:
        ranking = search.rank(_pairs(_groups(family, discovery, "discovery")))
        margins = [ranking.intact, *ranking.patched.values()]
        found[family] = {
            "map": _as_map(margins, len(search.model.layers)),
            "chosen": ranking.heads[: max(SIZES)],
        }
    for family, other in zip(FAMILIES, reversed(FAMILIES), strict=True):
        chosen, others = found[family]["chosen"], found[other]["chosen"]
        trials = [Trial(f"{n}", chosen[:n], ("partner", "zero"), other=others[:n]) for n in SIZES]
        pairs = _pairs(_groups(family, test, "test"))
        found[family]["leads"] = search.test([[pair] for pair in pairs], trials, family)
        found[family]["our_map"] = study_map(family)
    ours = {"study": STUDY, **CHECKPOINT._asdict()}
    return {"ours": ours, "discovery": discovery, "families": found}


def roles(
    search: HeadSearch, discovery: int = ROLE_DISCOVERY, test: int = TEST, shapes: int = ROLE_SHAPES
) -> dict[str, Any]:
    """Finds the heads that carry a color and those that choose its object, and tests both sets.

    The carriers do most when patched from the other picture. The choosers do most, among the rest,
    when patched from the question about the other object. The first `shapes` test groups are also
    asked for shapes, while their pictures are still encoded.
    """
    groups = _groups("color", discovery, "discovery")
    pairs = [pair for n in range(discovery) for pair in _about_each_object(groups, n, "color")]
    rankings = {source: search.rank(pairs, source, ROLE_SHORTLIST) for source in PATCHES}
    carry = rankings["partner"].heads[:ROLE_SIZE]
    choose = [head for head in rankings["question"].heads if head not in carry][:ROLE_SIZE]
    trials = [
        Trial("choose", choose, PATCHES, spared=carry),
        Trial("carry", carry, PATCHES, ["beside"], spared=choose),
        Trial("held", choose, ["question"], [], held=carry),
    ]
    for_shapes = [trials[0]._replace(controls=["random"]), trials[1]._replace(controls=[])]
    groups = _groups("color", test, "test")

    def tested(family: Family, number: int, trials: Sequence[Trial]) -> dict[str, Any]:
        asked = (_about_each_object(groups, each, family) for each in range(number))
        return search.test(asked, trials, family)

    tested("color", shapes, trials)  # the pictures of these groups then serve the shapes too
    shape_leads = tested("shape", shapes, for_shapes)
    return {
        "discovery": discovery,
        "heads": len(search.all_heads),
        "shortlists": {
            source: {
                "intact": round(ranking.intact, 4),
                "patched": [[*head, round(ranking.patched[head], 4)] for head in ranking.heads],
            }
            for source, ranking in rankings.items()
        },
        "chosen": {"choose": choose, "carry": carry},
        "leads": {"color": tested("color", test, trials), "shape": shape_leads},
    }


def study_map(family: Family) -> dict[str, Any]:
    """Returns the same map for our own model, which judges the same groups by their captions."""
    lab = Lab(STUDY, *CHECKPOINT, groups=_groups(family, DISCOVERY, "discovery"))
    variants = single_head_variants(product(lab.model.layers, lab.model.heads), "partner")
    margins = true_answer_leads(lab.sweep(variants)).mean((1, 2))
    return _as_map(margins.tolist(), len(lab.model.layers))


def _groups(family: Family, number: int, purpose: Purpose) -> Groups:
    return evaluation_groups(World(), "held-out", family, number, purpose)


def _pair(groups: Groups, number: int) -> QuestionPair:
    pictures, question, answers = question_for_group(groups, number)
    identity = sha256(b"".join(picture.tobytes() for picture in pictures)).digest()
    return QuestionPair(lambda: pictures, identity, question, answers)


def _pairs(groups: Groups) -> list[QuestionPair]:
    return [_pair(groups, number) for number in range(len(groups))]


def _about_each_object(groups: Groups, number: int, family: Family) -> list[QuestionPair]:
    """Asks a color swap about each of its two objects. Each question is the other's other one."""
    objects = list(groups.a[number])
    questions = [QUESTIONS[family].format(color=each.color, shape=each.shape) for each in objects]
    answers = [getattr(each, family) for each in objects]
    pair = _pair(groups, number)
    return [
        pair._replace(question=questions[0], answers=answers, other_question=questions[1]),
        pair._replace(question=questions[1], answers=answers[::-1], other_question=questions[0]),
    ]


def _as_map(margins: Sequence[float], layers: int) -> dict[str, Any]:
    intact, *patched = np.round(margins, 4).tolist()
    return {"intact": intact, "patched": np.reshape(patched, (layers, -1)).tolist()}


SEARCHES = {BLIP.label: (BLIP, color_and_shape), SMOLVLM.label: (SMOLVLM, roles)}


def main(label: str, file: str) -> None:
    """Runs the search of the model with this label, and writes the numbers to `file`."""

    def show(stage: str, done: int, total: int) -> None:
        print(f"{stage}: {done / total:.0%}", end="\r")

    @contextmanager
    def visit() -> Iterator[None]:
        print(f"Visits to pairs: {next(visits)}", end="\r", flush=True)
        yield

    architecture, run = SEARCHES[label]
    source, visits = fetch(architecture.hub_name, show), count(1)
    search = HeadSearch(source, "cpu", visit)
    found = {"model": source.name, "revision": source.revision} | run(search)
    write_atomically(Path(file), f"{json.dumps(found, separators=(',', ':'))}\n".encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
