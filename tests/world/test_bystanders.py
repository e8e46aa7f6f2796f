"""Scenes of more than two objects, and the questions that are asked through a relation."""

from collections import Counter
from typing import get_args

import numpy as np
import pytest
import torch

from critperiod.model.tasks import implied_questions
from critperiod.spec.vocabulary import ANSWERS, CONJUNCTIONS, Foil
from critperiod.spec.world import World
from critperiod.world.bystanders import neighbors
from critperiod.world.groups import draw_groups, evaluation_groups
from critperiod.world.language import (
    DIRECT,
    THROUGH_RELATION,
    Caption,
    Question,
    implied,
    questions_about,
    truth,
)
from critperiod.world.scenes import Thing

USUAL = World().held_out
BIASED = World(held_out=(), common=USUAL, objects=4)
STEPS = {"left of": (0, -1), "right of": (0, 1), "above": (-1, 0), "below": (1, 0)}


def solve(question, scene):
    """Reads a question's English, and walks from the named object to the grid's edge."""
    asked, rest = str(question).removeprefix("What ").removesuffix("?").split(" is the thing ")
    side, name = rest.split(" the ")
    (anchor,), (down, right) = [thing for thing in scene if thing.name == name], STEPS[side]
    path = [(anchor.row + down * n, anchor.column + right * n) for n in (1, 2, 3)]
    return anchor, [getattr(t, asked) for t in scene if (t.row, t.column) in path], asked


def test_a_scene_by_hand():
    scene = (
        Thing("blue", "cross", 0, 0),
        Thing("red", "circle", 0, 3),
        Thing("cyan", "square", 2, 0),
    )
    left = Question("first-color", ("left of", "red", "circle"))
    assert str(left) == "What color is the thing left of the red circle?"
    assert left.slots == ["asked", "blank", "left of", "red", "circle"]
    assert left.answer(scene) == "blue"  # the square is further left too, but in another row
    below = Question("second-shape", ("above", "blue", "cross"))
    assert str(below) == "What shape is the thing below the blue cross?"
    assert below.answer(scene) == "square"
    assert Question("first-color", ("above", "red", "circle")).answer(scene) is None
    assert left.answer((*scene, Thing("green", "triangle", 0, 1))) is None


@pytest.mark.parametrize("objects", [3, 4])
@pytest.mark.parametrize("foil", get_args(Foil))
def test_every_question_has_one_answer_and_every_foil_is_false(objects, foil):
    groups = evaluation_groups(World(objects=objects), "seen", foil, 64)
    _, targets = implied_questions(torch.from_numpy(groups.words), implied(objects))
    for index in range(len(groups)):
        scenes, captions = (groups.a[index], groups.b[index]), groups.captions(index)
        for side, (scene, caption) in enumerate(zip(scenes, captions, strict=True)):
            for field in zip(*((t.color, t.shape, t[2:4]) for t in scene), strict=True):
                assert len(set(field)) == objects
            assert not {thing.name for thing in scene} & set(USUAL)  # which are held out
            assert truth(caption, scene).spatial
            assert not truth(captions[1 - side], scene).spatial
            trained = [ANSWERS[token] for token in targets[index, side].amax(0)]
            questions = questions_about(caption, implied(objects))
            assert [question.answer(scene) for question in questions] == trained
            solved = [solve(question, scene)[1] for question in questions[len(DIRECT) :]]
            assert solved == [[answer] for answer in trained[len(DIRECT) :]]


@pytest.mark.parametrize(
    ("world", "split", "most"),
    [(World(objects=3), "all", 0.8), (World(objects=4), "all", 0.55), (BIASED, "rare", 0.55)],
)
def test_shortcuts_that_ignore_the_relation_fail(world, split, most):
    groups = evaluation_groups(world, split, "color", 256)
    usual = {word: name.split() for name in USUAL for word in name.split()}
    right, total = Counter(), 0
    for index, sides in enumerate(neighbors(groups.a)):
        scene, captions = groups.a[index], set(map(Caption.from_tokens, sides))
        assert len(captions) == len(sides)
        for question in (q for each in captions for q in questions_about(each, THROUGH_RELATION)):
            anchor, (answer,), asked = solve(question, scene)
            others = sorted((t for t in scene if t != anchor), key=lambda t: t[2:4])
            guesses = {
                "the named one": anchor,
                "first": others[0],
                "last": others[-1],
                "in line": next(t for t in others if t.row == anchor.row or t[3] == anchor[3]),
                "nearest": min(others, key=lambda t: abs(t[2] - anchor[2]) + abs(t[3] - anchor[3])),
                "the odd one": min(others, key=lambda t: t.name in USUAL),
            }
            right.update(name for name, t in guesses.items() if getattr(t, asked) == answer)
            right["blind"] += answer in (usual[anchor.shape][0], usual.get(anchor.color, "??")[1])
            total += 1
    assert max(right.values()) / total < most


def test_bystanders_follow_the_bias_and_never_make_a_scene_rare():
    def usual_share(groups):
        names = np.array(CONJUNCTIONS)[4 * groups.a.color + groups.a.shape]
        return np.isin(names, USUAL).mean(0)

    random = np.random.default_rng(0)
    assert usual_share(evaluation_groups(BIASED, "rare", "color")).tolist() == [0, 0, 1, 1]
    assert (usual_share(draw_groups(random, 2000, BIASED, ["color"], "all", bias=0.9)) > 0.9).all()
    assert (usual_share(draw_groups(random, 2000, BIASED, ["color"], "all")) < 0.2).all()
