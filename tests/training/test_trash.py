"""Emptying the trash, when it is killed and when the disk is full."""

import errno
import os
import subprocess
import sys

import pytest

from critperiod.training.removal import delete_study, free_name, restore_study
from critperiod.training.trash import empty_trash, in_trash, size_of

# It dies, with no chance to clean up, once it has deleted one file.
KILLED = """
import os
from critperiod.cli.main import main
unlink = os.unlink
os.unlink = lambda *file, **where: (unlink(*file, **where), os._exit(9))
main()
"""


def stored(home, name):
    (folder := home / "studies" / name).mkdir(parents=True)
    for file in ("study.json", "a", "b"):
        (folder / file).write_bytes(bytes(10**6))
    return name


@pytest.fixture
def place(home):
    return delete_study(stored(home, "old"))


def test_a_study_whose_name_now_ships_is_restored_where_it_is_seen(place, home):
    assert restore_study(place.rename(place.with_name("relations"))) == "my-relations"
    assert (home / "studies" / "my-relations" / "a").exists()


def test_a_killed_emptying_is_reported_and_finished_by_the_next(place, cli, home):
    assert size_of([place]) == 3 * 10**6
    assert subprocess.run([sys.executable, "-c", KILLED, "trash", "--empty"]).returncode == 9
    assert "has left 2 MB" in cli("trash")[1]
    assert "not in the trash" in cli("restore", "old")[2]
    assert cli("trash", "--empty")[1] == "The trash is empty.\n"
    assert list((home / "studies").iterdir()) == []


@pytest.mark.parametrize("files", [[".lock", "new/a"], ["new/a"]])
def test_what_a_killed_process_has_staged_counts_as_trash(cli, home, files):
    (staged := home / "studies/.critperiod-unfinished-x").joinpath("new").mkdir(parents=True)
    for file in files:
        (staged / file).touch()
    assert "has left" in cli("trash")[1]
    assert (cli("trash", "--empty")[1], staged.exists()) == ("The trash is empty.\n", False)


@pytest.mark.parametrize("refused", [["mkdir"], ["mkdir", "rename"]])
def test_it_can_be_emptied_on_a_full_disk(place, home, monkeypatch, refused):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    for call in refused:
        monkeypatch.setattr(os, call, full)
    empty_trash()
    assert list((home / "studies").iterdir()) == []


def test_only_the_given_places_are_emptied(place, home):
    later, kept = delete_study(stored(home, "later")), stored(home, "kept")
    empty_trash([place, home / "studies" / kept])
    assert (in_trash(), size_of([later, home / "studies" / kept])) == ([later], 6 * 10**6)


def test_a_taken_name_gets_the_first_free_number(home):
    for name in ("mine", "mine-2", "x" * 48):
        stored(home, name)
    assert [*map(free_name, ["new", "mine", "x" * 48])] == ["new", "mine-3", "x" * 44 + "-2"]
