"""The real BLIP in a lab, beside a plain transformers pass with hooks on the same two pictures.

An edit's result is the scores, the spoken answers and the attention. The plain pass gives only the
scores, and has its source recorded already. The app runs a model on one thread.
"""

import json
import os
import resource
import time
from functools import partial
from statistics import median

import torch
from hooked_blip import HookedBlip

from critperiod import Edit, PictureLab
from critperiod.pretrained import pictures
from critperiod.pretrained.architectures import DEFAULT_ANSWERER
from critperiod.pretrained.sources import fetch
from critperiod.probe.effects import effect_entries
from critperiod.spec.world import World
from critperiod.world.groups import evaluation_groups

GROUPS = evaluation_groups(World(), "held-out", "color", 8, "discovery")
EDITS = {
    "head 3 of layer 10": [Edit(layer=10, heads=[3], source="partner")],
    "layer 0": [Edit(layer=0, source="partner")],
    "all zeroed": [Edit(layer=layer) for layer in range(12)],  # it then says a third thing
}


def seconds(work, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return round(median(times), 3)


def measure(lab):
    like = Edit(layer=0, source="partner")
    return {
        "edit_s": {name: seconds(partial(lab.ask, edits), 9) for name, edits in EDITS.items()},
        "head_map_s": seconds(partial(effect_entries, lab, like, [0], axes=["heads"]), 3),
    }


if __name__ == "__main__":
    source, example, found = (
        fetch(DEFAULT_ANSWERER.hub_name, print),
        pictures.question_for_group(GROUPS, 0),
        {},
    )
    lab, counts = PictureLab(source, *example), sorted({1, min(2, os.cpu_count())})
    for threads in counts:
        torch.set_num_threads(threads)
        found[threads] = {"threads": threads} | measure(lab)
        # Between them these fill the room for keys and values.
        others = (pictures.question_for_group(GROUPS, 3 * threads + n) for n in (-2, -1, 0))
        opening = partial(lambda rest: PictureLab(source, *next(rest)), others)
        found[threads]["new_pictures_s"] = seconds(opening, 3)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000  # before a second model
    plain = HookedBlip(source.folder, example.pictures, example.question)
    for threads, row in found.items():
        torch.set_num_threads(threads)
        taken = seconds(partial(plain.scores, example.answers[:1], EDITS["layer 0"]), 3)
        ratios = {name: round(taken / its, 1) for name, its in row["edit_s"].items()}
        print(json.dumps(row | {"plain_s": taken, "times_as_fast": ratios, "peak_mb": peak}))
