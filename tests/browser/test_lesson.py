"""The lesson as a teacher gives it, and as a student reads it on a phone."""

import re

from browsing import settle, visit
from layout import PHONE, faults
from playwright.sync_api import expect

expect.set_options(timeout=60_000)

_OVERFLOW = "(main) => main.scrollHeight - main.clientHeight"


def press(page, key):
    before = page.url
    page.keyboard.press(key)
    page.wait_for_url(lambda url: url != before)
    settle(page)
    assert page.get_by_test_id("stException").all_inner_texts() == []
    assert page.get_by_test_id("stMain").evaluate(_OVERFLOW) == 0, page.url


def test_a_teacher_follows_the_script(server, page):
    visit(page, f"{server.url}/?cover=1")
    expect(page.get_by_role("img", name="Picture A, covered")).to_be_visible()
    page.get_by_text("Cover the pictures").click()
    page.get_by_role("button", name="blue triangle left of").first.click()
    page.get_by_role("button", name="yellow triangle left of").last.click()
    expect(page).to_have_url(re.compile("guess_b"))
    press(page, "ArrowRight")
    expect(page.get_by_text("You solved it")).to_be_visible()

    visit(page, f"{server.url}/?part=blocks")
    page.get_by_role("button", name="Late").dblclick()
    expect(page.get_by_text("You guessed “Late”")).to_be_visible()
    page.wait_for_function("localStorage['critperiod-guesses']?.includes('guess_blocks')")
    visit(page, f"{server.url}/?part=blocks")  # a link is a new session, without the guess
    expect(page.get_by_text("You guessed “Late”")).to_be_visible()
    press(page, "PageDown")
    expect(page.get_by_text("You guessed right")).to_be_visible()

    press(page, "ArrowRight")
    press(page, "ArrowRight")
    page.get_by_role("slider", name="Update").focus()
    press(page, "ArrowRight")  # on the slider, an arrow moves the slider
    expect(page.locator(".scrubber output")).to_have_text("Update 302: 97% of puzzles passed")
    press(page, "PageUp")
    expect(page.get_by_text("How many updates until")).to_be_visible()

    visit(page, f"{server.url}/?part=three")
    press(page, "ArrowRight")  # the tallest slide
    expect(page.get_by_role("heading", name="Head start")).to_be_visible()

    visit(page, server.url)  # the next class
    assert page.evaluate("localStorage['critperiod-guesses']") == "{}"


def test_on_a_phone_next_is_at_the_bottom_and_leads_to_the_top(server, page):
    page.set_viewport_size(PHONE)
    visit(page, f"{server.url}/?part=window&reveal=1")
    for label, words in [
        ("Next", "The second study"),
        ("Reveal", "Critical"),
        ("Next", "newspaper"),
    ]:
        page.locator(".st-key-bottom").get_by_role("button", name=label).click()
        expect(page.get_by_text(words).first).to_be_attached()
        settle(page)
        expect(page.locator("h1")).to_be_in_viewport()
        assert faults(page) == []
