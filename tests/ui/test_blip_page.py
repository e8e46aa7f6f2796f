"""Who may load a pretrained model on Interventions, and what shows without one."""

import gc
import io
import re
from base64 import b64decode
from weakref import WeakSet

import numpy as np
import pytest
import streamlit as st
import tiny_pretrained
from headless import live_parts, run_page, without_terms
from PIL import Image
from tiny_token_readers import token_reader

from critperiod import CritperiodError, PictureLab
from critperiod.analysis.notation import percent, signed
from critperiod.charts.export import to_png
from critperiod.charts.photos import photo_attention_picture
from critperiod.cli import serving
from critperiod.foils.families.shipped import SETS
from critperiod.pretrained.pictures import question_for_group
from critperiod.store.catalog import APP_FOLDER, home
from critperiod.ui.lab import picture_experiment
from critperiod.ui.server.hosting import HOSTED_VARIABLE, MODEL_VARIABLE
from critperiod.ui.shared import url
from critperiod.ui.workspace.storage import Upload, _owners


def load(folder, model="blip", **query):
    app = run_page("interventions", model=model, **query)
    app.text_input[0].set_value(str(folder))
    next(button for button in app.button if button.label == "Load").click().run()
    assert not app.exception
    return app


def test_a_class_sees_the_finding_and_cannot_load_a_model(monkeypatch):
    monkeypatch.setenv(HOSTED_VARIABLE, "1")
    app = run_page("interventions", model="blip")
    assert any(re.search("head 3 .*layer 10", without_terms(each.value)) for each in app.markdown)
    assert (list(app.text_input), "sliders are off" in app.caption[0].value) == ([], True)


@pytest.mark.parametrize("limit", ["MAX_OPEN", "OPEN_BYTES"])
def test_a_class_has_only_so_many_places_and_leaving_frees_one(limit, tmp_path, monkeypatch):
    monkeypatch.setenv(HOSTED_VARIABLE, "1")
    monkeypatch.setenv(MODEL_VARIABLE, str(tiny_pretrained.answerer(tmp_path)))
    monkeypatch.setattr(picture_experiment, limit, 1)
    monkeypatch.setattr(picture_experiment, "_OPEN", WeakSet())
    first, second = (run_page("interventions", model="blip") for _ in range(2))
    assert "is full" in second.error[0].value
    first.sidebar.number_input[0].set_value(1).run()
    assert "puzzle 1." in live_parts(first)["intervention_caption"]
    first.switch_page(str(APP_FOLDER / "pages" / "scenes.py")).run()
    gc.collect()
    assert "attention" in live_parts(second.run())


def test_the_owner_loads_a_model_and_its_python_gives_the_pages_lab(tmp_path, cli, monkeypatch):
    app = load(tiny_pretrained.answerer(tmp_path / "blip"), view="code", edits="1:partner:0.5:h2")
    code, names = app.code[0].value, {}
    monkeypatch.chdir(tmp_path)
    cli(*code.partition("# from: critperiod ")[2].splitlines()[0].split(), "--count", 1)
    exec(code, names)
    margin = f"margin {names['lab'].metrics(names['edits'])['margin']:+.2f}".replace("-", "−")
    assert margin in live_parts(app)["picture"]


def test_attention_is_weighed_by_what_is_read_unless_that_is_turned_off(tmp_path):
    model = tiny_pretrained.answerer(tmp_path)
    app = load(model, head=2, word=3, cell="B", answer_a="red", answer_b="red cup")
    shown, question, truth = question_for_group(SETS["color"].groups(1), 0)
    lab = PictureLab(model, shown, question)
    _, values = lab.adapter.model._encode(lab.adapter.model.pixels(shown[1]))[0]
    plain = lab.ask().attention[1, 0, 3, 2].ravel()
    weighed = plain * values[2, 1:].norm(dim=1).numpy()
    assert f"layer 0: {percent(weighed.max() / weighed.sum())}<" in live_parts(app)["attention"]
    assert "picture B, weighed" in live_parts(app)["attention_caption"]
    notes = " ".join(caption.value for caption in app.caption)
    assert "“{}” and “{}”".format(*truth) in notes
    assert "can never score higher" in notes
    app.toggle[0].set_value(False).run()
    assert f"layer 0: {percent(plain.max())}<" in live_parts(app)["attention"]
    assert "weighed by" not in live_parts(app)["attention_caption"]


def test_another_architecture_is_refused_on_the_page(tmp_path):
    assert "BlipForQuestionAnswering" in load(tiny_pretrained.matcher(tmp_path)).error[0].value


def test_each_architecture_keeps_its_own_model(tmp_path):
    blip, smol = tiny_pretrained.answerer(tmp_path / "blip"), token_reader(tmp_path / "smol")
    load(smol, "smolvlm"), load(blip, "smolvlm")
    for address, folder in (("blip", blip), ("smolvlm", smol)):
        caption = live_parts(run_page("interventions", model=address))["intervention_caption"]
        assert f"{folder}, revision" in caption


def test_a_press_that_led_to_another_architecture_loads_nothing_later(tmp_path):
    blip, smol = tiny_pretrained.answerer(tmp_path / "blip"), token_reader(tmp_path / "smol")
    load(blip)
    app = load(smol)
    assert "SmolVLM says" in live_parts(app)["headline"]
    app.query_params["model"] = "blip"
    assert f"{blip}, revision" in live_parts(app.run())["intervention_caption"]
    assert not app.error
    assert not [button for button in app.button if button.label.startswith("Download")]


def test_a_press_that_was_left_behind_goes_on_with_the_name_that_was_typed(tmp_path, monkeypatch):
    def leave(name):
        url.write(model="ours")
        st.rerun()

    blip = tiny_pretrained.answerer(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("critperiod.pretrained.sources.download_size", leave)
        app = load(blip)
    assert "BLIP says" not in live_parts(app)["headline"]
    app.query_params["model"] = "blip"
    assert f"{blip}, revision" in live_parts(app.run())["intervention_caption"]


def test_a_family_that_never_ran_with_real_weights_is_offered_once_it_is_named(
    tmp_path, monkeypatch
):
    def offered(**query):
        return run_page("interventions", **query).sidebar.button_group[0].options

    usual = ["Ours", "BLIP", "SmolVLM"]
    assert (offered(), offered(model="qwen")) == (usual, [*usual, "Qwen-VL"])
    llava = token_reader(tmp_path / "llava", "Llava")
    assert "LLaVA says" in live_parts(load(llava, "smolvlm"))["headline"]
    assert offered() == [*usual, "LLaVA"]
    monkeypatch.setenv(MODEL_VARIABLE, str(token_reader(tmp_path / "qwen", "Qwen2VL")))
    assert offered() == [*usual, "LLaVA", "Qwen-VL"]


def test_a_server_offers_several_models_and_loads_each_once(tmp_path, monkeypatch):
    blip, qwen = tiny_pretrained.answerer(tmp_path / "a"), token_reader(tmp_path / "b", "Qwen2VL")
    monkeypatch.setenv(HOSTED_VARIABLE, "1")
    monkeypatch.setenv(MODEL_VARIABLE, f"{blip}\n{qwen}")
    apps = [
        run_page("interventions", model=each, group=n)
        for n, each in enumerate(["blip", "qwen"] * 2)
    ]
    views = [app.session_state["address"].page_state["pictures"] for app in apps]
    assert [view.subject for view in views] == ["BLIP", "Qwen-VL"] * 2
    assert len({view.lab.adapter.model for view in views}) == 2
    assert "sliders are off" in run_page("interventions", model="smolvlm").caption[0].value


def test_a_server_is_refused_two_models_of_one_kind(tmp_path):
    first, second = (str(tiny_pretrained.answerer(tmp_path / name)) for name in "ab")
    with pytest.raises(CritperiodError, match="both a BLIP"):
        serving.serve(model=[first, second])


def test_the_other_question_and_the_mean_reach_the_lab_and_its_python(tmp_path, cli, monkeypatch):
    query = {"view": "code", "edits": "0:mean:1,1:question:1", "region": "0-5"}
    app = load(token_reader(tmp_path / "smol"), "smolvlm", other_ask="what is it?", **query)
    code, names = app.code[0].value, {}
    monkeypatch.chdir(tmp_path)
    cli(*code.partition("# from: critperiod ")[2].splitlines()[0].split(), "--count", 1)
    exec(code, names)
    lab, edits = names["lab"], names["edits"]
    assert (lab.other_question, [edit.source for edit in edits]) == (
        "what is it?",
        ["mean", "question"],
    )
    assert f"margin {signed(lab.metrics(edits)['margin'])}" in live_parts(app)["picture"]


def test_the_color_head_is_patched_on_the_visitor_s_own_pictures(tmp_path):
    Image.new("RGB", (8, 8), "red").save(file := io.BytesIO(), "PNG")
    load(tiny_pretrained.answerer(tmp_path, layers=12))
    _owners[home()].files["picture_a"] = [Upload.of("mine.png", file.getvalue())]
    app = run_page(
        "interventions", model="blip", pictures="uploads", partner="colors", ask="is it red?"
    )
    next(button for button in app.button if button.label == "Patch the color head").click().run()
    parts = live_parts(app)
    assert re.search("mine.png.*head 3 of layer 10 patched", parts["intervention_caption"])
    assert "is it red?" in parts["picture"]


def test_attention_glows_where_the_word_looks_even_on_a_sliver():
    weights = np.eye(1, 16, 3).reshape(4, 4).astype(np.float32)  # the upper right patch
    drawn = photo_attention_picture("", Image.new("RGB", (40, 40)), [weights])
    lit = Image.open(io.BytesIO(b64decode(re.search('base64,(.*?)"', drawn.body)[1])))
    corners = np.array(lit)[20::190, 20::190, 0] > 200
    assert corners.tolist() == [[False, True], [False, False]]
    assert to_png(
        photo_attention_picture("", Image.new("RGB", (768, 1)), [weights]), ""
    ).startswith(b"\x89PNG")
