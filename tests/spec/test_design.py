"""A preset and choices make a study whose parts still agree."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from critperiod.errors import CritperiodError
from critperiod.spec.design import DesignChoices, blocks_of, default_choices, design
from critperiod.spec.files import dump_spec, load_spec, parse_spec, preset_names
from critperiod.spec.model import parameter_count

WITH_BLOCKS = [name for name in preset_names() if blocks_of(load_spec(name))]


def designed(name, **changes):
    preset = load_spec(name)
    return design(preset, DesignChoices.parse(default_choices(preset).model_dump() | changes))


def phases(spec, arm):
    return [(phase.name, phase.steps) for phase in spec.arms[arm].phases]


@pytest.mark.parametrize("name", preset_names())
def test_the_default_choices_rebuild_the_preset(name):
    assert designed(name) == load_spec(name)


def test_lengths_move_the_readings():
    spec = designed("paper", block=100, other=40, tail=30, extension=0)
    assert phases(spec, "early") == [("relational", 100), ("control", 40), ("tail", 30)]
    assert phases(spec, "late") == [("control", 40), ("relational", 100), ("tail", 30)]
    assert spec.readings == {"blocks": 140, "tail": 170}
    assert spec.causal_tests == load_spec("paper").causal_tests


def test_two_onsets_keep_the_arms_and_more_make_a_sweep():
    pair = designed("paper", onsets="0,100")
    assert phases(pair, "late")[:3] == [("control", 100), ("relational", 300), ("control", 200)]
    sweep = designed("paper", onsets="300, 0, 150")
    assert sweep.contrasts == (("onset-0", "onset-300"), ("onset-150", "onset-300"))
    assert [arm.onset(sweep.onset_of) for arm in sweep.arms.values()] == [0, 150, 300]
    assert (sweep.matched, sweep.causal_tests) == ((tuple(sweep.arms),), ())


def test_a_sweep_shrinks_with_the_block_around_it():
    arms = designed("paper-onset", other=100).arms
    assert list(arms) == ["onset-0", "onset-25", "onset-50", "onset-75", "onset-100"]


def test_deprivation_turns_one_block_gray_and_leaves_the_tail_in_color():
    spec = designed("head-start", deprived="other")
    gray = [any(spec.streams[s].grayscale for s in p.streams) for p in spec.arms["late"].phases]
    assert gray == [True, False, False, False]


def test_therapy_keeps_its_foils_and_its_half_of_the_extension():
    spec = designed("deprivation", foils=["shape"], extension=101)
    foils = {name: stream.foils for name, stream in spec.streams.items()}
    assert foils == {"color": ("shape",), "grayscale": ("shape",), "therapy": ("color",)}
    assert phases(spec, "therapy")[-2:] == [("therapy", 50), ("extension", 51)]


def test_the_large_plain_model_stays_as_large_as_causal_attention():
    spec = designed("confounded", width=96, layers=2, block=50)
    large, causal = (parameter_count(spec.model_of(arm)) for arm in ("plain-large", "catt"))
    assert large == pytest.approx(causal, rel=0.002)
    assert spec.readings == {"training": 50}


def test_a_design_is_named_by_its_content_and_says_what_changed():
    one, same, other = (designed("classroom", tail=tail) for tail in (50, 50, 51))
    assert one.name == same.name != other.name
    assert re.search(r"classroom.* tail 50\.$", one.description)
    several = designed("paper", other=9, deprived="other", catt=True).description
    assert re.search(r"paper.* control block 9;.* gray control block; causal attention", several)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("paper", {"onsets": "0,301"}, "onsets: 301 is too late"),
        ("paper", {"onsets": "5"}, "onsets: list 2 to 12"),
        ("paper", {"onsets": "soon"}, "onsets: cannot read"),
        ("paper", {"tail": 0}, "tail: needs at least 1"),
        ("paper", {"foils": []}, "foils: .*at least one"),
        ("paper", {"foils": ["role"]}, "foils: .*role foil"),
        ("paper", {"width": 50}, "width 50 .*heads 4"),
        ("paper", {"block": 20_000}, "the limit is 20,000"),
        ("deprivation", {"extension": 0}, "holds the therapy"),
    ],
)
def test_an_impossible_choice_is_refused_by_name(name, changes, message):
    with pytest.raises(CritperiodError, match=message):
        designed(name, **changes)


def test_with_nothing_held_out_the_seen_split_is_primary():
    spec = designed("paper", held_out=[])
    assert (spec.evaluation.splits, spec.primary.split) == (("seen",), "seen")


lengths = st.integers(2, 4900)


@given(st.sampled_from(WITH_BLOCKS), lengths, lengths, lengths, lengths, st.booleans())
def test_any_lengths_give_matched_arms_that_survive_toml(name, block, other, tail, extension, catt):
    spec = designed(name, block=block, other=other, tail=tail, extension=extension, catt=catt)
    blocks = block + other
    assert list(spec.readings.values()) == [blocks, blocks + tail, blocks + tail + extension]
    for arm in spec.arms.values():
        assert set(spec.readings.values()) <= {span.end for span in arm.spans}
    first, *rest = (spec.arms[arm].batch_counts for arm in spec.matched[0])
    assert rest == [first] * len(rest)
    assert parse_spec(dump_spec(spec).encode(), "design") == spec


@pytest.mark.parametrize("name", ["treatments", "closed-window"])
def test_a_preset_without_blocks_is_scaled_as_a_whole(name):
    preset = load_spec(name)
    spec = designed(name, block=preset.steps // 2)
    assert spec.readings == {reading: step // 2 for reading, step in preset.readings.items()}
    for arm in spec.arms:
        assert phases(spec, arm) == [(phase, steps // 2) for phase, steps in phases(preset, arm)]
