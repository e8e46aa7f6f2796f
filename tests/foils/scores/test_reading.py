import json

import pytest

from critperiod.errors import CritperiodError
from critperiod.foils.layouts import FoilChoices
from critperiod.foils.scores.reading import read_scores
from critperiod.tables.selection import describe_columns

HEADER = "id,c0_i0,c0_i1,c1_i0,c1_i1\n"
TABLES = {"7": [[1.5, -3], [2, 4]], "x_1": [[5, 7], [6, 0.008]]}  # by image, then caption
LONG = [
    *(("x_1_c1_i1", 0.008), ("7_c1_i0", -3), ("7_c0_i0", 1.5), ("x_1_c0_i1", 6)),
    *(("7_C1_I1", 4), ("x_1_c0_i0", 5), ("7_c0_i1", 2), ("x_1_c1_i0", 7)),
]
SCORE_FILES = {
    "wide": HEADER + "7,1.5,2,-3,4\nx_1,5,6,7,8e-3\n",
    "spreadsheet": "\ufeffScores\n\nC1_I1;ID;C0_I0;C0_I1;C1_I0\n"
    "4;7,0;1,5;2;−3\n;;;;\n0,008;x_1;5;6;7",
    "appended": HEADER + "7,1.5,2,-3,4\n" + HEADER + "x_1,5,6,7,.008\n",
    "total": HEADER + "7,1.5,2,-3,4\nx_1,5,6,7,.008\nGrand Total,9,9,9,9",
    "mean in German": HEADER + "7,1.5,2,-3,4\nx_1,5,6,7,.008\nMittel,3.25,4,2,2.004",
    "pandas": HEADER[2:] + "7,1.5,2,-3,4\nx_1,5,6,7,.008",
    "long": "label,score\n" + "".join(f"{label},{score}\n" for label, score in LONG),
    "lines": "\n".join(json.dumps({"label": label, "score": score}) for label, score in LONG),
}


@pytest.mark.parametrize("form", SCORE_FILES)
def test_every_form_gives_the_same_scores(form):
    scored, _ = read_scores(SCORE_FILES[form].encode(), form)
    assert dict(zip(scored.ids, scored.scores.tolist(), strict=True)) == TABLES


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        ("label,score\n7_f,2\n7_c,1200.5", {}),
        ("id,type,score\n7,Caption,1200.5\n7,foil,2", {}),
        ('id,caption_score,foil_score\n7,"1,200.5",2', {}),
        ("id,neg_score,Positive Logit\n7,2,1200.5", {}),
        ("id;c1_i0;c0_i0\n7;2;1.200,5", {}),
        ("n;yes;no\n7;1 200,5;2", {"id": "n", "caption": ("1",), "foil": ("no",)}),
    ],
)
def test_scores_for_one_image(text, choices):
    scored, _ = read_scores(text.encode(), "f", FoilChoices(**choices))
    assert (scored.ids, scored.scores.tolist()) == (["7"], [[[1200.5, 2]]])


def test_the_columns_are_named_as_the_manual_names_them():
    _, columns = read_scores(b"pos_score,neg_score\n2,1", "f")
    assert "'pos_score' as c0_i0" in describe_columns(columns.summary())[0]


def test_between_semicolons_a_comma_marks_decimals():
    data = HEADER.replace(",", ";") + "0;27,125;21,500;22,250;30,000"
    assert read_scores(data.encode(), "f")[0].scores.tolist() == [[[27.125, 22.25], [21.5, 30]]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "7,1,2,,4", "line 2.* '7'.* missing c1_i0"),
        (HEADER + "7,1,2,3", "'7'.* missing c1_i1"),
        (HEADER + "0,1,2,3,4\n1,,,,\n2,,,,", "line 3.* missing.* 2 of 3"),
        (HEADER + "7,1,NaN,3,4", "line 2: c0_i1 is 'NaN'"),
        (HEADER + "7,1,1e999,3,4", "not a finite number"),
        (HEADER + "7,1,2,3,4\n7.0,1,2,3,4", "'7'.* repeated.* line 2.* line 3"),
        (HEADER + ",1,2,3,4", "line 2.* no id"),
        (HEADER.replace(",", ";") + "7;1,200;900;800;1,100", "decimals or thousands"),
        (HEADER.replace(",", ";") + "7;1.200;900;800;1.100", "decimals or thousands"),
        (HEADER + "7,0,1,0,2,0,3,0,4", "9 values"),
        (HEADER + '7,"1,234",2,3,4', "decimals or thousands"),
        (HEADER + '7,"0,5",1.234,3,4', "both commas"),
        ("id,c0_i0,c0_i1,c1_i0\n7,1,2,3", "no column c1_i1"),
        ("label,score\n7_c0_i0,1\n7_c1_i1,1", "'7'.* missing c0_i1, c1_i0"),
        ("label,score\n7_c0_i0,1\n7_c0_i0,2", "both give its c0_i0"),
        ("id,caption_score,foil_score\n7,1,n/a", "line 2: foil_score is 'n/a'"),
        ("label,score\n7_c2_i0,1", "'7_c2_i0' is not like"),
        ('{"id": 7, "c0_i0": 1, "c0_i1": NaN, "c1_i0": 1, "c1_i1": 1}', "missing c0_i1"),
        ('{"label": "7_c0_i0", "score": true}', "one text or number"),
    ],
)
def test_bad_scores_are_named_and_never_scored(text, cause):
    with pytest.raises(CritperiodError, match=cause):
        read_scores(text.encode(), "mine")
