"""Scrubbing through a run, looking inside it, and treating it."""

import re
import shutil

import pytest
from browsing import menu_link, settle, unfold, visit
from playwright.sync_api import expect

from critperiod import Lab
from critperiod.analysis.notation import percent
from critperiod.charts.groups import score_labels

pytestmark = pytest.mark.slow

SHOWN_MARKERS = """() => [...document.querySelectorAll('[aria-label^="Marker at"]')]
    .filter((line) => getComputedStyle(line).opacity === '1').map((line) => line.ariaLabel)"""


def hold_thumb_at(page, name, share):
    box = page.locator(".scrubber").get_by_role("slider", name=name).bounding_box()
    page.mouse.move(box["x"] + 8, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2, steps=5)


def test_scores_attention_and_the_marker_follow_the_thumb_before_release(server, page):
    visit(page, f"{server.url}/trajectories?study=paper-film&group=3")
    margins, label = page.locator(".scrubber [data-field=margin]"), page.locator(".scrubber output")
    looks = page.get_by_role("img", name="Attention").first
    expect(label).to_have_text("Step 600 · end of blocks")
    before = margins.all_text_contents(), looks.inner_html()
    hold_thumb_at(page, "Step", 0.33)
    step = int(label.text_content().split()[1])
    labs = [Lab("paper-film", arm, 20, step) for arm in ("early", "late")]
    real = [float(score_labels(lab.scores()[3])["margin"][7:].replace("−", "-")) for lab in labs]
    shown = [float(text[7:].replace("−", "-")) for text in margins.all_text_contents()]
    assert shown == pytest.approx(real, abs=0.011)
    assert (margins.all_text_contents() != before[0], looks.inner_html() != before[1]) == (
        True,
        True,
    )
    assert (page.evaluate(SHOWN_MARKERS), "step=" in page.url) == ([f"Marker at {step}"], False)

    page.mouse.up()
    expect(page).to_have_url(re.compile(f"step={step}"))
    settle(page)
    page.get_by_role("link", name="Open in Puzzles").click()
    expect(page.get_by_text(f"Puzzle 3. Study “paper-film”, seed 20, step {step},")).to_be_visible()
    expect(page.get_by_test_id("stSlider")).to_contain_text(str(step))
    page.go_back()
    expect(label).to_have_text(f"Step {step}")


def test_play_runs_to_the_end(server, page):
    visit(page, f"{server.url}/trajectories?step=300")
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".scrubber output")).to_have_text("Step 1400 · end of extension")
    expect(page).to_have_url(re.compile("step=1400"))
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_a_link_clicked_during_play_opens_the_frame_on_screen(server, page):
    visit(page, f"{server.url}/trajectories?study=paper-film&step=10")
    page.get_by_role("button", name="Play").click()
    label = page.locator(".scrubber output").element_handle()
    page.wait_for_function("label => parseInt(label.textContent.slice(5)) >= 100", arg=label)
    page.get_by_role("link", name="Open in Puzzles").click()
    opened = page.get_by_text(re.compile(r"Puzzle \d+\. Study “paper-film”, seed 20, step \d+,"))
    step = int(re.search(r"step (\d+)", opened.inner_text())[1])
    assert step >= 100
    page.go_back()
    expect(page.locator(".scrubber output")).to_contain_text(f"Step {step}")


def test_inside_shows_the_finding_and_blends_weights_live(server, page):
    menu_link(visit(page, f"{server.url}/scenes?study=deprivation-film"), "Inside").click()
    expect(page.get_by_text("missing in Late").first).to_be_visible()
    settle(page)
    page.get_by_text("Mix their weights").click()
    score = page.locator(".scrubber [data-field=set]")
    ends = [
        percent(Lab("deprivation-film", a, 20, 800).metrics()["text"]) for a in ("late", "early")
    ]
    expect(score).to_have_text(ends[0])
    settle(page)
    page.get_by_text("Layer 0", exact=True).click()
    expect(score).not_to_have_text(ends[0])
    settle(page)
    hold_thumb_at(page, "Share of the way", 1)
    expect(score).to_have_text(ends[1])
    assert "share=" not in page.url
    page.mouse.up()


def test_a_treatment_brings_color_back_to_the_deprived_model(server, page):
    visit(page, f"{server.url}/trajectories?study=deprivation&step=800")
    try:
        page.get_by_role("button", name="Try a treatment").click()
        page.get_by_role("button", name=re.compile("100 updates.*800")).click()
        expect(page.get_by_text("if you leave")).to_be_visible()
        unfold(page, "More settings")
        page.get_by_test_id("stSidebar").get_by_text("Show single seeds").click()
        result = page.get_by_role("listitem").filter(has_text="Color swap: from").first
        before, treated, untreated = map(int, re.findall(r"(\d+)%", result.inner_text()))
        assert max(before, untreated) < 20 < 60 < treated
        page.get_by_role("link", name="among your studies").click()
        expect(page.get_by_test_id("stSidebar")).to_contain_text("Forked from “deprivation” (late)")
        expect(page.locator(".scrubber")).to_contain_text("Treated · treatment")
    finally:
        for folder in server.home.glob("studies/deprivation-fork-*"):
            shutil.rmtree(folder)  # other tests share this server
