"""Background jobs, as real processes."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from workloads import has_ended, has_progress, results, small_spec, wait_for

from critperiod.errors import CritperiodError
from critperiod.spec.files import dump_spec
from critperiod.store.catalog import open_study
from critperiod.store.progress import take_snapshot
from critperiod.training import jobs
from critperiod.training.jobs import current_job, list_jobs, stop, submit
from critperiod.training.rate import time_for
from critperiod.training.removal import delete_study, user_study_names
from critperiod.training.runner import run

ENDLESS = small_spec("endless", block=9000, tail=2000)


@pytest.fixture(autouse=True)
def no_job_is_left_running(home, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")  # an endless job would repay compiling
    yield
    for job in list_jobs():
        stop(job.study)


def process_of(job):
    children = psutil.Process().children()
    (process,) = (c for c in children if any(f"{job.folder}/" in part for part in c.cmdline()))
    return process


def ended(study):
    return wait_for(lambda: not (job := current_job(study)).active and job)


@pytest.mark.slow
def test_jobs_queue_once_each_and_stop(monkeypatch):
    with ThreadPoolExecutor() as clicks:
        first, *again = clicks.map(lambda _: submit(ENDLESS, "0", "cpu"), range(4))
    assert [job.number for job in again] == [first.number] * 3
    submit(small_spec("waiting"), "0", "cuda:99")
    with pytest.raises(CritperiodError, match=r"queued with another training\.batch"):
        submit(small_spec("waiting", training={"batch": 8}), "0", "cpu")
    with pytest.raises(CritperiodError, match="stop it first"):
        delete_study("waiting")
    monkeypatch.setattr(jobs, "MAX_ACTIVE", 2)
    with pytest.raises(CritperiodError, match="2 jobs are queued already"):
        submit(ENDLESS, "0-5", "cpu")

    wait_for(lambda: time_for(1))
    assert [job.state for job in list_jobs()] == ["training", "queued"]
    assert user_study_names() == ["waiting", "endless"]
    process = process_of(first)
    family = [process, *process.children()]
    stop("endless")
    assert current_job("endless").state == "stopped"
    assert take_snapshot(first.out).done > 0
    wait_for(lambda: all(map(has_ended, family)))

    failed = ended("waiting")
    assert failed.state == "failed"
    assert failed.message.startswith("device 'cuda:99' is not")
    delete_study("waiting")
    delete_study("endless")
    assert (user_study_names(), list_jobs()) == ([], [])


@pytest.mark.slow
def test_a_killed_job_shows_as_interrupted_and_resumes_exactly(tmp_path):
    spec = small_spec(block=200, tail=100)
    job = submit(spec, "0", "cpu")
    wait_for(lambda: has_progress(job.out))
    process_of(job).kill()
    assert ended("tiny").state == "interrupted"
    with pytest.raises(CritperiodError, match="results do not mix"):
        submit(small_spec(), "0", "cpu")

    unbroken = tmp_path / "unbroken"  # the same stacks, from the start
    unbroken.mkdir()
    (unbroken / "study.json").write_bytes((job.out / "study.json").read_bytes())
    submit(spec, "0", "cpu")
    run(spec, unbroken, device="cpu", workers=1)
    assert ended("tiny").state == "finished"
    assert len(list_jobs()) == 1
    assert results(open_study("tiny").folder) == results(unbroken)


def test_wrong_seeds_start_nothing():
    with pytest.raises(CritperiodError, match="seeds: cannot read"):
        submit(ENDLESS, "first", "cpu")
    assert list_jobs() == []


@pytest.mark.slow
def test_a_job_outlives_the_terminal_that_started_it(tmp_path):
    (file := tmp_path / "spec.toml").write_text(dump_spec(small_spec()))
    script = f"""
import signal, time, critperiod, critperiod.training.jobs as jobs
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # which nohup would have it ignore
jobs.submit(critperiod.load_spec({str(file)!r}), "0", "cpu")
print(flush=True)
time.sleep(600)
"""
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as terminal:
        terminal.stdout.readline()
        os.killpg(terminal.pid, signal.SIGHUP)
    assert ended("tiny").state == "finished"
