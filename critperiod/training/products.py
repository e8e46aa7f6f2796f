"""Matrix products that PyTorch's compiler writes itself, for processors where its library is slow.

That library, MKL, leaves AVX-512 unused on AMD's processors. The compiler's own products use it,
which takes a quarter off an update, and makes compiling take longer.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor, fx
from torch._inductor import config, cpp_builder
from torch._inductor.codegen.common import KernelTemplate
from torch._inductor.inductor_prims import force_stride_order
from torch._prims_common import make_contiguous_strides_for

OPTIONS = {
    # With one backend nothing is chosen by timing, so every build rounds alike.
    "max_autotune_gemm": True,
    "max_autotune_gemm_backends": "CPP",
    "epilogue_fusion": False,  # it fails on batched products
    # Without the second flag, g++ writes each partial sum to memory, and MKL is the faster.
    "cpp.march": "native -fno-tree-loop-distribute-patterns",
}


def are_faster() -> bool:
    """Whether this processor gains from them, and this PyTorch and compiler take `OPTIONS`."""
    is_amd = "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return is_amd and has_avx512 and hasattr(config.cpp, "march") and cpp_builder.is_gcc()


def parse_templates_once() -> None:
    """Keeps the compiler from parsing its template anew for each product, in this process."""
    parse = cache(KernelTemplate._template_from_string)
    KernelTemplate._template_from_string = staticmethod(parse)  # type: ignore[method-assign]


class WithPlainOperands(fx.Interpreter):
    """Runs a graph with each product's operands in rows, which is all that these products take."""

    def call_function(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if target is torch.ops.aten.bmm.default:
            args = tuple(map(_in_rows, args))
        return super().call_function(target, args, kwargs)


def _in_rows(matrices: Tensor) -> Tensor:
    if matrices.storage_offset():
        # Code is written for each offset, so copies let products share theirs. The compiler would
        # drop a plain `clone`.
        matrices = matrices.neg().neg()
    strides = make_contiguous_strides_for(matrices.shape)
    laid_out: Tensor = force_stride_order(matrices.contiguous(), strides)
    return laid_out
