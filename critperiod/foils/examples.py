"""Made-up files, so that the pages for people's own files have something to show."""

from critperiod.foils.pair_files import Pair
from critperiod.foils.score_files import Scored
from critperiod.foils.shortcuts import holds
from critperiod.spec.study import World
from critperiod.world.captions import Caption
from critperiod.world.groups import Groups, evaluation_groups
from critperiod.world.randomness import generator


def example_groups() -> Groups:
    return evaluation_groups(World(), "seen", "color", 90)


def example_pairs() -> list[Pair]:
    """Color swaps with planted faults. Their images are those of an export of `example_groups`."""
    groups, pairs = example_groups(), []
    for index in range(len(groups)):
        caption, foil = groups.captions(index)
        texts = [_sentence(caption), _sentence(foil)]
        if index % 3 == 0:
            texts[1] = _sentence(caption).replace("A ", "A striped ")
        if index % 5 == 0:
            texts[0] += " "
        if index == 7:
            texts[1] = texts[0].lower()
        pairs.append(Pair(str(index), texts[0], texts[1], f"ex_{index}_img_0.png"))
    return [*pairs, pairs[1]._replace(id=str(len(pairs)))]


def example_scores(groups: Groups) -> Scored:
    """A solver that sees color and position but no shape, with noise, rounded so that some tie."""
    noise = generator("example scores").normal(0, 0.2, (len(groups), 2, 2))
    scores = (0.5 * holds(groups, shape=False) + noise).round(2) + 0.0  # no negative zero
    return Scored([str(index) for index in range(len(groups))], scores)


def _sentence(caption: Caption) -> str:
    first, second = caption.phrases
    return f"A {first} {caption.relation.replace('left', 'to the left')} a {second}."
