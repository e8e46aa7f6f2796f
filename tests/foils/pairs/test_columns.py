"""Which columns become captions and foils, which rows are kept, and what an export holds."""

import json
from inspect import signature

import pandas as pd
import pytest

from critperiod import CritperiodError, audit, score
from critperiod.foils.layouts import FoilChoices
from critperiod.foils.pairs.exports import pairs_json, pairs_table
from critperiod.foils.pairs.reading import Pair, read_pairs

VOTED = [
    {"caption": "a dog", "foil": "a big dog", "votes": {"yes": 3}, "kind": "add", "ok": True},
    {"caption": "a big cat", "foil": "a cat", "votes": {"yes": 10}, "kind": "Drop", "ok": False},
    {"caption": "a hen", "foil": "a red hen", "kind": "add", "ok": True},
]


def read(rows, **choices):
    text = rows if isinstance(rows, str) else json.dumps(rows)
    return read_pairs(text.encode(), "f", FoilChoices(**choices))


@pytest.mark.parametrize(
    ("rows", "choices", "pairs"),
    [
        ([{"caption": "t", "foils": ["a", "b"]}], {}, "ta tb"),
        ([{"caption": "t", "foil_1": "a", "foil_2": "b", "foil_3": ""}], {}, "ta tb"),
        ("caption,foils\nt,\"['a', 'b']\"", {}, "ta tb"),
        ([{"caption": "t", "caption2": "u", "negative_caption": "a"}], {}, "ta ua"),
        ([{"sentence_good": "t", "sentence_bad": "a"}], {}, "ta"),
        ([{"caption_options": ["t", "a", "b"]}], {}, "ta tb"),
        ([{"caption_2": "a", "caption_1": "t"}], {}, "ta"),
        ("correct_answer,caption_0,caption_1\n0,t,a\n1,b,u", {}, "ta ub"),
        ("answer,caption_1,caption_2\n1,t,a\n2,b,u", {}, "ta ub"),
        ("answer,caption_1,caption_2\n0,t,a\n1,b,u", {}, "ta ub"),
        (
            [{"options": ["x", "t"], "label": "B"}, {"options": ["u", "y"], "label": "u"}],
            {},
            "tx uy",
        ),
        ("positive,caption_1\nt,a", {}, "ta"),
        ("options,caption_0,caption_1\nnone,t,a", {}, "ta"),
        ("caption,foil,filename\nt,a,\n```,b,", {}, "ta ```b"),
        ([{"caption": "t", "foil": "a", "img": [[0, 255]]}], {}, "ta"),
        ("label,caption_0,caption_1\nanimals,t,a", {}, "ta"),
        ([{"p": "a", "q": "t", "gt": 1}], {"caption": ("p", "q"), "answer": "gt"}, "ta"),
        ([["0.png", "t", "1.png", "a"]], {"caption": ("1",), "foil": ("3",)}, "ta"),
        ("yes,no\nt,a", {"caption": ("0",), "foil": ("1",), "header": True}, "ta"),
        ("yes,no\nt,a", {"caption": ("yes",), "foil": ("no",)}, "ta"),
        ("Good Sentence;badSentence\nt;a", {}, "ta"),
        ("neg_text,pos_text\na,t", {}, "ta"),
        ("text,distractor\nt,a", {}, "ta"),
        ("caption,foil,negative_caption\nt,yes,a", {}, "ta"),
        ("caption,true_caption,foil\nt,t,a", {}, "ta"),
        ("caption,foil\nyes,no", {"caption": ("0",), "foil": ("1",)}, "yesno"),
        ("Text B,Text A,Right one\nt,a,B\nb,u,A", {}, "ta ub"),
        ([{"choices": ["a", "t", "b"], "correct_choice_idx": 1}], {}, "ta tb"),
        ([{"options": ["a", "t"], "answer": None, "label": "B"}], {}, "ta"),
        ([{"options": ["a", "t"], "answer": "t", "label": "B"}], {}, "ta"),
        ([{"options": ["t", "a"], "answer": 1}], {"count_from": 1}, "ta"),
        ([{"options": ["t", "a"], "pick": "B"}], {"answer": "none"}, "ta"),
        ("caption_0,caption_1,image_0,image_1,parts\nt,a,t.png,a.png,2", {}, "ta"),
        ("t,a\nu,b", {"caption": ("0",), "foil": ("1",), "header": False}, "ta ub"),
        ([{"x": {"y": "t"}, "z": ["b", "a"]}], {"caption": ("X.Y",), "foil": ("z.1",)}, "ta"),
    ],
)
def test_each_layout_gives_its_pairs(rows, choices, pairs):
    assert " ".join(pair.caption + pair.foil for pair in read(rows, **choices).pairs) == pairs


def test_a_question_names_its_flags_only_on_the_command_line(cli, tmp_path):
    (file := tmp_path / "f.json").write_text(json.dumps([{"options": ["a", "t"], "answer": 1}]))
    with pytest.raises(CritperiodError, match="count_from=") as asked:
        audit(file)
    assert cli("audit", file)[2] == f"Error: {asked.value} Answer with --count-from.\n"
    assert "--" not in str(asked.value).removeprefix(str(file))
    assert ",t,a," in cli("audit", file, "--count-from", 0, "--rows")[1]


def test_every_automatic_choice_can_be_switched_off():
    rows = "id,caption,foil,image,neg_image\n7,t,a,t.png,a.png"
    assert read(rows).pairs == [Pair("7", "t", "a", "t.png", "a.png")]
    assert read(rows, id="none", image="None", foil_image="none").pairs == [Pair("0", "t", "a")]
    assert read(rows.replace("a.png", '"[1, 2]"')).pairs == [Pair("7", "t", "a", "t.png")]


@pytest.mark.parametrize(
    ("others", "duplicates"),
    [
        ({"id": [1, 2, 3]}, 2),
        ({"video": ["a.mp4", "b.mp4", "a.mp4"]}, 1),
        ({"foil_image": ["a.png", "b.png", "c.png"]}, 0),
        ({"span": [[0, 1], [1, 2], [2, 3]]}, 0),
    ],
)
def test_rows_are_duplicates_only_if_nothing_tells_them_apart(others, duplicates, tmp_path):
    frame = pd.DataFrame({"caption": "it opens", "foil": "it shuts"} | others)
    frame.to_csv(tmp_path / "with an index.csv")
    for file in (frame, tmp_path / "with an index.csv"):
        found = audit(file)
        assert (found["duplicates"], found["repeated_text"]) == (duplicates, 2)


def test_an_answer_takes_its_image_along():
    file = read("answer,caption_0,caption_1,image_0,image_1\n1,a,t,a.png,t.png")
    assert file.pairs == [Pair("0", "t", "a", "t.png", "a.png")]


@pytest.mark.parametrize(
    ("rows", "choices", "cause"),
    [
        ([{"caption": "t", "caption2": "u"}], {}, "no foil column"),
        ([{"captions": ["t", "u"]}], {}, "no foil column"),
        ([["0.png", "t", "a"]], {}, r"0 \('0.png'\), 1 \('t'\), 2 \('a'\)"),
        ("answer,caption_0,caption_1\n0,t,a\n2,u,b", {}, "line 3.* answer '2'.* 2 options"),
        ("caption,foil\nt,False\nu,True", {}, "'foil' labels"),
        ([{"caption": "t", "foil": False}], {}, "'foil'.* no texts"),
        ("caption,positive,foil\nt,u,a", {}, "'caption', 'positive'.* caption[?]"),
        ("caption,foil,image,filename\nt,a,1.png,2.png", {}, "'image'.* image[?]"),
        ("Text A,Text B\nt,a", {}, "which.* caption[?]"),
        ([{"options": ["a", "t"], "pick": "B"}], {}, "does 'pick' name"),
        ("caption_0,caption_1,swapped\nt,a,False\nb,u,True", {}, "does 'swapped' name"),
        ("caption1,caption2,match\nt,a,first\nb,u,second", {}, "does 'match' name"),
        ([{"options": ["a", "t"], "correct_side": "right"}], {}, "does 'correct_side' name"),
        ([{"options": ["a", "t"], "answer": "a", "label": "B"}], {}, "'answer' or 'label'"),
        ([{"options": ["a", "t"], "answer": 1}], {}, "count_from="),
        (VOTED, {"foil": ("fool",)}, "no column 'fool'.* 0 'caption'"),
        (VOTED, {"caption": ("1",), "foil": ("foil",)}, "both caption and foil"),
        (VOTED, {"where": "__import__('os').getcwd()"}, "not one comparison"),
        (VOTED, {"where": "votes.yes>1 and kind=add"}, "not one comparison"),
        (VOTED, {"where": "kind>1"}, "item 1.* 'add'.* number"),
        (VOTED, {"where": "kind=swap"}, "no row has"),
    ],
)
def test_what_is_unclear_is_asked(rows, choices, cause):
    with pytest.raises(CritperiodError, match=cause):
        read(rows, **choices)


@pytest.mark.parametrize(
    ("where", "ids"),
    [("votes.yes>=3", "01"), ("votes.yes < 9.5", "0"), ("kind='drop'", "1"), ("ok != false", "02")],
)
def test_one_comparison_keeps_rows_and_their_ids(where, ids):
    assert "".join(pair.id for pair in read(VOTED, where=where).pairs) == ids


def test_the_command_and_the_api_agree_and_say_what_they_took(cli, tmp_path):
    file = tmp_path / "voted.json"
    file.write_text(json.dumps(VOTED))
    result = audit(file, by="kind", caption=0)
    assert result == json.loads(cli("audit", file, "--by", "kind", "--caption", 0, "--json")[1])
    assert result["columns"] == {"caption": "caption", "foil": "foil", "by": "kind"}
    assert result["ignored"] == ["votes.yes", "ok"]
    assert {k: part["blind"]["shorter"] for k, part in result["by"].items()} == {
        "Drop": 0,
        "add": 1,
    }
    assert audit(pd.DataFrame(VOTED))["blind"] == result["blind"]
    assert "Not used: 'votes.yes', 'kind', 'ok'" in cli("audit", file)[1]
    assert "would be lost" in cli("audit", file, "--balanced", file)[2]


def test_an_export_keeps_the_other_columns_and_reads_back_the_same():
    file = read(VOTED, foil=("kind",))
    kept = json.loads(pairs_json(file, [1]))
    assert (
        kept["1"].items() >= {"votes": {"yes": 10}, "ok": False, "original foil": "a cat"}.items()
    )
    assert read(kept).pairs == [file.pairs[1]]
    assert pairs_table(file, [0, 1])["votes.yes"].tolist() == [3, 10]


def test_a_wrong_value_names_its_keyword():
    with pytest.raises(CritperiodError, match="header_row="):
        audit(pd.DataFrame(VOTED), header_row="top")


def test_every_choice_is_a_keyword():
    choices = set(FoilChoices.model_fields)
    assert choices - set(signature(score).parameters) == set()
    assert choices - set(signature(audit).parameters) == {"caption_id"}  # only scores have one


def test_the_keywords_that_a_question_offers_settle_it(tmp_path):
    (file := tmp_path / "f.csv").write_text("a dog,a cat\na cow,a hen\n")
    with pytest.raises(CritperiodError, match="no_header="):
        audit(file)
    assert audit(file, no_header=True, caption=0, foil=1)["pairs"] == 2


@pytest.mark.parametrize(
    "rows",
    [
        "True\tit is near\nFalse\tit are near\nTrue\twe are\nFalse\twe is",
        "image,caption,label\n1.jpg,a dog,1\n1.jpg,a cat,0",
    ],
)
def test_rows_with_one_labeled_text_are_named_as_such(rows):
    with pytest.raises(CritperiodError, match="single text"):
        read(rows)
