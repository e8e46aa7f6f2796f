"""The commands that list, export, prune and serve a user's studies."""

import io
import json
import os

import pandas as pd
import pytest
from release1.recorded import DATA, restore
from streamlit.web import cli as streamlit

from critperiod import list_studies, open_study, summarize


@pytest.fixture
def output(cli, home, tmp_path, monkeypatch):
    """Runs a command that has to succeed, and gives its stdout."""
    restore(home)
    monkeypatch.chdir(tmp_path)

    def call(line, *more):
        status, out, error = cli(*line.split(), *more)
        assert status == 0, error
        return out

    return call


def table(text):
    return pd.read_csv(io.StringIO(text))


def test_summarize_is_what_report_prints(output):
    assert summarize(open_study("gray")) == json.loads(output("report gray --json"))


def test_studies_lists_and_names_damage(output, home):
    (home / "studies/biased/runs/wide/0/layers.csv").write_text("step,")
    rows = {row["name"]: row for row in json.loads(output("studies --json"))["studies"]}
    gray = {"origin": "yours", "seeds": "0-2", "title": "A tiny deprivation"}
    assert rows["gray"].items() >= (gray | {"folder": str(home / "studies/gray")}).items()
    assert rows["paper"]["origin"] == "shipped"
    assert [name for name, row in rows.items() if "error" in row] == ["biased"]
    listing = output("studies")
    assert "layers.csv" in listing
    assert "seeds 1000-1003 Calibration" in listing


def test_export_keeps_its_columns_and_rows(output, home):
    metrics, layers = (pd.read_csv(DATA / f"gray-{kind}.csv") for kind in ("metrics", "layers"))
    for options, expected in [
        ([], metrics.drop(columns="one_sided")),
        (["--one-sided"], metrics),
        (["--layers"], layers),
    ]:
        found = table(output("export", home / "studies/gray", *options))
        pd.testing.assert_frame_equal(found, expected, atol=0)


def test_prune_keeps_what_each_pattern_names(output):
    output("prune gray --out small --keep 0 --keep 1-2@4,6 --keep 2@8@late")
    assert set(open_study("small").checkpoints) == {
        (arm, seed, step)
        for arm, seed, step in open_study("gray").checkpoints
        if seed == 0 or step in (4, 6) or (arm, seed, step) == ("late", 2, 8)
    }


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
