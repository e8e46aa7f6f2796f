"""Background jobs, as real processes."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from workloads import has_ended, has_progress, results, small_spec, wait_for

from critperiod.errors import CritperiodError
from critperiod.store.catalog import open_study
from critperiod.store.live import take_snapshot
from critperiod.training import jobs, processes
from critperiod.training.jobs import current_job, list_jobs, stop, submit
from critperiod.training.removal import delete_study, own_studies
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

    wait_for(lambda: current_job("endless").seconds_left)
    assert [job.state for job in list_jobs()] == ["training", "queued"]
    assert own_studies() == ["waiting", "endless"]
    process = process_of(first)
    family = [process, *process.children()]
    stop("endless")
    assert current_job("endless").state == "stopped"
    assert take_snapshot(first.out).done > 0
    wait_for(lambda: all(map(has_ended, family)))

    failed = ended("waiting")
    assert failed.state == "failed"
    assert failed.message.startswith("device 'cuda:99' is not available")
    delete_study("waiting")
    delete_study("endless")
    assert (own_studies(), list_jobs()) == ([], [])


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
def test_a_process_that_stood_by_takes_the_next_job_and_an_unused_one_ends(monkeypatch):
    def stand_by():
        before = set(psutil.Process().children())
        processes.keep_one_ready()
        processes.keep_one_ready()
        (process,) = set(psutil.Process().children()) - before
        return process

    ready = stand_by()
    submit(ENDLESS, "0", "cpu")
    wait_for(lambda: current_job("endless").note)
    assert current_job("endless").note.startswith("Training without compiling")
    family = [ready, *ready.children()]
    stop("endless")
    wait_for(lambda: all(map(has_ended, family)))

    monkeypatch.setattr(processes, "STANDBY_SECONDS", 1)
    unused = stand_by()
    wait_for(lambda: has_ended(unused))
