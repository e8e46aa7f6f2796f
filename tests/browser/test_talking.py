"""Generated captions and answers, as a visitor reads them."""

import re

import pytest
from browsing import choose, menu_link, settle, visit
from playwright.sync_api import expect

from critperiod import Lab, open_study, open_sweep, run
from critperiod.analysis.notation import percent
from critperiod.findings.catt import CattClaims, StudyLoader
from critperiod.probe.talking import utter
from critperiod.spec.study import StudySpec
from critperiod.world.language import Caption, Question
from critperiod.world.scenes import Thing

pytestmark = pytest.mark.slow

SCENE = Thing("red", "circle", 1, 0), Thing("blue", "square", 1, 2)
GRAPH_STUDY = {
    "name": "graph",
    "task": "answer",
    "readings": {"training": 400},
    "primary": {"reading": "training", "split": "all", "metric": "exact"},
    "world": {"objects": 4, "held_out": []},
    "model": {"width": 16, "layers": 2, "heads": 2, "mlp": 16, "two_way": True},
    "training": {"rate": 0.01},
    "evaluation": {"splits": ["all"], "foils": ["color"], "groups": 16, "every": 400},
    "streams": {"plain": {}},
    "arms": {"plain": {"phases": [{"name": "plain", "streams": ["plain"], "steps": 400}]}},
}


def plain(page, table):
    return page.locator(f".st-key-live_{table} tbody tr").first


def test_a_visitor_reads_a_caption_and_an_answer_and_blinds_the_models(server, page):
    visit(page, f"{server.url}/compose")
    page.get_by_text("Let the models talk").click()
    expect(plain(page, "captions")).to_contain_text("✓ red circle left of blue square")
    expect(plain(page, "answers")).to_contain_text("✓ blue")
    settle(page)

    where = Question("relation", ("square", "circle"))
    choose(page.get_by_role("combobox", name="Ask"), str(where))
    answerer = Lab("confounded-answer", "plain", 0, 5000).model
    expect(plain(page, "answers")).to_contain_text(utter(answerer, SCENE, where).text)
    expect(page.get_by_role("img", name="the caption looked")).to_have_count(5)

    for layer in range(3):
        settle(page)
        page.get_by_role("slider", name=f"Switch off layer {layer}").press("End")
        expect(page).to_have_url(re.compile(f"blind{layer}=100"))
    captioner = Lab("confounded-caption", "plain", 0, 4000).model
    blind = utter(captioner, SCENE, ablated=[1, 1, 1]).text
    expect(plain(page, "captions")).to_contain_text(f"✗ {blind}")

    visit(page, f"{server.url}/compose?view=talk&blind1=50")
    expect(page.get_by_role("slider", name="Switch off layer 1")).to_have_value("0.5")
    page.get_by_role("button", name="red circle, row 2, column 1").focus()
    for key in ("ArrowRight", "ArrowRight", "ArrowRight"):  # over the square, and against the edge
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="red circle, row 2, column 4")).to_be_focused()
    moved = utter(captioner, (SCENE[0]._replace(column=3), SCENE[1]), ablated=[0, 0.5]).text
    expect(plain(page, "captions")).to_contain_text(moved)
    expect(page).to_have_url(re.compile("blind1=50&cell1=7"))

    menu_link(page, "Causal attention").click()
    for choice in ("Each study", "Captioning"):
        settle(page)
        page.get_by_text(choice, exact=True).click()
    settle(page)  # several findings begin so, and they arrive one by one
    expect(page.get_by_text("CATT is right in").first).to_be_visible()
    settle(page)
    page.get_by_text("A misleading scene").click()
    expect(page.locator(".speech tbody tr").first).to_contain_text("✗")


def test_causal_attention_opens_on_the_claims_and_a_relation_that_a_model_gets_wrong(server, page):
    visit(page, f"{server.url}/groups")
    menu_link(page, "Causal attention").click()
    claims = CattClaims(StudyLoader(open_study, open_sweep)).rows
    rows = page.locator("table", has_text="Our test").locator("tbody tr")
    expect(rows).to_have_count(len(claims))
    expect(rows.first).to_contain_text(claims["We found"][0].replace("*", ""))

    speech = page.locator(".speech tbody tr")
    expect(speech.first).to_contain_text("Plain✗")
    shown = page.get_by_text("This is a").locator("strong").inner_text()
    said = speech.first.locator("b").inner_text()
    words = r"(\w+) (\w+) (left of|above) (\w+) (\w+)"
    true, wrong = (Caption(*re.fullmatch(words, text).groups()) for text in (shown, said))
    assert (wrong.phrases, wrong.relation == true.relation) == (true.phrases, False)
    usual = open_study("confounded-relation").spec.world.arrangements
    assert f"{wrong.shape1} {wrong.relation} {wrong.shape2}" in usual
    expect(speech.filter(has_text="Plain unbiased")).to_contain_text(f"✓ {true}")

    page.get_by_text("Each study", exact=True).click()
    expect(page.locator(".finding").first).to_contain_text("Plain picks the right caption")
    page.go_back()
    expect(speech.first).to_contain_text(said)


def test_a_visitor_asks_through_a_relation_and_blinds_the_model(server, page):
    study = run(
        StudySpec.parse(GRAPH_STUDY), server.home / "studies" / "graph", seeds="0", workers=1
    )
    model = Lab(study, "plain", 0, 400).model
    scene = *SCENE, Thing("green", "triangle", 3, 0), Thing("yellow", "cross", 3, 2)

    def row_for(question, ablated=()):
        said = utter(model, scene, question, ablated)
        mark = "✓" if said.text == question.answer(scene) else "✗"
        return f"Plain{mark} {said.text}{percent(said.chance)}"

    visit(page, f"{server.url}/compose?study=graph")
    board = page.get_by_role("application", name="Scene").get_by_role("button")
    expect(board).to_have_count(4)
    expect(page.locator(".st-key-live_captions")).to_have_count(0)

    # So small a model has learned little, so this takes a question for which it needs its sight.
    in_last_column = (
        Question(f"{which}-{look}", ("above", thing.color, thing.shape))
        for which, thing in (("second", scene[1]), ("first", scene[3]))
        for look in ("color", "shape")
    )
    asked = next(each for each in in_last_column if row_for(each, [1, 1]) != row_for(each))
    choose(page.get_by_role("combobox", name="Ask"), str(asked))
    expect(page).to_have_url(re.compile(f"ask={asked.kind}.above"))
    expect(plain(page, "answers")).to_have_text(row_for(asked))

    for layer in range(2):
        settle(page)
        page.get_by_role("slider", name=f"Switch off layer {layer}").press("End")
        expect(page).to_have_url(re.compile(f"blind{layer}=100"))
    expect(plain(page, "answers")).to_have_text(row_for(asked, [1, 1]))

    settle(page)
    page.get_by_role("button", name="yellow cross, row 4, column 3").press("ArrowRight")
    expect(page).to_have_url(re.compile("cell4=15"))
    expect(page.get_by_text("no single answer")).to_be_visible()
    expect(plain(page, "answers")).to_contain_text(utter(model, scene, asked, [1, 1]).text)

    page.get_by_test_id("stSidebar").get_by_role("radiogroup", name="Study").locator(
        "label"
    ).first.click()
    expect(board).to_have_count(2)
    expect(plain(page, "captions")).to_be_visible()
