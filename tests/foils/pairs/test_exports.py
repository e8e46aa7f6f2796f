"""The kept export is the user's own file, less what she rejected."""

import io
import json
import zipfile
from datetime import date, datetime
from itertools import combinations

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook
from workbooks import workbook

from critperiod import CritperiodError, audit
from critperiod.foils.layouts import FoilChoices
from critperiod.foils.pairs.exports import fitting_pairs, kept_file, kept_name, pairs_table
from critperiod.foils.pairs.reading import read_pairs
from critperiod.tables.writing import to_csv

FRAME = pd.DataFrame({"Foil": ["a", "b", "c"], "n": [7, 5, 6], "caption": ["t", "u", "v"]})


def kept(data, indices, **choices):
    data = data.encode() if isinstance(data, str) else data
    return kept_file(read_pairs(data, "f", FoilChoices(**choices)), indices)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_csv_file_keeps_its_title_delimiter_and_encoding(encoding):
    lines = [
        "My foils",
        "No.;foil;caption;z",
        "007;a tea;a café;-0,5",
        "008;b;u;1",
        '009;"c;d";v;2',
    ]
    data = "\r\n".join([*lines, "Total;;;2,5", ""]).encode(encoding)
    assert kept(data, [0, 2]) == "\r\n".join([*lines[:3], lines[4], ""]).encode(encoding)


def test_a_csv_file_never_holds_a_formula():
    assert kept("caption,foil,@x\n=1+1,-b,-1", [0]) == b"caption,foil,'@x\n'=1+1,'-b,-1\n"
    assert kept('caption\tfoil\n"a" b\tc', [0]) == b'caption\tfoil\n"a" b\tc\n'


@pytest.mark.parametrize("orient", ["records", "index", "columns", "split", "table"])
def test_json_keeps_its_layout(orient):
    found = kept(FRAME.to_json(orient=orient), [0, 2])
    assert json.loads(found) == json.loads(FRAME.iloc[[0, 2]].to_json(orient=orient))


def test_json_keeps_what_surrounds_the_rows():
    rows, about = FRAME.to_dict("records"), {"info": {"version": 1}}
    found = kept(json.dumps(about | {"train": rows[:2], "test": rows[2:]}), [1])
    assert json.loads(found) == about | {"train": rows[1:2], "test": []}
    assert kept("\n".join(map(json.dumps, rows)), [2]).decode() == json.dumps(rows[2]) + "\n"


def test_parquet_keeps_its_types():
    frame = FRAME.assign(day=pd.Timestamp("2024-03-01"), Foil=[["a", "x"], ["b"], ["c"]])
    found = pd.read_parquet(io.BytesIO(kept(frame.to_parquet(), [1, 3])))
    assert found["Foil"].map(list).tolist() == [["x"], ["c"]]
    assert found.drop(columns="Foil").equals(
        frame.drop(columns="Foil").iloc[[0, 2]].reset_index(drop=True)
    )


def test_a_workbook_keeps_its_sheets_ids_and_dates_and_holds_no_formula():
    header = ["Item no.", "Text A", "Text B", "Right one", "Checked on"]
    rows = [
        ["0100", "a cat", "a hen", "B", date(2024, 3, 1)],
        ["0101", "=1+1", "{=SUM(A1)}", "A", datetime(2024, 3, 2, 9, 30)],
        [102, "<r>http://example.org</r>", "a cow", "B", True],
    ]
    about = [["Made by", "Ann"]]
    data = workbook(About=about, one=[["Title"], [], header, *rows[:2]], two=[header, rows[2]])
    file = read_pairs(data, "mine.xlsx")
    found = kept_file(file, [1, 2])
    book = CalamineWorkbook.from_filelike(io.BytesIO(found))
    assert {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names} == {
        "About": about,
        "one": [["Title", *[""] * 4], [""] * 5, header, rows[1]],
        "two": [header, rows[2]],
    }
    assert b"<f" not in zipfile.ZipFile(io.BytesIO(found)).read("xl/worksheets/sheet2.xml")
    assert kept_name(file, "mine.xlsx") == "mine-kept.xlsx"
    assert kept_name(file, "mine.xlsx", "balanced") == "mine-balanced.xlsx"


@pytest.mark.parametrize(
    "data",
    [
        json.dumps([{"caption": "t", "foils": ["a", "b", "c"]}]),
        "caption,foils\nt,\"['a', 'b', 'c']\"",
        "caption,foil_1,foil_2,foil_3\nt,a,b,c",
        "caption,caption2,caption3,foil\nt,u,v,a",
        json.dumps([{"options": ["a", "b", "c", "t"], "answer": "D"}]),
    ],
)
def test_a_row_with_several_pairs_loses_only_the_rejected_ones(data):
    before = [pair[1:] for pair in read_pairs(data.encode(), "f").pairs]
    after = [pair[1:] for pair in read_pairs(kept(data, [0, 2]), "f").pairs]
    assert after == [before[0], before[2]]


def test_several_captions_with_several_foils_give_exactly_the_pairs_that_fit():
    data = json.dumps([{"captions": ["t", "u"], "foils": ["a", "b", "c"]}])
    file = read_pairs(data.encode(), "f")
    assert fitting_pairs(file, range(1, 6)) == {1, 2, 4, 5}
    with pytest.raises(CritperiodError, match="cannot hold just these"):
        kept_file(file, range(1, 6))
    for chosen in (each for count in range(1, 7) for each in combinations(range(6), count)):
        fitting = sorted(fitting_pairs(file, chosen))
        after = read_pairs(kept_file(file, fitting), "f").pairs
        assert set(fitting) <= set(chosen)
        assert [pair[1:] for pair in after] == [file.pairs[index][1:] for index in fitting]


def test_a_balanced_subset_can_be_saved_in_the_files_own_format(tmp_path):
    rows = [["caption", "foil"], ["a cat", "a dog"], ["a cow", "A cow."]]
    (tmp_path / "mine.xlsx").write_bytes(workbook(one=rows))
    audit(tmp_path / "mine.xlsx", balanced=tmp_path / "fair.xlsx")
    assert audit(tmp_path / "fair.xlsx").items() >= {"pairs": 1, "faulty": 0}.items()


def test_an_export_leaves_negative_numbers_as_numbers():
    file = read_pairs(b"caption,foil,score\n-1+1,b,-0.5", "f")
    assert to_csv(pairs_table(file, [0])).splitlines()[1] == "0,'-1+1,b,,-0.5"
