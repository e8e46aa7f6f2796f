"""A model's work on a visitor's pairs, which goes on beside the page, on a thread of its own."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import partial

from critperiod.analysis.notation import counted
from critperiod.errors import CritperiodError
from critperiod.foils.pairs.checking import (
    CheckUpdate,
    check_pairs,
    describe_time,
    estimate_seconds,
)
from critperiod.foils.pairs.evidence import Evidence
from critperiod.foils.pairs.reading import Pair
from critperiod.foils.pairs.scoring import ModelScores, PairsWithImages, score_pairs
from critperiod.pretrained import sources

MAX_QUEUED = 16  # runs, with the one at work. Each holds a thread and its pictures.

_queue: "list[BackgroundRun]" = []  # the first is at work
_queue_changed = threading.Condition()


class _Stopped(Exception):
    """Ends a run's work, from wherever that reports its progress."""


class BackgroundRun:
    """Some `work` of a model, which joins the queue at once.

    Runs take turns, in the order in which they were made, so that one model is at work at a time.
    A run that finds the queue full ends with a `problem`.

    Attributes:
        model: The model's name, as the visitor gave it.
        inputs: Tells for which pairs and pictures it is.
        stage: What it is doing.
        problem: Why it ended early, if it did.
    """

    def __init__(self, model: str, inputs: Hashable, work: Callable[[], None]) -> None:
        self.model = model
        self.inputs = inputs
        self.stage = f"Loading {model}"
        self.problem = ""
        self._has_ended = False
        with _queue_changed:
            if len(_queue) < MAX_QUEUED:
                _queue.append(self)
                _announce_places()
            else:
                self.problem = f"{MAX_QUEUED} others are in line for the models, so try again later"
        # No daemon: torch aborts the process if the interpreter ends during a pass.
        self.thread = threading.Thread(target=self._run, args=[work], daemon=False)
        self.thread.start()

    @property
    def is_running(self) -> bool:
        return not (self._has_ended or self.problem)

    @property
    def is_done(self) -> bool:
        return self._has_ended and not self.problem

    def stop(self) -> None:
        """Ends the run: after its present batch, or at once if it is still waiting.

        Its results stay, here and in the models' cache.
        """
        with _queue_changed:
            if self.is_running:
                self.problem = "you stopped it"
                if self is not _queue[0]:
                    self._leave_queue()

    def _run(self, work: Callable[[], None]) -> None:
        with _queue_changed:
            _queue_changed.wait_for(lambda: self.problem or self is _queue[0])
        try:
            self._raise_if_stopped()
            self.stage = f"Loading {self.model}"
            work()
        except _Stopped:
            pass
        except CritperiodError as error:
            self.problem = str(error).rstrip(".")
        except Exception as error:  # no page is there to show it, and it must not pass for done
            self.problem = f"{type(error).__name__}: {error}"
            raise
        finally:
            self._has_ended = True
            self._leave_queue()

    def _leave_queue(self) -> None:
        with _queue_changed:
            if self in _queue:
                _queue.remove(self)
                _announce_places()

    def _raise_if_stopped(self, *_: object) -> None:
        if self.problem or not threading.main_thread().is_alive():  # the server is closing
            raise _Stopped


def _announce_places() -> None:
    """Tells each waiting run how many are before it, and wakes it."""
    for place, run in enumerate(_queue):
        if place:
            run.stage = f"Waiting for {counted(place, 'other')}"
    _queue_changed.notify_all()


class ModelRun(BackgroundRun):
    """One model's check of the texts or, given `with_images`, of the pictures.

    Attributes:
        evidence: The results so far. Each batch replaces them as a whole.
        scores: A picture model's results with their notes, once it is done.
    """

    def __init__(
        self,
        model: str,
        inputs: Hashable,
        pairs: Sequence[Pair],
        with_images: PairsWithImages | None,
        may_download: bool,
    ) -> None:
        self.evidence = Evidence()
        self.scores: ModelScores | None = None
        self._count = len(with_images.complete if with_images else pairs)
        self._update: CheckUpdate | None = None
        super().__init__(model, inputs, partial(self._work, pairs, with_images, may_download))

    def _work(
        self, pairs: Sequence[Pair], with_images: PairsWithImages | None, may_download: bool
    ) -> None:
        if not may_download and sources.download_size(self.model):
            raise CritperiodError("it has to be downloaded again")
        source = sources.fetch(self.model, self._show_download)
        models = (None, source) if with_images else (source, None)
        for update in check_pairs(pairs, with_images, *models):
            self._update, self.evidence = update, update.evidence
            self.stage = f"{update.stage}: {update.done:,} of {update.total:,}"
            self._raise_if_stopped()
        if with_images:  # all of it is in the cache by now
            self.scores = score_pairs(source, with_images, "auto", self._raise_if_stopped)

    def _show_download(self, stage: str, done: int, total: int) -> None:
        self.stage = f"{stage}: {done / total:.0%}"
        self._raise_if_stopped()

    def _seconds_left(self) -> float | None:
        if self._update:
            return self._update.seconds_left
        return estimate_seconds([(self.model, self._count)])


def describe_progress(runs: Sequence[ModelRun]) -> str:
    """Says what the first unfinished run is doing, and how long all will take. Empty if none is."""
    running = [run for run in runs if run.is_running]
    if not running:
        return ""
    known = [seconds for run in running if (seconds := run._seconds_left()) is not None]
    time_left = f", {describe_time(sum(known))} left" if len(known) == len(running) else ""
    return running[0].stage + time_left
