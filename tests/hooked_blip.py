"""The reference for BLIP's edits: the plain transformers model, with forward hooks."""

from contextlib import ExitStack
from functools import partial
from itertools import product

import numpy as np
import torch
from transformers import AutoProcessor, BlipForQuestionAnswering


class HookedBlip:
    def __init__(self, folder, pictures, question, other=None, by_place=False):
        self.by_place = by_place  # which regions need, and which only a tiny model has room for
        self.model = BlipForQuestionAnswering.from_pretrained(folder).eval().requires_grad_(False)
        self.processor = AutoProcessor.from_pretrained(folder, backend="pil")
        self.inputs = self.processor(images=pictures, text=[question] * 2, return_tensors="pt")
        self.crosses = [layer.crossattention for layer in self.model.text_encoder.encoder.layer]
        self.heads = self.model.config.text_config.num_attention_heads
        self.outputs, self.attention = {}, {}  # of the latest pass, as (picture, token, head, ...)
        self.values, self.terms = {}, {}
        self.run([], self._states)
        self.unedited, self.unedited_terms = dict(self.outputs), dict(self.terms)
        if other:  # another question, and the counterpart there of each of this one's tokens
            asked = HookedBlip(folder, pictures, other[0], by_place=by_place).unedited_terms
            self.other_terms = {layer: terms[:, other[1]] for layer, terms in asked.items()}

    def scores(self, answers, edits=(), noise=None):
        """As (picture, answer). `noise` has that source for each layer."""
        states, found = self.run(edits, self._states, noise), []
        for answer in answers:
            tokens = self.processor.tokenizer(answer, add_special_tokens=False)["input_ids"]
            given = torch.tensor([[self.model.decoder_start_token_id, *tokens]] * 2)
            logits = self.model.text_decoder(input_ids=given, encoder_hidden_states=states).logits
            found.append(sum(logits[:, n].log_softmax(-1)[:, t] for n, t in enumerate(tokens)))
        return np.stack(found, 1)

    def say(self, edits=(), noise=None):
        generate = partial(self.model.generate, **self.inputs, min_new_tokens=1, max_new_tokens=10)
        end = self.model.config.text_config.sep_token_id
        said = [[*row[1:], end] for row in self.run(edits, generate, noise).tolist()]
        return [self.processor.decode(row[: row.index(end)]) for row in said]

    def run(self, edits, call, noise=None):
        with ExitStack() as hooks:
            for layer, cross in enumerate(self.crosses):
                edit = partial(self._edit, layer, edits, noise)
                hooks.enter_context(cross.output.dense.register_forward_hook(edit))
                hooks.enter_context(cross.self.register_forward_hook(partial(self._watch, layer)))
                watch = partial(self._watch_values, layer)
                hooks.enter_context(cross.self.value.register_forward_hook(watch))
            return call()

    def _states(self):
        seen = self.model.vision_model(self.inputs["pixel_values"])[0]
        return self.model.text_encoder(self.inputs["input_ids"], encoder_hidden_states=seen)[0]

    def _watch(self, layer, module, given, output):
        self.attention[layer] = output[1].transpose(1, 2)

    def _watch_values(self, layer, module, given, output):
        self.values[layer] = output

    def _terms(self, layer, dense, given):
        """The output's terms, as (picture, token, head, place or 1, width)."""
        inputs = self.values[layer] if self.by_place else given
        parts = zip(inputs.chunk(self.heads, -1), dense.weight.chunk(self.heads, -1), strict=True)
        mapped = torch.stack([x @ weight.T for x, weight in parts], 2)
        if not self.by_place:
            return mapped[:, :, :, None] + dense.bias / self.heads
        read = self.attention[layer][..., None] * mapped.transpose(1, 2)[:, None]
        unplaced, terms = read[:, :, :, :1] + dense.bias / self.heads, read[:, :, :, 1:]
        return terms + unplaced / terms.shape[3]

    def _edit(self, layer, edits, noise, dense, given, output):
        terms = self._terms(layer, dense, given[0])
        places = terms.shape[3]
        for edit in (edit for edit in edits if edit.layer == layer):
            own = self.unedited_terms[layer]
            if edit.source == "noise" or edit.array:
                whole = torch.tensor(edit.array.values if edit.array else noise[layer])
                if edit.array and not edit.heads:
                    whole = whole[..., None, :] / self.heads
                source = (whole[..., None, :] / places).expand_as(own)
            elif edit.source == "question":
                source = self.other_terms[layer]
            else:
                sources = {"zero": 0 * own, "self": own, "partner": own[[1, 0]]}
                source = sources.get(edit.source, own.mean(0).expand_as(own))
            for word, head, place in product(
                edit.words or range(terms.shape[1]),
                edit.heads or range(self.heads),
                edit.region or range(places),
            ):
                terms[:, word, head, place].lerp_(source[:, word, head, place], edit.strength)
        self.terms[layer], self.outputs[layer] = terms, terms.sum(3)
        return terms.sum((2, 3))
