"""BLIP for visual questions, run layer by layer on its own weights, so that edits are arguments.

It is built like our model: the question reads the picture only through cross-attention. A decoder
then reads the question's states, and never the picture. Nothing here changes the weights or keeps
anything of an edit, so threads can share one model.

Axes: P pictures, V variants of an edit or a question, T tokens, H heads, D width, N patches.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from math import inf
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import linear, scaled_dot_product_attention
from transformers import BlipForQuestionAnswering

from critperiod.model.device import exact_convolutions
from critperiod.model.reading import HeadPatch, Reading, patch_heads
from critperiod.pretrained.answerer import Answerer, OutputMap, PreparedQuestion, Tokens
from critperiod.pretrained.cache import ResultBatches
from critperiod.pretrained.linear import use_onednn
from critperiod.pretrained.loading import Loader, equally_long
from critperiod.pretrained.sources import ModelFiles
from critperiod.pretrained.texts import MAX_ANSWER, check_text, known_tokens, plain_answer

KEPT_BYTES = 350_000_000  # of pictures' keys and values: 8 pictures of blip-vqa-base

PixelBytes = bytes  # the numbers that the model is given; they also name what is kept of it
KeysAndValues = tuple[Tensor, Tensor]  # of one picture in one layer, each (H, 1 + N, D / H)


class LayerState(NamedTuple):
    """A layer just before its cross-attention's output. A pass can go on from here."""

    layer: int
    residual: Tensor  # (P, V, T, D), the question's states
    attention: Tensor  # (P, V, T, H, 1 + N); the first is a summary of the whole picture


class Blip(Answerer):
    """A `BlipForQuestionAnswering` of transformers, with passes of our own over its weights."""

    def __init__(self, source: ModelFiles, device: str) -> None:
        super().__init__(source, device)
        self._loader = loader = Loader(source, "a BLIP model that answers questions")
        self._model = loader.model(BlipForQuestionAnswering, device)
        self._model.requires_grad_(False)
        use_onednn(self._model, device)
        self._tokenizer, self._processor = loader.tokenizer(), loader.image_processor()
        self._layers = self._model.text_encoder.encoder.layer
        text, vision = self._model.config.text_config, self._model.config.vision_config
        self.layers, self.heads = range(text.num_hidden_layers), range(text.num_attention_heads)
        self.size: int = vision.image_size
        self.grid: int = vision.image_size // vision.patch_size
        self._positions: int = text.max_position_embeddings
        self._start, self._end = text.bos_token_id, text.sep_token_id
        picture_bytes = 2 * len(self.layers) * (1 + self.grid**2) * text.hidden_size * 4
        self._keys_and_values = lru_cache(max(2, KEPT_BYTES // picture_bytes))(self._encode)

    def pixels(self, image: Image.Image) -> PixelBytes:
        """Returns the model's input for the whole image, stretched to its square."""
        with self._loader.explaining_errors():
            # The processor would do the same, but only after several copies at full size.
            square = image.resize((self.size, self.size), self._processor.resample)
            pixels = self._processor(images=[square], return_tensors="pt")["pixel_values"]
            return bytes(pixels.float().reshape(3, self.size, self.size).numpy().tobytes())

    def question_tokens(self, text: str, limit: float = inf) -> Tokens:
        """Returns the question's tokens, between a start and an end mark."""
        words = self._tokenize("the question", text, min(limit, self._positions - 2))
        return self._tokenizer.cls_token_id, *words, self._tokenizer.sep_token_id

    def answer_tokens(self, text: str) -> Tokens:
        check_text("the answer", text)
        return self._tokenize("the answer", plain_answer(text), MAX_ANSWER)

    def token_names(self, tokens: Tokens) -> list[str]:
        return list(self._tokenizer.convert_ids_to_tokens(list(tokens)))

    def decode(self, tokens: Tokens) -> str:
        return str(self._tokenizer.decode(list(tokens)))

    def output_map(self, layer: int) -> OutputMap:
        dense = self._layers[layer].crossattention.output.dense
        return OutputMap(dense.weight, dense.bias)

    def prepare(
        self, pictures: Sequence[Image.Image], questions: Sequence[Tokens]
    ) -> list["BlipQuestion"]:
        pixels = [self.pixels(picture) for picture in pictures]
        return [BlipQuestion(self, pixels, question) for question in questions]

    def forward(
        self,
        pictures: Sequence[PixelBytes],
        questions: Sequence[Tokens],
        patches: Sequence[HeadPatch] = (),
        resume: LayerState | None = None,
        trace: list[LayerState] | None = None,
    ) -> Tensor:
        """Returns the last states of equally long questions, as (P, V, T, D).

        The pass starts at `resume`, if that is given. `trace` gets the state of each layer it runs.
        """
        encoded = [self._keys_and_values(picture) for picture in pictures]
        states = self._model.text_encoder.embeddings(torch.tensor(questions, device=self.device))
        first = resume.layer if resume else 0
        for number in self.layers[first:]:
            if resume and number == first:
                state = resume
            else:
                states = states.expand(len(pictures), -1, -1, -1)
                state = self._attend(number, states, [by_layer[number] for by_layer in encoded])
            if trace is not None:
                trace.append(state)
            layer = self._layers[number]
            layer_patches = [patch for patch in patches if patch.layer == number]
            output = self._cross_attention_output(
                number, self.reading(pictures, state), layer_patches
            )
            states = layer.crossattention.output.LayerNorm(state.residual + output)
            states = layer.feed_forward_chunk(states)
        return torch.as_tensor(states)

    def reading(self, pictures: Sequence[PixelBytes], state: LayerState) -> Reading:
        """Returns a layer's attention, with the pictures' values."""
        encoded = (self._keys_and_values(picture)[state.layer] for picture in pictures)
        return Reading(state.attention, [values for _, values in encoded])

    def scores(self, states: Tensor, answers: Sequence[Tokens]) -> Tensor:
        """Returns each answer's log-probability, without the end mark, as (P, V, answer)."""
        rows = states.flatten(0, 1)
        # Answers that differ only in their last token, as two single words do, share a pass.
        log_probs = {
            prefix: self._next_token_log_probs(rows, [prefix] * len(rows))
            for prefix in {answer[:-1] for answer in answers}
        }
        sums = [_log_probability(log_probs[answer[:-1]], answer) for answer in answers]
        return torch.stack(sums, 1).view(*states.shape[:2], -1)

    def say(self, states: Tensor, not_first: Iterable[int] = ()) -> list[Tokens]:
        """Returns an answer for each row of (rows, T, D), taking the likeliest token each time.

        An answer has at least one token, and does not begin with one of `not_first`.
        """
        answers: list[Tokens] = [()] * len(states)
        unfinished = list(range(len(states)))
        for position in range(MAX_ANSWER):
            prefixes = [answers[row] for row in unfinished]
            log_probs = self._next_token_log_probs(states[unfinished], prefixes)[:, -1]
            if position == 0:
                log_probs[:, [self._end, *not_first]] = -inf
            chosen = dict(zip(unfinished, log_probs.argmax(1).tolist(), strict=True))
            unfinished = [row for row in unfinished if chosen[row] != self._end]
            if not unfinished:
                break
            for row in unfinished:
                answers[row] += (chosen[row],)
        return answers

    def scores_and_speech(
        self, states: Tensor, answers: Sequence[Tokens]
    ) -> tuple[Tensor, list[Tokens]]:
        """Returns `scores` and `say` for (rows, T, D).

        A row that says one of the answers needs no second pass.
        """
        longest = max(map(len, answers))
        padded = [answer + (self._end,) * (longest - len(answer)) for answer in answers]
        log_probs = self._next_token_log_probs(
            states.repeat(len(answers), 1, 1), [a for a in padded for _ in states]
        )
        sums = []
        spoken: dict[int, Tokens] = {}
        for answer, answer_log_probs in zip(answers, log_probs.chunk(len(answers)), strict=True):
            sums.append(_log_probability(answer_log_probs, answer))
            likeliest = answer_log_probs[:, : len(answer) + 1].argmax(-1).tolist()
            for row, tokens in enumerate(likeliest):
                if tokens == [*answer, self._end]:
                    spoken[row] = answer
        if rest := [row for row in range(len(states)) if row not in spoken]:
            spoken |= zip(rest, self.say(states[rest]), strict=True)
        return torch.stack(sums, 1), [spoken[row] for row in range(len(states))]

    def yes_less_no(self, image: Image.Image, questions: Mapping[int, str]) -> ResultBatches:
        answers = [self.answer_tokens(word) for word in ("yes", "no")]
        tokens = {key: self.question_tokens(text) for key, text in questions.items()}
        picture = self.pixels(image)
        for batch in equally_long(tokens):
            scores = self.scores(self.forward([picture], [tokens[key] for key in batch]), answers)[
                0
            ]
            yield batch, (scores[:, :1] - scores[:, 1:]).cpu().numpy()

    def _tokenize(self, what: str, text: str, limit: float) -> Tokens:
        """Returns 1 to `limit` known tokens. `what` names the text in an error."""
        name = self.source.name
        return known_tokens(self._tokenizer, name, what, text, limit, split_special_tokens=True)

    def _encode(self, picture: PixelBytes) -> list[KeysAndValues]:
        """Returns the picture's keys and values for each layer's cross-attention."""
        states = self._vision_tower(picture)

        def by_head(project: Any) -> Tensor:
            heads: Tensor = project(states).unflatten(1, (len(self.heads), -1))
            return heads.transpose(0, 1).contiguous()

        readers = [layer.crossattention.self for layer in self._layers]
        return [(by_head(reader.key), by_head(reader.value)) for reader in readers]

    def _vision_tower(self, picture: PixelBytes) -> Tensor:
        """Runs the vision tower, with PyTorch's fused attention, which is faster."""
        tower, pixels = self._model.vision_model, np.frombuffer(picture, np.float32)
        with exact_convolutions():
            states = tower.embeddings(
                torch.tensor(pixels, device=self.device).view(1, 3, self.size, -1)
            )
        for layer in tower.encoder.layers:
            heads = layer.self_attn
            mixed = heads.qkv(layer.layer_norm1(states)).unflatten(-1, (3, heads.num_heads, -1))
            read = scaled_dot_product_attention(*mixed.permute(2, 0, 3, 1, 4))
            states = states + heads.projection(read.transpose(1, 2).flatten(2))
            states = states + layer.mlp(layer.layer_norm2(states))
        return torch.as_tensor(tower.post_layernorm(states)[0])

    def _attend(self, number: int, states: Tensor, encoded: Sequence[KeysAndValues]) -> LayerState:
        """Runs a layer's self-attention, and finds where its heads look in the pictures."""
        layer = self._layers[number]
        states = layer.attention(states.flatten(0, 1))[0].view(states.shape)
        queries = layer.crossattention.self.query(states).unflatten(-1, (len(self.heads), -1))
        # All variants of a picture ask its keys together, as (P, H, V · T, D / H).
        scaled = queries.flatten(1, 2).transpose(1, 2) * queries.shape[-1] ** -0.5
        weights = torch.stack([q @ keys.mT for q, (keys, _) in zip(scaled, encoded, strict=True)])
        attention = weights.softmax(-1).transpose(1, 2).unflatten(1, states.shape[1:3])
        return LayerState(number, states, attention)

    def _cross_attention_output(
        self, layer: int, reading: Reading, patches: Sequence[HeadPatch]
    ) -> Tensor:
        """Returns the sum of the patched heads' outputs, without computing each one apart."""
        dense = self._layers[layer].crossattention.output.dense
        values, bias, added = patch_heads(reading, patches)
        output: Tensor = linear(values.flatten(-2), dense.weight) + dense.bias * bias.mean(-2)
        return output if added is None else output + added.sum(-2)

    def _next_token_log_probs(self, question: Tensor, prefixes: Sequence[Tokens]) -> Tensor:
        """Runs the decoder on the start mark and a prefix, giving (rows, token, vocabulary)."""
        decoder = self._model.text_decoder
        tokens = torch.tensor([(self._start, *each) for each in prefixes], device=self.device)
        states = decoder.bert.embeddings(tokens)
        causal_mask = states.new_full((tokens.shape[1],) * 2, -inf).triu(1)
        for layer in decoder.bert.encoder.layer:
            states = layer.attention(states, attention_mask=causal_mask)[0]
            read = self._attend_to_question(layer.crossattention.self, states, question)
            states = layer.feed_forward_chunk(layer.crossattention.output(read, states))
        return torch.as_tensor(decoder.cls(states).log_softmax(-1))

    def _attend_to_question(self, attention: Any, states: Tensor, question: Tensor) -> Tensor:
        """Runs the decoder's cross-attention, up to its output projection.

        An answer is shorter than its question, so the weights of the keys and values are applied
        on the answer's side. The keys' bias adds the same to each of a query's scores, and the
        softmax drops it.
        """
        split = len(self.heads), -1
        keys, values = (
            part.weight.unflatten(0, split) for part in (attention.key, attention.value)
        )
        queries = attention.query(states).unflatten(-1, split) * keys.shape[1] ** -0.5
        projected = torch.einsum("rahe,hed->rahd", queries, keys)
        weights = torch.einsum("rahd,rtd->raht", projected, question).softmax(-1)
        mixed = torch.einsum("raht,rtd->rahd", weights, question)
        read = torch.einsum("rahd,hed->rahe", mixed, values).flatten(2)
        return torch.as_tensor(read + attention.value.bias)


class BlipQuestion(PreparedQuestion):
    """Keeps each layer's unedited state, so that an edited pass starts at the first edit."""

    def __init__(self, model: Blip, pictures: Sequence[PixelBytes], question: Tokens) -> None:
        self._model, self._pictures, self._question = model, pictures, question
        self._unedited_layers: list[LayerState] = []
        self._unedited = model.forward(self._pictures, [question], trace=self._unedited_layers)
        self.token_names = model.token_names(question)
        self.grid = model.grid, model.grid

    def kept(self) -> list[Tensor]:
        layers = self._unedited_layers
        return [part for layer in layers for part in (layer.residual, layer.attention)]

    def reading(self, layer: int) -> Reading:
        return self._model.reading(self._pictures, self._unedited_layers[layer])

    def default_answers(self) -> list[Tokens]:
        first, second = self._model.say(self._unedited[:, 0])
        if second == first:
            (second,) = self._model.say(self._unedited[1], not_first=first[:1])
        return [first, second]

    def scores(self, answers: Sequence[Tokens], patches: Sequence[HeadPatch]) -> Tensor:
        return self._model.scores(self._forward(patches), answers)

    def reply(
        self, answers: Sequence[Tokens], patches: Sequence[HeadPatch]
    ) -> tuple[Tensor, list[Tokens], list[Reading]]:
        model = self._model
        layers: list[LayerState] = []
        scores, spoken = model.scores_and_speech(self._forward(patches, layers)[:, 0], answers)
        return scores, spoken, [model.reading(self._pictures, state) for state in layers]

    def _forward(
        self, patches: Sequence[HeadPatch], trace: list[LayerState] | None = None
    ) -> Tensor:
        """Returns the question's last states. `trace` also gets the layers that were skipped."""
        first = min((patch.layer for patch in patches), default=self._model.layers[-1])
        if trace is not None:
            trace.extend(self._unedited_layers[:first])
        resume = self._unedited_layers[first]
        return self._model.forward(self._pictures, [self._question], patches, resume, trace)


def _log_probability(log_probs: Tensor, answer: Tokens) -> Tensor:
    """Sums the log-probabilities of the answer's tokens, for each row."""
    return log_probs[:, range(len(answer)), answer].sum(1)
