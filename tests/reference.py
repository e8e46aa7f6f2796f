"""Slow, direct computations to check the fast model against."""

import numpy as np
import torch
from torch.nn import functional

from critperiod.bench.baseline import PlainModel
from critperiod.spec.model import block_name, layout
from critperiod.spec.vocabulary import CELL, GRID, PATCH_VALUES
from critperiod.world.render import Tiles


def first_run(model):
    """The weights of a stack's first run by name, shaped as PyTorch's layers have them."""
    shapes = layout(model.spec)
    return {name: tensor[0].view(shapes[name].shape) for name, tensor in model.named.items()}


def as_plain_model(model):
    """A `PlainModel` with the weights of the first run of a `Transformer`."""
    ours = first_run(model)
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
    """A matching model's score of one caption on one image, from `formula_states`."""
    weight, bias = (first_run(model)[f"readout.score.{part}"] for part in ("weight", "bias"))
    return functional.linear(formula_states(model, image, words, change).mean(0), weight, bias)[0]


def formula_states(model, image, words, change=lambda name, terms: terms):
    """Each word's last state, for one prompt on one image (32, 32, 3), straight from the formulas.

    `change` gets each attention's output as terms (word, head, place, width), which it sums.
    """
    spec, w = model.spec, first_run(model)
    causal = spec.task.reads_own_words

    def linear(name, x):
        return functional.linear(x, w[f"{name}.weight"], w.get(f"{name}.bias"))

    def norm(name, x):
        return functional.layer_norm(x, [spec.width], w[f"{name}.gain"], w[f"{name}.shift"])

    def plain_norm(x):
        return functional.layer_norm(x, [spec.width])

    def attention(name, asking, asked, masked=False):
        """`asked` is (place, width), or has that for each one who asks."""
        parts = [("query", asking[:, None]), ("key", asked), ("value", asked)]
        heads = zip(
            *(linear(f"{name}.{p}", x).chunk(spec.heads, -1) for p, x in parts), strict=True
        )
        maps = w[f"{name}.out.weight"].chunk(spec.heads, 1)
        mask = torch.full((len(asking),) * 2, -torch.inf).triu(1) if masked else 0
        terms = [
            ((q * k).sum(2) / q.shape[2] ** 0.5 + mask).softmax(1)[..., None] * (v @ out.T)
            for (q, k, v), out in zip(heads, maps, strict=True)
        ]
        bias_share = w[f"{name}.out.bias"] / spec.heads / asked.shape[-2]
        return change(name, torch.stack(terms, 1) + bias_share).sum((1, 2))

    def self_attention(name, z, context, masked=False):
        own = f"{name}.self.norm"
        return z + attention(f"{name}.self", norm(own, z), norm(own, context), masked)

    def mlp(name, h):
        hidden = functional.gelu(linear(f"{name}.mlp.up", norm(f"{name}.mlp.norm", h)))
        return h + linear(f"{name}.mlp.down", hidden)

    def block(name, z, context, images, is_dictionary=False):
        """One layer. Each word has a copy of the image, in the list `images`."""
        h = self_attention(name, z, context, causal and not is_dictionary)
        for t in range(len(z) if spec.two_way else 0):
            asking = norm(f"{name}.reverse.norm", images[t])
            read = attention(f"{name}.reverse", asking, plain_norm(h[: t + 1] if causal else h))
            images[t] = plain_norm(images[t] + read)
        h = h + attention(f"{name}.cross", norm(f"{name}.cross.norm", h), torch.stack(images))
        return mlp(name, h)

    patches = [
        linear("embedding.patch", image[8 * r : 8 * r + 8, 8 * c : 8 * c + 8].flatten() / 255)
        + w["embedding.row"][r]
        + w["embedding.column"][c]
        for r in range(4)
        for c in range(4)
    ]
    cells = plain_norm(torch.stack(patches))
    other, x = w.get("embedding.image_dictionary"), w.get("embedding.word_dictionary")
    if spec.catt and spec.catt.fitted_on == "inputs":
        pixels, rows, columns = other.split([192, 4, 4], 1)
        places = rows @ w["embedding.row"] + columns @ w["embedding.column"]
        other = plain_norm(linear("embedding.patch", pixels) + places)
        x = x[:, :-5] @ w["embedding.word"] + x[:, -5:] @ w["embedding.position"]
    for layer in range(spec.image_layers):
        if spec.catt:
            name = f"encoder.{block_name(spec, layer, 'cross-sample')}"
            other = mlp(name, self_attention(name, cells, other))
        cells = mlp(f"encoder.layer{layer}", self_attention(f"encoder.layer{layer}", cells, cells))
    if spec.image_layers:
        cells, other = plain_norm(cells), plain_norm(other) if spec.catt else None
    z = w["embedding.word"][words] + w["embedding.position"]
    cells, other = [cells] * len(z), [other] * len(z)
    for layer in range(spec.layers):
        if spec.catt:
            x = block(block_name(spec, layer, "cross-sample"), z, x, other, layer == 0)
        z = block(f"layer{layer}", z, z, cells)
    return norm("readout.norm", linear("readout.merge", torch.cat([z, x], 1)) if spec.catt else z)


def cut(images):
    """The inverse of `paste`, for any 32 × 32 images."""
    lead = images.shape[:-3]
    rows = images.reshape(*lead, GRID, CELL, GRID, CELL, 3)
    grid = rows.swapaxes(-4, -3).reshape(*lead, GRID * GRID, PATCH_VALUES)
    filled = np.asarray(grid.any(-1))
    cells = np.argsort(~filled, axis=-1, kind="stable")[..., : max(1, filled.sum(-1).max())]
    return Tiles(np.take_along_axis(grid, cells[..., None], axis=-2), cells)
