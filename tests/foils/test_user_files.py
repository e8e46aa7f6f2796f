import csv
import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from critperiod.errors import CritperiodError
from critperiod.foils import images, rows
from critperiod.foils.images import ImageFiles
from critperiod.foils.pair_files import PAIRS, Pair, pairs_json, read_pairs
from critperiod.foils.score_files import read_scores

CLEAN = [Pair("0", "A café, open. ", "A bar", "a.jpg"), Pair("1", "NA", "007", "b.jpg")]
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
}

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
    "long": "label,score\n" + "".join(f"{label},{score}\n" for label, score in LONG),
    "lines": "\n".join(json.dumps({"label": label, "score": score}) for label, score in LONG),
}


@pytest.mark.parametrize("form", PAIR_FILES)
def test_every_form_gives_the_same_pairs(form):
    assert read_pairs(PAIR_FILES[form].encode(), form) == CLEAN


@pytest.mark.parametrize("form", SCORE_FILES)
def test_every_form_gives_the_same_scores(form):
    ids, scores = read_scores(SCORE_FILES[form].encode(), form)
    assert dict(zip(ids, scores.tolist(), strict=True)) == TABLES


def test_between_semicolons_a_comma_marks_decimals():
    data = HEADER.replace(",", ";") + "0;27,125;21,500;22,250;30,000"
    assert read_scores(data.encode(), "f").scores.tolist() == [[[27.125, 22.25], [21.5, 30]]]


@given(st.lists(st.tuples(*[st.text(min_size=1).filter(str.strip)] * 2), min_size=1, max_size=4))
def test_any_text_survives_both_formats(texts):
    pairs = [Pair(str(number), *both) for number, both in enumerate(texts)]
    table = io.StringIO()
    csv.writer(table).writerows([Pair._fields, *pairs])
    for text in (table.getvalue(), pairs_json(pairs)):
        assert read_pairs(text.encode(), "f") == pairs


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "empty"),
        (b"caption,foil\n", "no rows"),
        (b"title\ncaption,other\na,b", "line 2 has no column foil"),
        (b"a dog,a cat", "neither JSON nor a header"),
        (b"caption,foil,Foil\na,b,c", "two columns are named foil"),
        (b'caption,foil\n"a\nb",c\n\nd, ', "line 5 has no foil"),
        (b"caption,foil\na dog, a cat,a cow", "line 2 has 3 cells"),
        (b'caption,foil\na,b\nc,"d\ne,f', "line 3.*quotation marks"),
        (b"id,caption,foil\n1,a,b\n1,c,d", "id '1' is repeated: line 2 and line 3"),
        (b"caption,foil\na," + b"b" * 2001, "over 2,000 characters"),
        ("caption,foil\ncafé,bar".encode("cp1252"), "UTF-8"),
        ("caption,foil\na,b".encode("utf-16"), "UTF-8"),
        (b'{"0": {"caption": "a", "foil": "b"}, "0": {}}', "'0' is repeated"),
        (b'{"caption": "a", "foil": "b"}\n{"caption": "a",}', "line 2 is not valid JSON"),
        (b'{"caption": "a", "foil": "b"}\n{"caption": "a"}', "line 2 has no foil"),
        (b'[{"caption": "a", "foil": ["b", "c"]}]', "item 1: foil must be one text"),
        (b'[{"caption": "a", "foil": "\\ud83d"}]', "half of a character"),
        (b"[1, 2]", "item 1 is not a JSON object"),
        (b"[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_pairs_are_refused_with_the_cause(data, cause):
    with pytest.raises(CritperiodError, match=f"^mine: .*{cause}"):
        read_pairs(data, "mine")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "7,1,2,,4", "line 2: c1_i0 of id '7' is missing"),
        (HEADER + "7,1,2,3", "c1_i1 of id '7' is missing"),
        (HEADER + "7,1,NaN,3,4", "c0_i1 of id '7' is 'NaN'"),
        (HEADER + "7,1,1e999,3,4", "not a finite number"),
        (HEADER + "7,1,2,3,4\n7.0,1,2,3,4", "id '7' is repeated: line 2 and line 3"),
        (HEADER + ",1,2,3,4", "line 2 has no id"),
        (HEADER + "7,1,2,3,4\nMean,1,2,3,4", "line 3 is a summary"),
        (HEADER + "7,0,1,0,2,0,3,0,4", "9 cells"),
        (HEADER + '7,"1,234",2,3,4', "decimals or thousands"),
        (HEADER + '7,"0,5",1.234,3,4', "both commas"),
        ("id,c0_i0,c0_i1,c1_i0\n7,1,2,3", "no column c1_i1"),
        ("label,score\n7_c0_i0,1\n7_c1_i1,1", "id '7' is missing c0_i1, c1_i0"),
        ("label,score\n7_c0_i0,1\n7_c0_i0,2", "both give its c0_i0"),
        ("label,score\n7_c2_i0,1", "'7_c2_i0' is not like"),
        ('{"id": 7, "c0_i0": 1, "c0_i1": NaN, "c1_i0": 1, "c1_i1": 1}', "is 'NaN'"),
        ('{"label": "7_c0_i0", "score": true}', "one text or number"),
    ],
)
def test_bad_scores_are_named_and_never_scored(text, cause):
    with pytest.raises(CritperiodError, match=cause):
        read_scores(text.encode(), "mine")


def test_limits_hold_exactly_and_stop_the_reading(tmp_path):
    three, data = PAIRS._replace(max_rows=3), b"caption,foil\n" + b"a,b\n" * 3
    assert len(rows.read_rows(data, three)) == 3
    with pytest.raises(CritperiodError, match="limit is 3 rows"):
        rows.read_rows(data + b"a,b\nnever,read,at,all", three)
    keyed = {str(number): {"caption": 'a {b} {"', "foil": "c"} for number in range(3)}
    assert len(rows.read_rows(json.dumps(keyed).encode(), three)) == 3
    with pytest.raises(CritperiodError, match="limit is 3 JSON objects"):
        rows.read_rows(b'{"never": "parsed"\n' * 5, three)
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(2**28)
    start = rows.read_bytes(tmp_path / "huge")
    assert len(start) == rows.MAX_MEGABYTES * 2**20 + 1
    with pytest.raises(CritperiodError, match="limit is 50 MB"):
        read_pairs(start, "huge")


def picture(color, size=(40, 20), kind="PNG"):
    file = io.BytesIO()
    Image.new("RGB", size, color).save(file, kind)
    return file.getvalue()


def test_images_join_by_file_name_from_anywhere():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("deep/Red.PNG", picture("red"))
        archive.writestr("notes.txt", "no image")
    pictures = ImageFiles([("all.zip", file.getvalue()), ("blue.png", picture("blue"))])
    for name, color in (("C:\\data\\red.png", (255, 0, 0)), ("blue", (0, 0, 255))):
        thumbnail = Image.open(io.BytesIO(pictures.thumbnail(name, 10)))
        assert (thumbnail.size, thumbnail.getpixel((0, 0))[:3]) == ((10, 5), color)
    assert "notes.txt" not in pictures


def test_a_bad_image_is_named(monkeypatch):
    monkeypatch.setattr(images, "MAX_MEGAPIXELS", 1)
    pictures = ImageFiles(
        [
            *(("a/twice.png", picture("red")), ("b/twice.png", picture("blue"))),
            ("cut.jpg", picture("red", kind="JPEG")[:200]),
            ("large.png", picture("red", (1001, 1000))),
        ]
    )
    causes = {"twice.png": "2 images", "cut.jpg": "readable", "large.png": "megapixels", "x": "No "}
    for name, cause in causes.items():
        with pytest.raises(CritperiodError, match=cause):
            pictures.thumbnail(name, 10)
    with pytest.raises(CritperiodError, match="not a ZIP"):
        ImageFiles([("cut.zip", b"PK")])
