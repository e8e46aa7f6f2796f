"""A design on the Train page keeps its automatic name, by which it finds its own results.

The name is a hash of the whole spec, so this also pins what each choice does to each preset.
"""

import re

import pytest
from release1.designs import designed_name, shown_name
from release1.recorded import recorded

NAMES = recorded("designs")  # by choices, then by preset


@pytest.mark.parametrize("query", NAMES)
def test_choices_give_the_same_name_or_refusal(query):
    names = {preset: designed_name(preset, query) for preset in NAMES[query]}
    for preset, name in names.items():
        # With the fair start, a changed design of CATT is another study.
        catt = preset in ("confounded", "paper-catt") or "catt=1" in query
        if catt and re.search("-[0-9a-f]{6}$", NAMES[query][preset] or ""):
            assert name.startswith(f"{preset}-")
        else:
            assert name == NAMES[query][preset]


@pytest.mark.parametrize(
    ("preset", "query"),
    [  # together they have every key of a design
        (
            "paper",
            "block=120&other=80&tail=40&extension=61&onsets=10,80&rate=0.0003&heads=1&catt=1",
        ),
        ("classroom", "deprived=block&onsets=0,20,90&foils=shape"),
        ("confounded", "width=192&layers=8&heads=8&mlp=512"),
        ("deprivation", "held_out=red square,blue cross"),
        ("head-start", "schedule=cosine"),
        ("classroom", "foils=none"),
    ],
)
def test_the_page_reads_the_choices_from_its_address(preset, query):
    assert shown_name(preset, query) == designed_name(preset, query)
