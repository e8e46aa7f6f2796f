import re
from dataclasses import replace

import pytest

from critperiod import open_study, open_sweep
from critperiod.findings.bias import gap_beyond_common
from critperiod.findings.catt import GRAPH, RELATION, TRANSFER, CattClaims, StudyLoader
from critperiod.findings.report import main_findings

SHIPPED = StudyLoader(open_study, open_sweep)


def with_changes(name, change):
    """The shipped studies, with other curves in one of them."""
    study = open_study(name)
    study.metrics = change(study.metrics.copy())
    return StudyLoader(lambda asked: study if asked == name else open_study(asked), open_sweep)


def answers(shipped):
    return CattClaims(shipped).rows["We found"].str.split("*").str[2].tolist()


@pytest.mark.parametrize(("lead", "answer"), [(0.2, "Yes."), (-0.2, "No.")])
def test_an_answer_follows_the_curves(lead, answer):
    def shift(rows):
        return rows.assign(exact=rows["exact"] + lead * (rows["arm"] == "catt"))

    assert answers(with_changes(RELATION, shift))[3] == answer


@pytest.mark.parametrize(
    ("splits", "answer"), [(["rare"], "Yes."), (["rare", "common"], "Not shown.")]
)
def test_a_model_that_is_only_weaker_is_not_called_biased(splits, answer):
    def worsen(rows):
        hit = (rows["arm"] == "plain") & rows["split"].isin(splits)
        return rows.assign(errors=rows["errors"] + 0.3 * hit)

    assert answers(with_changes(TRANSFER, worsen))[7] == answer


def test_the_gap_beyond_common_scenes_is_the_difference_of_the_two_gaps():
    rare = SHIPPED.compare(RELATION, "plain-unbiased", "plain")
    expected = rare.gap.delta - replace(rare, split="common").gap.delta
    assert gap_beyond_common(rare).delta == pytest.approx(expected)


def test_the_headlines_carry_what_the_last_exact_score_hides():
    relation, transfer = (str(main_findings(open_study(name))[0]) for name in (RELATION, TRANSFER))
    usual = SHIPPED.compare(RELATION, "plain", "catt", metric="usual_relations").score("plain")
    assert f"{usual} for *Plain*" in relation
    assert re.search(r"Averaged[^.]* \*CATT\*[^.]* ahead[^.]* \*Plain\*", relation)
    assert re.search(r"not clearly larger[^.]* common", transfer)
    assert all("No verdict" in each for each in (relation, transfer))  # neither varies the order


def test_the_cure_by_data_stands_beside_the_stronger_bias_that_was_not_cured():
    rows = open_study("confounded-pretraining").metrics
    last = rows.query("arm == 'plain' and split == 'rare' and foil == 'color' and step == 2000")
    assert f"at {last['exact'].mean():.0%} after 2,000" in CattClaims(SHIPPED).rows["We found"][1]


def test_a_lead_that_a_model_as_large_shares_keeps_that_condition_in_the_headline():
    def weaken(rows):
        return rows.assign(exact=rows["exact"] - 0.3 * (rows["arm"] == "plain-large"))

    for loader, is_shared in ((SHIPPED, True), (with_changes(GRAPH, weaken), False)):
        assert ("equal size" in main_findings(loader.study(GRAPH))[0].sentence) == is_shared
        assert ("own size" in CattClaims(loader).sentence) == is_shared


def test_a_clear_gap_between_models_of_unequal_rates_says_so_wherever_it_is_told():
    outcome, claims = main_findings(open_study(GRAPH))[0], CattClaims(SHIPPED)
    assert "learning rate" in outcome.sentence
    assert ["rate" in answer for answer in answers(SHIPPED)] == [row == 5 for row in range(9)]
    for text in (str(outcome), str(claims), claims.rows["We found"][5]):
        assert re.search(r"CATT\D* 0\.001\D*Plain\D* 0\.0005", text)
    as_large, one_way, unbiased = next(iter(outcome.details())).splitlines()
    assert re.search(r"One way\D* 0\.001\D*Plain\D* 0\.0005", one_way)
    assert "learning rate" not in as_large + unbiased


def test_arms_whose_names_hold_numbers_are_named_in_the_headline():
    sentence = main_findings(open_study("confounded-dial"))[0].sentence
    assert "*Bias 70* scores below *Bias 0*" in sentence
