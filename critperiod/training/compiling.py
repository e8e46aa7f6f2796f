"""The process that builds one kernel, started by `kernels.build`."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from torch._inductor import aot_compile
from torch._inductor.exc import InductorError
from torch.fx.experimental.proxy_tensor import make_fx

from critperiod.model.initial import random_weights
from critperiod.model.inputs import sample_inputs
from critperiod.spec.study import Training
from critperiod.spec.world import World
from critperiod.training import products, step
from critperiod.training.kernels import SCORED_IMAGES, Kernel, keep, load
from critperiod.training.pools import end_with
from critperiod.world.groups import evaluation_groups


def _arguments(kernel: Kernel) -> list[Tensor]:
    """Returns example arguments for the kernel's function. They are the same on every call."""
    random = torch.Generator().manual_seed(0)
    # With the noise no bias is 0, and with the usual start the gradient is far above rounding.
    start = torch.from_numpy(random_weights(kernel.model, "weights", 0))[None]
    weights = start + 0.1 * torch.randn(start.shape, generator=random)
    images = SCORED_IMAGES if kernel.function == "scores" else kernel.batch
    groups = evaluation_groups(World(objects=kernel.model.objects), "all", "color", images)
    inputs = [tensor.contiguous() for tensor in sample_inputs([groups], "cpu")]
    if kernel.function == "scores":
        return [weights, *inputs]
    settings = torch.tensor([step.update_settings(Training(), 1e-3, 1)])
    first, second, decay = (torch.full_like(weights, value) for value in (0, 0, 0.01))
    free, emphasis = (weights > -0.1).float(), 0.5 + torch.rand(1, images, generator=random)
    return [weights, first, second, settings, decay, free, emphasis, *inputs]


def check_against_eager(kernel: Kernel, compiled: Callable[[list[Tensor]], list[Tensor]]) -> None:
    """Raises `AssertionError` unless a kernel gives the eager code's result and gradient."""
    ours, eager = _arguments(kernel), _arguments(kernel)
    found, expected = compiled(list(ours))[0], getattr(step, kernel.function)(kernel.model, *eager)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)
    if kernel.function == "update":
        our_moment, eager_moment = ours[1], eager[1]  # a share of the gradient, after one update
        tolerance = 1e-3 * float(eager_moment.abs().max())
        torch.testing.assert_close(our_moment, eager_moment, atol=tolerance, rtol=0)


def compile_kernel(kernel: Kernel, own_products: bool) -> bytes:
    """Compiles a kernel, checks it against the eager code, and returns its library.

    With `own_products`, its matrix products are those of `products`.
    """
    function = partial(getattr(step, kernel.function), kernel.model)
    arguments = tuple(_arguments(kernel))
    # Tracing turns the backward pass and the optimizer into one graph with the forward pass.
    graph = make_fx(lambda *tensors: (function(*tensors),), tracing_mode="fake")(*arguments)
    # Precompiled headers would leave 400 MB behind.
    options: dict[str, object] = {"aot_inductor.precompile_headers": False}
    if own_products:
        graph = make_fx(products.WithPlainOperands(graph).run, tracing_mode="fake")(*arguments)
        options |= products.OPTIONS
        products.parse_templates_once()
    library = Path(str(aot_compile(graph, arguments, options=options)))
    check_against_eager(kernel, load(library))
    return library.read_bytes()


def fastest_library(kernel: Kernel) -> bytes:
    """Compiles a kernel with the products that are faster here, if they work for its shapes."""
    if products.are_faster():
        with suppress(InductorError, AssertionError):
            return compile_kernel(kernel, own_products=True)
    return compile_kernel(kernel, own_products=False)


if __name__ == "__main__":
    description, target, parent = sys.argv[1:]
    end_with(int(parent))
    torch.set_num_threads(1)
    keep(Path(target), fastest_library(Kernel.model_validate_json(description)))
