"""BLIP for visual questions, run layer by layer on its own weights, so that edits are arguments.

It is built like our model: the question reads the picture only through cross-attention. A decoder
then reads the question's states, and never the picture. Nothing here changes the weights or keeps
anything of an edit, so threads can share one model.

Axes: P pictures, V variants of an edit or a question, T tokens, H heads, D width, N patches.
"""

import threading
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

from critperiod.errors import CritperiodError
from critperiod.model.device import exact_convolutions
from critperiod.pretrained.cache import ResultBatches
from critperiod.pretrained.loading import Loader, equally_long
from critperiod.pretrained.sources import ModelFiles, check_answerer

KEPT_BYTES = 350_000_000  # of pictures' keys and values: 8 pictures of blip-vqa-base
MAX_ANSWER = 10  # tokens

PixelBytes = bytes  # the numbers that the model is given; they also name what is kept of it
Tokens = tuple[int, ...]

_LOADING = threading.Lock()  # or visitors arriving at once would each load a copy


class Patch(NamedTuple):
    """Replaces heads' contributions by (1 − strength) · own + strength · source."""

    layer: int
    strength: Tensor  # (V, T, H)
    source: Tensor | None  # (P, T, H, D); None stands for zeros


class Pause(NamedTuple):
    """A layer just before its cross-attention's output. A pass can go on from here."""

    layer: int
    states: Tensor  # (P, V, T, D)
    read: Tensor  # (P, V, T, H, D / H), what the heads have read from the picture
    attention: Tensor  # (P, V, T, H, 1 + N); the first is a summary of the whole picture


class Blip:
    def __init__(self, source: ModelFiles, device: str) -> None:
        check_answerer(source.name, source.folder)
        self.source, self.device = source, device
        self._loader = loader = Loader(source, "a BLIP model that answers questions")
        self._model = loader.model(BlipForQuestionAnswering, device)
        self._model.requires_grad_(False)
        self._tokenizer, self._processor = loader.tokenizer(), loader.image_processor()
        self._layers = self._model.text_encoder.encoder.layer
        text, vision = self._model.config.text_config, self._model.config.vision_config
        self.layers, self.heads = range(text.num_hidden_layers), range(text.num_attention_heads)
        self.size: int = vision.image_size
        self.grid: int = vision.image_size // vision.patch_size
        self._positions: int = text.max_position_embeddings
        self._start, self._end = text.bos_token_id, text.sep_token_id
        each = 2 * len(self.layers) * (1 + self.grid**2) * text.hidden_size * 4
        self._keys_and_values = lru_cache(max(2, KEPT_BYTES // each))(self._encode)

    def picture(self, image: Image.Image) -> PixelBytes:
        """The whole image, stretched to the model's square."""
        with self._loader.explained():
            # The processor would do the same, but only after several copies at full size.
            square = image.resize((self.size, self.size), self._processor.resample)
            pixels = self._processor(images=[square], return_tensors="pt")["pixel_values"]
            return bytes(pixels.float().reshape(3, self.size, self.size).numpy().tobytes())

    def question_tokens(self, text: str, most: float = inf) -> Tokens:
        """Between a start and an end mark."""
        words = self._tokens("the question", text, min(most, self._positions - 2))
        return self._tokenizer.cls_token_id, *words, self._tokenizer.sep_token_id

    def answer_tokens(self, text: str) -> Tokens:
        return self._tokens("the answer", text, MAX_ANSWER)

    def names(self, tokens: Tokens) -> list[str]:
        return list(self._tokenizer.convert_ids_to_tokens(list(tokens)))

    def text(self, tokens: Tokens) -> str:
        return str(self._tokenizer.decode(list(tokens)))

    def read(
        self,
        pictures: Sequence[PixelBytes],
        questions: Sequence[Tokens],
        patches: Sequence[Patch] = (),
        resume: Pause | None = None,
        trace: list[Pause] | None = None,
    ) -> Tensor:
        """The last states of equally long questions, as (P, V, T, D). `trace` gets each pause."""
        seen = [self._keys_and_values(picture) for picture in pictures]
        states = self._model.text_encoder.embeddings(torch.tensor(questions, device=self.device))
        for number in self.layers[resume.layer if resume else 0 :]:
            if resume and number == resume.layer:
                pause = resume
            else:
                states = states.expand(len(pictures), -1, -1, -1)
                pause = self._look(number, states, [each[number] for each in seen])
            if trace is not None:
                trace.append(pause)
            layer = self._layers[number]
            output = self._output(pause, [patch for patch in patches if patch.layer == number])
            states = layer.crossattention.output.LayerNorm(pause.states + output)
            states = layer.feed_forward_chunk(states)
        return torch.as_tensor(states)

    def value_lengths(self, picture: PixelBytes) -> Tensor:
        """How much each head would read from each patch, as (layer, H, N)."""
        seen = self._keys_and_values(picture)
        return torch.stack([values[:, 1:].norm(dim=-1) for _, values in seen])

    def contributions(self, pause: Pause) -> Tensor:
        """Each head's part of the output, with an equal share of the bias, as (P, V, T, H, D)."""
        dense = self._layers[pause.layer].crossattention.output.dense
        weight = dense.weight.unflatten(1, (len(self.heads), -1))
        shares = torch.einsum("pvthe,dhe->pvthd", pause.read, weight)
        return torch.as_tensor(shares + dense.bias / len(self.heads))

    def scores(self, states: Tensor, answers: Sequence[Tokens]) -> Tensor:
        """The log-probability of each answer's tokens, without the end mark, as (P, V, answer)."""
        rows = states.flatten(0, 1)
        # Answers that differ only in their last token, as two single words do, share a pass.
        begun = {answer[:-1] for answer in answers}
        chances = {start: self._next_tokens(rows, [start] * len(rows)) for start in begun}
        sums = [_summed(chances[answer[:-1]], answer) for answer in answers]
        return torch.stack(sums, 1).view(*states.shape[:2], -1)

    def say(self, states: Tensor, not_first: Iterable[int] = ()) -> list[Tokens]:
        """For each row of (rows, T, D), the likeliest token each time, and at least one."""
        said: list[Tokens] = [()] * len(states)
        speaking, barred = list(range(len(states))), [self._end, *not_first]
        for _ in range(MAX_ANSWER):
            chances = self._next_tokens(states[speaking], [said[row] for row in speaking])[:, -1]
            chances[:, barred], barred = -inf, []
            chosen = dict(zip(speaking, chances.argmax(1).tolist(), strict=True))
            if not (speaking := [row for row in speaking if chosen[row] != self._end]):
                break
            for row in speaking:
                said[row] += (chosen[row],)
        return said

    def scores_and_speech(
        self, states: Tensor, answers: Sequence[Tokens]
    ) -> tuple[Tensor, list[Tokens]]:
        """`scores` and `say` for (rows, T, D): in one pass, wherever it says one of the answers."""
        longest = max(map(len, answers))
        padded = [answer + (self._end,) * (longest - len(answer)) for answer in answers]
        chances = self._next_tokens(
            states.repeat(len(answers), 1, 1), [a for a in padded for _ in states]
        )
        sums, said = [], dict[int, Tokens]()
        for answer, its in zip(answers, chances.chunk(len(answers)), strict=True):
            sums.append(_summed(its, answer))
            likeliest = its[:, : len(answer) + 1].argmax(-1).tolist()
            said |= {row: answer for row, to in enumerate(likeliest) if to == [*answer, self._end]}
        if rest := [row for row in range(len(states)) if row not in said]:
            said |= zip(rest, self.say(states[rest]), strict=True)
        return torch.stack(sums, 1), [said[row] for row in range(len(states))]

    def yes_less_no(self, image: Image.Image, questions: Mapping[int, str]) -> ResultBatches:
        """For each question, the score of the answer yes less that of no."""
        answers = [self.answer_tokens(word) for word in ("yes", "no")]
        asked = {key: self.question_tokens(text) for key, text in questions.items()}
        picture = self.picture(image)
        for batch in equally_long(asked):
            scores = self.scores(self.read([picture], [asked[key] for key in batch]), answers)[0]
            yield batch, (scores[:, :1] - scores[:, 1:]).cpu().numpy()

    def _tokens(self, what: str, text: str, most: float) -> Tokens:
        if not isinstance(text, str) or text.encode(errors="replace").decode() != text:
            raise CritperiodError(f"{what} {text!a:.60} is not valid text")
        found = self._tokenizer(text, add_special_tokens=False, split_special_tokens=True)
        tokens, unknown = tuple(found["input_ids"]), self._tokenizer.unk_token_id
        if not 0 < (count := len(tokens)) <= most:
            raise CritperiodError(f"{what} {text[:60]!r} has {count:,} tokens, not 1 to {most}")
        if unknown in tokens:  # all that it does not know reads alike, so a score would mislead
            start, end = found.token_to_chars(tokens.index(unknown))
            raise CritperiodError(
                f"{self.source.name} has no tokens for {text[start:end][:30]!r} in {what} "
                f"{text[:60]!r}; put it in words that the model knows"
            )
        return tokens

    def _encode(self, picture: PixelBytes) -> list[tuple[Tensor, Tensor]]:
        """For each layer, the keys and the values, as (H, 1 + N, D / H)."""
        states = self._see(picture)

        def by_head(project: Any) -> Tensor:
            heads: Tensor = project(states).unflatten(1, (len(self.heads), -1))
            return heads.transpose(0, 1).contiguous()

        readers = [layer.crossattention.self for layer in self._layers]
        return [(by_head(reader.key), by_head(reader.value)) for reader in readers]

    def _see(self, picture: PixelBytes) -> Tensor:
        """The vision tower, with PyTorch's fused attention in place of its slower own."""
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

    def _look(self, number: int, states: Tensor, seen: Sequence[tuple[Tensor, Tensor]]) -> Pause:
        layer = self._layers[number]
        states = layer.attention(states.flatten(0, 1))[0].view(states.shape)
        queries = layer.crossattention.self.query(states).unflatten(-1, (len(self.heads), -1))
        # All variants of a picture ask its keys together, as (P, H, V · T, D / H).
        asked = queries.flatten(1, 2).transpose(1, 2) * queries.shape[-1] ** -0.5
        weights = torch.stack([q @ keys.mT for q, (keys, _) in zip(asked, seen, strict=True)])
        weights = weights.softmax(-1)
        read = torch.stack([w @ values for w, (_, values) in zip(weights, seen, strict=True)])
        by_token = (t.transpose(1, 2).unflatten(1, states.shape[1:3]) for t in (read, weights))
        return Pause(number, states, *by_token)

    def _output(self, pause: Pause, patches: Sequence[Patch]) -> Tensor:
        """The sum of the patched contributions, without making each head's own."""
        dense = self._layers[pause.layer].crossattention.output.dense
        kept, added = pause.read.new_ones(len(self.heads)), pause.read.new_zeros(())
        for _, strength, source in reversed(patches):  # a later patch fades the earlier ones
            if source is not None:
                added = added + torch.einsum("vth,pthd->pvtd", kept * strength, source)
            kept = kept * (1 - strength)
        own = linear((pause.read * kept[..., None]).flatten(-2), dense.weight)
        return torch.as_tensor(own + dense.bias * kept.mean(-1, keepdim=True) + added)

    def _next_tokens(self, question: Tensor, begun: Sequence[Tokens]) -> Tensor:
        """Log-probabilities after the start mark and each token, as (rows, token, vocabulary)."""
        decoder = self._model.text_decoder
        tokens = torch.tensor([(self._start, *each) for each in begun], device=self.device)
        states = decoder.bert.embeddings(tokens)
        later = states.new_full((tokens.shape[1],) * 2, -inf).triu(1)
        for layer in decoder.bert.encoder.layer:
            states = layer.attention(states, attention_mask=later)[0]
            read = self._read_question(layer.crossattention.self, states, question)
            states = layer.feed_forward_chunk(layer.crossattention.output(read, states))
        return torch.as_tensor(decoder.cls(states).log_softmax(-1))

    def _read_question(self, reader: Any, states: Tensor, question: Tensor) -> Tensor:
        """An answer is shorter than its question, so the keys' and values' weights go on its side.

        The keys' bias adds the same to each of a query's scores, and the softmax drops it.
        """
        split = len(self.heads), -1
        keys, values = (part.weight.unflatten(0, split) for part in (reader.key, reader.value))
        queries = reader.query(states).unflatten(-1, split) * keys.shape[1] ** -0.5
        asked = torch.einsum("rahe,hed->rahd", queries, keys)
        weights = torch.einsum("rahd,rtd->raht", asked, question).softmax(-1)
        mixed = torch.einsum("raht,rtd->rahd", weights, question)
        read = torch.einsum("rahd,hed->rahe", mixed, values).flatten(2)
        return torch.as_tensor(read + reader.value.bias)


def _summed(chances: Tensor, answer: Tokens) -> Tensor:
    return chances[:, range(len(answer)), answer].sum(1)


def load_blip(source: ModelFiles, device: str) -> Blip:
    """Labs and scorers share it. Only the latest stays in memory."""
    with _LOADING:
        return _latest(source, device)


_latest = lru_cache(maxsize=1)(Blip)
