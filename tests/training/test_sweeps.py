"""Sweeps: training, resuming, growing and failing, and the commands around them."""

import io
import json
import re
import shutil
import signal
import subprocess
import sys

import pandas as pd
import pytest
from workloads import has_progress, results, small_spec, wait_for

from critperiod import CritperiodError, list_studies, open_study, run
from critperiod.spec.files import dump_spec
from critperiod.spec.sweep import design_sweep
from critperiod.store.catalog import open_sweep
from critperiod.store.writer import locked
from critperiod.training.jobs import current_job, list_jobs, stop, submit, submit_sweep
from critperiod.training.removal import delete_study, user_study_names
from critperiod.training.sweeps import sweep

ALONE = {"device": "cpu", "workers": 1}
BRIEF = small_spec(block=2, tail=2)
RATES = {"training.rate": [0.001, 0.01]}


def all_results(folder):
    return {cell.name: results(cell) for cell in folder.glob("*/")}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept") / "grid"
    return sweep(BRIEF, RATES | {"phases.tail": "2,4"}, folder, seeds="0-1", **ALONE)


@pytest.fixture
def grid(trained, home):
    """A copy among the user's studies."""
    return shutil.copytree(trained.folder, home / "studies" / "grid")


@pytest.fixture
def toml(tmp_path):
    (tmp_path / "brief.toml").write_text(dump_spec(BRIEF))
    return tmp_path / "brief.toml"


def test_a_cell_is_the_study_that_run_would_train(trained, tmp_path):
    by_hand = small_spec(block=2, tail=4, training={"batch": 4, "rate": 0.01})
    study = run(by_hand, tmp_path / "study", seeds="0-1", **ALONE)
    assert trained.cells[-1].values == {"training.rate": 0.01, "phases.tail.steps": 4}
    assert results(trained.cells[-1].folder) == results(study.folder)


def test_named_choices_replace_no_column_and_resume_by_the_sweeps_name(cli):
    vary = {
        "phase": {"slow": {"training.rate": 1e-4}, "usual": {}},
        "tail": {"any": {"model.mlp": 8}},
    }
    mine = sweep(BRIEF, vary, seeds="0", fixed={"name": "mine"}, **ALONE)
    assert set(mine.metrics["choice.phase"]) == {"slow", "usual"}
    assert "tail" in set(mine.metrics["phase"])
    assert "| slow | any |" in cli("report", "mine")[1]
    assert "trained already" in cli("sweep", "mine", "--dry-run")[1]
    assert "named choices" in cli("sweep", "mine", "--vary", "phase=fast")[2]


@pytest.mark.slow
def test_a_killed_sweep_resumes_exactly(tmp_path):
    spec, file, folder = small_spec(block=100), tmp_path / "spec.toml", tmp_path / "killed"
    file.write_text(dump_spec(spec))
    line = "--vary training.rate=0.001,0.01 --device cpu --workers 1"
    arguments = [sys.executable, "-m", "critperiod", "sweep", file, "--out", folder, *line.split()]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
        wait_for(lambda: has_progress(folder / "rate-0.01"))
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert [cell.state for cell in open_sweep(folder).cells] == ["finished", "unfinished"]

    counts, notes = [], []
    sweep(folder, on_progress=lambda *count: counts.append(count), on_note=notes.append, **ALONE)
    assert "2 runs left" in notes[0]
    assert counts == sorted(counts)
    assert 440 < counts[0][0] < counts[-1][0] == counts[-1][1] == 880
    assert all_results(folder) == all_results(sweep(spec, RATES, **ALONE).folder)


def test_new_values_and_seeds_join_what_is_there(grid):
    before = all_results(grid)
    grown = sweep("grid", {"training.rate": "0.003", "phases.tail": "2"}, seeds="2", **ALONE)
    assert (grown.spec.axes[0].values, grown.spec.seeds) == ((0.001, 0.003, 0.01), (0, 1, 2))
    assert [len(study.runs) for study in grown.studies] == [6] * 6
    for name, runs in before.items():
        assert all_results(grid)[name].items() >= runs.items()
    assert {cell.state for cell in grown.cells} == {"finished"}


def test_other_values_make_another_sweep_unless_the_first_is_named():
    first, second, again = (
        sweep(BRIEF, {"training.rate": rates}, **ALONE) for rates in ("0.1,1", "0.2", "1,0.1")
    )
    assert first.folder == again.folder != second.folder
    assert [len(open_sweep(each.folder).cells) for each in (first, second)] == [2, 1]


def test_a_sweep_resumed_with_other_workers_is_grouped_and_rounded_as_it_began(tmp_path):
    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    whole = sweep(BRIEF, RATES, tmp_path / "whole", seeds="0-1", **ALONE)
    with pytest.raises(KeyboardInterrupt):
        sweep(BRIEF, RATES, tmp_path / "broken", seeds="0-1", on_progress=stop, **ALONE)
    resumed = sweep(tmp_path / "broken", device="cpu", workers=2)
    assert [len(study.manifest.stacks) for study in resumed.studies] == [1, 1]
    assert all_results(resumed.folder) == all_results(whole.folder)


@pytest.mark.parametrize(
    ("vary", "fixed", "cause"),
    [
        (RATES, {}, "another choice of axes"),
        (RATES | {"phases.tail": "2"}, {"training.batch": 8}, r"another training\.batch"),
        (
            RATES | {"phases.tail": range(6, 30, 2)},
            {},
            "together with .* 12 .* 14",
        ),
    ],
)
def test_another_sweep_does_not_mix_in(grid, vary, fixed, cause):
    index = (grid / "sweep.json").read_bytes()
    with pytest.raises(CritperiodError, match=cause):
        sweep(BRIEF, vary, grid, fixed=fixed, **ALONE)
    assert (grid / "sweep.json").read_bytes() == index


def test_a_failed_cell_leaves_the_others_and_is_tried_again(grid, cli):
    first = grid / "rate-0.001_tail-2"
    with locked(first):
        status, out, error = cli("sweep", "grid", "--seeds", "0-2", "--workers", "1")
    assert (status, error.strip().count("\n")) == (1, 0)
    assert "1 of 4 cells failed" in error
    assert "4 cells, 24 runs, 168 updates." in out
    cells = json.loads(cli("report", grid, "--json")[1])["cells"]
    assert [cell["state"] for cell in cells] == ["failed"] + ["finished"] * 3
    assert cells[0]["verdict"] is None
    assert cells[0]["error"].endswith(f"writing to {first}")
    assert cli("sweep", "grid", "--workers", "1")[0] == 0
    assert {cell.state for cell in open_sweep(grid).cells} == {"finished"}


def test_a_damaged_or_foreign_cell_is_named_and_the_others_are_read(grid, cli):
    (grid / "rate-0.001_tail-2/runs/late/1/metrics.csv").write_text("step,")
    shutil.copy(grid / "rate-0.01_tail-4/study.json", grid / "rate-0.001_tail-4")
    errors = [cell.error for cell in open_sweep("grid").cells]
    assert "metrics.csv is damaged" in errors[0]
    assert "another training.rate" in errors[1]
    assert errors[2:] == ["", ""]
    assert "failed in 2" in cli("report", "grid")[1]
    assert "metrics.csv" in json.loads(cli("studies", "--json")[1])["sweeps"][-1]["error"]
    assert cli("export", "grid")[:2] == (1, "")  # rather than a table with cells left out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "sweep.json is damaged"),
        ('{"format": 1}', "sweep.json is damaged"),
        ('{"format": 3}', "has format 3.* 2"),
        ('{"format": 1, "study_format": 99}', "study of format 99"),
    ],
)
def test_an_unreadable_index_is_named_and_can_be_deleted(grid, cli, text, cause):
    (grid / "sweep.json").write_text(text)
    assert re.search(cause, cli("report", "grid")[2])
    assert cli("delete", "grid", "--yes")[0] == 0
    assert not grid.exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--vary training.rate", "write FIELD=VALUE"),
        ("--vary model.mlp=8 --vary model.mlp=9", "model.mlp: .*twice"),
        ("--vary model.mlp=8 --set model.mlp=9", "model.mlp: .*set and varied"),
        ("--vary model.mlp=8 --arms early,lat", "arms: 'lat' .*early, late"),
        ("--vary model.mlp=8 --device cuda:99", "'cuda:99' .*not available"),
        ("--vary model.mlp=8 --workers 0", "workers: 0 is outside"),
        ("--vary model.mlp=1-6 --seeds 0-999", "12,000 runs"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(toml, cli, tmp_path, options, cause):
    status, out, error = cli("sweep", toml, "--out", tmp_path / "out", *options.split())
    assert (status, out, error.count("\n")) == (1, "", 1)
    assert re.search(cause, error)
    assert not (tmp_path / "out").exists()


def test_a_dry_run_states_the_size_and_writes_nothing(toml, cli, home):
    status, out, _ = cli("sweep", toml, "--vary", "phases.tail=2,6", "--seeds", "0-5", "--dry-run")
    assert status == 0
    assert re.search("2 cells, 24 runs, 192 updates.* 1 MB", out)
    assert not home.exists()


def test_a_folder_with_other_files_is_left_alone(toml):
    with pytest.raises(CritperiodError, match="holds other files"):
        sweep(BRIEF, RATES, toml.parent, **ALONE)
    assert list(toml.parent.iterdir()) == [toml]


def test_a_cell_opens_as_a_study_by_name_but_is_not_listed(grid, cli):
    name = "grid@rate-0.01_tail-4"
    for source in (name, grid / "rate-0.01_tail-4", f"{grid}@rate-0.01_tail-4"):
        assert (open_study(source).name, open_study(source).spec.steps) == (name, 8)
    assert not [each for each in list_studies() if each.startswith("grid")]
    for command in ("run", "power"):
        assert re.search("grid is a sweep.* cells", cli(command, "grid")[2])


def test_export_and_prune_take_a_sweep(grid, cli, tmp_path):
    table = pd.read_csv(io.StringIO(cli("export", "grid")[1]))
    assert list(table.columns[:3]) == ["training.rate", "phases.tail.steps", "arm"]
    assert table.groupby("phases.tail.steps")["step"].max().to_dict() == {2: 6, 4: 8}
    small = tmp_path / "small"
    assert "with 8 of 48 checkpoints" in cli("prune", "grid", "--out", small, "--keep", "0@4")[1]
    assert open_sweep(small).metrics.equals(open_sweep("grid").metrics)
    with pytest.raises(CritperiodError, match="pruned copy"):
        sweep(small, out=small, **ALONE)
    again = sweep(small, **ALONE)  # a pruned sweep trains anew, among the user's studies
    assert all_results(again.folder) == all_results(grid)


def test_cells_that_share_kernels_repay_compiling_together(monkeypatch):
    weighed = []

    def choose(asked, workers, models, updates):
        weighed.append(updates)
        return False, "as asked"

    monkeypatch.setattr("critperiod.training.plan.choose_compiled", choose)
    sweep(BRIEF, {"model.mlp": "8,16", **RATES}, **ALONE)
    per_cell = 2 * BRIEF.steps
    assert weighed == [2 * per_cell, per_cell, 2 * per_cell, per_cell]


@pytest.mark.slow
def test_a_sweep_is_one_job_that_stops_and_keeps_its_name(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")  # an endless job would repay compiling
    endless = design_sweep(small_spec(block=9000), RATES, fixed={"name": "endless"})
    try:
        job = submit_sweep(endless, "cpu")
        assert submit_sweep(endless, "cpu").number == job.number
        with pytest.raises(CritperiodError, match="choose another"):
            submit(small_spec("endless"), "0", "cpu")
        wait_for(lambda: has_progress(job.out / "rate-0.001"))
        assert current_job("endless").note.startswith("Cell 1 of 2, learning rate 0.001.")
    finally:
        stop("endless")
    assert open_sweep("endless").cells[0].saved_updates() > 0
    delete_study("endless")
    assert (user_study_names(), list_jobs()) == ([], [])
