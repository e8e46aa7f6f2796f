"""A finding's plain sentence follows the data, has no interval, and keeps the other side."""

import json
import shutil

import pytest

from critperiod import open_study
from critperiod.findings.bars import headline_figure, rescue_figure
from critperiod.findings.causal import causal_headline
from critperiod.findings.comparison import Comparison
from critperiod.findings.headlines import course_headline, headline
from critperiod.findings.inside_headlines import likeness_headline, probe_headline
from critperiod.store.catalog import SHIPPED


def said(found):
    return " ".join((found.sentence, *found.notes)).replace("*", "")


def mean_text(study, arm, step, foil):
    query = "arm == @arm and step == @step and foil == @foil and split == 'held-out'"
    return study.metrics.query(query)["text"].mean()


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("paper", ["Recency. ", "after the blocks Late scores 99% and Early 11%"]),
        ("head-start", ["Head start. ", "By the margin, which has no ceiling, Early leads"]),
        ("deprivation", ["But on shape foils Late is ahead", "Therapy undoes most of the gap"]),
        ("closed-window", ["Critical period. ", "This therapy does not undo the gap"]),
        ("treatments", ["Therapy early clearly beats Nothing", "but not in Nothing and Reset"]),
        ("deprivation-onset", ["grayscale block matters", "But on shape foils Onset 0"]),
        ("paper-onset", ["relational block makes no clear difference"]),
        ("paper-cosine", ["The flagged runs are included"]),
        ("confounded", ["The gap is not clear", "on rare groups"]),
        ("confounded-dial", ["a test takes 6 seeds and this has 4"]),
    ],
)
def test_a_study_leads_with_its_own_finding(name, phrases):
    text = said(headline(open_study(name)))
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert [each for each in ("[", "p =", "p <", "No verdict") if each in text] == []


def test_sentence_and_bars_give_the_means_of_the_runs():
    study = open_study("treatments")
    treated, untreated = (mean_text(study, a, 1200, "color") for a in ("therapy-early", "nothing"))
    assert f"{treated:.0%} against {untreated:.0%} on color foils" in headline(study).sentence
    bars = headline_figure(study).numbers.set_index(["arm", "foil"])["mean"]
    assert bars["reset", "shape"] == pytest.approx(mean_text(study, "reset", 1200, "shape"))


def test_the_leader_is_named_whichever_arm_comes_first(tmp_path):
    copy = shutil.copytree(SHIPPED / "treatments", tmp_path / "copy")
    manifest = json.loads((copy / "study.json").read_text("utf-8"))
    manifest["spec"]["contrasts"][0].reverse()
    (copy / "study.json").write_text(json.dumps(manifest), "utf-8")
    assert headline(open_study(copy)) == headline(open_study("treatments"))


def test_a_trajectory_says_who_leads_when():
    paper = Comparison.primary(open_study("paper"), "text")
    assert said(course_headline(paper)) == (
        "Text score on color foils: Late is clearly ahead after the blocks, and neither arm after "
        "the tail or the extension."
    )
    shapes = Comparison(open_study("deprivation"), ("early", "late"), "text", "held-out", "shape")
    assert "But on color foils Early is ahead" in said(course_headline(shapes))


def test_the_causal_sentence_and_its_bars_agree():
    study = open_study("deprivation")
    donor, untouched, *transfers, _ = rescue_figure(study, 0).numbers["mean"]
    share = (max(transfers) - untouched) / (donor - untouched)
    assert f"closes {share:.0%} of the gap" in causal_headline(study.causal_results[0]).sentence
    assert "nothing to rescue" in causal_headline(open_study("paper").causal_results[0]).sentence


def test_inside_tells_hidden_from_missing_and_names_a_contrary_layer():
    paper, deprived = open_study("paper-film"), open_study("deprivation-film")
    arms = ("early", "late")
    assert "but hidden" in probe_headline(paper.probes, arms, 600, "color")
    assert "Neither arm" in probe_headline(paper.probes, arms, 1400, "color")
    assert "is missing" in probe_headline(deprived.probes, arms, 800, "color")
    text = said(likeness_headline(deprived.likeness))
    assert "end up less alike" in text
    assert "But in layer 0 twins are clearly more alike" in text
