"""Slow, direct computations to check the fast model against."""

import numpy as np
import torch
from torch.nn import functional

from critperiod.bench.baseline import PlainModel
from critperiod.spec.model import block_name
from critperiod.spec.vocabulary import CELL, GRID, PATCH_VALUES
from critperiod.world.render import Tiles


def as_plain_model(model):
    """A `PlainModel` with the weights of the first run of a `Transformer`."""
    ours = {name: tensor[0] for name, tensor in model.named.items()}
    state = {name: ours[f"embedding.{name}"] for name in ("row", "column", "position")}
    state["word.weight"] = ours["embedding.word"]

    def copy(theirs, name, parts=("weight", "bias")):
        state[f"{theirs}.weight"], state[f"{theirs}.bias"] = (ours[f"{name}.{p}"] for p in parts)

    def copy_layer(theirs, name, attentions):
        for index, part in enumerate([*attentions.values(), "mlp"], 1):
            copy(f"{theirs}.norm{index}", f"{name}.{part}.norm", ("gain", "shift"))
        copy(f"{theirs}.linear1", f"{name}.mlp.up")
        copy(f"{theirs}.linear2", f"{name}.mlp.down")
        for attention, part in attentions.items():
            copy(f"{theirs}.{attention}.out_proj", f"{name}.{part}.out")
            for kind in ("weight", "bias"):
                names = (f"{name}.{part}.{each}.{kind}" for each in ("query", "key", "value"))
                pieces = [ours.get(each, torch.zeros(model.spec.width)) for each in names]
                state[f"{theirs}.{attention}.in_proj_{kind}"] = torch.cat(pieces)

    copy("patch", "embedding.patch")
    copy("score", "readout.score")
    copy("decoder.norm", "readout.norm", ("gain", "shift"))
    for layer in range(model.spec.layers):
        both = {"self_attn": "self", "multihead_attn": "cross"}
        copy_layer(f"decoder.layers.{layer}", f"layer{layer}", both)
    for layer in range(model.spec.image_layers):
        copy_layer(f"encoder.layers.{layer}", f"encoder.layer{layer}", {"self_attn": "self"})
    plain = PlainModel(model.spec)
    plain.load_state_dict(state)
    return plain


def formula_score(model, image, words, change=lambda name, terms: terms):
    """One image (32, 32, 3) and one caption, a head at a time, straight from the formulas.

    `change` gets each attention's output as terms (word, head, place, width), which it sums.
    """
    spec, w = model.spec, {name: tensor[0] for name, tensor in model.named.items()}

    def linear(name, x):
        return functional.linear(x, w[f"{name}.weight"], w.get(f"{name}.bias"))

    def norm(name, x):
        return functional.layer_norm(x, [spec.width], w[f"{name}.gain"], w[f"{name}.shift"])

    def attention(name, asking, asked):
        parts = [("query", asking), ("key", asked), ("value", asked)]
        heads = zip(*(linear(f"{name}.{p}", x).chunk(spec.heads, 1) for p, x in parts), strict=True)
        maps = w[f"{name}.out.weight"].chunk(spec.heads, 1)
        terms = [
            (q @ k.T / q.shape[1] ** 0.5).softmax(1)[..., None] * (v @ out.T)
            for (q, k, v), out in zip(heads, maps, strict=True)
        ]
        bias_share = w[f"{name}.out.bias"] / spec.heads / len(asked)
        return change(name, torch.stack(terms, 1) + bias_share).sum((1, 2))

    def block(name, z, context, seen=None):
        own = f"{name}.self.norm"
        h = z + attention(f"{name}.self", norm(own, z), norm(own, context))
        if seen is not None:
            h = h + attention(f"{name}.cross", norm(f"{name}.cross.norm", h), seen)
        hidden = functional.gelu(linear(f"{name}.mlp.up", norm(f"{name}.mlp.norm", h)))
        return h + linear(f"{name}.mlp.down", hidden)

    patches = [
        linear("embedding.patch", image[8 * r : 8 * r + 8, 8 * c : 8 * c + 8].flatten() / 255)
        + w["embedding.row"][r]
        + w["embedding.column"][c]
        for r in range(4)
        for c in range(4)
    ]
    seen = functional.layer_norm(torch.stack(patches), [spec.width])
    other = w.get("embedding.image_dictionary", seen)
    for layer in range(spec.image_layers):
        if spec.catt:
            other = block(f"encoder.{block_name(spec, layer, 'cross-sample')}", seen, other)
        seen = block(f"encoder.layer{layer}", seen, seen)
    if spec.image_layers:
        seen, other = (functional.layer_norm(each, [spec.width]) for each in (seen, other))
    z, x = w["embedding.word"][words] + w["embedding.position"], w.get("embedding.word_dictionary")
    for layer in range(spec.layers):
        if spec.catt:
            x = block(block_name(spec, layer, "cross-sample"), z, x, other)
        z = block(f"layer{layer}", z, z, seen)
    merged = linear("readout.merge", torch.cat([z, x], 1)) if spec.catt else z
    return linear("readout.score", norm("readout.norm", merged).mean(0))[0]


def cut(images):
    """The inverse of `paste`, for any 32 × 32 images."""
    lead = images.shape[:-3]
    rows = images.reshape(*lead, GRID, CELL, GRID, CELL, 3)
    grid = rows.swapaxes(-4, -3).reshape(*lead, GRID * GRID, PATCH_VALUES)
    filled = np.asarray(grid.any(-1))
    cells = np.argsort(~filled, axis=-1, kind="stable")[..., : max(1, filled.sum(-1).max())]
    return Tiles(np.take_along_axis(grid, cells[..., None], axis=-2), cells)
