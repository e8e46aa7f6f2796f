"""Every page and view on a screen 390 pixels wide."""

import shutil

import pytest
from browsing import PAGES, as_owner, settle, visit
from layout import PHONE, faults
from playwright.sync_api import expect
from tiny import tiny_spec

from critperiod import run

pytestmark = pytest.mark.slow

FOLDED = "[data-testid=stExpander] > details:not([open]) > summary"
VIEWS = [
    *(f"evidence?view={view}" for view in ("all", "map", "onsets", "fisher", "paper", "curves")),
    *(f"interventions?view={view}&edits=0:zero:1" for view in ("effects", "seeds", "code")),
    "interventions?model=blip",
    *(f"catt?view={view}" for view in ("results", "scene", "dictionaries", "streams")),
    "trajectories?study=deprivation-onset",
    "trajectories?study=deprivation-film&treat=late",
    *(f"inside?view={view}" for view in ("likeness", "weights")),
    "evidence?study=treatments",
    "evidence?study=confounded",
    "mechanism?study=deprivation-film",
    "compose?more=late.1.800",
    "compose?view=talk",
    "catt?view=results&task=caption",
    "audit?source=training",
    "train?view=sweep&also=model.layers",
]


@pytest.fixture(scope="module")
def phone(browser):
    with browser.new_context(viewport=PHONE) as context:
        context.set_default_timeout(60_000)
        page = as_owner(context).new_page()
        page.asked = []
        page.on("request", lambda request: page.asked.append(request.url))
        yield page


def assert_readable(page):
    folded = page.get_by_test_id("stMain").locator(FOLDED)
    if folded.count():
        folded.evaluate_all("(summaries) => summaries.forEach((each) => each.click())")
        settle(page)
    page.wait_for_function(
        """() => [...document.querySelectorAll('[data-testid=stVegaLiteChart]')].every(
            (chart) => !chart.checkVisibility() || chart.querySelector('svg.marks, canvas'))"""
    )
    assert page.get_by_test_id("stAlertContentError").all_inner_texts() == []
    assert faults(page) == [], page.url


@pytest.mark.parametrize("address", [*PAGES, *VIEWS])
def test_a_page_is_readable_and_asks_nothing_of_the_network(server, phone, address):
    assert_readable(visit(phone, f"{server.url}/{address}"))
    if address in PAGES:
        expect(phone.locator("svg[role=img], svg.marks").filter(visible=True).first).to_be_visible()
    assert [url for url in phone.asked if url.startswith("http") and server.url not in url] == []


def test_a_trained_study_is_readable(server, phone, monkeypatch):
    monkeypatch.setenv("CRITPERIOD_HOME", str(server.home))
    study = run(tiny_spec(), seeds="0-1", workers=1)
    try:
        assert_readable(visit(phone, f"{server.url}/train?view=yours&study=tiny"))
        expect(phone.locator("svg.marks").first).to_be_visible()
    finally:
        shutil.rmtree(study.folder)  # other tests share this server


@pytest.mark.parametrize("address", ["interventions", "catt?view=streams"])
def test_the_headline_stays_in_sight_of_every_slider(server, phone, address):
    visit(phone, f"{server.url}/{address}")
    sliders = phone.locator(".lab").get_by_role("slider").all()
    assert len(sliders) >= 6
    for slider in sliders:
        slider.evaluate("(slider) => slider.scrollIntoView({block: 'end'})")
        thumb, words = slider.bounding_box(), phone.locator(".lab .headline").bounding_box()
        assert 0 <= words["y"] < words["y"] + words["height"] <= thumb["y"] < PHONE["height"]


def test_the_pick_follows_a_drag(server, phone):
    picks = phone.locator(".lab [data-field^=pick]")
    visit(phone, f"{server.url}/interventions?edits=1:partner:1,2:partner:1")
    slider = phone.get_by_role("slider", name="Patch layer 0")
    slider.evaluate("(slider) => slider.scrollIntoView({block: 'end'})")
    expect(picks).to_have_text(["✓ picked", "", "", "✓ picked"])
    box = slider.bounding_box()
    phone.mouse.move(box["x"] + box["width"] - 8, box["y"] + box["height"] / 2)
    phone.mouse.down()
    phone.mouse.move(box["x"], box["y"] + box["height"] / 2, steps=3)
    expect(picks).to_have_text(["", "✗ picked", "✗ picked", ""])
    phone.mouse.up()
