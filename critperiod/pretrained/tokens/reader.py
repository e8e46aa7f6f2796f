"""The `Answerer` for every model that reads a picture as tokens.

A head's output at a token is a sum over the tokens before it. The terms of the picture's places are
what cross-attention is in other models, and only those are edited. An answer's probability is the
sum over its spellings, since one model says " Red" where another says "red".

Axes are those of `attention.py`.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from math import inf, prod

import torch
from PIL import Image
from torch import Tensor
from transformers import AutoModelForImageTextToText

from critperiod.model.device import exact_convolutions
from critperiod.model.reading import HeadPatch, Reading
from critperiod.pretrained.answerer import Answerer, OutputMap, PreparedQuestion, Tokens
from critperiod.pretrained.cache import ResultBatches
from critperiod.pretrained.linear import use_onednn
from critperiod.pretrained.loading import Loader, equally_long
from critperiod.pretrained.sources import ModelFiles
from critperiod.pretrained.texts import MAX_ANSWER
from critperiod.pretrained.tokens import attention
from critperiod.pretrained.tokens.attention import KeysAndValues, PictureAttention, WithAddition
from critperiod.pretrained.tokens.chat import Chat
from critperiod.pretrained.tokens.families import FAMILIES, Grid
from critperiod.pretrained.tokens.passes import Seen, TextPass

KEPT_BYTES = 350_000_000  # of pictures' pixels, keys and values: 55 pictures of SmolVLM-256M
MAX_CAPTION = 512  # tokens of a question that scores a caption

Spellings = Sequence[Sequence[Tokens]]  # of each answer


class TokenReader(Answerer):
    """A SmolVLM, LLaVA or Qwen-VL of transformers, run with our attention in its language model."""

    def __init__(self, source: ModelFiles, device: str) -> None:
        super().__init__(source, device)
        self._loader = loader = Loader(source, "a model that reads a picture as tokens")
        kernels = {"": "sdpa", "vision_config": "sdpa", "text_config": attention.NAME}
        self._model = model = loader.model(AutoModelForImageTextToText, device, kernels)
        model.requires_grad_(False)
        use_onednn(model, device)
        self._layers = model.get_decoder().layers
        for layer in self._layers:
            layer.self_attn = WithAddition(layer.self_attn)
        self._family = FAMILIES[model.config.model_type](model, loader.image_processor())
        self.chat = Chat(loader, model.config.image_token_id, self._family.picture_frame)
        self.layers = range(len(self._layers))
        self.heads = range(model.config.text_config.num_attention_heads)
        self._seen = lru_cache(max(2, KEPT_BYTES // self._picture_bytes()))(self._see)

    def question_tokens(self, text: str, limit: float = MAX_CAPTION) -> Tokens:
        return self.chat.question_tokens(text, limit)

    def answer_tokens(self, text: str) -> Tokens:
        return self.chat.answer_tokens(text)

    def decode(self, tokens: Tokens) -> str:
        return self.chat.decode(tokens)

    def output_map(self, layer: int) -> OutputMap:
        return OutputMap(self._layers[layer].self_attn.attention.o_proj.weight, None)

    def prepare(
        self, pictures: Sequence[Image.Image], questions: Sequence[Tokens]
    ) -> list["TokenQuestion"]:
        grid, seen = self._look(pictures)
        return [
            TokenQuestion(self.chat, each, grid, self._pass(seen, [each])) for each in questions
        ]

    def yes_less_no(self, image: Image.Image, questions: Mapping[int, str]) -> ResultBatches:
        spellings = [self.chat.spellings(self.answer_tokens(word)) for word in ("yes", "no")]
        tokens = {key: self.question_tokens(text) for key, text in questions.items()}
        _, seen = self._look([image])
        for batch in equally_long(tokens):
            asked = self._pass(seen, [tokens[key] for key in batch], _beginnings(spellings))
            scores = _answer_scores(asked, spellings)[0]
            yield batch, (scores[:, :1] - scores[:, 1:]).cpu().numpy()

    def _pass(
        self, seen: Seen, questions: Sequence[Tokens], beginnings: Iterable[Tokens] = ()
    ) -> TextPass:
        return TextPass.over(self._model, self._family, seen, questions, beginnings)

    def _look(self, pictures: Sequence[Image.Image]) -> tuple[Grid, Seen]:
        """Returns the pictures' common grid, and what the model keeps of them."""
        each = []
        with self._loader.explaining_errors():
            grid = self._family.grid(pictures)
            for picture in pictures:
                pixels = self._family.pixels(picture, grid)
                each.append(self._seen(pixels.numpy().tobytes(), pixels.shape, grid))
        layers = [
            KeysAndValues(*map(torch.cat, zip(*memories, strict=True)))
            for memories in zip(*(seen.layers for seen in each), strict=True)
        ]
        return grid, each[0]._replace(layers=layers)

    def _see(self, pixels: bytes, shape: torch.Size, grid: Grid) -> Seen:
        """Runs the model's own pass up to a picture's last token."""
        opening = [*self.chat.opening, *[self.chat.picture_token] * prod(grid)]
        tokens = torch.tensor([opening], device=self.device)
        values = torch.frombuffer(bytearray(pixels), dtype=torch.float32).view(shape)
        layout, attend = self._family.layout(tokens, grid), PictureAttention()
        with exact_convolutions():
            self._model.model(
                input_ids=tokens,
                pixel_values=values.to(self.device),
                use_cache=False,
                attend=attend,
                **layout,
            )
        return Seen(attend.layers, prod(grid), int(layout["position_ids"].max()) + 1)

    def _picture_bytes(self) -> int:
        """Returns about how much is kept of a picture."""
        square = Image.new("RGB", (64, 64))
        with self._loader.explaining_errors():
            grid = self._family.grid([square])
            pixels = self._family.pixels(square, grid)
        width = sum(layer.self_attn.attention.k_proj.out_features for layer in self._layers)
        return int(4 * (pixels.numel() + 2 * width * prod(grid)))


class TokenQuestion(PreparedQuestion):
    """Keeps the unedited pass, so that an edited one starts at the first edit."""

    def __init__(self, chat: Chat, question: Tokens, grid: Grid, unedited: TextPass) -> None:
        self._chat, self._unedited = chat, unedited
        self.token_names, self.grid = chat.token_names(question), grid
        self._for_scores: dict[tuple[Tokens, ...], tuple[Spellings, TextPass]] = {}
        self._for_speech: dict[tuple[Tokens, ...], TextPass] = {}

    def kept(self) -> list[Tensor]:
        passes = [self._unedited, *(scoring for _, scoring in self._for_scores.values())]
        return [tensor for each in passes for tensor in each.kept()]

    def reading(self, layer: int) -> Reading:
        return self._unedited.reading(layer)

    def default_answers(self) -> list[Tokens]:
        first, second = self._spoken
        if self._chat.decode(first) == self._chat.decode(second):
            spellings = [*self._chat.spellings(first, ""), *self._chat.spellings(first, " ")]
            taken = set(map(self._first_word_piece, [first, second, *spellings]))
            _, second = self._say(self._unedited, taken)
        return [first, second]

    def scores(self, answers: Sequence[Tokens], patches: Sequence[HeadPatch]) -> Tensor:
        spellings, unedited = self._scoring(tuple(answers))
        return _answer_scores(unedited.edited(patches), spellings)

    def reply(
        self, answers: Sequence[Tokens], patches: Sequence[HeadPatch]
    ) -> tuple[Tensor, list[Tokens], list[Reading]]:
        spellings, _ = self._scoring(tuple(answers))
        edited = self._speaking(tuple(answers)).edited(patches)
        readings = [edited.reading(layer) for layer in range(len(edited.layers))]
        return _answer_scores(edited, spellings)[:, 0], self._say(edited), readings

    @cached_property
    def _spoken(self) -> list[Tokens]:
        """What the unedited model says of each picture."""
        return self._say(self._unedited)

    def _scoring(self, answers: tuple[Tokens, ...]) -> tuple[Spellings, TextPass]:
        """Returns the answers' spellings, and the unedited pass that can score them."""
        if answers not in self._for_scores:
            spellings = [self._chat.spellings(each, spoken=self._spoken) for each in answers]
            self._for_scores[answers] = spellings, self._unedited.continued(_beginnings(spellings))
        return self._for_scores[answers]

    def _speaking(self, answers: tuple[Tokens, ...]) -> TextPass:
        """Returns the unedited pass that also holds each answer as the model would write it.

        An edited model that says one of the answers then needs no further pass to end it.
        """
        if answers not in self._for_speech:
            spellings, scoring = self._scoring(answers)
            best = [
                each[int(scores.logsumexp((0, 1)).argmax())]
                for each, scores in zip(
                    spellings, _spelling_scores(scoring, spellings), strict=True
                )
            ]
            self._for_speech[answers] = scoring.continued(map(self._chat.full_stop, best))
        return self._for_speech[answers]

    def _say(self, text: TextPass, taken: Iterable[Tokens] = ()) -> list[Tokens]:
        """Returns an answer for each picture, taking the likeliest token each time.

        An answer does not end while it is blank, and does not begin with one of `taken`.
        """
        answers: list[Tokens] = [()] * len(text.outputs)
        unfinished = list(range(len(answers)))
        choices: dict[Tokens, list[int]] = {}  # each picture's token after a beginning
        for _ in range(MAX_ANSWER):
            if any(answers[picture] not in choices for picture in unfinished):
                text = text.continued(answers[picture] for picture in unfinished)
                new = [each for each in ((), *text.beginnings) if each not in choices]
                log_probs = text.next_log_probs(new)[:, 0].unbind(1)
                for beginning, following in zip(new, log_probs, strict=True):
                    barred = [each[-1] for each in taken if each[:-1] == beginning]
                    barred += [] if self._chat.decode(beginning) else self._chat.marks
                    following[:, barred] = -inf
                    choices[beginning] = following.argmax(1).tolist()
            chosen = {picture: choices[answers[picture]][picture] for picture in unfinished}
            unfinished = [each for each in unfinished if chosen[each] not in self._chat.marks]
            for picture in unfinished:
                answers[picture] += (chosen[picture],)
        return answers

    def _first_word_piece(self, answer: Tokens) -> Tokens:
        """Returns an answer up to its first token that is more than space."""
        beginnings = (answer[: n + 1] for n in range(len(answer)))
        return next(filter(self._chat.decode, beginnings), answer)


def _beginnings(spellings: Spellings) -> list[Tokens]:
    """Returns all that a model has said when it comes to one of the spellings' tokens."""
    return sorted({each[:n] for answer in spellings for each in answer for n in range(len(each))})


def _spelling_scores(text: TextPass, spellings: Spellings) -> list[Tensor]:
    """Returns the log-probabilities of each answer's spellings, as (P, V, spelling)."""
    beginnings = _beginnings(spellings)
    log_probs = text.next_log_probs(beginnings)

    def score(spelling: Tokens) -> Tensor:
        rows = [beginnings.index(spelling[:n]) for n in range(len(spelling))]
        return log_probs[:, :, rows, list(spelling)].sum(-1)

    return [torch.stack(list(map(score, answer)), -1) for answer in spellings]


def _answer_scores(text: TextPass, spellings: Spellings) -> Tensor:
    """Returns each answer's log-probability, in any of its spellings, as (P, V, answer)."""
    return torch.stack([each.logsumexp(-1) for each in _spelling_scores(text, spellings)], -1)
