"""One rule for every output: other content is replaced only on request."""

import subprocess
import sys
import time

import pandas as pd
import pytest
from workloads import small_spec

import critperiod as cp
from critperiod.store import outputs
from critperiod.store.archive import import_study

PAIRS = pd.DataFrame({"caption": ["a dog", "a red cup"], "foil": ["a big dog", "a blue cup"]})
SCORES = pd.DataFrame({"id": [0, 1], "caption_score": [0.9, 0.2], "foil_score": [0.1, 0.4]})

# It dies, with no chance to clean up, when a folder is about to appear.
KILLED = """
import os, pathlib
from critperiod.cli.main import main
pathlib.Path.rename = lambda *_: os._exit(9)
main()
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source") / "tiny"
    return cp.run(small_spec(block=2, tail=2), folder, device="cpu", workers=1)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PAIRS.to_csv("pairs.csv", index=False)
    SCORES.to_csv("scores.csv", index=False)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("report STUDY --out out", "out/report.md"),
        ("report STUDY --out out", "out/trajectories.svg"),
        ("share STUDY", "tiny.critperiod.zip"),
        ("prune STUDY --out out --keep 0", "out/runs/late/0/metrics.csv"),
        ("export-groups STUDY --out out", "out/examples.jsonl"),
        ("lab", "critperiod-lab/check.py"),
        ("audit pairs.csv --balanced out.csv", "out.csv"),
        ("score scores.csv --out out.csv", "out.csv"),
    ],
)
def test_a_command_repeats_itself_and_replaces_only_by_force(
    cli, study, tmp_path, monkeypatch, command, file
):
    words = [study.folder if word == "STUDY" else word for word in command.split()]
    before = contents(tmp_path)
    assert cli(*words)[0] == 0
    written, later = contents(tmp_path), time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert (cli(*words)[0], contents(tmp_path)) == (0, written)

    for path in written.keys() - before.keys():
        path.unlink()
    (tmp_path / file).write_text("mine")
    status, _, error = cli(*words)
    assert (status, f"{file} exists already" in error, "--force" in error) == (1, True, True)
    assert contents(tmp_path) == before | {tmp_path / file: b"mine"}
    assert (cli(*words, "--force")[0], contents(tmp_path)) == (0, written)


@pytest.mark.parametrize(
    ("file", "write"),
    [
        ("tiny.critperiod.zip", lambda study, **how: cp.share(study, weights=False, **how)),
        ("a.svg", lambda study, **how: cp.plot(study).save("a.svg", **how)),
        ("a.png", lambda study, **how: cp.plot(study).save("a.png", **how)),
        ("a.csv", lambda _, **how: cp.audit(PAIRS, rows="a.csv", balanced="b.csv", **how)),
        ("b.csv", lambda _, **how: cp.audit(PAIRS, rows="a.csv", balanced="b.csv", **how)),
        ("a.csv", lambda _, **how: cp.score(SCORES, out="a.csv", **how)),
    ],
)
def test_so_does_a_function(study, tmp_path, file, write):
    (tmp_path / file).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(cp.CritperiodError, match=f"{file} exists already.*overwrite=True"):
        write(study)
    assert contents(tmp_path) == before
    write(study, overwrite=True)
    write(study)
    assert (tmp_path / file).read_bytes() != b"mine"


def test_no_force_writes_one_file_twice_or_over_what_is_read(cli, study, tmp_path):
    before = contents(tmp_path)
    for names, message in (
        ({"rows": "a.csv", "balanced": tmp_path / "A.csv"}, "two outputs are named"),
        ({"rows": "pairs.csv"}, "is being read"),
        ({"rows": "scores.csv/a.csv", "balanced": "b.csv"}, "scores.csv is not"),
        ({"rows": tmp_path}, "is no file"),
    ):
        with pytest.raises(cp.CritperiodError, match=message):
            cp.audit("pairs.csv", overwrite=True, **names)
    assert "is being read" in cli("prune", study.folder, "--out", study.folder, "--force")[2]
    assert contents(tmp_path) == before


def test_a_folder_with_other_files_is_not_mixed_into(cli, study, tmp_path):
    before = contents(tmp_path)
    assert "with other content" in cli("prune", study.folder, "--out", ".")[2]
    assert contents(tmp_path) == before


@pytest.mark.parametrize("command", ["prune", "export-groups"])
def test_an_interrupted_folder_leaves_nothing(cli, study, tmp_path, monkeypatch, command):
    before, write = set(tmp_path.iterdir()), outputs.write_atomically

    def interrupt(*file):
        write(*file)
        raise KeyboardInterrupt

    monkeypatch.setattr(outputs, "write_atomically", interrupt)
    assert cli(command, study.folder, "--out", "out")[0] != 0
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("command", ["prune", "import"])
def test_what_a_kill_leaves_is_cleared_by_the_next_try(cli, study, home, command):
    place, options = home / "studies", [cp.share(study)]
    if command == "prune":
        options = [study.folder, "--out", place / "tiny"]
    assert subprocess.run([sys.executable, "-c", KILLED, command, *options]).returncode == 9
    assert (len([*place.iterdir()]), "tiny" in cp.list_studies()) == (1, False)
    assert cli(command, *options)[0] == 0
    assert [path.name for path in place.iterdir()] == ["tiny"]
    cp.open_study("tiny").verify()


def test_work_under_way_is_not_cleared(study, home):
    with outputs.scratch_in(home / "studies") as scratch, cp.share(study).open("rb") as file:
        scratch.mkdir()
        import_study(file, "tiny.zip")
        assert scratch.exists()
