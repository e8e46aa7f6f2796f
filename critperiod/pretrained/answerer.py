"""What labs and scorers need of a pretrained model that answers questions about pictures.

Each architecture implements these two classes in a module of its own. An edit acts on what a
layer's heads read from the picture; how they read it, and what a pass can reuse, is the
architecture's affair. Edits are arguments and no weight ever changes, so threads can share a model.

Axes: P pictures, V variants of an edit, T tokens of the question, H heads, D width.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np
from PIL import Image
from torch import Tensor

from critperiod.pretrained.architectures import ARCHITECTURES
from critperiod.pretrained.cache import ResultBatches
from critperiod.pretrained.sources import ModelFiles, check_answerer
from critperiod.pretrained.weights import architecture

Tokens = tuple[int, ...]

_LOADING = threading.Lock()  # or visitors arriving at once would each load a copy


class HeadPatch(NamedTuple):
    """Replaces the outputs of a layer's heads by (1 − strength) · output + strength · source."""

    layer: int
    strength: Tensor  # (V, T, H)
    source: Tensor | None  # (P, T, H, D); None stands for zeros


class Reply(NamedTuple):
    """What a pretrained model makes of both pictures in one pass.

    Attributes:
        scores: Each answer's log-probability, as (picture, answer).
        said: What the model says of each picture.
        attention: Where the question looks, as (picture, layer, token, head, row, column). It sums
            to less than 1, because the rest lies on a summary of the whole picture.
    """

    scores: np.ndarray
    said: list[str]
    attention: np.ndarray


class LayerTrace(NamedTuple):
    """What one layer's heads did in a pass, before that layer's own patches."""

    head_outputs: Tensor  # (P, V, T, H, D)
    attention: Tensor  # (P, V, T, H, all that a head can look at)


class PreparedQuestion(ABC):
    """One question about two pictures, with whatever an edited pass can reuse of the plain one.

    A layer's patches apply in the order given. Without patches there is one variant.
    """

    token_names: list[str]  # of the T tokens
    value_lengths: np.ndarray  # (P, layer, H, place): how much a head would read from each place

    @abstractmethod
    def head_outputs(self, layer: int) -> Tensor:
        """Returns each head's unedited share of the layer's output, as (P, T, H, D)."""

    @abstractmethod
    def default_answers(self) -> list[Tokens]:
        """Returns what it says of each picture, with a runner-up for the second if both agree."""

    @abstractmethod
    def scores(self, answers: Sequence[Tokens], patches: Sequence[HeadPatch]) -> np.ndarray:
        """Returns each answer's log-probability, as (V, P, answer)."""

    @abstractmethod
    def trace(
        self, answers: Sequence[Tokens], patches: Sequence[HeadPatch]
    ) -> tuple[np.ndarray, list[LayerTrace]]:
        """Returns `scores`, and what each layer did."""

    @abstractmethod
    def reply(self, answers: Sequence[Tokens], patches: Sequence[HeadPatch]) -> Reply:
        """Returns the scores, the speech and the attention of a single variant."""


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
    def prepare(self, pictures: Sequence[Image.Image], question: Tokens) -> PreparedQuestion:
        """Runs the unedited pass on two pictures."""

    @abstractmethod
    def yes_less_no(self, image: Image.Image, questions: Mapping[int, str]) -> ResultBatches:
        """Yields, for each question, the score of the answer yes less that of no."""


def load_answerer(source: ModelFiles, device: str) -> Answerer:
    """Loads a model by its architecture. Labs and scorers share it; only the latest is kept."""
    with _LOADING:
        return _load(source, device)


@lru_cache(maxsize=1)
def _load(source: ModelFiles, device: str) -> Answerer:
    check_answerer(source.name, source.folder)
    row = ARCHITECTURES[architecture(source.name, source.folder)]
    answerer: Answerer = resolve_name(row.answerer)(source, device)
    return answerer
