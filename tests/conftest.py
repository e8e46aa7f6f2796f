import gc
import os
import sys

import pytest
from browsing import CHROMIUM, SCREEN, as_owner, chromium, serve
from hypothesis import settings

from critperiod.cli.main import main

os.environ.setdefault("OMP_NUM_THREADS", "1")  # test processes already share the cores
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

LONG_FOLDERS = ("browser", "ui")
# A test leaves its page before optimized scripts could repay their compiling. Hot loops, such as
# the playground's, are still optimized. Benchmarks run the browser as visitors have it.
SHORT_VISITS = (
    "--js-flags=--no-maglev --invocation-count-for-turbofan=100000 "
    "--min-semi-space-size=64 --initial-old-space-size=512"
)


def pytest_collection_modifyitems(items):
    """Long files go first, so that no worker waits for another at the end."""
    items.sort(key=lambda item: item.path.parent.name not in LONG_FOLDERS)


def pytest_collection_finish():
    """Spares the garbage collector its walks through PyTorch and the other imports."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees or touches the user's own studies."""
    monkeypatch.setenv("CRITPERIOD_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("CRITPERIOD_STUDIES", raising=False)
    return tmp_path / "home"


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command line in this process. Gives the exit status, stdout and stderr."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["critperiod", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return call


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("served")
    with serve(home) as process:
        process.home = home
        yield process


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing("Chromium was not found: install it, or set CHROMIUM to its path")
    with chromium(SHORT_VISITS) as launched:
        yield launched


@pytest.fixture(scope="module")
def tab(browser):
    """A file's tests share a tab, since a new one spends seconds compiling Streamlit's scripts."""
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        yield as_owner(context).new_page()


@pytest.fixture
def page(tab):
    tab.set_viewport_size(SCREEN)
    yield tab
    tab.unroute_all(behavior="ignoreErrors")
    if tab.url.startswith("http"):
        tab.evaluate("localStorage.clear(); sessionStorage.clear()")


@pytest.fixture
def keyless(browser):
    """Like `page`, but in a fresh browser that does not have the owner's key."""
    with browser.new_context(viewport=SCREEN) as context:
        context.set_default_timeout(60_000)
        yield context.new_page()
