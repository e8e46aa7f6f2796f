"""The process of one job: `python -m critperiod.training.background LOCK LOG`. See `jobs`."""

import os
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from critperiod.errors import CritperiodError

if TYPE_CHECKING:
    from critperiod.training.jobs import Job


def main(lock: Path, log: Path) -> None:
    """Waits for the earlier jobs, trains this one, and records how it ended."""
    with log.open("wb") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    # Whoever started this process waits for the lock, so it comes before the slow imports.
    with FileLock(lock):
        from critperiod.training.jobs import POLL_SECONDS, list_jobs, read_job

        job = read_job(lock.parent)
        threading.Thread(target=_end_when_asked, args=(job, POLL_SECONDS), daemon=True).start()
        while any(other.active and other.number < job.number for other in list_jobs()):
            time.sleep(5 * POLL_SECONDS)
        try:
            _train(job)
            job.state = "finished"
        except CritperiodError as error:
            job.state, job.message = "failed", str(error)
        except Exception as error:
            job.state, job.message = "failed", f"{error!r}. The traceback is in {job.log}."
            raise
        finally:
            job.save()


def _end_when_asked(job: "Job", interval: float) -> None:
    while not job.asked_to_stop:
        time.sleep(interval)
    os._exit(0)  # a study is safe against its writer's death at any moment


def _train(job: "Job") -> None:
    from critperiod.training.runner import run

    def note(text: str) -> None:
        job.note = text
        job.save()

    def stage(name: str, done: int, total: int) -> None:
        note(f"{name}: {done} of {total} done.")

    job.state = "training"
    job.save()
    if sweep := job.sweep:
        from critperiod.training.sweeps import train_sweep  # it loads pandas, which a study skips

        train_sweep(sweep, job.out, device=job.device, on_note=note, on_stage=stage)
    else:
        run(job.spec, job.out, seeds=job.seeds, device=job.device, on_note=note, on_stage=stage)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
