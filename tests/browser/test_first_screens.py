"""The core views show their picture at once, on a laptop and on a phone."""

import pytest
from browsing import SCREEN, visit
from layout import PHONE
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

SCREENS = pytest.mark.parametrize("screen", [SCREEN, PHONE], ids=["laptop", "phone"])


@SCREENS
@pytest.mark.parametrize("study", ["paper", "deprivation-onset"])
def test_the_plot_is_large_and_on_the_first_screen_with_its_phases(server, page, screen, study):
    page.set_viewport_size(screen)
    chart = visit(page, f"{server.url}/trajectories?study={study}").locator("svg.marks").first
    plot = chart.locator(".role-frame > g > .background").first.bounding_box()
    assert plot["height"] >= 300
    assert 0 < plot["y"] < plot["y"] + plot["height"] < screen["height"]
    for words in ("Puzzles passed", "100%", "tail"):
        expect(chart.get_by_text(words, exact=True).first).to_be_in_viewport()
    if study == "paper":
        expect(page.get_by_role("button", name="Play")).to_be_in_viewport(ratio=1)


@SCREENS
def test_the_first_puzzle_and_its_outcome_are_on_the_first_screen(server, page, screen):
    page.set_viewport_size(screen)
    outcome = visit(page, f"{server.url}/groups").locator("[data-field=outcome]").first
    expect(outcome).to_contain_text("failed")
    expect(outcome).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("width", [1280, PHONE["width"]])
def test_the_longest_object_fits_its_list_on_compose(server, page, width):
    page.set_viewport_size({"width": width, "height": 720})
    visit(page, f"{server.url}/compose?color1=yellow&shape1=triangle")
    box = page.get_by_test_id("stSelectbox").filter(has_text="Object 1").get_by_role("combobox")
    expect(box).to_have_value("yellow triangle")
    assert box.evaluate("(box) => box.scrollWidth <= box.clientWidth")
    box.fill("green cross")
    box.press("Enter")
    expect(page.get_by_role("textbox").first).to_have_value("green cross left of blue square")
    assert "color1=green&shape1=cross" in page.url
