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
MOMENT = r"(?i)after (the \w+|training)|at step \d+|from the start of an arm's treatment"


@cache
def findings(name):
    return all_findings(open_sweep(name) if find_sweep(name) else open_study(name))


def said(name):
    return plain(" ".join(map(str, findings(name))))


def drawn(finding):
    """Every number of its figures, in each way that a sentence writes one."""
    tables = [figure.numbers for figure in finding.figures()]
    columns = (t[c].dropna() for t in tables for c in ("mean", "updates", "goal") if c in t)
    values = [value for column in columns for value in column]
    return {text for v in values for text in (percent(v), decimal(v), f"{v:,.0f} updates")}


@pytest.mark.parametrize("name", NAMES)
def test_a_sentence_names_what_it_measured_and_quotes_its_own_figure(name):
    adapter = open_sweep(name) if find_sweep(name) else open_study(name)
    spec = adapter.spec.study if find_sweep(name) else adapter.spec
    for finding in findings(name):
        sentence, words = finding.sentence, str(finding)
        seeds = parse_numbers(re.search(r"seeds? ([\d,-]+)\)\.$", sentence)[1])
        assert set(seeds) <= set(parse_numbers(spec.seeds))
        assert not re.search(r"\[|p [=<]|\bnan\b", words)
        quoted = re.findall(r"[\d.]+%|−?\d+\.\d\d\b|[\d,]+ updates", words)
        assert set(quoted) <= drawn(finding), words
        if sentence.startswith("Of 4 cells: no verdict"):
            continue
        assert any(t.lower() in sentence for t in (*METRIC_TITLES.values(), "likeness")), sentence
        assert re.search(MOMENT, sentence), sentence
        assert sum(named(arm) in sentence for arm in spec.arms) >= 2, sentence
        if sentence.startswith("Of "):
            counts = next(iter(finding.figures())).numbers["verdict"].value_counts()
            assert all(f"{kind.lower()} in {count}" in sentence for kind, count in counts.items())
        else:
            assert quoted


@pytest.mark.parametrize("name", ["paper", "closed-window", "confounded-answer", "paper-map"])
def test_markdown_and_json_tell_the_same_findings(name):
    adapter = open_sweep(name) if find_sweep(name) else open_study(name)
    text, listed = markdown(adapter), summarize(adapter)["findings"]
    assert [each["sentence"] for each in listed] == [plain(f.sentence) for f in findings(name)]
    assert all(str(finding) in text for finding in findings(name))


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("paper", "Recency. The arm that practiced last leads only briefly: Early and Late score"),
        ("paper", "Both fail role foils after the extension: Early scores 22% and Late 16%"),
        ("paper", "With no clear gap, there may be nothing to rescue: after the tail"),
        ("paper", "restores the choices, not the confidence: after the blocks"),
        ("paper", "The control phase is never learned: there the loss of Early and Late stays"),
        ("deprivation", "On the stricter group score, Early scores 95% and Therapy 47%"),
        ("paper-film", "By the margin, Late leads after the tail"),
        ("paper-film", "The skill is hidden"),
        ("paper-film", "That probe has 240 inputs, and the model's own read-out 48"),
        ("head-start", "By the margin, Early leads after the extension"),
        ("deprivation", "does not close the gap, while nothing in training demands color"),
        ("deprivation", "But on shape foils, after the extension, Late scores 99.6% and Early 42%"),
        ("deprivation", "text score of Late from 13% to 94%, beside 97% for Early"),
        ("deprivation", "its margin from 0.06 to 4.49, beside 11.95"),
        ("deprivation", "It is curable"),
        ("deprivation-both", "No gap."),
        ("deprivation-both", "By the group score, Early leads after the tail and after the ext"),
        ("deprivation-film", "The skill is missing"),
        ("deprivation-film", "But in layer 0 twins are clearly more alike"),
        ("deprivation-onset", "block matters, while nothing in training demands color"),
        ("deprivation-map", "while nothing in training demands color"),
        ("closed-window", "where some weights are frozen by design"),
        ("closed-window", "It resists therapy"),
        ("treatments", "Among all 7 arms, Therapy early is then in place 5"),
        ("treatments", "longer than the study for Nothing and Reset"),
        ("paper-onset", "relational block makes no clear difference"),
        ("paper-cosine", "No verdict. The rule needs a reading after the extension."),
        ("confounded-dial", "too few seeds for a test"),
    ],
)
def test_a_study_tells_its_result_with_its_condition_and_its_other_side(name, phrase):
    assert phrase in said(name)


def test_runs_that_learned_nothing_are_said_to_be_included():
    idle = run(tiny_spec(training__rate=0, causal_tests=[]), seeds="0-5", workers=1)
    assert "runs that learned nothing are included" in str(main_findings(idle)[0])


def test_sentence_and_bars_give_the_means_of_the_runs():
    study = open_study("treatments")
    means = study.metrics.query("step == 1200").groupby(["arm", "foil"])["text"].mean()
    treated, untreated = means["therapy-early", "color"], means["nothing", "color"]
    assert f"Therapy early scores {treated:.0%} and Nothing {untreated:.0%}" in said("treatments")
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


def test_a_trajectory_says_who_leads_whom_when():
    assert plain(str(LeaderOverTime(Comparison.primary(open_study("paper"), "text")))) == (
        "Of Early and Late, Late is clearly ahead after the blocks, and neither after the tail or "
        "after the extension (text score on color foils, seeds 0-19)."
    )
    text = plain(str(LeaderOverTime(Comparison.primary(open_study("treatments"), "text"))))
    assert text.startswith("Of Therapy early and Nothing, Therapy early is clearly ahead")
    assert "in place 5" in text
    assert "But on shape foils Nothing is clearly ahead" in text


def test_a_single_pairs_margin_is_called_one():
    study = run(tiny_spec(), seeds=0, workers=1)
    assert "has a margin of" in LeaderOverTime(Comparison.primary(study, "margin")).sentence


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
        assert "Refitting just that read-out gives" in text
        last = pd.DataFrame(summarize(study)["inside"]["probes"]).groupby("arm")["layer"].max()
        assert sorted(last[["early", "late"]]) == [0, 1]


def test_unfinished_probes_are_named_and_their_seeds_left_out(tmp_path):
    copy = shutil.copytree(SHIPPED / "closed-window", tmp_path / "copy")
    path = copy / "runs/late/11/run.json"
    record = json.loads(path.read_text("utf-8"))
    del record["files"][records.PROBES_FILE], record["files"][records.COLORS_FILE]
    path.write_text(json.dumps(record), "utf-8")
    summary = summarize(copy)
    assert summary["unfinished"] == "Probing is unfinished for seed 11."
    assert summary["inside"]["seeds"] == list(range(11))
    assert summary["unfinished"] in markdown(open_study(copy))
    probed = [each["sentence"] for each in summary["findings"] if "do the" in each["title"]]
    assert [sentence[-12:] for sentence in probed] == ["seeds 0-10)."] * 2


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
    assert "Training is unfinished for seeds 0-11." in markdown(study)
    words = " ".join(map(str, all_findings(study)))
    assert (named(arm) in words, "no score" in words) == (False, False)


def test_a_diverged_study_gets_no_sentence_with_numbers():
    spec = tiny_spec(training__rate=1e6, training__decay=1, probes="readings")
    first, *others = all_findings(run(spec, seeds="0-2", workers=1))
    assert first.sentence == "No seed has a score for *Early* and *Late*."
    assert [str(each) for each in others if "no score" in str(each)] == []
