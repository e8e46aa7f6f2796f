"""Where work runs: on this machine's cores through joblib, or on a Dask cluster."""

import gc
import os
import pkgutil
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import joblib
import psutil

from critperiod import __version__
from critperiod.errors import CritperiodError

if TYPE_CHECKING:
    from distributed import Client

OnStage = Callable[[str, int, int], object]  # work other than updates, and how much of it is done

CONNECT_SECONDS = 10
_RESUME = "What was saved is intact, and the same command resumes."


class Pool(NamedTuple):
    """Workers that call functions, whether on this machine or on a cluster."""

    workers: int
    # Calls a function on each tuple of arguments, and yields the results as they come.
    map: Callable[[Callable[..., Any], Iterable[tuple[Any, ...]]], Iterator[Any]]
    # Calls a function on every worker. This machine's workers are alike, so there it may miss one.
    on_each: Callable[[Callable[[], Any]], list[Any]]


def ignore(*_: object) -> None:
    """Does nothing. It stands in for a callback that was not given."""


def on_worker(function: str, *arguments: object) -> Callable[..., Any]:
    """Returns a function of `worker` without importing it, as only workers need torch."""
    return partial(_call, function, *arguments)


def _call(function: str, *arguments: object) -> Any:
    with importing_torch():
        from critperiod.training import worker

    return getattr(worker, function)(*arguments)


@contextmanager
def importing_torch() -> Iterator[None]:
    """Pauses the garbage collector, which otherwise takes a third of torch's first import."""
    if "torch" in sys.modules or not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        # This makes the new objects count as old, so the next collections pass them by.
        if not gc.get_freeze_count():  # or it would thaw what the caller has frozen
            gc.freeze()
            gc.unfreeze()
        gc.enable()


def end_with(parent: int) -> None:
    """Ends this process when `parent` dies, so that a killed parent leaves no workers behind."""

    def watch() -> None:
        # Not `os.getppid`: on Windows a process keeps its parent's id after the parent dies.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def local_pool(workers: int) -> Iterator[Pool]:
    """Yields a pool of processes on this machine, each with one thread."""
    watch = {"initializer": end_with, "initargs": (os.getpid(),)}
    with (
        warnings.catch_warnings(),
        joblib.parallel_config("loky", inner_max_num_threads=1, max_nbytes=None, **watch),
        joblib.Parallel(workers, return_as="generator_unordered", batch_size=1) as parallel,
    ):
        # After a stop or a full disk, dropping the work under way is intended.
        warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")
        # joblib replaces a worker that has grown, as by loading kernels. No work is lost.
        warnings.filterwarnings("ignore", "A worker stopped while", UserWarning, "joblib")

        def spread(call: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
            yield from parallel(joblib.delayed(call)(*task) for task in tasks)

        try:
            yield Pool(workers, spread, lambda call: list(spread(call, [()] * workers)))
        except BrokenExecutor:
            raise CritperiodError(
                f"a worker process died, perhaps for lack of memory. {_RESUME}"
            ) from None


@contextmanager
def cluster_pool(address: str) -> Iterator[Pool]:
    """Yields a pool of the workers of the Dask scheduler at `address`."""
    try:
        import dask
        from distributed import Client, KilledWorker, as_completed
        from distributed.comm.core import CommClosedError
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

    # A stack's state is larger than the size at which Dask advises scattering it.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GB"}):
        if not client.nthreads():
            raise CritperiodError(f"the Dask scheduler at {address} has no workers")
        try:
            _check_installed(client, address)
            threads = sum(client.nthreads().values())
            yield Pool(threads, spread, lambda call: list(client.run(call).values()))
        except (KilledWorker, CancelledError, ConnectionError, CommClosedError) as error:
            raise CritperiodError(f"the cluster at {address} failed: {error} {_RESUME}") from None


def _check_installed(client: "Client", address: str) -> None:
    """Raises an error unless the workers and the scheduler have this version of critperiod.

    The scheduler unpacks every task, so it needs critperiod as much as the workers do.
    """
    ask = pkgutil.resolve_name, "critperiod:__version__"  # runs where critperiod is absent
    try:
        found = {f"scheduler at {address}": client.run_on_scheduler(*ask)}
    except ImportError as error:
        found = {f"scheduler at {address}": error}
    found |= {f"worker at {at}": its for at, its in client.run(*ask, on_error="return").items()}
    for place, version in found.items():
        if version != __version__:
            has = f"has critperiod {version}" if isinstance(version, str) else f"says: {version}"
            raise CritperiodError(
                f"the Dask {place} {has}. Install critperiod {__version__} for the scheduler and "
                "every worker, and restart them."
            )
