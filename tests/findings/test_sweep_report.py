"""What is said and drawn of a sweep, and the sweeps that are shipped."""

import json
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from critperiod import open_study, summarize
from critperiod.findings.provenance import multiset_proof
from critperiod.findings.sweep import VerdictMap, cell_gap
from critperiod.store.catalog import SHIPPED, open_sweep

NAMES = sorted(index.parent.name for index in SHIPPED.glob("*/sweep.json"))
GUIDE = (Path(__file__).parents[2] / "docs" / "training.md").read_text("utf-8")


def test_the_share_tells_split_seeds_from_a_middling_gap():
    for cell in open_sweep("deprivation-map").cells[:4]:
        rows = cell.study.metrics.query("step == @cell.study.spec.steps and foil == 'color'")
        ends = rows.query("split == 'held-out'").pivot(index="seed", columns="arm", values="text")
        paired, found = ends["early"] - ends["late"], cell_gap(cell, "extension", "color")
        assert found["delta"] == pytest.approx(paired.mean())
        assert found["first_ahead"] == (paired >= 0.1).sum()
        assert found["second_ahead"] == (paired <= -0.1).sum()


def test_each_cell_reports_what_its_own_study_does(cli):
    status, out, error = cli("report", "deprivation-map", "--json")
    cells = json.loads(out)["cells"]
    assert (status, error, len(cells)) == (0, "", 12)
    assert cells[1]["values"] == {"phases.grayscale.steps": 50, "training.rate": 0.001}
    for cell in cells[::5]:
        report = summarize(cell["study"])
        assert (cell["verdict"], cell["reason"]) == (report["verdict"], report["reason"])
        text = [(row["delta"], row["p"]) for row in report["contrasts"] if row["metric"] == "text"]
        assert [(gap["delta"], gap["p"]) for gap in cell["gaps"] if gap["foil"] == "color"] == text


def test_a_cell_has_no_verdict_until_all_of_its_seeds_are_in(tmp_path):
    copy = shutil.copytree(SHIPPED / "deprivation-map", tmp_path / "copy")
    index = json.loads((copy / "sweep.json").read_text("utf-8"))
    index["spec"]["study"]["seeds"] = "0-8"
    (copy / "sweep.json").write_text(json.dumps(index))
    cells = summarize(open_sweep(copy))["cells"]
    assert {(cell["verdict"], cell["state"]) for cell in cells} == {(None, "unfinished")}


def test_the_other_foil_is_told_and_drawn(cli, tmp_path):
    sweep = open_sweep("deprivation-map")
    assert re.search(r"shape foils \*Late\*[^.]* leads", str(VerdictMap(sweep)))
    assert cli("report", "deprivation-map", "--out", tmp_path)[0] == 0
    assert "![map-tail-shape](map-tail-shape.svg)" in (tmp_path / "report.md").read_text("utf-8")
    svg = ElementTree.parse(tmp_path / "map-tail-shape.svg")
    words = [element.text for element in svg.findall(".//{*}text")]
    numbers = VerdictMap(sweep).figure("tail", "shape").numbers
    assert (numbers.loc[numbers["training.rate"] < 0.003, "delta"] < 0).all()
    assert [each for each in words if each.endswith(" of 8 seeds")] == [
        f"gap in {count} of 8 seeds"
        for count in numbers["second_ahead"].where(numbers["delta"] < 0, numbers["first_ahead"])
    ]
    assert {*numbers["verdict"], "Grayscale updates", "Learning rate"} <= set(words)


@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_sweep_is_its_documented_command_with_every_seed(name, cli, monkeypatch):
    sweep, asked = open_sweep(name), []
    sweep.verify()
    for cell in sweep.cells:
        assert (cell.state, cell.study.checkpoints) == ("finished", [])
        proof = multiset_proof(cell.study)
        assert (proof["same_batches"] & (proof["same_start"] != proof["same_order"])).sum() == len(
            sweep.spec.seeds
        )

    def record(spec, *_, **__):
        asked.append(spec)
        return sweep

    monkeypatch.setattr("critperiod.training.sweeps.train_sweep", record)
    lines = GUIDE.replace("\\\n", "")
    commands = re.findall(f"^critperiod (sweep .* name={name} .*)", lines, re.MULTILINE)
    # No command can make named choices. tests/lesson/test_designer.py checks that sweep's design.
    assert len(commands) == (0 if any(axis.choices for axis in sweep.spec.axes) else 1)
    for command in (*commands, f"sweep {name} --device cpu"):
        assert cli(*shlex.split(command))[0] == 0
        assert asked.pop() == sweep.spec


def test_the_cell_of_an_unchanged_preset_had_the_shipped_studys_batches():
    cell, study = open_study("deprivation-map@grayscale-300_rate-0.001"), open_study("deprivation")
    for run, record in cell.runs.items():
        shipped = study.runs[run]
        assert (record.initial_hash, record.order_hash) == (
            shipped.initial_hash,
            shipped.order_hash,
        )
