"""Made-up pairs and their images, which Your foils shows until a visitor uploads some."""

import json

from critperiod.foils.families.sets import GroupSet
from critperiod.foils.families.winoground import group_files
from critperiod.foils.pairs.images import ImageFiles
from critperiod.spec.world import World
from critperiod.world.language import Caption

_SET = GroupSet(World(), "seen", "color")
_COUNT = 90


def example_images() -> ImageFiles:
    return ImageFiles(group_files(_SET, _COUNT, 160))


def example_file() -> bytes:
    """Returns color swaps with planted faults, in SugarCrepe's layout."""
    groups = _SET.groups(_COUNT)
    pairs = []
    for index in range(len(groups)):
        caption, foil = map(_sentence, groups.captions(index))
        if index % 3 == 0:
            foil = caption.replace("A ", "A striped ")  # the foil is longer
        if index % 5 == 0:
            caption += " "  # a stray space
        if index == 7:
            foil = caption.lower()  # the foil repeats the caption
        image = f"ex_{index}_img_0.png"
        pairs.append({"filename": image, "caption": caption, "negative_caption": foil})
    pairs.append(pairs[1])  # a duplicate
    return json.dumps(dict(enumerate(pairs)), indent=4).encode()


def _sentence(caption: Caption) -> str:
    first, second = caption.phrases
    return f"A {first} {caption.relation.replace('left', 'to the left')} a {second}."
