"""Every finding leads with one short claim, whose numbers are its figure's."""

import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from headlines import check_headline, check_sentence
from sample_curves import ASKED, curves
from tiny import tiny_spec

from critperiod import open_study, open_sweep, run
from critperiod.curves.choices import CurveChoices
from critperiod.findings.comparison import Comparison
from critperiod.findings.curves import LeaderOverTime
from critperiod.findings.finding import Figure, Finding, headline, plain
from critperiod.findings.outcome import Outcome
from critperiod.findings.paper import BesideThePaper
from critperiod.findings.power import power, power_sentence
from critperiod.findings.report import all_findings
from critperiod.findings.sweep import VerdictMap
from critperiod.findings.user_curves import Judgment
from critperiod.findings.verdict import Verdict
from critperiod.store.catalog import SHIPPED, open_stored

NAMES = sorted(folder.name for folder in SHIPPED.iterdir())
WORDY = "a b c d e f g h i j k l"
ODD_NAMES = [("early", "late"), ("lr=1e-3 (a)", "lr=3e-4 [b]"), (f"{WORDY} m", WORDY.upper())]


class Said(Finding):
    def __init__(self, sentence):
        self.sentence = sentence

    def figures(self):
        yield Figure(None, pd.DataFrame({"step": [1200, 50], "mean": [0.944, -0.131]}), "", "")


@pytest.mark.parametrize(
    "sentence",
    [
        "**Recency.** *Late* passes 94% by step 1,200.",
        "*Onset 300* has a margin of −0.13.",
        "word " * 25,
    ],
)
def test_a_plain_sentence_is_a_headline(sentence):
    check_headline(Said(sentence))
    assert headline(sentence, "Shorter.") == sentence


@pytest.mark.parametrize("sentence", ["word " * 26, "94% (seeds)", "94% at 50 and 1,200."])
def test_a_long_sentence_gives_way_to_the_next_wording(sentence):
    with pytest.raises(AssertionError):
        check_headline(Said(sentence))
    assert headline(sentence, "Shorter.") == "Shorter."


@pytest.mark.parametrize("sentence", ["It passes 95%.", "**It passes 50%.**", "It has 0.13."])
def test_a_number_that_no_figure_draws_is_caught(sentence):
    with pytest.raises(AssertionError, match="no figure draws"):
        check_headline(Said(sentence))


def check(finding):
    """Checks a headline. A map's tallies are counted from its figure."""
    counts = []
    if isinstance(finding, VerdictMap):
        (figure,) = finding.figures()
        counts = [len(figure.numbers), *figure.numbers["verdict"].value_counts()]
    check_headline(finding, counts)


@pytest.mark.parametrize("name", NAMES)
def test_every_shipped_finding_has_a_headline(name):
    for finding in all_findings(open_stored(name)):
        check(finding)


@pytest.mark.parametrize("name", ["head-start", "deprivation-onset", "confounded-dial"])
def test_a_trajectory_has_a_headline_on_any_metric_and_foil(name):
    study = open_study(name)
    for metric in ("margin", "text", "one_sided"):
        for foil in study.spec.evaluation.foils:
            check(LeaderOverTime(replace(Comparison.primary(study, metric), foil=foil)))


def test_the_papers_table_and_power_have_headlines():
    beside = BesideThePaper(open_study)
    check_sentence(beside.sentence)
    assert ("depends" in beside.sentence) == ("no" in beside.answers.iloc[0].tolist())
    found = power("paper", pairs=[6, 12, 40])
    check_sentence(power_sentence(found))
    enough = next(row for row in found["power"] if row["share"] >= 0.8)
    assert f"With {enough['pairs']} " in power_sentence(found)


def redesigned(name, folder, **fields):
    copy = shutil.copytree(SHIPPED / name, folder / "copy")
    manifest = json.loads((copy / "study.json").read_text("utf-8"))
    manifest["spec"] |= fields
    (copy / "study.json").write_text(json.dumps(manifest), "utf-8")
    return open_study(copy)


SHAPES = {"reading": "tail", "metric": "margin", "split": "held-out", "foil": "shape"}


@pytest.mark.parametrize(
    ("name", "fields", "words"),
    [
        ("deprivation", {}, "Late stays behind as long as no practice demands color"),
        ("deprivation", {"primary": SHAPES}, "Late lead. Early stays behind as long as"),
        ("deprivation-both", {"smallest_gap": 0.02}, "Inconclusive"),
        ("deprivation-onset", {"contrasts": [["onset-300", "onset-0"]]}, "12% of the puzzles if"),
        ("deprivation-film", {"contrasts": []}, "Never passes 100% of the puzzles and Late 10%"),
    ],
)
def test_a_users_design_has_a_headline(name, fields, words, tmp_path):
    found = Outcome(redesigned(name, tmp_path, **fields))
    check(found)
    assert words in plain(found.sentence)


@pytest.mark.parametrize("rate", [0.001, 1e6], ids=["one-seed", "diverged"])
def test_a_study_with_wordy_names_has_a_headline(rate):
    spec = tiny_spec(training__rate=rate, training__decay=1, causal_tests=[])
    fields = json.dumps(spec.model_dump(mode="json"))
    fields = fields.replace('"early"', '"a-b-c-d-e-f-g-h-1"').replace('"late"', '"i-j-k-l-m-n-2-3"')
    study = run(spec.parse(json.loads(fields)), seeds=0, workers=1)
    for finding in (Outcome(study), LeaderOverTime(Comparison.primary(study, "margin"))):
        check(finding)


@pytest.mark.parametrize(
    ("kinds", "words"),
    [
        (["inconclusive"] * 12, "whether a gap lasts or fades in all 12"),
        (["late-lead"] * 7 + ["critical-period"] * 5, "demands color. Others disagree."),
        (["no-gap"] * 11 + [None], "too small to count in 11 of the 12 settings tried."),
        ([None] * 12, "No setting of this sweep has a verdict."),
    ],
)
def test_a_map_tells_its_commonest_verdict_and_hides_no_other(kinds, words, monkeypatch):
    verdicts = (Verdict(kind, "") for kind in kinds)
    monkeypatch.setattr("critperiod.findings.sweep.cell_verdict", lambda _: next(verdicts))
    found = VerdictMap(open_sweep("deprivation-map"))
    check(found)
    assert words in plain(found.sentence)


def judged(frame, arms=("early", "late"), measure="accuracy", **choices):
    frame = frame.replace({"early": arms[0], "late": arms[1]}).rename(columns={"accuracy": measure})
    return Judgment.of(frame, CurveChoices.of(**ASKED | {"arms": arms} | choices))


def diverged():
    frame = curves().astype({"accuracy": float})
    frame.loc[(frame["seed"] < 3) & (frame["step"] == 40), "accuracy"] = float("inf")
    return frame


@pytest.mark.parametrize("arms", ODD_NAMES, ids=["plain", "digits", "wordy"])
@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (curves((9, 4, 4)), "Critical period"),
        (curves((-9, -4, -4)), "Late lead"),
        (curves((9, 4, 0)), "practice, the gap is gone"),
        (curves((-9, -2, -2)), "Late lead"),
        (curves((-9, -0.8, -0.8)), "most of the gap is gone"),
        (curves((0.5, 0, 0)), "No gap"),
        (curves((9, 0, 4)), "leads in the end, but"),
        (curves((9, 0, 1.5)), "leads at first. In the end the two are close"),
        (curves((9, 6, 4)), "train longer"),
        (curves(seeds=2), "too few seeds"),
        (curves((0, 0, 0)).assign(accuracy=lambda its: its["seed"]), "identical"),
        (diverged(), "diverged"),
    ],
)
def test_a_users_curves_have_a_headline(frame, words, arms):
    found = judged(frame, arms)
    check(found)
    assert words in found.sentence


@pytest.mark.parametrize("better", [{}, {"higher_is_better": True}])
@pytest.mark.parametrize("gaps", [(9, 4, 4), (0.5, 0, 0)])
def test_a_measures_odd_name_stays_out_of_the_headline(gaps, better):
    found = judged(curves(gaps), measure="top-1 (val)", **better)
    check(found)
    assert "top-1 (val)" in next(iter(found.details()))


def test_names_that_do_not_fit_become_places():
    assert "The second twin stays behind" in judged(curves(), ODD_NAMES[1]).sentence
    assert "The first twin stays behind" in judged(curves((-9, -4, -4)), ODD_NAMES[1]).sentence
