"""Scores from a pretrained model. It is loaded only for what the cache does not have."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from hashlib import sha256
from itertools import product
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from critperiod.analysis.scores import Floats
from critperiod.errors import CritperiodError
from critperiod.pretrained.architectures import ARCHITECTURES, Architecture
from critperiod.pretrained.cache import Compute, ResultBatches, Vector, cached_rows
from critperiod.pretrained.sources import ModelFiles, Progress, question_about
from critperiod.pretrained.weights import architecture

if TYPE_CHECKING:
    from critperiod.pretrained.language import LanguageModel
    from critperiod.pretrained.matching import Matcher

StringsByItem = Sequence[Sequence[str]]

_BATCH_IMAGES = 8
_DECIMALS = 5  # rounding error must not break a tie


class NoReadableImage(CritperiodError):
    """None of the images to be scored can be read."""


class Images(Protocol):
    """Where a scorer gets its images from, by name."""

    def read(self, name: str) -> bytes:
        """Returns all the bytes that decide the image's pixels. The cache knows it by these."""

    def open(self, name: str) -> Image.Image: ...


class Logits(NamedTuple):
    """A model's scores, with what it could not read."""

    values: Floats  # (item, image, text); not a number for an image that is unreadable
    unreadable: dict[str, str]  # images, with the reason
    cut: int  # how many texts were longer than the model reads
    cut_alike: NDArray[np.bool]  # for each item, whether its texts differ only past the cut


def likelihoods(
    source: ModelFiles, texts: Sequence[str], device: str, on_progress: Progress
) -> Floats:
    """Returns each stripped text's summed log-probability, and its mean for a token."""
    texts = [text.strip() for text in texts]
    device = _choose_device(device)

    def read(new: list[int]) -> ResultBatches:
        return _language_model(source, device).read({index: texts[index] for index in new})

    counting = partial(on_progress, "Reading texts")
    found = cached_rows(source, device, "likelihood", map(str.encode, texts), read, counting)
    sums, tokens = found.astype(np.float64).T
    return np.stack([sums, sums / tokens], 1).round(_DECIMALS)


def answers_questions(source: ModelFiles) -> bool:
    """Returns whether the model scores a caption by its answer to a question."""
    return architecture(source.name, source.folder) in ARCHITECTURES


def scoring_question(source: ModelFiles, caption: str) -> str:
    """Returns all that a model which answers questions is asked about a caption."""
    return question_about(caption, _architecture_of(source))


@lru_cache(maxsize=1)
def _architecture_of(source: ModelFiles) -> Architecture:
    return ARCHITECTURES[architecture(source.name, source.folder)]


class Scoring:
    """One model on some images. Those that cannot be read are noted, and passed over."""

    def __init__(
        self, source: ModelFiles, images: Images, device: str, on_progress: Progress
    ) -> None:
        self._source = source
        self._images = images
        self._device = _choose_device(device)
        self._on_progress = on_progress
        self._unreadable: dict[str, str] = {}

    def logits(self, item_images: StringsByItem, item_texts: StringsByItem) -> Logits:
        """Scores each of an item's images, given by name, with each of its texts."""
        item_texts = [[text.strip() for text in texts] for texts in item_texts]
        if answers_questions(self._source):
            return self._yes_less_no(item_images, item_texts)
        return self._matches(item_images, item_texts)

    def _matches(self, item_images: StringsByItem, item_texts: StringsByItem) -> Logits:
        """Scores with a CLIP-like model: the cosine of two embeddings, scaled to a logit."""
        names, image_rows = _distinct(item_images)
        texts, text_rows = _distinct(item_texts)
        matcher = partial(_matcher, self._source, self._device)

        def embed_images(new: list[int]) -> ResultBatches:
            for start in range(0, len(new), _BATCH_IMAGES):
                batch = new[start : start + _BATCH_IMAGES]
                opened = {i: image for i in batch if (image := self._open(names[i]))}
                if opened:
                    yield list(opened), matcher().embed_images(list(opened.values()))

        def embed_texts(new: list[int]) -> ResultBatches:
            return matcher().embed_texts({index: texts[index] for index in new})

        def scaling(new: list[int]) -> ResultBatches:
            yield new, matcher().scale_and_bias()[None]

        image_vectors = self._cached_rows(
            "Reading images", "image", map(self._content, names), embed_images
        )
        text_results = self._cached_rows(
            "Reading texts", "text", map(str.encode, texts), embed_texts
        )
        ((scale, bias),) = cached_rows(self._source, self._device, "scale", [b""], scaling)
        text_vectors, is_cut = text_results[:, :-1], text_results[:, -1] > 0
        cosines = [
            image_vectors[image_row].astype(np.float64) @ text_vectors[text_row].T
            for image_row, text_row in zip(image_rows, text_rows, strict=True)
        ]
        cut_alike = [
            len(set(rows)) > 1 and is_cut[rows].any() and np.ptp(text_vectors[rows], 0).max() < 1e-5
            for rows in text_rows
        ]
        values = (np.array(cosines) * scale + bias).round(_DECIMALS)
        return Logits(values, self._unreadable, int(is_cut.sum()), np.array(cut_alike))

    def _yes_less_no(self, item_images: StringsByItem, item_texts: StringsByItem) -> Logits:
        """Scores with an answerer. Each text needs a pass, but an image is encoded once."""
        pairings = [
            (name, scoring_question(self._source, text))
            for names, texts in zip(item_images, item_texts, strict=True)
            for name, text in product(names, texts)
        ]
        checksums = {
            name: sha256(self._content(name)).digest() for name in _distinct(item_images)[0]
        }

        def ask(new: list[int]) -> ResultBatches:
            from critperiod.pretrained.answerer import load_answerer  # torch loads slowly

            by_image = defaultdict[str, dict[int, str]](dict)
            for index in new:
                by_image[pairings[index][0]][index] = pairings[index][1]
            for name, questions in by_image.items():
                if image := self._open(name):
                    model = load_answerer(self._source, self._device)
                    yield from model.yes_less_no(image, questions)

        contents = (checksums[name] + question.encode() for name, question in pairings)
        found = self._cached_rows("Asking questions", "yes less no", contents, ask)
        values = (
            found.astype(np.float64)
            .reshape(len(item_images), len(item_images[0]), -1)
            .round(_DECIMALS)
        )
        return Logits(values, self._unreadable, 0, np.zeros(len(item_images), bool))

    def _cached_rows(
        self, stage: str, kind: str, contents: Iterable[bytes], compute: Compute
    ) -> Vector:
        """Calls `cached_rows` with progress, and refuses a result with no readable image."""
        counting = partial(self._on_progress, stage)
        found = cached_rows(self._source, self._device, kind, contents, compute, counting)
        if np.isnan(found).all():
            raise NoReadableImage(
                f"No picture can be read. {next(iter(self._unreadable.values()))}"
            )
        return found

    def _open(self, name: str) -> Image.Image | None:
        """Opens an image, or notes why it cannot and returns None."""
        try:
            return self._images.open(name)
        except CritperiodError as error:
            self._unreadable[name] = str(error)
            return None

    def _content(self, name: str) -> bytes:
        """Returns the bytes by which the cache knows an image."""
        try:
            return self._images.read(name)
        except CritperiodError:  # opening it says why
            return name.encode()


def _distinct(items: StringsByItem) -> tuple[list[str], np.ndarray]:
    """Returns the items' distinct members, and each item as indices into those."""
    members = dict.fromkeys(member for item in items for member in item)
    places = {member: place for place, member in enumerate(members)}
    return list(places), np.array([[places[member] for member in item] for item in items])


def _choose_device(device: str) -> str:
    from critperiod.model.device import choose_device

    return choose_device(device)


@lru_cache(maxsize=1)
def _language_model(source: ModelFiles, device: str) -> "LanguageModel":
    from critperiod.pretrained.language import LanguageModel

    return LanguageModel(source, device)


@lru_cache(maxsize=1)
def _matcher(source: ModelFiles, device: str) -> "Matcher":
    from critperiod.pretrained.matching import Matcher

    return Matcher(source, device)
