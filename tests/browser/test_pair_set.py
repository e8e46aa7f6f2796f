"""A set of pairs on Interventions, with a tiny model in which one known head reads the picture."""

import re

import pytest
from browsing import SCREEN, serve, settle, upload, visit
from layout import PHONE, faults
from pair_sets import PLANTED, planted_model, write_set, zipped_pictures
from playwright.sync_api import expect

from critperiod import find_heads

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return planted_model(tmp_path_factory.mktemp("planted"))


def test_a_set_is_uploaded_and_its_best_head_changes_an_answer(page, browser, model, tmp_path):
    file = write_set(tmp_path / "set", model, 12)
    sentence = find_heads(file, model=model)["sentence"]
    (served := tmp_path / "served").mkdir()
    with serve(served, "--hosted", "--model", str(model)) as server:
        visit(page, f"{server.url}/interventions?model=blip&pictures=set")
        upload(page, 0, "pairs.csv", file.read_bytes())
        upload(page, 1, "pictures.zip", zipped_pictures(file.parent))
        page.get_by_role("button", name="Find the heads, on 12 pairs").click()
        expect(page.locator(".finding").first).to_have_text(sentence)
        said = page.locator(".said b")
        expect(said).to_have_count(2)
        settle(page)
        first, second = said.all_inner_texts()
        assert first != second

        page.get_by_role("button", name="Patch the best head").click()
        expect(said).to_have_text([second, first])
        expect(page).to_have_url(re.compile("edits={}%3Apartner%3A1%3Ah{}".format(*PLANTED)))
        page.go_back()
        expect(said).to_have_text([first, second])

        page.set_viewport_size(PHONE)
        visit(page, f"{page.url}&row=11")
        expect(page.get_by_text("Pictures: 11a.png; 11b.png").first).to_be_attached()
        assert faults(page) == []
        with browser.new_context(viewport=SCREEN) as stranger:
            other = visit(stranger.new_page(), page.url)
            expect(other.locator("input[type=file]")).to_have_count(2)
            expect(other.locator(".finding")).to_have_count(0)
    assert not list(served.rglob("*.sqlite"))
