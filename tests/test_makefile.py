"""`make` with a Python that does not fit. Scripts stand in for Python and pip."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

PYTHON = """#!{executable}
import pathlib, shutil, sys
sys.version_info = (3, {minor}, 0)
if sys.argv[1] == "-c":
    exec(sys.argv[2])
elif sys.argv[1] == "-V":
    print("Python 3.{minor}.0")
else:  # -m venv --clear .venv
    shutil.rmtree(".venv", ignore_errors=True)
    pathlib.Path(".venv/bin").mkdir(parents=True)
    shutil.copy(__file__, ".venv/bin/python")
    if not {has_pip}:
        sys.exit("ensurepip is not available")
    pathlib.Path(".venv/bin/pip").symlink_to(shutil.which("true"))
"""

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")


@pytest.fixture
def project(tmp_path):
    for name in ("Makefile", "pyproject.toml", "requirements.txt", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


def python(project, minor, has_pip=True):
    script = project / f"python3.{minor}"
    script.write_text(PYTHON.format(executable=sys.executable, minor=minor, has_pip=has_pip))
    script.chmod(0o755)
    return script


def install(project, python):
    command = ["make", ".venv/.app", f"PYTHON={python}"]
    return subprocess.run(command, cwd=project, capture_output=True, text=True)


@pytest.mark.parametrize(("minor", "fits"), [(10, False), (11, True), (14, True), (15, False)])
def test_only_a_python_of_the_stated_range_gets_a_venv(project, minor, fits):
    stated = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert stated["requires-python"] == ">=3.11,<3.15"
    ended = install(project, python(project, minor))
    assert (ended.returncode == 0, (project / ".venv").exists()) == (fits, fits)
    assert fits or f"Python 3.{minor}.0" in ended.stderr


@pytest.mark.parametrize(("minor", "is_kept"), [(9, False), (12, True)])
def test_an_earlier_venv_is_replaced_only_if_its_python_does_not_fit(project, minor, is_kept):
    subprocess.run([python(project, minor), "-m", "venv"], cwd=project, check=True)
    (project / ".venv/earlier").touch()
    assert install(project, python(project, 11)).returncode == 0
    assert (project / ".venv/earlier").exists() == is_kept


def test_a_venv_that_fails_halfway_is_removed(project):
    assert install(project, python(project, 11, has_pip=False)).returncode != 0
    assert not (project / ".venv").exists()
