"""Loading a model from its folder, with none of its own code and none of its weights made up."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
import transformers

from critperiod.errors import CritperiodError
from critperiod.model.device import is_out_of_memory
from critperiod.pretrained.sources import ModelFiles

_SAFELY = {"trust_remote_code": False, "local_files_only": True}
_BATCH_TOKENS = 512


class Loader(NamedTuple):
    source: ModelFiles
    kind: str  # in words, what the model should be

    def model(self, auto: Any, device: str) -> Any:
        """`auto` is a class of transformers."""
        with self.explained():
            model, report = auto.from_pretrained(
                self.source.folder,
                use_safetensors=True,
                dtype=torch.float32,
                attn_implementation="eager",  # a model's settings could name a kernel to download
                output_loading_info=True,
                **_SAFELY,
            )
            if missing := sorted(report["missing_keys"]):
                raise self.refusal(f"it has no weights for {missing[0]}")
            return model.to(device).eval()

    def image_processor(self) -> Any:
        """Always Pillow's, so that scores do not depend on whether torchvision is installed."""
        return self._load(transformers.AutoImageProcessor, backend="pil")

    def tokenizer(self) -> Any:
        tokenizer = self._load(transformers.AutoTokenizer)
        if len(tokenizer) <= len(tokenizer.all_special_ids):  # what it makes of a folder with none
            raise CritperiodError(f"{self.source.name} has no tokenizer files")
        return tokenizer

    def refusal(self, why: str) -> CritperiodError:
        return CritperiodError(f"{self.source.name} is not {self.kind}: {why}")

    def _load(self, auto: Any, **options: str) -> Any:
        with self.explained():
            return auto.from_pretrained(self.source.folder, **options, **_SAFELY)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """transformers raises errors of every type for files that do not fit, and logs besides."""
        transformers.logging.set_verbosity(logging.CRITICAL)
        transformers.logging.disable_progress_bar()
        try:
            yield
        except CritperiodError:
            raise
        except Exception as error:
            if is_out_of_memory(error):
                raise CritperiodError(
                    f"the GPU has too little free memory for {self.source.name}. Close other "
                    "programs on it, or use --device cpu."
                ) from None
            why = " ".join(str(error).strip().partition("\n")[0].split())[:200]
            if "trust_remote_code" in str(error):
                why = "it needs code of its own, which is never run"
            raise CritperiodError(f"cannot use {self.source.name} as {self.kind}: {why}") from None


def equally_long(tokens: Mapping[int, Sequence[int]]) -> Iterator[list[int]]:
    """Batches of the keys. None needs padding, so no score depends on the rest of its batch."""
    by_length = defaultdict(list)
    for index in sorted(tokens, key=lambda index: list(tokens[index])):
        by_length[len(tokens[index])].append(index)
    for length, indices in by_length.items():
        size = max(1, _BATCH_TOKENS // max(1, length))
        yield from (indices[start : start + size] for start in range(0, len(indices), size))
