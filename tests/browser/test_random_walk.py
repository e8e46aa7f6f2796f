"""Random clicks on every page. After each, the page must display what its address stands for.

What an address stands for is found by opening it in a second tab, whose session has no past.
Set WALK_SEED and WALK_CLICKS to take other and longer walks.
"""

import os
import random
import re

import pytest
import tiny_pretrained
from browsing import PAGES, SCREEN, as_owner, choose, listed, serve, settle, visit

SEED, CLICKS = int(os.environ.get("WALK_SEED", 1000)), int(os.environ.get("WALK_CLICKS", 6))

# A control that comes back wrong shows its first choice, so the walks begin with others.
STARTS = dict.fromkeys(PAGES, "") | {
    "": "part=tail",
    "evidence": "study=deprivation",
    "scenes": "study=head-start&seed=2&batch=3",
    "groups": "seed=1&step=800&foil=shape&place=3",
    "trajectories": "metric=group&foil=shape&singly=1",
    "interventions": "seed=1&step=800&group=2&edits=1:zero:0.5",
    "catt": "view=streams&task=answer&group=2",
    "train": "layers=2",
    "compose": "against=blue circle left of red square&step=800",
}

# What can be clicked. Buttons that train, download or delete are left out.
BOUND = "[class*=st-key-url_]"
SETTINGS = re.compile(r"^(Swap with the model|Blind the model|Show it the other picture|Reset)$")
TARGETS = {
    "choice": f"{BOUND} [role=radio][aria-checked=false]:enabled",
    "list": f"{BOUND} [role=combobox]:enabled",
    "switch": f"{BOUND} label:has([role=switch]:enabled)",
    "stepper": f"{BOUND} [data-testid^=stNumberInputStep]:enabled",
    "slider": f"{BOUND} [type=range]:enabled, .slider [type=range], .scrubber [type=range]",
    "text": f"{BOUND} [data-testid=stTextInputField]:enabled",
    "drawer": "[data-testid=stExpander] details:not([open]) > summary",
    "sheet": ".sheet .choices select",
    "lesson": "nav :is(.back, .reveal, .next):enabled, .slide .words [aria-pressed=false]",
}
TEXTS = ["", "green square above red circle", "what shape is the object?", "100"]

DISPLAYED = """elements => elements.map((element) => {
    const read = (selector, value) => [...element.querySelectorAll(selector)].map(value);
    return [
        element.className.match?.(/st-key-(url_\\S+)/)?.[1] ?? element.ariaLabel,
        ...read("[role=radio][aria-checked=true], [data-tag]", (each) => each.textContent),
        ...read("[type=checkbox]", (each) => each.checked),
        ...read("input:not([type=checkbox]), select", (each) => each.ariaValueText ?? each.value),
    ];
})"""
WORDS = "h1, .finding, [class*=st-key-files_] p, .set, .said, .slide [aria-pressed=true]"


def displayed(page):
    """The controls, and the words that say what the figures show."""
    controls = page.locator(f"{BOUND}, .slider, .scrubber, .sheet .choices").evaluate_all(DISPLAYED)
    return [*controls, *map(str.strip, page.locator(WORDS).all_text_contents())]


def rest(page):
    """Until the address is written too, which a slider does only once its answer is drawn."""
    written = "!window.live?.send || live.hasLeftPage || live.sentMove >= live.newestMove"
    page.wait_for_function(written)
    settle(page)
    page.locator("[aria-busy=true]").first.wait_for(state="detached")


def check(page, witness, story):
    rest(page)
    assert page.get_by_test_id("stException").all_inner_texts() == [], story
    address = page.url
    rest(visit(witness, address))
    assert witness.url == address, story  # or it held something that the page cannot show
    assert displayed(page) == displayed(witness), f"{story} led to {address}"


def click_at_random(page, dice):
    """Returns what it did, and a function that takes back a choice among buttons by another."""
    found = {kind: page.locator(css).filter(visible=True) for kind, css in TARGETS.items()}
    found["setting"] = page.get_by_role("button", name=SETTINGS, disabled=False)
    counts = {kind: count for kind, targets in found.items() if (count := targets.count())}
    if not counts:
        return "nothing", None
    # Choices among buttons count double, since it is those that hide and show other controls.
    kind = dice.choice([*counts, *(["choice"] if "choice" in counts else [])])
    if kind == "choice":
        groups = page.locator(f"{BOUND} [role=radiogroup]").filter(visible=True)
        groups = groups.filter(has=page.locator("[aria-checked=false]:enabled"))
        group = groups.nth(dice.randrange(groups.count()))
        label, before = group.get_attribute("aria-label"), chosen_in(group)
        others = group.locator("[aria-checked=false]:enabled")
        after = others.nth(dice.randrange(others.count())).inner_text()
        press_radio(page, label, after)
        return f"{label}: {after}", lambda: press_radio(page, label, before)
    target = found[kind].nth(dice.randrange(counts[kind]))
    done = f"{kind} {target.get_attribute('aria-label') or target.text_content()}"
    if kind == "list":
        choose(target, dice.choice(listed(target)))
    elif kind == "sheet":
        target.select_option(index=dice.randrange(target.locator("option").count()))
    elif kind == "slider":
        target.press(dice.choice(["ArrowRight", "ArrowLeft", "End"]))
    elif kind == "text":
        target.fill(dice.choice(TEXTS))
        target.press("Enter")
    else:
        target.click()
        page.mouse.move(0, 0)  # an open tooltip would swallow the next click on a list
    return done, None


def chosen_in(group):
    return group.locator("[aria-checked=true]").inner_text()


def press_radio(page, label, option):
    group = page.get_by_role("radiogroup", name=label, exact=True).first
    group.get_by_role("radio", name=option, exact=True).click()


@pytest.fixture(scope="module")
def with_blip(tmp_path_factory):
    model = tiny_pretrained.answerer(tmp_path_factory.mktemp("blip"))
    with serve(tmp_path_factory.mktemp("walked"), "--model", str(model)) as process:
        yield process


@pytest.fixture(scope="module")
def tabs(request, browser):
    with browser.new_context(viewport=SCREEN) as context:
        context.set_default_timeout(60_000)
        if request.param == "with the key":
            as_owner(context)
        yield context.new_page(), context.new_page(), request.param


def walk(server, tabs, path):
    page, witness, who = tabs
    dice, story = random.Random(f"{SEED} {path} {who}"), []
    rest(visit(page, f"{server.url}/{path}?{STARTS[path]}"))
    visited, take_back = [page.url], None
    goes_back = path != ""  # the lesson adds later guesses to an earlier address, and tests that
    for _ in range(CLICKS):
        if take_back and dice.random() < 0.6:
            take_back()
            done, take_back = "the choice before", None
        elif len(visited) > 1 and dice.random() < 0.15 and goes_back:
            visited.pop()
            page.evaluate("history.back()")
            page.wait_for_url(lambda address: address == visited[-1])
            done, take_back = "Back", None
        else:
            done, take_back = click_at_random(page, dice)
        story.append(done)
        check(page, witness, story)
        if page.url != visited[-1]:
            visited.append(page.url)


# Two classes, so that two workers can share these walks: they are half of the slow tests' time.
@pytest.mark.slow
@pytest.mark.parametrize("tabs", ["with the key"], indirect=True)
class TestOwner:
    @pytest.mark.parametrize("path", PAGES)
    def test_a_random_walk(self, with_blip, tabs, path):
        walk(with_blip, tabs, path)


@pytest.mark.slow
@pytest.mark.parametrize("tabs", ["without the key"], indirect=True)
class TestVisitor:
    @pytest.mark.parametrize("path", PAGES)
    def test_a_random_walk(self, with_blip, tabs, path):
        walk(with_blip, tabs, path)

    @pytest.mark.parametrize(
        ("start", "label", "other"),
        [
            ("interventions?step=800", "Model", "BLIP"),
            ("interventions?model=blip&ask=what shape is the object?&weigh=0", "Model", "Ours"),
            ("catt?view=streams&task=answer", "View", "Overview"),
            ("compose?against=blue circle left of red square", "View", "Let the models talk"),
        ],
    )
    def test_a_control_that_was_hidden_comes_back_as_it_was(
        self, with_blip, tabs, start, label, other
    ):
        page, witness, _ = tabs
        rest(visit(page, f"{with_blip.url}/{start}"))
        before = displayed(page)
        first = chosen_in(page.get_by_role("radiogroup", name=label, exact=True).first)
        for option in (other, first):
            press_radio(page, label, option)
            check(page, witness, option)
        assert displayed(page) == before
