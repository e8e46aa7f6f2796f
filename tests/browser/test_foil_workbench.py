import io
import json
import zipfile

from browsing import settle, visit
from PIL import Image
from playwright.sync_api import expect

expect.set_options(timeout=60_000)


def upload(page, position, name, data):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    page.locator("input[type=file]").nth(position).set_input_files(file)


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    return started.value.path().read_bytes()


def go_to(page, title):
    page.get_by_text("Check foils").click()
    page.get_by_role("menuitem", name=title).click()
    expect(page.locator("h1")).to_have_text(title)
    settle(page)


def test_a_composed_foil_lives_in_the_url(page, server):
    visit(page, f"{server.url}/compose?cell2=14")
    page.get_by_role("button", name="Make").click()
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
    expect(page.get_by_text(f"Caption {markup}")).to_be_visible()
    upload(page, 1, "B.jpg", picture.getvalue())
    expect(page.get_by_alt_text("The image of pair 1")).to_be_visible()
    expect(page.get_by_text("Pairs with no image: 1.")).to_be_visible()
    settle(page)
    page.get_by_text("Reject", exact=True).first.click()
    expect(page.get_by_role("button", name="1 kept, CSV")).to_be_visible()

    go_to(page, "Audit a family")
    go_to(page, "Your foils")
    assert download(page, "1 kept, CSV").decode().splitlines()[1:] == [f"1,{markup},'=1+1,b.jpg"]
    kept = json.loads(download(page, "1 kept, JSON"))
    assert kept == {"1": {"filename": "b.jpg", "caption": markup, "negative_caption": "=1+1"}}
    page.get_by_role("button", name="Forget mine.csv").click()
    expect(page.get_by_text("made-up example")).to_be_visible()


def test_groups_go_out_and_scores_come_back(page, server):
    visit(page, f"{server.url}/score?count=3&size=64&foil=shape")
    archive = zipfile.ZipFile(io.BytesIO(download(page, "Download ZIP")))
    records = [json.loads(line) for line in archive.read("examples.jsonl").splitlines()]
    assert Image.open(archive.open(f"images/{records[2]['image_1']}.png")).size == (64, 64)
    upload(page, 0, "s.csv", b"id,c0_i0,c0_i1,c1_i0,c1_i1\n0,9,0,0,9\n2,1,2,3,4\n1,9,0,0,9\n")
    expect(page.locator("[data-field=s01]")).to_have_text("3.00")  # image A with caption b
    expect(page.get_by_test_id("stMetricValue").nth(1)).to_have_text("66.7%")
    figure = page.get_by_role("img", name="s.csv, joined")
    assert records[2]["caption_0"] in " ".join(figure.locator("text").all_text_contents())
