"""What is known of a user's pairs beyond their texts: models' scores, and missing pictures."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from critperiod.analysis.scores import Floats


@dataclass(frozen=True)
class Evidence:
    """What is known so far of all of a file's pairs, in their order.

    A score is NaN until its model reaches the pair. An array is None if its model has not run.
    """

    likelihoods: Floats | None = None  # as (caption and foil, pair, sum and mean)
    picture_scores: Floats | None = None  # as (pair, picture, caption and foil)
    # By a pair's index, why its picture is missing or cannot be read.
    picture_problems: Mapping[int, str] = field(default_factory=dict)
