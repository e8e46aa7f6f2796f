"""The teacher's script, as its page has it."""

import re
from pathlib import Path
from typing import NamedTuple

PAGE = (Path(__file__).parents[1] / "docs" / "teaching.md").read_text("utf-8")


class Row(NamedTuple):
    seconds: int
    number: str
    title: str
    query: str
    before: str
    after: str


_ROW = r"^\| (\d+):(\d+) \| (\d+)\. \[(.*?)\]\(.*?(\?.*?)\) \| (.*?) \| (.*?) \|$"
ROWS = [Row(60 * int(m) + int(s), *rest) for m, s, *rest in re.findall(_ROW, PAGE, re.MULTILINE)]


def controls(text):
    """The script names them in bold."""
    return re.findall(r"\*\*(\w.*?)\*\*", text)
