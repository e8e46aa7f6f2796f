"""Edits as arrays of strengths, for any model."""

from critperiod import Edit
from critperiod.probe.masks import edit_masks


def masks(*variants):
    found = edit_masks(variants, 2, lambda part: 3, 4)
    return [(edit.source, strengths[..., 0].tolist()) for edit, strengths in found]


def test_variants_share_a_mask_that_holds_each_ones_words_and_heads():
    narrowed = Edit(layer=0, strength=0.5, words=[1], heads=[0, 2])
    nothing, everything = [[0] * 3] * 2, [[1] * 3] * 2
    assert masks([narrowed], [Edit(layer=0, strength=0)], [Edit(layer=0)]) == [
        ("zero", [[[0, 0, 0], [0.5, 0, 0.5]], nothing, everything])
    ]


def test_each_variants_edits_of_one_output_keep_their_order():
    zero, noise = Edit(layer=0), Edit(layer=0, source="noise")
    found = masks([zero, noise], [noise, zero])
    for variant, expected in enumerate([["zero", "noise"], ["noise", "zero"]]):
        assert [source for source, strengths in found if strengths[variant][0][0]] == expected
