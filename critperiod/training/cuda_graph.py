"""Running a function of tensors as a CUDA graph.

An update is some 600 small operations. A GPU finishes each sooner than Python can launch the next,
so they are recorded once and then launched together.
"""

import threading
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

# A process can record only one graph at a time, and a cluster's worker may have several threads.
_ONE_AT_A_TIME = threading.Lock()


class CudaGraph:
    """Calls `function` once, and replays that call's operations for every later one.

    The function must do the same operations each time, on arguments of the same shapes. A graph
    works on the memory of the first call's arguments, so pass the same tensor for any argument
    that the function changes in place. Other tensors are copied there.
    """

    def __init__(self, function: Callable[..., Tensor], device: torch.device) -> None:
        self._function, self._device = function, device
        self._graph = torch.cuda.CUDAGraph()
        self._arguments: tuple[Tensor, ...] = ()
        self._result: Tensor | None = None

    def __call__(self, *arguments: Tensor) -> Tensor:
        with _ONE_AT_A_TIME, torch.cuda.device(self._device):
            if self._result is None:
                return self._call_and_record(arguments)
            for recorded, given in zip(self._arguments, arguments, strict=True):
                if given is not recorded:
                    recorded.copy_(given)
            self._graph.replay()
            return self._result.clone()  # the next replay overwrites it

    def _call_and_record(self, arguments: tuple[Tensor, ...]) -> Tensor:
        """Calls the function, and then records a second call as the graph.

        Recording computes nothing, and needs the libraries that a real call has started.
        """
        self._arguments, stream = arguments, _recording_stream(self._device)
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            first = self._function(*arguments)
        with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
            self._result = self._function(*arguments)
        return first.clone()


@cache
def _recording_stream(device: torch.device) -> torch.cuda.Stream:
    """Returns the one CUDA stream on which a device's graphs are recorded.

    The default stream cannot record, and every further stream holds memory for cuBLAS.
    """
    return torch.cuda.Stream(device)
