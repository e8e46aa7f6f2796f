"""What Scenes says of a design."""

import pytest
from tiny import tiny_spec

from critperiod import load_spec
from critperiod.findings.design import (
    arm_traits,
    describe_difference,
    describe_mixed_phases,
    stream_titles,
)
from critperiod.spec.files import preset_names


@pytest.mark.parametrize(
    ("name", "arms", "said"),
    [
        ("paper", ("early", "late"), {"different order"}),
        ("deprivation", ("therapy", "late"), {"partly"}),
        ("confounded", ("catt", "plain"), {"same order", "built"}),
        ("confounded-caption", ("adjusted", "plain"), {"same order", "settings"}),
        ("confounded-dial", ("bias-70", "bias-0"), {"on different"}),
        ("confounded-transfer", ("plain-unbiased", "plain-scratch"), {"partly", "settings"}),
    ],
)
def test_the_headline_names_what_two_arms_differ_in_and_nothing_else(name, arms, said):
    claims = ["different order", "same order", "partly", "on different", "built", "settings"]
    sentence = describe_difference(load_spec(name), arms)
    assert {claim for claim in claims if claim in sentence} == said


@pytest.mark.parametrize("name", preset_names())
def test_no_two_arms_or_streams_of_a_preset_look_alike(name):
    spec = load_spec(name)
    traits = {arm: words for arms, words in arm_traits(spec).items() for arm in arms}
    looks = {
        (traits.get(arm), *((phase.streams, phase.steps) for phase in plan.phases))
        for arm, plan in spec.arms.items()
    }
    assert len(looks) == len(spec.arms)
    assert len(set(stream_titles(spec, list(spec.streams)).values())) == len(spec.streams)


def test_a_setting_that_all_arms_share_sets_none_apart():
    assert arm_traits(tiny_spec(arms__early__rate=0.01, arms__late__rate=0.01)) == {}
    ((arms, words),) = arm_traits(tiny_spec(arms__late__rate=0.01)).items()
    assert (arms, "0.01" in words) == (("late",), True)


def test_only_phases_with_several_streams_are_said_to_mix():
    assert "“tail” and “extension”" in describe_mixed_phases(load_spec("paper"))
    assert describe_mixed_phases(load_spec("deprivation")) == ""
