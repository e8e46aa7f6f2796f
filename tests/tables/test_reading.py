"""The reader on its own, with a layout that has nothing to do with foils."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow.parquet import write_table
from workbooks import workbook

from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables import delimited, packed, reading
from critperiod.tables.choices import TableChoices
from critperiod.tables.numbers import numbers_in
from critperiod.tables.reading import table_of
from critperiod.tables.table import Layout

CURVES = Layout({"arm": "arm|late", "step": "step|early"}, ("step",), "", max_rows=1000)
HEADER = ["arm", "step"]


def read(data, header=None, layout=CURVES, **choices):
    choices["header_row" if type(header) is int else "header"] = header
    data = data.encode() if isinstance(data, str) else data
    return table_of(data, layout, TableChoices(**choices)).frame.to_dict("list")


def asked(data, **answers):
    with pytest.raises(AmbiguousInput) as found:
        read(data, **answers)
    return found.value.options[0]


@pytest.mark.parametrize(
    ("text", "header", "columns"),
    [
        ("My curves\nby,Ann\narm,step\na,1", None, {"arm": ["a"], "step": ["1"]}),
        ("x,y\na,1", None, {"x": ["a"], "y": ["1"]}),
        ("a,1\nb,2", None, {"0": ["a", "b"], "1": ["1", "2"]}),
        ("x,y\na,b", True, {"x": ["a"], "y": ["b"]}),
        ("x,y\na,b", False, {"0": ["x", "a"], "1": ["y", "b"]}),
        ('a "title,\narm,step\nx;y\na;b', 3, {"x": ["a"], "y": ["b"]}),
        (
            "n,x,y\n1,a,b\n2,late,early",
            None,
            {"n": ["1", "2"], "x": ["a", "late"], "y": ["b", "early"]},
        ),
    ],
)
def test_the_header_is_found_or_given(text, header, columns):
    assert read(text, header) == columns


@pytest.mark.parametrize("text", ["x,y\na,b", "w,x,y,z\na,b,c,d\ne,f,late,early\ng,h,i,j"])
def test_a_doubtful_header_is_asked_for(text):
    assert asked(text) == "header"


def test_a_remark_beside_the_table_is_left_out_unless_it_may_have_slipped():
    book = workbook(a=[HEADER, ["a", 1, "", "check"], ["", "", "", "later"], ["b", 2]])
    for data in book, b"arm,step,,\na,1,,check\n,,,later\nb,2,,":
        table = table_of(data, CURVES, TableChoices())
        assert (table.columns, table.labels("step")) == (HEADER, ["1", "2"])
        assert "'check' in " in table.notes[0]
    for data in workbook(a=[HEADER, ["a", "b", "c"]]), "arm,step\na,b,,c", "arm,step,\na,b,c":
        with pytest.raises(CritperiodError, match=r"'c'.*remark"):
            read(data)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.text('aé1 ,"\n\r', max_size=4), min_size=1, max_size=8),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_fields_and_their_lines_come_back_as_they_were_written(texts, quoting):
    file = io.StringIO(newline="")
    writer = csv.writer(file, quoting=quoting)
    writer.writerow(HEADER)
    lines = []
    for text in texts:
        lines.append(len(file.getvalue().splitlines()) + 1)
        writer.writerow(["x", text.replace(",", ", ")])  # as in prose, so no line looks like a row
    table = table_of(file.getvalue().encode(), CURVES, TableChoices())
    assert table.values("step") == [text.replace(",", ", ") for text in texts]
    assert table.keys == lines


def test_doubled_quotation_marks_need_no_parsing_row_by_row(monkeypatch):
    monkeypatch.delattr(delimited._Splitter, "_parse_from")
    text = 'arm,step\n"a ""b"", é",""""\n"""""c""",""'
    assert read(text) == {"arm": ['a "b", é', '""c"'], "step": ['"', ""]}


def test_a_text_file_counts_its_characters():
    source = reading.open_table('arm,step\n"é,b",10\nc'.encode(), CURVES, TableChoices())
    assert source.sheets[""].rows.count_characters() == len("arm,step;é,b;10;c;")


def test_huge_whole_numbers_may_stand_beside_fractions():
    data = pd.DataFrame({"step": [2**60], "loss": [0.5]}).to_parquet()
    table = table_of(data, CURVES, TableChoices())
    assert numbers_in(table, ["step", "loss"]).tolist() == [[2.0**60, 0.5]]


def test_a_line_within_a_quoted_field_is_no_row():
    text = 'arm,step\na,"one\nb,2\nthree"\nc\n\n"d",4'
    assert read(text) == {"arm": ["a", "c", "d"], "step": ["one\nb,2\nthree", None, "4"]}
    assert len(read(text, layout=replace(CURVES, max_rows=3))["arm"]) == 3


def test_a_delimiter_can_be_given():
    text = "a, b, c;1\nd, e, f;2"
    assert len(read(text, False)) == 3
    assert read(text, False, delimiter=";") == read(text, False, delimiter="semicolon")
    assert read(text, False, delimiter=";")["0"] == ["a, b, c", "d, e, f"]
    assert asked(text, delimiter=":") == "delimiter"


def test_a_mean_is_left_out_unasked_only_at_the_end():
    ending, amid = "arm,step\na,1\nSubtotal,1\nb,3\nMean,2", "arm,step\na,1\naverage,2\nb,3"
    assert read(ending)["arm"] == read(amid, totals=True)["arm"] == ["a", "b"]
    assert asked(amid) == "totals"
    assert [len(read(text, totals=False)["arm"]) for text in (ending, amid)] == [4, 3]
    book = workbook(a=[HEADER, ["x", 1], ["Mean", 1]], b=[HEADER, ["y", 2], ["Mean", 2]])
    assert read(book)["arm"] == ["x", "y"]


def test_sheets_with_the_same_columns_are_joined_and_named():
    book = workbook(notes=[["Read", "me"]], a=[HEADER, ["x", 1]], b=[HEADER[::-1], [2.5, "y"]])
    assert read(book) == {"arm": ["x", "y"], "step": [1, 2.5], "sheet": ["a", "b"]}
    assert read(book, sheet=["b"]) == {"step": [2.5], "arm": ["y"]}
    assert asked(book, sheet=["c"]) == "sheet"


@pytest.mark.parametrize(
    "data",
    [
        workbook(draft=[HEADER, ["x", 1]], final=[HEADER, ["x", 1], ["y", 2]]),
        workbook(a=[HEADER, ["x", 1]], b=[["arm", "early"], ["y", 2]]),
        workbook(about=[["Field", "Meaning"]], items=[["p", "q"], ["x", 1]]),
        json.dumps({"a": [{"p": 1}], "b": [{"q": 2}]}),
    ],
    ids=["repeats", "other names", "no usual names", "json"],
)
def test_doubtful_sheets_are_asked_for(data):
    assert asked(data) == "sheet"


@pytest.mark.parametrize(
    ("text", "encoding"), [("кошка сидит на окне", "cp1251"), ("窗户上有一只猫", "gb18030")]
)
def test_an_encoding_that_is_not_known_is_asked_for(text, encoding):
    data = f"arm,step\n{text},1".encode(encoding)
    assert asked(data) == asked(data, encoding="ascii") == asked(data, encoding="x") == "encoding"
    assert read(data, encoding=encoding)["arm"] == [text]


@pytest.mark.parametrize("text", ["−1.0", "não há maçã", "5 × 3 − 2", "кошка", "窓の猫", "a 🐱"])
def test_utf_8_needs_no_question(text):
    others = "".join(f"{n}_c0_i0,{n}.5\n" for n in range(24))
    assert read(f"arm,step\n{others}3_c0,{text}")["step"][-1] == text


def test_one_word_in_another_alphabet_is_not_taken_for_western_text():
    western = "arm,step\na man’s hat,1\n" + "a dog on a mat,1\n" * 500
    assert asked(f"{western}a кошка,2".encode("cp1251")) == "encoding"
    notes = table_of(f"{western}ação,2".encode("cp1252"), CURVES, TableChoices()).notes
    assert [("cp1252" in note, "man’s hat,1" in note) for note in notes] == [(True, True)]


def test_half_of_a_character_is_refused():
    assert asked(b"arm,step\n+2AA-,1", encoding="utf-7") == "encoding"


def test_utf_8_is_read_as_such_however_rare_its_characters():
    questions = ["勃混浑凹" * 5 + "勃混", "in the café, how many cups?", "is it red?"]
    text = (
        "id,image,foil_image,question,answer,foil_answer\n"
        '0,0a.png,0b.png,{},red,purple\n1,1a.png,1b.png,"{}",2,10\n2,2a.png,2b.png,{},yes,no\n'
    ).format(*questions)
    assert read(text, header=True)["question"] == questions


def test_limits_hold_exactly_and_stop_the_reading(tmp_path):
    three, data = replace(CURVES, max_rows=3), b"arm,step\n" + b"a,b\n" * 3
    keyed = {str(n): {"arm": 'a {b} {"', "step": "c", "votes": {"a": 1}} for n in range(3)}
    assert [len(read(each, layout=three)["arm"]) for each in (data, json.dumps(keyed))] == [3, 3]
    frame = pd.DataFrame({"arm": "a", "step": range(4)})
    lines = frame.to_json(lines=True, orient="records")
    for too_long in (data + b'a,b\nnever,"read', frame, frame.to_parquet(), lines):
        with pytest.raises(CritperiodError, match="limit is 3 rows"):
            read(too_long, layout=three)
    with pytest.raises(CritperiodError, match=" 15 JSON objects"):
        read(b'{"never": "parsed"\n' * 16, layout=three)
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(2**28)
    start = reading.read_bytes(tmp_path / "huge")
    assert len(start) == reading.MAX_MEGABYTES * 2**20 + 1
    with pytest.raises(CritperiodError, match="limit is 50 MB"):
        read(start)


def parquet(columns, **options):
    file = io.BytesIO()
    write_table(pa.table(columns), file, **options)
    return file.getvalue()


LONG, NAMES = ["x" * 30_000] * 100, [f"c{n}" for n in range(1001)]
DELTA = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: parquet({"arm": LONG}), "1 MB unpacked"),
        (lambda: parquet({"arm": LONG}, **DELTA), "1 MB unpacked"),
        (lambda: workbook(a=[[text] for text in LONG]), "1 MB unpacked"),
        (lambda: parquet({name: [1] for name in NAMES}), "1,000 columns"),
        (lambda: workbook(a=[NAMES]), "1,000 columns"),
        (lambda: ",".join([*HEADER, *NAMES]) + "\na,b", "1,000 columns"),
        (lambda: workbook(a=[HEADER, *[[]] * 20_000, ["far"]]), "1,000 rows"),
        (
            lambda: workbook(**{n: [NAMES[:999], *[[]] * 999, [1]] for n in NAMES[:11]}),
            "10,000,000 values",
        ),
    ],
)
def test_small_files_that_would_swell_are_refused(make, limit, monkeypatch):
    monkeypatch.setattr(packed, "MAX_UNPACKED_MEGABYTES", 1)
    monkeypatch.setattr(packed, "CalamineWorkbook", None)  # refused before it is opened
    with pytest.raises(CritperiodError, match=f"limit is {limit}"):
        read(make())


def test_numbers_come_by_row_and_column_and_a_wrong_one_is_placed():
    table = table_of(b"arm;step;loss\na;10;0,5\nb;20;\nc;30;low", CURVES, TableChoices())
    found = numbers_in(table, ["loss", "step"], [1, 0])
    np.testing.assert_array_equal(found, [[np.nan, 20], [0.5, 10]])
    assert np.isnan(numbers_in(table, ["loss"], [2], blank={"low"})).all()
    with pytest.raises(CritperiodError, match=r"line 4.*loss.*'low'"):
        numbers_in(table, ["step", "loss"], [0, 2])
