"""A real pretrained model in a lab, beside the usual way to edit it, on the same two pictures.

Name the model: blip or smolvlm. An edit's result is the scores, the spoken answers and the
attention. A baseline gives only scores, and has its source recorded already. The app runs a model
on one thread.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import pandas as pd
import torch
from hooked_blip import HookedBlip
from transformers import AutoModelForImageTextToText, AutoProcessor

from critperiod import Edit, PictureLab
from critperiod.foils.heads.reading import ROLES
from critperiod.pretrained.architectures import BLIP, SMOLVLM
from critperiod.pretrained.pictures import question_for_group
from critperiod.pretrained.sources import fetch
from critperiod.pretrained.tokens.chat import INSTRUCTION
from critperiod.spec.world import World
from critperiod.world.groups import evaluation_groups

GROUPS = evaluation_groups(World(), "held-out", "color", 32, "discovery")


def seconds(work, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return round(median(times), 3)


def with_hooks(lab, pictures):
    plain = HookedBlip(lab.source.folder, pictures, lab.question)
    return {"hooks": partial(plain.scores, lab.answers[:1], [Edit(layer=0, source="partner")])}


def with_nnsight(lab, pictures):
    """It exchanges all that layer 0's heads give the question, which is less work than ours."""
    from nnsight import NNsight

    folder = lab.source.folder
    plain = AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32)
    processor = AutoProcessor.from_pretrained(folder, backend="pil", do_image_splitting=False)
    content = [{"type": "image"}, {"type": "text", "text": f"{lab.question} {INSTRUCTION}"}]
    text = processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True
    )
    inputs = processor(images=[[each] for each in pictures], text=[text] * 2, return_tensors="pt")
    encoded = plain.requires_grad_(False).get_image_features(inputs["pixel_values"])
    kept = {"input_ids": inputs["input_ids"], "mm_encoder_outputs": {"image": encoded}}
    model, asked = NNsight(plain), len(lab.tokens)
    heads = model.model.text_model.layers[0].self_attn.o_proj
    with model.trace(**kept):
        source = heads.input[:, -asked:].flip(0).save()

    def edited(inputs):
        with model.trace(**inputs, use_cache=False, logits_to_keep=1):
            heads.input[:, -asked:] = source
            model.output.logits.save()

    return {"nnsight": partial(edited, inputs), "nnsight, encoder kept": partial(edited, kept)}


# The model, its color head, its baselines, and how many new pairs to open.
MODELS = {
    "blip": (BLIP, Edit(layer=10, heads=[3], source="partner"), with_hooks, 4),
    "smolvlm": (SMOLVLM, Edit(layer=23, heads=[0, 1, 2], source="partner"), with_nnsight, 14),
}


def measure(lab, late, new_groups):
    swapped = [Edit(layer=layer, source="partner") for layer in lab.layers]
    zeroed = [Edit(layer=layer) for layer in lab.layers]  # it then says a third thing
    edits = {f"layer {late.layer}": [late], "layer 0": swapped[:1], "all zeroed": zeroed}
    others = (question_for_group(GROUPS, number) for number in new_groups)
    return {
        "edit_s": {name: seconds(partial(lab.ask, each), 9) for name, each in edits.items()},
        "estimated_maps_s": seconds(partial(lab.estimate, swapped), 3),
        "head_map_s": seconds(lambda: list(lab.effects(swapped))),
        "new_pictures_s": seconds(lambda: PictureLab(lab.source, *next(others)), len(new_groups)),
    }


def set_of_pairs(model, count=24):
    """Times the whole command `critperiod heads`, with an empty cache and all the cores."""
    with tempfile.TemporaryDirectory() as folder:
        rows = []
        for number in range(count):
            pictures, question, answers = question_for_group(GROUPS, number)
            names = [f"{number}{side}.png" for side in "ab"]
            for picture, name in zip(pictures, names, strict=True):
                picture.save(Path(folder, name))
            rows.append([*names, question, *answers])
        pd.DataFrame(rows, columns=ROLES).to_csv(file := Path(folder, "pairs.csv"), index=False)
        command = [sys.executable, "-m", "critperiod", "heads", file, "--model", model, "--json"]
        environment = os.environ | {"CRITPERIOD_HOME": folder}
        run = partial(subprocess.run, command, env=environment, check=True, stdout=subprocess.PIPE)
        taken = seconds(run)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1000
    return {"pairs": count, "set_s": taken, "set_peak_mb": peak}


if __name__ == "__main__":
    architecture, late, baselines, pairs = MODELS[sys.argv[1]]
    example, found = question_for_group(GROUPS, 0), {}
    source = fetch(architecture.hub_name, print)
    print(json.dumps(set_of_pairs(source.folder)))
    lab = PictureLab(source, *example)
    for threads in sorted({1, min(2, os.cpu_count())}):
        torch.set_num_threads(threads)
        # Between them these fill the room for keys and values.
        new_groups = range(1 + (threads - 1) * pairs, 1 + threads * pairs)
        found[threads] = {"threads": threads} | measure(lab, late, new_groups)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000  # before a second model
    others = baselines(lab, example.pictures)
    for threads, row in found.items():
        torch.set_num_threads(threads)
        plain = {name: seconds(work, 3) for name, work in others.items()}
        ratios = {
            name: {edit: round(taken / its, 1) for edit, its in row["edit_s"].items()}
            for name, taken in plain.items()
        }
        print(json.dumps(row | {"plain_s": plain, "times_as_fast": ratios, "peak_mb": peak}))
