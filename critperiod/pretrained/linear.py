"""Faster linear layers for x86 processors."""

import torch
from torch import Tensor, nn


class _OneDnnLinear(nn.Linear):
    def forward(self, states: Tensor) -> Tensor:
        return super().forward(states.to_mkldnn()).to_dense()


def use_onednn(model: nn.Module, device: str) -> None:
    """Has a model's linear layers multiply with oneDNN, in the same 32-bit numbers.

    PyTorch's default for these, MKL, takes twice as long on AMD's processors.
    """
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if device == "cpu" and is_x86 and torch.backends.mkldnn.is_available():
        for module in model.modules():
            if type(module) is nn.Linear:
                module.__class__ = _OneDnnLinear
