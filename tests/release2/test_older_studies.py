"""What release 2 stored opens whole, keeps what it was trained with, and goes on as it began."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from headless import run_page
from release2.make import ALONE, BRIEF, SMALL
from tiny import tiny_spec

import critperiod as cp
from critperiod.findings.layers import fisher_note
from critperiod.findings.report import markdown
from critperiod.probe.weights import weights_at


@pytest.fixture(autouse=True)
def studies(home):
    shutil.unpack_archive(Path(__file__).with_name("home.zip"), home)
    return home / "studies"


def folder_names(studies, pattern):
    return [folder.name for folder in sorted(studies.glob(pattern))]


def fork_from(step):
    forks = (cp.open_study(name) for name in cp.list_studies() if name.startswith("older-fork"))
    (fork,) = (fork for fork in forks if fork.spec.start == step)
    return fork


def test_a_study_its_fork_and_its_float16_copy_give_their_numbers(home):
    recorded = json.loads((home / "numbers.json").read_text("utf-8"))
    assert (len(recorded), cp.open_study("half").manifest.half) == (3, True)
    for name, numbers in recorded.items():
        study = cp.open_study(name)
        study.verify()
        assert study.metrics["margin"].tolist() == numbers["margins"]
        scores = cp.Lab(study, *study.checkpoints[-1]).scores().ravel()[:8]
        np.testing.assert_allclose(scores, numbers["scores"], atol=1e-5)


def test_a_shared_file_imports_whole(home, cli):
    assert cli("import", home / "older.critperiod.zip", "--name", "older-too")[0] == 0
    study, copy = cp.open_study("older"), cp.open_study("older-too")
    assert copy.checkpoints == study.checkpoints
    assert (copy.metrics.equals(study.metrics), copy.probes.equals(study.probes)) == (True, True)


def test_the_same_command_resumes_a_stopped_fork(studies):
    stopped, reports = fork_from(4), []
    treatment = {"steps": 4, "blur": 1, **ALONE}
    resumed = cp.fork("older", "early", 4, on_progress=lambda *r: reports.append(r), **treatment)
    assert (stopped.seeds, resumed.folder, reports[-1]) == ([], stopped.folder, (8, 8))
    whole = cp.fork("older", "early", 4, out=studies / "whole", **treatment)
    assert resumed.metrics["margin"].tolist() == pytest.approx(whole.metrics["margin"], abs=1e-4)


def test_forks_that_were_stored_under_one_title_are_read_with_distinct_ones():
    forks = [fork_from(4), fork_from(8)]
    stored = [json.loads((fork.folder / "study.json").read_bytes()) for fork in forks]
    assert {manifest["spec"]["title"] for manifest in stored} == {"A treatment of older"}
    assert [fork.spec.title for fork in forks] == [
        "Blur 1: early from step 4",
        "Rate 0.1: late from step 8",
    ]


def test_a_title_that_a_user_wrote_for_a_fork_stays():
    file = fork_from(4).folder / "study.json"
    file.write_text(file.read_text("utf-8").replace("A treatment of older", "Ablation, continued"))
    assert cp.open_study(file.parent).spec.title == "Ablation, continued"


def test_a_design_and_a_sweep_find_their_folders(studies):
    (designed,), (swept,) = (
        folder_names(studies, "classroom-*"),
        folder_names(studies, "tiny-sweep-*"),
    )
    captions = " ".join(each.value for each in run_page("train", **BRIEF).caption)
    assert f"critperiod run {designed}.toml" in captions
    assert "Already trained" in captions
    assert cp.sweep(tiny_spec(**SMALL), {"training.rate": [0.1]}, **ALONE).name == swept
    assert cp.sweep(tiny_spec(**SMALL), {"training.rate": [0.2]}, **ALONE).name != swept


def test_catt_keeps_its_old_start_where_a_new_spec_gets_the_fair_one():
    study = cp.open_study("older")
    study.verify()
    old = study.spec.model_of("late").catt
    assert (old.fitted_on, old.merge) == ("distinct", "random")
    assert len(weights_at(study, study.starts[-1]))  # rebuilt, and checked against its hash
    for field in ("model", "arms__late__model"):
        fair = tiny_spec(causal_tests=[], **{field: {"catt": {}}}).model_of("late").catt
        assert (fair.fitted_on, fair.merge) == ("inputs", "plain")
    (cell,) = cp.open_sweep("swept").cells
    assert (cell.state, cell.study.spec.model.catt.merge) == ("finished", "random")


def test_a_sweep_that_adds_catt_grows_with_the_start_that_it_began_with():
    grown = cp.sweep("swept", {"model.catt.dictionary": [2, 3]}, workers=1)
    found = [(cell.state, cell.study.spec.model.catt.merge) for cell in grown.cells]
    assert found == [("finished", "random")] * 2


def test_what_older_curves_and_probes_lack_is_refused_or_left_out():
    study = cp.open_study("older")
    with pytest.raises(cp.CritperiodError, match="metric group_match"):
        cp.plot(study, metric="group_match")
    assert study.probes["refit_readout"].isna().all()
    assert "refitted" not in markdown(study)
    assert "control and relational" in fisher_note(study)


def test_more_seeds_are_measured_as_the_first_were(studies):
    before = cp.open_study("older")
    again = cp.run(before.spec, studies / "fresh", seeds=0, workers=1)
    grown = cp.run("older", seeds="0-2", workers=1)
    assert json.loads((studies / "older/study.json").read_text("utf-8"))["format"] == 3
    assert grown.spec == before.spec
    assert (grown.manifest.fisher_streams, again.manifest.fisher_streams) == (
        ["control", "relational"],
        [],
    )
    assert grown.metrics.query("seed < 2").reset_index(drop=True).equals(before.metrics)
    assert "group_match" in again.outcomes
    assert "group_match" not in grown.outcomes  # its mean would be that of one seed
    with pytest.raises(cp.CritperiodError, match="Fisher traces"):
        cp.pool([before, cp.run(before.spec, studies / "other", seeds=5, workers=1)])


def test_a_fork_still_knows_its_parent_and_its_examples():
    grown = cp.run(fork_from(8).name, seeds="0-1", workers=1)
    assert (grown.seeds, grown.manifest.fisher_streams) == ([0, 1], ["control", "relational"])
    new = cp.fork("older", "early", 8, steps=2, rate=0.1, seeds=0, workers=1)
    assert new.manifest.fisher_streams == ["control", "relational"]


def test_a_stopped_study_resumes_with_each_number_in_its_column(studies):
    resumed = cp.run("stopped", seeds=0, workers=1)
    whole = cp.run(resumed.spec, studies / "whole", seeds=0, workers=1)
    columns = ["step", "margin", "text", "one_sided", "exact", "errors"]
    assert resumed.metrics[columns].to_numpy() == pytest.approx(
        whole.metrics[columns].to_numpy(), abs=1e-4
    )
