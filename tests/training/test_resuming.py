"""Crashes, full disks and second writers, with real processes."""

import errno
import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest
from workloads import has_ended, has_progress, results, small_spec, wait_for

from critperiod.analysis.curves import select_rows
from critperiod.errors import CritperiodError
from critperiod.spec.files import dump_spec
from critperiod.store.progress import take_snapshot
from critperiod.store.study import Study
from critperiod.training.runner import run

LONG = small_spec(block=200, tail=200, seeds="0-1")
ALONE = {"device": "cpu", "workers": 1}


class Interruption(Exception):
    pass


@contextmanager
def training(folder, spec=LONG, workers=2, **more):
    """`critperiod run`, in a process group of its own."""
    file = folder.with_suffix(".toml")
    file.write_text(dump_spec(spec))
    options = ["--out", folder, "--device", "cpu", "--workers", str(workers)]
    command = [sys.executable, "-m", "critperiod", "run", file, *options]
    with subprocess.Popen(
        command, start_new_session=True, stderr=subprocess.PIPE, text=True, **more
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for_more(folder, process):
    before = take_snapshot(folder).done if has_progress(folder) else 0

    def grown():
        assert process.poll() is None, process.stderr.read()
        return has_progress(folder) and take_snapshot(folder).done > before

    wait_for(grown)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken") / "study"
    with training(folder) as process:
        assert process.wait() == 0
    return results(folder)


@pytest.mark.slow
def test_after_any_kill_the_same_command_gives_the_numbers_of_an_unbroken_run(tmp_path, unbroken):
    folder = tmp_path / "study"

    with training(folder) as process:  # everything at once, while a second writer is refused
        wait_for_more(folder, process)
        os.killpg(process.pid, signal.SIGSTOP)
        with pytest.raises(CritperiodError, match="another process is writing"):
            run(LONG, folder, **ALONE)
        os.killpg(process.pid, signal.SIGKILL)

    with training(folder) as process:  # the parent alone: its workers must not linger
        wait_for_more(folder, process)
        children = psutil.Process(process.pid).children()
        process.kill()
        assert len(children) >= 2
        wait_for(lambda: all(map(has_ended, children)))

    with training(folder) as process:  # one worker, as when memory runs out
        wait_for_more(folder, process)
        children = psutil.Process(process.pid).children()
        max(children, key=lambda child: child.memory_info().rss).kill()
        assert process.wait() == 1
        os.killpg(process.pid, signal.SIGTERM)
        message = process.stderr.read()
        assert "a worker process died" in message
        assert "Traceback" not in message

    assert not Study(folder).runs
    with training(folder) as process:
        assert process.wait() == 0
    Study(folder).verify()
    assert results(folder) == unbroken


@pytest.mark.slow
def test_a_file_size_limit_gives_one_message_and_loses_nothing(tmp_path):
    spec, folder = small_spec(), tmp_path / "study"
    before = results(run(spec, folder, **ALONE).folder)
    more = small_spec(seeds="0-3")

    def limit():  # room for weights, but not for a stack's whole state
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    with training(folder, more, preexec_fn=limit) as process:
        message = process.stderr.read()
        assert process.wait() == 1
    assert message.strip().startswith("Error: cannot write")
    assert len(message.strip().splitlines()) == 1
    assert not list(folder.rglob("*.partial"))
    Study(folder).verify()
    assert before.items() <= results(folder).items()
    assert run(more, folder, **ALONE).seeds == [0, 1, 2, 3]


def test_a_disk_that_fills_at_any_write_leaves_a_study_that_resumes_exactly(tmp_path, monkeypatch):
    spec, writes, room = small_spec(block=2, tail=2), 0, float("inf")

    def fsync(_):
        nonlocal writes
        writes += 1
        if writes > room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    expected, needed = results(run(spec, tmp_path / "unbroken", **ALONE).folder), writes
    assert needed > 10
    for allowed in range(needed):
        folder, writes, room = tmp_path / str(allowed), 0, allowed
        with pytest.raises(CritperiodError, match="No space left"):
            run(spec, folder, **ALONE)
        room = float("inf")
        run(spec, folder, **ALONE).verify()
        assert results(folder) == expected


def test_a_state_left_by_a_crash_after_the_last_write_is_ignored_and_cleared(tmp_path):
    spec, folder, kept = small_spec(), tmp_path / "study", tmp_path / "kept"

    def keep_state(done, total):
        if 0 < done < total:
            shutil.copytree(folder / "progress", kept, dirs_exist_ok=True)

    study = run(spec, folder, on_progress=keep_state, **ALONE)
    shutil.copytree(kept, folder / "progress", dirs_exist_ok=True)
    assert len(take_snapshot(folder).metrics) == len(study.metrics)
    run(spec, folder, **ALONE)
    assert not has_progress(folder)


def test_quick_training_saves_less_often_and_gives_the_same_files(tmp_path, monkeypatch):
    spec = small_spec(block=10, tail=460)

    def train(seconds):
        monkeypatch.setattr("critperiod.training.plan.SAVE_SECONDS", seconds)
        saved = []
        study = run(
            spec, tmp_path / str(seconds), on_progress=lambda n, _: saved.append(n), **ALONE
        )
        return [done // 2 for done in saved], study

    (often, slow), (seldom, quick) = train(0), train(10**9)
    assert often == [0, 10, 20, *range(50, 480, 50), 480]
    assert seldom == [0, 10, 20, 50, 100, 150, 200, 300, 450, 480]
    assert [list(record.losses) for record in quick.runs.values()] == [often[1:]] * 2
    assert results(quick.folder) == results(slow.folder)


def test_adding_seeds_trains_only_the_new_ones(tmp_path):
    spec, folder, reports = small_spec(), tmp_path / "study", []
    run(spec, folder, **ALONE)
    written = {path: path.stat().st_mtime_ns for path in (folder / "runs").rglob("*.*")}
    study = run(spec, folder, seeds="0-2", on_progress=lambda *at: reports.append(at), **ALONE)
    assert study.seeds == [0, 1, 2]
    assert (reports[0], reports[-1]) == ((2 * 80, 6 * 80), (6 * 80, 6 * 80))
    assert {path: path.stat().st_mtime_ns for path in written} == written


def test_a_changed_spec_is_refused_by_field_and_changes_nothing(tmp_path):
    folder = run(small_spec(), tmp_path / "study", **ALONE).folder
    before = results(folder), (folder / "study.json").read_bytes()
    with pytest.raises(CritperiodError, match=r"another training\.rate"):
        run(small_spec(training={"batch": 4, "rate": 0.01}), folder, seeds="0-1", **ALONE)
    assert (results(folder), (folder / "study.json").read_bytes()) == before


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(CritperiodError, match="holds other files"):
        run(small_spec(), tmp_path, **ALONE)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_snapshot_shows_the_very_rows_that_the_finished_study_will_have(tmp_path):
    spec, folder = small_spec(), tmp_path / "study"

    def interrupt(done, _):
        if done >= 2 * 50:
            raise Interruption

    with pytest.raises(Interruption):
        run(spec, folder, on_progress=interrupt, **ALONE)
    early = take_snapshot(folder)
    assert (early.done, early.total, early.flagged) == (100, 160, {})
    seen = select_rows(early.metrics, "margin", "held-out", "color")
    assert list(seen["step"]) == [0, 30, 50] * 2
    final = seen.merge(run(spec, folder, **ALONE).metrics, on=["arm", "seed", "step"])
    assert list(final["value"]) == pytest.approx(list(final["margin"]), rel=1e-6)
    assert set(take_snapshot(folder).flagged.values()) == {"learned nothing"}


def test_a_damaged_study_is_named_and_neither_passes_nor_grows(tmp_path):
    folder = run(small_spec(block=2, tail=2), tmp_path / "study", **ALONE).folder
    (folder / "runs/late/0/metrics.csv").write_text("step\n")
    before = results(folder), (folder / "study.json").read_bytes()
    for seeds in ("0", "0-1"):
        with pytest.raises(CritperiodError, match=r"late/0/metrics\.csv is damaged"):
            run(folder, seeds=seeds, **ALONE)
    assert (results(folder), (folder / "study.json").read_bytes()) == before


def test_edited_labels_reach_a_study_that_has_nothing_left_to_train(tmp_path):
    folder = run(small_spec(block=2, tail=2, title="Frist"), tmp_path / "study", **ALONE).folder
    before, edited = results(folder), small_spec(block=2, tail=2, title="First", description="Mine")
    assert run(edited, folder, **ALONE).spec == edited
    assert results(folder) == before
