"""The built wheel, installed outside the checkout."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from zipfile import ZipFile

import pytest
from browsing import serve, visit
from playwright.sync_api import expect
from tiny import tiny_spec

from critperiod.spec.files import dump_spec

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_wheel_holds_every_file_and_serves_and_trains(tmp_path, page):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    packed = {name.removeprefix("critperiod/_app/") for name in ZipFile(wheel).namelist()}
    sources = (path for top in ("critperiod", "pages") for path in (ROOT / top).rglob("*.*"))
    wanted = {path.relative_to(ROOT).as_posix() for path in sources if path.suffix != ".pyc"}
    assert wanted <= packed
    venv.create(tmp_path / "env")
    paths = sysconfig.get_paths("venv", {"base": tmp_path / "env", "platbase": tmp_path / "env"})
    python, command = (Path(paths["scripts"]) / name for name in ("python", "critperiod"))
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
    ]
    subprocess.run([*install, wheel], check=True, capture_output=True)
    # Borrow the dependencies. A borrowed folder's own .pth files are not read, so the checkout
    # stays out of reach.
    (Path(paths["purelib"]) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def call(*arguments):
        return subprocess.check_output(arguments, cwd=tmp_path, text=True)

    assert paths["purelib"] in call(command, "studies", "--json")
    (tmp_path / "tiny.toml").write_text(dump_spec(tiny_spec()))
    assert "2 finished runs" in call(command, "run", "tiny.toml", "--seeds", "0", "--workers", "1")
    with serve(tmp_path / "home", command=[command]) as server:
        # A deep link first: it is the one that breaks if pages/ lies beside the router.
        for path in ["interventions?study=tiny", "", "score"]:
            visit(page, f"{server.url}/{path}")
            assert page.get_by_test_id("stAlertContentError").count() == 0
            expect(page.locator("svg[role=img], svg.marks").first).to_be_attached()
