"""Every finding leads with one short claim, whose numbers are its figure's."""

import pandas as pd
import pytest
from headlines import check_headline

from critperiod.findings.finding import Figure, Finding, headline


class Said(Finding):
    def __init__(self, sentence):
        self.sentence = sentence

    def figures(self):
        yield Figure(None, pd.DataFrame({"step": [1200, 50], "mean": [0.944, -0.131]}), "", "")


@pytest.mark.parametrize(
    "sentence",
    [
        "**Recency.** *Late* passes 94% by step 1,200.",
        "*Onset 300* has a margin of −0.13.",
        "word " * 25,
    ],
)
def test_a_plain_sentence_is_a_headline(sentence):
    check_headline(Said(sentence))
    assert headline(sentence, "Shorter.") == sentence


@pytest.mark.parametrize("sentence", ["word " * 26, "94% (seeds)", "94% at 50 and 1,200."])
def test_a_long_sentence_gives_way_to_the_next_wording(sentence):
    with pytest.raises(AssertionError):
        check_headline(Said(sentence))
    assert headline(sentence, "Shorter.") == "Shorter."


@pytest.mark.parametrize("sentence", ["It passes 95%.", "**It passes 50%.**", "It has 0.13."])
def test_a_number_that_no_figure_draws_is_caught(sentence):
    with pytest.raises(AssertionError, match="no figure draws"):
        check_headline(Said(sentence))
