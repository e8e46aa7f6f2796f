"""What every finding has, and the words and tables that all of them are written with."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from critperiod.charts.names import arm_label, short_labels

if TYPE_CHECKING:
    from critperiod.charts.style import Chart, Layouts

_HEADLINE_WORDS = 25
_HEADLINE_NUMBERS = 2


class Figure(NamedTuple):
    """A chart with the numbers that it draws, the stem of its file name, and its caption."""

    chart: "Chart | Layouts"
    numbers: pd.DataFrame
    name: str
    caption: str


class Finding:
    """The answer to one question, as Markdown. Its words are quick, and the rest is made on demand.

    The sentence is the headline: one claim in everyday words, with any condition that changes it.
    It has at most 25 words and two numbers, no brackets, and only numbers that the figures draw.
    The notes are few and as plain, and say whatever would mislead if it were left out. The metric,
    moment and seeds are in the figures' captions, and the intervals are in the details.
    """

    title: str
    sentence: str
    notes: Sequence[str] = ()

    def figures(self) -> Iterable[Figure]:
        """Returns the figures that stand beside the sentence."""
        return ()

    def details(self) -> Iterable[str]:
        """Returns paragraphs and tables, which have the intervals."""
        return ()

    def detail_figures(self) -> Iterable[Figure]:
        """Returns the figures that belong with the details."""
        return ()

    def numbers(self) -> dict[str, Any]:
        """Returns its part of `critperiod report --json`."""
        return {}

    def __str__(self) -> str:
        return " ".join((self.sentence, *self.notes))


def headline(*wordings: str) -> str:
    """Returns the first wording that is short and plain enough for a finding's sentence.

    A user's names can be long, or hold digits and brackets. So the last wording, which is
    returned if no other fits, should quote no name.
    """
    return next(filter(_fits_headline, wordings), wordings[-1])


def headline_about(arms: Sequence[str], *wordings: str) -> str:
    """Returns the first fitting wording about one or two arms, which it names with `named`.

    Long names are shortened as in figures. If none fits even so, the last wording calls the arms
    the first and the second twin.
    """
    nameless = wordings[-1]
    for arm, place in zip(arms, ("first", "second"), strict=False):
        nameless = nameless.replace(named(arm), f"the {place} twin")
    nameless = re.sub(r"(^|\.\** )the ", r"\1The ", nameless)
    return headline(*(with_short_names(wording, arms) for wording in wordings), nameless)


def with_short_names(markdown: str, arms: Iterable[str]) -> str:
    """Shortens the long names of arms in a text, as figures do."""
    for arm, label in short_labels(arms).items():
        markdown = markdown.replace(named(arm), named(label))
    return markdown


def _fits_headline(wording: str) -> bool:
    text = plain(wording)
    return (
        len(text.split()) <= _HEADLINE_WORDS
        and len(re.findall(r"\d+(?:[.,]\d+)*", text)) <= _HEADLINE_NUMBERS
        and not re.search(r"[()\[\]{}]", text)
    )


def named(arm: str) -> str:
    """Returns an arm's label in italics, as arms have names like Never and None."""
    return f"*{escape_markup(arm_label(arm))}*"


def moment(readings: Mapping[str, int], step: int) -> str:
    """Names a step for a sentence: "after the tail" at a reading, and else "at step 700"."""
    reading = next((name for name, at in readings.items() if at == step), None)
    if reading is None:
        return f"at step {step}"
    return "after training" if reading == "training" else f"after the {reading}"


def capitalized(clause: str) -> str:
    """Begins a clause with a capital, and leaves the capitals of names in it."""
    return clause[:1].upper() + clause[1:]


def plain(markdown: str) -> str:
    """Removes the emphasis and the escapes from Markdown, for JSON and messages."""
    return re.sub(r"\\(.)|\*", r"\1", markdown)


def escape_markup(text: str) -> str:
    """Escapes what would start markup, and no more, since a report is also read unrendered.

    On a page, a colon starts a color or an emoji.
    """
    marks = r"[\\`*_\[\]<>|#$~&]" + ("|:" if re.search(r":[\w+-]", text) else "")
    return re.sub(marks, r"\\\g<0>", " ".join(text.split()))


def bullets(lines: Iterable[str]) -> str:
    """Returns a Markdown list."""
    return "\n".join(f"- {line}" for line in lines)


def table(rows: pd.DataFrame) -> str:
    """Returns a Markdown table, with missing values left blank."""
    lines = [list(rows.columns), ["---"] * rows.shape[1], *rows.fillna("").to_numpy().tolist()]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def cross_table(rows: pd.DataFrame, cells: Iterable[str], index: list[str], across: str) -> str:
    """Returns a Markdown table with a row for each `index` and a column for each `across`.

    `cells` has a text for each of `rows`.
    """
    texts = rows.assign(cell=list(cells))
    wide = texts.pivot_table("cell", index, across, aggfunc="first", sort=False)
    return table(wide.reset_index())
