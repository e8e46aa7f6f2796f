"""What reports and pages say follows from the numbers, and leaves out no other side."""

import json
import re
import shutil

import numpy as np
import pytest
from headless import run_page, without_terms
from tiny import tiny_spec

from critperiod import Lab, group_metrics, open_study, run, summarize
from critperiod.findings.report import markdown
from critperiod.probe.dictionaries import nearest_patches
from critperiod.store.catalog import SHIPPED


def words(app):
    return without_terms(" ".join(element.value for element in [*app.markdown, *app.caption]))


def deprivation_with(tmp_path, **fields):
    copy = shutil.copytree(SHIPPED / "deprivation", tmp_path / "copy")
    manifest = json.loads((copy / "study.json").read_text("utf-8"))
    manifest["spec"]["primary"]["foil"] = "shape"
    manifest["spec"] |= fields
    (copy / "study.json").write_text(json.dumps(manifest), "utf-8")
    return summarize(copy)


def test_the_verdict_follows_the_declared_foil(tmp_path):
    report = deprivation_with(tmp_path)
    (gap,) = (
        row
        for row in report["contrasts"]
        if (row["arms"], row["reading"], row["metric"]) == (["early", "late"], "tail", "text")
    )
    assert (report["verdict"], report["foil"], gap["foil"]) == ("late-lead", "shape", "shape")
    assert re.search(r"shape foils[^.]* gap", report["reason"])
    assert f"−{-gap['delta']:.2f} [" in report["reason"]
    assert re.search(r"color foils[^.]* extension, Early", report["reason"])


def test_the_verdict_names_the_arms_of_its_contrast(tmp_path):
    report = deprivation_with(tmp_path, contrasts=[["late", "early"]])
    assert report["verdict"] == "critical-period"
    assert "lead of Late" in report["reason"]
    assert "lead of Early" not in report["reason"]


@pytest.mark.parametrize("name", ["paper", "head-start", "paper-catt"])
def test_a_gap_that_fades_is_no_other_side(name):
    assert "But on" not in summarize(name)["reason"]


def test_no_shipped_interval_contradicts_its_p():
    for manifest in SHIPPED.glob("*/study.json"):
        for row in summarize(manifest.parent)["contrasts"]:
            clear = row["low"] is not None and (row["low"] > 0 or row["high"] < 0)
            assert clear == (row["p"] < 0.05)


def test_a_patch_that_loses_to_its_controls_is_said_to():
    patch = summarize("paper")["mechanism"][0]["conclusions"][2]
    worse, better = re.search("clearly worse than(.*)clearly beats(.*)", patch).groups()
    assert re.findall(r"[:;] (.*?) \(p ", worse) == [
        "self-patch",
        "layer 1 instead",
        "layer 2 instead",
    ]
    assert "shuffled donor" in better


def test_the_dictionary_view_counts_its_blank_entries():
    assert re.search(r"32 of (the )?32 entries", words(run_page("catt", view="dictionaries")))
    start = nearest_patches(Lab("confounded", "catt", 0, 0).model)
    assert sum(nearest[0].thing is None for nearest in start) <= 2


def test_only_a_miss_is_called_the_first_miss():
    claim = "the first puzzle"
    app = run_page("catt", view="scene")
    assert claim in words(app)
    assert "both models fell for the foil" in words(app)
    assert "Plain: ✗ misled" in words(app)
    other = app.number_input(key="url_group").value + 1
    assert claim not in words(run_page("catt", view="scene", group=other))
    misses = np.flatnonzero(
        group_metrics(Lab("confounded", "plain", 0, 800).scores())["one_sided"] == 0
    )
    assert "To see Plain misled" not in words(run_page("catt", view="scene", group=misses[1]))
    flawless = words(run_page("catt", view="scene", catt_study="paper-catt", catt_arm="late"))
    assert "Late gets none" in flawless


def test_a_diverged_study_prints_no_nan():
    run(tiny_spec(training__rate=1e6, training__decay=1), seeds="0-2", workers=1)
    texts = [markdown(open_study("tiny"))]
    for page in ("evidence", "groups", "trajectories", "interventions", "mechanism", "compose"):
        app = run_page(page, study="tiny", step=8)
        texts += [words(app), *(table.value.to_string() for table in app.table)]
    assert "no score" in texts[0]
    assert re.findall(r".{,30}\bnan\b.{,30}", " ".join(texts), re.IGNORECASE) == []
