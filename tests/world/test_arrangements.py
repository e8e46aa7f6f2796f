import math
from collections import Counter

import numpy as np
import pytest
from headless import run_page
from tiny import variant

from critperiod import CritperiodError, load_spec, run
from critperiod.probe.talking import usual_relations
from critperiod.spec.overrides import only_arms, with_fields
from critperiod.spec.task import Task
from critperiod.spec.vocabulary import ANSWERS
from critperiod.spec.world import Stream, World
from critperiod.world.bias import blind_loss, unbiasing_weights
from critperiod.world.groups import draw_groups, evaluation_groups
from critperiod.world.language import Caption, truth
from critperiod.world.randomness import generator

WORLD = load_spec("confounded-relation").world
BOTH = WORLD.changed(common=load_spec("confounded").world.common)


def arrangements(groups, image=0):
    captions = (groups.captions(index)[image] for index in range(len(groups)))
    return [f"{c.shape1} {c.relation} {c.shape2}" for c in captions]


def drawn(bias, count=20_000, world=WORLD):
    return draw_groups(generator("test"), count, world, ["color"], "all", relation_bias=bias)


@pytest.mark.parametrize("bias", [0, 0.6, 1])
def test_the_usual_arrangement_has_its_share_and_the_other_three_share_the_rest(bias):
    counts = Counter(arrangements(drawn(bias)))
    for arrangement, count in counts.items():
        expected = (1 - bias) / 4 + bias * (arrangement in WORLD.arrangements)
        assert 6 * count / 20_000 == pytest.approx(expected, abs=0.05)
    assert len(counts) == (6 if bias == 1 else 24)


def test_without_a_bias_arrangements_change_no_batch():
    ours, plain = drawn(0, 200), drawn(0, 200, World(held_out=()))
    assert np.array_equal(ours.words, plain.words)
    assert np.array_equal(ours.a.cell, plain.a.cell)


@pytest.mark.parametrize("world", [WORLD, BOTH])
@pytest.mark.parametrize("foil", ["relation", "role", "shape"])
def test_a_rare_scenes_foil_is_the_usual_arrangement_and_each_caption_fits_one_image(world, foil):
    common, rare = (evaluation_groups(world, split, foil, 48) for split in ("common", "rare"))
    assert set(arrangements(common)) == set(arrangements(rare, 1)) == set(WORLD.arrangements)
    assert set(arrangements(rare)).isdisjoint(WORLD.arrangements)
    for groups in (common, rare):
        for index in range(len(groups)):
            scenes = groups.a[index], groups.b[index]
            found = [truth(c, scene).spatial for scene in scenes for c in groups.captions(index)]
            assert found == [True, False, False, True]


def test_reweighting_makes_all_arrangements_weigh_alike():
    groups = drawn(0.6)
    weights = unbiasing_weights(WORLD, Stream(relation_bias=0.6), groups.words[:, 0])
    # The usual one has a chance of 0.7, and each other one of 0.1, in place of 0.25.
    usual = np.isin(arrangements(groups), WORLD.arrangements)
    assert weights == pytest.approx(np.where(usual, 0.25 / 0.7, 2.5))


def test_a_blind_model_need_not_guess_a_forced_arrangement():
    def saved(task):
        free, forced = (blind_loss(WORLD, Stream(relation_bias=b), task) for b in (0, 1))
        return free - forced

    assert saved(Task.caption) == pytest.approx(math.log(4) / 5)
    assert saved(Task.answer) == pytest.approx(math.log(4) / 3)


def numbers(text):
    return [ANSWERS.index(word.replace("_", " ")) for word in text.split()]


@pytest.mark.parametrize(
    ("true", "said", "share"),
    [
        ("red circle above blue square", "red circle left_of blue square", 1),
        ("red circle above blue square", "green circle left_of blue square", 1),
        ("red circle above blue square", "red circle above blue square", 0),
        ("red circle above blue square", "red circle left_of blue cross", 0),
        ("blue square left_of red circle", "red circle left_of blue square", 1),
        ("blue square above red circle", "blue square left_of red circle", 0),
        ("red circle left_of blue square", "red circle left_of blue square", 0),
        # An answerer's third and sixth answers are about the relation, from either side.
        ("red circle above blue square", "red circle left_of blue square right_of", 1),
        ("red circle above blue square", "red circle left_of blue square below", 0.5),
        ("blue square above red circle", "blue square right_of red circle left_of", 1),
        ("blue square above red circle", "blue square left_of red circle right_of", 0),
        ("red circle left_of blue square", "red circle left_of blue square right_of", 0),
    ],
)
def test_the_usual_relation_counts_only_in_place_of_another(true, said, share):
    assert "circle left of square" in WORLD.arrangements
    true, said = np.array([numbers(true)]), np.array([[numbers(said)]])
    assert Caption.from_tokens(true[0]).relation in ("left of", "above")
    assert usual_relations(said, true, WORLD, asked=said.shape[-1] == 6).item() == share


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"world__arrangements": []}, "world.arrangements: streams.biased.relation_bias needs"),
        ({"world__arrangements__0": "circle near square"}, "'circle near square' is not a shape"),
        ({"world__arrangements__0": "triangle above circle"}, "circle and square have 0"),
        ({"streams__biased__clause_order": "random"}, "relation_bias: with random clause order"),
        ({"evaluation__foils": ["relation", "color"]}, "no rare groups with color foils"),
        ({"streams__biased__relation_bias": 1, "arms__plain__reweight": True}, "no rare example"),
    ],
)
def test_a_bias_that_cannot_work_is_refused_by_field(changes, message):
    with pytest.raises(CritperiodError, match=message):
        variant("confounded-relation", **changes)


def test_a_study_with_no_rare_color_swaps_can_be_probed_and_audited():
    preset = load_spec("confounded-relation")
    small = {"name": "tiny", "steps": 2, "probes": "readings", "model.width": 8, "model.layers": 1}
    small |= {"evaluation.groups": 8, "evaluation.curve_groups": 4}
    spec = with_fields(with_fields(preset, only_arms(preset, ["plain"])), small)
    assert run(spec, seeds=[0], device="cpu", workers=1).probes["color_1"].notna().all()
    app = run_page("audit", study="tiny", foil="color")
    assert (list(app.error), app.selectbox(key="url_split").options) == ([], ["Common", "All"])
