import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from tiny import tiny_spec

import critperiod
from critperiod.spec.files import dump_spec


def test_export_gives_group_match_where_the_curves_have_it(cli):
    header = cli("export", "deprivation-both", "--group-match")[1].partition("\n")[0]
    assert header.endswith(",group,group_match")
    status, _, error = cli("export", "deprivation", "--group-match")
    assert (status, "did not measure the metric" in error) == (1, True)


def test_run_export_and_report_a_toml_file(cli, tmp_path):
    (tmp_path / "tiny.toml").write_text(dump_spec(tiny_spec(title="<b>*mine*</b>")))
    assert cli("run", tmp_path / "tiny.toml", "--seeds", "100-101", "--workers", 1)[0] == 0
    table = pd.read_csv(io.StringIO(cli("export", "tiny")[1]))
    assert ",".join(table) == "arm,seed,step,phase,split,foil,margin,text,image,group"
    assert len(table) == 2 * 2 * 6 * 8
    report = json.loads(cli("report", "tiny", "--json")[1])
    assert (report["seeds"], report["verdict"], report["mechanism"]) == ([100, 101], None, None)
    assert cli("report", "tiny")[1].startswith(r"# \<b\>\*mine\*\</b\>")


def test_running_a_folder_adds_seeds_to_it_whatever_its_name(cli, tmp_path):
    folder = tmp_path / "paper"
    critperiod.run(tiny_spec(contrasts=[]), folder, seeds=0, workers=1)
    assert cli("run", folder, "--seeds", "1", "--workers", 1)[0] == 0
    assert critperiod.open_study(folder).seeds == [0, 1]
    status, report, _ = cli("report", folder)
    assert (status, "published" in report) == (0, False)


def test_the_reports_contrasts_follow_from_the_export(cli):
    report = json.loads(cli("report", "paper", "--json")[1])
    table = pd.read_csv(io.StringIO(cli("export", "paper")[1]))
    means = table.query("split == 'held-out' and foil == 'color'").groupby(["step", "arm"])
    assert report["parameters"] == 86_401
    for row in report["contrasts"]:
        if row["metric"] in table:
            early, late = means[row["metric"]].mean()[row["step"]]
            assert row["delta"] == pytest.approx(early - late)
            assert row["low"] <= row["delta"] <= row["high"]
    (primary,) = (row for row in report["contrasts"] if row["primary"])
    assert [primary[key] for key in ("arms", "reading", "metric", "pairs")] == [
        ["early", "late"],
        "tail",
        "margin",
        20,
    ]
    for test in report["mechanism"]:
        assert not set(test["discovery_seeds"]) & set(test["confirmation_seeds"])


@pytest.mark.parametrize("study", ["paper", "deprivation-onset", "confounded"])
def test_a_written_report_has_its_figures(cli, tmp_path, study):
    assert cli("report", study, "--out", tmp_path)[0] == 0
    figures = re.findall(r"\]\((.+\.svg)\)", (tmp_path / "report.md").read_text("utf-8"))
    assert len(figures) >= 3
    for name in figures:
        words = " ".join(ElementTree.parse(tmp_path / name).getroot().itertext())
        assert f"Study “{study}”" in words or "published" in words


def test_intervene(cli):
    command = "intervene paper --arm late --seed 0 --step 600 --layers 0,1,2 --strength 1 --json"
    zero = json.loads(cli(*command.split(), "--source", "zero")[1])
    assert zero["before"] > 5
    assert zero["after"] == pytest.approx(0, abs=1e-6)
    assert "color puzzles, seed 0: " in cli(*command.removesuffix(" --json").split())[1]
    wide = json.loads(
        cli(*command.split(), "--source", "partner", "--seeds", "0-2", "--foil", "role")[1]
    )
    assert (wide["pairs"], wide["after"]) == (3, pytest.approx(-wide["before"], abs=1e-3))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("report nowhere", "nowhere is not"),
        ("run missing.toml", "missing.toml is neither"),
        ("run paper --seeds five", "seeds: cannot read 'five'"),
        ("run paper --device tpu", "'tpu' is not available"),
        ("intervene paper --arm middle", "no arm 'middle'"),
        ("intervene paper --step 601", "late, seed 0, step 601"),
        ("intervene paper --layers 7", "no layer 7"),
        ("intervene paper --source magic", "source: Input should"),
        ("intervene paper --strength 200", "strength"),
        ("intervene paper --foil size", "foil: Input should be"),
        ("intervene paper-cosine --seeds all", "critperiod run paper-cosine"),
    ],
)
def test_a_mistake_gets_one_message(cli, command, cause):
    status, out, err = cli(*command.split())
    assert (status, out) == (1, "")
    assert cause in err
    assert len(err.strip().splitlines()) == 1


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("critperiod.summarize('paper')", {"torch", "streamlit", "altair"}),
        ("critperiod.run, critperiod.Lab", {"streamlit", "altair", "typer"}),
    ],
)
def test_imports_are_lazy(code, absent):
    script = f"import critperiod, sys; {code}; print(*sys.modules)"
    assert not absent & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )


def test_the_manual_names_the_whole_api_and_its_examples_run(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text("utf-8")
    assert all(f"`{name}" in manual and getattr(critperiod, name) for name in critperiod.__all__)
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert len(examples) >= 3
    for example in examples:
        exec(example, {})


@pytest.mark.parametrize(("seeds", "meant"), [("0-2", [0, 1, 2]), (1, [1]), ([2, 0], [2, 0])])
def test_intervene_takes_seeds_as_run_does(seeds, meant):
    edits = [critperiod.Edit(layer=0, source="zero")]
    assert list(critperiod.intervene("paper", "late", 600, edits, seeds=seeds)["seed"]) == meant


def test_an_arm_named_nan_is_read_as_a_name(cli):
    arms = tiny_spec().model_dump()["arms"]
    names = {"arms": {"nan": arms["early"], "null": arms["late"]}, "contrasts": [["nan", "null"]]}
    study = critperiod.run(tiny_spec(**names, matched=[], causal_tests=[]), seeds=0, workers=1)
    assert set(study.metrics["arm"]) == set(study.layers["arm"]) == {"nan", "null"}
    assert cli("export", "tiny")[1].splitlines()[1].startswith("nan,0,0,")
    assert json.loads(cli("report", "tiny", "--json")[1])["contrasts"][0]["arms"] == ["nan", "null"]


def test_no_line_break_in_a_cell_starts_a_row(cli, tmp_path):
    foils = ["a blue cup\r=1+1", 'a "blue"\r\n=1+1', "a blue\n=1+1"]
    file = tmp_path / "pairs.json"
    file.write_text(json.dumps([{"caption": "a red cup", "foil": foil} for foil in foils]))
    printed = cli("audit", file, "--rows")[1]
    shown = [row["foil"] for row in csv.DictReader(io.StringIO(printed, newline=""))]
    assert shown == ["a blue cup =1+1", 'a "blue" =1+1', "a blue =1+1"]
    assert "\r" not in printed  # rows end in a bare line feed
