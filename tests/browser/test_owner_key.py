"""How a browser gets the owner's key, keeps it, and shows it to nobody else."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from browsing import free_port, menu_link, settle, visit
from playwright.sync_api import expect

from critperiod.store.catalog import APP_FOLDER

pytestmark = pytest.mark.slow


def train_button(page):
    return page.get_by_role("button", name="Train one pair")


def test_the_links_key_leaves_the_address_and_the_history_and_outlasts_the_browser(
    server, browser, keyless
):
    visit(keyless, f"{server.url}/train?key={server.key}&seeds=0-2")
    assert (keyless.url, train_button(keyless).is_enabled()) == (
        f"{server.url}/train?seeds=0-2",
        True,
    )
    history = keyless.context.new_cdp_session(keyless).send("Page.getNavigationHistory")
    assert not any(server.key in entry["url"] for entry in history["entries"])
    kept = keyless.context.storage_state()  # cookies would go to every port
    assert server.key not in str(kept["cookies"])
    assert [each["origin"] for each in kept["origins"]] == [server.url]
    with browser.new_context(storage_state=kept) as reopened:
        page = visit(reopened.new_page(), f"{server.url}/?key=wrong")
        assert "key" not in page.url
        menu_link(page, "Train").click()
        expect(train_button(page)).to_be_enabled()


def test_a_typed_key_unlocks_every_tab_and_the_owners_sliders(server, keyless):
    other = visit(keyless.context.new_page(), f"{server.url}/train")
    visit(keyless, f"{server.url}/train")
    expect(train_button(keyless)).to_be_disabled()
    keyless.get_by_label("The owner's key").fill(server.key)
    keyless.get_by_role("button", name="Unlock").click()
    for tab in keyless, other:
        tab.get_by_role("button", name="Unlock").wait_for(state="detached")
        settle(tab)
        expect(train_button(tab)).to_be_enabled()
    menu_link(keyless, "Interventions").click()
    keyless.get_by_role("slider", name="Patch layer 0").press("End")
    expect(keyless.locator(".set .margin")).to_contain_text("→ −")


def test_another_sites_frame_is_not_the_owner(server, page):
    outer = f"{server.url.replace('127.0.0.1', 'localhost')}/_stcore/health"
    page.goto(outer)  # `page` has the key at every address, so only the frame holds it back
    page.set_content(f'<iframe width=1300 height=700 src="{server.url}/train"></iframe>')
    expect(train_button(page.frame_locator("iframe"))).to_be_disabled()


@pytest.mark.parametrize(("who", "status"), [("keyless", 413), ("page", 204)])
def test_the_server_itself_refuses_a_visitors_large_upload(server, request, who, status):
    page = visit(request.getfixturevalue(who), f"{server.url}/foils")
    small = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"caption,foil\na,b"}
    with page.expect_request(lambda each: each.method == "PUT") as sent:
        page.locator("input[type=file]").first.set_input_files(small)
    token = {"X-Xsrftoken": sent.value.headers["x-xsrftoken"]}
    large = small | {"buffer": bytes(10 * 2**20 + 2**17)}
    reply = page.request.put(f"{sent.value.url}-2", headers=token, multipart={"file": large})
    assert reply.status == status
    page.get_by_role("button", name="Forget a.csv").click()
    settle(page)


@pytest.mark.parametrize(
    "command",
    [["critperiod", "app", "--port"], ["streamlit", "run", APP_FOLDER / "app.py", "--server.port"]],
)
def test_the_link_is_printed_and_opened_but_is_no_argument_of_the_browser(
    keyless, tmp_path, home, command
):
    port, arguments = free_port(), tmp_path / "arguments"
    settings = {
        "BROWSER": f"sh -c 'echo \"$0\" > {shlex.quote(str(arguments))}' %s",
        "HOME": str(tmp_path),
        "STREAMLIT_SERVER_HEADLESS": "false",
    }
    started = [sys.executable, "-m", *command, str(port)]
    with subprocess.Popen(started, env=os.environ | settings, stdout=subprocess.PIPE) as server:
        try:
            link = next(line for line in server.stdout if b"http" in line).decode().strip()
            key = (home / "key").read_text().strip()
            assert link == f"http://127.0.0.1:{port}/?key={key}"
            while server.poll() is None and not (arguments.exists() and arguments.read_text()):
                time.sleep(0.05)
            opened = arguments.read_text().strip()
            folder = Path(url2pathname(urlsplit(opened).path)).parent
            assert (key in opened, folder.stat().st_mode & 0o077) == (False, 0)
            keyless.goto(opened)
            keyless.locator("h1").first.wait_for()
            assert train_button(visit(keyless, f"http://127.0.0.1:{port}/train")).is_enabled()
        finally:
            server.terminate()
    assert not folder.exists()
