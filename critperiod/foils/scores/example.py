"""Made-up scores, which Your model shows until a visitor brings some."""

from critperiod.foils.families.shortcuts import holds
from critperiod.foils.scores.reading import GroupScores
from critperiod.world.groups import Groups
from critperiod.world.randomness import generator


def example_scores(groups: Groups) -> GroupScores:
    """Scores groups as a noisy solver that sees no shape would, rounded so that some tie."""
    noise = generator("example scores").normal(0, 0.2, (len(groups), 2, 2))
    scores = (0.5 * holds(groups, shape=False) + noise).round(2) + 0.0  # + 0.0 turns -0.0 into 0.0
    return GroupScores([str(index) for index in range(len(groups))], scores)
