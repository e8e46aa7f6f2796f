"""Where work runs: on this machine's cores through joblib, or on a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import joblib

from critperiod.errors import CritperiodError

CONNECT_SECONDS = 10


class Pool(NamedTuple):
    workers: int
    # Calls a function on each tuple of arguments, and yields the results as they come.
    map: Callable[[Callable[..., Any], Iterable[tuple[Any, ...]]], Iterator[Any]]


def _end_with(parent: int) -> None:
    """Keep a killed parent from leaving idle workers behind."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def local_pool(workers: int) -> Iterator[Pool]:
    # On Windows a process keeps its parent's id after the parent dies, so there is none to watch.
    watch = {"initializer": _end_with, "initargs": (os.getpid(),)} if os.name == "posix" else {}
    with (
        joblib.parallel_config("loky", inner_max_num_threads=1, max_nbytes=None, **watch),
        joblib.Parallel(workers, return_as="generator_unordered", batch_size=1) as parallel,
    ):
        yield Pool(workers, lambda call, tasks: parallel(joblib.delayed(call)(*t) for t in tasks))


@contextmanager
def cluster_pool(address: str) -> Iterator[Pool]:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise CritperiodError('--scheduler needs Dask: pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CritperiodError(f"cannot reach a Dask scheduler at {address}: {error}") from None

    def spread(call: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        # Arguments travel inside the task, so the scheduler can rerun it if its worker dies.
        futures = [client.submit(call, *task, pure=False) for task in tasks]
        return (future.result() for future in as_completed(futures, loop=client.loop))

    with client:
        if not client.nthreads():
            raise CritperiodError(f"the Dask scheduler at {address} has no workers")
        yield Pool(sum(client.nthreads().values()), spread)
