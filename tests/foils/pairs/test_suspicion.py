import re
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest
from headlines import check_sentence

from critperiod.foils.accuracy import Accuracy
from critperiod.foils.pairs.audit import audit_pairs
from critperiod.foils.pairs.evidence import Evidence
from critperiod.foils.pairs.reading import Pair, read_pairs
from critperiod.foils.pairs.reasons import KINDS
from critperiod.foils.pairs.report import (
    describe_subset,
    describe_suspects,
    describe_unchecked,
    judge_pairs,
)
from critperiod.foils.pairs.rules import RULES
from critperiod.foils.pairs.subset import balanced_subset
from critperiod.foils.pairs.suspicion import rank_pairs

COLORS = "red", "green", "blue", "gray", "pink"
THINGS = "cup", "hat", "box", "car"
COUNT = 240


def swaps():
    texts = [
        (f"a {one} {first} on a {other} {second}", f"a {other} {first} on a {one} {second}")
        for one, other in permutations(COLORS, 2)
        for first, second in permutations(THINGS, 2)
    ]
    return [Pair(str(index), *both, f"{index}.png") for index, both in enumerate(texts)]


def with_foils(foils):
    pairs = swaps()
    for index, change in foils.items():
        pairs[index] = pairs[index]._replace(foil=change(pairs[index]))
    return audit_pairs(pairs)


def likelihoods(gaps):
    sums = np.array([np.full(len(gaps), -40.0), -40 - gaps])
    return np.stack([sums, sums / 8], -1)


def picture_scores(leads):
    return np.stack([leads / 2, -leads / 2], -1)[:, None]


def kinds(suspicions):
    return {
        index: [reason.kind for reason in suspicions.reasons[index]]
        for index in np.flatnonzero(suspicions.needs_look).tolist()
    }


def test_sound_pairs_keep_their_order_and_have_no_reasons():
    found = rank_pairs(audit_pairs(swaps()))
    assert found.rank.tolist() == list(range(1, COUNT + 1))
    assert not any(found.reasons)
    assert found.count() == 0


@pytest.mark.parametrize(("image", "expected"), [("a.png", {2: ["duplicate"]}), ("", {})])
def test_a_note_does_not_hide_that_a_picture_and_its_texts_repeat(image, expected):
    rows = f"{image},a dog,a cat,new\nb.png,a dog,a cat,new\n{image},a dog,a cat,checked\n"
    file = read_pairs(f"image,caption,foil,note\n{rows}".encode(), "pairs.csv")
    audit = audit_pairs(file.pairs, file.rows, None, file.other_fields)
    assert kinds(rank_pairs(audit)) == expected
    assert audit.counts()["faulty"] == 0  # the column might tell them apart


def test_the_command_names_the_worst_pairs_and_prints_no_control_character(cli, tmp_path):
    rows = ["\x1b[2J,a dog,a cat", "b,a dog,a cat", "c,a cow,a hen", "d,a pig,a very big pink pig"]
    (tmp_path / "pairs.csv").write_text("\n".join(["id,caption,foil", *rows]))
    text = cli("audit", tmp_path / "pairs.csv")[1]
    assert re.findall(r"id '(.)', foil", text) == ["b", "d"]
    assert ("3 words longer" in text, "\x1b" in text) == (True, False)


def test_a_pair_has_its_reason_though_no_rule_is_flagged():
    audit = with_foils(
        {
            5: lambda pair: pair.foil + " on a cup",
            9: lambda pair: pair.caption,
            30: lambda pair: "a singing " + pair.foil.split(maxsplit=2)[2],
            40: lambda pair: pair.foil + ".",
        }
    )
    assert not any(result.flagged for result in audit.blind.values())
    found = rank_pairs(audit, Evidence(picture_problems={7: "No picture is named 7.png."}))
    assert kinds(found) == {5: ["length"], 7: ["no_picture"], 9: ["equal"], 30: ["telltale_word"]}
    assert found.order[:5] == [9, 5, 30, 7, 40]  # certain faults first, and a hint last
    assert "3 words longer" in found.reasons[5][0].text
    assert "singing" in found.reasons[30][0].text
    assert found.count([5, 6, 40]) == 1
    assert found.count([]) == 0
    assert {reason.kind for reasons in found.reasons for reason in reasons} <= KINDS.keys()


def test_one_more_word_needs_a_look_only_if_it_is_unusual_or_gives_the_file_away():
    def longer(pair):
        return pair.foil.replace(" on ", " on on ")

    def shorter(pair):
        return pair.foil.replace(" on ", " ")

    assert rank_pairs(with_foils({3: longer})).count() == 1
    assert rank_pairs(with_foils(dict.fromkeys(range(200), longer))).count() == 200
    even = rank_pairs(with_foils({index: (longer, shorter)[index % 2] for index in range(200)}))
    assert even.count() == 0
    assert sum(map(bool, even.reasons)) == 200


@pytest.mark.parametrize("scale", [0.01, 1, 30])
@pytest.mark.parametrize("skill", [0, 1, 3])
def test_a_sound_file_has_few_suspects_whatever_the_models(scale, skill):
    gaps, leads = np.random.default_rng(1000).normal(size=(2, COUNT)) * scale
    evidence = Evidence(likelihoods(gaps), picture_scores(leads + skill * scale))
    assert rank_pairs(audit_pairs(swaps()), evidence).count() < COUNT / 10


def test_scores_single_out_pairs_while_most_are_missing():
    gaps, leads = np.random.default_rng(1000).uniform(-1, 1, size=(2, COUNT))
    leads += 4
    gaps[3], leads[8] = 12, -4
    scores = picture_scores(leads)
    scores[12] -= 20
    gaps[100:], scores[50:] = np.nan, np.nan
    found = rank_pairs(audit_pairs(swaps()), Evidence(likelihoods(gaps), scores))
    assert kinds(found) == {3: ["unnatural"], 8: ["fits_foil"], 12: ["fits_neither"]}
    assert found.unchecked == {"language": 140, "picture": 190}
    assert sorted(found.rank) == list(range(1, COUNT + 1))


def test_pairs_with_no_reason_are_ordered_by_their_scores():
    gaps = np.zeros(COUNT)
    gaps[[4, 9, 2]] = 3, 2, 1
    found = rank_pairs(audit_pairs(swaps()), Evidence(likelihoods(gaps)))
    assert not any(found.reasons)
    assert found.order[:5] == [4, 9, 2, 0, 1]


def test_a_file_that_is_bad_throughout_is_not_taken_as_the_norm():
    noise = np.random.default_rng(1000).uniform(-1, 1, COUNT)
    audit = audit_pairs(swaps())
    assert rank_pairs(audit, Evidence(likelihoods(noise + 12))).count() == COUNT
    assert rank_pairs(audit, Evidence(picture_scores=picture_scores(noise - 4))).count() == COUNT


def test_the_foils_own_picture_is_checked_too():
    scores = np.array([[[1, 0], [0, 1]], [[1, 0], [1, 0]]], float)
    found = rank_pairs(audit_pairs(swaps()[:2]), Evidence(picture_scores=scores))
    assert kinds(found) == {1: ["fits_foil"]}
    assert "foil's picture" in found.reasons[1][0].text


def test_the_notes_name_each_check_that_has_not_run():
    audit = audit_pairs(swaps())
    ones = np.ones(COUNT)
    assert describe_suspects(25, 200) == "25 of your 200 pairs need a look."
    assert "wording or pictures" in describe_unchecked(rank_pairs(audit), True)[0]
    assert "picture" not in " ".join(describe_unchecked(rank_pairs(audit), False))
    checked = rank_pairs(audit, Evidence(likelihoods(ones), picture_scores(ones)))
    (note,) = describe_unchecked(checked, True)
    assert "also true" in note


def test_a_duplicate_names_its_original_and_is_sound_once_that_is_gone():
    pairs = swaps()
    audit = audit_pairs([*pairs, pairs[7]._replace(id="b"), pairs[7]._replace(id="c")])
    assert all("pair #7," in reasons[0].text for reasons in rank_pairs(audit).reasons[COUNT:])
    kept = [index for index in range(COUNT + 2) if index != 7]
    counts = audit.within(kept).counts()
    assert [counts[key] for key in ("duplicates", "repeated_text", "faulty")] == [1, 1, 1]
    assert balanced_subset(audit, kept) == kept[:-1]


def test_a_balanced_subset_drops_suspects_first_and_counts_those_that_it_keeps():
    # 100 foils have a full stop, and 20 captions: balance keeps 20 of the 100.
    pairs = [
        pair._replace(
            foil=pair.foil + "." * (index < 100), caption=pair.caption + "." * (index >= 220)
        )
        for index, pair in enumerate(swaps())
    ]
    audit = audit_pairs(pairs)
    found = rank_pairs(audit, Evidence(picture_problems=dict.fromkeys([*range(80), 150], "Gone.")))
    subset = balanced_subset(audit, suspicions=found)
    assert subset == list(range(80, COUNT))
    assert "1 of them still needs a look" in describe_subset(len(subset), found.count(subset))


@pytest.mark.parametrize("count", [0, 1, 12_345])
def test_headlines_are_short(count):
    for pairs in (1, 200_000):
        check_sentence(describe_suspects(min(count, pairs), pairs))
    check_sentence(describe_subset(count, count))
    check_sentence(describe_subset(count, 0))
    for rule in RULES:
        for result in (Accuracy(0.123, 0, 1, 0, bool(count)), Accuracy(0.997, 0, 1, 0, True)):
            check_sentence(judge_pairs(SimpleNamespace(blind={rule: result})))
