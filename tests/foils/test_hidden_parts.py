"""No export shows what a workbook hides, and what an export loses is said."""

import io
import json
import re
import zipfile

import pytest
from python_calamine import CalamineWorkbook
from workbooks import hiding_workbook
from xlsxwriter import Workbook

from critperiod import CritperiodError, audit
from critperiod.errors import AmbiguousInput
from critperiod.foils.layouts import FoilChoices
from critperiod.foils.pairs.exports import kept_file
from critperiod.foils.pairs.marks import Marks, Review
from critperiod.foils.pairs.reading import read_pairs
from critperiod.foils.scores.reading import read_scores
from critperiod.tables.hidden import hidden_columns


def read(data, **choices):
    return read_pairs(data, "f", FoilChoices(**choices))


def ids(data, **choices):
    return [pair.id for pair in read(data, **choices).pairs]


def rewritten(data, old, new):
    with zipfile.ZipFile(io.BytesIO(data)) as source:
        parts = {name: re.sub(old, new, source.read(name)) for name in source.namelist()}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return file.getvalue()


def test_an_exported_workbook_hides_what_the_original_hid():
    found = kept_file(read(hiding_workbook(rows=[3]), hidden="use"), [1, 2])
    sheets = CalamineWorkbook.from_filelike(io.BytesIO(found)).sheets_metadata
    states = [str(sheet.visible).rpartition(".")[2] for sheet in sheets]
    assert states == ["Hidden", "Visible", "VeryHidden", "Visible"]
    items = zipfile.ZipFile(io.BytesIO(found)).read("xl/worksheets/sheet2.xml").decode()
    assert re.findall(r'<col min="(\d)" max="(\d)"[^>]*hidden', items) == [("4", "4"), ("6", "6")]
    assert (ids(found, hidden="use"), ids(found, hidden="skip")) == (["12", "13"], ["12"])


@pytest.mark.parametrize("way", ["merge", "format", "merge over nothing"])
def test_a_value_under_a_merge_or_an_empty_format_hides_its_column(way):
    with Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for row, values in enumerate([["caption", "foil", "note"], [*"abx"], [*"cd"]]):
            sheet.write_row(row, 0, values)
        if way != "format":
            sheet.merge_range("C2:C3", "x")
        if way != "merge over nothing":
            empty = book.add_format({"num_format": '"";"";"";""'}) if way == "format" else None
            sheet.write("C3", "secret", empty)
    expected = [] if way == "merge over nothing" else ["note"]
    assert hidden_columns(read(file.getvalue()).table) == expected


@pytest.mark.parametrize("name", ["fair.json", "fair.csv"])
def test_other_exports_leave_it_out_and_say_so(name, tmp_path):
    (tmp_path / "f.xlsx").write_bytes(hiding_workbook(rows=[2]))
    files = {"balanced": tmp_path / name, "rows": tmp_path / "rows.csv"}
    notes = " ".join(audit(tmp_path / "f.xlsx", hidden="skip", **files)["notes"])
    written = "".join(path.read_text("utf-8") for path in files.values())
    assert set(re.findall("secret|dog|cow|hen|source", written)) == {"dog", "hen", "source"}
    assert all(words in notes for words in ("1 hidden row", "'note', 'price'", "Link addresses"))
    assert re.search(r"\.xlsx.* contains .*hidden sheets", notes)


@pytest.mark.parametrize(
    ("hidden", "answers"),
    [
        ({"rows": [1]}, {"hidden": "use"}),
        ({"hides_items": True}, {"sheet": "Items"}),
        ({"columns": [0]}, {"id": "id"}),
        ({"columns": [2]}, {"hidden": "use"}),
    ],
)
def test_pairs_come_from_hidden_parts_only_by_choice(hidden, answers):
    with pytest.raises(AmbiguousInput) as asked:
        read(data := hiding_workbook(**hidden))
    assert (asked.value.options[0], ids(data, **answers)) == ("hidden", ["11", "12", "13"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'hidden="1"', b"hidden='true'"),
        (b'(<row [^>]*)hidden="1"', rb'\1ht="0"'),
        (rb'<row r="\d"', b"<row"),
        (b'Target="worksheets', b'Target="/xl/worksheets'),
    ],
)
def test_other_programs_ways_to_hide_a_row_are_known(old, new):
    assert ids(rewritten(hiding_workbook(rows=[2]), old, new), hidden="skip") == ["11", "13"]


def test_marks_stay_on_their_rows_whether_hidden_ones_are_used_or_not():
    data, marks = hiding_workbook(rows=[1]), Marks()
    Review(read(data, hidden="use"), marks).reject([0, 2])
    review = Review(read(data, hidden="skip"), marks)
    assert (review.rejected, review.unplaced) == ({1}, 0)


def test_hidden_scores_are_asked_about_too():
    data = rewritten(hiding_workbook(rows=[2]), b"<t>a ...</t>", b"<t>1</t>")
    columns = {"sheet": "Items", "caption": "caption", "foil": "foil"}
    with pytest.raises(AmbiguousInput, match="1 hidden row"):
        read_scores(data, "f", FoilChoices(**columns))
    assert read_scores(data, "f", FoilChoices(hidden="skip", **columns))[0].ids == ["11", "13"]


def test_the_command_names_its_option(cli, tmp_path):
    (path := tmp_path / "f.xlsx").write_bytes(hiding_workbook(rows=[1]))
    assert "--hidden" in cli("audit", path)[2]
    assert json.loads(cli("audit", path, "--hidden", "skip", "--json")[1])["pairs"] == 2
    assert "use or skip" in cli("audit", path, "--hidden", "no")[2]
    with pytest.raises(CritperiodError, match=r"\ball\b.* hidden"):
        read(hiding_workbook(rows=[1, 2, 3]), hidden="skip")


def test_an_open_document_is_read_only_if_it_hides_nothing():
    def document(attribute):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        rows = "".join(
            f"<table:table-row {attribute}>{''.join(map(cell.format, texts))}</table:table-row>"
            for texts in (["caption", "foil"], ["a dog", "a cat"])
        )
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest/>")
            archive.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
        return file.getvalue()

    assert ids(document("")) == ["0"]
    with pytest.raises(CritperiodError, match="save it as one"):
        read(document('table:visibility="filter"'))
