import errno
import os
import re
import shutil

import pytest
import tiny_pretrained
from headless import live_parts, run_page, without_terms
from PIL import Image

from critperiod.foils.families.sets import GroupSet
from critperiod.spec.world import World
from critperiod.ui.server.hosting import HOSTED_VARIABLE
from critperiod.ui.shared.page import as_is
from critperiod.ui.workspace import storage as workspace

KEYS = {
    "compose": ["color1", "cell2", "caption", "against", "foil", "more", "seed", "step"],
    "audit": ["source", "foil", "split", "sheet"],
    "foils": ["sheet", "pairs"],
    "score": ["foil", "split", "count", "size", "order", "place", "images", "view"],
}
SCORES = "id,c0_i0,c0_i1,c1_i0,c1_i1\n{},1,0,0,1\n0,1,1,1,1\n"


def text_of(elements):
    return " ".join(element.value for element in elements).replace("\\", "")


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
    assert "made-up example" in text_of(app.info)
    send(app, good)
    app.radio[1].set_value("Reject").run()
    send(app, "caption,foil\na dog,\n", "bad.csv")
    assert re.match(r"bad.csv: line 2.* no foil", text_of(app.error))
    assert metrics(app) == {}
    send(app, good)
    assert [radio.value for radio in app.radio] == ["Keep", "Reject"]


def send(app, text, name="f.csv"):
    uploader = (app.sidebar.file_uploader or app.file_uploader)[0]
    uploader.set_value((name, text.encode(), "text/csv")).run()
    assert [error.value for error in app.exception] == []


def press(app, label):
    (button,) = (button for button in app.button if label in button.label)
    button.click().run()


def test_unclear_columns_are_asked_for_and_a_new_file_starts_at_its_first_sheet():
    app = run_page("foils", sheet=2, user_pairs=1)
    send(app, "".join(f"p{n}.png,a big dog {n},a big cat {n},{n % 2}\n" for n in range(20)))
    assert (re.findall("no (caption|foil)", text_of(app.warning)), metrics(app)) == (
        ["caption", "foil"],
        {},
    )
    app.multiselect[0].set_value(["1"]).run()
    app.multiselect[1].set_value(["2"]).run()
    assert (metrics(app)["Pairs"], app.number_input[0].value) == ("20", 1)
    assert re.search("'1' as caption.*'2' as foil.*'0', '3'", text_of(app.caption))
    app.text_input[0].set_value("3=1").run()
    assert metrics(app)["Pairs"] == "10"


PAIRS = "name,caption,foil\np,a dog,a cat\nq,a cow,a hen\nr,a cup,a mat\n"


def marks(app):
    return "".join(radio.value[0] for radio in app.radio)


def reviewed():
    """With its second pair rejected. The address spares it the example."""
    app = run_page("foils", user_pairs=1)
    send(app, PAIRS)
    app.radio[1].set_value("Reject").run()
    return app


def pick_id(app):
    (picker,) = (picker for picker in app.selectbox if picker.label == "Id")
    picker.set_value("name").run()


def test_the_owners_review_outlasts_the_server(home, monkeypatch):
    pick_id(reviewed())
    monkeypatch.setattr(workspace, "_owners", {})
    app = run_page("foils")
    assert ("Id q" in text_of(app.caption), marks(app)) == (True, "KRK")
    press(app, "Forget f")
    assert [*home.glob("workbench/uploads/*")] == []


def test_a_desk_whose_folder_is_deleted_shows_the_example_again(home):
    reviewed()
    shutil.rmtree(home / "workbench")
    assert "does not have" not in text_of(run_page("foils").warning)


def test_two_servers_on_one_folder_keep_each_others_marks(monkeypatch):
    first, first_workspaces = reviewed(), workspace._owners
    monkeypatch.setattr(workspace, "_owners", {})
    run_page("foils").radio[0].set_value("Reject").run()
    monkeypatch.setattr(workspace, "_owners", first_workspaces)
    assert marks(first.radio[2].set_value("Reject").run()) == "RRR"


def test_a_damaged_desk_is_named_and_left_alone(home):
    app, index = reviewed(), home / "workbench" / "desk.json"
    index.write_text("{")
    app.radio[0].set_value("Reject").run()
    assert ("desk.json is damaged" in text_of(app.warning), index.read_text()) == (True, "{")
    index.unlink()
    assert (marks(app.run()), index.read_text().count("reject")) == ("RRK", 2)


def test_marks_made_while_the_disk_is_full_are_saved_once_there_is_room(monkeypatch):
    def refuse(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    app = reviewed()
    with monkeypatch.context() as full_disk:
        full_disk.setattr(os, "fsync", refuse)
        app.radio[1].set_value("Keep").run()
        app.radio[2].set_value("Reject").run()
        assert (marks(app), "No space left" in text_of(app.warning)) == ("KKR", True)
    assert marks(app.run()) == "KKR"
    monkeypatch.setattr(workspace, "_owners", {})
    assert marks(run_page("foils")) == "KKR"


def test_a_hosted_visitor_sees_nobodys_review_and_writes_nothing(home, monkeypatch):
    reviewed()
    saved = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    monkeypatch.setenv(HOSTED_VARIABLE, "1")
    for _ in range(2):
        app = run_page("foils")
        assert "made-up example" in text_of(app.info)
        assert str(home) not in text_of(app.caption)
        send(app, PAIRS + "s,a fox,an owl")
        assert marks(app) == "KKKK"
        app.radio[0].set_value("Reject").run()
    assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == saved


def test_the_audit_follows_the_kept_pairs():
    app = run_page("foils")
    assert ("With no picture" in text_of(app.info), metrics(app)["Pairs"]) == (True, "91")
    press(app, "Keep a balanced subset")
    kept = metrics(app)["Pairs"]
    assert f"keeps {kept} pairs" in text_of(app.info)
    assert "No text-only rule" in text_of(app.info)
    assert f"Export {kept} balanced" in [button.label for button in app.download_button]
    app.pills[0].set_value("all").run()
    assert ("With no picture" in text_of(app.info), metrics(app)["Pairs"]) == (True, "91")


def test_the_export_counts_the_pairs_that_its_rows_can_hold():
    app = run_page("foils", user_pairs=1)
    send(app, "caption,caption2,foil,foil2\na dog,one dog,a cat,one cat")
    app.radio[0].set_value("Reject").run()
    assert "Export 2 kept" in [button.label for button in app.download_button]
    assert re.search(r"layout\D* 1\b", text_of(app.warning))


def test_a_second_file_of_the_same_name_joins_the_first():
    app = run_page("score")
    for first_id in (5, 6, 5):
        send(app, SCORES.format(first_id), "scores.csv")
    (picker,) = (picker for picker in app.selectbox if picker.label == "Show the scores of")
    assert (picker.options, picker.value) == (["scores (2).csv", "scores.csv"], "scores.csv")


def test_a_model_scores_neither_rejected_pairs_nor_unreadable_photos(tmp_path):
    Image.new("RGB", (9, 9), "red").save(tmp_path / "p.png")
    app = run_page("foils", user_pairs=1)
    send(app, PAIRS.replace("name", "image"))
    app.radio[1].set_value("Reject").run()
    app = run_page("score", view="images")
    photo = (tmp_path / "p.png").read_bytes()
    photos = [("p.png", photo), ("q.png", photo), ("r.png", b"no photo")]
    app.file_uploader[1].set_value([(*each, "image/png") for each in photos]).run()
    name_model(app, "Score", tiny_pretrained.matcher(tmp_path / "model"))
    assert text_of(app.subheader).endswith(" of 1")
    assert re.search(r"rejected\D* 1\b", text_of(app.caption))
    assert re.search("'r'[^.]* readable", text_of(app.caption))
    app.file_uploader[1].set_value([("r.png", photo, "image/png")]).run()
    assert "replaces the earlier r.png" in text_of(app.warning)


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
    app.radio[1].set_value("Reject").run()
    app = run_page("score", view="images")
    for name in ("s.csv", "t.csv"):
        app.file_uploader[2].set_value((name, rows.encode(), "text/csv")).run()
    assert "Failures first: 1 of 2" in text_of(app.subheader)
    assert f"Id {1 if ids else 2}: caption 1.00, foil 9.00" in text_of(app.caption)
    assert re.search(r"\b2\D* both scored\.", text_of(app.caption))


def test_scores_that_count_rows_stay_on_their_pairs(monkeypatch):
    def shown():
        app = run_page("score", view="images")
        assert not app.warning
        return re.findall(r"Id (\w): caption (\d)", text_of(app.caption))

    reviewed()
    scores = ("s.csv", b"id,c0_i0,c1_i0\n0,5,1\n1,7,1", "text/csv")
    run_page("score", view="images").file_uploader[2].set_value(scores).run()
    assert shown() == [("0", "5"), ("2", "7")]
    monkeypatch.setattr(workspace, "_owners", {})
    review = run_page("foils").radio[0].set_value("Reject").run()
    assert shown() == [("2", "7")]
    pick_id(review)
    monkeypatch.setattr(workspace, "_owners", {})
    assert shown() == [("r", "7")]


def name_model(app, action, folder):
    (field,) = (field for field in app.text_input if "model" in field.label)
    field.set_value(str(folder))
    press(app, action)


def test_a_models_scores_outlast_a_mark_another_id_and_the_server(tmp_path, monkeypatch):
    def shown():
        app = run_page("score", view="images")
        return dict(re.findall(r"Id (\w): caption ([^,]+)", text_of(app.caption)))

    review = run_page("foils", user_pairs=1)
    send(review, "name,image,caption,foil\np,p.png,a red circle,a cat\nq,p.png,a blue square,a hen")
    Image.new("RGB", (9, 9), "red").save(tmp_path / "p.png")
    app, photo = run_page("score", view="images"), (tmp_path / "p.png").read_bytes()
    app.file_uploader[1].set_value([("p.png", photo, "image/png")]).run()
    name_model(app, "Score", tiny_pretrained.matcher(tmp_path / "model"))
    first = shown()
    assert first["0"] != first["1"]
    monkeypatch.setattr(
        "critperiod.pretrained.matching.Matcher.embed_texts", None
    )  # the cache has it all
    review.radio[0].set_value("Reject").run()
    assert shown() == {"1": first["1"]}
    pick_id(review)
    assert shown() == {"q": first["1"]}
    monkeypatch.setattr(workspace, "_owners", {})
    press(run_page("foils"), "Keep all")
    assert shown() == {"p": first["0"], "q": first["1"]}


def test_a_language_model_stays_a_rule_until_it_is_forgotten(tmp_path, monkeypatch):
    app, folder = reviewed(), tiny_pretrained.language_model(tmp_path / "model")
    name_model(app, "Add", folder)
    pick_id(app)
    assert "The language model is" in text_of(app.caption)
    monkeypatch.setattr(workspace, "_owners", {})
    assert "The language model is" in text_of(run_page("foils").caption)
    monkeypatch.setattr(workspace, "_owners", {})
    shutil.rmtree(folder)
    app = run_page("foils")
    assert (f"{folder} are not shown" in text_of(app.warning), marks(app)) == (True, "KRK")
    press(app, f"Forget {as_is(folder)}")
    assert not run_page("foils").warning


def test_keep_all_can_be_undone():
    app = run_page("foils")
    press(app, "Reject 2 faulty")
    press(app, "Keep all")
    assert "Reject" not in [radio.value for radio in app.radio]
    press(app, "Undo")
    assert [radio.value for radio in app.radio][:3] == ["Reject", "Reject", "Keep"]


@pytest.mark.parametrize(("name", "slot"), [("foils", "pairs"), ("score", "scores")])
def test_the_example_never_stands_in_for_lost_files(name, slot):
    app = run_page(name, **{f"own_{slot}": 1})
    assert ("Upload them again" in text_of(app.warning), metrics(app)) == (True, {})


def test_scores_with_plain_ids_meet_images_only_once_their_set_is_confirmed():
    app = run_page("score", order="file")
    send(app, SCORES.format(5))
    assert (metrics(app)["Group score"], metrics(app)["Groups with a tie"]) == ("50.0%", "1")
    assert "their set" in text_of(app.warning)
    assert "<title>" not in text_of(app.markdown)  # every drawn object has one
    press(app, "256 held-out groups (color swap)")
    assert "Unscored: 254" in text_of(app.warning)
    assert ("Id 5" in text_of(app.markdown), "<title>" in text_of(app.markdown)) == (True, True)
    send(app, SCORES.format("cat"))
    assert "Id 'cat'" in text_of(app.caption)
    assert "<title>" not in text_of(app.markdown)


def test_scores_find_the_set_that_they_name():
    shapes = GroupSet(World(), "held-out", "shape")
    app = run_page("score")
    send(app, f"id,c0_i0,c0_i1,c1_i0,c1_i1\n{shapes.name}.0,1,0,0,1")
    assert "1 held-out group (shape swap)" in text_of(app.caption)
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
    press(app, "256 held-out groups (color swap)")
    assert "for different sets" in text_of(app.error)


def test_scores_are_never_shown_beside_other_pairs():
    def bring(text):
        app.file_uploader[2].set_value(("s.csv", text.encode(), "text/csv")).run()

    app = run_page("score", view="images")
    send(app, "caption,foil\na dog,a cat")
    bring("id,caption_score,foil_score\n0,2,1")
    assert "Failures first: 0 of 1" in text_of(app.subheader)
    send(app, "caption,foil\na cow,a hen")
    assert metrics(app) == {}
    bring("id,c0_i0,c1_i0,caption,foil\n0,2,1,a dog,a cat")
    assert ("not the same pairs" in text_of(app.warning), text_of(app.subheader)) == (True, "")
    press(app, "Forget s")
    bring("id,c0_i0,c1_i0\nseen.color.123abc.0,2,1")
    assert ("for the exported groups" in text_of(app.warning), text_of(app.subheader)) == (True, "")


def test_siglip_stands_beside_our_models_without_the_extra(monkeypatch):
    monkeypatch.setattr("critperiod.pretrained.sources.is_installed", lambda: False)
    app = run_page("score", view="siglip")
    headline, notes = (without_terms(each.value) for each in app.main.markdown[1:3])
    assert re.findall(r"SigLIP|BLIP|Early|Late|\d+%", headline) == ["SigLIP", "98%", "2%"]
    assert "BLIP 59%, Early 79% and Late 92%" in notes
    assert "foreign to them" in notes
    assert '-e ".[pretrained]"' in text_of(run_page("foils").caption)


@pytest.mark.parametrize("name", ["foils", "score"])
def test_hosted_visitors_cannot_name_a_model(name, monkeypatch):
    assert len(run_page(name).text_input) == 1
    monkeypatch.setenv(HOSTED_VARIABLE, "1")
    assert len(run_page(name).text_input) == 0


def test_scores_break_down_by_a_column():
    app = run_page("score", user_scores=1)
    send(app, "id,c0_i0,c1_i0,kind\n0,2,1,a\n1,1,2,a\n2,3,1,b")
    (picker,) = (picker for picker in app.selectbox if picker.label == "Break down by")
    table = picker.set_value("kind").run().table[0].value
    shares = [shown.replace("\\", "").split()[0] for shown in table.iloc[:, 2]]
    assert shares == ["50.0%", "100.0%", "75.0%"]
