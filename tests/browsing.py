"""A real server and a real browser, for tests, benchmarks and screenshots."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from playwright.sync_api import TimeoutError as TimedOut
from playwright.sync_api import expect, sync_playwright

from critperiod.store.owner_key import KEY_FILE, public_name

BROWSERS = ("chromium-headless-shell", "chromium", "google-chrome")  # the quickest first
CHROMIUM = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
SCREEN = {"width": 1366, "height": 768}
PAGES = [
    *("", "evidence", "scenes", "groups", "trajectories", "interventions", "mechanism", "catt"),
    *("inside", "train", "compose", "audit", "foils", "score"),
]
MENUS = {
    "Explore a model": ["Scenes", "Puzzles", "Trajectories", "Interventions"],
    "Check foils": ["Your foils", "Your model", "Compose"],
    "Experiment": ["Train", "Evidence"],
    "For specialists": ["Inside", "Causal test", "Causal attention", "Audit"],
}
KEY = secrets.token_hex(24)  # of every server that `serve` starts, so that one tab can own them all

expect.set_options(timeout=60_000)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serve(home, *options, command=(sys.executable, "-m", "critperiod"), port=None, env=()):
    """Yields the server's process, with its address as `url` and its owner's key as `key`.

    `home` holds the user's studies. A browser is a visitor unless it went through `as_owner`, or
    has opened `{url}/?key={key}`.
    """
    key_file = Path(home, KEY_FILE)
    key_file.touch(0o600)
    key_file.write_text(KEY)
    port = port or free_port()
    settings = {"CRITPERIOD_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": "true"}
    server = subprocess.Popen(
        [*command, "app", "--port", str(port), *options],
        env=os.environ | settings | dict(env),
        cwd=home,
        stdout=subprocess.DEVNULL,
    )
    server.url, server.key = f"http://127.0.0.1:{port}", KEY
    try:
        deadline = time.monotonic() + 120
        while server.poll() is None and time.monotonic() < deadline:
            with (
                suppress(OSError),
                build_opener(ProxyHandler({})).open(f"{server.url}/_stcore/health"),
            ):
                break
            time.sleep(0.05)
        else:
            raise RuntimeError("the app did not start")
        yield server
    finally:
        server.kill()
        server.wait()


@contextmanager
def chromium(*flags):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[*QUIET, *flags])
        try:
            yield browser
        finally:
            browser.close()


def as_owner(browsing):
    """Makes a page, or all pages of a context, remember the key even if storage is cleared."""
    remember = f"localStorage.setItem('{public_name(KEY)}', '{KEY}')"
    browsing.add_init_script(f"if (location.protocol === 'http:') {remember}")
    return browsing


# Streamlit looks idle from a click until the server answers it, which a busy one does late. So this
# notes when the socket last asked. The limit is for a message that gets no answer.
_SETTLED = """() => {
    if (!("askedAt" in window)) {
        window.askedAt = null;
        const send = WebSocket.prototype.send;
        WebSocket.prototype.send = function (data) {
            window.askedAt = performance.now();
            this.addEventListener("message", () => (window.askedAt = null), { once: true });
            send.call(this, data);
        };
    }
    const now = performance.now(), app = document.querySelector("[data-testid=stApp]");
    const idle = app?.dataset.testScriptState === "notRunning"
        && (askedAt === null || now - askedAt > 10_000)
        && document.querySelector("h1")
        && !document.querySelector("[data-testid=stSkeleton], [data-stale=true]")
        && ![...document.querySelectorAll("details")].some((fold) => fold.getAnimations().length);
    window.idleSince = idle ? window.idleSince ?? now : undefined;
    const settled = idle && now - window.idleSince > 400;
    if (settled) window.idleSince = undefined;
    return settled;
}"""


def settle(page):
    """Waits until the script has run to its end, the page is drawn, and no fold is moving."""
    page.wait_for_function(_SETTLED, timeout=120_000)


def visit(page, address):
    page.goto(address)
    settle(page)
    assert page.get_by_test_id("stException").all_inner_texts() == []
    return page


def upload(page, position, name, data):
    """Gives a file to the uploader at this position, and waits until the page holds it."""
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    page.locator("input[type=file]").nth(position).set_input_files(file)
    expect(page.get_by_role("button", name=f"Forget {name}")).to_be_visible()
    settle(page)


def unfold(page, label):
    """Opens the fold with this label, and waits until what it holds has stopped moving."""
    fold = page.locator("details", has=page.locator("> summary").get_by_text(label, exact=True))
    if fold.get_attribute("open") is None:
        fold.locator("> summary").click()
    settle(page)


_LIST_ATTEMPTS, _LIST_TIMEOUT = 6, 10_000
_SCROLL_INTO_VIEW = """async (box) => {
    box.scrollIntoView({ block: "center", behavior: "instant" });
    for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
}"""


def listed(box):
    """Opens a select box's list, and gives the names of the options that it shows.

    Any scroll closes a list, even one that a change of layout causes, so it may take several tries.
    """
    options = box.page.get_by_role("listbox").get_by_role("option")
    for _ in range(_LIST_ATTEMPTS):
        if box.get_attribute("aria-expanded") != "true":
            box.evaluate(_SCROLL_INTO_VIEW)
            box.click()
        with suppress(TimedOut):
            options.first.wait_for(timeout=_LIST_TIMEOUT)
        if names := options.all_inner_texts():
            return names
    raise AssertionError(f"the list of {box} does not stay open")


def choose(box, name):
    """Clicks an option of a select box, opening its list as often as needed, and settles."""
    page = box.page
    option = page.get_by_role("listbox").get_by_role("option", name=name, exact=True).first
    for _ in range(_LIST_ATTEMPTS):
        if name not in listed(box):
            box.fill(name)  # a long list draws only the options in view
        with suppress(TimedOut):
            option.click(timeout=_LIST_TIMEOUT)
            break
    else:
        raise AssertionError(f"{box} does not offer {name!r}")
    page.evaluate("document.activeElement.blur()")  # a list that takes several would stay open
    settle(page)


def menu_link(page, name):
    """Opens the menu that lists the page of this name, and gives the link to it."""
    if name == "Lesson":
        return page.get_by_test_id("stTopNavLink").filter(has_text=name).first
    (menu,) = [menu for menu, names in MENUS.items() if name in names]
    page.get_by_test_id("stTopNavSection").filter(has_text=menu).first.click()
    return page.get_by_test_id("stTopNavPopover").get_by_text(f"{name}: ")


def save_figure(page, suffix, name=""):
    """Saves the figure of this name, or the page's first, and gives the file's path."""
    page.locator(f"[class*=st-key-files_{name}]").get_by_role("button", name="Save").first.click()
    with page.expect_download() as started:
        page.get_by_test_id("stPopoverBody").get_by_role("button", name=suffix.upper()).click()
    page.keyboard.press("Escape")
    return Path(started.value.path())


def export(page, label):
    """Downloads one of the exports of Your foils, and gives the file's path."""
    page.get_by_role("button", name="Export").first.click()
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    page.keyboard.press("Escape")
    return Path(started.value.path())


# A socket's third protocol names its old session. Without it, that is as good as dropped.
FORGETFUL_SOCKETS = """window.WebSocket = class extends WebSocket {
    constructor(address, protocols) {
        super(address, protocols.slice(0, 2));
        window.socket = this;
    }
}"""


def reconnect(page):
    with page.expect_websocket() as opened:
        page.evaluate("socket.close()")
    opened.value.wait_for_event("framereceived")
    settle(page)
