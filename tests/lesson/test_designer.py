"""The designs that a student can choose, her challenges, and the worksheet's answers."""

import io
import re
from itertools import product

import pandas as pd
import pytest
from script import PAGE

from critperiod import open_sweep, summarize
from critperiod.analysis.paired import Estimate
from critperiod.findings.finding import plain
from critperiod.lesson import designer
from critperiod.lesson.designer.challenges import challenges
from critperiod.lesson.designer.designs import CHOICES, Stop, designs
from critperiod.lesson.twins import Twins


def design(number):
    return designs()[number - 1]


@pytest.fixture(scope="module")
def shown():
    return designer.data()["designs"]


def test_every_choice_is_a_trained_design_that_is_what_its_labels_say():
    grid = product(*(labels for _, labels in CHOICES.values()))
    assert [tuple(each.values.values()) for each in designs()] == list(grid)
    for each in designs():
        study, values = each.twins.study, each.values
        spec, streams = study.spec, study.spec.streams
        assert (len(study.runs), study.flagged) == (24, {})
        steps = int(CHOICES["blocks"][1][values["blocks"]])
        assert [phase.steps for phase in spec.arms["late"].phases] == [steps, steps, 200, 600]
        assert streams["control"].grayscale == (values["experience"] == "color")
        assert (streams["control"].clause_order == "random") == (values["experience"] == "order")
        assert (streams["practice"].foils == ("color",)) == (values["practice"] == "demanding")
        assert spec.training.schedule == values["schedule"]


def test_the_verdicts_and_numbers_are_the_reports(shown):
    cells = summarize(open_sweep("designs"))["cells"]
    for each, cell in zip(shown, cells, strict=True):
        assert f"Verdict: {cell['verdict'].replace('-', ' ')}." in each["verdict"]
        assert each["study"] == cell["study"]
        last = pd.read_csv(io.StringIO(each["numbers"])).iloc[-1]
        (gap,) = [g for g in cell["gaps"] if (g["reading"], g["foil"]) == ("extension", "color")]
        assert [last["gap"], last["gap_low"], last["late"]] == pytest.approx(
            [gap["delta"], gap["low"], gap["second_score"]], abs=0.00051
        )


@pytest.mark.parametrize(
    ("gap", "leader", "words"),
    [
        ((-0.3, -0.5, -0.1), "late", "Late is better"),
        ((0.09, 0.01, 0.2), "neither", "Early is only slightly"),
        ((0.3, -0.1, 0.7), "neither", "Neither is clearly"),
        ((0.0, -0.2, 0.2), "neither", "Neither is clearly"),
        ((0.01, -0.02, 0.04), "neither", "are level"),
    ],
)
def test_a_stop_calls_a_twin_better_only_for_a_clear_gap_that_counts(gap, leader, words):
    stop = Stop(100, 0.5, 0.5, Estimate(*gap, p=0.5, pairs=12), smallest=0.1)
    assert stop.leader == leader
    assert words in stop.conclusion


def test_the_challenges_can_be_met_but_not_by_anything():
    misleading, critical, removed = (
        [solution.entries for solution in each.solutions] for each in challenges(designs())
    )
    assert ["9at600"] in misleading
    assert not any(each in misleading for each in (["9at250"], ["9at1400"], ["22at600"]))
    assert critical == [["19"], ["20"], ["23"], ["24"]]
    assert "Designs 19, 20, 23 and 24" in PAGE
    assert [after for before, after in removed if before == "23"] == ["11", "15", "21"]
    assert [after for before, after in removed if before == "24"] == ["12", "16"]


def test_a_solution_tells_the_gap_before_and_what_is_clearly_left_of_it():
    words = {
        ".".join(solution.entries): solution.words
        for challenge in challenges(designs())
        for solution in challenge.solutions
    }
    assert re.findall(r"\d+\.?\d", words["23.21"]) == ["23", "86", "21", "5.4"]
    assert re.findall(r"\d+\.?\d", words["21at600"]) == ["45", "5.4"]
    assert "15 no clear gap" in words["23.15"]


@pytest.mark.parametrize(
    ("early", "late", "told"),
    [(0.9997, 0.9453, "over 99%, Late 95%"), (1, 0.004, "100%, Late under 1%")],
)
def test_a_stop_has_whole_percents_and_rounds_none_to_all_or_nothing(early, late, told):
    assert told in Stop(100, early, late, Estimate(0, 0, 0, p=1, pairs=12), 0.1).conclusion


def test_the_worksheet_has_the_right_answers():
    first = {stop.step: stop for stop in design(9).stops}
    assert [first[step].leader for step in (250, 600)] == ["early", "late"]
    assert "level" in first[1400].conclusion
    for number in (17, 18, 21, 22):
        assert (design(number).kind, design(number).stops[-1].gap.side) == ("inconclusive", 1)
        assert design(number).stops[-1].gap.delta < 0.1
    for number in (15, 16):
        assert (design(number).kind, design(number).stops[-1].gap.side) == ("inconclusive", 0)
        assert max(design(number).stops[1].early, design(number).stops[1].late) < 0.25
    for number in (19, 20, 23, 24):
        shapes = Twins(design(number).twins.name, "shape")
        early, late = (shapes.mean_and_interval(arm, "extension")[0] for arm in ("early", "late"))
        assert early < 0.5 < 0.95 < late
    lasting = [each.kind in ("critical-period", "late-lead") for each in designs()]
    assert lasting[::2] == lasting[1::2]


def test_a_verdict_has_the_caveats_of_its_finding_and_no_other_note(shown):
    for each in designs():
        told = shown[each.number - 1]["verdict"]
        notes = [note for note in each.outcome.notes if plain(note) in told]
        assert notes == each.outcome.caveats
    assert re.search("But on shape.*Late passes 99", shown[22]["verdict"])
    assert "2.3 points" in shown[0]["verdict"]
    assert re.search(r"small: 1\.1 points.*Late leads by 41 points", shown[7]["verdict"])
    both = [each["number"] for each in shown if re.search("harder.*on shape", each["verdict"])]
    assert both == [17, 18, 21, 22]
    assert "Early ends 31 points ahead" in shown[20]["verdict"]


def test_the_caption_names_the_sweep_and_its_seeds():
    first, *_, last = open_sweep("designs").spec.seeds
    assert f"“designs”, seeds {first}-{last}" in designer.data()["caption"]
