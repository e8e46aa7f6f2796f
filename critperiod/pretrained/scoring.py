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
from critperiod.pretrained.cache import Compute, ResultBatches, Vector, remembered
from critperiod.pretrained.sources import ANSWERER, ModelFiles, Progress, question_about
from critperiod.pretrained.weights import architecture

if TYPE_CHECKING:
    from critperiod.pretrained.language import LanguageModel
    from critperiod.pretrained.matching import Matcher

Items = Sequence[Sequence[str]]

_BATCH_IMAGES = 8
_DECIMALS = 5  # rounding error must not break a tie


class Images(Protocol):
    def read(self, name: str) -> bytes:
        """All that decides its pixels. The cache knows an image by this."""

    def open(self, name: str) -> Image.Image: ...


class Logits(NamedTuple):
    values: Floats  # (item, image, text); not a number for an image that is unreadable
    unreadable: dict[str, str]  # images, with the reason
    cut: int  # how many texts were longer than the model reads
    cut_alike: NDArray[np.bool]  # for each item, whether its texts differ only past the cut


def likelihoods(
    source: ModelFiles, texts: Sequence[str], device: str, on_progress: Progress
) -> Floats:
    """Of each stripped text: its summed log-probability, and the mean for a token."""
    texts, device = [text.strip() for text in texts], _chosen(device)

    def read(new: list[int]) -> ResultBatches:
        return _language_model(source, device).read({index: texts[index] for index in new})

    counting = partial(on_progress, "Reading texts")
    found = remembered(source, device, "likelihood", map(str.encode, texts), read, counting)
    sums, tokens = found.astype(np.float64).T
    return np.stack([sums, sums / tokens], 1).round(_DECIMALS)


def answers_questions(source: ModelFiles) -> bool:
    """Whether it scores by its answer to a question."""
    return architecture(source.name, source.folder) == ANSWERER


class Scoring:
    """One model on some images. Those that cannot be read are noted, and passed over."""

    def __init__(
        self, source: ModelFiles, images: Images, device: str, on_progress: Progress
    ) -> None:
        self._source, self._images, self._device = source, images, _chosen(device)
        self._on_progress, self._unreadable = on_progress, dict[str, str]()

    def logits(self, named: Items, written: Items) -> Logits:
        """Each item has some named images, and some written texts."""
        written = [[text.strip() for text in some] for some in written]
        return (self._yes_less_no if answers_questions(self._source) else self._matches)(
            named, written
        )

    def _matches(self, named: Items, written: Items) -> Logits:
        (names, image_rows), (texts, text_rows) = _distinct(named), _distinct(written)
        matcher = partial(_matcher, self._source, self._device)

        def embed_images(new: list[int]) -> ResultBatches:
            for start in range(0, len(new), _BATCH_IMAGES):
                some = new[start : start + _BATCH_IMAGES]
                if opened := {i: image for i in some if (image := self._open(names[i]))}:
                    yield list(opened), matcher().embed_images(list(opened.values()))

        def embed_texts(new: list[int]) -> ResultBatches:
            return matcher().embed_texts({index: texts[index] for index in new})

        def scaling(new: list[int]) -> ResultBatches:
            yield new, matcher().scale_and_bias()[None]

        seen = self._recall("Reading images", "image", map(self._content, names), embed_images)
        read = self._recall("Reading texts", "text", map(str.encode, texts), embed_texts)
        ((scale, bias),) = remembered(self._source, self._device, "scale", [b""], scaling)
        meanings, is_cut = read[:, :-1], read[:, -1] > 0
        cosines = [
            seen[its_images].astype(np.float64) @ meanings[its_texts].T
            for its_images, its_texts in zip(image_rows, text_rows, strict=True)
        ]
        alike = [
            len(set(rows)) > 1 and is_cut[rows].any() and np.ptp(meanings[rows], 0).max() < 1e-5
            for rows in text_rows
        ]
        values = (np.array(cosines) * scale + bias).round(_DECIMALS)
        return Logits(values, self._unreadable, int(is_cut.sum()), np.array(alike))

    def _yes_less_no(self, named: Items, written: Items) -> Logits:
        """Each image meets each of its texts in a pass of their own, but is encoded only once."""
        cells = [
            (name, question_about(text))
            for names, texts in zip(named, written, strict=True)
            for name, text in product(names, texts)
        ]
        sums = {name: sha256(self._content(name)).digest() for name in _distinct(named)[0]}

        def ask(new: list[int]) -> ResultBatches:
            from critperiod.pretrained.blip import load_blip

            by_image = defaultdict[str, dict[int, str]](dict)
            for index in new:
                by_image[cells[index][0]][index] = cells[index][1]
            for name, questions in by_image.items():
                if image := self._open(name):
                    yield from load_blip(self._source, self._device).yes_less_no(image, questions)

        contents = (sums[name] + question.encode() for name, question in cells)
        found = self._recall("Asking questions", "yes less no", contents, ask)
        values = found.astype(np.float64).reshape(len(named), len(named[0]), -1).round(_DECIMALS)
        return Logits(values, self._unreadable, 0, np.zeros(len(named), bool))

    def _recall(self, stage: str, kind: str, contents: Iterable[bytes], compute: Compute) -> Vector:
        counting = partial(self._on_progress, stage)
        found = remembered(self._source, self._device, kind, contents, compute, counting)
        if np.isnan(found).all():
            raise CritperiodError(f"No image can be read. {next(iter(self._unreadable.values()))}")
        return found

    def _open(self, name: str) -> Image.Image | None:
        try:
            return self._images.open(name)
        except CritperiodError as error:
            self._unreadable[name] = str(error)
            return None

    def _content(self, name: str) -> bytes:
        try:
            return self._images.read(name)
        except CritperiodError:  # opening it says why
            return name.encode()


def _distinct(items: Items) -> tuple[list[str], np.ndarray]:
    """The distinct members of the items, and where among them each member is."""
    members = dict.fromkeys(member for item in items for member in item)
    places = {member: place for place, member in enumerate(members)}
    return list(places), np.array([[places[member] for member in item] for item in items])


def _chosen(device: str) -> str:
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
