"""The rule for a finding's sentence: short, plain, and true to its figure."""

import re

import numpy as np

from critperiod.findings.finding import plain

DIGITS = r"\d+(?:[.,]\d+)*"
# A number that stands as a word, with its sign and its percent sign. "run2" is a name.
QUANTITY = re.compile(rf"(?<![\w.,=-])([−+-]?{DIGITS}(?:e[−-]?\d+)?)(%?)(?!\w)")
ITALIC_NAME = re.compile(r"(?<![*\\])\*(?!\*)(?:\\.|[^*\\])+\*(?!\*)")


def check_sentence(sentence):
    """Asserts at most 25 words, at most two numbers, and no brackets."""
    text = plain(sentence)
    assert len(text.split()) <= 25, f"{len(text.split())} words: {text}"
    assert len(re.findall(DIGITS, text)) <= 2, f"over two numbers: {text}"
    assert not re.search(r"[()\[\]{}]", text), f"brackets: {text}"


def check_headline(finding, counts=()):
    """Asserts that, and that the finding's figures draw each number of its sentence.

    A number is drawn if one in a figure's table rounds to it. A tally, such as "3 of 12 cells",
    is in no table: count it from the figure, and pass it among `counts`.
    """
    check_sentence(finding.sentence)
    quoted = QUANTITY.findall(plain(ITALIC_NAME.sub("", finding.sentence)))
    if not quoted:
        return
    tables = [figure.numbers.select_dtypes("number") for figure in finding.figures()]
    drawn = np.concatenate([list(counts), *(table.to_numpy(float).ravel() for table in tables)])
    for number, percent in quoted:
        values = drawn * 100 if percent else drawn
        assert _rounds_to(values, number), f"no figure draws {number}{percent}: {finding.sentence}"


def _rounds_to(values, number):
    number = number.replace("−", "-").replace(",", "")
    digits, _, exponent = number.partition("e")
    last_place = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
    return (abs(values - float(number)) <= last_place * 0.500001).any()
