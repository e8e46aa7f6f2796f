"""Reading a sweep's map, and starting a sweep, in a real browser."""

import pytest
from browsing import menu_link, serve, settle, visit
from playwright.sync_api import expect

from critperiod import open_sweep, summarize
from critperiod.analysis.notation import signed
from critperiod.training.jobs import list_jobs, stop

PATIENT = {"timeout": 180_000}


def tiles(page):
    return page.locator(".st-key-map .mark-rect").first.locator("path")


def click_middle(page, mark):
    """As a visitor does: the middle of a cell is covered by its number."""
    box = mark.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_the_maps_legend_takes_the_pages_ink(server, page):
    visit(page, f"{server.url}/evidence?view=map")
    symbols = page.locator(".st-key-map .role-legend-symbol path")
    expect(symbols).to_have_count(2)
    assert {each.get_attribute("fill") for each in symbols.all()} == {"currentColor"}


def test_a_click_on_the_map_shows_that_cell_and_back_returns(server, page):
    visit(page, server.url)
    menu_link(page, "Evidence").click()
    page.get_by_text("Sweep maps").click()
    main, cells = page.get_by_test_id("stMain"), summarize(open_sweep("deprivation-map"))["cells"]
    expect(tiles(page)).to_have_count(12, **PATIENT)
    settle(page)
    gaps = [g for c in cells for g in c["gaps"] if (g["reading"], g["foil"]) == ("tail", "color")]
    numbers, shares = page.locator(".st-key-map .mark-text.role-mark").all()
    assert numbers.locator("text").all_text_contents() == [signed(g["delta"]) for g in gaps]
    assert shares.locator("text").all_text_contents() == [
        f"gap in {gap['first_ahead']} of 8 seeds" for gap in gaps
    ]

    for index in (7, 2):
        click_middle(page, tiles(page).nth(index))
        expect(main).to_contain_text(f"Study “{cells[index]['study']}”,", **PATIENT)
        settle(page)
        expect(main).to_contain_text(cells[index]["reason"][:80])
    page.go_back()
    expect(main).to_contain_text(f"Study “{cells[7]['study']}”,", **PATIENT)


@pytest.mark.slow
def test_a_sweep_from_the_train_page_ends_on_its_map(page, home):
    home.mkdir()
    small = "width=8&heads=1&mlp=16&layers=1&block=2&other=2&tail=2&extension=2&seeds=0"
    with serve(home) as server:
        try:
            visit(page, f"{server.url}/train?{small}&save_as=mine")
            page.get_by_text("Vary a setting").click()
            page.get_by_role("textbox", name="Values of learning rate").fill("0.001, 0.01")
            page.keyboard.press("Enter")
            expect(page.get_by_test_id("stMain")).to_contain_text("2 cells, 4 runs, 32 updates.")
            settle(page)
            page.get_by_role("button", name="Start the sweep").click()
            expect(page.get_by_test_id("stProgress")).to_contain_text("Finished: 32", **PATIENT)
            page.get_by_role("link", name="The map").click()
            expect(tiles(page)).to_have_count(2, **PATIENT)
            expect(page.get_by_test_id("stMain")).to_contain_text("Study “mine@rate-0.001”, seed 0")
        finally:
            for job in list_jobs():
                stop(job.study)
