"""Scores meet their own pairs, and stay with them."""

from itertools import combinations

import pytest

from critperiod.errors import CritperiodError
from critperiod.foils.layouts import FoilChoices
from critperiod.foils.pairs.marks import Marks, Review
from critperiod.foils.pairs.reading import read_pairs
from critperiod.foils.scores.joins import PairListing, join_scores
from critperiod.foils.scores.reading import read_scores

PAIRS = "no,name,caption,foil\n2,\u00e4,a,x\n0,q,b,x\n3,r,c,x\n1,s,d,x".encode()


def review_of(rejected="", **choices):
    review = Review(read_pairs(PAIRS, "f", FoilChoices(**choices)), Marks())
    review.reject(i for i, pair in enumerate(review.file.pairs) if pair.caption in rejected)
    return review


def joined(ids, captions, now, then=None):
    """The captions that get scores. Each must get the score that was written for it."""
    rows = [f"{ord(caption)},0" for caption in captions]
    rows = [f"{key},{row}" for key, row in zip(ids, rows, strict=True)] if ids else rows
    text = "\n".join(["id,c0_i0,c1_i0" if ids else "c0_i0,c1_i0", *rows])
    found = join_scores(read_scores(text.encode(), "s")[0], now, then and PairListing.of(then))
    met = "".join(now.file.pairs[index].caption for index in found.indices)
    assert "".join(chr(int(score)) for score in found.scored.scores[:, 0, 0]) == met
    return "".join(sorted(met))


@pytest.mark.parametrize(
    ("ids", "captions", "id_column"),
    [
        ("3210", "dcba", ""),
        ("023", "acd", ""),
        ("012", "acd", ""),
        ("0123", "abcd", ""),
        ("123", "acd", ""),
        ("1234", "abcd", ""),
        ("", "acd", ""),
        ("", "abcd", "no"),
        ("0123", "bdac", "no"),
        (["s", "a\u0308", "r"], "dac", "name"),
    ],
)
def test_no_later_mark_moves_a_score(ids, captions, id_column):
    then = review_of("b", id=id_column)
    for rejected in (each for count in range(3) for each in combinations("abcd", count)):
        expected = "".join(sorted(set(captions) - set(rejected)))
        assert joined(ids, captions, review_of(rejected, id=id_column), then) == expected


@pytest.mark.parametrize(("ids", "captions"), [("012", "acd"), ("023", "acd"), ("", "acd")])
def test_scores_stay_when_the_pairs_are_read_otherwise(ids, captions):
    then = review_of("b")
    assert joined(ids, captions, review_of(id="name"), then) == "acd"
    assert joined(ids, captions, review_of(where="no!=2"), then) == "cd"


def test_counted_scores_do_not_pass_to_other_texts():
    with pytest.raises(CritperiodError, match="other rows or columns"):
        joined("012", "acd", review_of(foil="name"), review_of("b"))


def test_an_id_column_can_be_chosen_later_but_moves_no_score():
    assert joined("sq", "db", review_of(id="name"), review_of()) == "bd"
    assert joined("0123", "bdac", review_of(), review_of(id="no")) == "abcd"
    with pytest.raises(CritperiodError, match="would move"):
        joined("012", "acd", review_of("b", id="no"), review_of("b"))
    with pytest.raises(CritperiodError, match="id 'z'"):
        joined("sz", "db", review_of(id="name"))


@pytest.mark.parametrize("ids", ["012", ""])
def test_counted_scores_of_another_export_are_not_guessed_at(ids):
    with pytest.raises(CritperiodError, match=r"3 rows.* 2 of 4"):
        joined(ids, "acd", review_of("d"), review_of("bd"))


def test_row_numbers_may_stop_early_where_nothing_was_rejected():
    assert joined("01", "ab", review_of("cd"), review_of()) == "ab"
    assert joined("01", "ab", review_of("ad"), review_of()) == "b"
