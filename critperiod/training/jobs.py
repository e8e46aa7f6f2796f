"""Training in the background: each job is a detached process with a small folder of its own.

Nothing is kept in memory, so any process can list or stop any job. A job's process holds a lock
for as long as it lives; a job that should be alive and holds none was interrupted.
"""

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from critperiod.errors import CritperiodError
from critperiod.spec.files import changed_fields, dump_spec, load_spec
from critperiod.spec.study import StudySpec
from critperiod.spec.sweep import SweepSpec
from critperiod.spec.typed import parse_numbers
from critperiod.store.catalog import HOME_VARIABLE, home, user_folder
from critperiod.store.files import retry_if_denied, write_atomically
from critperiod.store.records import Document, read_document
from critperiod.store.sweeps import index_for
from critperiod.store.writer import LOCK, is_being_written, manifest_for, write_document

MAX_ACTIVE = 10  # each waits as a process of its own
POLL_SECONDS = 0.2

_RECORD, _SPEC, _SWEEP, _STOP, _LOG = "job.json", "spec.toml", "sweep.json", "stop", "log.txt"
_STOP_SECONDS = 30
# On Windows, a hidden console of its own lets a job outlive the terminal. With no console at all
# (DETACHED_PROCESS), each of its workers would open a window.
_WINDOWS_FLAGS = "CREATE_NEW_PROCESS_GROUP", "CREATE_NO_WINDOW"


class Job(Document):
    """The content of `job.json`: a request to train a study or a sweep, and how it stands."""

    number: int  # jobs train in this order
    study: str  # the name of its folder among the user's studies, also if it is a sweep
    seeds: str
    device: str
    state: Literal["queued", "training", "finished", "failed", "stopped", "interrupted"] = "queued"
    message: str = ""  # why it failed
    note: str = ""  # whether it compiles and why, or what it does besides training

    @property
    def active(self) -> bool:
        return self.state in ("queued", "training")

    @property
    def folder(self) -> Path:
        return home() / "jobs" / str(self.number)

    @property
    def out(self) -> Path:
        """The folder that it trains into."""
        return home() / "studies" / self.study

    @property
    def log(self) -> Path:
        return self.folder / _LOG

    @property
    def spec(self) -> StudySpec:
        return load_spec(self.folder / _SPEC)

    @property
    def sweep(self) -> SweepSpec | None:
        """The sweep that it trains, or None if it trains the study in `spec`."""
        path = self.folder / _SWEEP
        return read_document(path, SweepSpec) if path.exists() else None

    @property
    def asked_to_stop(self) -> bool:
        return (self.folder / _STOP).exists()

    def save(self) -> None:
        write_document(self.folder / _RECORD, self)


def read_job(folder: Path) -> Job:
    """Reads a job as its process last saved it, whether or not that process still lives."""
    return read_document(folder / _RECORD, Job)


def list_jobs() -> list[Job]:
    """Returns all jobs, oldest first."""
    if not (home() / "jobs").is_dir():
        return []
    with _queue() as jobs:
        return jobs


def current_job(study: str) -> Job | None:
    """Returns the study's first active job, or else its last."""
    jobs = [job for job in list_jobs() if job.study == study]
    return next((job for job in jobs if job.active), jobs[-1] if jobs else None)


def submit(spec: StudySpec, seeds: str, device: str = "auto", study: str | None = None) -> Job:
    """Queues a job, unless an active one covers these seeds already. Submitting again resumes."""
    wanted = set(parse_numbers(seeds))
    job = Job(number=0, study=study or user_folder(spec.name).name, seeds=seeds, device=device)
    with _queue() as jobs:
        manifest_for(job.out, spec)
        for other in _active_on_same_study(job, jobs):
            _check_alike(job, ["design"] if other.sweep else changed_fields(other.spec, spec))
            if wanted.issubset(parse_numbers(other.seeds)) and not other.asked_to_stop:
                return other
        return _enqueue(job, jobs, _SPEC, dump_spec(spec))


def submit_sweep(spec: SweepSpec, device: str = "auto", sweep: str | None = None) -> Job:
    """Queues a whole sweep as one job, unless an active one has the same sweep."""
    name = sweep or user_folder(spec.study.name).name
    job = Job(number=0, study=name, seeds=spec.study.seeds, device=device)
    with _queue() as jobs:
        index_for(job.out, spec)
        for other in _active_on_same_study(job, jobs):
            queued = other.sweep
            _check_alike(job, queued.differences(spec) if queued else ["design"])
            if queued == spec and not other.asked_to_stop:
                return other
        return _enqueue(job, jobs, _SWEEP, spec.model_dump_json())


def _active_on_same_study(job: Job, jobs: list[Job]) -> list[Job]:
    return [other for other in jobs if other.study == job.study and other.active]


def _check_alike(job: Job, changed: list[str]) -> None:
    if changed:
        raise CritperiodError(
            f"{job.study} is queued with another {', '.join(changed)}; choose another name"
        )


def _enqueue(job: Job, jobs: list[Job], file: str, content: str) -> Job:
    """Numbers and starts a job. `content` is its spec, which is stored in `file`."""
    if not _active_on_same_study(job, jobs) and is_being_written(job.out):
        raise CritperiodError(f"{job.study} is training in a terminal; wait, or stop it there")
    if sum(other.active for other in jobs) >= MAX_ACTIVE:
        raise CritperiodError(f"{MAX_ACTIVE} jobs are queued already; wait for one or stop one")
    job.number = max((other.number for other in jobs), default=0) + 1
    shutil.rmtree(job.folder, ignore_errors=True)  # left by a submission that was cut short
    write_atomically(job.folder / file, content.encode())
    job.save()
    _start(job)
    _forget(other for other in jobs if other.study == job.study and not other.active)
    return job


def stop(study: str) -> None:
    """Ends the study's jobs, and waits for that. What they saved stays."""
    with _queue() as jobs:
        for job in jobs:
            if job.study == study and job.active:
                (job.folder / _STOP).touch()
    deadline = time.monotonic() + _STOP_SECONDS
    while any(job.study == study and job.active and job.asked_to_stop for job in list_jobs()):
        if time.monotonic() > deadline:
            raise CritperiodError(f"{study} was asked to stop, but has not stopped yet")
        time.sleep(POLL_SECONDS / 2)


@contextmanager
def without_jobs(study: str) -> Iterator[None]:
    """Keeps jobs away from a study during the block, then forgets its old ones."""
    with _queue() as jobs:
        its_jobs = [job for job in jobs if job.study == study]
        if any(job.active for job in its_jobs):
            raise CritperiodError(f"{study} is queued or training; stop it first")
        yield
        _forget(its_jobs)


def forget_ended_jobs(folder: Path) -> None:
    """Removes a study's ended jobs, which say nothing once it has trained further."""
    if folder.parent.resolve() == (home() / "studies").resolve():
        with _queue() as jobs:
            _forget(job for job in jobs if job.study == folder.name and not job.active)


def _forget(jobs: Iterable[Job]) -> None:
    for job in jobs:
        retry_if_denied((job.folder / _RECORD).unlink)
        shutil.rmtree(job.folder, ignore_errors=True)  # on Windows its log may still be open


@contextmanager
def _queue() -> Iterator[list[Job]]:
    """Yields all jobs while it holds the queue's lock.

    Testing whether a job is alive takes the job's lock for a moment, so such tests must not
    overlap.
    """
    folder = home() / "jobs"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / LOCK):
            jobs = (_inspect(path.parent) for path in folder.glob(f"*/{_RECORD}"))
            yield sorted(jobs, key=lambda job: job.number)
    except OSError as error:
        raise CritperiodError(f"cannot use {error.filename or folder}: {error.strerror}") from None


def _inspect(folder: Path) -> Job:
    """Reads a job, and marks it as stopped or interrupted if its process has died."""
    alive = _is_alive(folder)  # first, so that a job that ends meanwhile is read as it ended
    job = read_job(folder)
    if job.active and not alive:
        job.state = "stopped" if job.asked_to_stop else "interrupted"
    return job


def _is_alive(folder: Path) -> bool:
    try:
        with FileLock(folder / LOCK, timeout=0):
            return False
    except Timeout:
        return True


def _start(job: Job) -> None:
    """Starts the job's process, and waits until it holds its lock and so counts as alive."""
    paths = (job.folder / LOCK).resolve(), job.log.resolve()
    process = subprocess.Popen(
        [sys.executable, "-m", "critperiod.training.background", *paths],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=Path(__file__).parents[2],  # `-m` then finds this very package
        env=os.environ | {HOME_VARIABLE: str(home().resolve())},
        start_new_session=True,
        creationflags=sum(getattr(subprocess, flag, 0) for flag in _WINDOWS_FLAGS),
    )
    threading.Thread(target=process.wait, daemon=True).start()  # or it would stay a zombie
    while process.poll() is None and not _is_alive(job.folder):
        time.sleep(0.02)
