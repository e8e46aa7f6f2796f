"""What the lesson's page costs the server."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from headless import run_page

from critperiod.lesson.deck import PARTS, WITH_MODELS


@pytest.mark.parametrize(
    ("part", "sent"), [("tail", ["tail"]), ("collapse", []), ("playground", []), ("../<b>", [])]
)
def test_the_page_brings_one_slide_at_most(part, sent):
    (deck,) = run_page("lesson", part=part).get("bidi_component")
    assert list(json.loads(deck.proto.json)["initial"]["slides"]) == sent


def test_no_first_screen_needs_torch():
    code = f"""if True:
        import headless, sys
        from critperiod.lesson.deck import initial_data
        headless.run_page('lesson')
        initial_data(*{PARTS.keys() - WITH_MODELS})
        sys.exit('torch' in sys.modules)"""
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[1], check=True)
