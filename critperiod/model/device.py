"""Choosing the CPU or a GPU."""

import torch

from critperiod.errors import CritperiodError


def available_devices() -> list[str]:
    """The CPU, then each accelerator that PyTorch can use here."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if accelerator is None:
        return ["cpu"]
    numbered = [f"{accelerator.type}:{i}" for i in range(torch.accelerator.device_count())]
    return ["cpu", accelerator.type, *numbered]


def choose_device(name: str = "auto") -> str:
    """`auto` takes a CUDA GPU if there is one. Other accelerators are used only by name."""
    devices = available_devices()
    if name == "auto":
        return "cuda" if "cuda" in devices else "cpu"
    if name not in devices:
        raise CritperiodError(
            f"device {name!r} is not available to PyTorch {torch.__version__} here; "
            f"choose from auto, {', '.join(devices)}"
        )
    return name
