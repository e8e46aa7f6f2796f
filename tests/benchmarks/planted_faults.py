"""Plants faults in sound pairs, and counts how many the audit ranks first, with each model.

The pairs are color swaps of pictures that are drawn here. With --file, faults of the text are
planted in that file's pairs instead, and only the language model runs. Processor times are of one
thread, and count only what the cache lacks: they are right where CRITPERIOD_HOME is unset or empty.
"""

import argparse
import io
import math
import os
import random
import tempfile
import time
from collections import Counter
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image, ImageDraw

from critperiod.foils.pairs.audit import audit_pairs
from critperiod.foils.pairs.checking import check_pairs
from critperiod.foils.pairs.evidence import Evidence
from critperiod.foils.pairs.images import ImageFiles
from critperiod.foils.pairs.reading import Pair, read_pairs
from critperiod.foils.pairs.scoring import join_images
from critperiod.foils.pairs.suspicion import rank_pairs
from critperiod.pretrained.defaults import LANGUAGE_MODEL
from critperiod.pretrained.sources import fetch

PICTURE_MODELS = [
    "HuggingFaceTB/SmolVLM-256M-Instruct",
    "Salesforce/blip-vqa-base",
    "google/siglip-base-patch16-224",
    "google/siglip2-base-patch16-224",
]
PICTURES = 60
COLORS = ["red", "green", "blue", "yellow", "purple", "black"]
# Each picture has a pair in each wording, since reading a picture is what takes the time.
WORDINGS = [
    "a {} {} and a {} {}",
    "a {} {} next to a {} {}",
    "a {} {} to the left of a {} {}",
]
ODD_WORDS = ["hungry", "wooden", "singing", "electric", "jealous", "frozen", "liquid", "married"]
PADDINGS = ["in the picture", "as well", "today", "on a plain background"]
TEXT_FAULTS = {"scrambled": 6, "two words exchanged": 6, "odd word": 8, "longer": 4, "equal": 2}
PICTURE_FAULTS = {"picture shows the foil": 12, "another picture": 6}
SIDE = 384


def star(points, inner):
    angles = [math.pi * corner / points for corner in range(2 * points)]
    radii = [1, inner] * points
    return [(r * math.sin(a), -r * math.cos(a)) for a, r in zip(angles, radii, strict=True)]


def mirrored(right_half):
    return right_half + [(-x, y) for x, y in reversed(right_half)]


OUTLINES = {
    "circle": star(40, 1),
    "square": mirrored([(0.8, -0.8), (0.8, 0.8)]),
    "triangle": mirrored([(0, -0.9), (1, 0.8)]),
    "star": star(5, 0.42),
    "heart": [
        (math.sin(t) ** 3, (5 * math.cos(2 * t) + 2 * math.cos(3 * t) - 13 * math.cos(t)) / 16)
        for t in np.linspace(0, 2 * math.pi, 80)
    ],
    "cross": mirrored([(0.3, -1), (0.3, -0.3), (1, -0.3), (1, 0.3), (0.3, 0.3), (0.3, 1)]),
}


def draw(colors, shapes, chance):
    """Returns a PNG of two objects side by side."""
    picture = Image.new("RGB", (SIDE, SIDE), chance.choice(["white", "ivory", "gainsboro"]))
    for center, color, shape in zip((0.27, 0.73), colors, shapes, strict=True):
        radius, height = chance.uniform(0.13, 0.2), chance.uniform(0.35, 0.65)
        corners = [
            (SIDE * (center + radius * x), SIDE * (height + radius * y)) for x, y in OUTLINES[shape]
        ]
        ImageDraw.Draw(picture).polygon(corners, color, "black", 2)
    file = io.BytesIO()
    picture.save(file, "PNG")
    return file.getvalue()


def drawn_pairs(seed):
    """Returns sound color swaps, of which the first have a picture each, and the pictures."""
    chance = random.Random(seed)
    scenes = [(c, s) for c in permutations(COLORS, 2) for s in permutations(OUTLINES, 2)]
    named = {f"{index}.png": scene for index, scene in enumerate(chance.sample(scenes, PICTURES))}
    pairs = [
        Pair("", wording.format(one, a, other, b), wording.format(other, a, one, b), name)
        for wording in WORDINGS
        for name, ((one, other), (a, b)) in named.items()
    ]
    return pairs, [(name, draw(*scene, chance)) for name, scene in named.items()]


def with_fault(pair, kind, pairs, chance):
    words = pair.foil.split()
    while " ".join(words) in (" ".join(pair.foil.split()), pair.caption):
        place = chance.randrange(len(words) - 1)
        match kind:
            case "equal":
                return pair._replace(foil=pair.caption)
            case "picture shows the foil":
                return pair._replace(caption=pair.foil, foil=pair.caption)
            case "another picture":
                others = [other.image for other in pairs if other.image != pair.image]
                return pair._replace(image=chance.choice(others))
            case "scrambled":
                chance.shuffle(words)
            case "two words exchanged":
                words[place : place + 2] = words[place + 1], words[place]
            case "odd word":
                words[chance.choice([1, -1])] = chance.choice(ODD_WORDS)
            case "longer":
                words = [*pair.foil.rstrip(". ").split(), chance.choice(PADDINGS)]
    return pair._replace(foil=" ".join(words))


def plant(pairs, faults, seed):
    """Returns a file of the pairs with so many faults in each 180, and each pair's kind."""
    chance = random.Random(seed)
    kinds = [kind for kind, count in faults.items() for _ in range(round(count * len(pairs) / 180))]
    kinds += ["sound"] * (len(pairs) - len(kinds))
    chance.shuffle(kinds)
    planted = [
        pair if kind == "sound" else with_fault(pair, kind, pairs, chance)
        for pair, kind in zip(pairs, kinds, strict=True)
    ]
    return read_pairs(pd.DataFrame(planted)[["caption", "foil", "image"]], "planted"), kinds


def run(name, pairs, with_images=None):
    """Returns a model's evidence, and its processor seconds for a pair once it is loaded."""
    model = fetch(name, lambda *progress: None)
    if not with_images:
        list(check_pairs([Pair("", "to load", "the model")], None, model, None, "cpu"))
        start = time.process_time()
        *_, last = check_pairs(pairs, None, model, None, "cpu")
        return last.evidence, (time.process_time() - start) / len(pairs)

    def score(indices):
        *_, last = check_pairs(pairs, with_images._replace(complete=indices), None, model, "cpu")
        return last.evidence

    one_for_each_picture = list({pair.image: index for index, pair in enumerate(pairs)}.values())
    loading, timed = one_for_each_picture[:1], one_for_each_picture[1:9]
    score(loading)
    start = time.process_time()
    score(timed)
    seconds = (time.process_time() - start) / len(timed)
    return score(with_images.complete), seconds


def results(audit, evidence, kinds):
    """Counts by kind the pairs among the first ones, which are a quarter more than the faults."""
    suspicions = rank_pairs(audit, evidence)
    totals = Counter(sorted(kinds))
    faults = len(kinds) - totals["sound"]
    first = Counter(kinds[index] for index in suspicions.order[: round(1.25 * faults)])
    looks = Counter(kinds[index] for index in np.flatnonzero(suspicions.needs_look))
    row = {
        f"{kind}, of {count}": f"{first[kind]} | {looks[kind]}" for kind, count in totals.items()
    }
    found = (counts.total() - counts["sound"] for counts in (first, looks))
    row[f"all faults, of {faults}"] = " | ".join(map(str, found))
    if evidence.picture_scores is not None:
        leads = evidence.picture_scores[np.array(kinds) == "sound", 0] @ [1, -1]
        row["sound pairs passed"] = f"{np.mean(leads > 0):.0%}"
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", type=Path, help="your own sound pairs")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--models", nargs="*", default=PICTURE_MODELS)
    options = parser.parse_args()
    torch.set_num_threads(1)
    if options.file:
        sound = read_pairs(options.file.read_bytes(), options.file.name).pairs
        file, kinds = plant(sound, TEXT_FAULTS, options.seed)
    else:
        sound, pictures = drawn_pairs(options.seed)
        file, kinds = plant(sound, TEXT_FAULTS | PICTURE_FAULTS, options.seed)
    audit = audit_pairs(file.pairs)
    columns = {"no model": results(audit, Evidence(), kinds)}

    def add(name, evidence, seconds):
        column = results(audit, evidence, kinds) | {"seconds a pair": f"{seconds:.2f}"}
        columns[name.partition("/")[2]] = column

    language, seconds = run(LANGUAGE_MODEL, file.pairs)
    add(LANGUAGE_MODEL, language, seconds)
    for name in [] if options.file else options.models:
        evidence, seconds = run(name, file.pairs, join_images(file, ImageFiles(pictures)))
        add(name, replace(evidence, likelihoods=language.likelihoods), seconds)
    print("Among the first | need a look. Each picture model runs beside the language model.")
    print(pd.DataFrame(columns).fillna("").to_string())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.setdefault("CRITPERIOD_HOME", home)
        main()
