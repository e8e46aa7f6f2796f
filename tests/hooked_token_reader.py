"""The reference for models that read a picture as tokens: the plain model, with forward hooks.

It runs one picture and one whole conversation at a time, and keeps nothing between passes.
"""

from contextlib import ExitStack
from functools import partial

import numpy as np
import torch
from transformers import AutoImageProcessor, AutoModelForImageTextToText, AutoTokenizer


class HookedTokenReader:
    """`prompt` is the conversation up to the answer, with a token for each place."""

    def __init__(self, folder, pictures, prompt, other=None):
        self.model = AutoModelForImageTextToText.from_pretrained(
            folder, attn_implementation="eager", dtype=torch.float32
        ).requires_grad_(False)
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        processor = AutoImageProcessor.from_pretrained(folder, backend="pil")
        whole = {"do_image_splitting": False} if hasattr(processor, "do_image_splitting") else {}
        self.pictures = [processor([each], return_tensors="pt", **whole) for each in pictures]
        self.prompt = self._tokens(prompt)
        places = np.flatnonzero(np.equal(self.prompt, self.model.config.image_token_id))
        self.places = slice(places[0], places[-1] + 1)
        self.asked = len(self.prompt) - self.places.stop
        self.heads = self.model.config.text_config.num_attention_heads
        # Of each picture's latest pass, by layer.
        self.attention, self.values, self.outputs = ([{}, {}] for _ in range(3))
        for picture in (0, 1):
            self.logits(picture)
        self.unedited, self.unedited_values = (
            [*map(dict, self.attention)],
            [*map(dict, self.values)],
        )
        if other:  # another prompt, and the counterpart there of each of this one's tokens
            asked = HookedTokenReader(folder, pictures, other[0]).unedited
            self.other = [{n: seen[other[1]] for n, seen in each.items()} for each in asked]

    def scores(self, answers, edits=(), noise=None):
        """As (picture, answer). An answer is a list of its spellings."""

        def score(picture, spelling):
            tokens = self._tokens(spelling)
            log_probs = self.logits(picture, tokens[:-1], edits, noise).log_softmax(-1)
            return log_probs[range(len(tokens)), tokens].sum()

        return np.array(
            [
                [np.logaddexp.reduce([score(picture, each) for each in a]) for a in answers]
                for picture in (0, 1)
            ]
        )

    def say(self, picture, edits=(), noise=None):
        said = []
        marks = [n for n, token in self.tokenizer.added_tokens_decoder.items() if token.special]
        while len(said) < 10:
            logits = self.logits(picture, said, edits, noise)[-1]
            if not self.tokenizer.decode(said).strip():
                logits[marks] = -np.inf
            if (token := int(logits.argmax())) in marks:
                break
            said.append(token)
        return self.tokenizer.decode(said)

    def logits(self, picture, said=(), edits=(), noise=None):
        """Of what follows the prompt, and each token that has been said."""
        tokens = torch.tensor([[*self.prompt, *said]])
        inputs = dict(self.pictures[picture])
        if "image_grid_thw" in inputs:
            inputs["mm_token_type_ids"] = (tokens == self.model.config.image_token_id).int()
        with ExitStack() as hooks:
            for number, layer in enumerate(self.model.get_decoder().layers):
                watch = partial(self._watch_values, picture, number, layer.self_attn)
                hooks.enter_context(layer.self_attn.v_proj.register_forward_hook(watch))
                edit = partial(self._edit, picture, number, edits, noise)
                hooks.enter_context(layer.self_attn.register_forward_hook(edit))
            return self.model(input_ids=tokens, **inputs).logits[0, len(self.prompt) - 1 :]

    def _tokens(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False)

    def _watch_values(self, picture, layer, attention, module, given, output):
        """Keeps what each head would add to the output for each place, as (head, place, width)."""
        values = output[0, self.places].split(attention.head_dim, -1)
        sharing = self.heads // len(values)
        maps = attention.o_proj.weight.chunk(self.heads, -1)
        mapped = [values[head // sharing] @ maps[head].T for head in range(self.heads)]
        self.values[picture][layer] = torch.stack(mapped)

    def _edit(self, picture, layer, edits, noise, module, given, result):
        output, weights = result
        seen = weights[0, :, self.places.stop :, self.places].transpose(0, 1)
        self.attention[picture][layer] = seen[: self.asked]
        original = seen[..., None] * self.values[picture][layer]  # (token, head, place, width)
        terms = original.clone()
        # An answer's tokens count as the question's last.
        word_of = np.minimum(range(len(seen)), self.asked - 1)

        def read(attention, picture):
            looks = torch.cat([attention[picture][layer], seen[self.asked :]])
            return looks[..., None] * self.unedited_values[picture][layer]

        for edit in (edit for edit in edits if edit.layer == layer):
            if edit.source == "noise" or edit.array:
                whole = torch.tensor(edit.array.values if edit.array else noise[layer][picture])
                if edit.array and not edit.heads:
                    whole = whole[..., None, :] / self.heads
                whole = whole.expand(self.asked, self.heads, -1)[word_of]
                source = whole[:, :, None] / terms.shape[2]
            elif edit.source == "question":
                source = read(self.other, picture)
            else:
                own, partner = read(self.unedited, picture), read(self.unedited, 1 - picture)
                sources = {"self": own, "partner": partner, "mean": (own + partner) / 2}
                source = sources.get(edit.source, 0 * own)
            chosen = np.ix_(
                np.flatnonzero(np.isin(word_of, edit.words or word_of)),
                edit.heads or range(self.heads),
                edit.region or range(terms.shape[2]),
            )
            terms[chosen] = terms.lerp(source, edit.strength)[chosen]
        self.outputs[picture][layer] = terms.sum(2)[: self.asked]
        output[0, self.places.stop :] += (terms - original).sum((1, 2))
        return output, weights
