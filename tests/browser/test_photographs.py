"""A tiny random BLIP of 12 layers on Interventions, with uploaded pictures."""

import io
import re

import numpy as np
import pandas as pd
import pytest
import tiny_pretrained
from browsing import SCREEN, save_figure, serve, upload, visit
from layout import PHONE, faults
from PIL import Image
from playwright.sync_api import expect

from critperiod import Edit, PictureLab

pytestmark = pytest.mark.slow

QUESTION = "what color is the cup?"
RECORD_TEXTS = """(element) => {
    window.texts = [];
    const observer = new MutationObserver(() => texts.push(element.textContent));
    observer.observe(element, { subtree: true, childList: true });
}"""


def photograph(seed):
    pixels = np.random.default_rng(seed).integers(256, size=(4, 6, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def expect_said(page, said):
    expect(page.locator(".said b")).to_have_text(said)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_pretrained.answerer(tmp_path_factory.mktemp("blip"), layers=12)


@pytest.fixture(scope="module")
def hosted(model, tmp_path_factory):
    with serve(tmp_path_factory.mktemp("hosted"), "--hosted", "--model", str(model)) as process:
        yield process


def test_two_uploads_and_a_drag_change_the_answer(page, hosted, model, browser):
    lab = PictureLab(model, [photograph(0), photograph(1)], QUESTION)
    edit = next(
        edit
        for edit in (Edit(layer=layer) for layer in reversed(lab.layers))
        if lab.ask(edit).said != lab.ask().said
    )
    visit(page, f"{hosted.url}/interventions?model=blip&pictures=uploads&ask={QUESTION}")
    upload(page, 0, "a.png", photograph(0))
    upload(page, 1, "b.png", photograph(1))
    expect_said(page, lab.ask().said)
    expect(page.get_by_role("slider", name="Patch layer 11")).to_be_in_viewport()
    expect(page.get_by_role("textbox", name="Question", exact=True)).to_be_in_viewport()
    assert str(model) not in page.content()

    box = page.get_by_role(
        "slider", name=f"Switch off layer {edit.layer}", exact=True
    ).bounding_box()
    page.mouse.move(box["x"] + 4, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 9, box["y"] + box["height"] / 2, steps=4)
    expect_said(page, lab.ask(edit).said)  # before the release
    page.mouse.up()
    expect(page.get_by_text("BLIP, after the same edits")).to_be_visible()
    expect(page).to_have_url(re.compile(f"edits={edit.layer}%3Azero%3A1"))
    margins = [lab.metrics(edits)["margin"] for edits in ([], edit)]
    assert pd.read_csv(save_figure(page, "csv", "intervention"))[
        "margin"
    ].tolist() == pytest.approx(margins, abs=1e-4)

    with browser.new_context(viewport=SCREEN) as stranger:
        other = visit(stranger.new_page(), page.url)
        expect(other.locator("input[type=file]")).to_have_count(2)
        expect(other.locator(".said")).to_have_count(0)
    page.set_viewport_size(PHONE)
    expect_said(visit(page, page.url), lab.ask(edit).said)
    assert faults(page) == []


def test_thirty_layers_fit_the_screen_and_a_head_s_estimate_becomes_exact(page, tmp_path):
    deep = tiny_pretrained.answerer(tmp_path / "deep", layers=30)
    with serve(tmp_path, "--model", str(deep)) as server:
        visit(page, f"{server.url}/interventions?model=blip")
        expect(page.locator(".drawing")).to_be_in_viewport(ratio=1)
        page.locator(".legend").evaluate(RECORD_TEXTS)
        page.get_by_label("Patch from").select_option("question")
        expect(page.locator(".drawing-source")).to_contain_text("what color is the cross?")
        expect(page.get_by_role("button", name=re.compile("margin by [^a]"))).to_have_count(120)
        expect(page.locator(".drawing-estimate")).to_have_count(0)
        assert any("120 left to measure" in text for text in page.evaluate("texts"))
        page.set_viewport_size(PHONE)
        visit(page, page.url)
        for part in (".st-key-presets", ".legend p", ".drawing-output"):
            expect(page.locator(part).first).to_be_in_viewport(ratio=1)


def test_a_click_on_the_effect_map_sets_the_sliders(page, hosted):
    visit(page, f"{hosted.url}/interventions?model=blip&view=effects")
    entries = page.locator(".st-key-map_heads .mark-rect").first.locator("path")
    expect(entries).to_have_count(12 * 4)
    page.locator('.st-key-map_heads .mark-rect path[aria-label*="Layer: 10;"]').nth(3).click(
        force=True
    )
    slider = page.get_by_role("slider", name="Patch layer 10")
    expect(slider).to_have_value("1")
    expect(page).to_have_url(re.compile("edits=10%3Apartner%3A1%3Ah3"))
    page.go_back()
    expect(slider).to_have_value("0")


def test_a_pair_of_your_foils_opens_beside_a_partner(page, hosted, model):
    visit(page, f"{hosted.url}/foils")
    upload(page, 0, "pairs.csv", b"image,caption,foil\n0.png,A red cup.,A blue cup.\n")
    upload(page, 1, "0.png", photograph(2))
    page.get_by_alt_text("The picture of pair 0").click()
    page.get_by_role("button", name="Open in Interventions").click()
    asked = "does the picture show A red cup?"
    expect(page.get_by_role("textbox", name="Question", exact=True)).to_have_value(asked)
    expect_said(page, PictureLab(model, photograph(2), asked, partner="colors").ask().said)
    page.go_back()
    expect(page.locator("h1")).to_have_text("Your foils")
