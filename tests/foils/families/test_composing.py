from typing import get_args

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from critperiod.errors import CritperiodError
from critperiod.foils.families.composing import (
    CELLS,
    Draft,
    compose_group,
    make_foil,
    novelties,
    partner,
    read_caption,
    read_draft,
    true_caption,
)
from critperiod.foils.families.report import judge_group
from critperiod.spec.vocabulary import COLORS, RELATIONS, SHAPES, Foil
from critperiod.world.language import Caption, truth
from critperiod.world.scenes import Thing

SCENE = Thing("red", "circle", 1, 0), Thing("blue", "square", 1, 2)
FOUR = *SCENE, Thing("green", "triangle", 3, 0), Thing("yellow", "cross", 3, 2)
CAPTION = Caption("red", "circle", "left of", "blue", "square")

colors, shapes = st.sampled_from(COLORS), st.sampled_from(SHAPES)
captions = st.builds(Caption, colors, shapes, st.sampled_from(RELATIONS), colors, shapes)
scenes = st.lists(st.sampled_from(CELLS), min_size=2, max_size=2, unique=True).flatmap(
    lambda cells: st.tuples(
        *(st.builds(Thing, colors, shapes, st.just(row), st.just(column)) for row, column in cells)
    )
)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("A Red circle to the left of a blue square.", "red circle left of blue square"),
        ("the blue square is RIGHT OF the red circle", "red circle left of blue square"),
        ("  green cross,below\u00a0a cyan triangle! ", "cyan triangle above green cross"),
        ("red_circle left-of blue_square", "red circle left of blue square"),
    ],
)
def test_typing_is_forgiving(typed, meant):
    assert str(read_caption(typed)) == meant


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        ("pink circle left of blue star", "“pink”, “star”.*purple, cyan.*triangle.*left of"),
        ("red circle not left of blue square", "“not”"),
        ("circle left of blue square", r"\..* shape, relation, color, shape"),
        ("...", "none of them"),
    ],
)
def test_an_unreadable_caption_says_why(typed, named):
    with pytest.raises(CritperiodError, match=named):
        read_caption(typed)


@given(captions)
def test_every_caption_reads_back(caption):
    assert read_caption(str(caption)) == caption


@pytest.mark.parametrize(
    ("kind", "foil"),
    [
        ("color", "blue circle left of red square"),
        ("shape", "red square left of blue circle"),
        ("role", "blue square left of red circle"),
        ("color-word", "green circle left of blue square"),
        ("shape-word", "red triangle left of blue square"),
        ("relation", "red circle above blue square"),
    ],
)
def test_each_kind_of_foil(kind, foil):
    assert str(make_foil(CAPTION, kind)) == foil


@given(scenes, captions)
def test_a_partner_reverses_caption_and_foil(scene, foil):
    caption = true_caption(scene)
    assume(foil != caption)
    other = partner(scene, caption, foil)
    assert truth(caption, scene).spatial
    assert truth(foil, other).spatial
    assert not truth(caption, other).spatial


def test_a_partner_keeps_the_cells_or_turns_the_row_into_a_column():
    swapped = partner(SCENE, CAPTION, make_foil(CAPTION, "color"))
    assert swapped == (Thing("blue", "circle", 1, 0), Thing("red", "square", 1, 2))
    turned = partner(SCENE, CAPTION, make_foil(CAPTION, "relation"))
    assert turned == (Thing("red", "circle", 0, 1), Thing("blue", "square", 2, 1))


def test_a_group_is_judged():
    diagonal = SCENE[0], SCENE[1]._replace(row=3)
    swap, above = make_foil(CAPTION, "color"), make_foil(CAPTION, "relation")
    cases = [
        (SCENE, CAPTION, swap, True, "without seeing shape"),
        (SCENE, CAPTION, above, True, "different words"),
        (diagonal, CAPTION, above, False, "foil is also true"),
        (SCENE, swap, CAPTION, False, "caption is false"),
        (SCENE, CAPTION, CAPTION, False, "no partner"),
    ]
    for scene, caption, foil, valid, reason in cases:
        verdict = judge_group(compose_group(scene, caption, foil))
        assert verdict[0] == valid
        assert reason in verdict[1]
    assert (novelties(SCENE), novelties(diagonal)) == ([], ["objects on a diagonal"])


def test_two_objects_cannot_share_a_cell():
    with pytest.raises(CritperiodError, match="one cell"):
        true_caption((SCENE[0], SCENE[1]._replace(column=0)))


@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.parametrize("kind", get_args(Foil))
@pytest.mark.parametrize("text", [str(CAPTION), "red circle above green triangle"])
def test_a_partner_among_bystanders_is_a_scene_that_training_could_show(count, kind, text):
    caption = read_caption(text)
    group = compose_group(FOUR[:count], caption, make_foil(caption, kind))
    assert judge_group(group)[0]
    assert (len(group.b[0]), novelties(group.b[0])) == (count, [])


def test_bystanders_stay_put_and_can_rule_out_a_partner():
    swap = make_foil(CAPTION, "color")
    assert partner(FOUR, CAPTION, swap)[2:] == FOUR[2:]
    twice = *SCENE, SCENE[0]._replace(row=0), SCENE[1]._replace(row=3)
    assert judge_group(compose_group(twice, CAPTION, swap))[0] is False
    assert "rectangle" in novelties((*SCENE, FOUR[2]._replace(column=1)))[0]


def test_an_address_holds_two_to_four_objects():
    drafts = [Draft((*FOUR, FOUR[0]._replace(row=0))[:n], CAPTION, CAPTION) for n in range(1, 6)]
    for draft in drafts[1:4]:
        assert read_draft(str(draft)) == draft
    for draft in (drafts[0], drafts[4]):
        with pytest.raises(CritperiodError, match="2 to 4"):
            read_draft(str(draft))
