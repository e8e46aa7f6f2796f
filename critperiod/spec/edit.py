"""An edit to the output of a part of a layer, as plain data."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, InstanceOf, model_validator

from critperiod.spec.base import Spec
from critperiod.spec.model import Branch, Part, Site

EditSource = Literal[
    "zero",
    "mean",
    "resample",
    "partner",
    "question",
    "donor",
    "aligned",
    "self",
    "shuffled",
    "noise",
    "array",
]

SOURCES: dict[EditSource, str] = {
    "zero": "an output of 0, which switches it off",
    "mean": "the average output over other puzzles",
    "resample": "the output for the same caption on an unrelated picture",
    "partner": "the output for the same caption on the puzzle's other picture",
    "question": "the output for the puzzle's other caption on the same picture",
    "donor": "another model's output for the same picture and caption",
    "aligned": "the donor's output, translated for this model by a fitted linear map",
    "self": "the model's own unedited output (a control)",
    "shuffled": "the donor's output for a random other picture and caption (a control)",
    "noise": "random numbers as large as the donor's output (a control)",
}
ARRAY_SOURCE: dict[EditSource, str] = {"array": "numbers of your own"}  # which no page can give
DONOR_SOURCES: tuple[EditSource, ...] = ("donor", "aligned", "shuffled", "noise")
# These are not read from the places of a picture, so no region of them exists.
UNPLACED_SOURCES: tuple[EditSource, ...] = ("aligned", "shuffled", "noise", "array")

MAX_STRENGTH = 100


class Array:
    """A hashable copy of a user's array, since an edit must be hashable."""

    def __init__(self, given: object) -> None:
        if hasattr(given, "detach"):  # a tensor may track gradients, or be nothing that NumPy reads
            given = given.detach().cpu().float()
        if (values := np.asarray(given)).dtype.kind not in "fiu":
            raise ValueError("source: give a source's name, or an array of numbers")
        self.values = values.astype(np.float32)
        if not np.isfinite(self.values).all():
            raise ValueError("source: the array has values that are not finite")

    def __repr__(self) -> str:
        return f"<array of shape {self.values.shape}>"


class Edit(Spec):
    """An edit that replaces a part's output by (1 − strength) · original + strength · source.

    Give its fields by keyword. Edits of one output apply in the order given.

    Args:
        layer: The layer to edit, counting from 0.
        source: What takes the output's place. `"zero"`; the `"mean"` over other groups; the output
            for the same caption on an unrelated image (`"resample"`) or on the group's other image
            (`"partner"`); that for the other caption or `"question"` on the same image; the
            `"donor"` checkpoint's output, or that through a fitted linear map (`"aligned"`); one of
            the controls `"self"`, `"shuffled"` and `"noise"`; or an array that broadcasts to the
            shape that `Lab.activations` gives.
        strength: From 0, which changes nothing, to 100. Beyond 1 it overshoots the source.
        heads: The attention heads to edit, counting from 0. By default all.
        words: The positions of the words to edit, counting from 0. By default all.
        region: The places of the picture whose reading is edited, numbered row by row in the lab's
            `grid`, from 0. By default all.
        stream: The branch of CATT: `"in-sample"` or `"cross-sample"`.
        part: `"cross"` or `"self"` attention, the `"mlp"`, or the `"residual"` after the layer.
        array: Holds the array that was given as `source`. Do not set it yourself.

    Raises:
        pydantic.ValidationError: If a field is unknown or out of range. It is a `ValueError`.

    Example:
        >>> import critperiod as cp
        >>> cp.Edit(layer=0, source="donor", strength=0.5, heads=[0, 1]).heads
        (0, 1)
    """

    layer: int = Field(ge=0)
    source: EditSource = "zero"
    strength: float = Field(default=1.0, ge=0, le=MAX_STRENGTH)
    heads: tuple[Annotated[int, Field(ge=0)], ...] | None = Field(default=None, min_length=1)
    words: tuple[Annotated[int, Field(ge=0)], ...] | None = Field(default=None, min_length=1)
    region: tuple[Annotated[int, Field(ge=0)], ...] | None = Field(default=None, min_length=1)
    stream: Branch = "in-sample"
    part: Part = "cross"
    array: InstanceOf[Array] | None = Field(None, exclude_if=lambda array: array is None)

    @model_validator(mode="before")
    @classmethod
    def _take_an_array(cls, data: Any) -> Any:
        if isinstance(data, dict) and not isinstance(data.get("source", ""), str):
            return data | {"source": "array", "array": Array(data["source"])}
        return data

    @property
    def site(self) -> Site:
        """The layer and the branch that it edits."""
        return Site(self.layer, self.stream)


class Donor(Spec):
    """The checkpoint that patched activations come from.

    Args:
        arm: The donor's arm. By default the arm that the edited one is first contrasted with.
        seed: The donor's seed. By default that of the edited checkpoint.
        step: The donor's step. By default that of the edited checkpoint.

    Raises:
        pydantic.ValidationError: If a field is unknown or of a wrong type. It is a `ValueError`.

    Example:
        >>> import critperiod as cp
        >>> cp.Donor(arm="early", step=600)
        Donor(arm='early', seed=None, step=600)
    """

    arm: str | None = None
    seed: int | None = None
    step: int | None = None
