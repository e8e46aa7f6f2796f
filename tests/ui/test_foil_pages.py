import pytest
from headless import run_page

KEYS = {
    "compose": ["color1", "cell2", "caption", "against", "foil", "more", "seed", "step"],
    "audit": ["source", "foil", "split", "sheet"],
    "foils": ["sheet"],
    "score": ["foil", "split", "count", "size", "order", "place", "images"],
}
SCORES = "id,c0_i0,c0_i1,c1_i0,c1_i1\n{},1,0,0,1\n0,1,1,1,1\n"


def said(elements):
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
    assert "Late, seed 1, step 800" in said(app.markdown)
    app.text_input[0].set_value("A green circle below a blue square.").run()
    assert app.text_input[0].label.endswith("the blue square is not above the green circle")
    assert "caption is false" in said(app.warning)


def test_training_foils_are_audited():
    app = run_page("audit", source="training", stream="relational")
    assert "without seeing shape" in said(app.info)
    assert "22,400 of 22,400" in said(app.caption)


def test_a_bad_upload_is_named_and_marks_return_with_their_file():
    good = ("good.csv", b"caption,foil\na dog,a cat\na cow,a hen\n", "text/csv")
    app = run_page("foils")
    assert "made-up example" in said(app.info)
    app.file_uploader[0].set_value(good).run()
    app.radio[1].set_value("Reject").run()
    app.file_uploader[0].set_value(("bad.csv", b"caption,foil\na dog,\n", "text/csv")).run()
    assert (said(app.error), metrics(app)) == ("bad.csv: line 2 has no foil", {})
    app.file_uploader[0].set_value(good).run()
    assert [radio.value for radio in app.radio] == ["Keep", "Reject"]
    assert metrics(run_page("foils"))["Pairs"] != metrics(app)["Pairs"]  # another visitor


def test_scores_meet_images_by_id_or_not_at_all():
    app = run_page("score", order="file")
    app.file_uploader[0].set_value(("s.csv", SCORES.format(5).encode(), "text/csv")).run()
    assert (metrics(app)["Group score"], metrics(app)["Groups with a tie"]) == ("50.0%", "1")
    assert "Unscored: 254" in said(app.warning)
    assert "Id 5" in said(app.markdown)
    app.file_uploader[0].set_value(("s.csv", SCORES.format("cat").encode(), "text/csv")).run()
    assert "Id 'cat' is not among" in said(app.caption)
    assert "<title>" not in said(app.markdown)  # every drawn object has one
