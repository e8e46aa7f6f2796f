import io
import json
import re
import shutil
import zipfile
from datetime import date

import numpy as np
import pandas as pd
import pytest
import tiny_pretrained
from browsing import (
    FORGETFUL_SOCKETS,
    SCREEN,
    choose,
    export,
    menu_link,
    reconnect,
    serve,
    settle,
    unfold,
    visit,
)
from PIL import Image
from playwright.sync_api import expect
from python_calamine import CalamineWorkbook
from workbooks import workbook

from critperiod import score

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _clear_workspace(server):
    yield
    shutil.rmtree(server.home / "workbench", ignore_errors=True)


def upload(page, position, name, data):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    page.locator("input[type=file]").nth(position).set_input_files(file)


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    return started.value.path().read_bytes()


def go_to(page, title):
    menu_link(page, title).click()
    expect(page.locator("h1")).to_contain_text(title)
    settle(page)


def test_a_composed_foil_lives_in_the_url(page, server):
    visit(page, f"{server.url}/compose?cell2=14")
    page.get_by_role("button", name="Suggest").click()
    page.get_by_text("Relation changed").click()
    expect(page.get_by_text("the foil is also true")).to_be_visible()
    foil = page.get_by_role("textbox", name="Foil")
    foil.fill("A Red square to the right of a blue circle.")
    foil.press("Enter")
    expect(page.get_by_text("without seeing shape")).to_be_visible()
    visit(page, page.url)
    expect(foil).to_have_value("A Red square to the right of a blue circle.")


def test_own_foils_are_reviewed_and_exported_as_text(page, server):
    markup = "<img src=x> **bold** :red[x]"
    picture = io.BytesIO()
    Image.new("RGB", (30, 30), "red").save(picture, "JPEG")
    visit(page, f"{server.url}/foils")
    upload(page, 0, "mine.csv", f"filename;caption;foil\na.jpg;a;b\nb.jpg;{markup};=1+1\n".encode())
    expect(page.get_by_role("gridcell", name=f"Caption: {markup}")).to_be_visible()
    upload(page, 1, "B.jpg", picture.getvalue())
    expect(page.get_by_alt_text("The picture of pair 1")).to_be_visible()
    expect(page.get_by_text("Pairs with no picture: 1.")).to_be_visible()
    settle(page)
    mark(page, 0, "Reject")
    expect_kept(page, 1)

    go_to(page, "Audit")
    go_to(page, "Your foils")
    lines = export(page, "Export 1 kept").read_text().splitlines()
    assert lines[1:] == [f"b.jpg;{markup};'=1+1"]
    kept = json.loads(export(page, "As SugarCrepe JSON").read_text())
    assert kept == {"1": {"filename": "b.jpg", "caption": markup, "negative_caption": "=1+1"}}
    page.get_by_role("button", name="Forget mine.csv").click()
    expect(page.get_by_text("made-up example")).to_be_visible()


def test_groups_go_out_and_scores_come_back(page, server):
    visit(page, f"{server.url}/score?count=40&size=64&foil=shape")
    slowing = page.context.new_cdp_session(page)  # so that the click comes before the new address
    slowing.send("Emulation.setCPUThrottlingRate", {"rate": 4})
    page.get_by_role("spinbutton", name="Number of puzzles").fill("3")  # and no Enter
    archive = zipfile.ZipFile(io.BytesIO(download(page, "Download ZIP")))
    slowing.send("Emulation.setCPUThrottlingRate", {"rate": 1})
    records = [json.loads(line) for line in archive.read("examples.jsonl").splitlines()]
    assert len(records) == 3
    assert Image.open(archive.open(f"images/{records[2]['image_1']}.png")).size == (64, 64)
    visit(page, f"{server.url}/score")  # which offers color swaps
    rows = "id,c0_i0,c0_i1,c1_i0,c1_i1\n{0},9,0,0,9\n{2},1,2,3,4\n{1},9,0,0,9\n"
    upload(page, 0, "s.csv", rows.format(*(record["key"] for record in records)).encode())
    expect(page.locator("[data-field=s01]")).to_have_text(["3.00"])  # image A with caption b
    expect(page.get_by_test_id("stMetricValue").nth(1)).to_have_text("66.7%")
    figure = page.get_by_role("img", name="s.csv, scored on")
    shown = " ".join(figure.locator("text").all_text_contents())
    assert records[2]["caption_0"] in shown
    assert records[2]["caption_1"] in shown


def photograph(seed):
    noise, file = np.random.default_rng(seed).integers(256, size=(6, 8, 3)), io.BytesIO()
    Image.fromarray(noise.astype(np.uint8)).resize((320, 240)).save(file, "JPEG")
    return file.getvalue()


def test_pictures_can_be_uploaded_while_the_table_is_still_being_read(page, server):
    table = "image,caption,foil\n" + "".join(f"0.jpg,a dog {n},a cat {n}\n" for n in range(40_000))
    visit(page, f"{server.url}/foils")
    upload(page, 0, "pairs.csv", table.encode())
    page.get_by_role("button", name="Forget pairs.csv").wait_for()
    upload(page, 1, "0.jpg", photograph(0))
    expect(page.get_by_role("button", name="Forget 0.jpg")).to_be_visible()
    expect(page.get_by_text("pairs.csv, 40,000 pairs").first).to_be_visible()


def test_photographs_are_scored_from_upload_to_export(page, server, tmp_path):
    model = tiny_pretrained.matcher(tmp_path / "model")
    table = "image,caption,foil\n0.jpg,a dog,a cat\n0.jpg,a cat,a dog\n1.jpg,a cup,a red mat\n"
    (tmp_path / "pairs.csv").write_text(table)
    for number in range(2):
        (tmp_path / f"{number}.jpg").write_bytes(photograph(number))
    score(tmp_path / "pairs.csv", model=model, out=tmp_path / "expected.csv")
    expected = pd.read_csv(tmp_path / "expected.csv")

    visit(page, f"{server.url}/foils")
    upload(page, 0, "pairs.csv", table.encode())
    expect(page.get_by_role("button", name="Forget pairs.csv")).to_be_visible()
    upload(page, 1, "0.jpg", photograph(0))
    expect(page.get_by_text("Pairs with no picture: 1.")).to_be_visible()
    upload(page, 1, "1.jpg", photograph(1))  # it joins the first image
    expect(page.get_by_role("button", name="Forget 1.jpg")).to_be_visible()
    settle(page)
    page.get_by_role("button", name="Models").last.click()
    page.get_by_role("textbox", name="Language model").fill("")
    page.get_by_role("textbox", name="Picture model").fill(str(model))  # and no Enter
    page.get_by_role("button", name="Check with models").click()

    page.get_by_label("Sort", exact=True).select_option("score", timeout=120_000)
    failures = int((~expected["passes"]).sum())
    verdicts = ["picks foil"] * failures + ["picks caption"] * (3 - failures)
    expect(page.locator(".card .score")).to_have_text(verdicts)
    expect(page.get_by_alt_text("The picture of pair")).to_have_count(3)
    exported = pd.read_csv(io.BytesIO(download(page, "All scores, CSV")))
    pd.testing.assert_frame_equal(exported, expected, atol=1e-4)


MINE = b"caption,foil,note\na dog,a cat,x\na cow,a hen,y\n"


def expect_kept(page, count):
    expect(page.locator(".strip .tally")).to_have_text(re.compile(f"^{count} kept"))
    expect(page.locator("body.saving")).to_have_count(0)
    settle(page)


def mark(page, pair_id, label):
    page.get_by_role("button", name=f"{label} pair {pair_id}", exact=True).click()


def test_marks_are_saved_and_loaded(page, server):
    visit(page, f"{server.url}/foils")
    upload(page, 0, "mine.csv", MINE)
    expect_kept(page, 2)
    mark(page, 0, "Reject")
    expect_kept(page, 1)
    marks = export(page, "Save marks").read_bytes()
    page.get_by_role("button", name="Keep all").click()
    expect_kept(page, 2)
    page.get_by_role("button", name="Load marks").click()
    expect(page.get_by_text("Saved marks, to add")).to_be_visible()
    upload(page, -1, "marks.json", marks)
    expect_kept(page, 1)
    visit(page, f"{server.url}/foils")  # an address that does not speak of her file
    expect_kept(page, 1)


def pick(page, label, option):
    choose(page.get_by_role("combobox", name=label, exact=True), option)


def test_a_workbook_goes_through_a_review_a_restart_and_an_export(page, tmp_path):
    notes = [["Field", "Meaning"], ["Shown", "the true caption"], ["Lure", "the false one"]]
    items = [
        ["Item", "Lure", "Shown", "Checked on"],
        ["007", "a cat", "a dog", date(2024, 3, 1)],
        ["008", "a hen", "a cow", date(2024, 3, 2)],
        ["009", "=1+1", "a cup", date(2024, 3, 3)],
        ["010", "an owl", "a fox", date(2024, 3, 4)],
    ]
    with serve(tmp_path) as server:
        visit(page, f"{server.url}/foils")
        upload(page, 0, "mine.xlsx", workbook(About=notes, Items=items))
        expect(page.get_by_role("button", name="Forget mine.xlsx")).to_be_visible()
        settle(page)
        for label, option in (("Sheets", "Items"), ("Captions", "Shown"), ("Foils", "Lure")):
            pick(page, label, option)
        for position, kept in ((1, 3), (3, 2)):
            mark(page, position, "Reject")
            expect_kept(page, kept)
        unfold(page, "Choose columns and rows")
        pick(page, "Id", "Item")
        expect(page.get_by_text("#007")).to_be_visible()
    with serve(tmp_path) as server:  # on another port, so the browser knows nothing
        visit(page, f"{server.url}/foils")
        expect(page.get_by_text("mine.xlsx, the 2 kept of 4 pairs")).to_be_visible()
        expect(page.get_by_text("#007")).to_be_visible()
        page.get_by_role("button", name="Export").click()
        with page.expect_download() as started:
            page.get_by_role("button", name="Export 2 kept").click()
        assert started.value.suggested_filename == "mine-kept.xlsx"
        book = CalamineWorkbook.from_filelike(io.BytesIO(started.value.path().read_bytes()))
    assert book.get_sheet_by_name("Items").to_python() == [items[0], items[1], items[3]]


def test_a_hosted_visitors_marks_stay_in_her_browser(browser, tmp_path):
    def arrive(tab, kept):
        upload(tab, 0, "mine.csv", MINE)
        expect_kept(tab, kept)
        return tab

    with browser.new_context(viewport=SCREEN) as hers, browser.new_context() as anothers:
        hers.add_init_script(FORGETFUL_SOCKETS)
        with serve(tmp_path, "--hosted") as server:
            address = f"{server.url}/foils"
            page = arrive(visit(hers.new_page(), address), 2)
            mark(page, 0, "Reject")
            expect_kept(page, 1)
            for new_session in (reconnect, lambda page: page.goto(address)):
                new_session(page)
                expect_kept(page, 1)
                assert b"a dog" not in export(page, "Export 1 kept").read_bytes()
            stranger = visit(anothers.new_page(), address)
            expect(stranger.get_by_text("made-up example")).to_be_visible()
            arrive(stranger, 2).close()
        with serve(tmp_path, "--hosted", port=int(server.url.rpartition(":")[2])):
            for tab in (page, second := hers.new_page()):
                tab.goto(address)
                expect(tab.get_by_text("your marks will return")).to_be_visible()
                arrive(tab, 1)
            mark(second, 0, "Keep")
            expect_kept(second, 2)
            mark(page, 1, "Reject")  # this tab still shows the mark that the other has removed
            expect(page.get_by_role("button", name="Reject pair 0")).to_be_visible()
            expect_kept(page, 1)
            assert b"a cow" not in export(page, "Export 1 kept").read_bytes()
    assert not (tmp_path / "workbench").exists()
