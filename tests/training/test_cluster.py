"""`--scheduler`, against a Dask scheduler and workers that the tests start on loopback."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from browsing import free_port
from distributed import Client
from workloads import results, small_spec, wait_for

from critperiod.errors import CritperiodError
from critperiod.training import pools
from critperiod.training.runner import run

SPEC = small_spec(block=100, tail=100)
GUIDE = (Path(__file__).parents[2] / "docs" / "training.md").read_text("utf-8")


@pytest.fixture
def cluster(tmp_path, request):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(role, *options, stand_in=None):
            """The guide's own command, on a free port. `stand_in` is the code of its critperiod."""
            (line,) = re.findall(f"^dask {role} .*", GUIDE, re.MULTILINE)
            arguments = line.replace("8786", str(port)).replace("--nworkers 4", "").split()
            folder = tmp_path / f"{role}-{free_port()}"
            folder.mkdir()
            if stand_in:
                (folder / "critperiod.py").write_text(stand_in)
            process = subprocess.Popen(
                [sys.executable, "-m", *arguments, *options],
                env=os.environ | {"PYTHONPATH": str(folder)},
                stderr=subprocess.DEVNULL,
                cwd=folder,
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        def start_workers(count, **more):
            options = ["--no-nanny", "--local-directory", tmp_path / "dask"]
            workers = [start("worker", *options, **more) for _ in range(count)]
            with Client(address, timeout=120, set_as_default=False) as client:
                wait_for(lambda: len(client.nthreads()) == count)
            return workers

        scheduler = start(
            "scheduler", "--port", str(port), stand_in=getattr(request, "param", None)
        )
        yield SimpleNamespace(address=address, scheduler=scheduler, start_workers=start_workers)


def killing(process):
    """Its calls come between the two results of a round, so work is still out."""

    def on_progress(done, _):
        if done >= 150:
            process.kill()

    return on_progress


@pytest.mark.slow
def test_a_study_outlives_a_worker_and_resumes_without_its_scheduler(tmp_path, cluster):
    options = {"scheduler": cluster.address, "device": "cpu"}
    cluster.start_workers(0)
    with pytest.raises(CritperiodError, match="has no workers"):
        run(SPEC, tmp_path / "none", **options)

    workers = cluster.start_workers(2)
    for process in (cluster.scheduler, *workers):
        sockets = psutil.Process(process.pid).net_connections()
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    study = run(SPEC, tmp_path / "spread", on_progress=killing(workers[0]), **options)
    assert workers[0].wait() != 0
    assert len(study.manifest.stacks) == 2

    with pytest.raises(CritperiodError, match=r"'cuda:99' .*not available"):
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
    assert "cannot reach" in message
    assert address in message
    assert not folder.exists()


ABSENT = "raise ModuleNotFoundError(\"No module named 'critperiod'\")"


@pytest.mark.parametrize(
    ("cluster", "on_worker", "cause"),
    [
        (ABSENT, None, "the Dask scheduler .*'critperiod'"),
        (None, ABSENT, "the Dask worker .*'critperiod'"),
        (None, "__version__ = '0.1'", r"the Dask worker .*critperiod 0\.1"),
    ],
    indirect=["cluster"],
    ids=["scheduler", "worker", "version"],
)
def test_a_machine_without_this_critperiod_is_named(tmp_path, cli, cluster, on_worker, cause):
    cluster.start_workers(1, stand_in=on_worker)
    folder = tmp_path / "study"
    status, _, message = cli("run", "classroom", "--scheduler", cluster.address, "--out", folder)
    assert status == 1
    assert re.fullmatch(f"Error: {cause}.*", message.strip())
    assert not folder.exists()
