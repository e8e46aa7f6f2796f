"""Knobs: how an arm, or one of its phases, departs from the study's way of training."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from critperiod.spec.base import OR_ONE, Spec
from critperiod.spec.model import EVERY_PART


def _by_part(given: object) -> object:
    """Returns a decay as a flat table by part.

    One number is for all parts. TOML reads an unquoted `embedding.patch` as nested tables.
    """

    def flatten(table: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in table.items():
            if isinstance(value, Mapping):
                yield from flatten(value, f"{prefix}{key}.")
            else:
                yield f"{prefix}{key}", value

    return dict(flatten(given, "")) if isinstance(given, Mapping) else {EVERY_PART: given}


Decay = Annotated[dict[str, Annotated[float, Field(ge=0, le=1000)]], BeforeValidator(_by_part)]


class Knobs(Spec):
    """Settings of the optimizer for an arm or a phase.

    What a phase leaves unset follows its arm, and what the arm leaves unset follows `training`.
    """

    rate: float | None = Field(None, ge=0, le=1e6)
    # Neighboring phases share one cosine, which ends at 0 with them. `restart` begins another.
    schedule: Literal["constant", "cosine", "restart"] | None = None
    decay: Decay | None = None  # by part; the most specific name counts
    frozen: Annotated[tuple[str, ...], OR_ONE] | None = None
    reweight: bool | None = None  # rare examples count for more, to undo a bias
    # These act once, as a phase starts. Weights become shrink · weights + perturb · fresh ones.
    reset_optimizer: bool | None = None
    shrink: float | None = Field(None, ge=0, le=1)
    perturb: float | None = Field(None, ge=0, le=10)

    @property
    def changes_no_weight(self) -> bool:
        """Whether training with these knobs leaves every weight as it is."""
        return self.rate == 0 and self.shrink is None and not self.perturb

    @property
    def knobs(self) -> dict[str, Any]:
        """The knobs that are set, by name."""
        return {name: v for name in Knobs.model_fields if (v := getattr(self, name)) is not None}


ACT_ONCE = ("reset_optimizer", "shrink", "perturb")
NOT_AGAIN = dict.fromkeys(ACT_ONCE)  # for the rest of a phase that is cut in two
