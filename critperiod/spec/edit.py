"""An edit to the output of a part of a layer, as plain data."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, InstanceOf, model_validator

from critperiod.spec.base import Spec
from critperiod.spec.model import Branch, Part, Site

EditSource = Literal[
    "zero", "mean", "resample", "partner", "donor", "aligned", "self", "shuffled", "noise", "array"
]

SOURCES: dict[EditSource, str] = {
    "zero": "nothing at all",
    "mean": "the mean over a separate set of groups",
    "resample": "the same caption on an unrelated image",
    "partner": "the same caption on the group's other image",
    "donor": "another checkpoint on the same input",
    "aligned": "the donor, through a linear map fitted to match this model's activations",
    "self": "the model's own output (a control)",
    "shuffled": "the donor on a random other image and caption (a control)",
    "noise": "noise as large as the donor's output (a control)",
}
DONOR_SOURCES: tuple[EditSource, ...] = ("donor", "aligned", "shuffled", "noise")

MAX_STRENGTH = 100


class Array:
    """A copy of a user's numbers. Unlike those it can be hashed, as an edit must."""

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
    """Replace a part's output by (1 − strength) · own + strength · source.

    `heads` and `words` narrow it, counting from 0, and `stream` names a branch of CATT. Edits
    of one output apply in the order given. `source` is a name, or an array of one's own.
    """

    layer: int = Field(ge=0)
    source: EditSource = "zero"
    strength: float = Field(default=1.0, ge=0, le=MAX_STRENGTH)
    heads: tuple[Annotated[int, Field(ge=0)], ...] | None = Field(default=None, min_length=1)
    words: tuple[Annotated[int, Field(ge=0)], ...] | None = Field(default=None, min_length=1)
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
        return Site(self.layer, self.stream)


class Donor(Spec):
    """Where patched activations come from: by default the other arm, at the same seed and step."""

    arm: str | None = None
    seed: int | None = None
    step: int | None = None
