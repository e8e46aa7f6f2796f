"""Every page and view on a screen 390 pixels wide."""

import shutil

import pytest
from browsing import PAGES, settle, visit
from layout import PHONE, faults
from playwright.sync_api import expect
from tiny import tiny_spec

from critperiod import run

VIEWS = [
    *(f"evidence?view={view}" for view in ("all", "map", "onsets", "fisher", "paper")),
    *(f"interventions?view={view}&edits=0:zero:1" for view in ("effects", "seeds", "code")),
    *(f"catt?view={view}" for view in ("scene", "dictionaries", "streams")),
    "trajectories?study=deprivation-onset",
    "trajectories?study=deprivation-film&treat=late",
    *(f"inside?view={view}" for view in ("likeness", "weights")),
    "evidence?study=treatments",
    "evidence?study=confounded",
    "mechanism?study=deprivation-film",
    "compose?more=late.1.800",
    "compose?view=talk",
    "catt?task=caption",
    "audit?source=training",
    "train?view=sweep&also=model.layers",
]


@pytest.fixture(scope="module")
def phone(browser):
    with browser.new_context(viewport=PHONE) as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


def assert_readable(page):
    for folded in page.get_by_test_id("stMain").locator("[data-testid=stExpander] summary").all():
        folded.click()
        settle(page)
    page.wait_for_function(
        """() => [...document.querySelectorAll('[data-testid=stVegaLiteChart]')].every(
            (chart) => !chart.checkVisibility() || chart.querySelector('svg.marks, canvas'))"""
    )
    assert page.get_by_test_id("stAlertContentError").all_inner_texts() == []
    assert faults(page) == [], page.url


@pytest.mark.parametrize("address", [*filter(None, PAGES), *VIEWS])
def test_a_page_is_readable(server, phone, address):
    assert_readable(visit(phone, f"{server.url}/{address}"))


def test_the_drawer_is_labeled_has_every_page_and_closes_on_a_choice(server, phone):
    opener = visit(phone, f"{server.url}/evidence").get_by_test_id("stExpandSidebarButton")
    assert opener.evaluate("(button) => getComputedStyle(button, '::after').content") == '"Choose"'
    opener.click()
    expect(phone.get_by_role("combobox", name="Question")).to_be_in_viewport()
    phone.get_by_role("link", name="Your model").click()
    expect(phone.locator("h1")).to_have_text("Your model", timeout=60_000)
    expect(phone.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")


def test_a_trained_study_is_readable(server, phone, monkeypatch):
    monkeypatch.setenv("CRITPERIOD_HOME", str(server.home))
    study = run(tiny_spec(), seeds="0-1", workers=1)
    try:
        assert_readable(visit(phone, f"{server.url}/train?view=yours&study=tiny"))
        expect(phone.locator("svg.marks")).to_be_visible()
    finally:
        shutil.rmtree(study.folder)  # other tests share this server


@pytest.mark.parametrize("address", ["interventions", "catt?view=streams"])
def test_the_scores_stay_in_sight_of_every_slider(server, phone, address):
    visit(phone, f"{server.url}/{address}")
    sliders = phone.locator(".lab").get_by_role("slider").all()
    assert len(sliders) >= 6
    for slider in sliders:
        slider.evaluate("(slider) => slider.scrollIntoView({block: 'end'})")
        thumb, scores = slider.bounding_box(), phone.locator(".lab .picture svg").bounding_box()
        assert 0 <= scores["y"] < scores["y"] + scores["height"] <= thumb["y"] < PHONE["height"]


def test_the_pick_follows_a_drag(server, phone):
    def shaded():
        picks = phone.locator(".lab [data-field^=pick]").all()
        return [p.text_content() for p in picks if p.locator("xpath=following::*[1]").is_visible()]

    visit(phone, f"{server.url}/interventions?edits=1:partner:1,2:partner:1")
    slider = phone.get_by_role("slider", name="Patch layer 0")
    slider.evaluate("(slider) => slider.scrollIntoView({block: 'end'})")
    assert shaded() == ["✓ picked"] * 2
    box = slider.bounding_box()
    phone.mouse.move(box["x"] + 8, box["y"] + box["height"] / 2)
    phone.mouse.down()
    phone.mouse.move(box["x"] + box["width"], box["y"] + box["height"] / 2, steps=3)
    expect(phone.locator(".lab [data-field=pick01]")).to_have_text("✗ picked")
    assert shaded() == ["✗ picked"] * 2
    phone.mouse.up()
