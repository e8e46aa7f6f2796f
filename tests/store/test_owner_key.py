"""The owner's key on disk."""

import pytest

from critperiod.store import owner_key as keys
from critperiod.store.owner_key import KEY_FILE, is_owner_key, owner_key, public_name


def after_a_restart():
    keys._key_in.cache_clear()
    return owner_key()


def test_the_key_outlasts_a_restart_in_a_file_that_only_its_owner_reads(home):
    key = owner_key()
    assert after_a_restart() == key == (home / KEY_FILE).read_text().strip()
    assert [(file.name, file.stat().st_mode & 0o777) for file in home.iterdir()] == [("key", 0o600)]
    assert key[:8] not in public_name(key)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file: file.unlink(),
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(b"\xff1234"),
        lambda file: file.chmod(0o644),
    ],
)
def test_a_key_that_is_gone_damaged_or_readable_by_others_is_replaced(home, spoil):
    old = owner_key()
    spoil(home / KEY_FILE)
    new = after_a_restart()
    assert (len(new), is_owner_key(old), after_a_restart()) == (48, False, new)


def test_without_a_folder_to_write_to_the_key_lasts_for_the_process(home):
    home.write_text("a file is in the way")
    assert is_owner_key(owner_key())


def test_nothing_but_the_whole_key_is_the_key():
    key = owner_key()
    others = ["", None, [key], key[:-1], f"{key}0", "ключ", "\ud800"]
    assert (is_owner_key(key), any(map(is_owner_key, others))) == (True, False)
