"""The lesson as a teacher gives it and as a student reads it, from its file and in the app."""

import re
from contextlib import contextmanager
from html import escape

import psutil
import pytest
from browsing import menu_link, serve, settle, visit
from layout import PHONE, faults
from playwright.sync_api import expect
from script import PAGE, ROWS, controls
from workloads import wait_for

from critperiod.lesson import ready_made
from critperiod.lesson.deck import MAIN_ROUTE, OPTIONAL, TITLES, slide

expect.set_options(timeout=60_000)

PARTS = [*MAIN_ROUTE, *OPTIONAL]
COURSE = "http://course.test/"
SMALL = {"width": 1366, "height": 650}
PROJECTOR = {"width": 1024, "height": 768}
_OVERFLOW = """() => {
    const main = document.querySelector('[data-testid=stMain]') ?? document.documentElement;
    return main.scrollHeight - main.clientHeight;
}"""


@pytest.fixture
def file():
    return ready_made.FILE


@contextmanager
def offline_page(browser, file):
    """A page in a fresh browser, which gets nothing but the file and must ask for nothing else."""
    with browser.new_context(viewport=SMALL, offline=True) as context:
        page, faults = context.new_page(), []
        context.route(re.compile("^(?!file:)"), lambda route: route.abort())
        page.on("request", lambda r: r.url.startswith(file.as_uri()) or faults.append(r.url))
        page.on("pageerror", lambda error: faults.append(error))
        yield page
    assert faults == []


@pytest.fixture
def offline(browser, file):
    with offline_page(browser, file) as page:
        yield page


@contextmanager
def course_site(browser, file, headers=None):
    """A tab in which a mock site has the lesson's file, and a page that embeds it."""
    embedding = '<iframe src="lesson.html" width="100%" height="650"></iframe>'
    with browser.new_context(viewport=SMALL, offline=True) as context:
        context.route(COURSE, lambda route: route.fulfill(body=embedding, content_type="text/html"))
        context.route(f"{COURSE}lesson*", lambda route: route.fulfill(path=file, headers=headers))
        yield context.new_page()


def button(page, name, **state):
    return page.get_by_role("button", name=name, exact=True, **state)


def chosen(page):
    return page.get_by_role("button", pressed=True)


def at(page, part):
    expect(page.get_by_role("heading", level=1)).to_have_text(TITLES[part])
    page.locator(".deck[aria-busy=false]").wait_for()


def follow_the_script(page):
    for part, row in zip(PARTS, ROWS, strict=True):
        at(page, part)
        assert page.evaluate(_OVERFLOW) == 0, page.url
        if part == "design":
            design_as_told(page)
        elif part == "playground":
            play_as_told(page)
        elif part != "end":
            vote_wrongly(page, part, row)
        assert page.evaluate(_OVERFLOW) == 0, page.url
        page.keyboard.press("PageDown")


def vote_wrongly(page, part, row):
    """A wrong vote makes the answer longest."""
    for name in controls(row.before):
        expect(page.get_by_role("img", name="Picture A, covered")).to_be_visible()
        page.get_by_label(name).uncheck()
    reasons = []
    for question in slide(part)["questions"]:
        wrong = max(question["choices"].values(), key=lambda choice: len(choice["why_not"]))
        button(page.get_by_role("group", name=question["prompt"]), wrong["label"]).click()
        label, why_not = map(re.escape, wrong.values())
        reasons.append(re.compile(f"“{label}”.*wrong.*{why_not}"))
    page.keyboard.press("ArrowRight")
    expect(page.locator("[aria-live] .wrong")).to_have_text(reasons)
    for name in controls(row.after):
        button(page, name).click()
        last_frame = slide(part)["tell"]["frames"][-1]
        expect(page.locator(".film")).to_contain_text(last_frame["label"])


def steps_under(heading):
    """The numbered steps under a heading of the script."""
    section = PAGE.split(f"# {heading}\n")[1].split("\n#")[0]
    return [" ".join(step.split()) for step in re.findall(r"^\d\. (.*(?:\n .*)*)", section, re.M)]


def stop_at(page, step):
    page.get_by_role("slider", name="Stop and measure").fill(str(step // 50))


def design_as_told(page):
    """Does what each step has in bold, and looks for what it quotes."""
    for step in steps_under("Designing with the class"):
        for name in controls(step):
            if name.startswith("step "):
                stop_at(page, int(name.removeprefix("step ")))
            else:
                page.get_by_role("radio", name=name, exact=True).check()
        if "Vote" in step:
            button(page, "Late").click()
            expect(page.get_by_text("You predicted “Late” for the end: wrong")).to_be_visible()
        for words in re.findall("“(.*?)”", step):
            expect(page.locator(".result")).to_contain_text(words)
        assert page.evaluate(_OVERFLOW) == 0, page.url
    expect(page.locator(".met")).to_have_count(3)


def play_as_told(page):
    training, blindfold, turn_off, lend, borrow = controls(" ".join(steps_under("The playground")))
    early, late = page.locator(".pg-verdict").all()
    for _ in range(3):
        page.get_by_role("slider", name=training).press("ArrowRight")
    expect(page.get_by_role("heading", name="step 310")).to_be_visible()
    expect(early).to_contain_text("Fails")
    button(page, blindfold).click()
    for layer, verdict in enumerate(["Fails", "Passes", "Passes"]):
        slider = page.get_by_role("slider", name=f"Late, layer {layer}: {turn_off}")
        slider.press("End")
        expect(late).to_contain_text(verdict)
        slider.press("Home")
    button(page, lend).click()
    expect(early).to_contain_text("Fails")
    for slider in page.get_by_role("slider", name=borrow).all():
        slider.press("End")
    expect(early).to_have_text("Passes")


@pytest.mark.parametrize("screen", [SMALL, pytest.param(PROJECTOR, marks=pytest.mark.slow)])
def test_a_teacher_follows_the_script_from_the_file_with_no_network(offline, file, screen):
    offline.set_viewport_size(screen)
    offline.goto(file.as_uri() + ROWS[0].query)
    follow_the_script(offline)
    offline.goto(f"{file.as_uri()}?part=moral&reveal=1")
    at(offline, "moral")
    assert offline.get_by_role("link").count() == 0  # the app's pages are not there


@pytest.mark.slow
def test_in_the_app_the_script_costs_three_requests_and_no_rerun(server, page, file):
    page.set_viewport_size(SMALL)
    page.add_init_script("""const send = WebSocket.prototype.send;
        WebSocket.prototype.send = function (data) { window.sent++; send.call(this, data); }""")
    visit(page, f"{server.url}/{ROWS[0].query}")
    page.evaluate("window.sent = 0")
    follow_the_script(page)
    assert page.evaluate("sent") == 0
    asked = page.evaluate("performance.getEntriesByType('resource').map((each) => each.name)")
    assert [url.split("/")[-1] for url in asked if "/deck/" in url] == [
        *("slides", "design", "playground")
    ]
    with page.expect_download() as download:
        page.get_by_role("link", name="Save as one file").click()
    assert download.value.path().read_bytes() == file.read_bytes()


def test_only_start_again_erases_guesses_and_the_menu_resumes(server, page):
    visit(page, f"{server.url}/?part=blocks")
    button(page, "Late").dblclick()
    button(page, "Reveal").click()
    page.reload()
    settle(page)
    for pages in (["Lesson"], ["Evidence", "Lesson"]):
        for title in pages:
            menu_link(page, title).click()
            settle(page)
        expect(page.get_by_text("You guessed right")).to_be_visible()
        expect(page).to_have_url(f"{server.url}/?part=blocks&reveal=1&guess_blocks=late")
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text("Evidence")
    settle(page)
    page.go_back()
    expect(page.get_by_text("You guessed right")).to_be_visible()
    visit(page, server.url)
    expect(page).to_have_url(f"{server.url}/?guess_blocks=late")
    button(page, "Start again").click()
    visit(page, f"{server.url}/?part=moral&reveal=1")
    at(page, "moral")
    expect(page).not_to_have_url(re.compile("guess"))
    page.get_by_role("link", name="Check the evidence").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Evidence")


def test_back_undoes_a_move_but_no_guess(offline, file):
    offline.goto(f"{file.as_uri()}?part=blocks")
    button(offline, "Next").click()
    button(offline, "Neither").click()
    offline.go_back()
    at(offline, "blocks")
    expect(offline).to_have_url(re.compile("guess_tail=neither"))


def test_guesses_that_an_earlier_release_stored_are_kept(offline, file):
    offline.goto(file.as_uri())
    stored = '{"guess_tail":"early","guess_window":"no"}'
    offline.evaluate("(text) => localStorage.setItem('critperiod-guesses', text)", stored)
    offline.goto(f"{file.as_uri()}?part=blocks")
    button(offline, "Late").click()
    for part, label in (("tail", "Early"), ("window", "No"), ("blocks", "Late")):
        offline.goto(f"{file.as_uri()}?part={part}")
        expect(chosen(offline)).to_have_text([label])


def test_a_links_guesses_fill_in_for_one_visit_and_replace_none(offline, file):
    offline.goto(f"{file.as_uri()}?part=blocks")
    button(offline, "Late").click()
    offline.goto(f"{file.as_uri()}?part=blocks&guess_blocks=early&guess_gray=yes")
    expect(chosen(offline)).to_have_text(["Late"])
    button(offline, "Next").click()
    button(offline, "Neither").click()
    offline.reload()
    button(offline, "Next").click()
    expect(chosen(offline)).to_have_text(["Yes"])
    offline.goto(file.as_uri())
    expect(offline).to_have_url(f"{file.as_uri()}?guess_blocks=late&guess_tail=neither")


def test_two_tabs_share_their_guesses_and_a_fresh_start(offline, file):
    other = offline.context.new_page()
    for page in (offline, other):
        page.goto(f"{file.as_uri()}?part=blocks&guess_gray=yes")
    button(offline, "Late").click()
    expect(chosen(other)).to_have_text(["Late"])
    button(other, "Next").click()
    button(other, "Neither").click()
    button(offline, "Next").click()
    expect(chosen(offline)).to_have_text(["Neither"])
    button(offline, "Start again").click()
    expect(chosen(other)).to_have_count(0)
    button(other, "Next").click()
    expect(other).to_have_url(f"{file.as_uri()}?part=gray")


@pytest.mark.parametrize("storage", ["works", "is full"])
def test_back_after_a_fresh_start_brings_no_guess_back(offline, file, storage):
    if storage == "is full":
        offline.add_init_script("Storage.prototype.setItem = () => { throw new Error('full') }")
    offline.goto(f"{file.as_uri()}?part=blocks&guess_tail=early")
    button(offline, "Late").click()
    button(offline, "Next").click()
    expect(offline).to_have_url(re.compile("guess_blocks=late"))
    button(offline, "Start again").click()
    for part in ("tail", "blocks"):
        offline.go_back()
        expect(offline).to_have_url(f"{file.as_uri()}?part={part}")
    offline.reload()
    at(offline, "blocks")
    expect(chosen(offline)).to_have_count(0)


def test_in_the_app_no_earlier_visit_brings_guesses_back_after_a_fresh_start(server, page):
    visit(page, f"{server.url}/?part=blocks&study=paper")
    button(page, "Late").click()
    for title in ("Evidence", "Lesson"):
        menu_link(page, title).click()
        settle(page)
    visit(page, f"{server.url}/?part=tail")
    button(page, "Start again").click()
    for title in (TITLES["tail"], TITLES["blocks"], "Evidence", TITLES["blocks"]):
        page.go_back()
        settle(page)
        expect(page.get_by_role("heading", level=1)).to_have_text(title)
        expect(page.locator(".deck[aria-busy=true]")).to_have_count(0)
        expect(page.locator(".deck [aria-pressed=true]")).to_have_count(0)
        expect(page).not_to_have_url(re.compile("guess"))


def test_the_owners_key_is_never_written_to_the_address(offline, file):
    offline.goto(f"{file.as_uri()}?key=secret&part=blocks&study=paper")
    button(offline, "Next").click()
    offline.go_back()
    expect(offline).to_have_url(f"{file.as_uri()}?part=blocks&study=paper")


def test_the_playground_keeps_the_arrows_and_its_state_until_a_fresh_start(offline, file):
    offline.goto(f"{file.as_uri()}?part=playground")
    offline.get_by_role("slider", name="Training").press("ArrowLeft")
    for leave, step in (("Back", 100), ("Start again", 300)):
        button(offline, leave).click()
        offline.get_by_label("Go to a part").select_option("playground")
        expect(offline.get_by_role("heading", name=f"step {step}")).to_be_visible()


def test_by_keyboard_and_after_a_touch_of_the_slider(offline, file):
    press = offline.keyboard.press
    offline.goto(f"{file.as_uri()}?part=practice&reveal=1")
    at(offline, "practice")
    press("PageDown")
    expect(offline.get_by_role("heading", level=1)).to_be_focused()
    for key in ("Tab", "Tab", "Space", "ArrowRight"):
        press(key)
    expect(offline.get_by_text("You guessed right")).to_be_visible()
    slider = offline.get_by_role("slider", name="Step")
    slider.press("ArrowRight")
    expect(slider).to_have_attribute("aria-valuetext", "Step 302: 97%")
    slider.click()
    expect(button(offline, "Play")).to_be_focused()
    press("ArrowRight")
    at(offline, "shortcut")
    offline.get_by_label("Go to a part").select_option("tail")
    expect(offline.get_by_role("img", name="Late: 0.4% at 0")).to_be_visible()


@pytest.mark.parametrize(
    ("query", "part", "selector", "words"),
    [
        ("part=tail&reveal=1&guess_tail=early", "tail", ".wrong", "“Early”"),
        ("part=hidden&reveal=1&guess_hidden=late", "collapse", "dfn", "hidden"),
        ("part=Recency", "tail", "dfn", "recency"),
        ("part=14", "playground", ".pg-task", "300"),
        ("part=design&blocks=constructor&stop=7&tried=99.x&predict=1", "design", "h2", "Design 9"),
        ("part=playground&play=task_9.frame_x.cell0_7.swap_x", "playground", "h3", "step 300"),
        ("part=playground&play=task_1.early-zero-0_100", "playground", ".pg-hint", "layers"),
        ("part=cue&reveal=1", "gray", "dfn", "cue"),
        ("part=7&reveal=1", "shortcut", "dfn", "shortcut"),
        ("part=collapse&reveal=1&update=310", "collapse", ".film", "310: 17%"),
        ("part=tail&reveal=1&guess_tail=constructor", "tail", ".answer:not(:has(span))", "Neither"),
        ("part=<b>&reveal=1", "puzzle", ".wrong", "“<b>”"),
    ],
)
def test_an_address_lands_where_it_says(offline, file, query, part, selector, words):
    offline.goto(f"{file.as_uri()}?{query}")
    at(offline, part)
    expect(offline.locator(selector, has_text=words)).to_be_visible()


def test_it_works_in_a_frame_that_forbids_storage_and_history(offline, file):
    source = escape(file.read_text("utf-8"))
    offline.set_content(f'<iframe sandbox="allow-scripts" width=1200 height=620 srcdoc="{source}">')
    frame = offline.frame_locator("iframe")
    button(frame, "Next").click()
    button(frame, "Late").click()
    offline.keyboard.press("ArrowRight")
    expect(frame.get_by_text("You guessed right")).to_be_visible()
    frame.get_by_label("Go to a part").select_option("playground")
    expect(frame.locator(".pg-verdict").first).to_have_text("Passes")


def test_in_a_frame_it_adds_nothing_to_the_history_of_the_course_page(browser, file):
    with course_site(browser, file) as page:
        page.goto(COURSE)
        frame, entries = page.frame_locator("iframe"), page.evaluate("history.length")
        for label in ("Next", "Late", "Reveal"):
            button(frame, label).click()
        expect(frame.get_by_text("You guessed right")).to_be_visible()
        button(frame, "Back").click()
        expect(chosen(frame)).to_have_text(["Late"])
        assert page.evaluate("history.length") == entries


@pytest.mark.parametrize(
    ("policy", "blocked"),
    [
        ("script-src 'self'", True),
        ("style-src 'self'", True),
        ("sandbox", True),
        ("default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'", False),
    ],
)
def test_it_says_why_if_a_sites_policy_blocks_it(browser, file, policy, blocked):
    with course_site(browser, file, {"Content-Security-Policy": policy}) as page:
        page.goto(f"{COURSE}lesson.html?part=playground")
        notice = page.get_by_text("inline scripts")
        if blocked:
            expect(notice).to_be_in_viewport()
        else:
            expect(page.locator(".pg-verdict").first).to_have_text("Passes")
            expect(notice).to_be_hidden()


def test_the_playground_says_why_if_the_browser_cannot_unpack_it(offline, file):
    offline.add_init_script("delete window.DecompressionStream")
    offline.goto(f"{file.as_uri()}?part=playground")
    for _ in range(2):
        at(offline, "playground")
        expect(offline.get_by_role("alert")).to_contain_text("too old")
        button(offline, "Back").click()
        at(offline, "moral")
        button(offline, "Next").click()


def test_on_a_phone_every_screen_is_readable_and_opens_at_its_top(server, page):
    page.set_viewport_size(PHONE)
    visit(page, server.url)
    at(page, PARTS[0])
    page.emulate_media(reduced_motion="reduce")
    forward = page.locator("nav :is(.reveal, .next):enabled").first
    while forward.count():
        page.get_by_test_id("stMain").evaluate("(main) => main.scrollTo(0, 9999)")
        before = page.locator("h1").inner_text()
        forward.click()
        page.locator(".deck[aria-busy=false]").wait_for()
        is_result = before == page.locator("h1").inner_text() == TITLES["design"]
        expect(page.locator(".verdict" if is_result else "h1")).to_be_in_viewport()
        assert faults(page) == [], page.url
    at(page, PARTS[-1])


@pytest.mark.parametrize("where", ["app", "file"])
def test_on_a_phone_the_browsers_back_opens_a_part_at_its_top(server, page, file, where):
    page.set_viewport_size(PHONE | {"height": 600})
    page.goto(f"{server.url if where == 'app' else file.as_uri()}?part=gray")
    for part in ("gray", "design"):
        at(page, part)
        page.locator("figcaption, .challenges").scroll_into_view_if_needed()
        expect(page.locator("h1")).not_to_be_in_viewport(ratio=1)
        if part == "gray":
            button(page, "Next").click()
    page.go_back()
    at(page, "gray")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    expect(page.locator("h1")).to_be_in_viewport(ratio=1)


def test_the_sidebars_button_says_menu_where_the_menu_is_in_it(server, page):
    label = "(button) => getComputedStyle(button, '::after').content"
    opener = page.get_by_test_id("stExpandSidebarButton")
    visit(page, f"{server.url}/evidence").get_by_test_id("stSidebar").hover()
    page.get_by_test_id("stSidebarCollapseButton").get_by_role("button").click()
    assert opener.evaluate(label) == '"Choose"'
    page.set_viewport_size(PHONE)
    visit(page, server.url)
    assert opener.evaluate(label) == '"Menu"'


def test_the_apps_own_menu_keeps_its_arrow_keys(server, page):
    visit(page, f"{server.url}/?part=tail")
    at(page, "tail")
    page.get_by_test_id("stMainMenu").click()
    page.get_by_role("menuitemradio").first.press("ArrowRight")
    expect(button(page, "Reveal")).to_be_enabled()


def test_a_failed_request_is_named_and_can_be_repeated(server, page):
    page.route("**/deck/slides", lambda route: route.abort())
    visit(page, f"{server.url}/?part=2")  # only the deck knows a part by its number
    expect(page.get_by_text("does not answer")).to_be_visible()
    page.unroute("**/deck/slides")
    button(page, "Try again").click()
    expect(button(page, "Model 1")).to_be_visible()


def test_a_student_meets_the_challenges_by_keyboard_and_her_link_restores_them(
    browser, offline, file
):
    press = offline.keyboard.press
    offline.goto(f"{file.as_uri()}?part=design")
    at(offline, "design")
    expect(offline.locator(".plot polyline").first).to_be_hidden()
    assert "100%" not in offline.get_by_role("img", name="chart").get_attribute("aria-label")
    offline.get_by_role("radio", name="Captions in order").press("ArrowRight")
    for key in ("Tab", "Tab", "ArrowRight", "Tab", "Tab", "Enter"):  # lenient, and Early
        press(key)
    expect(offline.get_by_text("You predicted “Early” for the end: right")).to_be_visible()
    expect(offline.get_by_text("Verdict: critical period")).to_be_visible()
    expect(offline.locator(".met")).to_have_text([re.compile("Make a critical period.*design 23")])
    for key in ("Tab", "ArrowLeft", "ArrowLeft"):
        press(key)
    expect(offline.get_by_text("Stop at step 1,300: Early is better")).to_be_visible()
    assert offline.locator(".plot polyline").last.get_attribute("points").split()[-1][:5] == "1300,"
    shown = offline.locator(".designer").inner_text()

    offline.get_by_label("Go to a part").select_option("playground")
    button(offline, "Blindfold Late").click()
    press("End")
    offline.get_by_role("button", name="yellow square in picture A").press("ArrowLeft")
    offline.get_by_text("Change the puzzle").click()
    offline.get_by_label("Caption a, word 3").select_option("above")
    played = offline.locator(".pg").inner_text()
    offline.go_back()
    at(offline, "design")
    button(offline, "Copy my link").click()
    link = offline.get_by_label("My link").input_value()
    expect(offline).to_have_url(link)

    with offline_page(browser, file) as teacher:
        teacher.goto(link)
        at(teacher, "design")
        assert teacher.locator(".designer").inner_text() == shown
        expect(teacher.get_by_role("radio", name="Pictures in color")).to_be_checked()
        teacher.get_by_label("Go to a part").select_option("playground")
        at(teacher, "playground")
        assert teacher.locator(".pg").inner_text() == played
        expect(teacher.get_by_label("Caption a, word 3")).to_have_value("above")
        square = teacher.get_by_role("button", name="yellow square in picture A")
        expect(square).to_have_attribute("aria-label", re.compile("column 3"))
        button(teacher, "Start again").dblclick()
        assert "tried" in teacher.url
        button(teacher, "Erase my designs?").click()
        teacher.go_back()
        expect(teacher).to_have_url(f"{file.as_uri()}?part=playground")


@pytest.mark.parametrize("screen", [SMALL, PHONE], ids=["laptop", "phone"])
def test_a_met_challenge_is_told_beside_the_result(offline, file, screen):
    offline.set_viewport_size(screen)
    offline.goto(f"{file.as_uri()}?part=design&experience=color")
    told = offline.locator(".result .success p")
    made, removed = re.compile("made a critical"), re.compile(r"86 points.* 21 .* 5\.4")
    for choice, lines in (("Yes", []), ("No, shape", [made, removed]), ("Yes", [removed])):
        offline.get_by_role("radio", name=choice).check()
        expect(told).to_have_count(0)
        button(offline, "Neither").click()
        expect(offline.get_by_text("Verdict:")).to_be_visible()
        expect(told).to_have_text(lines)
        assert screen == PHONE or offline.evaluate(_OVERFLOW) == 0
    line, buttons = told.bounding_box(), offline.locator("nav").bounding_box()
    assert 0 < line["y"] < buttons["y"] - line["height"]
    track = offline.locator(".track").bounding_box()
    stop_at(offline, 600)
    expect(told).to_have_text([re.compile("45 points fades")])
    assert offline.locator(".track").bounding_box() == track
    offline.locator(".track input").evaluate(  # a drag that has not ended
        "slider => { slider.value = 0; slider.dispatchEvent(new Event('input')); }"
    )
    expect(told).to_have_text([removed])


@pytest.mark.parametrize(
    ("copying", "words"), [("resolve", "Copied"), ("reject", "Copy this link")]
)
def test_copy_my_link_says_if_it_copied_and_if_the_link_is_local(browser, file, copying, words):
    clipboard = f"{{ value: {{ writeText: () => Promise.{copying}() }} }}"
    for opened, address in ((offline_page, file.as_uri()), (course_site, f"{COURSE}lesson.html")):
        with opened(browser, file) as page:
            page.add_init_script(f"Object.defineProperty(navigator, 'clipboard', {clipboard})")
            page.goto(f"{address}?part=blocks")
            button(page, "Copy my link").click()
            status = page.locator("nav").get_by_role("status")
            expect(status).to_contain_text(words)
            assert ("pastes" in status.inner_text()) == address.startswith("file:")
            page.get_by_role("heading", level=1).click()
            expect(status).to_be_hidden()


def paste(page, text):
    page.locator("body").evaluate(
        """(body, text) => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text", text);
            body.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }""",
        text,
    )


def test_a_pasted_link_to_another_computers_copy_opens_in_this_one(offline, file):
    offline.goto(f"{file.as_uri()}?part=blocks")
    at(offline, "blocks")
    for other in ("part=design", "https://example.org/?q=1"):
        paste(offline, other)
    at(offline, "blocks")
    paste(offline, "file:///C:/Users/student/lesson.html?part=design&tried=9.9forlate.9at600\n")
    expect(button(offline, "design 9 at step 600")).to_be_visible()
    assert offline.url.startswith(file.as_uri())


@pytest.mark.parametrize("query", ["part=blocks", "guess_blocks=late"])
def test_a_pasted_link_without_work_shows_none_of_the_last_students(browser, file, query):
    with course_site(browser, file) as page:
        page.goto(COURSE)
        frame = page.frame_locator("iframe")
        expect(button(frame, "Next")).to_be_visible()
        paste(frame, "file:///a/lesson.html?part=design&tried=9.9forlate.9at600")
        expect(button(frame, "design 9 at step 600")).to_be_visible()
        paste(frame, f"file:///b/lesson.html?{query}")
        expect(frame.get_by_label("Go to a part")).not_to_have_value("design")
        frame.get_by_label("Go to a part").select_option("design")
        expect(button(frame, "Neither")).to_be_visible()
        expect(button(frame, "design 9 at step 600")).to_have_count(0)


def test_a_new_design_hides_the_result_and_a_met_challenge_recalls_its_own(offline, file):
    offline.goto(f"{file.as_uri()}?part=design&predict=late&stop=1400&tried=9.9forlate.9at600")
    offline.get_by_role("radio", name="150").check()
    expect(offline.get_by_text("Verdict")).to_have_count(0)
    expect(offline).not_to_have_url(re.compile("predict=|stop="))
    button(offline, "design 9 at step 600").click()
    expect(offline.get_by_role("radio", name="300")).to_be_checked()
    expect(offline.get_by_text("Stop at step 600: Late is better")).to_be_visible()
    expect(offline.get_by_text("You predicted “Late”")).to_be_visible()


def test_arrow_keys_pass_through_the_designer_and_leaving_it_early_loses_nothing(offline, file):
    offline.goto(f"{file.as_uri()}?part=design")
    offline.get_by_text("Pictures in color").click()
    expect(offline.get_by_role("radio", name="Pictures in color")).not_to_be_focused()
    for _ in range(2):
        offline.keyboard.press("ArrowRight")
    at(offline, "end")
    offline.keyboard.press("ArrowLeft")
    expect(offline.get_by_text("Stop at step 1,400")).to_be_visible()
    expect(offline.get_by_text("Design 21")).to_be_visible()
    expect(offline.get_by_text("Verdict: inconclusive")).to_be_visible()


def test_work_outlasts_a_reload_of_the_course_page_but_joins_no_other_link(browser, file):
    with course_site(browser, file) as page:
        frame = page.frame_locator("iframe")
        page.goto(COURSE)
        frame.get_by_label("Go to a part").select_option("design")
        button(frame, "Neither").click()
        page.goto(COURSE)
        frame.get_by_label("Go to a part").select_option("design")
        expect(frame.get_by_text("You predicted “Neither”")).to_be_visible()
        page.goto(f"{COURSE}lesson.html?part=design")
        expect(button(page, "Neither")).to_be_visible()


def test_a_design_opens_on_train_and_back_returns_to_it(server, page):
    visit(page, f"{server.url}/?part=design&experience=color&blocks=short&stop=900")
    page.get_by_role("link", name="Open on Train").click()
    expect(page.get_by_role("heading", name="Design 13 of the lesson")).to_be_visible()
    expect(page.get_by_text("trains for 900 steps")).to_be_visible()
    expect(page.get_by_role("button", name="Train one pair")).to_be_enabled()
    settle(page)
    page.go_back()
    expect(page.get_by_text("Stop at step 900")).to_be_visible()
    settle(page)
    page.go_forward()
    expect(page.get_by_role("heading", name="Design 13 of the lesson")).to_be_visible()
    settle(page)
    menu_link(page, "Lesson").click()
    settle(page)
    page.get_by_label("Go to a part").select_option("design")
    expect(page.get_by_text("Stop at step 900")).to_be_visible()


@pytest.mark.slow
def test_a_cold_server_loads_torch_only_when_a_visitor_reaches_for_the_menu(page, tmp_path):
    with serve(tmp_path) as cold:

        def has_torch():
            return any("libtorch" in each.path for each in psutil.Process(cold.pid).memory_maps())

        visit(page, cold.url)
        for part in PARTS[1:]:
            page.get_by_label("Go to a part").select_option(part)
            at(page, part)
        settle(page)
        assert not has_torch()
        menu_link(page, "Puzzles")
        wait_for(has_torch)
