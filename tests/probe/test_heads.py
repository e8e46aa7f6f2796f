"""The shipped searches for heads, and the findings that are made of their numbers."""

import json
import re

import numpy as np
import pytest
import tiny_pretrained
from headlines import check_headline

from critperiod import Edit, PictureLab
from critperiod.charts.export import to_svg
from critperiod.findings.head_roles import HeadRoles
from critperiod.findings.heads import DEMONSTRATION, FILE, Heads
from critperiod.pretrained.pictures import picture_questions, question_for_group
from critperiod.pretrained.sources import fetch
from critperiod.probe import shipped_heads
from critperiod.probe.effects import effect_entries
from critperiod.probe.heads import HeadSearch, draw_controls, head_edits
from critperiod.spec.world import World
from critperiod.world.groups import evaluation_groups


def test_heads_are_chosen_on_some_groups_and_tested_on_others(tmp_path):
    def lab(purpose):
        groups = evaluation_groups(World(), "held-out", "shape", 1, purpose)
        return PictureLab(tmp_path / "blip", *question_for_group(groups, 0))

    tiny_pretrained.answerer(tmp_path / "blip")
    discovery, test = lab("discovery"), lab("test")
    found = shipped_heads.color_and_shape(HeadSearch(test.source), 1, 1)["families"]["shape"]
    entries = effect_entries(discovery, Edit(layer=0, source="partner"), [0], axes=["heads"])
    best = entries.nsmallest(6, "change")
    assert found["chosen"] == list(zip(best["layer"], best["index"], strict=True))
    zeroed = test.metrics([Edit(layer=layer, heads=[head]) for layer, head in found["chosen"]])
    assert np.mean(found["leads"]["zero 6 chosen"]) == pytest.approx(zeroed["margin"], abs=1e-3)


def test_choosers_and_carriers_are_tested_under_both_patches_of_both_questions(tmp_path):
    model = tiny_pretrained.answerer(tmp_path / "blip", layers=4)
    found = shipped_heads.roles(HeadSearch(fetch(str(model), print)), 1, 1, 1)
    choose, carry = found["chosen"].values()
    assert len({*choose, *carry}) == 6
    groups = evaluation_groups(World(), "held-out", "color", 1)
    pictures = question_for_group(groups, 0).pictures
    first, second = picture_questions(groups, 0)
    labs = [
        PictureLab(model, pictures, *asked, other_question=other)
        for asked, (other, _) in ((first, second), (second, first))
    ]
    variants = {
        "partner choose chosen": head_edits(choose, "partner"),
        "question carry chosen": head_edits(carry, "question"),
        "question held chosen": head_edits(choose, "question") + head_edits(carry, "self"),
    }
    for key, edits in variants.items():
        margin = np.mean([lab.metrics(edits)["margin"] for lab in labs])
        assert np.mean(found["leads"]["color"][key]) == pytest.approx(margin, abs=1e-3)


def test_random_heads_are_as_many_and_never_the_chosen():
    every, chosen = list(np.ndindex(4, 4)), [(1, 0), (1, 3), (2, 2)]
    for seed in range(20):
        drawn = draw_controls(chosen, every, np.random.default_rng(seed))
        assert [len(set(each) - set(chosen)) for each in drawn.values()] == [3, 3]
        assert sorted(layer for layer, _ in drawn["beside"]) == [1, 1, 2]


def test_a_share_is_of_what_the_same_edit_does_in_all_heads(tmp_path):
    found = json.loads(FILE.read_bytes())
    made = {"intact": [[3, 1]], "partner 1 chosen": [[0, -2]], "zero 1 chosen": [[2, 1]]}
    found["families"]["color"]["leads"] |= {key: leads * 64 for key, leads in made.items()}
    (tmp_path / "heads.json").write_text(json.dumps(found))
    finding = Heads(tmp_path / "heads.json")
    assert re.findall(r"\d+%", finding.sentence)[0] == "75%"
    assert re.findall(r"\d+%", finding.notes[2])[0] == "25%"
    assert finding.tests["right"][:2].tolist() == [0, 1]


def test_the_shipped_numbers_belong_to_todays_groups_and_draw():
    finding, shipped = Heads(), json.loads(FILE.read_bytes())["families"]["color"]
    now = shipped_heads.study_map("color")["patched"]
    np.testing.assert_allclose(now, shipped["our_map"]["patched"], atol=0.01)
    assert finding.chosen["color"][0] == (DEMONSTRATION.edit.layer, *DEMONSTRATION.edit.heads)
    assert all(label in "".join(finding.details()) for label in finding.tests["label"])
    check_headline(finding)
    maps, *_, forest = finding.figures()
    assert maps.numbers.groupby("model").size().to_dict() == {"BLIP": 144, "Our model": 12}
    assert all("<svg" in to_svg(figure.chart, figure.caption) for figure in (maps, forest))


def test_smolvlms_numbers_bear_out_its_sentence():
    finding = HeadRoles()
    check_headline(finding)
    tests = finding.tests.query("family == 'color'").set_index(["source", "heads"])
    assert set(tests["pairs"]) == {64}
    assert max(finding.chosen["choose"])[0] < min(finding.chosen["carry"])[0]
    large = tests["low"] > 0.75
    assert large.sum() == 3
    assert large["question", "choose chosen"] & large["partner", "carry chosen"]
    assert tests.loc[~large, "high"].max() < 0.15
    figures = [*finding.figures(), *finding.detail_figures()]
    assert all("<svg" in to_svg(figure.chart, figure.caption) for figure in figures)


def test_an_interval_is_that_of_a_bootstrap_of_the_ratio():
    leads = json.loads(FILE.read_bytes())["families"]["color"]["leads"]
    intact, patched = (np.mean(leads[key], 1) for key in ("intact", "partner 1 chosen"))
    drawn = np.random.default_rng(0).integers(len(intact), size=(4000, len(intact)))
    shares = (1 - patched[drawn].mean(1) / intact[drawn].mean(1)) / 2
    row = Heads().tests.query("primary and family == 'color' and source == 'partner'").iloc[0]
    expected = np.quantile(shares, [0.025, 0.975])
    assert [row["low"], row["high"]] == pytest.approx(expected, abs=0.004)
