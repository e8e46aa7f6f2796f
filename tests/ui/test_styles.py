"""The style sheets and scripts select only containers that exist."""

import re

from critperiod.store.catalog import APP_FOLDER

SOURCES = [file for folder in ("critperiod", "pages") for file in (APP_FOLDER / folder).rglob("*")]


def text_of(*suffixes):
    return "\n".join(file.read_text("utf-8") for file in SOURCES if file.suffix in suffixes)


def test_every_key_that_is_selected_is_given_to_something():
    selected = set(re.findall(r"st-key-(\w+)", text_of(".css", ".js")))
    python = text_of(".py")
    assert len(selected) > 5
    # A key is the start of a text, or the name of a field of `Layouts`.
    missing = {key for key in selected if not re.search(f'"{key}| {key.rstrip("_")}: ', python)}
    assert missing == set()
