"""Where PyTorch computes: on the CPU or a GPU, on one thread, and at full precision."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import ThreadpoolController

from critperiod.errors import CritperiodError


def available_devices() -> list[str]:
    """Lists the CPU, then each accelerator that PyTorch can use here."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if accelerator is None:
        return ["cpu"]
    numbered = [f"{accelerator.type}:{i}" for i in range(torch.accelerator.device_count())]
    return ["cpu", accelerator.type, *numbered]


def choose_device(name: str = "auto") -> str:
    """Checks a device's name and returns it. `auto` is a CUDA GPU if one works, or else the CPU."""
    devices = available_devices()
    if name == "auto":
        return "cuda" if "cuda" in devices and not _trial_error("cuda") else "cpu"
    if name not in devices:
        raise CritperiodError(
            f"device {name!r} is not available to PyTorch {torch.__version__} here; "
            f"choose from auto, {', '.join(devices)}"
        )
    if name != "cpu" and (fault := _trial_error(name)):
        raise CritperiodError(
            f"PyTorch {torch.__version__} cannot compute on {name}: {fault}. Use --device cpu."
        )
    return name


def is_out_of_memory(error: Exception) -> bool:
    """Whether the error means that a device's memory is full.

    Only CUDA's allocator has a class for that. Its runtime and Apple's MPS say so in words.
    """
    says_so = any(words in str(error) for words in ("out of memory", "Invalid buffer size"))
    return isinstance(error, torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and says_so
    )


def _trial_error(device: str) -> str:
    """Tries an operation on the device, and returns its error's first line, or nothing.

    A GPU counts as available even if this build of PyTorch has no kernels for it.
    """
    try:
        torch.ones(2, device=device).sum().item()
    except RuntimeError as error:
        return str(error).partition("\n")[0]
    return ""


_PRECISION = threading.Lock()  # the setting is shared by all threads


@contextmanager
def exact_convolutions() -> Iterator[None]:
    """Turns off TF32, in which cuDNN may by default round a convolution's inputs to 3 digits."""
    convolutions = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    with _PRECISION:
        before, convolutions.fp32_precision = convolutions.fp32_precision, "ieee"
        try:
            yield
        finally:
            convolutions.fp32_precision = before


# NumPy's threads spin while they wait for each other, which is slow once another core is busy.
# Importing torch has loaded NumPy, and looking for its library takes too long to repeat.
_BLAS = ThreadpoolController().select(user_api="blas")


def keep_to_one_thread() -> None:
    """Limits PyTorch and NumPy to one thread for good. `one_thread` says why."""
    torch.set_num_threads(1)
    _BLAS.limit(limits=1)


@contextmanager
def one_thread() -> Iterator[None]:
    """Limits PyTorch and NumPy to one thread for a while.

    The model is too small to gain from more, and rounding would depend on their number.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _BLAS.limit(limits=1):
            yield
    finally:
        torch.set_num_threads(before)
