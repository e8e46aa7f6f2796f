"""Loading a model from its folder, with none of its own code and none of its weights made up."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from critperiod.errors import CritperiodError
from critperiod.model.device import is_out_of_memory
from critperiod.pretrained.sources import Source

_SAFELY = {"trust_remote_code": False, "local_files_only": True}
_BATCH_TOKENS = 512


def load_model(source: Source, loader: Any, device: str, kind: str) -> Any:
    """`loader` is one of the Auto classes, and `kind` says in words what it loads."""
    with failing_as(source, kind):
        model, report = loader.from_pretrained(
            source.folder,
            use_safetensors=True,
            dtype=torch.float32,
            attn_implementation="eager",  # a model's settings could name a kernel to download
            output_loading_info=True,
            **_SAFELY,
        )
    if missing := sorted(report["missing_keys"]):
        raise CritperiodError(f"{source.name} is not {kind}: it has no weights for {missing[0]}")
    with failing_as(source, kind):
        return model.to(device).eval()


def load_processor(source: Source, loader: Any, kind: str) -> Any:
    with failing_as(source, kind):
        return loader.from_pretrained(source.folder, **_SAFELY)


def load_tokenizer(source: Source, kind: str) -> Any:
    tokenizer = load_processor(source, transformers.AutoTokenizer, kind)
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # what it makes of a folder with none
        raise CritperiodError(f"{source.name} has no tokenizer files")
    return tokenizer


@contextmanager
def failing_as(source: Source, kind: str) -> Iterator[None]:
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
                f"the GPU has too little free memory for {source.name}. Close other programs on "
                "it, or use --device cpu."
            ) from None
        cause = " ".join(str(error).strip().partition("\n")[0].split())[:200]
        if "trust_remote_code" in str(error):
            cause = "it needs code of its own, which is never run"
        raise CritperiodError(f"cannot use {source.name} as {kind}: {cause}") from None


def equally_long(tokens: Mapping[int, Sequence[int]]) -> Iterator[list[int]]:
    """Batches of the keys. None needs padding, so no score depends on the rest of its batch."""
    by_length = defaultdict(list)
    for index in sorted(tokens, key=lambda index: list(tokens[index])):
        by_length[len(tokens[index])].append(index)
    for length, indices in by_length.items():
        size = max(1, _BATCH_TOKENS // max(1, length))
        yield from (indices[start : start + size] for start in range(0, len(indices), size))
