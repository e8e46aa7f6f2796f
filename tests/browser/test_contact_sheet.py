"""The contact sheet in a browser: on the page Your foils, and as one file."""

import io
import json
import re
import shutil
import zipfile

import pandas as pd
import pytest
import tiny_pretrained
from browsing import SCREEN, as_owner, export, serve, settle, visit
from layout import PHONE, faults
from PIL import Image
from playwright.sync_api import expect

THINGS = ("cup", "ball", "car", "house", "boat", "hat")
EQUAL, LONGER, ALSO_TRUE = (17, 44), (8, 51), (30,)
IN_VIEW = """(cards) => cards.filter((card) => {
    const box = (css) => card.querySelector(css)?.getBoundingClientRect();
    const [picture, foil] = [box("img"), box(".foil")];
    const bottom = Math.min(innerHeight, card.closest(".scroller").getBoundingClientRect().bottom);
    return picture?.top > 0 && foil.bottom <= bottom;
}).length"""


@pytest.fixture(autouse=True)
def _clear_workspace(server):
    yield
    shutil.rmtree(server.home / "workbench", ignore_errors=True)


def planted(count=60):
    """Color swaps with a few faults, and a ZIP of their pictures."""
    rows, pictures = [], io.BytesIO()
    with zipfile.ZipFile(pictures, "w") as archive:
        for row in range(count):
            one, other = THINGS[row % 6], THINGS[(row + 1 + row // 6 % 5) % 6]
            caption, foil = f"a red {one} and a blue {other}", f"a blue {one} and a red {other}"
            if row in EQUAL:
                foil = caption
            elif row in LONGER:
                foil += " and a red cup"
            elif row in ALSO_TRUE:
                foil = f"a blue {other} and a red {one}"
            rows.append((row, f"{row}.png", caption, foil, "ab"[row % 2]))
            Image.new("RGB", (8, 6), (4 * row, 99, 255 - 4 * row)).save(file := io.BytesIO(), "PNG")
            archive.writestr(f"{row}.png", file.getvalue())
    table = pd.DataFrame(rows, columns=["id", "image", "caption", "foil", "batch"])
    return table.to_csv(index=False).encode(), pictures.getvalue()


def upload(page, position, name, data):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    page.get_by_test_id("stSidebar").locator("input[type=file]").nth(position).set_input_files(file)
    expect(page.get_by_role("button", name=f"Forget {name}")).to_be_visible()
    settle(page)


def open_planted(page, server):
    visit(page, f"{server.url}/foils")
    for position, (name, data) in enumerate(zip(("p.csv", "p.zip"), planted(), strict=True)):
        upload(page, position, name, data)
    expect(page.get_by_alt_text("The picture of pair 17")).to_be_visible()
    return page


def ids(page):
    return [int(each[1:]) for each in page.locator(".row .id").all_text_contents()]


def expect_ids(page, *numbers):
    expect(page.locator(".row .id")).to_have_text([f"#{number}" for number in numbers])


def current(page):
    return page.locator(".card:focus")


def expect_rejected(page, count):
    expect(page.locator(".strip .tally")).to_contain_text(f"· {count} rejected")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def tab_to(page, target, key="Tab"):
    for _ in range(30):
        if target.evaluate("(element) => element.matches(':focus')"):
            return
        press(page, key)
    raise AssertionError(f"{key} does not reach {target}")


@pytest.mark.slow
def test_planted_faults_are_rejected_by_keyboard_and_stay_so_after_a_restart(page, tmp_path):
    with serve(tmp_path) as server:
        visit(open_planted(page, server), f"{server.url}/foils")
        expect(page.locator(".headline")).to_have_text("4 of your 60 pairs need a look.")
        press(page, "ArrowRight")
        for reason in ["equals the caption"] * 2 + ["4 words longer"] * 2:
            expect(current(page)).to_contain_text(reason)
            press(page, "x", "ArrowRight")
        expect(current(page).locator(".reasons")).to_be_empty()
        press(page, "x", "ArrowDown", "u")  # a slip, which Undo takes back and returns to
        expect(current(page)).to_have_accessible_name(re.compile("^Pair 0, kept"))
        press(page, "/")
        page.keyboard.type("#30")
        press(page, "Enter", "Enter")
        enlarged = page.get_by_role("dialog", name="enlarged")
        expect(enlarged.get_by_alt_text("The picture of pair 30")).to_be_visible()
        press(page, "x", "Escape")
        expect(current(page)).to_have_accessible_name(re.compile("^Pair 30, rejected"))
        expect(page.locator("body.saving")).to_have_count(0)
    with serve(tmp_path) as server:  # on another port, so the browser knows nothing
        visit(page, f"{server.url}/foils")
        expect_rejected(page, 5)
        press(page, "ArrowRight")
        tab_to(page, page.get_by_role("button", name="Export"), "Shift+Tab")
        press(page, "Enter")
        button = page.get_by_role("button", name="Export 55 kept")
        tab_to(page, button)
        with page.expect_download() as started:
            press(page, "Enter")
        kept = pd.read_csv(started.value.path())
    assert set(range(60)) - set(kept["id"]) == {*EQUAL, *LONGER, *ALSO_TRUE}


@pytest.mark.slow
def test_a_mark_made_while_the_server_is_down_is_saved_when_it_returns(page, tmp_path):
    with serve(tmp_path) as server:
        open_planted(page, server)
    page.get_by_role("button", name="Reject pair 17").click()
    expect(page.locator(".strip .problem")).to_contain_text("not yet saved")
    with serve(tmp_path, port=int(server.url.rpartition(":")[2])):
        expect(page.locator("body.saving")).to_have_count(0, timeout=180_000)
        expect(page.locator(".strip .problem")).to_have_count(0)
        expect_rejected(visit(page, page.url), 1)


def test_the_example_opens_on_twelve_pictures_and_only_rows_in_view_are_drawn(page, server):
    visit(page, f"{server.url}/foils")
    cards = page.locator(".row .card")
    expect(cards.nth(11).locator("img")).to_be_visible()
    expect(cards.nth(5).locator("mark").first).to_be_visible()
    medium = cards.evaluate_all(IN_VIEW)
    assert (medium >= 12, cards.count() < 40) == (True, True)
    page.get_by_label("Size of the cards").select_option("small")
    expect(cards.nth(35).locator("img")).to_be_attached()
    assert cards.evaluate_all(IN_VIEW) > medium
    cards.first.focus()
    press(page, "End")
    expect(current(page)).to_have_accessible_name(re.compile("^Pair 59,"))
    expect(current(page).locator("img")).to_be_in_viewport()


@pytest.mark.slow
def test_the_filters_choose_pairs_and_live_in_the_address(page, server):
    open_planted(page, server)
    page.get_by_label("Filter by reason").select_option("look")
    expect_ids(page, *EQUAL, *LONGER)
    page.get_by_label("Sort", exact=True).select_option("File order")
    page.get_by_label("Filter by column").select_option("batch: b")
    expect_ids(page, 17, 51)
    page.get_by_role("button", name="Reject the 2 shown").click()
    expect(page.locator("body.saving")).to_have_count(0)
    visit(page, page.url)
    expect(page.locator(".row .rejected .id")).to_have_text(["#17", "#51"])
    page.get_by_label("Filter by column").select_option("")
    page.get_by_label("Filter by mark").select_option("Kept")
    expect_ids(page, 8, 44)
    page.go_back()
    expect_ids(page, 8, 17, 44, 51)
    page.get_by_role("searchbox").fill("RED  zebra")
    expect(page.get_by_text("No pair fits")).to_be_visible()
    visit(page, f"{server.url}/foils?reason=look&cards=small&find=boat")
    expect(page.locator("[data-size=small] .id")).to_have_text(["#8"])


@pytest.mark.slow
def test_no_mark_is_lost_to_a_held_key_to_back_or_to_new_pictures(page, server):
    open_planted(page, server)
    page.get_by_label("Filter by reason").select_option("length")
    page.get_by_alt_text("The picture of pair 8").click()
    page.keyboard.down("x")
    page.keyboard.down("x")
    page.keyboard.up("x")
    expect_rejected(page, 1)
    page.go_back()  # which makes another card the current one
    expect(page.get_by_role("dialog", name="enlarged")).to_be_hidden()
    expect(page.locator("body.saving")).to_have_count(0)
    with page.expect_request("**/sheet") as sent:
        page.get_by_role("button", name="Undo").click()
    expect_rejected(page, 0)
    token = sent.value.post_data_json["token"]

    def forget_sheet(route):
        if route.request.post_data_json["token"] == token:
            route.fulfill(status=410, json={"error": "Gone."})
        else:
            route.continue_()

    page.route("**/sheet", forget_sheet)
    page.get_by_role("button", name="Reject pair 17").click()
    page.get_by_role("button", name="Forget p.zip").click()
    expect(page.locator(".without-pictures .row .rejected .id")).to_have_text(["#17"])


def test_an_undo_whose_reply_is_lost_takes_back_one_mark(page, server):
    open_planted(page, server)
    for pair in EQUAL:
        page.get_by_role("button", name=f"Reject pair {pair}").click()
    expect(page.locator("body.saving")).to_have_count(0)

    def lose_reply(route):
        route.fetch()
        route.abort()

    page.route("**/sheet", lose_reply, times=1)
    with page.expect_response(lambda reply: '"undo"' in (reply.request.post_data or "")) as again:
        page.get_by_role("button", name="Undo").click()
    assert again.value.json()["rejected"] == [EQUAL[0]]
    expect_rejected(page, 1)


def test_a_mark_costs_no_rerun_and_is_in_the_download_that_follows(page, server):
    open_planted(page, server)
    page.evaluate("""() => {
        const send = WebSocket.prototype.send;
        window.sent = 0;
        WebSocket.prototype.send = function (data) { window.sent += 1; send.call(this, data); };
    }""")
    page.get_by_role("button", name="Reject pair 17").click()
    expect(page.locator("body.saving")).to_have_count(0)
    page.get_by_role("searchbox").press_sequentially("red c")  # two of Streamlit's shortcuts
    page.wait_for_timeout(1200)  # longer than the sheet waits before it asks for a run
    assert page.evaluate("sent") == 0
    held = []
    page.route("**/sheet", lambda route: held.append(route))
    page.get_by_role("button", name="Reject pair 44").click()
    expect_rejected(page, 2)  # though the server has not heard of it
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as started:
        page.get_by_role("button", name="kept, in your").click()
        page.wait_for_timeout(500)
        page.unroute("**/sheet")
    assert set(range(60)) - set(pd.read_csv(started.value.path())["id"]) == set(EQUAL)


@pytest.mark.slow
def test_two_tabs_lose_no_mark_and_only_the_owner_is_answered(browser, server):
    with browser.new_context(viewport=SCREEN) as context:
        first = open_planted(as_owner(context).new_page(), server)
        second = visit(context.new_page(), first.url)
        first.get_by_role("button", name="Reject pair 17").click()
        expect(first.locator("body.saving")).to_have_count(0)
        with second.expect_request(lambda each: '"reject"' in (each.post_data or "")) as sent:
            second.get_by_role("button", name="Reject pair 44").click()
        expect_rejected(second, 2)

        def status(key, **changes):
            data, headers = sent.value.post_data_json | changes, {"X-Owner-Key": key}
            return context.request.post(f"{server.url}/sheet", data=data, headers=headers).status

        assert [status(key, ask="cards") for key in (server.key, "")] == [200, 410]
        assert status(server.key, token="another") == 410
        assert [status(server.key, indices=[index]) for index in (60, -1)] == [422, 400]


@pytest.mark.slow
def test_the_sheet_works_by_touch_on_a_phone(browser, server):
    with browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True) as context:
        page = visit(context.new_page(), f"{server.url}/foils")
        picture = page.get_by_alt_text("The picture of pair 7")
        expect(picture).to_be_in_viewport(ratio=1)
        assert faults(page) == []
        page.get_by_role("button", name="Reject pair 7").tap()
        expect_rejected(page, 1)
        picture.tap()
        enlarged = page.get_by_role("dialog", name="enlarged")
        enlarged.get_by_role("button", name="Next").tap()
        enlarged.get_by_role("button", name="Reject pair 20").tap()
        enlarged.get_by_role("button", name="Close").tap()
        page.get_by_role("button", name="Undo").tap()
        expect(page.locator(".row .rejected .id")).to_have_text(["#7"])
        page.get_by_role("button", name="Filter and sort").tap()
        page.get_by_label("Filter by mark").select_option("Rejected")
        expect_ids(page, 7)


@pytest.mark.slow
def test_models_fill_the_sheet_in_and_move_no_card_in_view(page, server, tmp_path):
    open_planted(page, server)
    page.get_by_role("button", name="Models", exact=False).last.click()
    for label, model in (
        ("Language model", tiny_pretrained.language_model(tmp_path / "language")),
        ("Picture model", tiny_pretrained.matcher(tmp_path / "matcher")),
    ):
        page.get_by_role("textbox", name=label).fill(str(model))
        press(page, "Enter")
        settle(page)
    press(page, "Escape")
    page.get_by_role("button", name="Reject pair 1", exact=True).click()
    before = ids(page)[:12], page.locator(".row .card").first.bounding_box()
    page.get_by_role("button", name="Check with models").click()
    page.locator(".card[tabindex='0']").focus()
    expect(page.get_by_text("One-sided accuracy")).to_be_visible(timeout=180_000)
    expect(current(page)).to_have_accessible_name(
        re.compile("^Pair 1, rejected.*The model (picks|ties)")
    )
    expect(page.locator(".sheet .note")).to_have_text(re.compile("^Watch for foils"))
    assert (ids(page)[:12], page.locator(".row .card").first.bounding_box()) == before
    page.get_by_label("Sort", exact=True).select_option("score")
    with page.expect_download() as started:
        page.get_by_role("button", name="All scores").click()
    scores = pd.read_csv(started.value.path())
    worst = scores["id"][(scores["c0_i0"] - scores["c1_i0"]).idxmin()]
    assert next(each for each in ids(page) if each != 1) == worst


def test_the_file_needs_no_server_keeps_text_as_text_and_its_marks_load(page, server, tmp_path):
    markup = "</script><img src=x onerror=alert(1)> **bold**"
    visit(page, f"{server.url}/foils")
    upload(page, 0, "<b>.csv", f"image,caption,foil\n0.png,{markup},a cat\n1.png,a,b".encode())
    upload(page, 1, "p.zip", planted()[1])
    file = shutil.copy(export(page, "one HTML file"), tmp_path / "sheet.html")
    with page.context.browser.new_context(offline=True) as coauthors:
        other = coauthors.new_page()
        other.goto(file.as_uri())
        expect(other.locator("h1")).to_contain_text("<b>.csv")
        expect(other.locator(".caption").first).to_have_text(f"Caption {markup}")
        assert other.locator("img").evaluate_all("all => all.map((i) => i.naturalWidth)") == [8, 8]
        press(other, "ArrowRight", "x", "ArrowRight", "x", "u")
        other.reload()
        with other.expect_download() as started:
            other.get_by_role("button", name="Save marks").click()
        marks = started.value.path().read_bytes()
    assert [each["caption"] for each in json.loads(marks)] == [markup]
    page.get_by_role("button", name="Load marks").click()
    file = {"name": "marks.json", "mimeType": "application/json", "buffer": marks}
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(file)
    expect(page.locator(".row .rejected .id")).to_have_text(["#0"])
