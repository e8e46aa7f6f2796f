"""How likely a causal language model, such as GPT-2, finds each text."""

from collections.abc import Mapping

import torch
from transformers import AutoModelForCausalLM

from critperiod.errors import CritperiodError
from critperiod.pretrained.cache import ResultBatches
from critperiod.pretrained.loading import Loader, equally_long
from critperiod.pretrained.sources import ModelFiles


class LanguageModel:
    """A loaded causal language model. One that also sees later words is refused."""

    def __init__(self, source: ModelFiles, device: str) -> None:
        self._loader = loader = Loader(source, "a causal language model")
        self._model = loader.model(AutoModelForCausalLM, device)
        self._tokenizer = tokenizer = loader.tokenizer()
        starts = tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.cls_token_id
        self._start = next((token for token in starts if token is not None), None)
        if self._start is None:
            raise CritperiodError(f"{source.name} has no start token")
        one, other = self._logits(torch.tensor([[self._start, 0], [self._start, 1]]))[:, 0]
        if not torch.allclose(one, other, atol=1e-4):  # BERT loads without complaint
            raise loader.refusal("it sees the words that follow")

    def read(self, texts: Mapping[int, str]) -> ResultBatches:
        """Yields each text's summed log-probability after the start token, and its token count."""
        encoded = self._tokenizer(
            list(texts.values()), add_special_tokens=False, split_special_tokens=True
        )
        tokens = dict(zip(texts, encoded["input_ids"], strict=True))
        limit = getattr(self._model.config, "max_position_embeddings", None) or float("inf")
        for index, text in texts.items():
            if not 0 < len(tokens[index]) <= limit:
                raise CritperiodError(
                    f"{text[:60]!r} has {len(tokens[index]):,} tokens, "
                    f"and {self._loader.source.name} reads 1 to {limit:,}"
                )
        for batch in equally_long(tokens):
            ids = torch.tensor([[self._start, *tokens[index]] for index in batch])
            logits = self._logits(ids[:, :-1])  # (text, token, vocabulary)
            chosen = logits.gather(-1, ids[:, 1:, None].to(logits.device))[..., 0]
            sums = (chosen - logits.logsumexp(-1)).sum(-1).cpu()
            yield batch, torch.stack([sums, torch.full_like(sums, logits.shape[1])], 1).numpy()

    @torch.inference_mode()
    def _logits(self, ids: torch.Tensor) -> torch.Tensor:
        with self._loader.explaining_errors():
            logits: torch.Tensor = self._model(ids.to(self._model.device), use_cache=False).logits
        return logits
