"""The drawing on Interventions: its wires, its maps, and painting on its picture."""

import re
from urllib.parse import quote

import pytest
from browsing import SCREEN, as_owner, settle, visit
from layout import PHONE
from playwright.sync_api import expect

from critperiod import Edit, Lab
from critperiod.analysis.notation import signed
from critperiod.probe.effects import effect_entries

PAINTED = "(cells) => cells.flatMap((cell, place) => (cell.matches('.painted') ? [place] : []))"


@pytest.fixture(scope="module")
def lab():
    return Lab("paper", "late", 0, 600)


def painted(page):
    return page.locator(".drawing-picture .places i").evaluate_all(PAINTED)


def test_the_first_screen_has_it_all_and_the_wires_show_what_is_cut(server, page, lab):
    def thickness(side):
        wires = page.locator(f".drawing-grid > svg .drawing-{side} path:last-child")
        return wires.evaluate_all(
            "(all) => all.map((e) => parseFloat(getComputedStyle(e).strokeWidth))"
        )

    for screen in (PHONE, SCREEN):
        page.set_viewport_size(screen)
        visit(page, f"{server.url}/interventions?edits=0:partner:0.5,1:zero:1")
        for part in (".st-key-presets", ".headline", ".drawing", ".legend p"):
            expect(page.locator(part).first).to_be_in_viewport(ratio=1)
    expect(page.locator(".lab [data-field=s11]")).to_be_in_viewport(ratio=1)
    full = thickness("off")[2]
    assert thickness("off") == pytest.approx([full / 2, 0, full], abs=0.01)
    assert thickness("patch") == pytest.approx([full / 2, 0, 0], abs=0.01)


def test_a_click_on_the_darkest_head_patches_it_and_keys_reach_the_others(server, page, lab):
    entries = effect_entries(lab, Edit(layer=0, source="partner"), [5], axes=["heads"])
    best = entries.sort_values("change").to_dict("records")[0]
    layer, head, change = best["layer"], best["index"], best["change"]
    visit(page, f"{server.url}/interventions?group=5")
    darkest = page.get_by_role("button", name=f"Patch head {head} of layer {layer}")
    expect(darkest).to_have_accessible_name(re.compile(re.escape(f"margin by {signed(change)}")))
    expect(darkest).to_have_css("--shade", "1")
    darkest.click()
    margin = lab.metrics(Edit(layer=layer, heads=(head,), source="partner"))["margin"]
    expect(page.locator(".set .margin")).to_contain_text(f"→ {signed(margin)}")
    expect(page.locator(".headline")).to_contain_text("With one head patched")
    page.keyboard.press("Enter")
    expect(page.locator(".headline")).to_contain_text("With no slider moved")
    page.get_by_role("button", name="Patch head 0 of layer 0").focus()
    for key in ("ArrowDown", "ArrowRight", "Space"):
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile(quote("1:partner:1:h1") + "$"))


def test_a_slider_patches_from_the_source_that_is_drawn(server, page):
    visit(page, f"{server.url}/interventions?edits=0:donor:1")
    expect(page.locator(".drawing-source")).to_contain_text("Early, seed 0")
    page.get_by_role("slider", name="Patch layer 2").press("End")
    expect(page.get_by_text("Edits: layers 0, 2 patched from the donor.").first).to_be_visible()


def test_a_slider_does_not_wait_for_the_maps(server, page):
    def hold_maps(route):
        if not route.request.post_data_json.get("background"):
            route.continue_()

    with page.route("**/live", hold_maps):
        visit(page, f"{server.url}/interventions")
        page.get_by_role("slider", name="Switch off layer 0").press("End")
        expect(page.locator(".headline")).to_contain_text("first layer switched off")
        expect(page.get_by_role("button", name="changes the margin")).to_have_count(0)


def test_a_region_is_painted_by_mouse_key_and_finger_and_kept_in_the_address(server, browser, lab):
    def expect_region(*places):
        margin = lab.metrics(Edit(layer=0, source="partner", region=places or None))["margin"]
        expect(page.locator(".set .margin")).to_contain_text(f"→ {signed(margin)}")
        assert painted(page) == list(places)

    with browser.new_context(viewport=SCREEN, has_touch=True) as context:
        page = visit(as_owner(context).new_page(), f"{server.url}/interventions?edits=0:partner:1")
        picture = page.get_by_role("application", name="Paint a region")
        box = picture.bounding_box()
        cell = box["width"] / 4
        page.mouse.move(box["x"] + cell / 2, box["y"] + cell / 2)
        page.mouse.down()
        page.mouse.move(box["x"] + 2.5 * cell, box["y"] + cell / 2)  # in one leap
        expect_region(0, 1, 2)  # before the release
        page.mouse.up()
        expect(page).to_have_url(re.compile("region=0-2"))
        for key in ("Space", "ArrowDown", "Space"):
            picture.press(key)
        expect_region(0, 1, 6)
        page.touchscreen.tap(box["x"] + 3.5 * cell, box["y"] + 3.5 * cell)
        expect(page).to_have_url(re.compile(r"region=0-1\.6\.15"))
        visit(page, page.url)
        expect_region(0, 1, 6, 15)
        page.get_by_role("button", name="clear paint").click()
        expect_region()
        expect(page).not_to_have_url(re.compile("region"))
        settle(page)
        page.go_back()
        expect_region(0, 1, 6, 15)
        page.get_by_label("Patch from").select_option("question")
        expect(page.locator(".drawing-source")).to_contain_text("yellow circle left of")
        page.get_by_role("button", name="Reset").click()
        expect(page.locator(".painted")).to_have_count(0)
