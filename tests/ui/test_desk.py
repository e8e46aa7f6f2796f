"""What a file leaves open is asked on the page, and each answer can be changed."""

import time

from headless import run_page
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from workbooks import hiding_workbook, workbook

from critperiod.ui.desk import keeping


def uploaded(name, data):
    app = run_page("foils", own_pairs=1)
    app.sidebar.file_uploader[0].set_value((name, data, "application/octet-stream")).run()
    return app


def choose(app, label, value):
    (picker,) = (each for each in [*app.selectbox, *app.multiselect] if each.label == label)
    picker.set_value(value).run()
    assert not app.exception


def said(elements):
    return " ".join(element.value for element in elements).replace("\\", "")


def pairs(app):
    return {metric.label: metric.value for metric in app.metric}.get("Pairs")


def test_the_sheet_the_header_and_the_columns_are_asked_in_turn():
    rows = [["Shown", "Not shown"], ["a dog", "a cat"], ["a cow", "a hen"]]
    app = uploaded("mine.xlsx", workbook(About=[["By", "Ann"]], Items=rows))
    assert ("which sheets" in said(app.warning), "--" in said(app.warning)) == (True, False)
    choose(app, "Sheets", ["Items"])
    assert "does row 1 name the columns?" in said(app.warning)
    for header, columns, count in (1, rows[0], "2"), (0, "01", "3"), (2, rows[1], "1"):
        choose(app, "Header", header)
        choose(app, "Captions", [columns[0]])
        choose(app, "Foils", [columns[1]])
        assert pairs(app) == count


def test_an_encoding_is_asked_for_and_an_id_can_be_switched_off():
    text = "id,caption,foil\n1,кошка сидит на окне,собака сидит на окне\n1,чашка,ложка"
    app = uploaded("mine.csv", text.encode("cp1251"))
    assert "encoding is not clear" in said(app.warning)
    choose(app, "Encoding", "cp1251")
    assert "id '1' is repeated" in said(app.warning)
    choose(app, "Id", "none")
    assert (pairs(app), app.dataframe[0].value["foil"][1]) == ("2", "ложка")


def test_the_delimiter_and_total_rows_can_be_chosen():
    app = uploaded("mine.csv", b"caption;foil\nsum;7\na cow;a hen")
    assert "does line 2 sum up other rows?" in said(app.warning)
    for totals, count in (False, "2"), (True, "1"):
        choose(app, "Totals and means", totals)
        assert pairs(app) == count
    choose(app, "Delimiter", "tab")
    assert pairs(app) is None


def test_counting_from_is_offered_only_where_there_are_answers():
    app = uploaded("mine.json", b'[{"options": ["a dog", "a cat"], "answer": 1}]')
    assert "from 0 or from 1" in said(app.warning)
    choose(app, "Answers count from", 1)
    assert (pairs(app), "counting from 1" in said(app.caption)) == ("1", True)
    app.sidebar.file_uploader[0].set_value(("f.csv", b"caption,foil\na,b", "text/csv")).run()
    assert "Answers count from" not in [picker.label for picker in app.selectbox]


def test_hidden_rows_are_asked_about_and_an_exports_losses_are_named():
    app = uploaded("mine.xlsx", hiding_workbook(rows=[2]))
    assert ("1 hidden row" in said(app.warning), pairs(app)) == (True, None)
    for answer, count in ("skip", "2"), ("use", "3"):
        choose(app, "Hidden parts", answer)
        assert pairs(app) == count
    assert "Link addresses, pictures" in said(app.caption)
    assert "hidden columns: 'note'" in said(app.caption)


def test_the_desk_holds_the_only_copy_of_an_upload(monkeypatch):
    stores, add = set(), MemoryUploadedFileManager.add_file
    monkeypatch.setattr(
        MemoryUploadedFileManager, "add_file", lambda *given: (stores.add(given[0]), add(*given))
    )
    assert pairs(uploaded("mine.csv", b"caption,foil\na,b")) == "1"
    assert [files for store in stores for files in store.file_storage.values()] == [{}]


def test_past_the_limit_the_oldest_uploads_go_even_if_their_tab_is_open(monkeypatch):
    files = [keeping.Upload.of("a.png", bytes(6))]
    old, new = (keeping.Desk(used=time.time(), files={"picture_a": files}) for _ in range(2))
    monkeypatch.setattr(keeping, "_visitors", {"old": old, "new": new})
    monkeypatch.setattr(keeping, "_MOST_BYTES", 10)
    keeping._clear_out()
    assert (old.size, new.size) == (0, 6)
