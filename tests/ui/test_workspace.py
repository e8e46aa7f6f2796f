"""What a file leaves open is asked on the page, and each answer can be changed."""

import time
from weakref import WeakSet

from headless import run_page
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from workbooks import hiding_workbook, workbook

from critperiod.ui.shared.cache import WORKSPACE_CACHE
from critperiod.ui.workspace import hosted, memory, storage


def uploaded(name, data, keyless=False):
    app = run_page("foils", keyless=keyless, own_pairs=1)
    app.sidebar.file_uploader[0].set_value((name, data, "application/octet-stream")).run()
    return app


def choose(app, label, value):
    (picker,) = (each for each in [*app.selectbox, *app.multiselect] if each.label == label)
    picker.set_value(value).run()
    assert not app.exception


def text_of(elements):
    return " ".join(element.value for element in elements).replace("\\", "")


def pairs(app):
    return {metric.label: metric.value for metric in app.metric}.get("Pairs")


def test_the_sheet_the_header_and_the_columns_are_asked_in_turn():
    rows = [["Shown", "Not shown"], ["a dog", "a cat"], ["a cow", "a hen"]]
    app = uploaded("mine.xlsx", workbook(About=[["By", "Ann"]], Items=rows))
    assert ("which sheets" in text_of(app.warning), "--" in text_of(app.warning)) == (True, False)
    choose(app, "Sheets", ["Items"])
    assert "row 1" in text_of(app.warning)
    for header, columns, count in (1, rows[0], "2"), (0, "01", "3"), (2, rows[1], "1"):
        choose(app, "Header", header)
        choose(app, "Captions", [columns[0]])
        choose(app, "Foils", [columns[1]])
        assert pairs(app) == count


def test_an_encoding_is_asked_for_and_an_id_can_be_switched_off():
    text = "id,caption,foil\n1,кошка сидит на окне,собака сидит на окне\n1,чашка,ложка"
    app = uploaded("mine.csv", text.encode("cp1251"))
    assert "encoding is not clear" in text_of(app.warning)
    choose(app, "Encoding", "cp1251")
    assert "id '1' is repeated" in text_of(app.warning)
    choose(app, "Id", "none")
    assert (pairs(app), app.dataframe[0].value["foil"][1]) == ("2", "ложка")


def test_the_delimiter_and_total_rows_can_be_chosen():
    app = uploaded("mine.csv", b"caption;foil\nsum;7\na cow;a hen")
    assert "line 2 sum" in text_of(app.warning)
    for totals, count in (False, "2"), (True, "1"):
        choose(app, "Totals and means", totals)
        assert pairs(app) == count
    choose(app, "Delimiter", "tab")
    assert pairs(app) is None


def test_counting_from_is_offered_only_where_there_are_answers():
    app = uploaded("mine.json", b'[{"options": ["a dog", "a cat"], "answer": 1}]')
    assert "0 or from 1" in text_of(app.warning)
    choose(app, "Answers count from", 1)
    assert (pairs(app), "counting from 1" in text_of(app.caption)) == ("1", True)
    app.sidebar.file_uploader[0].set_value(("f.csv", b"caption,foil\na,b", "text/csv")).run()
    assert "Answers count from" not in [picker.label for picker in app.selectbox]


def test_hidden_rows_are_asked_about_and_an_exports_losses_are_named():
    app = uploaded("mine.xlsx", hiding_workbook(rows=[2]))
    assert ("1 hidden row" in text_of(app.warning), pairs(app)) == (True, None)
    for answer, count in ("skip", "2"), ("use", "3"):
        choose(app, "Hidden parts", answer)
        assert pairs(app) == count
    assert all(words in text_of(app.warning) for words in ("Link addresses", "unhide", "'note'"))


def test_the_workspace_holds_the_only_copy_of_an_upload(monkeypatch):
    stores, add = set(), MemoryUploadedFileManager.add_file
    monkeypatch.setattr(
        MemoryUploadedFileManager, "add_file", lambda *given: (stores.add(given[0]), add(*given))
    )
    assert pairs(uploaded("mine.csv", b"caption,foil\na,b")) == "1"
    assert [files for store in stores for files in store.file_storage.values()] == [{}]


def test_past_the_limit_the_oldest_uploads_go_even_if_their_tab_is_open(monkeypatch):
    files = [storage.Upload.of("a.png", bytes(6))]
    old, new = (
        storage.Workspace(last_used=time.time(), files={"picture_a": files}) for _ in range(2)
    )
    monkeypatch.setattr(hosted, "_visitors", {"old": old, "new": new})
    monkeypatch.setattr(hosted, "_MOST_BYTES", 110)
    monkeypatch.setattr(hosted, "reserved_bytes", lambda: 100)
    hosted._drop_unused("new")
    assert (old.size, new.size) == (0, 6)


def test_visitors_tables_share_a_limit_that_the_owner_does_not_have(monkeypatch):
    def table(rows):
        return "mine.csv", b"caption,foil\n" + b"a dog,a cat\n" * rows

    monkeypatch.setattr(memory, "_caches_with_tables", WeakSet())
    monkeypatch.setattr(memory, "TABLE_BYTES", 100_000)  # room for 20 pairs, but not twice
    first, second = (uploaded(*table(20), keyless=True) for _ in range(2))
    assert (pairs(first), pairs(second)) == ("20", None)
    assert "other visitors" in text_of(second.error)
    first.sidebar.file_uploader[0].set_value((*table(21), "text/csv")).run()
    assert pairs(first) == "21"  # her own earlier table is not in her way
    next(button for button in first.button if button.label.startswith("Forget")).click().run()
    assert pairs(second.run()) == "20"
    assert "too little memory" in text_of(uploaded(*table(40), keyless=True).error)
    assert pairs(uploaded(*table(40))) == "40"


def test_a_packed_table_counts_as_what_it_unpacks_to(monkeypatch):
    monkeypatch.setattr(memory, "_caches_with_tables", WeakSet())
    monkeypatch.setattr(memory, "TABLE_BYTES", 2_000_000)
    data = workbook(Items=[["caption", "foil"], *[["a dog " * 200, "a cat " * 200]] * 20])
    assert len(data) < 10_000
    assert "too little memory" in text_of(uploaded("mine.xlsx", data, keyless=True).error)


def test_a_reloaded_page_reads_and_audits_nothing_again():
    def kept(app):
        (entry,) = app.session_state[WORKSPACE_CACHE]._slots["audit"].values()
        return entry.result

    assert kept(uploaded("mine.csv", b"caption,foil\na,b")) is kept(run_page("foils"))


def test_a_closed_tab_gives_its_room_back_unless_it_is_reloading(monkeypatch):
    monkeypatch.setattr(memory, "_caches_with_tables", WeakSet())
    workspace = uploaded("mine.csv", b"caption,foil\na,b", keyless=True).session_state["workspace"]
    workspace.last_used = time.time()
    monkeypatch.setattr(hosted, "_visitors", {"hers": workspace})
    for has_left, returning, is_reserved in (
        (False, "", True),
        (True, "hers", True),
        (True, "", False),
    ):
        monkeypatch.setattr(memory, "_is_tab_closed", lambda _, closed=has_left: closed)
        hosted._drop_unused(returning)
        assert (memory.reserved_bytes() > 0, len(workspace.files["pairs"])) == (is_reserved, 1)
