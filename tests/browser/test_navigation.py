"""The address, the widgets and the figures tell one story, however a visitor got there."""

import random
import re
from urllib.parse import parse_qsl, urlparse

import pytest
from browsing import choose, menu_link, settle, unfold, visit
from playwright.sync_api import expect

from critperiod.charts.names import METRIC_TITLES

TITLES = {name.lower(): name for name in ("Scenes", "Trajectories", "Interventions")}
TITLES["groups"] = "Puzzles"
# A widget's label, its key in the address, its default, and how a caption names its value.
WIDGETS = [
    ("Seed", "seed", "0", "seed {},"),
    ("Step", "step", "600", "step {},"),
    ("Foils", "foil", "color", "with {} foils"),
    ("Puzzles (split)", "split", "held-out", ", {} "),
    ("Metric", "metric", "text", None),
]
STUDIES = {"The paper's experiment": "paper", "Color deprivation": "deprivation"}
CHOICES = {
    "Study": list(STUDIES),
    "Foils": ["Color swap", "Shape swap", "Role swap"],
    "Puzzles (split)": ["Held-out", "Seen"],
}


def picker(page, label):
    boxes = page.get_by_test_id("stSidebar").get_by_test_id("stSelectbox")
    return boxes.filter(has=page.get_by_text(label, exact=True)).first


def displayed(page, label):
    if label == "Study":
        studies = page.get_by_role("radiogroup", name="Study")
        return next(
            name
            for title, name in STUDIES.items()
            if studies.get_by_role("radio", name=title).is_checked()
        )
    value = picker(page, label).locator("input").input_value()
    return "text" if "text score" in value else value.split()[0].lower()


def place(page):
    address = urlparse(page.url)
    return address.path.strip("/"), dict(parse_qsl(address.query))


def check(page):
    path, query = place(page)
    expect(page.get_by_role("heading", level=1)).to_have_text(TITLES[path])
    settle(page)
    path, query = place(page)
    text = page.get_by_test_id("stMain").inner_text()
    study = query.get("study", "paper")
    assert (displayed(page, "Study"), f"Study “{study}”," in text) == (study, True), page.url
    for label, key, default, phrase in WIDGETS:
        if picker(page, label).count():
            value = query.get(key, default)
            assert displayed(page, label) == value, f"{label} at {page.url}"
            assert phrase is None or phrase.format(value) in text, f"{label} at {page.url}"
    if path == "trajectories":
        title = METRIC_TITLES[query.get("metric", "text")]
        expect(
            page.locator(".role-axis-title").get_by_text(title, exact=True).first
        ).to_be_attached()


def go(page, action):
    before = page.url
    action()
    page.wait_for_url(lambda url: url != before)


def by_menu(page, title):
    go(page, menu_link(page, title).click)


def choose_another(page, label, dice):
    sidebar = page.get_by_test_id("stSidebar")
    now = displayed(page, label)
    option = dice.choice(
        [each for each in CHOICES[label] if STUDIES.get(each, each.split()[0].lower()) != now]
    )
    if label == "Study":
        go(page, sidebar.get_by_test_id("stRadio").get_by_text(option, exact=True).click)
        return
    if not picker(page, label).is_visible():
        unfold(page, "More settings")
    go(page, lambda: choose(picker(page, label).get_by_role("combobox"), option))


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1000, 1001])
def test_a_random_route(server, page, seed):
    dice = random.Random(seed)
    visit(page, f"{server.url}/groups?seed=1&step=800")
    history = [place(page)]
    for move in dice.sample(["menu", "menu", "choose", "link", "back", "back", "reload"] * 3, 21):
        path = place(page)[0]
        if move == "back" and history[1:]:
            history.pop()
            page.evaluate("history.back()")
            page.wait_for_url(lambda _: place(page) == history[-1])
        elif move == "reload":
            page.reload()
        elif move == "link" and path == "groups":
            go(page, page.get_by_role("link", name="Switch off layers of Late").click)
        elif move == "choose":
            labels = [each for each in CHOICES if each == "Study" or picker(page, each).count()]
            choose_another(page, dice.choice(labels), dice)
        else:
            others = [title for name, title in TITLES.items() if name != path]
            by_menu(page, "Puzzles" if move == "link" else dice.choice(others))
        check(page)
        if place(page) != history[-1]:
            assert move != "reload"
            history.append(place(page))


def test_a_link_shows_its_own_values(server, page):
    visit(page, f"{server.url}/groups")
    go(page, page.get_by_role("link", name="Switch off layers of Late").click)
    check(page)
    assert [displayed(page, label) for label in ("Study", "Step")] == ["paper", "600"]


def test_the_settings_stay_unfolded_when_another_study_moves_them(server, page):
    visit(page, f"{server.url}/groups?study=deprivation")
    unfold(page, "More settings")
    go(page, page.get_by_test_id("stRadio").get_by_text("The paper's experiment").click)
    check(page)
    expect(picker(page, "Foils")).to_be_visible()


def test_one_step_back_undoes_one_change_of_page(server, page):
    visit(page, f"{server.url}/trajectories?metric=group&foil=shape")
    by_menu(page, "Scenes")
    check(page)
    page.go_back()
    check(page)
    assert displayed(page, "Metric") == "group"

    visit(page, f"{server.url}/?part=tail&guess_tail=early&study=paper")
    by_menu(page, "Scenes")
    check(page)
    page.go_back()
    expect(page.get_by_role("button", name="Early", pressed=True)).to_be_visible()


def test_a_value_that_is_set_aside_is_named_and_leaves_the_address(server, page):
    visit(page, f"{server.url}/groups?seed=7&foil=shape")
    expect(page.get_by_text(re.compile("asked for seed=7.*shows 0"))).to_be_visible()
    assert place(page) == ("groups", {"foil": "shape"})
    check(page)
