"""What labs and scorers need of a pretrained model that answers questions about pictures.

Each architecture implements these two classes in a module of its own. In each layer of a pass it
describes what the heads read from the picture as a `Reading`, gives that to `patch_heads` with the
layer's patches, and goes on with the result (see `model/reading.py`, which also names the axes).
Sources, regions, gradients and recordings are built on that, in `probe/picture_adapter.py`.

Edits are arguments and no weight ever changes, so threads can share a model. Gradients flow from
the scores to the patches' strengths, so nothing that a pass reuses may be made in inference mode.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pkgutil import resolve_name
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from PIL import Image
from torch import Tensor

from critperiod.model.reading import HeadPatch, Reading
from critperiod.pretrained.cache import ResultBatches
from critperiod.pretrained.sources import ModelFiles, check_answerer

Tokens = tuple[int, ...]

_LOADING = threading.Lock()  # or visitors arriving at once would each load a copy


class Reply(NamedTuple):
    """What a pretrained model makes of both pictures in one pass.

    Attributes:
        scores: Each answer's log-probability, as (picture, answer).
        said: What the model says of each picture.
        attention: Where the question looks, as (picture, layer, token, head, row, column). It sums
            to less than 1: the rest lies on a summary of the whole picture, or on other tokens.
    """

    scores: np.ndarray
    said: list[str]
    attention: np.ndarray


class OutputMap(NamedTuple):
    """The linear map from what a layer's heads read to the model's width."""

    weight: Tensor  # (D, H · E)
    bias: Tensor | None  # (D,); None also if the heads read more than the picture


class PreparedQuestion(ABC):
    """One question about two pictures, with whatever an edited pass can reuse of the plain one.

    All patches of a pass have the same number of variants. Without patches there is one.
    """

    token_names: list[str]  # of the T tokens
    grid: tuple[int, int]  # the rows and columns of places, the same for both pictures

    @abstractmethod
    def kept(self) -> list[Tensor]:
        """Returns the large tensors that it holds, some of which other questions may share."""

    @abstractmethod
    def reading(self, layer: int) -> Reading:
        """Returns what a layer's heads read in the unedited pass, as a single variant."""

    @abstractmethod
    def default_answers(self) -> list[Tokens]:
        """Returns what it says of each picture, with a runner-up for the second if both agree."""

    @abstractmethod
    def scores(self, answers: Sequence[Tokens], patches: Sequence[HeadPatch]) -> Tensor:
        """Returns each answer's log-probability, as (P, V, answer)."""

    @abstractmethod
    def reply(
        self, answers: Sequence[Tokens], patches: Sequence[HeadPatch]
    ) -> tuple[Tensor, list[Tokens], list[Reading]]:
        """Runs a single variant.

        Returns the scores as (P, answer), what it says of each picture, and every layer's reading
        before that layer's own patches.
        """


class Answerer(ABC):
    """A loaded model. Its methods raise `CritperiodError` for a text that it cannot read."""

    layers: range
    heads: range

    def __init__(self, source: ModelFiles, device: str) -> None:
        self.source, self.device = source, device

    @abstractmethod
    def question_tokens(self, text: str, limit: float) -> Tokens:
        """Returns a question's tokens, and refuses one of more than `limit`."""

    @abstractmethod
    def answer_tokens(self, text: str) -> Tokens:
        """Returns the tokens whose probability is an answer's score."""

    @abstractmethod
    def decode(self, tokens: Tokens) -> str:
        """Returns the text of some tokens."""

    @abstractmethod
    def output_map(self, layer: int) -> OutputMap:
        """Returns the map that follows a layer's heads."""

    @abstractmethod
    def prepare(
        self, pictures: Sequence[Image.Image], questions: Sequence[Tokens]
    ) -> Sequence[PreparedQuestion]:
        """Runs each question's unedited pass on two pictures, whose keys and values they share.

        The latest pictures are not encoded again.
        """

    @abstractmethod
    def yes_less_no(self, image: Image.Image, questions: Mapping[int, str]) -> ResultBatches:
        """Yields, for each question, the score of the answer yes less that of no."""


_IN_USE = WeakValueDictionary[tuple[ModelFiles, str], Answerer]()  # by source and device


def load_answerer(source: ModelFiles, device: str) -> Answerer:
    """Loads a model by its architecture. Labs and scorers share it.

    The latest is kept, and an earlier one for as long as something uses it.
    """
    with _LOADING:
        return _load(source, device)


@lru_cache(maxsize=1)
def _load(source: ModelFiles, device: str) -> Answerer:
    answerer = _IN_USE.get((source, device))
    if answerer is None:
        row = check_answerer(source.name, source.folder)
        answerer = _IN_USE[source, device] = resolve_name(row.answerer)(source, device)
    return answerer
