import errno
import gc
import os
import re
import shutil
import threading

import pytest
import streamlit as st
import tiny_pretrained
from headless import live_parts, run_page, without_terms
from PIL import Image
from sheets import ask, caption_scores, finished, mark, marks, sheet_of

from critperiod.foils.families.sets import GroupSet
from critperiod.foils.pairs import checking
from critperiod.spec.world import World
from critperiod.ui.foils.sheet_route import SheetRequest
from critperiod.ui.server.hosting import HOSTED_VARIABLE
from critperiod.ui.shared.page import as_is
from critperiod.ui.workspace import storage as workspace

KEYS = {
    "compose": ["color1", "cell2", "caption", "against", "foil", "more", "seed", "step"],
    "audit": ["source", "foil", "split", "sheet"],
    "foils": ["pairs"],
    "score": ["foil", "split", "count", "size", "order", "place", "images", "view"],
}
SCORES = "id,c0_i0,c0_i1,c1_i0,c1_i1\n{},1,0,0,1\n0,1,1,1,1\n"


def text_of(elements):
    return " ".join(element.value for element in elements).replace("\\", "")


def labels_of(buttons):
    return " ".join(button.label for button in buttons)


def metrics(app):
    return {metric.label: metric.value for metric in app.metric}


@pytest.mark.parametrize("name", KEYS)
def test_wrong_url_values_give_a_page(name):
    app = run_page(name, **dict.fromkeys(KEYS[name], "-1<b>\0" * 40))
    assert len(app.title) == 1
    assert bool(app.error) == (name == "compose")  # its typed captions cannot be read


def test_composing_follows_the_scene_until_a_caption_is_typed():
    app = run_page("compose", color1="green", more="late.1.800")
    assert app.text_input[0].value == "green circle left of blue square"
    assert "Late, seed 1, step 800" in live_parts(app)["composed"]
    app.text_input[0].set_value("A green circle below a blue square.").run()
    assert re.search("blue square.* not above.* green circle$", app.text_input[0].label)
    assert "caption is false" in text_of(app.warning)


def test_training_foils_are_audited():
    app = run_page("audit", source="training", stream="relational")
    assert "without seeing shape" in text_of(app.markdown)
    assert "22,400 of 22,400" in text_of(app.caption)


def test_a_bad_upload_is_named_and_marks_return_with_their_file():
    good = "caption,foil\na dog,a cat\na cow,a hen\n"
    app = run_page("foils")
    assert "made-up example" in text_of(app.caption)
    send(app, good)
    mark(app, "reject", 1)
    assert "had rejected" not in text_of(app.run().caption)
    send(app, "caption,foil\na dog,\n", "bad.csv")
    assert re.match(r"bad.csv: line 2.* no foil", text_of(app.error))
    assert metrics(app) == {}
    send(app, good)
    assert "had rejected 1 pair" in text_of(app.caption)
    assert marks(app) == "KR"
    press(app, "Keep all")
    assert "had rejected" not in text_of(app.caption)


def send(app, text, name="f.csv"):
    uploader = (app.sidebar.file_uploader or app.file_uploader)[0]
    uploader.set_value((name, text.encode(), "text/csv")).run()
    assert [error.value for error in app.exception] == []


def press(app, label):
    (button,) = (button for button in app.button if label in button.label)
    button.click().run()


def test_unclear_columns_are_asked_for():
    app = run_page("foils", user_pairs=1)
    send(app, "".join(f"p{n}.png,a big dog {n},a big cat {n},{n % 2}\n" for n in range(20)))
    assert (re.findall("no (caption|foil)", text_of(app.warning)), metrics(app)) == (
        ["caption", "foil"],
        {},
    )
    app.multiselect[0].set_value(["1"]).run()
    app.multiselect[1].set_value(["2"]).run()
    assert metrics(app)["Pairs"] == "20"
    assert re.search("'1' as caption.*'2' as foil.*'0', '3'", text_of(app.caption))
    (where,) = (field for field in app.text_input if field.label == "Keep rows where")
    where.set_value("3=1").run()
    assert metrics(app)["Pairs"] == "10"


PAIRS = "name,caption,foil\np,a dog,a cat\nq,a cow,a hen\nr,a cup,a mat\n"


def reviewed():
    """With its second pair rejected. The address spares it the example."""
    app = run_page("foils", user_pairs=1)
    send(app, PAIRS)
    mark(app, "reject", 1)
    return app


def pick_id(app):
    next(picker for picker in app.selectbox if picker.label == "Id").set_value("name").run()


def test_the_owners_review_outlasts_the_server(home, monkeypatch):
    pick_id(reviewed())
    monkeypatch.setattr(workspace, "_owners", {})
    app = run_page("foils")
    assert (ask(app, "listing")["ids"], marks(app)) == (["p", "q", "r"], "KRK")
    press(app, "Forget f")
    assert [*home.glob("workbench/uploads/*")] == []


def test_a_desk_whose_folder_is_deleted_shows_the_example_again(home):
    reviewed()
    shutil.rmtree(home / "workbench")
    assert "does not have" not in text_of(run_page("foils").warning)


def test_two_servers_on_one_folder_keep_each_others_marks(monkeypatch):
    first, first_workspaces = reviewed(), workspace._owners
    monkeypatch.setattr(workspace, "_owners", {})
    mark(run_page("foils"), "reject", 0)
    monkeypatch.setattr(workspace, "_owners", first_workspaces)
    assert marks(mark(first, "reject", 2)) == "RRR"


def test_a_damaged_desk_is_named_and_left_alone(home):
    app, index = reviewed(), home / "workbench" / "desk.json"
    index.write_text("{")
    assert "desk.json is damaged" in ask(app, "reject", 0)["problem"]
    assert ("desk.json is damaged" in text_of(app.run().warning), index.read_text()) == (True, "{")
    index.unlink()
    assert (marks(app.run()), index.read_text().count("reject")) == ("RRK", 2)


def test_marks_made_while_the_disk_is_full_are_saved_once_there_is_room(monkeypatch):
    def refuse(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    app = reviewed()
    with monkeypatch.context() as full_disk:
        full_disk.setattr(os, "fsync", refuse)
        mark(app, "keep", 1)
        problem = ask(app, "reject", 2)["problem"]
        assert (marks(app), "No space left" in problem) == ("KKR", True)
    assert marks(app.run()) == "KKR"
    monkeypatch.setattr(workspace, "_owners", {})
    assert marks(run_page("foils")) == "KKR"


def test_a_hosted_visitor_sees_nobodys_review_and_writes_nothing(home, monkeypatch):
    reviewed()
    saved = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    monkeypatch.setenv(HOSTED_VARIABLE, "1")
    for _ in range(2):
        app = run_page("foils")
        assert "made-up example" in text_of(app.caption)
        assert str(home) not in text_of(app.caption)
        send(app, PAIRS + "s,a fox,an owl")
        assert marks(app) == "KKKK"
        mark(app, "reject", 0)
    assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == saved


def test_the_audit_follows_the_kept_pairs():
    app = run_page("foils")
    assert ("gives foils away" in text_of(app.info), metrics(app)["Pairs"]) == (True, "60")
    press(app, "until no rule")
    kept = metrics(app)["Pairs"]
    assert f"keeps {kept} pairs" in text_of(app.info)
    assert "No model has checked the wording or pictures" in text_of(app.info)
    assert "No text-only rule" in text_of(app.info)
    assert f"Export {kept} balanced" in labels_of(app.download_button)
    app.pills[0].set_value("all").run()
    assert ("gives foils away" in text_of(app.info), metrics(app)["Pairs"]) == (True, "60")


def test_the_export_counts_the_pairs_that_its_rows_can_hold():
    app = run_page("foils", user_pairs=1)
    send(app, "caption,caption2,foil,foil2\na dog,one dog,a cat,one cat")
    mark(app, "reject", 0)
    assert "Export 2 kept" in labels_of(app.run().download_button)
    assert re.search(r"layout\D* 1\b", text_of(app.warning))


def test_a_second_file_of_the_same_name_joins_the_first():
    app = run_page("score")
    for first_id in (5, 6, 5):
        send(app, SCORES.format(first_id), "scores.csv")
    (picker,) = (picker for picker in app.selectbox if picker.label == "Show the scores of")
    assert (picker.options, picker.value) == (["scores (2).csv", "scores.csv"], "scores.csv")


def send_photos(app, tmp_path, **contents):
    Image.new("RGB", (9, 9), "red").save(tmp_path / "p.png")
    photo = (tmp_path / "p.png").read_bytes()
    files = [(f"{name}.png", data or photo, "image/png") for name, data in contents.items()]
    app.sidebar.file_uploader[1].set_value(files).run()


def send_scores(app, text, name="s.csv"):
    (uploader,) = (each for each in app.file_uploader if each.label.startswith("Scores"))
    uploader.set_value((name, text.encode(), "text/csv")).run()


def check_with(app, language="", pictures=""):
    for field in app.text_input:
        if "model" in field.label:
            field.set_value(str(language if "Language" in field.label else pictures))
    press(app.run(), "Check with models")
    return app


def test_a_models_totals_count_neither_rejected_pairs_nor_unreadable_photos(tmp_path):
    app = run_page("foils", user_pairs=1)
    send(app, PAIRS.replace("name", "image"))
    send_photos(mark(app, "reject", 1), tmp_path, p=None, q=None, r=b"no photo")
    finished(check_with(app, pictures=tiny_pretrained.matcher(tmp_path / "model")))
    assert list(caption_scores(app)) == ["0", "1"]
    assert "of 1; ties" in text_of(app.caption)
    assert ask(app, "state")["findings"]["reasons"][2][0][0] == "no_picture"
    assert re.search(r"rejected\D* 1\b", text_of(app.caption))
    assert re.search("'r'[^.]* readable", text_of(app.caption))
    send_photos(app, tmp_path, r=None)
    assert "replaces the earlier r.png" in text_of(app.warning)
    assert list(caption_scores(finished(app))) == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("ids", "rows"),
    [
        (False, "id,c0_i0,c1_i0\n2,1,9\n1,1,2\n0,3,1"),
        (True, "c0_i0,c1_i0\n3,1\n1,9"),
    ],
    ids=["by id", "of the kept export, without ids"],
)
def test_uploaded_scores_meet_their_own_pairs_and_leave_out_rejected_ones(ids, rows):
    app = run_page("foils", user_pairs=1)
    send(app, "id,caption,foil\n2,a dog,a cat\n0,a cow,a hen\n1,a cup,a mat" if ids else PAIRS)
    mark(app, "reject", 1)
    for name in ("s.csv", "t.csv"):
        send_scores(app, rows, name)
    assert caption_scores(app) == ({"2": 3, "1": 1} if ids else {"2": 1, "1": 1, "0": 3})
    assert metrics(app)["One-sided accuracy"] == "50.0%"
    assert re.search(r"\b2\D* both scored\.", text_of(app.caption))


def test_scores_that_count_rows_stay_on_their_pairs(monkeypatch):
    def shown():
        monkeypatch.setattr(workspace, "_owners", {})
        app = run_page("foils")
        assert not app.warning
        return caption_scores(app)

    send_scores(reviewed(), "id,c0_i0,c1_i0\n0,5,1\n1,7,1")
    assert shown() == {"0": 5, "2": 7}
    mark(run_page("foils"), "reject", 0)
    assert shown() == {"0": 5, "2": 7}
    pick_id(run_page("foils"))
    assert shown() == {"p": 5, "r": 7}


def test_one_button_runs_both_models_whose_scores_outlast_the_server(tmp_path, monkeypatch):
    app = run_page("foils", user_pairs=1)
    send(app, "name,image,caption,foil\np,p.png,a red circle,a cat\nq,p.png,a blue square,a hen")
    send_photos(app, tmp_path, p=None)
    assert re.search("Check with models, .* minute", labels_of(app.button))
    assert ask(app, "state")["findings"]["note"].startswith("No model has checked the wording or")
    language = tiny_pretrained.language_model(tmp_path / "language")
    finished(check_with(app, language, tiny_pretrained.matcher(tmp_path / "model")))
    first, state = caption_scores(app), ask(app, "state")
    assert (first["0"] != first["1"], state["progress"]) == (True, "")
    assert "No " not in state["findings"]["note"]
    assert "Check with" not in labels_of(app.button)
    # The cache has it all.
    monkeypatch.setattr("critperiod.pretrained.matching.Matcher.embed_texts", None)
    pick_id(app)
    assert caption_scores(finished(app)) == {"p": first["0"], "q": first["1"]}
    monkeypatch.setattr(workspace, "_owners", {})
    assert caption_scores(finished(run_page("foils"))) == {"p": first["0"], "q": first["1"]}


def test_a_press_outlasts_a_rerun_while_the_model_is_looked_up(tmp_path, monkeypatch):
    asked = []

    def interrupted_once(name):
        asked.append(name)
        if len(asked) == 1:
            st.rerun()
        return 0

    app = run_page("foils", user_pairs=1)
    send(app, PAIRS.replace("name", "image"))
    send_photos(app, tmp_path, p=None, q=None, r=None)
    monkeypatch.setattr("critperiod.pretrained.sources.download_size", interrupted_once)
    finished(check_with(app, pictures=tiny_pretrained.matcher(tmp_path / "model")))
    assert list(caption_scores(app)) == ["0", "1", "2"]


def test_a_name_that_is_corrected_during_the_search_needs_no_second_press(tmp_path, monkeypatch):
    app = run_page("foils", user_pairs=1)
    send(app, PAIRS.replace("name", "image"))
    send_photos(app, tmp_path, p=None, q=None, r=None)
    with monkeypatch.context() as patch:
        patch.setattr("critperiod.pretrained.sources.download_size", lambda name: st.stop())
        check_with(app, pictures=tiny_pretrained.matcher(tmp_path / "wrong"))
    (field,) = (field for field in app.text_input if field.label == "Picture model")
    finished(field.set_value(str(tiny_pretrained.matcher(tmp_path / "right"))).run())
    assert list(caption_scores(app)) == ["0", "1", "2"]


def test_the_cards_fill_in_while_a_model_works_and_keep_what_it_did_when_it_is_stopped(
    tmp_path, monkeypatch
):
    halfway, may_go_on = threading.Event(), threading.Event()

    def pausing(*arguments):
        for update in checking.check_pairs(*arguments):
            yield update
            if update.done == 1:
                halfway.set()
                may_go_on.wait(60)

    monkeypatch.setattr(checking, "_PICTURES_TO_MATCH", 1)
    monkeypatch.setattr("critperiod.ui.workspace.model_runs.check_pairs", pausing)
    app = run_page("foils", user_pairs=1)
    send(app, PAIRS.replace("name", "image"))
    send_photos(app, tmp_path, p=None, q=None, r=None)
    check_with(app, pictures=tiny_pretrained.matcher(tmp_path / "model"))
    assert halfway.wait(60)
    assert (list(caption_scores(app)), "1 of 3" in ask(app, "state")["progress"]) == (["0"], True)
    press(app, "Stop the models")
    may_go_on.set()
    assert "you stopped it" in text_of(finished(app).warning)
    assert (list(caption_scores(app)), "One-sided accuracy" in metrics(app)) == (["0", "1"], False)
    monkeypatch.setattr(workspace, "_owners", {})
    app = run_page("foils")
    assert sheet_of(app).runs.all == []  # it stays stopped after a restart
    check_with(app, pictures=tmp_path / "model")
    assert (list(caption_scores(finished(app))), len(app.warning)) == (["0", "1", "2"], 0)
    monkeypatch.setattr(workspace, "_owners", {})
    assert len(caption_scores(finished(run_page("foils")))) == 3


def test_no_model_is_downloaded_before_the_visitor_agrees(tmp_path, monkeypatch):
    monkeypatch.setattr("critperiod.pretrained.sources.download_size", lambda name: 5_000_000)
    app = check_with(reviewed(), tiny_pretrained.language_model(tmp_path / "model"))
    assert sheet_of(app).runs.all == []
    press(app, "Download 5")
    assert "The language model is" in text_of(finished(app).caption)
    monkeypatch.setattr(workspace, "_owners", {})
    assert "downloaded again" in text_of(finished(run_page("foils")).warning)


def test_a_language_model_stays_a_rule_until_it_is_forgotten(tmp_path, monkeypatch):
    app, folder = reviewed(), tiny_pretrained.language_model(tmp_path / "model")
    pick_id(check_with(app, folder))
    assert "The language model is" in text_of(finished(app).caption)
    monkeypatch.setattr(workspace, "_owners", {})
    assert "The language model is" in text_of(finished(run_page("foils")).caption)
    monkeypatch.setattr(workspace, "_owners", {})
    shutil.rmtree(folder)
    app = finished(run_page("foils"))
    assert (f"{folder} did not finish" in text_of(app.warning), marks(app)) == (True, "KRK")
    press(app, f"Forget {as_is(folder)}")
    assert not run_page("foils").warning


def test_a_mark_is_on_disk_before_the_page_runs_again(monkeypatch):
    reviewed()
    monkeypatch.setattr(workspace, "_owners", {})
    assert marks(run_page("foils")) == "KRK"


def test_a_tab_goes_on_marking_after_another_has_chosen_other_columns():
    first = reviewed()
    pick_id(second := run_page("foils"))
    gc.collect()
    mark(first, "reject", 2)
    assert marks(second) == "KRR"


def test_rejecting_duplicates_spares_the_last_copy_of_a_pair():
    app = run_page("foils", user_pairs=1)
    send(app, "caption,foil\n" + "a dog,a cat\n" * 3)
    press(mark(app, "reject", 0), "Reject 2 duplicates")  # the page has not heard of that mark
    assert (marks(app), "duplicate" in labels_of(app.button)) == ("RKR", False)


def test_undo_remembers_a_limited_number_of_marks(monkeypatch):
    monkeypatch.setattr("critperiod.foils.pairs.marks._MOST_TO_UNDO", 2)
    app = mark(mark(reviewed(), "reject", 0, 2), "keep", 0, 1, 2)
    state = ask(app, "undo")
    assert (state["rejected"], state["canUndo"]) == ([0, 1, 2], False)


def test_a_repeated_request_leaves_another_tabs_later_mark():
    app = reviewed()
    request = SheetRequest(token="", ask="reject", indices=[1], change="first")
    assert 1 in sheet_of(app).answer(request)["rejected"]
    mark(app, "keep", 1)
    assert 1 not in sheet_of(app).answer(request)["rejected"]


def test_keep_all_can_be_undone():
    app = run_page("foils")
    press(app, "Reject 1 duplicate and 1 foil")
    press(app, "Keep all")
    assert "R" not in marks(app)
    assert ask(app, "undo")["rejected"] == [7, 20]


@pytest.mark.parametrize(("name", "slot"), [("foils", "pairs"), ("score", "scores")])
def test_the_example_never_stands_in_for_lost_files(name, slot):
    app = run_page(name, **{f"own_{slot}": 1})
    assert ("Upload them again" in text_of(app.warning), metrics(app)) == (True, {})


def test_scores_with_plain_ids_meet_images_only_once_their_set_is_confirmed():
    app = run_page("score", order="file")
    send(app, SCORES.format(5))
    assert (metrics(app)["Group score"], metrics(app)["Puzzles with a tie"]) == ("50.0%", "1")
    assert "their set" in text_of(app.warning)
    assert "<title>" not in text_of(app.markdown)  # every drawn object has one
    press(app, "256 held-out puzzles (color swap)")
    assert "passes 50% of the puzzles, where guessing passes 25%" in without_terms(
        text_of(app.markdown)
    )
    assert "Unscored: 254" in text_of(app.warning)
    assert ("Puzzle 5" in text_of(app.markdown), "<title>" in text_of(app.markdown)) == (True, True)
    send(app, SCORES.format("cat"))
    assert "Id 'cat'" in text_of(app.caption)
    assert "<title>" not in text_of(app.markdown)


def test_scores_find_the_set_that_they_name():
    shapes = GroupSet(World(), "held-out", "shape")
    app = run_page("score")
    send(app, f"id,c0_i0,c0_i1,c1_i0,c1_i1\n{shapes.name}.0,1,0,0,1")
    assert "1 held-out puzzle (shape swap)" in text_of(app.caption)
    assert "(shipped)" in text_of(app.caption)


def test_plain_ids_are_not_silently_compared_with_another_set():
    shapes = GroupSet(World(), "held-out", "shape")
    app = run_page("score")
    send(app, f"id,c0_i0,c0_i1,c1_i0,c1_i1\n{shapes.name}.0,1,0,0,1", "shapes.csv")
    send(app, SCORES.format(5))
    assert "same pairs?" in text_of(app.warning)
    assert not app.table
    app.checkbox[0].check().run()
    assert len(app.table) == 1
    press(app, "256 held-out puzzles (color swap)")
    assert "for different sets" in text_of(app.error)


def test_scores_are_never_shown_beside_other_pairs():
    app = run_page("foils", user_pairs=1)
    send(app, "caption,foil\na dog,a cat")
    send_scores(app, "id,caption_score,foil_score\n0,2,1")
    assert caption_scores(app) == {"0": 2}
    send(app, "caption,foil\na cow,a hen")
    assert (caption_scores(app), "Margin" in metrics(app)) == ({}, False)
    send_scores(app, "id,c0_i0,c1_i0,caption,foil\n0,2,1,a dog,a cat")
    assert ("not the same pairs" in text_of(app.warning), caption_scores(app)) == (True, {})
    press(app, "Forget s")
    send_scores(app, "id,c0_i0,c1_i0\nseen.color.123abc.0,2,1")
    assert ("for the exported groups" in text_of(app.warning), caption_scores(app)) == (True, {})


def test_siglip_stands_beside_our_models_without_the_extra(monkeypatch):
    monkeypatch.setattr("critperiod.pretrained.sources.is_installed", lambda: False)
    app = run_page("score", view="siglip")
    headline, *notes = (without_terms(each.value) for each in app.main.markdown)
    assert re.findall(r"\d+%", headline) == ["98%", "15%"]
    assert "foreign to them" in headline
    assert re.search(r"BLIP \d+%, Early \d+% and Late \d+%", " ".join(notes))
    assert '-e ".[pretrained]"' in text_of(run_page("foils").caption)


@pytest.mark.parametrize("name", ["foils", "score"])
def test_hosted_visitors_cannot_name_a_model(name, monkeypatch):
    assert len(run_page(name).text_input) > 0
    monkeypatch.setenv(HOSTED_VARIABLE, "1")
    assert len(run_page(name).text_input) == 0


def test_scores_break_down_by_a_column():
    app = run_page("score", user_scores=1)
    send(app, "id,c0_i0,c1_i0,kind\n0,2,1,a\n1,1,2,a\n2,3,1,b")
    (picker,) = (picker for picker in app.selectbox if picker.label == "Break down by")
    table = picker.set_value("kind").run().table[0].value
    shares = [shown.replace("\\", "").split()[0] for shown in table.iloc[:, 2]]
    assert shares == ["50.0%", "100.0%", "75.0%"]
