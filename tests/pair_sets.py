"""A tiny BLIP in which one known head reads the picture, and a set of pairs that it passes."""

import io
import zipfile

import numpy as np
import pandas as pd
import tiny_pretrained
from PIL import Image
from safetensors.torch import load_file, save_file

from critperiod import PictureLab

PLANTED = (2, 1)  # the layer and the head
QUESTION = "what color is the cup?"


def planted_model(folder):
    """Of its 16 heads, all but the planted one pass on a hundredth of what they read."""
    file = tiny_pretrained.answerer(folder, layers=4) / "model.safetensors"
    weights = load_file(file)
    for layer in range(4):
        output = weights[f"text_encoder.encoder.layer.{layer}.crossattention.output.dense.weight"]
        for head, columns in enumerate(output.chunk(4, 1)):
            columns *= 3 if (layer, head) == PLANTED else 0.01
    save_file(weights, file, {"format": "pt"})
    return folder


def write_set(folder, model, count):
    """Writes pairs.csv and its pictures. The answers are the model's own, and they differ."""
    folder.mkdir()
    random, rows = np.random.default_rng(0), []
    for _ in range(50 * count):
        paths = [folder / f"{len(rows)}{side}.png" for side in "ab"]
        for path in paths:
            Image.new("RGB", (16, 16), tuple(random.integers(256, size=3).tolist())).save(path)
        lab = PictureLab(model, paths, QUESTION)
        (first, second), (third, fourth) = lab.scores()[0]
        if first > second and fourth > third:
            rows.append([f"p{len(rows)}", *(path.name for path in paths), QUESTION, *lab.answers])
        if len(rows) == count:
            break
    columns = ["id", "image", "foil_image", "question", "answer", "foil_answer"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "pairs.csv", index=False)
    return folder / "pairs.csv"


def zipped_pictures(folder):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for path in sorted(folder.glob("*.png")):
            archive.write(path, f"pictures/{path.name}")
    return file.getvalue()
