"""The shipped file is what the source builds. If it is out of date, run `make lesson`."""

import base64
import re
import zlib

import pytest

from critperiod.lesson import deck, ready_made

DECIMAL = r"\d+\.\d+(?:e-\d+)?"
WEIGHTS = r'"weights":"(.*?)"'
# Another processor can round a model's score the other way, in the last digit that is shown.
LAST_DIGIT = 0.0101


def test_the_file_is_up_to_date():
    pages = deck.build(), ready_made.html()
    # Another build of zlib can pack the same weights otherwise.
    built, shipped = (zlib.decompress(base64.b64decode(re.search(WEIGHTS, p)[1])) for p in pages)
    same_weights = built == shipped
    assert same_weights, "run `make lesson`"
    pages = [re.sub(WEIGHTS, "", page) for page in pages]
    built, shipped = (re.split(DECIMAL, page) for page in pages)
    differing = [pair for pair in zip(built, shipped, strict=False) if pair[0] != pair[1]]
    assert (len(built), len(differing)) == (len(shipped), 0), "run `make lesson`"
    built, shipped = ([*map(float, re.findall(DECIMAL, page))] for page in pages)
    assert built == pytest.approx(shipped, abs=LAST_DIGIT), "run `make lesson`"


def test_the_command_writes_that_small_file_and_replaces_no_other(cli, tmp_path):
    out = tmp_path / "lesson.html"
    assert [cli("lesson", "--out", out)[0] for _ in range(2)] == [0, 0]
    assert out.read_bytes() == ready_made.FILE.read_bytes()
    assert out.stat().st_size < 3_000_000
    out.write_text("mine")
    assert "--force" in cli("lesson", "--out", out)[2]
    assert out.read_text() == "mine"
