"""Two writers of one output: each reports success only for its own content."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from critperiod.errors import CritperiodError
from critperiod.store.files import write_atomically
from critperiod.store.outputs import write_files, write_folder

KILLED = """
import os, pathlib, sys
from critperiod.store.files import write_atomically
os.fsync = lambda _: os._exit(9)
write_atomically(pathlib.Path(sys.argv[1]), b"lost")
"""


@pytest.fixture
def meanwhile(monkeypatch):
    """Lets another writer do all its work once the first has written its bytes."""

    def meanwhile(other):
        def fsync(_):
            monkeypatch.setattr(os, "fsync", lambda _: None)
            other()

        monkeypatch.setattr(os, "fsync", fsync)

    return meanwhile


@pytest.fixture(params=["with links", "without links"])
def place(request, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    if request.param == "without links":
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    return tmp_path


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_of_two_that_may_replace_the_later_one_stays_whole(tmp_path, meanwhile):
    meanwhile(lambda: write_atomically(tmp_path / "out", b"the other's"))
    write_atomically(tmp_path / "out", b"mine")
    assert contents(tmp_path) == {"out": b"mine"}


def test_a_file_that_appears_meanwhile_is_not_replaced(place, meanwhile):
    meanwhile(lambda: write_files([(place / "out", b"the other's")]))
    with pytest.raises(CritperiodError, match="with other content"):
        write_files([(place / "out", b"mine")])
    assert contents(place) == {"out": b"the other's"}


def test_the_same_content_from_both_is_no_fault(place, meanwhile):
    meanwhile(lambda: write_files([(place / "out", b"same")]))
    write_files([(place / "out", b"same")])
    assert contents(place) == {"out": b"same"}


def test_a_folder_that_appears_meanwhile_is_not_mixed_into(place, meanwhile):
    meanwhile(lambda: write_folder(place / "out", [(Path("b"), b"the other's")]))
    with pytest.raises(CritperiodError, match="with other content"):
        write_folder(place / "out", [(Path("a"), b"mine"), (Path("b"), b"mine")])
    assert contents(place) == {"b": b"the other's"}


def test_writers_of_different_folders_in_one_place_never_disturb_each_other(tmp_path):
    def write(name):
        write_folder(tmp_path / name, [(Path(name), name.encode())])

    names = [f"out-{number}" for number in range(40)]
    with ThreadPoolExecutor(4) as writers:
        list(writers.map(write, names))
    assert {name: contents(tmp_path / name) for name in names} == {
        n: {n: n.encode()} for n in names
    }


def test_what_a_killed_writer_leaves_is_cleared_by_the_next(tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "out"]).returncode == 9
    assert list(contents(tmp_path).values()) == [b"lost"]
    write_atomically(tmp_path / "out", b"mine")
    assert contents(tmp_path) == {"out": b"mine"}
