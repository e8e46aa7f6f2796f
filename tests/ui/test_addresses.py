"""The addresses that the manual shows are public, and every key in them takes effect."""

import re
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from headless import live_parts, run_page

from critperiod.ui.shared import url

ROOT = Path(__file__).parents[2]
MANUAL = " ".join(f.read_text("utf-8") for f in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
SHOWN = re.findall(r"(?:`|localhost:8501)/(\w*)\?([^`)\s]+)", MANUAL)
# One for each way to address a page. The lesson and the contact sheet read theirs in the browser,
# where they are tested.
WAYS = {
    (page, tuple(key for key, _ in parse_qsl(query)), "view=" in query and query): (page, query)
    for page, query in SHOWN
    if page not in ("", "foils")
}


def opened(page, query):
    app = run_page(page, **dict(parse_qsl(query)))
    assert [each.value for each in (*app.error, *app.warning)] == []
    texts = [each.value for each in (*app.markdown, *app.caption)] + [*live_parts(app).values()]
    return " ".join(texts).replace("\\", "")


def test_the_manual_shows_addresses():
    assert len(WAYS) > 10


@pytest.mark.parametrize(("page", "query"), WAYS.values())
def test_a_page_reads_and_honors_every_key_that_the_manual_shows(page, query, monkeypatch):
    asked, read = set(), url.read
    monkeypatch.setattr(url, "read", lambda key, *rest: asked.add(key) or read(key, *rest))
    opened(page, query)
    assert {key for key, _ in parse_qsl(query)} <= asked


@pytest.mark.parametrize(
    ("page", "query", "expected"),
    [
        (
            "interventions",
            "study=deprivation&arm=early&seed=1&step=800&split=seen&foil=role&group=9&cell=Bb"
            "&donor_arm=therapy&donor_seed=0&donor_step=600&edits=1:donor:0.5&word=3&head=2",
            [
                "Study “deprivation”, twin Early, seed 1, step 800, seen puzzles with role foils",
                "Donor: therapy, seed 0, step 600. Puzzle 9.",
                "Edits: layer 1 patched from the donor at 50%.",
                "“cyan” in “red triangle above cyan circle”",
                "head 2",
            ],
        ),
        (
            "interventions",
            "study=confounded&arm=catt&view=effects&group=0&map_source=zero&map_stream=cross-sample",
            ["Source: zero. Puzzle 0. Study “confounded”"],
        ),
        (
            "interventions",
            "composed=cyan cross 9,red square 1,cyan cross below red square,"
            "red cross below cyan square&edits=0:zero:1",
            [
                "A composed puzzle. Edits: layer 0 switched off.",
                "in “red square above cyan cross” looks",
            ],
        ),
        ("catt", "view=scene&catt_arm=catt-random&group=5", ["CATT random:", "Puzzle 5. Study"]),
        ("mechanism", "test=1", ["Study “paper”, seeds 6-19, step 600"]),
        ("scenes", "seed=2&batch=1&examples=3", ["seed 2, stream “control”, batch 1."]),
    ],
)
def test_the_keys_of_a_view_show_in_its_captions(page, query, expected):
    text = opened(page, query)
    assert [words for words in expected if words not in text] == []
