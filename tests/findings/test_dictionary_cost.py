"""What a report says of zeroing CATT's dictionaries."""

import pytest
from headless import run_page, without_terms
from headlines import check_headline
from tiny import graph_spec

import critperiod as cp
from critperiod.findings.catt import describe_reliance
from critperiod.findings.dictionaries import DictionaryCost
from critperiod.findings.report import markdown


@pytest.mark.parametrize(
    ("name", "arm"), [("confounded", "catt-random"), ("confounded-answer", "catt")]
)
def test_the_cost_is_that_of_a_lab_whose_dictionaries_are_zeroed(name, arm):
    study = cp.open_study(name)
    intact, zeroed = labs = [cp.Lab(study, arm, 0, study.spec.steps) for _ in range(2)]
    for kind in ("word", "image"):
        zeroed.model.named[f"embedding.{kind}_dictionary"].zero_()
    if study.spec.task.talks:
        expected = [lab.say()["exact"].mean() for lab in labs]
    else:
        expected = [lab.metrics()["one_sided"] for lab in labs]
    (row,) = [row for row in cp.summarize(study)["dictionaries"] if row["arm"] == arm]
    assert (row["seed"], row["step"]) == (0, intact.checkpoint.step)
    assert [row["intact"], row["zeroed"]] == pytest.approx(expected, abs=0.002)
    assert row["cost"] == pytest.approx(row["intact"] - row["zeroed"])
    assert row["cost"] != 0
    assert f"| {arm} | seed 0 | {row['intact']:.1%} | {row['zeroed']:.1%} |" in markdown(study)


def test_every_arm_and_seed_with_weights_is_measured_and_shown():
    study = cp.run(graph_spec(primary__metric="exact"), seeds="0-1", workers=1)
    finding = DictionaryCost(study)
    check_headline(finding)
    last = study.metrics.query("step == 8 and split == 'held-out' and foil == 'color'")
    assert finding.rows[["arm", "seed"]].to_dict("list") == last[["arm", "seed"]].to_dict("list")
    assert finding.rows["intact"].tolist() == pytest.approx(last["exact"].tolist())
    assert "seeds 0-1" in finding.notes[0]
    for page, query in {"evidence": {"study": "tiny"}, "catt": {"catt_study": "tiny"}}.items():
        app = run_page(page, **query | ({"view": "results"} if page == "catt" else {}))
        assert any("dictionaries zeroed" in without_terms(each.value) for each in app.markdown), (
            page
        )


def test_without_weights_at_the_end_it_is_not_measured():
    summary = cp.summarize("paper-catt")
    assert summary["dictionaries"] == []
    assert any("not measured" in each["sentence"] for each in summary["findings"])
    assert cp.summarize("paper-cosine")["dictionaries"] is None


def test_the_claim_of_no_reliance_follows_the_costs():
    (unused,) = describe_reliance({"A": 0.003, "B": -0.05})
    assert "But here CATT does not rely" in unused
    some, used, missing = describe_reliance({"A": 0.003, "B": 0.12, "C": None})
    assert "In 1 of these 3 tests" in some
    assert "12.0 points in “B”" in used
    assert "not measured for “C”" in missing
    assert "rely" not in " ".join(describe_reliance({"B": 0.12}))
