"""A name that means two things is refused, and a path always means one."""

import shutil

import pytest
from workloads import small_spec

import critperiod as cp
from critperiod.store.catalog import SHIPPED, resolve_spec

ALONE = {"device": "cpu", "workers": 1}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trained(out=None, name="tiny", **changes):
    return cp.run(small_spec(name, block=2, tail=2, **changes), out, **ALONE)


@pytest.mark.parametrize(
    "command",
    [
        *("report", "export", "power", "share", "run", "fork", "prune --out x"),
        *("export-groups --out x", "sweep --vary model.mlp=8 --dry-run", "run --out x"),
        "probe --arm late --seed 0 --step 600",
    ],
)
def test_a_command_stops_at_a_name_that_is_also_a_study_here(cli, command):
    shutil.copytree(SHIPPED / "paper-cosine", "paper")
    name, *options = command.split()
    status, _, error = cli(name, "paper", *options)
    assert (status, f"paper could mean {SHIPPED / 'paper'} or ./paper" in error) == (1, True)


def test_a_path_means_one_thing_and_other_folders_do_not_count(cli, tmp_path):
    shutil.copytree(SHIPPED / "paper", "paper", ignore=shutil.ignore_patterns("*.safetensors"))
    shutil.copytree(SHIPPED / "paper-cosine", "paper-onset")
    assert cp.open_study("./paper").folder.resolve() == tmp_path / "paper"
    status, report, _ = cli("report", "./paper")
    assert (status, "earlier onsets clearly beat" in report) == (0, True)
    (tmp_path / "deprivation").mkdir()
    assert cp.open_study("deprivation").folder == SHIPPED / "deprivation"
    with pytest.raises(cp.CritperiodError, match="deprivation could mean"):
        cp.pool("deprivation")


def test_sweeps_cells_and_studies_of_ones_own_are_no_different(home):
    sweep = cp.open_sweep("paper-map")
    shutil.copytree(sweep.folder, "paper-map")
    shutil.copytree(trained().folder, home / "studies/treatments")
    trained("tiny")
    for call, name in (
        (cp.open_sweep, "paper-map"),
        (cp.open_study, sweep.studies[0].name),
        (cp.plot, "tiny"),
        (cp.summarize, "treatments"),
    ):
        with pytest.raises(cp.CritperiodError, match=f"{name} could mean"):
            call(name)


def test_a_presets_name_is_refused_once_another_design_has_it():
    trained(name="classroom")
    with pytest.raises(cp.CritperiodError, match=r"classroom\.toml or .*studies.classroom"):
        resolve_spec("classroom")


def test_the_same_command_resumes_into_a_folder_of_the_same_name():
    trained()
    for seeds in ("0", "0-1"):
        study = cp.run("tiny", "tiny", seeds=seeds, **ALONE)
    assert study.seeds == [0, 1]
    shutil.copytree("tiny", "classroom")
    assert resolve_spec("classroom", out="classroom") == cp.load_spec("classroom")
    with pytest.raises(cp.CritperiodError, match=r"classroom\.toml or \./classroom"):
        cp.run("classroom")


def test_a_fork_finds_its_parent_beside_a_namesake():
    parent, _ = trained(), trained("tiny", training={"batch": 8})
    assert cp.fork(parent, steps=2, **ALONE).spec.training.batch == 4


def test_what_is_no_study_is_named():
    sweep = cp.open_sweep("paper-map")
    for call in (cp.plot, cp.power, cp.pool):
        with pytest.raises(cp.CritperiodError, match=r"is a sweep.* cells"):
            call(sweep)
    for call in (cp.summarize, cp.open_sweep, cp.run, cp.share):
        with pytest.raises(cp.CritperiodError, match="not a DataFrame"):
            call(sweep.metrics)
    assert cp.summarize("paper-map")["sweep"] == "paper-map"
