"""What Windows does differently, with stand-ins that act as its documentation says."""

import errno
import io
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest
from workloads import has_ended, results, small_spec, wait_for

from critperiod.errors import CritperiodError
from critperiod.store import files, writer
from critperiod.store.archive import import_study, pack_study
from critperiod.store.catalog import list_studies, open_study
from critperiod.store.files import write_atomically
from critperiod.store.prune import prune
from critperiod.training import jobs
from critperiod.training.removal import delete_study
from critperiod.training.runner import run

ALONE = {"device": "cpu", "workers": 1}
QUICK = {"block": 2, "tail": 2}


@pytest.fixture
def deny(monkeypatch):
    """Makes a method of Path fail `times` in a row for each file, as while another has it open."""
    monkeypatch.setattr(files, "_PAUSE_SECONDS", 0)

    def deny(method, times):
        real, calls = getattr(Path, method), Counter()

        def in_use(path, *arguments, **options):
            calls[path] += 1
            if calls[path] % (times + 1):
                raise PermissionError(errno.EACCES, "Access is denied", str(path))
            return real(path, *arguments, **options)

        monkeypatch.setattr(Path, method, in_use)

    return deny


def test_files_that_a_page_is_reading_fail_no_job(tmp_path, deny, monkeypatch):
    spec = small_spec(**QUICK)
    undisturbed = results(run(spec, tmp_path / "undisturbed", **ALONE).folder)
    for method in ("replace", "rename", "unlink", "read_bytes"):
        deny(method, 2)
    study = run(spec, **ALONE)
    copy = import_study(io.BytesIO(pack_study(study)), "shared.zip", "copy")
    delete_study("tiny")
    assert not study.folder.exists()
    monkeypatch.undo()
    assert results(copy.folder) == undisturbed


def test_a_file_that_stays_open_is_named_and_kept(tmp_path, deny):
    path = tmp_path / "report.md"
    path.write_bytes(b"old")
    deny("replace", 10**6)
    with pytest.raises(CritperiodError, match=r"report\.md: Access is denied"):
        write_atomically(path, b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_worker_ends_with_its_parent_though_the_parents_id_stays():
    worker = """
import os, time
from critperiod.training.pools import end_with
parent = os.getppid()
os.getppid = lambda: parent
end_with(parent)
print(os.getpid(), flush=True)
time.sleep(600)
"""
    script = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {worker!r}])"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        orphan = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    try:
        wait_for(lambda: has_ended(orphan), 30)
    finally:
        if not has_ended(orphan):
            orphan.kill()


def with_arm(arm, name="tiny"):
    arms = small_spec(**QUICK).model_dump()["arms"]
    arms[arm] = arms.pop("early")
    return small_spec(name, **QUICK, arms=arms, contrasts=[[arm, "late"]], matched=[])


@pytest.mark.parametrize("name", ["con", "nul", "com1", "lpt9"])
def test_no_new_folder_gets_a_devices_name(tmp_path, name):
    study = run(small_spec(**QUICK), **ALONE)
    before = set(tmp_path.rglob("*"))
    for attempt in (
        lambda: run(small_spec(name), **ALONE),
        lambda: run(with_arm(name, "other"), **ALONE),
        lambda: run(small_spec(), tmp_path / f"{name.upper()}.old", **ALONE),
        lambda: jobs.submit(small_spec(name), "0", "cpu"),
        lambda: import_study(io.BytesIO(pack_study(study)), "shared.zip", name),
        lambda: prune(study, tmp_path / name, []),
    ):
        with pytest.raises(CritperiodError, match=r"cannot be named .*Windows"):
            attempt()
    assert set(tmp_path.rglob("*")) == before


def test_a_stored_study_with_such_names_opens_grows_and_travels(monkeypatch):
    with monkeypatch.context() as before_the_rule:
        before_the_rule.setattr(writer, "check_folder_name", lambda *_: None)
        run(with_arm("con", "nul"), **ALONE)
    assert "nul" in list_studies()
    assert run("nul", seeds=1, **ALONE).seeds == [0, 1]
    copy = import_study(io.BytesIO(pack_study(open_study("nul"))), "shared.zip", "copy")
    assert set(copy.metrics["arm"]) == {"con", "late"}
