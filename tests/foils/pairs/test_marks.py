from pathlib import Path

import pytest

from critperiod import CritperiodError
from critperiod.foils.layouts import FoilChoices
from critperiod.foils.pairs.marks import Marks, Review
from critperiod.foils.pairs.marks_file import load_marks, saved_marks
from critperiod.foils.pairs.reading import read_pairs

HEADER = "name,clip,image,caption,foil"
ROWS = [
    "p,x,1.jpg,a dog,a cat",
    "q,x,2.jpg,a dog,a cat",
    "r,y,2.jpg,a dog,a cat",
    "s,y,3.jpg,a cow,a hen",
    "t,y,4.jpg,a cup,a mat",
]


def review_of(rows, marks=None, header=HEADER, **choices):
    data = "\n".join([header, *rows]).encode()
    return Review(read_pairs(data, "f.csv", FoilChoices(**choices)), marks or Marks())


def marks_on(*indices, **choices):
    review = review_of(ROWS, **choices)
    review.reject(indices)
    return review.marks


def names(review):
    rows = (review.file.rows[index] for index in sorted(review.rejected))
    return "".join(review.file.table.labels("name")[row] for row in rows)


@pytest.mark.parametrize("choices", [{"id": "name"}, {"image": "clip"}, {"where": "clip=y"}])
def test_marks_stay_on_their_rows_however_the_file_is_read(choices):
    assert names(review_of(ROWS, marks_on(2, 3), **choices)) == "rs"


def test_a_mark_does_not_pass_to_a_twin_when_its_own_row_is_filtered_out():
    review = review_of(ROWS, marks_on(1, where="clip=x"), where="clip=y")
    assert (names(review), review.unplaced) == ("", 0)


def test_marks_follow_their_pairs_into_an_edited_file():
    marks = marks_on(2, 3, 4)
    corrected = [row.replace("a cup", "a mug") for row in reversed(ROWS)]
    assert names(review_of(corrected, marks)) == "sr"
    assert names(review_of([f"{row},ok" for row in ROWS], marks, f"{HEADER},note")) == "rst"
    assert names(review_of(["u,y,9.jpg,a cow,a hen"], marks)) == ""  # another image
    review = review_of(corrected, marks)
    review.keep(range(5))
    assert names(review_of(ROWS, marks)) == "t"
    marks.undo()
    assert names(review_of(ROWS, marks)) == "rst"


def test_marks_are_not_silently_lost_when_the_images_move():
    marks = marks_on(3, 4)
    moved = review_of([row.replace(",y,", ",y,val/") for row in ROWS], marks)
    assert (names(moved), moved.unplaced) == ("", 2)
    load_marks(moved, saved_marks(review_of(ROWS, marks)).encode(), "m")
    assert (names(moved), moved.unplaced) == ("st", 0)


@pytest.mark.parametrize("rejected", [0, 1])
def test_the_duplicate_that_was_kept_stays_kept_without_the_other(rejected):
    review = review_of([ROWS[0], ROWS[0]])
    review.reject([rejected])
    assert review.rejected == {rejected}
    alone = review_of(ROWS[:1], review.marks)
    assert (alone.rejected, alone.unplaced) == (set(), 1)


@pytest.mark.parametrize("bear", ["B\u00e4r", "Ba\u0308r"])
def test_a_mark_as_disks_and_browsers_hold_it_finds_its_pair(bear):
    held = Marks({"acRXrnm3Zxp.0cdmlp.tnq5tgbN.1.1"})
    assert names(review_of([*ROWS, f"u,y,9.jpg,ein {bear},a hen"], held)) == "u"


def test_saved_marks_land_only_on_the_same_pairs():
    saved = saved_marks(review_of(ROWS, marks_on(2, 3, 4))).encode()
    later = review_of([*ROWS[:4], "t,y,4.jpg,a mug,a mat"], id="name")
    assert (load_marks(later, saved, "m"), names(later)) == (1, "rs")
    with pytest.raises(CritperiodError, match="holds no marks"):
        load_marks(later, b"caption,foil\na,b", "m")
    with pytest.raises(CritperiodError, match=r"line 3.* 'drop'"):
        load_marks(later, b"caption,foil,mark\na dog,a cat,Reject\nc,d,drop", "m")
    assert names(later) == "rs"


def test_marks_that_the_last_release_saved_open_whole():
    folder = Path(__file__).with_name("reviewed")  # its marks name no image and no copy
    review = Review(read_pairs((folder / "pairs.json").read_bytes(), "pairs.json"), Marks())
    assert load_marks(review, (folder / "marks.json").read_bytes(), "marks.json") == 0
    ids = [review.file.pairs[index].id for index in sorted(review.rejected)]
    assert ids == ["c", "Total", "e", "f_1", "007"]
