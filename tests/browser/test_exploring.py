import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.error import HTTPError
from urllib.parse import parse_qs, quote, urlparse
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from browsing import FORGETFUL_SOCKETS, menu_link, reconnect, save_figure, settle, visit
from playwright.sync_api import expect
from workloads import wait_for

from critperiod import Edit, Lab, compose
from critperiod.analysis.notation import signed

pytestmark = pytest.mark.slow

CAPTION = ".st-key-files_intervention .note"

COUNT_REQUESTS = """() => {
    const plain = fetch;
    let now = (window.mostAtOnce = 0);
    window.fetch = (...given) => {
        mostAtOnce = Math.max(mostAtOnce, ++now);
        return plain(...given).finally(() => now--);
    };
}"""

RELEASE = """(slider) => {
    slider.stepUp(10);
    for (const kind of ["input", "change"]) slider.dispatchEvent(new Event(kind));
}"""
AND_CLICK = f"""(button, slider) => {{
    ({RELEASE})(slider);
    dispatchEvent(new Event("pointerdown"));
    button.click();
}}"""


def query(page):
    return {key: value for key, (value,) in parse_qs(urlparse(page.url).query).items()}


def test_scores_follow_a_drag_before_release(server, page):
    visit(page, f"{server.url}/interventions")
    margin, whole_set = page.locator(".lab [data-field=margin]"), page.locator(".set .margin")
    start, set_before = margin.text_content(), whole_set.text_content()
    box = page.get_by_role("slider", name="Patch layer 0").bounding_box()
    page.mouse.move(box["x"] + box["width"] - 8, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.2 * box["width"], box["y"] + box["height"] / 2, steps=5)
    expect(margin).not_to_have_text(start)
    expect(whole_set).not_to_have_text(set_before)
    expect(page.locator(".headline")).to_contain_text("the first layer patched")
    expect(page.get_by_text("Late, after the same edits")).to_be_visible()
    expect(page.locator(".waiting")).to_have_count(0)
    during, set_after = margin.text_content(), whole_set.text_content()
    assert query(page) == {}

    page.mouse.up()
    expect(page).to_have_url(re.compile("edits=0%3Apartner"))
    assert (
        save_figure(page, "csv", "intervention")
        .read_text("utf-8")
        .strip()
        .endswith(query(page)["edits"])
    )
    page.go_back()
    expect(whole_set).to_have_text(set_before)
    expect(page.get_by_role("slider", name="Patch layer 0")).to_have_value("0")
    page.go_forward()
    expect(whole_set).to_have_text(set_after)
    visit(page, page.url)
    expect(margin).to_have_text(during)
    expect(whole_set).to_have_text(set_after)


def test_scores_follow_a_dragged_object_and_its_group_opens_in_the_lab(server, page):
    visit(page, f"{server.url}/compose")
    box = page.get_by_role("button", name="red circle, row 2, column 1").bounding_box()
    x, y, cell = box["x"] + 9, box["y"] + 9, box["width"]
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 2 * cell, y + 2 * cell, steps=4)
    scene = [("red", "circle", 3, 2), ("blue", "square", 1, 2)]
    mine = compose("blue square above red circle", "red square above blue circle", scene)
    margin = signed(Lab("paper", "late", 0, 600, groups=mine).metrics()["margin"])
    expect(page.locator("[data-field=margin]").last).to_have_text(f"margin {margin}")
    assert query(page) == {}
    onward = page.get_by_role("link", name="on this puzzle")
    expect(onward).to_have_css("pointer-events", "none")  # it still names the scene before

    page.mouse.up()
    expect(page.get_by_role("textbox", name="Caption")).to_have_value(
        "blue square above red circle"
    )
    settle(page)
    assert "red circle 14,blue square 6," in save_figure(page, "csv", "composed").read_text("utf-8")
    page.get_by_role("link", name="layers of Late").click()
    expect(page.locator(".lab [data-field=margin]")).to_have_text(f"margin {margin}")
    expect(page.locator(".headline")).to_contain_text("this puzzle")
    page.go_back()
    expect(page.get_by_role("button", name="red circle, row 4, column 3")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("button", name="red circle, row 2, column 1")).to_be_visible()


def test_a_click_or_back_right_after_a_release_has_the_last_word(server, page):
    visit(page, f"{server.url}/interventions?edits=1:zero:1")
    slider = page.get_by_role("slider", name="Patch layer 0")
    page.get_by_role("button", name="Reset").evaluate(AND_CLICK, slider.element_handle())
    expect(page.locator(CAPTION)).to_contain_text("Edits: none.")
    expect(slider).to_have_value("0")
    settle(page)

    with page.route("**/live", lambda request: request.abort()):  # the release waits to be written
        slider.evaluate(f"(slider) => (({RELEASE})(slider), history.back())")
        expect(page.locator(CAPTION)).to_contain_text("Edits: layer 1 switched off.")
    settle(page)
    assert (query(page), slider.input_value()) == ({"edits": "1:zero:1"}, "0")

    page.get_by_role("radio", name="Python").evaluate(AND_CLICK, slider.element_handle())
    expect(page.locator("pre code")).to_contain_text("source='partner', strength=0.5")


def test_quick_clicks_on_the_next_group_keep_the_place_of_the_word(server, page):
    visit(page, f"{server.url}/interventions?word=3")
    for _ in range(12):
        page.get_by_test_id("stNumberInputStepUp").click()
        page.wait_for_timeout(60)
    settle(page)
    group = int(query(page)["group"])
    word = Lab("paper", "late", 0, 600).groups.captions(group)[0][3]
    expect(page.get_by_text(f"Where “{word}” in")).to_be_visible()
    assert (query(page)["word"], group > 0) == ("3", True)


def test_a_held_arrow_key_on_a_busy_server_ends_on_the_right_value(server, page):
    def crowd_it():  # the visitor's one place in the queue is taken, so the page is turned away
        while not calm.is_set():
            with suppress(HTTPError):
                build_opener(ProxyHandler({})).open(request).close()

    def is_turned_away():  # the last request may have got through, so this makes more
        for key in ("ArrowRight", "ArrowLeft"):
            page.keyboard.down(key)
        return busy.is_visible()

    visit(page, f"{server.url}/interventions")
    page.evaluate(COUNT_REQUESTS)
    calm, busy = threading.Event(), page.get_by_text("The server is busy")
    other = {"number": 0, "position": {"sliders": [{"layer": 0, "source": "mean"}]}}
    question = json.dumps(other | {"token": page.evaluate("live.token"), "parts": ["set"]}).encode()
    request = Request(f"{server.url}/live", question, {"X-Owner-Key": server.key})
    page.get_by_role("slider", name="Switch off layer 0").focus()
    with ThreadPoolExecutor() as crowd:
        try:
            for _ in range(3):
                crowd.submit(crowd_it)
            for key in ["ArrowRight"] * 25 + ["ArrowLeft"] * 6:
                page.keyboard.down(key)
                page.wait_for_timeout(30)
            wait_for(is_turned_away)
            page.keyboard.up("ArrowRight")
        finally:
            calm.set()
    page.keyboard.up("ArrowLeft")
    margin = Lab("paper", "late", 0, 600).metrics([Edit(layer=0, strength=0.7)])["margin"]
    expect(page.locator(".set .margin")).to_contain_text(f"→ {signed(margin)}")
    expect(page.locator(CAPTION)).to_contain_text("Edits: layer 0 switched off at 70%.")
    expect(page).to_have_url(re.compile(quote("0:zero:0.7") + "$"))
    expect(busy).to_have_count(0)
    assert page.evaluate("mostAtOnce") == 1
    page.go_back()  # one step, however often the key repeated
    expect(page.locator(".slider .value").first).to_have_text("0%")


def test_sources_and_heads_are_chosen_per_layer(server, page):
    visit(page, f"{server.url}/interventions?edits=1:partner:1")
    page.get_by_text("Choose a layer's sources").click()
    page.get_by_label("Layer", exact=True).select_option("Layer 1")
    choices = page.get_by_role("group", name="Patch")
    choices.get_by_role("combobox").select_option("aligned")
    expect(page.get_by_text("The alignment's R²")).to_be_visible()
    expect(page.get_by_label("Patch from")).to_have_value("aligned")
    for head in (0, 2):
        choices.get_by_label(f"head {head}").click()
    page.get_by_role("button", name="Patch head 3 of layer 1").click()
    expect(page.locator(".slider small").nth(3)).to_have_text("head 0, 2, 3")
    expect(page.locator(".drawing-heads [aria-pressed=true]")).to_have_count(3)
    expect(page).to_have_url(re.compile(quote("1:aligned:1:h0.2.3")))


def test_a_click_on_an_effect_map_applies_that_edit_every_time(server, page):
    def click(by, entry, edits):
        page.locator(f".st-key-map_{by} .mark-rect.role-mark path").nth(entry).click()
        expect(page).to_have_url(re.compile(f"edits={quote(edits)}"))
        expect(framed).to_have_count(1)
        settle(page)

    visit(page, f"{server.url}/interventions?view=effects")
    slider = page.get_by_role("slider", name="Patch layer 1")
    framed = page.locator("path[aria-label='On the sliders']")
    click("heads", 4 + 2, "1:partner:1:h2")
    expect(slider).to_have_value("1")
    page.get_by_role("button", name="Reset").click()
    expect(framed).to_have_count(0)
    settle(page)
    click("heads", 4 + 2, "1:partner:1:h2")
    click("words", 3, "0:partner:1:w3")
    expect(slider).to_have_value("0")
    click("heads", 4 + 2, "1:partner:1:h2")
    expect(slider).to_have_value("1")


def test_quick_key_presses_all_count(server, page):
    visit(page, f"{server.url}/interventions")
    slider = page.get_by_role("slider", name="Switch off layer 0")
    for _ in range(12):
        slider.press("ArrowRight", delay=150)
    expect(page.locator(CAPTION)).to_contain_text("Edits: layer 0 switched off at 60%.")
    settle(page)
    expect(page.locator(".slider .value").first).to_have_text("60%")
    expect(page.locator(".set.waiting")).to_have_count(0)
    page.get_by_role("button", name="Reset").click()
    expect(slider).to_have_value("0")
    expect(page.get_by_text("Late, unedited")).to_be_visible()


def test_a_donor_that_would_be_refused_is_not_offered(server, page):
    visit(page, f"{server.url}/catt?view=streams")
    page.get_by_text("Choose a layer's sources").click()
    sources = page.get_by_role("group", name="Patch").get_by_role("combobox")
    for stream, refused in (("in-sample", False), ("cross-sample", True)):
        page.get_by_label("Layer", exact=True).select_option(f"Layer 0 {stream}")
        expect(sources.locator("[value=donor]")).to_have_js_property("disabled", refused)


def test_an_edit_runs_on_every_seed(server, page):
    visit(page, f"{server.url}/interventions?view=seeds")
    page.get_by_role("button", name="Blind the model").click()
    expect(page.locator(".set .margin")).to_contain_text("→ 0.00")
    page.get_by_role("button", name="on every seed").click()
    expect(page.get_by_text("p = 0.031, 6 pairs")).to_be_visible()
    row = save_figure(page, "csv", "every-seed").read_text("utf-8").splitlines()[1]
    assert row.endswith('paper,late,600,held-out,color,"0:zero:1,1:zero:1,2:zero:1",margin')


def test_choices_follow_from_page_to_page_and_survive_the_return(server, page):
    def go_to(title):
        menu_link(page, title).click()
        expect(page.get_by_role("heading", name=title, exact=True)).to_be_visible()
        settle(page)

    chosen = {"study": "deprivation", "seed": "3", "step": "800"}
    visit(page, f"{server.url}/groups?study=deprivation&seed=3&step=800")
    page.get_by_role("radio", name="Worst for Late").click()
    expect(page).to_have_url(re.compile("order=worst-late"))
    go_to("Interventions")
    assert query(page) == chosen
    expect(page.get_by_text("Study “deprivation”, twin Late, seed 3, step 800")).to_be_visible()
    go_to("Puzzles")
    assert query(page) == chosen | {"order": "worst-late"}


def test_figures_and_numbers_download_even_after_a_lost_session(server, page):
    page.add_init_script(FORGETFUL_SOCKETS)
    reconnect(visit(page, f"{server.url}/trajectories"))
    header = b"arm,step,mean,low,high,study,metric,split,foil\n"
    starts = {"CSV": header, "SVG": b"<svg", "PNG": b"\x89PNG"}
    for kind, start in starts.items():
        assert save_figure(page, kind, "trajectories").read_bytes().startswith(start)
