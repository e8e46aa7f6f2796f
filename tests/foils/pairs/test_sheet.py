"""What a contact sheet shows, and the sheet as one file."""

import base64
import io
import json
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image
from workbooks import workbook

from critperiod.errors import CritperiodError
from critperiod.foils.layouts import FoilChoices
from critperiod.foils.pairs import sheet
from critperiod.foils.pairs.audit import audit_pairs
from critperiod.foils.pairs.evidence import Evidence
from critperiod.foils.pairs.example import example_file, example_images
from critperiod.foils.pairs.images import ImageFiles
from critperiod.foils.pairs.marks import Marks, Review
from critperiod.foils.pairs.marks_file import load_marks
from critperiod.foils.pairs.reading import Pair, read_pairs
from critperiod.foils.pairs.scoring import join_images
from critperiod.foils.pairs.sheet_file import sheet_file
from critperiod.foils.pairs.suspicion import rank_pairs


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.data = [], None
        self.feed(html.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.append(dict(attributes).get("id", tag))

    def handle_data(self, data):
        if self.tags[-1:] == ["data"] and self.data is None:
            self.data = json.loads(data)


def photograph(size):
    exif = Image.Exif()
    exif[0x013B] = "Ann Artist"
    Image.new("RGB", size, "red").save(file := io.BytesIO(), "JPEG", exif=exif)
    return file.getvalue()


def written(text, files=(), name="pairs.csv", **options):
    file = read_pairs(text.encode(), "pairs.csv")
    images = join_images(file, ImageFiles(files)).images if files else None
    review = Review(file, Marks())
    return sheet_file(name, review, rank_pairs(audit_pairs(file.pairs)), images, **options)


@pytest.mark.parametrize(
    ("caption", "foil", "expected"),
    [
        ("a red cup", "a blue cup", ["a ", "red", " cup"]),
        ("red cup, blue mat", "blue cup, red mat", ["", "red", " cup, ", "blue", " mat"]),
        ("a cup", "A cup.", ["a cup"]),
        (" a  cup ", "a cup", ["", "␣", "a", "␣", "cup", "␣"]),
        ("红色的杯子", "蓝色的杯子", ["", "红", "色的杯子"]),
        ("一" * 2000, "一二" * 999 + "一一", ["一", "一" * 1997, "一一"]),  # too slow to align
    ],
    ids=range(6),
)
def test_every_second_piece_of_a_text_is_a_difference(caption, foil, expected):
    assert sheet.marked_texts(Pair("0", caption, foil))["caption"] == expected


def test_only_columns_with_a_few_values_are_filters():
    rows = [["caption", "foil", "kind", "note", "set"]]
    rows += [[f"a dog {row}", "a cat", "yx"[row % 2], f"n{row}", "one"] for row in range(4)]
    file = read_pairs(workbook(Items=rows), "a.xlsx", FoilChoices(where="note!=n0"))
    expected = [{"name": "kind", "values": ["x", "y"], "codes": [0, 1, 0]}]
    assert sheet.sheet_listing(file, False)["columns"] == expected


def test_a_hidden_column_is_no_filter(monkeypatch):
    file = read_pairs(b"caption,foil,by\na,b,Ann\nc,d,Ann\ne,f,Bo", "a.csv")
    monkeypatch.setattr(sheet, "hidden_columns", lambda table: ["by"])
    assert sheet.sheet_listing(file, False)["columns"] == []


def test_only_pairs_that_a_model_has_reached_have_scores():
    file = read_pairs(b"caption,foil\na,b\nc,d\ne,f", "a.csv")
    scores = np.array([[[3, 1]], [[np.nan, np.nan]], [[1, 2]]])
    suspicions = rank_pairs(audit_pairs(file.pairs), Evidence(picture_scores=scores))
    findings = sheet.sheet_findings(suspicions, scores, True)
    assert {index: each["lead"] for index, each in findings["scores"].items()} == {0: 2, 2: -1}
    assert (findings["order"][0], findings["needsLook"]) == (2, [2])


def test_users_text_adds_no_element_to_the_file():
    texts = "</script><img src=x> $data", "<!--<script> &amp;"
    plain = Page(written("caption,foil\na,b"))
    page = Page(written("caption,foil\n{},{}".format(*texts), name="/home/ann/<b>.csv"))
    assert page.tags == plain.tags
    assert (*page.data["listing"]["captions"], *page.data["listing"]["foils"]) == texts


def test_the_file_holds_each_picture_once_small_and_without_its_metadata():
    table = "image,caption,foil\na.jpg,a,b\nb.jpg,c,d\na.jpg,e,f\nc.jpg,g,h"
    files = [("a.jpg", photograph((2000, 1000))), ("b.jpg", b"no picture")]
    html = written(table, files, "/home/ann/pairs.csv")
    data = Page(html).data
    assert [card["pictures"] for card in data["cards"]] == [[0], [1], [0], [2]]
    assert [list(each) for each in data["pictures"]] == [["address"], ["problem"], ["problem"]]
    jpeg = base64.b64decode(data["pictures"][0]["address"].partition(",")[2])
    assert Image.open(io.BytesIO(jpeg)).size == (sheet.CARD_SIDE, sheet.CARD_SIDE / 2)
    assert (b"Ann" in jpeg, b"/home" in html) == (False, False)
    assert html == written(table, files, "/home/ann/pairs.csv")
    with pytest.raises(CritperiodError, match="up to 2 pictures"):
        written(table, files, max_pictures=2)


def test_an_unreadable_picture_does_not_give_its_folder_away(tmp_path):
    (tmp_path / "a.png").symlink_to("nowhere")
    images = ImageFiles.in_folder(tmp_path).join(["a.png"])
    problem = sheet.small_picture(images, "a.png", 8)["problem"]
    assert ("a.png" in problem, str(tmp_path) in problem) == (True, False)


def test_the_files_records_load_as_marks():
    table = "caption,foil\na,b\na,b\nc,d"
    records = Page(written(table)).data["records"]
    review = Review(read_pairs(table.encode(), "pairs.csv"), Marks())
    assert load_marks(review, json.dumps(records[1:]).encode(), "marks.json") == 0
    assert review.rejected == {1, 2}


def test_the_example_has_all_its_pictures_and_a_few_faults():
    file = read_pairs(example_file(), "example.json")
    assert join_images(file, example_images()).problem == ""
    suspicions = rank_pairs(audit_pairs(file.pairs))
    kinds = [reasons[0].kind for reasons in suspicions.reasons if reasons]
    assert (suspicions.count(), kinds.count("equal"), kinds.count("duplicate")) == (11, 1, 1)
