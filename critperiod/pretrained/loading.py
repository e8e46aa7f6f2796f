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

_SAFE_OPTIONS = {"trust_remote_code": False, "local_files_only": True}
_BATCH_TOKENS = 512


class Loader(NamedTuple):
    """Loads the parts of one model, and names that model in any error."""

    source: ModelFiles
    kind: str  # in words, what the model should be

    def model(
        self, model_class: Any, device: str, attention: str | dict[str, str] = "eager"
    ) -> Any:
        """Loads the weights into a class of transformers, and refuses if any is missing."""
        with self.explaining_errors():
            model, report = model_class.from_pretrained(
                self.source.folder,
                use_safetensors=True,
                dtype=torch.float32,
                attn_implementation=attention,  # a model's settings could name a kernel to download
                output_loading_info=True,
                **_SAFE_OPTIONS,
            )
            if missing := sorted(report["missing_keys"]):
                raise self.refusal(f"it has no weights for {missing[0]}")
            return model.to(device).eval()

    def image_processor(self) -> Any:
        """Loads Pillow's processor, so that scores do not depend on having torchvision."""
        return self._load(transformers.AutoImageProcessor, backend="pil")

    def tokenizer(self) -> Any:
        """Loads the tokenizer, and refuses a model that has none."""
        tokenizer = self._load(transformers.AutoTokenizer)
        if len(tokenizer) <= len(tokenizer.all_special_ids):  # no files give an empty one
            raise CritperiodError(f"{self.source.name} has no tokenizer files")
        return tokenizer

    def chat_template(self) -> Any:
        """Returns the processor's chat template, if it has one.

        The processor itself is not loaded, because its part for videos needs torchvision.
        """
        with self.explaining_errors():
            settings, _ = transformers.ProcessorMixin.get_processor_dict(
                self.source.folder, local_files_only=True
            )
            return settings.get("chat_template")

    def refusal(self, why: str) -> CritperiodError:
        """Returns the error for a model of the wrong kind."""
        return CritperiodError(f"{self.source.name} is not {self.kind}: {why}")

    def _load(self, auto_class: Any, **options: str) -> Any:
        with self.explaining_errors():
            return auto_class.from_pretrained(self.source.folder, **options, **_SAFE_OPTIONS)

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """Turns any error of transformers into a `CritperiodError`, and silences its logs.

        It raises errors of every type for files that do not fit.
        """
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
    """Yields batches of the keys whose tokens are equally long.

    No batch needs padding, so no score depends on the rest of its batch.
    """
    by_length = defaultdict(list)
    for index in sorted(tokens, key=lambda index: list(tokens[index])):
        by_length[len(tokens[index])].append(index)
    for length, indices in by_length.items():
        size = max(1, _BATCH_TOKENS // max(1, length))
        yield from (indices[start : start + size] for start in range(0, len(indices), size))
