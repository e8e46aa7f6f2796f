import csv
import io
import json
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from workbooks import workbook

from critperiod.errors import CritperiodError
from critperiod.foils.layouts import FoilChoices
from critperiod.foils.pairs.exports import pairs_json
from critperiod.foils.pairs.reading import Pair, read_pairs

CLEAN = [Pair("0", "A café, open. ", "A bar", "a.jpg"), Pair("1", "NA", "007", "b.jpg")]
RECORDS = [{"image": pair.image, "caption": pair.caption, "foil": pair.foil} for pair in CLEAN]
FRAME = pd.DataFrame(RECORDS)
PAIR_FILES = {
    "csv": 'id,filename,caption,foil\n0,a.jpg,"A café, open. ",A bar\n1,b.jpg,NA,007\n',
    "spreadsheet": "\ufeffMy foils;;\r\n\r\n Filename ;CAPTION;Negative Caption;\r\n"
    "a.jpg;A café, open. ;A bar;\r\n;;;\r\nb.jpg;NA;007;\r\n",
    "tabs": "foil\tnote\tcaption\timage\rA bar\tx\tA café, open. \ta.jpg\r007\t\tNA\tb.jpg",
    "typed": 'image, caption, foil\na.jpg, "A café, open. ", A bar\nb.jpg, NA, 007',
    "sugarcrepe": '{"0": {"filename": "a.jpg", "caption": "A café, open. ", "negative_caption":'
    ' "A bar"},\n"1": {"filename": "b.jpg", "caption": "NA", "negative_caption": "007"}}',
    "lines": '{"id": 0, "image": "a.jpg", "caption": "A café, open. ", "foil": "A bar"}\n\n'
    '{"Foil": "007", "caption": "NA", "image": "b.jpg", "id": 1, "tags": [1]}\n',
    "list": json.dumps([pair._asdict() for pair in CLEAN]),
    "joined": '{"image": "a.jpg", "caption": "A café, open. ", "foil": "A bar"}\n'
    '{"filename": "b.jpg", "caption": "NA", "negative_caption": "007"}',
    "wrapped": json.dumps({"about": {"version": 1}, "images": [{"id": 3}], "data": RECORDS}),
    "wrapped by id": json.dumps({"data": dict(enumerate(RECORDS))}),
    "in parts": json.dumps({"train": RECORDS[:1], "test": RECORDS[1:]}),
    "lists": json.dumps(FRAME.to_dict("list")),
    **{kind: FRAME.to_json(orient=kind) for kind in ("columns", "split", "table", "index")},
    "arrays": json.dumps([list(FRAME), *FRAME.to_numpy().tolist()]),
    "fenced": f"Here it is:\n\n```json\n{json.dumps(RECORDS)}\n```\nEnjoy, then.",
    "no-break": 'image,caption,foil\na.jpg,"A\u00a0café, open.\u202f",A\u00a0bar\nb.jpg,NA,007',
    "header again": 'image,caption,foil\na.jpg,"A café, open. ",A bar\n'
    "\ufeffFoil,Image,Caption\n007,b.jpg,NA\nTotal,2,2",
}


@pytest.mark.parametrize("form", PAIR_FILES)
def test_every_form_gives_the_same_pairs(form):
    assert read_pairs(PAIR_FILES[form].encode(), form).pairs == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["A man’s café", "NÃO Ã", "A sign says €5 – or ½ off", "é;è;à"])
def test_excels_encodings_keep_every_letter(encoding, text):
    data = f"caption\tfoil\r\n{text}\tb\r\n".encode(encoding)
    assert read_pairs(data, "f").pairs == [Pair("0", text, "b")]


def test_workbooks_parquet_and_data_frames_give_the_same_pairs():
    sheet = [["My foils"], list(FRAME), *FRAME.to_numpy()]
    book = read_pairs(workbook(S1=[["Read me", "first"]], S2=sheet), "f")
    assert book.pairs == read_pairs(FRAME, "f").pairs == CLEAN
    assert any(re.search("'S2'.* not 'S1'", note) for note in book.columns.notes)
    nested = FRAME.assign(
        foil=[[pair.foil] for pair in CLEAN],
        image=[{"bytes": b"\x89", "path": pair.image} for pair in CLEAN],
    )
    assert read_pairs(nested.to_parquet(), "f").pairs == CLEAN


@pytest.mark.parametrize(
    ("text", "texts"),
    [
        ("| caption | foil |\n|:--|---:|\n| a \\| b | c |\n", [("a | b", "c")]),
        ('caption,foil\n"a, b\nc, d",e\n"f, g\n",h', [("a, b\nc, d", "e"), ("f, g\n", "h")]),
        ('caption\tfoil\n"Stop" sign\tA "stop" sign', [('"Stop" sign', 'A "stop" sign')]),
        ('caption\tfoil\n"""Stop"" sign"\t"a\nb"', [('"Stop" sign', "a\nb")]),
        ('caption\tfoil\n"a\tb\nc\td\n32"\t40"', [('"a', "b"), ("c", "d"), ('32"', '40"')]),
    ],
)
def test_marks_are_markup_only_where_they_can_be(text, texts):
    assert [pair[1:3] for pair in read_pairs(text.encode(), "f").pairs] == texts


TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\u00a0\u2007\u202f"), min_size=1)


@given(st.lists(st.tuples(*[TEXTS.filter(str.strip)] * 2), min_size=1, max_size=4))
def test_any_text_survives_both_formats(texts):
    pairs = [Pair(str(number), *both) for number, both in enumerate(texts)]
    table = io.StringIO()
    csv.writer(table).writerows([Pair._fields, *pairs])
    plainly = FoilChoices(caption=("1",), foil=("2",), encoding="utf_8")
    file = read_pairs(table.getvalue().encode(), "f", plainly)
    again = pairs_json(file, range(len(pairs))).encode()
    assert file.pairs == read_pairs(again, "f", plainly).pairs == pairs


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "empty"),
        (b"caption,foil\n", "no rows"),
        (b"title\ncaption,other\na,b", "no foil column.*0 'caption' \\('a'\\), 1 'other'"),
        (b"a dog,a cat\na cow,a hen", "line 1.* columns[?]"),
        (b'caption,foil\n"a,b\nc,d\n32",e', "quotation mark.* 2 to 4"),
        (b"caption,foil\na,b\ncaption,negative_caption\nc,d", "line 3.* another header"),
        (b"```\na\n```\n```\nb\n```", "several Markdown code blocks"),
        (b"PK\x03\x04", "not an .xlsx workbook"),
        (b"PAR1", "not a Parquet file"),
        (b"\x89PNG\r\n\x1a\n\0\0", "it is not CSV"),
        (b"caption,foil,Foil\na,b,c", "'foil', 'Foil'.* foil[?]"),
        (b'caption,foil\n"a\nb",c\n\nd, ', "line 5.* no foil"),
        (b"caption,foil\na dog, a cat,a cow", "line 2.* 3 values"),
        (b'caption,foil\na,b\nc,"d\ne,f', "line 3.*quotation marks"),
        (b"id,caption,foil\n1,a,b\n1,c,d", "'1'.* repeated.* line 2.* line 3"),
        (b"caption,foil\na," + b"b" * 2001, "over 2,000 characters"),
        (b'{"0": {"caption": "a", "foil": "b"}, "0": {}}', "'0' is repeated"),
        (b'{"caption": "a", "foil": "b"}\n{"caption": "a",}', "line 2.* valid JSON"),
        (b'{"caption": "a", "foil": "b"}\n{"caption": "a"}', "line 2.* no foil"),
        (b'[{"caption": "a", "foil": [["b"]]}]', "item 1: foil.* one text"),
        (b'[{"caption": "a", "foil": "\\ud83d"}]', "half of a character"),
        (b'[{"caption": "a"}, 2]', "item 2.* JSON object"),
        (b'// mine\n{"caption": "a", "foil": "b"}', "line 1.* valid JSON"),
        (b"[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_pairs_are_refused_with_the_cause(data, cause):
    with pytest.raises(CritperiodError, match=f"^mine: .*{cause}"):
        read_pairs(data, "mine")
