"""What a study's scenes can show, and the streams of batches that draw from them."""

from itertools import combinations
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from critperiod.spec.base import OR_ONE, Name, Spec
from critperiod.spec.view import View
from critperiod.spec.vocabulary import (
    ARRANGEMENTS,
    COLORS,
    CONJUNCTIONS,
    RELATIONS,
    SHAPES,
    Content,
    Foil,
    Split,
    content_pairs,
)


def _conjunction(text: str) -> str:
    tidy = " ".join(text.lower().split())
    if tidy not in CONJUNCTIONS:
        raise ValueError(
            f"{text!r} is not a color ({', '.join(COLORS)}) and a shape ({', '.join(SHAPES)})"
        )
    return tidy


Conjunction = Annotated[str, AfterValidator(_conjunction)]


def _arrangement(text: str) -> str:
    tidy = " ".join(text.lower().split())
    if tidy not in ARRANGEMENTS:
        raise ValueError(
            f"{text!r} is not a shape ({', '.join(SHAPES)}), a relation ({', '.join(RELATIONS)}) "
            "and another shape"
        )
    return tidy


Arrangement = Annotated[str, AfterValidator(_arrangement)]


class World(Spec):
    """How many objects a scene has, what training holds out, and what is usual."""

    held_out: tuple[Conjunction, ...] = (
        "red circle",
        "green square",
        "blue triangle",
        "yellow cross",
    )
    common: tuple[Conjunction, ...] = ()  # each shape's usual color, for biased streams
    arrangements: tuple[Arrangement, ...] = ()  # likewise, the usual one of each pair of shapes
    # Each has a shape of its own. Captions name two of them.
    objects: int = Field(2, ge=2, le=len(SHAPES), exclude_if=lambda count: count == 2)

    @field_validator("arrangements")
    @classmethod
    def _one_for_each_pair(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        for first, second in combinations(SHAPES, 2) if given else ():
            if (count := sum(first in each and second in each for each in given)) != 1:
                raise ValueError(
                    f"each pair of shapes needs one, but {first} and {second} have {count}"
                )
        return given

    def cases(self, foil: Foil, split: Split) -> tuple[tuple[Content, Content], ...]:
        """Returns every (scene, foil scene) that belongs to a split."""
        return content_pairs(foil, split, self.held_out, self.common, bool(self.arrangements))


class Stream(Spec):
    """An endless, indexed source of batches. The defaults give the relational stream."""

    foils: Annotated[tuple[Foil, ...], OR_ONE] = Field(("color",), min_length=1, max_length=6)
    conjunctions: Literal["seen", "all"] = "seen"
    clause_order: Literal["spatial", "random"] = "spatial"
    grayscale: bool = False
    colors_permuted: bool = False
    bias: float = Field(0.0, ge=0, le=1)  # chance that an object is forced to its usual color
    relation_bias: float = Field(0.0, ge=0, le=1)  # and that a scene is, to its usual arrangement
    color_loss: float = Field(0.0, ge=0, le=1)
    blur: float = Field(0.0, ge=0, le=16)
    noise: float = Field(0.0, ge=0, le=1)
    deficit: Name | None = None
    examples: int | None = Field(None, ge=1, le=100_000)  # so many, over and over
    continues: Name | None = None  # draws as that stream would, from where it stands

    @model_validator(mode="after")
    def _one_loss_of_color(self) -> Self:
        if self.grayscale and self.color_loss:
            raise ValueError("color_loss does nothing beside grayscale = true; give only one")
        if self.colors_permuted and not self.view.shows_color:
            raise ValueError("colors_permuted does nothing to gray images; give only one")
        return self

    @property
    def strongest_bias(self) -> float:
        """The larger of its biases, in colors and in arrangements."""
        return max(self.bias, self.relation_bias)

    @property
    def view(self) -> View:
        loss = max(self.grayscale, self.color_loss)
        return View(loss, self.blur, self.noise, self.deficit, self.colors_permuted)
