"""Every command and option that release 1 documented, and the keys of its JSON."""

import io
import json
import os
import sys

import pandas as pd
import pytest
from PIL import Image
from release1.recorded import DATA, differences, recorded, restore
from streamlit.web import cli as streamlit

from critperiod import list_studies, open_study, summarize

ANSWERS = recorded("commands")


@pytest.fixture
def output(cli, home, tmp_path, monkeypatch):
    """Runs a command that has to succeed, for a user of release 1, and gives its stdout."""
    restore(home)
    monkeypatch.chdir(tmp_path)

    def call(line, *more):
        status, out, error = cli(*line.split(), *more)
        assert status == 0, error
        return out

    return call


def table(text):
    return pd.read_csv(io.StringIO(text))


@pytest.mark.parametrize("line", ANSWERS)
def test_json_keeps_its_keys_and_numbers(line, output, monkeypatch):
    monkeypatch.chdir(DATA)
    rounding = 1e-3 if line.startswith("intervene") else 1e-6  # only it runs a model
    assert differences(json.loads(output(line, "--json")), ANSWERS[line], rounding) == []


def test_summarize_is_what_report_prints(output):
    assert summarize(open_study("gray")) == json.loads(output("report gray --json"))


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("intervene paper --layers 0,1,2 --source zero", "11.09"),
        ("audit pairs.json", "80.0%"),
        ("score scores.csv", "66.7%"),
        ("report gray", "# A tiny deprivation"),
    ],
)
def test_results_come_as_text_too(line, said, output, monkeypatch):
    monkeypatch.chdir(DATA)
    assert said in output(line)


def test_studies_lists_and_names_damage(output, home):
    (home / "studies/biased/runs/wide/0/layers.csv").write_text("step,")
    rows = {row["name"]: row for row in json.loads(output("studies --json"))["studies"]}
    gray = {"origin": "yours", "seeds": "0-2", "title": "A tiny deprivation"}
    assert rows["gray"].items() >= (gray | {"folder": str(home / "studies/gray")}).items()
    assert {rows[name]["origin"] for name in recorded("shipped")} == {"shipped"}
    assert [name for name, row in rows.items() if "error" in row] == ["biased"]
    assert "layers.csv" in output("studies")


def test_export_keeps_its_columns_and_rows(output, home):
    metrics, layers = (pd.read_csv(DATA / f"gray-{kind}.csv") for kind in ("metrics", "layers"))
    for options, expected in [
        ([], metrics.drop(columns="one_sided")),
        (["--one-sided"], metrics),
        (["--layers"], layers),
    ]:
        found = table(output("export", home / "studies/gray", *options))
        pd.testing.assert_frame_equal(found, expected, atol=0)


def test_report_writes_a_folder(output, tmp_path):
    output("report biased --out written")
    figures = list(tmp_path.glob("written/*.svg"))
    assert figures
    text = (tmp_path / "written/report.md").read_text("utf-8")
    assert all(figure.name in text for figure in figures)


def test_run_trains_a_file_and_then_only_what_is_missing(output, tmp_path):
    options = ["--out", "results/mine", "--device", "cpu", "--workers", "1"]
    output("run", DATA / "gray.toml", "--seeds", "100", *options)
    first = tmp_path / "results/mine/runs/late/100/run.json"
    written = first.stat().st_mtime_ns
    output("run", DATA / "gray.toml", "--seeds", "100-101", *options)
    assert open_study("results/mine").seeds == [100, 101]
    assert first.stat().st_mtime_ns == written


def test_prune_keeps_what_each_pattern_names(output):
    output("prune gray --out small --keep 0 --keep 1-2@4,6 --keep 2@8@late")
    assert set(open_study("small").checkpoints) == {
        (arm, seed, step)
        for arm, seed, step in open_study("gray").checkpoints
        if seed == 0 or step in (4, 6) or (arm, seed, step) == ("late", 2, 8)
    }


def test_share_import_and_delete(output, monkeypatch):
    output("share biased")
    output("share biased --out other.zip")
    output("import other.zip --name from-class")
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    output("delete biased")
    assert "biased" not in list_studies()
    output("import biased.critperiod.zip")
    assert open_study("biased").metrics.equals(open_study("from-class").metrics)
    output("delete from-class --yes")
    assert "from-class" not in list_studies()


def test_audit_prints_rows(output):
    expected = pd.read_csv(DATA / "pairs-rows.csv")
    found = table(output("audit", DATA / "pairs.json", "--rows"))
    pd.testing.assert_frame_equal(found[list(expected)], expected)


def test_exported_groups_keep_their_ids_and_pixels(output, tmp_path):
    """Scores are joined to groups by id, so an old export has to stay the same groups."""
    output("export-groups paper --split seen --foil role --count 3 --size 64 --out groups/")
    found, expected = (
        [json.loads(line) for line in (folder / "examples.jsonl").read_text("utf-8").splitlines()]
        for folder in (tmp_path / "groups", DATA)
    )
    assert (len(found), differences(found, expected)) == (3, [])
    name = "ex_2_img_1.png"
    with Image.open(tmp_path / "groups/images" / name) as new, Image.open(DATA / name) as old:
        assert new.tobytes() == old.resize((64, 64), Image.Resampling.NEAREST).tobytes()


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("", ["--server.address=127.0.0.1"]),
        ("app --host 127.0.0.1 --port 8599 --hosted --study extra", ["--server.port=8599"]),
    ],
)
def test_app_hands_over_to_streamlit(line, options, output, monkeypatch):
    output("prune gray --out extra")
    started = []
    monkeypatch.setattr(os, "environ", os.environ.copy())  # the command sets variables
    monkeypatch.setattr(streamlit, "main", lambda arguments, **_: started.extend(arguments))
    output(line)
    assert set(options) <= set(started)
    assert ("extra" in list_studies()) == ("--study" in line)


@pytest.mark.parametrize("line", ["bench --json", "run paper --scheduler tcp://127.0.0.1:8786"])
def test_options_of_slow_commands_are_still_accepted(line, cli):
    """An unknown option is refused before `--help` takes effect, and then nothing runs."""
    assert cli(*line.split(), "--help")[0] == 0
    assert cli(*line.split(), "--unheard-of", "--help")[0] == 2


def test_a_mistake_gets_one_message_and_no_output(cli):
    status, out, error = cli("report", "nowhere", "--json")
    assert (status, out, error.count("\n")) == (1, "", 1)
    assert "nowhere" in error
