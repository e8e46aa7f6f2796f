"""Made-up files, so that the pages for people's own files have something to show."""

import json

from critperiod.foils.families.sets import GroupSet
from critperiod.foils.families.winoground import group_files
from critperiod.foils.pairs.images import ImageFiles
from critperiod.spec.world import World
from critperiod.world.language import Caption

_SET, _COUNT = GroupSet(World(), "seen", "color"), 90


def example_images() -> ImageFiles:
    return ImageFiles(group_files(_SET, _COUNT, 160))


def example_file() -> bytes:
    """Color swaps with planted faults, in SugarCrepe's layout."""
    groups, pairs = _SET.groups(_COUNT), []
    for index in range(len(groups)):
        caption, foil = groups.captions(index)
        texts = [_sentence(caption), _sentence(foil)]
        if index % 3 == 0:
            texts[1] = _sentence(caption).replace("A ", "A striped ")
        if index % 5 == 0:
            texts[0] += " "
        if index == 7:
            texts[1] = texts[0].lower()
        image = f"ex_{index}_img_0.png"
        pairs.append({"filename": image, "caption": texts[0], "negative_caption": texts[1]})
    return json.dumps(dict(enumerate([*pairs, pairs[1]])), indent=4).encode()


def _sentence(caption: Caption) -> str:
    first, second = caption.phrases
    return f"A {first} {caption.relation.replace('left', 'to the left')} a {second}."
