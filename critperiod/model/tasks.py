"""Tasks: what a model reads for a caption, and how its outputs become a score and a loss.

A *prompt* is the five slots that the backbone reads. Where a caption takes several, they lie side
by side on the word axis, slot by slot, and do not see each other.

Axes: R runs, B images, C captions per image, T positions, D width, V words that can be said.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from critperiod.spec.model import ModelSpec
from critperiod.spec.task import Task
from critperiod.spec.vocabulary import (
    ASKED,
    CAPTION_INPUTS,
    CAPTION_LENGTH,
    QUESTION_INPUTS,
    RELATIONS,
    START,
)
from critperiod.world.language import DIRECT, FORMS, Implied, implied

SILENT = -1  # the target of a position at which nothing is to be said


class TaskHead(ABC):
    """What a task adds to the backbone: its prompts, its last layer, its scores and its loss."""

    word_at: Sequence[int] = range(CAPTION_LENGTH)  # the caption's word that each position serves
    position_of: Sequence[int] = range(CAPTION_LENGTH)  # where each word is judged

    @abstractmethod
    def scoring_prompts(self, captions: Tensor) -> tuple[Tensor, Tensor]:
        """Turns captions (R, B, C, 5) into the prompts and targets (R, B, C, T) that score them."""

    @abstractmethod
    def training_prompts(self, captions: Tensor) -> tuple[Tensor, Tensor]:
        """Returns prompts and targets to train on. Each image has its caption, then a foil."""

    @abstractmethod
    def head(self, states: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """Applies the task's linear map to the backbone's states (R, D, T, C, B)."""

    @abstractmethod
    def scores(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Returns each caption's score, as (R, B, C)."""

    @abstractmethod
    def losses(self, scores: Tensor) -> Tensor:
        """Turns the scores of training prompts into each image's loss, as (R, B)."""


class Matching(TaskHead):
    """Give a caption a higher score than its foil."""

    def scoring_prompts(self, captions: Tensor) -> tuple[Tensor, Tensor]:
        return captions, captions

    training_prompts = scoring_prompts

    def head(self, states: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        # A product and a sum treat every row alike, so equal inputs tie exactly.
        return ((states.mean(2) * weight.mT.unsqueeze(3)).sum(1) + bias).mT

    def scores(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return outputs

    def losses(self, scores: Tensor) -> Tensor:
        caption, foil = scores.unbind(2)
        return functional.softplus(foil - caption)


class _Talking(TaskHead):
    """A task that gives words. A caption's score is the log-likelihood of the words it implies."""

    def head(self, states: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """Returns the log-probability of each word, as (R, V, T, C, B)."""
        logits = torch.bmm(weight, states.flatten(2)) + bias
        return torch.unflatten(logits.mT.log_softmax(2).mT, 2, states.shape[2:])

    def scores(self, outputs: Tensor, targets: Tensor) -> Tensor:
        words = torch.arange(outputs.shape[1], device=outputs.device)[:, None, None, None]
        wanted = targets.permute(0, 3, 2, 1).unsqueeze(1) == words
        return (outputs * wanted).sum(1).sum(1).mT


class Captioning(_Talking):
    """Say each word of the caption, given the image and the words before it."""

    def scoring_prompts(self, captions: Tensor) -> tuple[Tensor, Tensor]:
        start = torch.full_like(captions[..., :1], CAPTION_INPUTS.index(START))
        return torch.cat([start, captions[..., :-1]], -1), captions

    def training_prompts(self, captions: Tensor) -> tuple[Tensor, Tensor]:
        return self.scoring_prompts(captions[:, :, :1])

    def losses(self, scores: Tensor) -> Tensor:
        return -scores[:, :, 0] / CAPTION_LENGTH


class Answering(_Talking):
    """Answer a question. A caption implies an answer to five, one for each of its words."""

    word_at = [*range(CAPTION_LENGTH)] * CAPTION_LENGTH
    position_of = [
        FORMS[each.kind].index(ASKED) * CAPTION_LENGTH + word
        for word, each in enumerate(DIRECT[:CAPTION_LENGTH])
    ]

    def __init__(self, objects: int) -> None:
        self.questions = implied(objects)

    def scoring_prompts(self, captions: Tensor) -> tuple[Tensor, Tensor]:
        prompts, targets = implied_questions(captions, DIRECT[:CAPTION_LENGTH])
        return prompts.flatten(3), targets.flatten(3)

    def training_prompts(self, captions: Tensor) -> tuple[Tensor, Tensor]:
        """Asks one question of each image. The images of a batch take the questions in turn."""
        images = torch.arange(captions.shape[1], device=captions.device)
        questions = torch.arange(len(self.questions), device=captions.device)
        chosen = images[:, None, None, None] % len(self.questions) == questions
        prompts, targets = implied_questions(captions[:, :, :1], self.questions)
        return (prompts * chosen).sum(4), (targets * chosen).sum(4)

    def losses(self, scores: Tensor) -> Tensor:
        return -scores[:, :, 0]


def implied_questions(captions: Tensor, questions: Sequence[Implied]) -> tuple[Tensor, Tensor]:
    """Turns captions (..., word) into questions: prompts and targets (..., slot, question)."""
    words = captions.unbind(-1)
    prompts, targets = [], []
    for kind, named, slot_of_answer, opposite in questions:
        answer = words[slot_of_answer]
        if opposite:
            answer = answer + len(RELATIONS)  # the opposites follow the relations
        slots = [
            words[named[slot]]
            if isinstance(slot, int)
            else torch.full_like(answer, QUESTION_INPUTS.index(slot))
            for slot in FORMS[kind]
        ]
        prompts.append(torch.stack(slots, -1))
        asked = prompts[-1] == QUESTION_INPUTS.index(ASKED)
        targets.append(torch.where(asked, answer.unsqueeze(-1), SILENT))
    return torch.stack(prompts, -1), torch.stack(targets, -1)


def task_head(spec: ModelSpec) -> TaskHead:
    """Returns the head of a model's task."""
    heads = {
        Task.match: Matching(),
        Task.caption: Captioning(),
        Task.answer: Answering(spec.objects),
    }
    return heads[spec.task]
