"""The search for heads on a user's table, with a model whose one head is known."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from headlines import check_headline, check_sentence
from pair_sets import PLANTED, QUESTION, planted_model, write_set
from tiny_token_readers import token_reader

from critperiod import CritperiodError, Edit, PictureLab, find_heads
from critperiod.foils.heads.files import search_file
from critperiod.foils.heads.reading import QuestionChoices
from critperiod.probe.heads import HeadSearch


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return planted_model(tmp_path_factory.mktemp("planted"))


@pytest.fixture(scope="module")
def file(model, tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("set") / "pairs", model, 12)


@pytest.fixture
def find(file, model):
    """Searches the table, or a changed copy of it."""
    return lambda rows=file, **options: find_heads(
        rows, **{"model": model, "images": file.parent} | options
    )


def test_the_command_finds_the_planted_head_and_writes_a_report(cli, file, model, tmp_path):
    status, printed, _ = cli("heads", file, "--model", model, "--json", "--out", tmp_path / "out")
    found = json.loads(printed)
    best, *others = found["heads"]
    assert (status, best["layer"], best["head"], best["rank"]) == (0, *PLANTED, 1)
    assert 0.9 < best["low"] < best["share"] < best["high"] < 1.1
    shares = [each["share"] for each in others]
    assert shares == sorted(shares, reverse=True)
    controls = [each["share"] for each in found["sets"] if each["heads"] != "chosen"]
    assert np.abs([*shares, *controls]).max() < 0.05
    assert [found[key] for key in ("chosen_on", "tested_on", "failed")] == [4, 8, 0]
    report = (tmp_path / "out/report.md").read_text("utf-8")
    assert found["sentence"] in report
    assert "gradient shortlisted 12 of the 16" in report
    assert sorted(path.stem for path in tmp_path.glob("out/*.svg")) == ["heads", "shortlist"]


def test_a_share_is_that_of_exact_passes_on_the_test_pairs_alone(file, tmp_path):
    reader = token_reader(tmp_path / "reader")
    rows = pd.read_csv(file).head(5).assign(answer="Red ", foil_answer="blue")
    found = find_heads(rows, model=reader, images=file.parent)
    labs = [
        PictureLab(reader, [file.parent / a, file.parent / b], QUESTION, ["red", "blue"])
        for a, b, pair in zip(rows["image"], rows["foil_image"], found["by_pair"], strict=True)
        if pair["used_to"] == "test"
    ]
    for head in found["heads"]:
        edit = Edit(layer=head["layer"], heads=[head["head"]], source="partner")
        before, after = (sum(lab.metrics(edits)["margin"] for lab in labs) for edits in ([], edit))
        assert head["share"] == pytest.approx((before - after) / before / 2, abs=0.01 / abs(before))
        assert (head["low"], head["high"]) == (None, None)  # too few pairs


def test_a_stopped_search_resumes_and_the_rows_order_does_not_matter(find, file, monkeypatch):
    def stop(stage, done, total):
        if stage.startswith("Testing") and done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        find(on_progress=stop)
    opened, open_lab = [], HeadSearch._lab
    monkeypatch.setattr(HeadSearch, "_lab", lambda *given: opened.append(1) or open_lab(*given))
    assert find()["heads"] == find(pd.read_csv(file)[::-1])["heads"]
    assert len(opened) == 8 - 5


def test_failed_pairs_are_counted_and_unreadable_ones_named(find, file, tmp_path):
    folder = shutil.copytree(file.parent, tmp_path / "copy")
    (folder / "1b.png").write_bytes(b"no picture")
    rows = pd.read_csv(file)
    rows.loc[0, ["answer", "foil_answer"]] = rows.loc[0, ["foil_answer", "answer"]].to_numpy()
    rows.loc[2, "image"] = "lost.png"
    rows.loc[3, "foil_answer"] = rows.loc[3, "answer"].upper()
    rows.loc[4, "question"] = None
    rows.loc[5, "foil_image"] = rows.loc[5, "image"]
    found = find(rows, images=folder)
    reasons = {each["id"]: each["reason"] for each in found["unreadable"]}
    causes = {"p1": "1b.png", "p2": "lost.png", "p3": "different", "p4": "question", "p5": "same"}
    assert reasons.keys() == causes.keys()
    assert all(cause in reasons[name] for name, cause in causes.items())
    assert (found["pairs"], found["failed"]) == (7, 1)


def test_rows_with_the_same_pictures_stay_on_one_side_and_count_once(find, file):
    rows = pd.read_csv(file).head(5)
    exchanged = rows.set_axis(
        ["id", "foil_image", "image", "question", "foil_answer", "answer"], axis=1
    )
    found = find(pd.concat([rows, exchanged], ignore_index=True))
    sides = [pair["used_to"] for pair in found["by_pair"]]
    assert sides[:5] == sides[5:]
    assert (found["tested_on"], found["heads"][0]["low"]) == (8, None)


def test_a_partner_and_the_models_own_answers_stand_in_for_columns(find, file, model):
    found = find(pd.read_csv(file)[["image", "question"]].head(3), partner="colors")
    lab = PictureLab(model, file.parent / "0a.png", QUESTION, partner="colors")
    assert np.mean(found["by_pair"][0]["leads"]) == pytest.approx(lab.metrics()["margin"], abs=1e-3)


def test_a_spreadsheets_file_gives_the_clean_files_result(find, file, tmp_path):
    names = ["ID", "Photo", "Foil image", "Asked", "Answer", "Foil answer"]
    rows = pd.read_csv(file).head(3)
    saved = tmp_path / "saved.csv"
    rows.set_axis(names, axis=1).to_csv(saved, sep=";", encoding="utf-16", index=False)
    assert find(saved, question="Asked")["heads"] == find(rows)["heads"]


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda rows: rows.head(1), {}, "at least 2"),
        (lambda rows: rows.drop(columns="foil_image"), {}, "no column for foil_image"),
        (lambda rows: rows.drop(columns="foil_answer"), {}, "no column for foil_answer"),
        (lambda rows: rows.assign(image="a.png", foil_image="b.png"), {}, "none of its pictures"),
        (lambda rows: rows, {"partner": "blurred"}, "none of colors"),
        (lambda rows: pd.concat([rows] * 200, ignore_index=True), {}, "limit is 2,000 pairs"),
    ],
)
def test_a_set_that_cannot_be_searched_is_refused(find, file, change, options, cause):
    with pytest.raises(CritperiodError, match=cause):
        find(change(pd.read_csv(file)), **options)


def test_the_headline_claims_only_what_the_pairs_show(file, model):
    def finding(rows):
        return search_file(rows, QuestionChoices(), model, file.parent, None, False, "cpu", None)[0]

    rows = pd.read_csv(file)
    whole, few = finding(rows), finding(rows.head(4))
    wrong = finding(rows.assign(answer=rows["foil_answer"], foil_answer=rows["answer"]))
    check_headline(whole), check_headline(few), check_sentence(wrong.sentence)
    assert whole.sentence.startswith("One head carries")
    assert "too few" in few.sentence
    assert "does not clearly prefer" in wrong.sentence
