"""Scores from a pretrained model. It is loaded only for what the cache does not have."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Protocol

import numpy as np
from PIL import Image

from critperiod.analysis.scores import Floats
from critperiod.pretrained.cache import Batches, remembered
from critperiod.pretrained.sources import Progress, Source

if TYPE_CHECKING:
    from critperiod.pretrained.language import LanguageModel
    from critperiod.pretrained.matching import Matcher

_BATCH_IMAGES = 8
_DECIMALS = 5  # rounding error must not break a tie


class Images(Protocol):
    def read(self, name: str) -> bytes:
        """All that decides its pixels. The cache knows an image by this."""

    def open(self, name: str) -> Image.Image: ...


def likelihoods(source: Source, texts: Sequence[str], device: str, on_progress: Progress) -> Floats:
    """Of each stripped text: its summed log-probability, and the mean for a token."""
    texts = [text.strip() for text in texts]

    def read(new: list[int]) -> Batches:
        return _language_model(source, device).read({index: texts[index] for index in new})

    counting = partial(on_progress, "Reading texts")
    found = remembered(source, "likelihood", map(str.encode, texts), read, counting)
    sums, tokens = found.astype(np.float64).T
    return np.stack([sums, sums / tokens], 1).round(_DECIMALS)


def logits(
    source: Source,
    images: Images,
    named: Sequence[Sequence[str]],
    written: Sequence[Sequence[str]],
    device: str,
    on_progress: Progress,
) -> tuple[Floats, int]:
    """The model's logits as (item, image, text), and how many texts it had to cut short."""
    names, image_rows = _distinct([name for some in named for name in some])
    texts, text_rows = _distinct([text.strip() for some in written for text in some])
    matcher: Callable[[], Matcher] = partial(_matcher, source, device)

    def embed_images(new: list[int]) -> Batches:
        for start in range(0, len(new), _BATCH_IMAGES):
            batch = new[start : start + _BATCH_IMAGES]
            yield batch, matcher().embed_images([images.open(names[index]) for index in batch])

    seen = remembered(
        source,
        "image",
        map(images.read, names),
        embed_images,
        partial(on_progress, "Reading images"),
    )
    read = remembered(
        source,
        "text",
        map(str.encode, texts),
        lambda new: matcher().embed_texts({index: texts[index] for index in new}),
        partial(on_progress, "Reading texts"),
    )
    ((scale, bias),) = remembered(
        source, "scale", [b""], lambda new: [(new, matcher().scale_and_bias()[None])]
    )
    cosines = [
        seen[its_images].astype(np.float64) @ read[its_texts, :-1].T
        for its_images, its_texts in zip(
            image_rows.reshape(len(named), -1), text_rows.reshape(len(named), -1), strict=True
        )
    ]
    return (np.array(cosines) * scale + bias).round(_DECIMALS), int(read[:, -1].sum())


def _distinct(items: list[str]) -> tuple[list[str], np.ndarray]:
    """The distinct items, and where among them each item is."""
    places = {item: place for place, item in enumerate(dict.fromkeys(items))}
    return list(places), np.array([places[item] for item in items])


@lru_cache(maxsize=1)
def _language_model(source: Source, device: str) -> "LanguageModel":
    from critperiod.pretrained.language import LanguageModel

    return LanguageModel(source, device)


@lru_cache(maxsize=1)
def _matcher(source: Source, device: str) -> "Matcher":
    from critperiod.pretrained.matching import Matcher

    return Matcher(source, device)
