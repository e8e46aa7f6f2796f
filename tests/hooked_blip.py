"""The reference for BLIP's edits: the plain transformers model, with forward hooks."""

from contextlib import ExitStack
from functools import partial

import numpy as np
import torch
from transformers import AutoProcessor, BlipForQuestionAnswering


class HookedBlip:
    def __init__(self, folder, pictures, question):
        self.model = BlipForQuestionAnswering.from_pretrained(folder).eval().requires_grad_(False)
        self.processor = AutoProcessor.from_pretrained(folder, backend="pil")
        self.inputs = self.processor(images=pictures, text=[question] * 2, return_tensors="pt")
        self.crosses = [layer.crossattention for layer in self.model.text_encoder.encoder.layer]
        self.heads = self.model.config.text_config.num_attention_heads
        self.outputs, self.attention = {}, {}  # of the latest pass, as (picture, token, head, ...)
        self.run([], self._states)
        self.unedited = dict(self.outputs)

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
            return call()

    def _states(self):
        seen = self.model.vision_model(self.inputs["pixel_values"])[0]
        return self.model.text_encoder(self.inputs["input_ids"], encoder_hidden_states=seen)[0]

    def _watch(self, layer, module, given, output):
        self.attention[layer] = output[1].transpose(1, 2)

    def _edit(self, layer, edits, noise, dense, given, output):
        parts = zip(given[0].chunk(self.heads, -1), dense.weight.chunk(self.heads, -1), strict=True)
        heads = torch.stack([x @ weight.T + dense.bias / self.heads for x, weight in parts], 2)
        for edit in (edit for edit in edits if edit.layer == layer):
            own = self.unedited[layer]
            sources = {"zero": 0 * own, "self": own, "partner": own[[1, 0]]}
            source = torch.tensor(noise[layer]) if edit.source == "noise" else sources[edit.source]
            for word in edit.words or range(heads.shape[1]):
                for head in edit.heads or range(self.heads):
                    heads[:, word, head].lerp_(source[:, word, head], edit.strength)
        self.outputs[layer] = heads
        return heads.sum(2)
