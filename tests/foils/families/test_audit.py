import re
from dataclasses import replace

import numpy as np
import pytest
from headlines import check_sentence
from hypothesis import given
from hypothesis import strategies as st

from critperiod.curriculum import BatchId, batch
from critperiod.foils.families.audit import audit_family, audit_groups, audit_negatives
from critperiod.foils.families.report import judge_family
from critperiod.foils.families.sets import FAMILIES, family_groups
from critperiod.foils.families.shortcuts import holds
from critperiod.spec.world import World
from critperiod.store.catalog import open_study
from critperiod.world.groups import Groups, evaluation_groups
from critperiod.world.language import truth
from critperiod.world.scenes import Scenes

WORLD = World()
BAG, NO_SHAPE = "Bag of words", "Color and position only"
NO_COLOR, NO_POSITION = "Shape and position only", "Conjunctions without position"


def failed(audit):
    return {check.name for check in audit.checks if not check.passed}


def passing(audit):
    return set(audit.solvers.loc[audit.solvers["passes"], "solver"])


@given(st.integers(0, 2**32))
def test_truth_in_bulk_agrees_with_truth_one_by_one(seed):
    random = np.random.default_rng(seed)

    def few(offset=0):  # two colors and two shapes, so that captions are often true
        return random.integers(2, size=(30, 2)) + offset

    cells = random.permuted(np.tile(np.arange(16), (2, 30, 1)), axis=-1)[..., :2]
    a, b = (Scenes(few(), few(), cell, few()) for cell in cells)
    groups = Groups(a, b, np.stack([few(), few(6), few(10), few(), few(6)], -1))
    spatial, binding = holds(groups), holds(groups, position=False)
    for index, image, caption in np.ndindex(30, 2, 2):
        found = truth(groups.captions(index)[caption], (a, b)[image][index])
        assert found[:2] == (binding[index, image, caption], spatial[index, image, caption])


@pytest.mark.parametrize(
    ("family", "shortcuts", "faults"),
    [
        ("color", {NO_SHAPE, NO_POSITION}, set()),
        ("shape", {NO_COLOR, NO_POSITION}, set()),
        ("role", {NO_SHAPE, NO_COLOR}, set()),
        ("order-free", {NO_POSITION}, set()),
        ("color-word", {BAG, NO_SHAPE, NO_POSITION}, {"Same words"}),
        ("shape-word", {BAG, NO_COLOR, NO_POSITION}, {"Same words"}),
        ("relation", {BAG, NO_SHAPE, NO_COLOR}, {"Same words"}),
        ("also-true", set(), {"Valid in all cells", "Same words"}),
        ("other-words", {NO_SHAPE, NO_POSITION}, {"Same words"}),
        ("frequency", {NO_SHAPE, NO_POSITION}, {"Balanced"}),
    ],
)
def test_each_family_has_the_shortcuts_and_faults_worked_out_by_hand(family, shortcuts, faults):
    audit = audit_family(WORLD, "seen", family)
    assert (passing(audit), failed(audit)) == (shortcuts, faults)


def test_a_splits_own_tilt_is_no_fault_but_a_further_one_is():
    for family in ("color", "shape", "order-free", "color-word", "shape-word"):
        audit = audit_family(WORLD, "held-out", family)
        assert "Balanced" not in failed(audit)
        assert "wrong for B" in judge_family(audit)[-1]
    broken = audit_family(WORLD, "held-out", "frequency")
    assert "Balanced" in failed(broken)
    assert "give themselves away" in judge_family(broken)[0]


@pytest.mark.parametrize("split", ["held-out", "seen"])
def test_what_other_words_give_away_is_not_put_down_to_the_split(split):
    audit = audit_family(WORLD, split, "other-words")
    share = 0.5 + audit.flags["other words"].mean() / 2  # it wins those, and ties on the rest
    assert re.search(rf"bag of words[^.]* {share:.0%}", " ".join(judge_family(audit)))


def test_a_failed_check_counts_the_groups_that_fail():
    valid = audit_family(WORLD, "seen", "also-true").checks[0]
    assert (valid.passed, valid.finding) == (False, "342 of 1,024 are invalid")


def test_color_swaps_are_said_to_need_no_shape():
    sentence, *_ = judge_family(audit_family(WORLD, "held-out", "color"))
    assert "passed without seeing shape" in sentence


@pytest.mark.parametrize("family", FAMILIES)
def test_a_familys_headline_is_short_and_names_the_bars_that_pass(family):
    audit = audit_family(WORLD, "held-out", family)
    claims = judge_family(audit)
    check_sentence(claims[0])
    for without, passed in audit.solvers[["without", "passed"]].to_numpy():
        assert (f"without {without}" in " ".join(claims)) == (passed >= 0.95)


def test_a_fault_comes_before_the_shortcuts_and_many_shortcuts_are_counted():
    assert "no fair test" in judge_family(audit_family(WORLD, "seen", "also-true"))[0]
    audit = audit_family(WORLD, "seen", "color")
    (sentence,) = judge_family(replace(audit, solvers=audit.solvers.assign(passes=True)))
    check_sentence(sentence)
    assert "6 different shortcuts" in sentence


def test_frequency_gives_the_caption_away_but_never_the_group():
    broken, sound = (audit_family(WORLD, "seen", f).solvers.iloc[0] for f in ("frequency", "color"))
    assert broken["picks_caption"] > 0.9
    assert broken["group"] == 0
    assert not sound["beats_chance"]


def test_flagged_examples_come_first():
    audit = audit_family(WORLD, "seen", "also-true")
    also_true = list(range(0, len(audit.groups), 3))
    assert audit.flagged_first[: len(also_true)] == also_true
    assert audit.faults(3) == ["foil also true", "other words"]
    assert audit.table()["foil also true"].sum() == len(also_true)


def test_a_leak_in_the_foil_alone_is_found():
    groups = evaluation_groups(WORLD, "all", "color", 200)
    held = [
        [bool({*c.phrases} & {*WORLD.held_out}) for c in groups.captions(i)] for i in range(200)
    ]
    assert [False, True] in held
    audit = audit_groups(groups, WORLD.held_out, "seen")
    assert audit.flags["held-out leak"].tolist() == [any(sides) for sides in held]
    assert "No held-out leaks" in failed(audit)


def test_copies_and_mirror_images_are_duplicates():
    groups = evaluation_groups(WORLD, "seen", "color", 2)
    a = Scenes.of([groups.a[0], groups.a[1], groups.a[0], groups.b[1]])
    b = Scenes.of([groups.b[0], groups.b[1], groups.b[0], groups.a[1]])
    words = np.array([*groups.words, groups.words[0], groups.words[1, ::-1]])
    audit = audit_groups(Groups(a, b, words), WORLD.held_out, "seen")
    assert audit.flags["duplicate"].tolist() == [False, False, True, True]
    assert failed(audit) == {"Few duplicates"}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_longer_set_begins_with_the_shorter(family):
    short, long = (family_groups(WORLD, "held-out", family, count) for count in (5, 50))
    assert np.array_equal(short.words, long.words[:5])
    assert np.array_equal(short.a.cell, long.a.cell[:5])


def test_training_negatives_are_the_batches_that_were_trained_on():
    study = open_study("paper")
    relational, control = (audit_negatives(study, 3, name) for name in ("relational", "control"))
    last = batch(study.spec, 3, BatchId("relational", 699))
    assert len(relational.groups) == 700 * 32
    assert np.array_equal(relational.groups.words[-32:], last.words)
    assert failed(relational) == failed(control) == set()
    assert (passing(relational), passing(control)) == ({NO_SHAPE, NO_POSITION}, {NO_POSITION})
