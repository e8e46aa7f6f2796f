"""`--scheduler`, against a Dask scheduler and workers that the tests start on loopback."""

import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from browsing import free_port
from distributed import Client
from workloads import results, small_spec, wait_for

from critperiod.errors import CritperiodError
from critperiod.training import pools
from critperiod.training.runner import run

SPEC = small_spec(block=100, tail=100)
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        def start_workers(count):
            options = ["--nthreads", "1", "--no-nanny", "--local-directory", tmp_path / "dask"]
            workers = [start("worker", address, *options) for _ in range(count)]
            with Client(address, timeout=120, set_as_default=False) as client:
                wait_for(lambda: len(client.nthreads()) == count)
            return workers

        scheduler = start("scheduler", "--port", str(port))
        yield SimpleNamespace(address=address, scheduler=scheduler, start_workers=start_workers)


def killing(process):
    """Its calls come between the two results of a round, so work is still out."""

    def on_progress(done, _):
        if done >= 150:
            process.kill()

    return on_progress


def test_a_study_outlives_a_worker_and_resumes_without_its_scheduler(tmp_path, cluster):
    options = {"scheduler": cluster.address, "device": "cpu"}
    cluster.start_workers(0)
    with pytest.raises(CritperiodError, match="has no workers"):
        run(SPEC, tmp_path / "none", **options)

    workers = cluster.start_workers(2)
    study = run(SPEC, tmp_path / "spread", on_progress=killing(workers[0]), **options)
    assert workers[0].wait() != 0
    assert len(study.manifest.stacks) == 2

    with pytest.raises(CritperiodError, match="device 'cuda:99' is not available"):
        run(SPEC, tmp_path / "absent", **options | {"device": "cuda:99"})

    # The same stacks, trained here, must give the same bytes.
    local = tmp_path / "local"
    local.mkdir()
    plan = study.manifest.model_copy(update={"finished": []})
    (local / "study.json").write_text(plan.model_dump_json())
    with pytest.raises(CritperiodError, match="the same command resumes"):
        run(SPEC, local, on_progress=killing(cluster.scheduler), **options)
    assert results(run(SPEC, local, device="cpu", workers=1).folder) == results(study.folder)


def test_an_absent_scheduler_is_named(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(pools, "CONNECT_SECONDS", 0.5)
    address, folder = f"tcp://127.0.0.1:{free_port()}", tmp_path / "study"
    status, _, message = cli("run", "classroom", "--scheduler", address, "--out", folder)
    assert status == 1
    assert f"cannot reach a Dask scheduler at {address}" in message
    assert not folder.exists()
