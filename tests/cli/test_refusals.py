"""What the system refuses: closed files and folders, full disks, and other encodings."""

import json
import os
import resource
import subprocess
import sys

import pytest
from workloads import small_spec

from critperiod.spec.files import dump_spec
from critperiod.training.runner import run

# Root would open any file, so the command goes without that right.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)


def command(line, *, stdout=subprocess.PIPE, preexec_fn=None, **variables):
    return subprocess.run(
        [*AS_A_USER, sys.executable, "-m", "critperiod", *line.split()],
        env=os.environ | variables,
        stdout=stdout,
        stderr=subprocess.PIPE,
        preexec_fn=preexec_fn,
        encoding="utf-8",
    )


def assert_one_message(ended, cause):
    assert (ended.returncode, ended.stderr.strip().count("\n")) == (1, 0), ended.stderr
    assert cause in ended.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run closed.toml", "cannot read closed.toml"),
        ("run closed/mine.toml", "cannot read closed/mine.toml"),
        ("run classroom --device cpu --out closed/new", "cannot write to closed/new"),
        ("share paper --out closed/paper.zip", "cannot write closed/paper.zip"),
        ("prune paper --out closed/new", "cannot write to closed/new"),
        ("export-groups paper --count 2 --out closed/new", "cannot write to closed/new"),
        ("export closed/study", "cannot read closed/study"),
    ],
)
def test_a_closed_file_or_folder_is_named(tmp_path, monkeypatch, line, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "closed.toml").touch(mode=0)
    (tmp_path / "closed").mkdir(mode=0)
    assert_one_message(command(line), f"{cause}: Permission denied")


def test_a_state_that_cannot_be_opened_is_not_trained_again_from_the_start(tmp_path):
    def interrupt(done, _):
        if done:
            raise KeyboardInterrupt

    folder, file = tmp_path / "study", tmp_path / "tiny.toml"
    file.write_text(dump_spec(small_spec()))
    with pytest.raises(KeyboardInterrupt):
        run(file, folder, device="cpu", workers=1, on_progress=interrupt)
    (state,) = (folder / "progress").iterdir()
    saved = state.read_bytes()
    state.chmod(0)
    assert_one_message(command(f"run {folder} --device cpu"), f"{state}: Permission denied")
    state.chmod(0o600)
    assert state.read_bytes() == saved


@pytest.mark.parametrize("line", ["export paper", "studies --json"])  # over a buffer, and under
def test_a_full_disk_behind_the_output_gets_one_message(line):
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        ended = command(line, stdout=full, PYTHONUNBUFFERED="")
    assert_one_message(ended, "output: No space left")


def test_unbuffered_output_that_is_cut_short_is_a_failure(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    with (tmp_path / "cut.csv").open("wb") as file:
        ended = command("export paper", stdout=file, preexec_fn=limit, PYTHONUNBUFFERED="1")
    assert_one_message(ended, "output: File too large")


@pytest.mark.parametrize(
    ("line", "encoding", "sign"),
    [("report paper", "cp1252", "−"), ("intervene paper", "cp1252", "→"), ("--help", "ascii", "×")],
)
def test_output_is_utf8_whatever_the_code_page(line, encoding, sign):
    ended = command(line, PYTHONIOENCODING=encoding)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert sign in ended.stdout


def test_json_reads_alike_in_every_code_page(cli):
    run(small_spec(block=2, tail=2, title="早 → 晚"), device="cpu", workers=1)
    printed = cli("studies", "--json")[1]
    assert printed.isascii()
    assert json.loads(printed)["studies"][-1]["title"] == "早 → 晚"
