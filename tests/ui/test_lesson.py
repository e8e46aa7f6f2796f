"""What the lesson's page costs the server."""

import json

import pytest
from headless import run_page


@pytest.mark.parametrize(
    ("part", "sent"), [("collapse", "collapse"), ("playground", "puzzle"), ("../<b>", "puzzle")]
)
def test_the_page_brings_one_slide(part, sent):
    (deck,) = run_page("lesson", part=part).get("bidi_component")
    assert list(json.loads(deck.proto.json)["opening"]["slides"]) == [sent]
