"""The architecture of a model, and each of its weight tensors. It needs no torch."""

import math
from collections.abc import Mapping
from functools import lru_cache
from itertools import product
from operator import not_
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from critperiod.spec.base import Spec
from critperiod.spec.task import Task, TaskField
from critperiod.spec.vocabulary import (
    CAPTION_LENGTH,
    COLORS,
    GRID,
    PATCH_VALUES,
    RELATIONS,
    SHAPES,
)

Branch = Literal["in-sample", "cross-sample"]

# Of a layer: self-attention, cross-attention, the MLP, and the residual once they have added to it.
Part = Literal["self", "cross", "mlp", "residual"]


class Site(NamedTuple):
    """A layer in one branch. Edits apply to the outputs of its parts."""

    layer: int
    branch: Branch = "in-sample"


class CattSpec(Spec):
    """Causal attention: a second branch that attends to dictionaries of the training set."""

    dictionary: int = Field(32, ge=1, le=512)
    start: Literal["kmeans", "random"] = "kmeans"
    shared: bool = True
    # With `inputs`, entries are patches and words, and are embedded as those are. Otherwise they
    # are features: k-means sees each `distinct` one once, or `objects` and words as they occur.
    fitted_on: Literal["inputs", "objects", "distinct"] = "objects"
    merge: Literal["random", "plain"] = "plain"  # plain: it starts as a plain model

    @model_validator(mode="before")
    @classmethod
    def _default_to_inputs(cls, data: object) -> object:
        """Gives the real default. The field's own is the value that stored digests leave out."""
        return {"fitted_on": "inputs"} | data if isinstance(data, dict) else data

    @property
    def holds_inputs(self) -> bool:
        """Whether the entries are patches and words, and not features."""
        return self.fitted_on == "inputs"


# The fields that say how CATT starts, with today's defaults. Stored work always spells them out.
CATT_START: dict[str, str] = CattSpec().model_dump(include={"fitted_on", "merge"})
# Its defaults in releases 1 and 2, and in release 3.
UNFAIR_START = {"fitted_on": "distinct", "merge": "random"}
FEATURE_START = {"fitted_on": "objects", "merge": "plain"}


class ModelSpec(Spec):
    """The size of a model, and which of the optional parts it has."""

    width: int = Field(48, ge=4, le=192)
    layers: int = Field(3, ge=1, le=8)
    heads: int = Field(4, ge=1, le=8)
    mlp: int = Field(64, ge=1, le=768)
    image_layers: int = Field(0, ge=0, le=4)  # in which the image's cells read each other first
    two_way: bool = Field(False, exclude_if=not_)  # in each layer, the cells also read the words
    catt: CattSpec | None = None
    # The study sets these two.
    task: TaskField = Field(Task.match, exclude_if=lambda task: task == Task.match)
    objects: int = Field(2, ge=2, le=len(SHAPES), exclude_if=lambda count: count == 2)

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        return self

    def heads_of(self, part: Part) -> int:
        """Returns the number of heads of a part.

        One that is no attention counts as a single head.
        """
        return self.heads if part in ("self", "cross") else 1

    @property
    def branches(self) -> tuple[Branch, ...]:
        return ("in-sample", "cross-sample") if self.catt else ("in-sample",)


# A word feature is a word in a slot, and only this many exist.
WORD_FEATURES = 2 * len(COLORS) + 2 * len(SHAPES) + len(RELATIONS)


EVERY_PART = "all"


class Weight(NamedTuple):
    """A weight tensor's shape, and how it is initialized."""

    shape: tuple[int, ...]
    start: Literal["uniform", "normal", "constant", "identity"]
    scale: float

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def block_name(model: ModelSpec, layer: int, branch: Branch) -> str:
    """Returns the prefix of the weights that a branch uses in a layer."""
    separate = branch == "cross-sample" and model.catt and not model.catt.shared
    return f"layer{layer}.separate" if separate else f"layer{layer}"


def encoder_name(model: ModelSpec, layer: int, branch: Branch) -> str:
    """Returns the prefix of the weights that a branch uses in a layer of the image encoder."""
    return f"encoder.{block_name(model, layer, branch)}"


@lru_cache(maxsize=32)
def layout(model: ModelSpec) -> dict[str, Weight]:
    """Returns every weight tensor by name, in the order of a flat weight vector.

    A name's first part is its section: `embedding`, `encoder`, `layer0`, ..., `readout`.
    """
    width, task = model.width, model.task
    weights: dict[str, Weight] = {}

    def linear(name: str, inputs: int, outputs: int, bias: bool = True) -> None:
        weights[f"{name}.weight"] = Weight((outputs, inputs), "uniform", inputs**-0.5)
        if bias:
            weights[f"{name}.bias"] = Weight((outputs,), "uniform", inputs**-0.5)

    def norm(name: str) -> None:
        weights[f"{name}.gain"] = Weight((width,), "constant", 1)
        weights[f"{name}.shift"] = Weight((width,), "constant", 0)

    def table(name: str, rows: int, deviation: float) -> None:
        weights[f"embedding.{name}"] = Weight((rows, width), "normal", deviation)

    def block(name: str, attentions: tuple[str, ...]) -> None:
        for attention in attentions:
            norm(f"{name}.{attention}.norm")
            for part in ("query", "key", "value", "out"):
                linear(f"{name}.{attention}.{part}", width, width, bias=part != "key")
        norm(f"{name}.mlp.norm")
        linear(f"{name}.mlp.up", width, model.mlp)
        linear(f"{name}.mlp.down", model.mlp, width)

    linear("embedding.patch", PATCH_VALUES, width)
    table("row", GRID, 0.5)
    table("column", GRID, 0.5)
    table("word", len(task.reads), 1)
    table("position", CAPTION_LENGTH, 1)
    if model.catt:
        entries = {
            "image": model.catt.dictionary,
            "word": min(model.catt.dictionary, WORD_FEATURES),
        }
        # A patch has its pixels, row and column; a word has its identity and position.
        inputs = {"image": PATCH_VALUES + 2 * GRID, "word": len(task.reads) + CAPTION_LENGTH}
        for modality, count in entries.items():
            if model.catt.holds_inputs:
                size = inputs[modality]
                weights[f"embedding.{modality}_dictionary"] = Weight((count, size), "normal", 0.3)
            else:
                table(f"{modality}_dictionary", count, 1)
    # Branches that share a block name it twice, and so lay it out once.
    for layer, branch in product(range(model.image_layers), model.branches):
        block(encoder_name(model, layer, branch), ("self",))
    for layer, branch in product(range(model.layers), model.branches):
        attentions = ("self", "reverse", "cross") if model.two_way else ("self", "cross")
        block(block_name(model, layer, branch), attentions)
    if model.catt:
        linear("readout.merge", 2 * width, width)
        if model.catt.merge == "plain":  # passes the in-sample branch on, and drops the other
            weights["readout.merge.weight"] = Weight((width, 2 * width), "identity", 1)
            weights["readout.merge.bias"] = Weight((width,), "constant", 0)
    norm("readout.norm")
    linear(task.head, width, len(task.says) or 1)
    return weights


def parameter_count(model: ModelSpec) -> int:
    return sum(weight.size for weight in layout(model).values())


def is_in(name: str, part: str) -> bool:
    """Whether a weight belongs to a part, which is a prefix such as `embedding.patch`."""
    return part == EVERY_PART or f"{name}.".startswith(f"{part}.")


def by_weight(model: ModelSpec, by_part: Mapping[str, float], default: float) -> np.ndarray:
    """Returns a value for each entry of a flat weight vector: that of its narrowest part."""
    narrow_first = sorted(by_part, key=lambda part: (part != EVERY_PART, len(part)), reverse=True)
    weights = layout(model)
    values = [
        next((by_part[part] for part in narrow_first if is_in(name, part)), default)
        for name in weights
    ]
    return np.repeat(np.array(values, np.float32), [weight.size for weight in weights.values()])


def activation_bytes(model: ModelSpec) -> int:
    """Estimates the memory of a training pass on one image with two captions. Tests check it."""
    cells, branches = GRID * GRID, len(model.branches)
    entries = model.catt.dictionary if model.catt else 0  # read by the encoder, or else by words
    keys = cells + CAPTION_LENGTH + (WORD_FEATURES if model.catt else 0)
    keys += cells * (branches - 1) if model.image_layers else entries
    word = branches * (16 * model.width + 2 * model.mlp) + model.heads * keys
    # The layer at work holds its intermediate results as well.
    text = 2 * CAPTION_LENGTH * word * (model.layers + 2) + 2 * PATCH_VALUES
    if model.two_way:  # each text has cells of its own, and for a captioner each of its words has
        copies = 2 * (CAPTION_LENGTH if model.task.reads_own_words else 1)
        tokens = cells + (branches - 1) * (cells if model.image_layers else entries)
        text += copies * tokens * model.width * (10 * model.layers + 3 * CAPTION_LENGTH)
    if not model.image_layers:
        return 4 * text
    # Each cell has keys and values of its own in every layer, and meets every other cell.
    layer = 10 * model.width + 2 * model.mlp + model.heads * cells
    kept = branches * (layer * model.image_layers + 2 * model.width * model.layers)
    return 4 * (text + cells * (kept + model.heads * entries + 3 * cells * model.width))


def sections(model: ModelSpec) -> dict[str, int]:
    """Returns the size of each section, in the order they lie in a flat weight vector."""
    sizes: dict[str, int] = {}
    for name, weight in layout(model).items():
        section = name.partition(".")[0]
        sizes[section] = sizes.get(section, 0) + weight.size
    return sizes
