import csv
import io
import json
import unicodedata

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multinomial

from critperiod import audit
from critperiod.analysis.notation import percent
from critperiod.foils.accuracy import accuracy
from critperiod.foils.frequency import FrequencyGuesser
from critperiod.foils.pairs.audit import audit_pairs
from critperiod.foils.pairs.reading import Pair
from critperiod.foils.pairs.report import judge_pairs
from critperiod.foils.pairs.subset import balanced_subset
from critperiod.foils.pairs.words import mark_differences, words_of
from critperiod.tables.writing import to_csv


def pairs_of(*rows):
    return [Pair(str(number), *row) for number, row in enumerate(rows)]


def random_texts(count, seed):
    words = np.random.default_rng(seed).integers(40, size=(count, 4))
    return [" ".join(f"w{word}" for word in text) for text in words]


SMALL = pairs_of(
    ("A red cup on a blue mat. ", "a blue cup on a red mat", "1.jpg"),
    ("A dog", "A small dog.", "2.jpg"),
    ("Two big cats.", "Two cats.", "3.jpg"),
    ("A tall man.", "A very short man.", "4.jpg"),
)


def test_a_small_file_worked_by_hand():
    audit = audit_pairs(SMALL)
    assert (audit.counts()["pairs"], audit.counts()["same_words"]) == (4, 1)
    assert audit.table[["change", "only_in_caption", "only_in_foil"]].to_numpy().tolist() == [
        ["reordered", "", ""],
        ["added", "", "small"],
        ["removed", "big", ""],
        ["replaced", "tall", "very short"],
    ]
    expected = {
        "shorter": (0.5 + 1 + 0 + 1) / 4,
        "fewer_characters": (0 + 1 + 0 + 1) / 4,
        "stray_spaces": (1 + 0.5 + 0.5 + 0.5) / 4,
        "less_punctuation": (0 + 1 + 0.5 + 0.5) / 4,
        "no_final_stop": (0 + 1 + 0.5 + 0.5) / 4,
        "lower_case_start": (0 + 0.5 + 0.5 + 0.5) / 4,
    }
    assert {rule: audit.blind[rule].value for rule in expected} == expected
    assert not any(result.flagged for result in audit.blind.values())
    assert judge_pairs(audit).startswith("No ")


def test_words_ignore_case_punctuation_and_unicode_form():
    assert words_of("The man’s  CAFE\u0301!") == words_of("the\u00a0man's café")
    assert words_of("किताब") != words_of("कातिब")  # these differ only in their vowel signs
    assert words_of("红色的 iPhone、2台") == ["红", "色", "的", "iphone", "2", "台"]


@pytest.mark.parametrize(
    ("caption", "foil", "change"),
    [
        ("A mug on a shelf.Keys on a box.", "A mug on a box. Keys on a shelf.", "reordered"),
        ("a red cap,a blue sock", "A red cap, a blue sock.", "identical"),
        ("It is -5 degrees", "It is 5 degrees", "replaced"),
        ("It is −5.", "it is -5", "identical"),
        ("A 1.5 m pole", "A 15 m pole", "replaced"),
        ("A .5 m pole", "A 5 m pole", "replaced"),
        ("pages 3-5", "pages 5-3", "reordered"),
        ("a man-eating shark", "a man eating shark", "hyphenated"),
    ],
)
def test_punctuation_separates_words_but_belongs_to_numbers(caption, foil, change):
    row = audit_pairs(pairs_of((caption, foil))).table.iloc[0]
    assert (row["change"], bool(row["fault"])) == (change, change == "identical")


def test_differing_words_are_marked_as_written():
    def differing(text, other):
        return [word for word, differs in mark_differences(text, other) if differs]

    assert differing("Red cup, blue mat.", "blue cup red mat") == ["Red", "blue"]
    assert differing("A small dog.", "a dog") == ["small"]
    assert differing("红色的杯", "蓝色的杯") == ["红"]


@pytest.mark.parametrize(("order", "value"), [(1, 1.0), (-1, 0.0)])
def test_a_rule_is_flagged_in_either_direction(order, value):
    audit = audit_pairs(pairs_of(*((t, f"{t} too")[::order] for t in random_texts(40, 0))))
    assert (audit.blind["shorter"].value, audit.blind["shorter"].flagged) == (value, True)
    assert audit.blind["word_frequency"].value == 1
    assert audit.table["given_away_by"].str.contains("shorter").all()
    assert ("avoiding" in judge_pairs(audit)) == (value == 0)


def test_frequency_is_fitted_out_of_fold():
    # Each word is in one pair, which is there twice. Seeing either copy would give it away.
    rows = [(f"true{number}", f"false{number}") for number in range(50)] * 2
    blind = audit_pairs(pairs_of(*rows)).blind
    assert blind["word_frequency"].value == blind["word_pair_frequency"].value == 0.5


def test_fair_pairs_are_not_flagged_and_row_order_is_irrelevant():
    pairs = pairs_of(*zip(random_texts(2000, 1), random_texts(2000, 2), strict=True))
    blind = audit_pairs(pairs).blind
    assert not any(found.flagged for found in blind.values())
    assert audit_pairs(pairs[::-1]).blind == blind


def test_exactly_balanced_foils_are_not_flagged():
    rows = [(f"thing{n} place{n}", f"thing{n} place{(n + 1) % 40}") for n in range(40)]
    found = audit_pairs(pairs_of(*rows)).blind["word_frequency"]
    assert (found.value < 0.2, found.flagged) == (True, False)


def test_a_fitted_rule_flags_about_one_fair_file_in_a_hundred():
    """Few kinds of words, so that the folds depend on each other most."""
    flags, by_sign_test_alone = 0, 0
    for seed in range(400):
        features = np.random.default_rng(seed).integers(6, size=2 * 60 * 3)
        guesser = FrequencyGuesser(features, np.full(2 * 60, 3))
        flags += guesser.accuracies([slice(None)])[0].flagged
        by_sign_test_alone += accuracy(guesser.lead).flagged
    assert flags <= 8 < by_sign_test_alone


def test_a_caption_with_many_foils_is_one_piece_of_evidence():
    captions = [f"{text} " if n < 4 else text for n, text in enumerate(random_texts(20, 3))]
    pairs = pairs_of(*zip(np.repeat(captions, 5).tolist(), random_texts(100, 4), strict=True))
    for rows in (None, np.repeat(range(20), 5).tolist()):
        assert not any(found.flagged for found in audit_pairs(pairs, rows).blind.values())
    apart = [pair._replace(image=f"{pair.id}.jpg") for pair in pairs]
    assert audit_pairs(apart).blind["stray_spaces"].flagged


@pytest.mark.parametrize("image", ["", "{}.jpg"])
def test_a_fitted_rule_never_learns_a_caption_from_its_other_foils(image):
    random, rows = np.random.default_rng(0), []
    for words in np.repeat(random.integers(300, size=(150, 6)), 4, axis=0):
        foil = np.where(np.arange(6) == random.integers(6), random.integers(300), words)
        texts = (" ".join(f"w{word}x" for word in text) for text in (words, foil))
        rows.append((*texts, image.format(len(rows))))
    assert audit_pairs(pairs_of(*rows)).blind["word_pair_frequency"].value < 0.55


def test_texts_that_are_repeated_for_many_images_still_spread_over_the_folds():
    rows = [(text, f"{text} too", f"{n}.jpg") for text in random_texts(30, 0) for n in range(10)]
    assert audit_pairs(pairs_of(*rows)).blind["word_frequency"].value == 1


def test_parts_are_judged_together_as_each_would_be_alone():
    features = np.random.default_rng(3).integers(6, size=(2, 120, 3))
    features[0, :60, :2] = 0
    guesser, parts = (
        FrequencyGuesser(features.ravel(), np.full(240, 3)),
        np.arange(120).reshape(4, -1),
    )
    together = guesser.accuracies(list(parts))
    assert together == [guesser.accuracies([part])[0] for part in parts]
    assert {found.flagged for found in together} == {True, False}


def test_a_balanced_subset_passes_an_audit_of_its_own():
    tails = [("", " too")] * 150 + [(" too", "")] * 30 + [(".", "")] * 40 + [("", "")] * 80
    texts = zip(random_texts(300, 5), random_texts(300, 6), tails, strict=True)
    pairs = pairs_of(*((a + ends[0], b + ends[1]) for a, b, ends in texts))
    audit = audit_pairs(pairs)
    subset = balanced_subset(audit)
    again = audit_pairs([pairs[index] for index in subset]).blind
    assert audit.blind["shorter"].flagged
    assert (again["shorter"].value, again["less_punctuation"].value) == (0.5, 0.5)
    assert again == audit.within(subset).blind
    assert not any(found.flagged for found in again.values())
    assert 100 < len(subset) <= 30 + 30 + 80
    assert balanced_subset(audit_pairs(pairs[:150])) == []


def test_texts_with_no_words_tie():
    assert audit_pairs(pairs_of(("?", "!"))).blind["word_pair_frequency"].value == 0.5


@pytest.mark.parametrize("chances", [(0.5, 0, 0.5), (0.02, 0.8, 0.18), (0.03, 0.02, 0.95)])
def test_intervals_cover_the_truth(chances):
    true = chances[2] + chances[1] / 2
    outcomes = [(lost, 40 - lost - won, won) for lost in range(41) for won in range(41 - lost)]
    weights = multinomial.pmf(outcomes, 40, chances)
    intervals = [accuracy(np.repeat([-1, 0, 1], outcome)) for outcome in outcomes]
    assert weights @ [found.low <= true <= found.high for found in intervals] > 0.94


def test_faults_of_single_pairs_come_first():
    audit = audit_pairs(
        pairs_of(
            ("a cat", "a dog", "1.jpg"),
            ("a cat", "a dog", "2.jpg"),
            ("A cat.", "a dog", "1.jpg"),
            ("a cow", "A cow!", "3.jpg"),
            ("a pet", "a cat", "2.jpg"),
        )
    )
    assert audit.table["fault"].tolist()[2:] == [
        "duplicate",
        "foil repeats the caption",
        "foil is another caption of this image",
    ]
    assert (audit.counts()["duplicates"], audit.counts()["repeated_text"]) == (1, 2)


def test_the_audit_command(cli, tmp_path):
    file = tmp_path / "pairs.csv"
    file.write_text("caption,foil\na dog,a big dog\n=1+1 cats,cats =1+1\n")
    status, out, _ = cli("audit", file, "--json")
    result = json.loads(out)
    assert (status, result["pairs"], result["same_words"]) == (0, 2, 1)
    assert result["blind"]["shorter"] == 0.75
    assert result["intervals"].keys() == result["blind"].keys()
    assert "plausibility" in result["note"]
    assert result["note"] in cli("audit", file)[1]
    rows = list(csv.DictReader(io.StringIO(cli("audit", file, "--rows")[1])))
    assert [row["caption"] for row in rows] == ["a dog", "'=1+1 cats"]
    status, out, error = cli("audit", tmp_path / "absent.csv", "--json")
    assert (status, out) == (1, "")
    assert "cannot read" in error


def test_a_line_break_starts_no_row_and_no_formula(cli, tmp_path):
    (tmp_path / "f.json").write_text(json.dumps([{"caption": "a cup\r", "foil": "a mug\r=1+1"}]))
    assert len(cli("audit", tmp_path / "f.json", "--rows")[1].splitlines()) == 2
    assert to_csv(pd.DataFrame({"foil": ["a\r=1\n@b"]})) == "foil\n\"a\r'=1\n'@b\"\n"


def test_most_is_never_printed_as_all():
    pairs = pairs_of(*[("a", "a b")] * 299, ("a b", "a"))
    assert "wins 99.7% of pairs" in judge_pairs(audit_pairs(pairs))
    assert [percent(share) for share in (0, 0.002, 0.994, 0.99996, 1)] == [
        *("0%", "0.2%", "99%", "99.996%", "100%")
    ]


def test_composed_and_decomposed_accents_audit_alike(tmp_path):
    rows = "caption,foil\ndéjà été là,a cup of tea\ncafé,cafe\nétè.,Été"
    found = []
    for form in ("NFC", "NFD"):
        (tmp_path / "f.csv").write_text(unicodedata.normalize(form, rows), "utf-8")
        summary = audit(tmp_path / "f.csv", rows=tmp_path / f"{form}.csv")
        found.append((summary, (tmp_path / f"{form}.csv").read_bytes()))
    assert found[0] == found[1]
