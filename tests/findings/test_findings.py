"""A finding's sentence follows the data and its figure, and keeps the other side."""

import json
import re
import shutil
from functools import cache

import pandas as pd
import pytest
from tiny import tiny_spec

from critperiod import open_study, open_sweep, run, summarize
from critperiod.analysis.notation import decimal, percent
from critperiod.charts.names import METRIC_TITLES
from critperiod.findings.comparison import Comparison
from critperiod.findings.curves import LeaderOverTime
from critperiod.findings.finding import named, plain
from critperiod.findings.probes import Probes
from critperiod.findings.report import all_findings, main_findings, markdown, write_report
from critperiod.spec.task import Task
from critperiod.spec.typed import parse_numbers
from critperiod.store import records
from critperiod.store.catalog import SHIPPED, find_sweep

NAMES = sorted(folder.name for folder in SHIPPED.iterdir())


@cache
def findings(name):
    return all_findings(open_sweep(name) if find_sweep(name) else open_study(name))


def drawn(finding):
    """Every number of its figures, in each way that a sentence writes one."""
    tables = [figure.numbers for figure in finding.figures()]
    columns = (t[c].dropna() for t in tables for c in ("mean", "updates", "goal") if c in t)
    values = [value for column in columns for value in column]
    return {text for v in values for text in (percent(v), decimal(v), f"{v:,.0f} updates")}


@pytest.mark.parametrize("name", NAMES)
def test_notes_quote_their_own_figure(name):
    for finding in findings(name):
        words = str(finding)
        assert not re.search(r"\[|p [=<]|\bnan\b", words)
        quoted = re.findall(r"[\d.]+%|−?\d+\.\d\d\b|[\d,]+ updates", words)
        assert set(quoted) <= drawn(finding), words


@pytest.mark.parametrize("name", [name for name in NAMES if not find_sweep(name)])
def test_the_evidence_names_the_metric_moment_and_seeds_of_an_outcome(name):
    study, outcome = open_study(name), findings(name)[0]
    scores = next(text for text in outcome.details() if re.search(r" score \d", text))
    metric, seeds = re.search(r"\((.*?) on .* foils, seeds ([\d,-]+)\)", scores).groups()
    assert metric.capitalize() in METRIC_TITLES.values()
    assert list(parse_numbers(seeds)) == study.seeds
    assert re.search(r"after (the \w+|training)", scores)
    assert all(named(arm) in scores for arm in study.spec.contrasts[0])
    assert all(f"seeds {seeds}" in figure.caption for figure in outcome.figures())


@pytest.mark.parametrize("name", ["paper", "closed-window", "confounded-answer", "paper-map"])
def test_markdown_and_json_tell_the_same_findings(name):
    stored = open_sweep(name) if find_sweep(name) else open_study(name)
    text, listed = markdown(stored), summarize(stored)["findings"]
    assert [each["sentence"] for each in listed] == [plain(f.sentence) for f in findings(name)]
    assert all(str(finding) in text for finding in findings(name))


def has_claim(finding, *words):
    """Whether one sentence or note has all of these words and numbers, in this order."""
    pattern = ".*".join(rf"(?<![\w.]){re.escape(word)}(?!\w)" for word in words)
    return any(re.search(pattern, plain(text)) for text in (finding.sentence, *finding.notes))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("paper", ["Recency", "Late leads", "blocks", "gap is gone"]),
        ("paper", ["fail", "role", "extension", "Early", "22%", "Late", "16%"]),
        ("paper", ["tail", "no clear gap", "rescue"]),
        ("paper", ["chooses", "less sure"]),
        ("paper", ["control", "never learned", "Early", "Late"]),
        ("deprivation", ["group score", "Early", "95%", "Therapy", "47%"]),
        ("paper-film", ["margin", "Late leads", "tail"]),
        ("paper-film", ["is hidden in"]),
        ("paper-film", ["probe", "240", "read-out", "48"]),
        ("head-start", ["margin", "Early leads", "extension"]),
        ("deprivation", ["Critical period", "demands color"]),
        ("deprivation", ["shape", "extension", "Late", "99.6%", "Early", "42%"]),
        ("deprivation", ["tail", "Late", "13%", "Early", "94%"]),
        ("deprivation", ["chooses", "less sure"]),
        ("deprivation", ["is curable"]),
        ("deprivation-both", ["No gap"]),
        ("deprivation-both", ["group score", "Early ends", "ahead"]),
        ("deprivation-film", ["seems missing in"]),
        ("deprivation-film", ["layer 0", "more alike"]),
        ("deprivation-onset", ["matters", "demands color"]),
        ("deprivation-map", ["demands color"]),
        ("closed-window", ["Critical period", "frozen"]),
        ("closed-window", ["resists therapy"]),
        ("treatments", ["7", "Fresh", "Therapy early", "place 5"]),
        ("treatments", ["Nothing", "Reset", "never"]),
        ("paper-onset", ["no clear difference", "tail", "relational"]),
        ("paper-cosine", ["No verdict", "extension"]),
        ("confounded-dial", ["Too few seeds"]),
        ("confounded", ["No verdict", "order", "bias"]),
    ],
)
def test_a_study_tells_its_result_with_its_condition_and_its_other_side(name, words):
    assert any(has_claim(finding, *words) for finding in findings(name))


def test_runs_that_learned_nothing_are_said_to_be_included():
    idle = run(tiny_spec(training__rate=0, causal_tests=[]), seeds="0-5", workers=1)
    assert has_claim(main_findings(idle)[0], "learned nothing", "included")


def test_sentence_and_bars_give_the_means_of_the_runs():
    study = open_study("treatments")
    means = study.metrics.query("step == 1200").groupby(["arm", "foil"])["text"].mean()
    treated, untreated = means["therapy-early", "color"], means["nothing", "color"]
    assert has_claim(
        findings("treatments")[0], "Therapy early", f"{treated:.0%}", "Nothing", f"{untreated:.0%}"
    )
    (figure,) = findings("treatments")[0].figures()
    bars = figure.numbers.set_index(["arm", "foil"])["mean"]
    assert bars["reset", "shape"] == pytest.approx(means["reset", "shape"])


def changed_copy(name, folder, change):
    copy = shutil.copytree(SHIPPED / name, folder / "copy")
    manifest = json.loads((copy / "study.json").read_text("utf-8"))
    change(manifest["spec"])
    (copy / "study.json").write_text(json.dumps(manifest), "utf-8")
    return open_study(copy)


def test_the_leader_is_named_whichever_arm_comes_first(tmp_path):
    copy = changed_copy("treatments", tmp_path, lambda spec: spec["contrasts"][0].reverse())
    assert str(main_findings(copy)[0]) == str(findings("treatments")[0])


def test_the_smallest_gap_that_counts_can_be_declared(tmp_path):
    copy = changed_copy("deprivation-both", tmp_path, lambda spec: spec.update(smallest_gap=0.02))
    assert (summarize(copy)["verdict"], summarize(copy)["smallest_gap"]) == ("inconclusive", 0.02)


@pytest.mark.parametrize(("smallest", "is_told"), [(0.1, True), (0.05, False)])
def test_a_head_start_is_called_small_only_if_it_does_not_count(smallest, is_told, tmp_path):
    copy = changed_copy("head-start", tmp_path, lambda spec: spec.update(smallest_gap=smallest))
    report = summarize(copy)
    assert report["verdict"] == "head-start"
    assert ("small: 8.7 points" in report["reason"]) == is_told
    assert "Before that" not in report["reason"]


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("deprivation-both", ["Early ends 10 points ahead", "Early leads after the tail"]),
        ("paper-catt", ["Late ends 18 points ahead"]),
        ("deprivation", []),  # puzzles passed show that lead too
        ("paper", []),
    ],
)
def test_a_lead_that_counts_only_on_the_group_score_is_told_once(name, told):
    assert re.findall(r"the group score, (.*?)\.", summarize(name)["reason"]) == told


def test_a_trajectory_says_who_leads_whom_when():
    paper = LeaderOverTime(Comparison.primary(open_study("paper"), "text"))
    assert [each.leader for each in paper.readings] == ["late", None, None]
    assert has_claim(paper, "Late is", "Early", "blocks", "same practice", "neither")
    assert not paper.notes
    treated = LeaderOverTime(Comparison.primary(open_study("treatments"), "text"))
    assert has_claim(treated, "color", "Therapy early", "ahead", "Nothing")
    assert has_claim(treated, "Therapy early", "place 5")
    assert has_claim(treated, "shape", "Nothing", "ahead")


def test_a_single_pairs_margin_is_called_one():
    study = run(tiny_spec(), seeds=0, workers=1)
    sentence = LeaderOverTime(Comparison.primary(study, "margin")).sentence
    assert ("margin" in sentence, "scores" in sentence) == (True, False)


def test_a_users_own_report_claims_nothing_of_the_paper():
    assert "reconstruction" in markdown(open_study("paper"))
    text = markdown(run(tiny_spec(), seeds=0, workers=1))
    assert not re.search("reconstruction|designed to show", text)


def test_a_self_patch_changes_nothing():
    for name in ("paper", "deprivation", "paper-film"):
        for test in summarize(name)["mechanism"]:
            for effects in (test["effects"], test["text"]["effects"]):
                (row,) = (each for each in effects if each["label"] == "Self-patch")
                assert (row["delta"], row["p"]) == (0, 1)


def test_an_answerers_probe_yields_neither_hidden_nor_missing():
    film = open_study("paper-film")
    arguments = film.probes, ("early", "late"), 600, ("held-out", "color")
    assert "hidden" in json.dumps(Probes(film, *arguments).numbers()["inside"]["findings"])
    film.spec = film.spec.changed(task=Task.answer)
    found = Probes(film, *arguments)
    words = " ".join([str(found), *found.details(), *found.numbers()["inside"]["findings"]])
    assert not re.search("hidden|missing", words)


def test_arms_of_different_depth_are_reported(tmp_path):
    for index, arm in enumerate(("early", "late")):
        spec = tiny_spec(
            probes="readings", causal_tests=[], **{f"arms__{arm}__model": {"layers": 1}}
        )
        study = run(spec, tmp_path / arm, seeds=index, workers=1)
        text = write_report(study, tmp_path / f"report-{arm}").read_text("utf-8")
        assert re.search(r"new read-out of that size passes \d+", text)
        last = pd.DataFrame(summarize(study)["inside"]["probes"]).groupby("arm")["layer"].max()
        assert sorted(last[["early", "late"]]) == [0, 1]


def test_unfinished_probes_are_named_and_their_seeds_left_out(tmp_path):
    copy = shutil.copytree(SHIPPED / "closed-window", tmp_path / "copy")
    path = copy / "runs/late/11/run.json"
    record = json.loads(path.read_text("utf-8"))
    del record["files"][records.PROBES_FILE], record["files"][records.COLORS_FILE]
    path.write_text(json.dumps(record), "utf-8")
    summary = summarize(copy)
    assert re.fullmatch(r"Probing \D* seed 11\.", summary["unfinished"])
    assert summary["inside"]["seeds"] == list(range(11))
    assert summary["unfinished"] in markdown(open_study(copy))
    probed = [each for each in all_findings(open_study(copy)) if "do the" in each.title]
    assert ["seeds 0-10," in next(iter(each.figures())).caption for each in probed] == [True] * 2


@pytest.mark.parametrize(
    ("name", "arm"),
    [("deprivation", "therapy"), ("treatments", "fresh"), ("confounded-answer", "adjusted")],
)
def test_nothing_is_said_of_an_arm_that_has_no_finished_run(name, arm, tmp_path):
    copy = shutil.copytree(SHIPPED / name, tmp_path / "copy")
    manifest = json.loads((copy / "study.json").read_text("utf-8"))
    manifest["finished"] = [run for run in manifest["finished"] if run[0] != arm]
    (copy / "study.json").write_text(json.dumps(manifest), "utf-8")
    study = open_study(copy)
    assert re.search(r"Training \D*unfinished\D* 0-11\.", markdown(study))
    words = " ".join(map(str, all_findings(study)))
    assert (named(arm) in words, "no score" in words) == (False, False)


def test_a_diverged_study_gets_no_sentence_with_numbers():
    spec = tiny_spec(training__rate=1e6, training__decay=1, probes="readings")
    first, *others = all_findings(run(spec, seeds="0-2", workers=1))
    assert has_claim(first, "No seed", "Early", "Late")
    assert not re.search(r"\d", first.sentence)
    assert [str(each) for each in others if "no score" in str(each)] == []
